"""Patterns with three or five levels of difference."""

from typing import Any

from pydantic import Field, PositiveFloat

from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import side_by_side
from lbpbench.errors import UserError


class LocalTernaryPattern(Pattern):
    """Local ternary pattern (LTP): codes for the neighbours above and below a tolerance band.

    The band lies around the centre's level. Each of the two codes gets its own histogram.
    """

    citation = "Tan and Triggs, IEEE Transactions on Image Processing 19(6), 2010"
    mapping: str = "riu2"
    normalise: str = "128/20"
    threshold: PositiveFloat = Field(
        5,
        description="The distance from the centre's level to each edge of the tolerance band, "
        "in grey levels after `normalise`.",
    )

    def bits(self, g: Any, centre: Any) -> Any:
        return side_by_side(upper=g >= centre + self.threshold, lower=g <= centre - self.threshold)


class ElongatedQuinaryPattern(Pattern):
    """Elongated quinary pattern (EQP): five levels of difference, sampled on an ellipse.

    Each level except the middle one gets its own binary code and histogram.
    """

    citation = "Nanni, Lumini and Brahnam, Artificial Intelligence in Medicine 49(2), 2010"
    neighbourhood: Any = "ellipse"
    mapping: str = "riu2"
    normalise: str = "128/20"
    threshold: PositiveFloat = Field(
        2, description="The lower limit of a small difference, in grey levels after `normalise`."
    )
    outer_threshold: PositiveFloat = Field(
        5, description="The lower limit of a large difference, in grey levels after `normalise`."
    )

    def bits(self, g: Any, centre: Any) -> Any:
        if self.outer_threshold <= self.threshold:
            raise UserError("outer_threshold must be above threshold.")
        d, inner, outer = g - centre, self.threshold, self.outer_threshold
        return side_by_side(
            far_above=d >= outer,
            above=(d >= inner) & (d < outer),
            below=(d < -inner) & (d >= -outer),
            far_below=d < -outer,
        )
