"""Completed LBP (CLBP), and the variants built from its sign, magnitude and centre codes."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

from lbpbench.descriptors.lbp.neighbourhoods import SCALES
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import by_parts, side_by_side
from lbpbench.descriptors.rules.functions import image_mean, mean
from lbpbench.errors import UserError

Parts = Annotated[
    str,
    BeforeValidator(lambda given: re.sub(r"^[A-Z]{4,}_|\s", "", str(given).upper())),
    Field(
        description="The codes to count. A `/` joins codes into one joint histogram, and a `_` "
        "puts histograms side by side."
    ),
]
"""The type of the `parts` parameter. It ignores case and a method's prefix, as in `clbp_s/m`."""


def completed(g: Any, centre: Any) -> dict[str, Any]:
    """Return the three codes of CLBP, by name.

    S holds the signs of the differences d_p = g_p - centre. M compares each |d_p| with the mean of
    |d_p| over the image. C compares the centre with the image's mean grey level.
    """
    magnitudes = abs(g - centre)
    return {
        "S": g >= centre,
        "M": magnitudes >= image_mean(mean(magnitudes)),
        "C": centre >= g.mean_level,
    }


def one_pixel_in(g: Any) -> Any:
    """Return the neighbourhood `g` with its radius reduced by one pixel, but not below 0."""
    return g.scaled(max(g.radius - 1, 0) / g.radius)


class CompletedPattern(Pattern):
    """Completed LBP: codes for the differences' signs (S) and magnitudes (M), and the centre (C).

    M compares each absolute difference with its mean over the image, and C compares the centre with
    the image's mean grey level.
    """

    citation = "Guo, Zhang and Zhang, IEEE Transactions on Image Processing 19(6), 2010"
    mapping: str = "riu2"
    parts: Parts = "S/M/C"

    def bits(self, g: Any, centre: Any) -> Any:
        return by_parts(self.parts, **completed(g, centre))


class CompletedCount(CompletedPattern):
    """Completed local binary count: CLBP in which each code is reduced to its number of ones."""

    citation = "Zhao, Huang and Jia, IEEE Transactions on Image Processing 21(10), 2012"
    mapping: str = "ones"


class CompletedDerivative(Pattern):
    """Completed local derivative pattern: CLBP with a further code (D) for changes of sign.

    Bit p of D is set if the sign at point p differs from the sign one pixel nearer to the centre.
    """

    citation = "Hu, Long and AlRegib, ICIP 2016"
    mapping: str = "riu2"
    radius: PositiveFloat = Field(2, description="The radius R, in pixels.")
    parts: Parts = "S/M/D/C"

    def bits(self, g: Any, centre: Any) -> Any:
        changes = (g >= centre) ^ (one_pixel_in(g) >= centre)
        return by_parts(self.parts, **completed(g, centre), D=changes)


class CompletedTernary(Pattern):
    """Completed local ternary pattern: two sets of CLBP codes, above and below the centre.

    One set compares the neighbours with the centre plus a threshold, and the other with the centre
    minus that threshold.
    """

    citation = "Rassem and Khoo, The Scientific World Journal, 2014"
    mapping: str = "riu2"
    normalise: str = "128/20"
    threshold: PositiveFloat = Field(
        5,
        description="The distance from the centre's level to each edge of the tolerance band, "
        "in grey levels after `normalise`.",
    )
    parts: Parts = "S/M/C"

    def bits(self, g: Any, centre: Any) -> Any:
        upper, lower = (completed(g, centre + side * self.threshold) for side in (1, -1))
        lower["S"] = ~lower["S"]
        return side_by_side(
            upper=by_parts(self.parts, **upper), lower=by_parts(self.parts, **lower)
        )


class NoiseTolerant(Pattern):
    """BRINT: CLBP on the means of eight arcs of the circle, which makes it tolerant of noise.

    The code M compares each arc's mean absolute difference with the mean over the same pixel's
    eight arcs.
    """

    citation = "Liu, Long, Fieguth, Lao and Zhao, IEEE Transactions on Image Processing 23(7), 2014"
    mapping: str = "ri"
    scales: str = Field(
        " + ".join(["8,1", *(f"24,{radius}" for radius in range(2, 10))]), description=SCALES
    )
    parts: Parts = "C/S_C/M"

    def bits(self, g: Any, centre: Any) -> Any:
        if len(g) % 8:
            raise UserError(f"brint needs a multiple of 8 points, not {len(g)}.")
        arcs = [g[p : p + len(g) // 8] - centre for p in range(0, len(g), len(g) // 8)]
        magnitudes = [mean(abs(arc)) for arc in arcs]
        signs = [mean(arc) >= 0 for arc in arcs]
        large = [magnitude >= mean(magnitudes) for magnitude in magnitudes]
        return by_parts(self.parts, S=signs, M=large, C=centre >= g.mean_level)
