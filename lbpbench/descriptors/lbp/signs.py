"""The original LBP, and the variants that change only which values are compared."""

from itertools import combinations_with_replacement
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import joint, side_by_side, soft
from lbpbench.descriptors.rules.functions import mean, median
from lbpbench.errors import UserError

OJALA = "Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24(7), 2002"


class LocalBinaryPattern(Pattern):
    """Bit p of the code is set if neighbour p is at least as bright as the centre."""

    citation = OJALA
    mapping: str = "riu2"

    def bits(self, g: Any, centre: Any) -> Any:
        return g >= centre


class CentreSymmetric(Pattern):
    """Centre-symmetric LBP: each point is compared with the opposite point."""

    citation = "Heikkilä, Pietikäinen and Schmid, ICVGIP 2006"
    threshold: NonNegativeFloat = Field(
        0.01,
        description="The difference that a point must exceed to set its bit, in grey levels "
        "after `normalise`.",
    )

    def bits(self, g: Any, centre: Any) -> Any:
        half = len(g) // 2
        if len(g) % 2:
            raise UserError(f"cs-lbp needs an even number of points, not {len(g)}.")
        return g[:half] - g[half:] > self.threshold


class ImprovedPattern(Pattern):
    """Improved LBP: the points and the centre are compared with their common mean."""

    citation = "Jin, Liu, Lu and Tong, ICIG 2004"

    def bits(self, g: Any, centre: Any) -> Any:
        level = mean([*g, centre])
        return joint(g >= level, centre >= level)


class MedianPattern(Pattern):
    """Median binary pattern: the points and the centre are compared with their common median."""

    citation = "Hafiane, Seetharaman and Zavidovique, ICIAR 2007"

    def bits(self, g: Any, centre: Any) -> Any:
        level = median([*g, centre])
        return joint(g >= level, centre >= level)


class OpponentColours(Pattern):
    """Opponent-colour LBP: patterns within red, green and blue, and across each pair of them.

    For a pair of channels, the centre comes from the first channel and the points from the second.
    """

    citation = "Mäenpää and Pietikäinen, Pattern Recognition 37(8), 2004"
    not_parameters = ("channels",)

    def bits(self, g: Any, centre: Any) -> Any:
        pairs = combinations_with_replacement(["red", "green", "blue"], 2)
        return side_by_side(**{f"{a}-{b}": g.primary(b) >= g.primary(a).centre for a, b in pairs})


class FuzzyPattern(Pattern):
    """Fuzzy LBP: each bit rises gradually with the difference, so a pixel votes for many codes."""

    citation = "Ahonen and Pietikäinen, Finnish Signal Processing Symposium, 2007"
    normalise: str = "128/20"
    threshold: PositiveFloat = Field(
        5,
        description="The difference from the centre at which a bit is fully set, in grey levels "
        "after `normalise`.",
    )

    def bits(self, g: Any, centre: Any) -> Any:
        return soft(0.5 + (g - centre) / (2 * self.threshold))
