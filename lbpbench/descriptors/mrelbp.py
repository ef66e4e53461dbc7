"""Median robust extended LBP (Liu et al. 2016)."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from pydantic import Field

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block
from lbpbench.descriptors import mappings
from lbpbench.descriptors.base import Descriptor, State
from lbpbench.descriptors.neighbourhoods import Points, circle
from lbpbench.descriptors.plane import TIE, Plane, padded
from lbpbench.descriptors.ring import Ring, ring_of


class MedianRobustPattern(Descriptor):
    """On median-filtered rings, jointly: the centre, points against their mean, radial steps."""

    points: Points = 8
    levels: int = Field(4, ge=1, le=8, description="The number of rings, at radii 2, 4, 6 ...")

    @cached_property
    def rings(self) -> list[Ring]:
        return [circle(self.points, 2 * k).ring for k in range(1, self.levels + 1)]

    def describe(self, plane: Plane, state: State) -> list[Block]:
        length = 2 * (self.points + 2) ** 2
        return [Block.histogram(mappings.count(bins, length)) for bins in self._scales(plane)]

    def code_map(self, plane: Plane, state: State) -> Array:
        return np.concatenate(list(next(self._scales(plane)))).reshape(plane.counted(2))

    def _scales(self, plane: Plane) -> Iterator[Iterator[Array]]:
        plane.counted(self.border)
        centre = outer = median(plane, 3)
        inner_ring = ring_of(((0.0, 0.0),) * self.points)
        for ring in self.rings:
            inner = outer
            if ring.border > 2:
                outer = median(plane, ring.border + 1)
            yield _pixel_bins(centre, inner, inner_ring, outer, ring)
            inner_ring = ring


def _pixel_bins(
    centre: Plane, inner: Plane, inner_ring: Ring, outer: Plane, ring: Ring
) -> Iterator[Array]:
    border, size = ring.border, ring.points + 2
    mean = float(centre.array[border:-border, border:-border].mean(dtype=float))
    twin = inner.pixels, inner_ring.taps(inner), inner_ring.weights
    strips = ring.codes(outer, kernels.codes.rings, *twin, TIE, outputs=2)
    for area, (around, radial) in zip(outer.areas(border), strips, strict=True):
        yield mappings.joint(
            centre.at_least(area, mean).astype(np.uint32),
            (mappings.bins("riu2", around, ring.points), size),
            (mappings.bins("riu2", radial, ring.points), size),
        )


def median(plane: Plane, width: int) -> Plane:
    """The width x width median, mirrored at the edges with the edge pixel repeated."""
    half, columns = width // 2, plane.shape[1]
    down, across = (np.pad(np.arange(n), half, "symmetric") for n in plane.shape)
    taps = (np.arange(width)[:, None] * len(across) + np.arange(width)).ravel()
    scratch, out = padded(len(taps) * kernels.LANES), Plane(plane.shape)
    for first, _, height, _ in plane.areas(0):
        top = first // columns
        band = Plane((height + 2 * half, len(across)))
        plane.array[down[top : top + height + 2 * half]].take(across, axis=1, out=band.array)
        area = 0, len(across), height, columns
        kernels.filters.median(
            band.pixels, area, taps, _network(len(taps)), scratch, out.pixels[first:]
        )
    return out


@cache
def _network(count: int) -> Array:
    """The steps of Batcher's merge-exchange sort that can affect the middle element."""
    steps = []
    top = 1 << (count - 1).bit_length() - 1
    for bit in (top >> k for k in range(top.bit_length())):
        gaps = [(bit, 0)] + [((top >> k) - bit, bit) for k in range((top // bit).bit_length() - 1)]
        steps += [(i, i + gap) for gap, side in gaps for i in range(count - gap) if i & bit == side]
    needed, kept = {count // 2}, []
    for step in reversed(steps):
        if needed.intersection(step):
            needed.update(step)
            kept.append(step)
    return np.array(kept[::-1])
