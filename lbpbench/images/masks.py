"""Operations on masks, which are boolean arrays that are true at the pixels inside."""

from collections.abc import Sequence

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError, first_few
from lbpbench.images.windows import reduce_windows

FEW_LEVELS = 16


def without_alpha(pixels: Array) -> tuple[Array, Array | None]:
    """Split an image into its grey or RGB pixels and a mask of its visible pixels.

    A pixel is visible unless it is fully transparent. The mask is None if there is no alpha
    channel, or if all pixels or no pixels are visible.
    """
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels, None
    colours = pixels[:, :, :3] if pixels.shape[2] == 4 else pixels[:, :, 0]
    opaque = pixels[:, :, -1] > 0 if pixels.shape[2] > 1 else None
    return colours, opaque if opaque is not None and opaque.any() and not opaque.all() else None


def masked_pixels(array: Array) -> Array:
    """Return a mask of the pixels at which any channel of a NumPy masked array is masked."""
    return np.asarray(np.atleast_3d(np.ma.getmaskarray(array)).any(axis=2))


def from_picture(picture: Array, values: Sequence[int] = (), revision: int = 2) -> Array:
    """Convert a mask picture to a boolean mask of the shape (rows, columns).

    The pixels inside are the ones with any of the given `values`, or by default all non-zero
    pixels. Transparent pixels are outside. Without `values`, a mask with soft edges is thresholded
    at half its maximum. Models of format 1 use `revision` 1, the rule of their training masks.
    """
    if picture.ndim not in (2, 3) or not picture.size or picture.dtype.kind not in "buif":
        raise UserError(f"a mask is rows x columns of numbers; this has the shape {picture.shape}")
    picture = np.ma.filled(picture, 0)
    if picture.dtype == bool and picture.ndim == 2 and not values:
        return picture
    colours, opaque = without_alpha(picture)
    levels = np.nan_to_num(colours.max(axis=2) if colours.ndim == 3 else colours)
    if values:
        return _with_values(colours, levels, opaque, values)
    if revision == 1:
        inside: Array = levels > _revision_1_threshold(levels)
    else:
        inside = levels > (levels.max() / 2 if _has_soft_edges(levels) else 0)
    if opaque is not None:
        return inside & opaque if (inside & opaque).any() else opaque
    if inside.all() and levels.min() < levels.max():
        raise UserError(
            f"the mask has no black, which would mark what is outside. It holds {_listed(levels)}: "
            "say which are inside with dataset.mask_values"
        )
    return inside


def _revision_1_threshold(levels: Array) -> float:
    top = float(levels.max())
    if levels.dtype.kind != "f" and top < (128 if levels.itemsize == 1 else 4096):
        return 0
    return top / 2 if len(np.unique(levels)) > FEW_LEVELS else top / 8


def _with_values(
    colours: Array, levels: Array, opaque: Array | None, values: Sequence[int]
) -> Array:
    if colours.ndim == 3 and (colours != levels[:, :, None]).any():
        raise UserError("mask_values needs a grey or a palette image, and this is in colour")
    inside = np.isin(levels, values)
    if not inside.any():
        raise UserError(f"the mask has none of the mask_values. It holds {_listed(levels)}")
    return inside if opaque is None else inside & opaque


def _listed(levels: Array) -> str:
    return first_few((f"{value:g}" for value in np.unique(levels).tolist()), 8)


def _has_soft_edges(levels: Array) -> bool:
    """Return whether the values between black and the maximum come from blur and are not labels.

    Labels fill areas, whereas blur and JPEG ringing change from one pixel to the next.
    """
    top = levels.max()
    is_between = (levels > 0) & (levels < top)
    if not is_between.any() or min(levels.shape) < 2:
        return False
    distinct = np.unique(levels[levels > 0])
    if levels.dtype.kind == "f" and (distinct % 1).any():
        # Labels that were divided by their maximum stay evenly spaced. Probabilities do not.
        if top / distinct[0] > 2 * len(distinct):
            return True
    elif not (_is_mostly_bright(levels) or (len(distinct) > FEW_LEVELS and _fades_out(levels))):
        return False  # Thin labelled objects fill no areas either.
    is_flat = reduce_windows(np.maximum, levels, 2) == reduce_windows(np.minimum, levels, 2)
    in_flat_square = reduce_windows(np.logical_or, np.pad(is_flat, 1), 2)[is_between]
    _, value_of_each, counts = np.unique(
        levels[is_between], return_inverse=True, return_counts=True
    )
    fills_areas = np.bincount(value_of_each, in_flat_square) > 0.7 * counts
    return bool(fills_areas.mean() < 0.5)


def _is_mostly_bright(levels: Array) -> bool:
    top = levels.max()
    return bool(top >= 128 and np.sum(levels > 0.9 * top) > 0.3 * np.sum(levels > top / 2))


def _fades_out(levels: Array) -> bool:
    """Say whether the pixels next to black are nearly black, as they are at a blurred edge."""
    beside_black = (levels > 0) & reduce_windows(np.logical_or, np.pad(levels == 0, 1), 3)
    return bool(beside_black.any() and np.median(levels[beside_black]) < levels.max() / 8)


def combined(masks: Sequence[Array], shape: tuple[int, ...]) -> Array | None:
    """Return the intersection of masks, or None if the intersection is the whole image.

    Raise `UserError` if a mask does not have the given shape, or if the intersection is empty.
    """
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
    """Return a copy in which each pixel outside the mask has the value of a nearest one inside."""
    distances = np.where(mask.ravel(), np.int32(0), np.int32(1 << 30))
    sources = np.arange(mask.size, dtype=np.int32)
    kernels.filters.nearest_inside(distances, sources, mask.shape[1])
    return pixels.reshape(mask.size, -1).take(sources, axis=0).reshape(pixels.shape)


def connected(area: Array, seeds: Array) -> Array:
    """Return the 8-connected components of the mask `area` that contain a pixel of `seeds`."""
    reached = np.ascontiguousarray(area & seeds)
    stack = np.empty(np.count_nonzero(area), np.int32)
    kernels.filters.flood(np.ascontiguousarray(area), reached, stack)
    return reached


def bounding_box(mask: Array) -> tuple[slice, slice]:
    """Return the row and column slices of the smallest rectangle that contains the mask."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def eroded(mask: Array, border: int) -> Array:
    """Erode a mask with a square that reaches `border` pixels from its centre.

    The result is smaller than the mask by `border` pixels on each side.
    """
    return reduce_windows(np.logical_and, mask, 2 * border + 1)
