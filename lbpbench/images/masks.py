"""Masks: boolean arrays that are true inside."""

from collections.abc import Sequence

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.windows import over

FEW_LEVELS = 16


def without_alpha(pixels: Array) -> tuple[Array, Array | None]:
    """Grey or RGB, and where it is not fully transparent; None if that is everywhere or nowhere."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels, None
    colours = pixels[:, :, :3] if pixels.shape[2] == 4 else pixels[:, :, 0]
    opaque = pixels[:, :, -1] > 0 if pixels.shape[2] > 1 else None
    return colours, opaque if opaque is not None and opaque.any() and not opaque.all() else None


def from_picture(picture: Array) -> Array:
    """Inside is what is not black, or not transparent. A soft edge is cut at half height."""
    if picture.ndim not in (2, 3) or not picture.size or picture.dtype.kind not in "buif":
        raise UserError(f"a mask is rows x columns of numbers; this has the shape {picture.shape}")
    if picture.dtype == bool and picture.ndim == 2:
        return picture
    colours, opaque = without_alpha(picture)
    levels = np.nan_to_num(colours.max(axis=2) if colours.ndim == 3 else colours)
    top, distinct = levels.max(), len(np.unique(levels))
    if levels.dtype.kind != "f" and top < (128 if levels.itemsize == 1 else 4096):
        least = 0  # numbered objects
    else:  # an eighth is above JPEG's ripples, and below any colour that marks a region
        least = top / 2 if distinct > FEW_LEVELS else top / 8
    inside: Array = levels > least
    if opaque is not None:
        return inside & opaque if (inside & opaque).any() else opaque
    if distinct > 1 and inside.all():
        raise UserError("the mask has no black, which would mark what is outside")
    return inside


def combined(masks: Sequence[Array], shape: tuple[int, ...]) -> Array | None:
    """What is inside them all; None if that is the whole image."""
    for mask in masks:
        if mask.shape != shape:
            sizes = ("x".join(map(str, sides[::-1])) for sides in (mask.shape, shape))
            raise UserError("the mask is {} pixels, and the image {}".format(*sizes))
    if not masks:
        return None
    inside: Array = np.logical_and.reduce(masks)
    if not inside.any():
        raise UserError("the mask is empty")
    return None if inside.all() else inside


def filled(pixels: Array, mask: Array) -> Array:
    distances = np.where(mask.ravel(), np.int32(0), np.int32(1 << 30))
    sources = np.arange(mask.size, dtype=np.int32)
    kernels.filters.nearest_inside(distances, sources, mask.shape[1])
    return pixels.reshape(mask.size, -1).take(sources, axis=0).reshape(pixels.shape)


def eroded(mask: Array, border: int) -> Array:
    """For the pixels inside a border: whether all within that many rows and columns are inside."""
    return over(np.logical_and, mask, 2 * border + 1)
