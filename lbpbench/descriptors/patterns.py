"""Descriptors that threshold the differences d_p between a pixel's neighbours and itself."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block
from lbpbench.descriptors import mappings
from lbpbench.descriptors.local import PatternDescriptor
from lbpbench.descriptors.plane import TIE, Plane
from lbpbench.descriptors.ring import Ring


def sign_codes(plane: Plane, ring: Ring, direction: float = 1, level: float = 0) -> Iterator[Array]:
    """Bit p is s(direction * d_p - level)."""
    for [codes] in ring.codes(plane, kernels.codes.signs, float(direction), level - TIE):
        yield codes


def sign_bins(plane: Plane, ring: Ring, mapping: mappings.Mapping) -> Iterable[Array]:
    return plane.shared_strips(
        ("sign bins", ring, mapping),
        lambda: (mappings.bins(mapping, codes, ring.points) for codes in sign_codes(plane, ring)),
    )


class LocalBinaryPattern(PatternDescriptor):
    """Bit p says whether neighbour p is at least the centre (Ojala et al. 2002)."""

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterable[Array]:
        return sign_bins(plane, ring, self.mapping)

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        key = "signs", self.mapping, ring
        return Block.histogram(plane.shared(key, lambda: self._counts(plane, ring)))

    def _counts(self, plane: Plane, ring: Ring) -> Array:
        points = ring.points
        if points > 10:
            return mappings.count(self.pixel_bins(plane, ring, None), self.size(points))
        # Few codes: count them once for every mapping, and map the counts instead of the pixels.
        raw = plane.shared(ring, lambda: mappings.count(sign_codes(plane, ring), 1 << points))
        return np.bincount(mappings.of_every_code(self.mapping, points), raw, self.size(points))


class CompletedPattern(PatternDescriptor):
    """Jointly: the signs of d_p, |d_p| against its mean, and the centre (Guo et al. 2010)."""

    def size(self, points: int) -> int:
        return 2 * super().size(points) ** 2

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterator[Array]:
        sums, (rows, columns) = np.zeros(kernels.LANES), plane.counted(ring.border)
        for arguments in ring.arguments(plane):
            kernels.sums.magnitudes(*arguments, sums)
        magnitude = sums.sum() / (rows * columns * ring.points)
        strips = ring.codes(plane, kernels.codes.signs_and_magnitudes, magnitude, TIE, outputs=2)
        for area, (signs, magnitudes) in zip(plane.areas(ring.border), strips, strict=True):
            yield mappings.joint(
                self.mapped(signs, ring),
                (self.mapped(magnitudes, ring), super().size(ring.points)),
                (plane.at_least(area, plane.mean_and_deviation()[0]), 2),
            )


class LocalTernaryPattern(PatternDescriptor):
    """Two codes per pixel: neighbours above, and below, a dead band (Tan and Triggs 2010)."""

    threshold: PositiveFloat = Field(5, description="Half the band's width, in grey levels")

    def size(self, points: int) -> int:
        return 2 * super().size(points)

    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any, side: int = 1) -> Iterator[Array]:
        level = self.threshold / plane.levels(self.normalise)[0]
        return (self.mapped(codes, ring) for codes in sign_codes(plane, ring, side, level))

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        half = super().size(ring.points)
        sides = [mappings.count(self.pixel_bins(plane, ring, None, s), half) for s in (1, -1)]
        return Block.histogram(np.concatenate(sides))


class HistogramFourier(LocalBinaryPattern):
    """Fourier magnitudes of the u2 histogram over its rotations (Ahonen et al. 2009)."""

    mapping: Literal["u2"] = Field("u2", description="How codes become bins")

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        counted, points = super().block(plane, ring, learnt), ring.points
        histogram = counted.values[0]
        by_run = histogram[mappings.uniform_table(points)[:-1]].reshape(points + 1, points)
        spectra = np.abs(np.fft.rfft(by_run[1:-1]))
        values = np.append(spectra, [by_run[0, 0], by_run[-1, 0], histogram[-1]])
        return Block.single(values, counted.pixels[0])
