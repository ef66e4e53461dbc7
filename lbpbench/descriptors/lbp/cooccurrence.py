"""Co-occurrence histograms of pairs of nearby four-point patterns."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.neighbourhoods import PointCount
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.offsets import Offsets, checked_offsets
from lbpbench.descriptors.rules.codes import joint, side_by_side

Pixels = Annotated[int, Field(ge=1, le=100)]
DISTANCE = "The distance between the centres of the two patterns, in pixels."


def _signs(g: Any) -> Any:
    return g > g.centre


def _compass_offsets(distance: int) -> list[tuple[int, int]]:
    """Return eight integer offsets at about this distance, anticlockwise from the right."""
    diagonal = math.ceil(distance / math.sqrt(2))
    half = [(0, distance), (-diagonal, diagonal), (-distance, 0), (-diagonal, -diagonal)]
    return half + [(-y, -x) for y, x in half]


class AdjacentPatterns(Pattern):
    """CoALBP: joint histograms of a pattern and a nearby pattern, in each of four directions."""

    citation = "Nosaka, Ohkawa and Fukui, PSIVT 2011"
    points: PointCount = 4
    distance: Pixels = Field(2, description=DISTANCE)

    def bits(self, g: Any, centre: Any) -> Any:
        steps = np.multiply(self.distance, [(0, 1), (-1, 1), (-1, 0), (-1, -1)])
        return side_by_side(*(joint(_signs(g), _signs(g.moved(*step))) for step in steps))


class InvariantAdjacentPatterns(Pattern):
    """RIC-LBP: a rotation-invariant histogram of pairs of nearby four-point patterns.

    Each pair is rotated to align with its direction. A pair shares its bin with the same pair
    rotated by 180 degrees.
    """

    citation = "Nosaka, Suryanto and Fukui, ACCV Workshops 2012"
    not_parameters = ("neighbourhood", "mapping", "normalise")
    radius: Pixels = Field(1, description="The radius of each pattern, in pixels.")
    distance: Pixels = Field(2, description=DISTANCE)

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        return [checked_offsets(_compass_offsets(self.radius))]

    def bits(self, g: Any, centre: Any) -> Any:
        pairs = []
        for turn in range(4):  # clockwise from the right
            cross, step = g.roll(turn)[::2], _compass_offsets(self.distance)[-turn]
            pairs.append(joint(_signs(cross), _signs(cross.moved(*step))))
        return side_by_side(*pairs)

    def finish(self, histogram: Array) -> Array:
        """Sum the four directions and merge pairs related by a half turn, which gives 136 bins."""
        half_turned = (np.arange(16) >> 2 | np.arange(16) << 2) & 15
        pairs = histogram.reshape(4, 16, 16).sum(axis=0)[:, half_turned]
        return np.asarray((pairs + pairs.T - np.diag(pairs.diagonal()))[np.triu_indices(16)])
