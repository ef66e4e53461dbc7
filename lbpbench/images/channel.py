"""One channel of an image, in the float32 layout that the kernels read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images import colour, masks
from lbpbench.images.image import STRIP, Image

TIE = 1e-7
"""Two values tie if they differ by less than this fraction of the channel's range."""

INTEGERS = np.dtype(np.uint8), np.dtype(np.uint16)


def padded(size: int) -> Array:
    """Return a flat float32 array of `size` uninitialised elements, followed by zero padding.

    A kernel handles `kernels.WIDTH` pixels at once, so it may read that far past the last pixel.
    """
    array = np.empty(size + kernels.WIDTH, np.float32)
    array[size:] = 0
    return array


@dataclass(frozen=True, eq=False)
class Channel:
    """One channel of an image, in float32, shifted and scaled to span -0.5 to 0.5.

    A positive gain or an offset applied to the file leaves these pixels unchanged, and therefore
    changes no code. A pixel's level in the file is ``pixel * range + middle``.

    Attributes
    ----------
    pixels : ndarray of float32
        The pixels as a flat, read-only array, padded by `padded`.
    shape : tuple of int
        The number of rows and of columns.
    middle : float
        The midpoint between the lowest and the highest level in the file.
    range : float
        The highest level in the file minus the lowest, or 1 if the channel is constant.
    mask : ndarray of bool, shape (rows, columns), or None
        True at the pixels that belong to the image. None means that all pixels do.
    """

    pixels: Array
    shape: tuple[int, int]
    middle: float
    range: float
    mask: Array | None

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = False  # all descriptors of the image share this array

    @classmethod
    def of(cls, image: Image, convert: colour.Conversion = colour.grey) -> "Channel":
        """Extract the channel that `convert` computes from an image. The default is grey."""
        if convert is colour.grey and image.pixels.ndim == 2 and image.pixels.dtype in INTEGERS:
            return cls._of_integers(image)
        white = 1 if convert is colour.grey else image.white

        def converted(rows: Array) -> Array:
            with np.errstate(all="ignore"):
                return colour.as_kernel_input(convert(rows, white))

        strips = image.strips()
        # To save memory, a large photo is converted twice instead of being kept in float64.
        cached = list(map(converted, strips)) if len(strips) <= 16 else None
        low, high = bounds_of(cached or map(converted, strips))
        middle, span = low + (high - low) / 2, (high - low) or 1.0
        pixels, start = padded(math.prod(image.shape)), 0
        for strip in cached or map(converted, strips):
            kernels.filters.rescale(strip, middle, 1 / span, pixels[start:])
            start += len(strip)
        return cls(pixels, image.shape, middle, span, image.mask)

    @classmethod
    def _of_integers(cls, image: Image) -> "Channel":
        levels, bounds = image.pixels.ravel(), np.empty(2)
        kernels.filters.integer_bounds(levels, bounds)
        low, high = bounds.tolist()
        middle, span, pixels = (low + high) / 2, (high - low) or 1.0, padded(len(levels))
        kernels.filters.rescale_integers(levels, middle, span, pixels)
        return cls(pixels, image.shape, middle, span, image.mask)

    def with_pixels(self, array: Array, mask: Array | None) -> "Channel":
        """Return a channel on the same scale with other pixels and another mask.

        `array` has the shape (rows, columns), which may differ from this channel's. Its values must
        already be on this channel's scale.
        """
        pixels = padded(array.size)
        pixels[: array.size].reshape(array.shape)[:] = array
        return replace(self, pixels=pixels, shape=array.shape, mask=mask)

    def on_same_scale(self, levels: Array) -> "Channel":
        """Return another channel of the same image, shifted and scaled like this channel.

        `levels` has the shape (rows, columns) and holds levels as the file stores them.
        """
        pixels = padded(self.size)
        kernels.filters.rescale(colour.as_kernel_input(levels), self.middle, 1 / self.range, pixels)
        return replace(self, pixels=pixels)

    @property
    def size(self) -> int:
        """The number of pixels, without the padding."""
        return self.shape[0] * self.shape[1]

    @property
    def array(self) -> Array:
        """A view of the pixels with the shape (rows, columns)."""
        return self.pixels[: self.size].reshape(self.shape)

    @property
    def strip_rows(self) -> int:
        """The number of rows to process at once, so that they fit in the processor's cache."""
        return max(STRIP // self.shape[1], 1)

    def inner_shape(self, border: int) -> tuple[int, int]:
        """Return the numbers of rows and columns left after removing `border` pixels on each side.

        Raise `UserError` if no pixel is left.
        """
        rows, columns = self.shape[0] - 2 * border, self.shape[1] - 2 * border
        if min(rows, columns) < 1:
            side = 2 * border + 1
            raise UserError(
                f"is too small for the neighbourhood: {self.shape[1]}x{self.shape[0]} pixels, "
                f"where {side}x{side} are needed"
            )
        return rows, columns

    def counted(self, border: int) -> Array | None:
        """Return a mask of the pixels whose whole neighbourhood lies inside the channel's mask.

        The neighbourhood is a square that reaches `border` pixels from its centre. The result has
        the shape ``inner_shape(border)``, or is None if the channel has no mask. Raise `UserError`
        if no pixel qualifies.
        """
        self.inner_shape(border)
        if self.mask is None:
            return None
        counted = masks.eroded(self.mask, border)
        if not counted.any():
            side = 2 * border + 1
            raise UserError(
                f"has no {side}x{side} square inside its mask, as the neighbourhood needs"
            )
        return counted


def bounds_of(strips: Iterable[Array]) -> tuple[float, float]:
    """Return the lowest and the highest of all the values, which must be finite."""
    low, high = math.inf, -math.inf
    for strip in strips:
        strip_min, strip_max = float(strip.min()), float(strip.max())
        low, high = min(low, strip_min), max(high, strip_max)
        if not math.isfinite(strip_max - strip_min) or not math.isfinite(high - low):
            raise UserError("has pixels that are not finite (NaN or infinity)")
    if max(-low, high) > 1e38:  # with such a range, every real difference would be a tie
        raise UserError("has no-data markers (pixels beyond ±1e38); mask, crop or fill them")
    return low, high
