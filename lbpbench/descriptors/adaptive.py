"""Adaptive LBP and directional statistics (Guo, Zhang, Zhang and Zhang, ICIP 2010)."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Weighting
from lbpbench.descriptors.local import PatternDescriptor
from lbpbench.descriptors.patterns import LocalBinaryPattern
from lbpbench.descriptors.plane import TIE, Plane
from lbpbench.descriptors.ring import Ring


class _Directional(PatternDescriptor):
    def means(self, plane: Plane, ring: Ring, excess: Array | None = None) -> Array:
        """4 x P means: of |e|, e^2, g_p d_p and g_p^2, where e = (1 + excess_p) g_p - g_c."""
        gain, offset = plane.levels(self.normalise)
        excesses = np.zeros(ring.points, np.float32) if excess is None else excess

        def compute() -> Array:
            sums = np.zeros((ring.points, 4, kernels.LANES))
            for arguments in ring.arguments(plane):
                kernels.sums.directions(*arguments, excesses, offset / gain, sums)
            rows, columns = plane.counted(ring.border)
            return np.asarray(sums.sum(axis=2).T / (rows * columns))

        return plane.shared(("directions", ring, self.normalise, excesses.tobytes()), compute)


class AdaptivePattern(_Directional):
    """Bit p is s(w_p g_p - g_c), where w_p is the least-squares weight for that direction."""

    def excess(self, plane: Plane, ring: Ring) -> Array:
        """w - 1 = -sum(g_p d_p) / sum(g_p^2), which keeps the digits that w would lose."""
        _, _, products, energy = self.means(plane, ring)
        return np.asarray(-products / np.where(energy > 0, energy, 1), np.float32)

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterator[Array]:
        gain, offset = plane.levels(self.normalise)
        parameters = self.excess(plane, ring), offset / gain, TIE
        for [codes] in ring.codes(plane, kernels.codes.adapted_signs, *parameters):
            yield self.mapped(codes, ring)

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        count, key = super().block, ("adapted", ring, self.normalise, self.mapping)
        return plane.shared(key, lambda: count(plane, ring, learnt))


class _WithDirections(_Directional):
    align: Literal["minimum", "best"] = Field(
        "minimum", description="Start each vector at its minimum, or match the best rotation"
    )
    c1: NonNegativeFloat = Field(1, description="The most that one vector adds to the weight")
    c2: PositiveFloat = Field(1, description="The vector distance at which it levels off")

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.c1, self.c2, self.align == "best")

    def vectors(self, plane: Plane, ring: Ring) -> Array:
        """Over p: the mean and the deviation of |g_c - g_p|."""
        return self._spread(plane, self.means(plane, ring))

    def _spread(self, plane: Plane, means: Array) -> Array:
        deviation = np.sqrt(np.maximum(means[1] - means[0] ** 2, 0))
        return np.array([means[0], deviation]) * plane.levels(self.normalise)[0]

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        histogram, vectors = super().block(plane, ring, learnt), self.vectors(plane, ring)
        order = (vectors.argmin(axis=1)[:, None] + np.arange(ring.points)) % ring.points
        aligned = vectors[np.arange(len(vectors))[:, None], order]
        return Block(histogram.values, histogram.pixels, aligned[None])


class PatternWithDirections(_WithDirections, LocalBinaryPattern):
    """LBP, with the mean and the deviation of |g_c - g_p| in each direction."""


class AdaptivePatternWithDirections(_WithDirections, AdaptivePattern):
    """ALBP, with w and the mean and the deviation of |g_c - w_p g_p| in each direction."""

    def vectors(self, plane: Plane, ring: Ring) -> Array:
        excess = self.excess(plane, ring)
        spread = self._spread(plane, self.means(plane, ring, excess))
        return np.vstack([spread, 1 + excess.astype(float)])
