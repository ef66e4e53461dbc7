"""The `Image` type, which holds pixels together with their mask."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images import masks
from lbpbench.images.placement import Placement
from lbpbench.images.volume import Volume

STRIP = 1 << 17
"""The number of pixels to process at once, so that their codes stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Image:
    """A grey or RGB image with an optional mask.

    Attributes
    ----------
    pixels : ndarray, shape (rows, columns) or (rows, columns, 3)
        The pixels, with the file's own data type and levels.
    mask : ndarray of bool, shape (rows, columns), or None
        True at the pixels that belong to the image. None means that all pixels do.
    only_transparent : bool
        Whether the mask comes only from the file's transparency.
    level_of_white : float or None
        The level of full brightness, if the file declares it or a step has changed the data type.
    original_levels : tuple of float, or None
        The (gain, offset, white) that `exposure.file_levels` must return once a step has normalised
        the image.
    entropy : tuple of int
        The seed material for random steps. See `steps.seeded`.
    cut_from : tuple of (Image, box), or None
        For a tile, the photo and the place in it from which the tile was cut.
    volume : Volume or None
        For a video or a stack, all its frames. The other attributes then describe the first frame,
        and the mask serves every frame.
    labels : ndarray of uint8, shape (rows, columns), or None
        Each pixel's class from an annotation, numbered from 1. An unlabelled pixel has 0.
    placement : Placement or None
        Where the image lies in its file, if that is being tracked and the steps allow it.
    """

    pixels: Array
    mask: Array | None = None
    only_transparent: bool = False
    level_of_white: float | None = None
    original_levels: tuple[float, float, float] | None = None
    entropy: tuple[int, ...] = ()
    cut_from: tuple["Image", tuple[slice, slice]] | None = None
    volume: Volume | None = None
    labels: Array | None = None
    placement: Placement | None = None

    @classmethod
    def of(cls, array: Any, mask: Array | None = None, white: float | None = None) -> "Image":
        """Build an image from a grey or RGB array of any real type.

        The array may have an alpha channel and may be a NumPy masked array. Fully transparent
        pixels, masked pixels and pixels where `mask` is false are all outside the image. `white` is
        the level of full brightness, if it is known.
        """
        pixels = np.asarray(array)
        has_valid_shape = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
        if not has_valid_shape or not pixels.size or pixels.dtype.kind not in "buif":
            raise UserError(
                "an image is a real array of rows x columns, or rows x columns x 3; "
                f"this is {pixels.dtype} of shape {pixels.shape}"
            )
        pixels, opaque = masks.without_alpha(pixels)
        given = [] if mask is None else [mask]
        if np.ma.is_masked(array):
            given.append(~masks.masked_pixels(array))
        inside = masks.combined([*given, *([] if opaque is None else [opaque])], pixels.shape[:2])
        return cls(pixels, inside, inside is not None and not given, white)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def box(self) -> tuple[slice, slice]:
        """The row and column slices of the mask's bounding box, or of the whole image."""
        if self.mask is None:
            return slice(0, self.shape[0]), slice(0, self.shape[1])
        return masks.bounding_box(self.mask)

    @property
    def labels_inside(self) -> Array:
        """The labels, with 0 outside the mask."""
        assert self.labels is not None
        return self.labels if self.mask is None else self.labels * self.mask

    def cropped_to_mask(self) -> "Image":
        """Crop to the mask's bounding box, and replace each outside pixel by a nearest inside one.

        Afterwards, neither the outside pixels nor a false edge at the mask's boundary can affect a
        range, a filter or a pyramid level.
        """
        if self.mask is None:
            return self
        pixels, mask = self.pixels[(box := self.box)], self.mask[box]
        labels = None if self.labels is None else self.labels[box]
        cropped = replace(self, pixels=pixels, mask=None, only_transparent=False, labels=labels)
        if mask.all():
            return cropped
        return replace(cropped, pixels=masks.filled(pixels, mask), mask=mask)

    def mirrored(self, border: int) -> "Image":
        """Extend the image and its mask by `border` pixels on each side, by mirroring them."""
        padding = [(border, border)] * 2
        pixels = np.pad(self.pixels, padding + [(0, 0)] * (self.pixels.ndim - 2), "symmetric")
        mask = None if self.mask is None else np.pad(self.mask, padding, "symmetric")
        return replace(self, pixels=pixels, mask=mask, labels=None)

    @property
    def is_colour(self) -> bool:
        """Whether the RGB channels differ, judged from a sample of the pixels inside the mask."""
        if self.pixels.ndim == 2:
            return False
        grid = np.s_[:: self.shape[0] // 64 + 1, :: self.shape[1] // 64 + 1]
        differs = (self.pixels[grid][:, :, 1:] != self.pixels[grid][:, :, :1]).any(axis=2)
        return bool(differs.any(where=True if self.mask is None else self.mask[grid]))

    @property
    def white(self) -> float:
        """The level of full brightness.

        This is the declared level if there is one, or else the maximum of an 8-bit or 16-bit
        unsigned type. For other types it is the first of 1, 255 and 65,535 that is at least half
        the brightest pixel, or failing that the brightest pixel itself.
        """
        if self.level_of_white:
            return self.level_of_white
        if self.pixels.dtype.kind == "u" and self.pixels.itemsize <= 2:
            return float(np.iinfo(self.pixels.dtype).max)
        brightest = float(self.pixels.max())
        return next((level for level in (1.0, 255.0, 65535.0) if brightest <= 2 * level), brightest)

    def rgb(self) -> Array:
        """Return the pixels in float64 with the shape (rows, columns, 3), where white is 1."""
        channels = np.broadcast_to(self.pixels.reshape(*self.shape, -1), (*self.shape, 3))
        return np.asarray(np.divide(channels, self.white, dtype=float))

    def frames(self) -> Iterator["Image"]:
        """Yield each frame of a volume as an image of its own."""
        assert self.volume
        first = replace(self, volume=None, level_of_white=self.white)
        return (replace(first, pixels=pixels) for pixels in self.volume)

    def strips(self) -> list[Array]:
        """Split the pixels into strips of whole rows, each with about `STRIP` pixels."""
        step = max(STRIP // self.shape[1], 1)
        return [self.pixels[top : top + step] for top in range(0, self.shape[0], step)]
