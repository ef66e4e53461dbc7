"""Repairing dead pixels and masking the flat regions that are not part of the texture."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel
from lbpbench.images.flat_regions import IgnoreFlat, find_flat_regions
from lbpbench.images.image import Image
from lbpbench.images.impulses import dead_pixels, repaired


class Cleaned(NamedTuple):
    """A cleaned image, and what the cleaning found.

    Attributes
    ----------
    image : Image
        The image with its dead pixels repaired and its ignored regions masked. This is the original
        object if there was nothing to change.
    has_ignored_regions : bool
        Whether any flat region was masked.
    flat_interior : ndarray of bool, shape (rows, columns), or None
        The flat regions in the interior of the image, whether or not they were masked.
    dead : ndarray of bool, shape (rows, columns), or None
        The positions of the dead pixels.
    """

    image: Image
    has_ignored_regions: bool = False
    flat_interior: Array | None = None
    dead: Array | None = None

    @property
    def has_flat_interior(self) -> bool:
        """Whether a flat region was found in the interior of the image."""
        return self.flat_interior is not None


def cleaned(
    whole: Image, grey: Channel, ignore_flat: IgnoreFlat = "edges", finds_grey_bars: bool = True
) -> Cleaned:
    """Repair an image's dead pixels and mask its flat regions.

    Parameters
    ----------
    whole : Image
        The image, not cropped to its mask.
    grey : Channel
        The grey channel of ``whole.cropped_to_mask()``.
    ignore_flat : {"edges", "all", "none"}
        Which flat regions to mask.
    finds_grey_bars : bool
        Whether to look for bars whose level is close to the texture's. See `find_flat_regions`.

    Returns
    -------
    Cleaned
        The cleaned image and what was found. All arrays have the size of `whole`.
    """
    pixels, mask, levels, box = whole.pixels, whole.mask, grey.array, whole.box

    def padded_to_whole(part: Array | None) -> Array | None:
        if part is None:
            return None
        padding = [
            (span.start, side - span.stop) for span, side in zip(box, whole.shape, strict=True)
        ]
        return np.pad(part, padding)

    if (dead := dead_pixels(levels)) is not None:
        pixels, levels = pixels.copy(), repaired(levels, dead)
        pixels[box] = repaired(whole.cropped_to_mask().pixels, dead)
    kept, interior = find_flat_regions(levels, grey.mask, ignore_flat, finds_grey_bars)
    if whole.cut_from and _photo_has_flat_interior(*whole.cut_from, finds_grey_bars):
        # A hole that the edge of a tile cuts would otherwise be mistaken for that tile's frame.
        kept = kept if ignore_flat == "all" else None
        interior = np.ones(levels.shape, bool) if interior is None else interior
    if kept is not None:
        mask = padded_to_whole(kept)
    is_unchanged = dead is None and kept is None
    image = whole if is_unchanged else Image(pixels, mask, False, whole.level_of_white)
    return Cleaned(image, kept is not None, padded_to_whole(interior), padded_to_whole(dead))


_flat_interiors = WeakKeyDictionary[Image, dict[bool, Array | None]]()
"""The flat regions inside each photo whose tiles are still in use."""


def _photo_has_flat_interior(photo: Image, box: tuple[slice, slice], finds_grey_bars: bool) -> bool:
    """Say whether a flat region in the interior of a photo reaches into one of its tiles."""
    known = _flat_interiors.setdefault(photo, {})
    if finds_grey_bars not in known:
        grey = Channel.of(photo.cropped_to_mask())
        known[finds_grey_bars] = cleaned(photo, grey, "none", finds_grey_bars).flat_interior
    interior = known[finds_grey_bars]
    return interior is not None and bool(interior[box].any())
