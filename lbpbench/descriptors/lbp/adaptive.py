"""Adaptive LBP and directional statistics (Guo, Zhang, Zhang and Zhang, ICIP 2010)."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from lbpbench.core.arrays import Array
from lbpbench.core.features import DirectionalWeighting, Role
from lbpbench.descriptors.lbp.pattern import Pattern, block_name, statistic_name
from lbpbench.descriptors.rules.functions import image_mean, maximum, sqrt

GUO = "Guo, Zhang, Zhang and Zhang, ICIP 2010"


def _excess(point: Any, centre: Any) -> Any:
    """Return w - 1 for the least-squares weight w, which keeps digits that w would lose."""
    energy = image_mean(point * point)
    return -image_mean(point * (point - centre)) / maximum(energy, 1e-30)


def _residuals(g: Any, centre: Any) -> list[Any]:
    """Return w_p g_p - g_c for each sampling point p."""
    return [point - centre + _excess(point, centre) * point for point in g]


def _spread(residuals: list[Any]) -> dict[str, list[Any]]:
    """Return the mean and the deviation of the absolute residual in each direction."""
    pairs = [(image_mean(abs(e)), image_mean(e * e)) for e in residuals]
    return {
        "mean": [mean for mean, _ in pairs],
        "deviation": [sqrt(maximum(square - mean * mean, 0)) for mean, square in pairs],
    }


class AdaptivePattern(Pattern):
    """Adaptive LBP (ALBP): each neighbour is weighted before it is compared with the centre.

    Bit p is set if w_p g_p is at least the centre's level g_c. The weight w_p minimises the squared
    difference between the two over the image.
    """

    citation = GUO
    mapping: str = "riu2"
    normalise: str = "128/20"

    def bits(self, g: Any, centre: Any) -> Any:
        return [residual >= 0 for residual in _residuals(g, centre)]


class _WithDirections(Pattern):
    """A pattern whose statistics are directional vectors, which weight the histogram distance."""

    citation = GUO
    role_parameters = ("align", "c1", "c2")

    mapping: str = "riu2"
    normalise: str = "128/20"
    align: Literal["minimum", "best"] = Field(
        "minimum",
        description="How two directional vectors are aligned. `minimum` starts each at its "
        "smallest element, and `best` takes the rotation at which they match best.",
    )
    c1: NonNegativeFloat = Field(
        1,
        description="Each directional vector multiplies the histograms' distance by 1 + c1 - c1 "
        "exp(-d / c2), where d is the distance between the two images' vectors.",
    )
    c2: PositiveFloat = Field(
        1, description="The scale of the vector distance d in the weight 1 + c1 - c1 exp(-d / c2)."
    )

    def _aligned(self, statistics: Array) -> Array:
        first = statistics.argmin()
        return np.concatenate([statistics[first:], statistics[:first]])

    def _role_of(self, block: str) -> Role:
        role = super()._role_of(block)
        if histogram := self._histogram_of_statistic.get(block):
            weighting = DirectionalWeighting(histogram, self.c1, self.c2, self.align == "best")
            return role._replace(weighting=weighting)
        return role

    @cached_property
    def _histogram_of_statistic(self) -> dict[str, str]:
        names = {}
        for colour, scale, encoding in self._encodings_under({}):
            histogram = block_name(colour, scale)
            for statistic in encoding.statistics:
                names[statistic_name(histogram, statistic)] = histogram
        return names


class PatternWithDirections(_WithDirections):
    """LBP with directional statistics, which weight the distance between two histograms.

    The statistics are the mean and the standard deviation of the absolute difference between the
    centre and its neighbour in each direction.
    """

    def bits(self, g: Any, centre: Any) -> Any:
        return g >= centre

    def statistics(self, g: Any, centre: Any) -> Any:
        """Return the directional vectors `mean` and `deviation`."""
        return _spread(list(g - centre))


class AdaptivePatternWithDirections(_WithDirections, AdaptivePattern):
    """Adaptive LBP with directional statistics, which weight the distance between histograms.

    For each direction p, the statistics are the least-squares weight w_p, and the mean and the
    standard deviation of the absolute value of g_c - w_p g_p.
    """

    def statistics(self, g: Any, centre: Any) -> Any:
        """Return the directional vectors `mean`, `deviation` and `w`."""
        return _spread(_residuals(g, centre)) | {"w": [1 + _excess(point, centre) for point in g]}
