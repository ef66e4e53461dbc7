"""Extended LBP (ELBP) and median robust extended LBP (MRELBP)."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from lbpbench.descriptors.lbp.completed import Parts, one_pixel_in
from lbpbench.descriptors.lbp.neighbourhoods import PointCount, circle
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.rules.codes import by_parts
from lbpbench.descriptors.rules.functions import image_mean, mean

Radii = Annotated[
    tuple[Annotated[int, Field(ge=1, le=30)], ...],
    BeforeValidator(lambda given: str(given).split(",") if isinstance(given, str | int) else given),
]


def _elbp(parts: str, centre: Any, outer: Any, inner: Any) -> Any:
    return by_parts(
        parts, CI=centre >= image_mean(centre), NI=outer >= mean(outer), RD=outer >= inner
    )


class ExtendedPattern(Pattern):
    """Extended LBP: centre intensity (CI), neighbour intensities (NI) and radial differences (RD).

    CI compares the centre with its mean over the image. NI compares the points with their own mean.
    RD compares the points with the ring one pixel further in.
    """

    citation = "Liu, Zhao, Long, Kuang and Fieguth, Image and Vision Computing 30(2), 2012"
    mapping: str = "riu2"
    parts: Parts = "CI/NI/RD"

    def bits(self, g: Any, centre: Any) -> Any:
        return _elbp(self.parts, centre, g, one_pixel_in(g))


class MedianRobustPattern(Pattern):
    """Median robust ELBP: the ELBP codes on median filters that widen with each ring's radius."""

    citation = "Liu et al., IEEE Transactions on Image Processing 25(3), 2016"
    not_parameters = ("neighbourhood", "normalise")
    mapping: str = "riu2"
    points: PointCount = 8
    levels: int | None = Field(
        None,
        ge=1,
        le=8,
        description="The number of rings, which have radii of 2, 4, 6 pixels and so on. "
        "There are 4 unless this or `radii` is given.",
    )
    radii: Radii = Field(
        (),
        max_length=8,
        description="The radius of each ring, in pixels. Give this or `levels`, but not both.",
    )
    parts: Parts = "CI/NI/RD"

    @cached_property
    def rings(self) -> list[int]:
        """The radius of each ring in pixels, in increasing order."""
        return sorted(set(self.radii)) or [2 * k for k in range(1, (self.levels or 4) + 1)]

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        return [circle(self.points, radius).rounded for radius in self.rings]

    def bits(self, g: Any, centre: Any) -> Any:
        def medians(radius: int) -> Any:
            return g.scaled(radius / outer).median_filtered(max(radius | 1, 3))

        outer = round(g.radius)
        inner = [0, *self.rings][self.rings.index(outer)]
        return _elbp(self.parts, g.median_filtered(3).centre, medians(outer), medians(inner))

    @model_validator(mode="after")
    def _check_levels_or_radii(self) -> Self:
        if self.radii and self.levels:
            raise ValueError("give levels or radii, not both.")
        return self
