"""The recommended descriptor. docs/leaderboard.md says what each part earns."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from pydantic import Field

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block
from lbpbench.descriptors import mappings
from lbpbench.descriptors.base import Descriptor, State
from lbpbench.descriptors.neighbourhoods import circle
from lbpbench.descriptors.plane import TIE, Plane, padded
from lbpbench.descriptors.resampling import resample
from lbpbench.descriptors.ring import Ring, ring_of

RADII = (1, 2, 3, 5)
SHADING = 24  # the deviation, in pixels, of the local mean that a centre is compared with
SMALLEST_SIDE = 20  # of a reduced view
LARGEST_VIEW = 2_000_000  # pixels; a photo's finer levels are passed over
SHARED_ABOVE = 100_000  # pixels; in a larger view, each turn of a ring takes every other row
MEAN_PIXELS = 40_000  # at most about this many give the mean magnitude


class MultiviewPattern(Descriptor):
    """Completed and ternary patterns at four radii, with a view for each level of a pyramid."""

    has_views = True

    views: int = Field(
        5, ge=1, le=16, description="Pyramid levels, √2 apart; fewer for small images"
    )

    @property
    def rings(self) -> list[Ring]:
        return [_turns(radius)[0] for radius in RADII]

    def describe(self, plane: Plane, state: State) -> list[Block]:
        plane.counted(self.border)
        views = ((view, _bright(view)) for view in self._pyramid(plane))
        counts = np.array([[_counts(view, r, bright) for r in RADII] for view, bright in views])
        pixels = counts.sum(axis=2)
        values = (counts / pixels[:, :, None]).astype(np.float32)
        none = np.empty((len(counts), 0, 0))
        return [Block(values[:, k], pixels[:, k].astype(float), none) for k in range(len(RADII))]

    def code_map(self, plane: Plane, state: State) -> Array:
        return Descriptor.build("clbp").code_map(next(self._pyramid(plane)), state)

    def _pyramid(self, plane: Plane) -> Iterator[Plane]:
        def shape(level: int) -> tuple[int, int]:
            return round(plane.shape[0] / 2 ** (level / 2)), round(
                plane.shape[1] / 2 ** (level / 2)
            )

        levels = [k for k in range(32) if k == 0 or min(shape(k)) >= SMALLEST_SIDE]
        small = [k for k in levels if plane.size >> k <= LARGEST_VIEW] or levels[-1:]
        for level in small[: self.views]:
            view = Plane(shape(level)) if level else plane
            if level:
                view.array[:] = resample(plane.array, view.shape, 2 ** (level / 2) / 2)
            yield view


@cache
def _turns(radius: int) -> tuple[Ring, Ring]:
    """Eight points, and those half a step on. Counting both evens out a texture's rotation."""
    offsets = circle(16, radius).ring.offsets
    return ring_of(offsets[0::2]), ring_of(offsets[1::2])


def _bright(view: Plane) -> Array:
    """Where a pixel is at least the mean around it, which uneven light cannot move far."""
    coarse = -(-view.shape[0] // 8), -(-view.shape[1] // 8)
    mean = resample(resample(resample(view.array, coarse, 4), coarse, SHADING / 8), view.shape, 0.6)
    mean -= TIE
    return view.array >= mean


def _counts(view: Plane, radius: int, bright: Array) -> Array:
    (rows, stride), step = view.shape, 2 if view.size > SHARED_ABOVE else 1

    def bins(ring: Ring, top: int) -> Array:
        centres = bright[top : rows - radius : step, radius:-radius]
        (height, width), first = centres.shape, top * stride + radius
        points, sums = (ring.taps(view), ring.weights), np.zeros(kernels.LANES)
        skip = 1 + centres.size // MEAN_PIXELS
        sampled = -(-height // skip)
        kernels.sums.magnitudes(
            view.pixels, (first, skip * step * stride, sampled, width), *points, sums
        )
        mean = sums.sum() / max(8 * sampled * width, 1)
        codes = padded(centres.size, np.uint32), padded(centres.size, np.uint32)
        area, out = (first, step * stride, height, width), np.empty(2 * centres.size, np.uint32)
        kernels.codes.signs_and_magnitudes(
            view.pixels, area, *points, ring.powers, mean, TIE, *codes
        )
        kernels.histograms.completed_and_ternary(*codes, centres.flatten(), out)
        return out

    return mappings.count(
        (bins(ring, radius + k % step) for k, ring in enumerate(_turns(radius))), 400
    )
