"""Median robust extended LBP (Liu et al. 2016)."""

from functools import cached_property
from typing import Any

from pydantic import Field

from lbpbench.descriptors.lbp.neighbourhoods import PointCount, circle
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.rules.codes import joint
from lbpbench.descriptors.rules.functions import image_mean, mean


class MedianRobustPattern(Pattern):
    """On median-filtered rings, jointly: the centre, points against their mean, radial steps."""

    not_parameters = ("neighbourhood", "mapping", "normalise")

    mapping: str = "riu2"
    points: PointCount = 8
    levels: int = Field(4, ge=1, le=8, description="The number of rings, at radii 2, 4, 6 ...")

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        return [circle(self.points, 2 * k).rounded for k in range(1, self.levels + 1)]

    def bits(self, g: Any, centre: Any) -> Any:
        radius, middle = round(g.radius), g.median_filtered(3).centre
        outer = g.median_filtered(radius + 1)
        inner = g.scaled((radius - 2) / radius).median_filtered(max(radius - 1, 3))
        return joint(middle >= image_mean(middle), outer >= mean(outer), outer >= inner)
