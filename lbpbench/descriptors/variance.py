"""Descriptors that use VAR, the variance of a pixel's neighbours."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Features
from lbpbench.descriptors import mappings
from lbpbench.descriptors.base import Learner, State
from lbpbench.descriptors.local import LocalDescriptor, PatternDescriptor
from lbpbench.descriptors.patterns import LocalBinaryPattern, sign_bins
from lbpbench.descriptors.plane import SMALL, TIE, Plane, padded
from lbpbench.descriptors.ring import Ring

QUANTILES = 512
"""Each training image gives this many evenly spaced quantiles of its VAR to the cuts."""


def variances(plane: Plane, ring: Ring) -> Iterable[Array]:
    """VAR in the plane's own units, strip by strip."""

    def compute() -> Iterator[Array]:
        for arguments in ring.arguments(plane):
            size = arguments[1][2] * arguments[1][3]
            out = padded(size)
            kernels.codes.variances(*arguments, TIE, out)
            yield out[:size]

    return plane.shared_strips(("variances", ring), compute)


class Variance(LocalDescriptor, Learner):
    """VAR, in bins of equal mass over the training images' pixels (Ojala et al. 2002)."""

    bins: int = Field(128, ge=2, le=QUANTILES // 2, description="The number of VAR bins")

    def size(self, points: int) -> int:
        return self.bins

    def sample(self, plane: Plane) -> list[Block]:
        def quantiles(ring: Ring) -> Block:
            rows, columns = plane.counted(ring.border)
            step = plane.size // SMALL | 1
            ordered = np.sort(np.concatenate([v[::step].copy() for v in variances(plane, ring)]))
            picks = (2 * np.arange(QUANTILES) + 1) * len(ordered) // (2 * QUANTILES)
            gain = plane.levels(self.normalise)[0]
            return Block.single(ordered[picks].astype(float) * gain**2, rows * columns)

        key = "quantiles", self.normalise
        return [plane.shared((key, ring), partial(quantiles, ring)) for ring in self.rings]

    def learn(self, samples: Features, labels: Array) -> State:
        def cuts(block: Block) -> Array:
            order = np.argsort(block.values, axis=None)
            mass = np.cumsum(block.pixels[order // QUANTILES])
            at = np.searchsorted(mass, mass[-1] * np.arange(1, self.bins) / self.bins)
            return np.asarray(block.values.ravel()[order[at]])

        return [cuts(block) for block in samples.blocks]

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterator[Array]:
        # A cut is some pixel's own VAR. The margin keeps that value on one side in every image.
        cuts = (learnt * (1 + 1e-5) / plane.levels(self.normalise)[0] ** 2).astype(np.float32)
        for strip in variances(plane, ring):
            out = padded(len(strip), np.uint32)
            kernels.histograms.ranks(strip, len(strip), cuts, out)
            yield out[: len(strip)]


class PatternAndVariance(Variance, PatternDescriptor):
    """The joint histogram of LBP and binned VAR (Ojala et al. 2002)."""

    bins: int = Field(16, ge=2, le=QUANTILES // 2, description="The number of VAR bins")

    def size(self, points: int) -> int:
        return mappings.size(self.mapping, points) * self.bins

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterator[Array]:
        patterns = sign_bins(plane, ring, self.mapping)
        for pattern, rank in zip(patterns, super().pixel_bins(plane, ring, learnt), strict=True):
            yield mappings.joint(pattern.copy(), (rank, self.bins))


class VarianceWeightedPattern(LocalBinaryPattern):
    """Each pixel adds its VAR, not 1, to its pattern's bin (Guo, Zhang and Zhang 2010)."""

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        totals, (rows, columns) = np.zeros(self.size(ring.points)), plane.counted(ring.border)
        strips = self.pixel_bins(plane, ring, learnt)
        for bins, amounts in zip(strips, variances(plane, ring), strict=True):
            kernels.histograms.weigh(bins, amounts, totals)
        # By the number of pixels: dividing by the histogram's sum would discard the contrast.
        gain = plane.levels(self.normalise)[0]
        return Block.single(totals * gain**2 / (rows * columns), rows * columns)
