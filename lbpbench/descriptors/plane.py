"""An image as the kernels want it, and the work that descriptors share on it."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError

T = TypeVar("T")
Area = tuple[int, int, int, int]

TIE = 1e-7
"""A difference this close to zero, as a share of the image's range, is a tie."""

STRIP = 1 << 17
"""Pixels in a strip, whose codes and bins then stay in the processor's cache."""

SMALL = 1 << 19
"""Up to this many pixels, descriptors share work arrays as large as the image."""

# Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it returns
# each image's work arrays to the system, and faulting them in again costs more than the kernels.
np.empty(30 << 20, np.uint8)


def padded(size: int, dtype: Any = np.float32) -> Array:
    """An unfilled flat array with room for a kernel's last lanes."""
    array = np.empty(size + kernels.LANES, dtype)
    array[size:] = 0
    return array


class Plane:
    """One grey image in float32, moved and scaled to span -0.5 to 0.5.

    A gain and an offset on the file leave these pixels as they were, so they change no code.
    """

    def __init__(self, shape: tuple[int, int], source: Array | None = None) -> None:
        self.shape, self.source, self.size = shape, source, shape[0] * shape[1]
        self.pixels = padded(self.size)
        self.middle, self.range = 0.0, 1.0  # of the grey values in the file
        self._shared: dict[Hashable, tuple[Any, float]] = {}
        self._saved = 0.0

    @classmethod
    def of(cls, image: Array) -> "Plane":
        """From rows x columns, or rows x columns x RGB(A), of any real type."""
        image = np.asarray(image)
        if image.ndim == 3 and image.shape[2] in (1, 2):
            image = image[:, :, 0]
        shaped = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))
        if not shaped or not image.size or image.dtype.kind not in "buif":
            raise UserError(
                "an image is a real array of rows x columns, or rows x columns x 3; "
                f"this is {image.dtype} of shape {image.shape}"
            )
        bounds = [(float(strip.min()), float(strip.max())) for strip in _grey_strips(image)]
        low, high = min(low for low, _ in bounds), max(high for _, high in bounds)
        if not all(math.isfinite(high - low) for low, high in [*bounds, (low, high)]):
            raise UserError("has pixels that are not finite (NaN or infinity)")
        if max(-low, high) > 1e38:  # beside it, every real difference would be a tie
            raise UserError("has no-data markers (pixels beyond ±1e38); crop or fill them")
        plane = cls(image.shape[:2], image)
        plane.middle, plane.range = low + (high - low) / 2, (high - low) or 1.0
        at = 0
        for strip in _grey_strips(image):
            kernels.filters.rescale(strip, plane.middle, 1 / plane.range, plane.pixels[at:])
            at += len(strip)
        return plane

    @property
    def array(self) -> Array:
        return self.pixels[: self.size].reshape(self.shape)

    @property
    def is_8_bit(self) -> bool:
        return self.source is not None and self.source.dtype == np.uint8

    def grey(self) -> Array:
        """A float64 copy of the image, in the file's own grey levels."""
        assert self.source is not None
        return np.concatenate([*_grey_strips(self.source)], dtype=float).reshape(self.shape)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute a small result once for all the descriptors that ask for it."""
        if key in self._shared:
            self._saved += self._shared[key][1]
        else:
            start = self.clock()
            self._shared[key] = compute(), self.clock() - start
        result: T = self._shared[key][0]
        return result

    def clock(self) -> float:
        """Seconds, as they would have passed had no work been shared."""
        return time.perf_counter() + self._saved

    def shared_strips(self, key: Hashable, compute: Callable[[], Iterable[T]]) -> Iterable[T]:
        """The same for a value at each pixel, which only a small image can afford to keep."""
        return self.shared(key, lambda: list(compute())) if self.size <= SMALL else compute()

    def mean_and_deviation(self) -> tuple[float, float]:
        """Of `pixels`, with n - 1."""

        def compute() -> tuple[float, float]:
            origin, sums = float(self.pixels[0]), np.zeros((2, kernels.LANES))
            kernels.sums.deviations(self.pixels, self.size, origin, sums)
            total, squares = sums.sum(axis=1).tolist()
            variance = max(squares - total**2 / self.size, 0) / max(self.size - 1, 1)
            return origin + total / self.size, math.sqrt(variance)

        return self.shared("moments", compute)

    def levels(self, normalise: tuple[float, float] | None) -> tuple[float, float]:
        """The gain and offset that turn `pixels` into grey levels of this mean and deviation."""
        if normalise is None:
            return self.range, self.middle
        mean, deviation = self.mean_and_deviation()
        gain = normalise[1] / deviation if deviation else 1.0
        return gain, normalise[0] - gain * mean

    def counted(self, border: int) -> tuple[int, int]:
        """The rows and columns that remain inside a border."""
        rows, columns = self.shape[0] - 2 * border, self.shape[1] - 2 * border
        if min(rows, columns) < 1:
            side = 2 * border + 1
            raise UserError(
                f"is too small for the neighbourhood: {self.shape[1]}x{self.shape[0]} pixels, "
                f"where {side}x{side} are needed"
            )
        return rows, columns

    def areas(self, border: int) -> list[Area]:
        """The pixels inside a border, as strips of rows. `kernels.codes` describes an area."""
        (rows, columns), stride = self.counted(border), self.shape[1]
        step = max(STRIP // stride, 1)
        return [
            ((top + border) * stride + border, stride, min(step, rows - top), columns)
            for top in range(0, rows, step)
        ]

    def at_least(self, area: Area, level: float) -> Array:
        """s(pixel - level) over an area, flat."""
        first, stride, rows, columns = area
        top, left = divmod(first, stride)
        return (self.array[top : top + rows, left : left + columns] >= level - TIE).ravel()


def _grey_strips(image: Array) -> Iterator[Array]:
    """Flat strips of grey values, in one of the few types that the kernels are compiled for."""
    dtype = image.dtype if image.dtype in (np.uint8, np.uint16) else np.float64
    step = max(STRIP // image.shape[1], 1)
    for top in range(0, len(image), step):
        rows = image[top : top + step] if image.ndim == 2 else image[top : top + step, :, :3]
        strip = np.ascontiguousarray(rows, dtype).reshape(-1)
        strip.flags.writeable = False  # Numba would compile again for a writable one
        if image.ndim == 3:
            colour, strip = strip, np.empty(len(strip) // 3)
            kernels.filters.luma(colour, strip)
            strip.flags.writeable = False
        yield strip
