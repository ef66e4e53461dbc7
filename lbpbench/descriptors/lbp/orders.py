"""Local grouped order patterns with non-local binary patterns (LGONBP)."""

from functools import cache, partial
from typing import Any

from pydantic import Field

from lbpbench.descriptors.lbp.neighbourhoods import SCALES
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import joint, mapped, side_by_side
from lbpbench.descriptors.rules.functions import mean
from lbpbench.descriptors.rules.turning import argmax, starting_at
from lbpbench.errors import UserError
from lbpbench.images.filters import box_mean


@cache
def _smoothing(width: int) -> Any:
    return partial(box_mean, width=width)


def _order_code(four: Any) -> Any:
    """Encode the order of four values in one of 24 bins.

    For each of the first three values, the code counts how many of the later values exceed it.
    """
    return joint(*(mapped(four[k + 1 :] > four[k], "ones") for k in range(3)))


class GroupedOrderPattern(Pattern):
    """Local grouped order patterns with non-local binary patterns (LGONBP).

    One set of codes gives the order of the intensities in groups of four points. The other compares
    the points with the means of the image's darkest, middle and brightest thirds.
    """

    citation = "Song, Feng, Luo, Gao and Li, IEEE TCSVT 31(1), 2021"
    mapping: str = "riu2-graded"
    scales: str = Field("24,3 + 24,5 + 24,7", description=SCALES)

    def bits(self, g: Any, centre: Any) -> Any:
        if len(g) % 4:
            raise UserError(f"lgonbp needs a multiple of 4 points, not {len(g)}.")
        if (width := (round(g.radius) - 2) | 1) > 1:
            g = g.filtered(_smoothing(width), scale_free=True)
        differences = g - g.centre
        bright = g.centre >= g.mean_level
        groups = len(g) // 4
        rotated = starting_at(differences, argmax(abs(differences - mean(differences))))
        orders = {f"order {k + 1}": _order_code(rotated[k::groups]) for k in range(groups)}
        levels = {f"level {k + 1}": g >= g.mean_between(k / 3, (k + 1) / 3) for k in range(3)}
        return side_by_side(**{name: joint(bright, c) for name, c in (orders | levels).items()})
