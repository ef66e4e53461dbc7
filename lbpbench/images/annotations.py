"""Reading label images and strokes: grey, 16-bit, palette, RGB, or a transparent layer."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Input, Sample
from lbpbench.core.legend import TRANSPARENT, as_colour, colour_name
from lbpbench.errors import UserError, error_context, first_few
from lbpbench.images import masks
from lbpbench.images.decoded import Decoded
from lbpbench.images.image import STRIP, Image
from lbpbench.images.inputs import as_decoded, hashed, in_photo_frame, read_input, read_masked
from lbpbench.images.steps import apply_steps

MAX_VALUES = 255
SAMPLED_PIXELS = 400
# Each value has an integer key. A number is its own key, and a colour has `_COLOUR` plus its RGB.
_COLOUR = 1 << 40
_CLEAR = 1 << 41  # The key of a transparent pixel.

_BLURRED = (
    "as JPEG compression, a soft brush, resizing, or a photo beneath the strokes would give. Paint "
    "with a hard pencil, and save only the labels, as a PNG"
)


class Marks(NamedTuple):
    """The content of an annotation, before it is known which of its values are classes.

    Attributes
    ----------
    indexes : ndarray of uint8, shape (rows, columns)
        For each pixel, the position of its value in `names`.
    names : list of str
        The values: numbers such as `85`, colours such as `#ff0000`, and `transparent`.
    counts : ndarray of shape (values,)
        The number of pixels that have each value.
    palette : dict of str to str
        The colour of each value, if the file has a palette.
    is_turned : bool
        Whether the file has an orientation tag of its own, which has been applied.
    """

    indexes: Array
    names: list[str]
    counts: Array
    palette: dict[str, str]
    is_turned: bool

    def labels(self, numbers: Mapping[str, int]) -> Array:
        """Return each pixel's class number, or 0 if its value is not among `numbers`."""
        return np.array([numbers.get(name, 0) for name in self.names], np.uint8)[self.indexes]


def read_marks(given: Any) -> Marks:
    """Read an annotation from an `Input`, a path, an array or a Pillow image."""
    if isinstance(given, str | os.PathLike):
        given = hashed(Input(Path(given)))
    picture = _decoded(given)
    values, alpha = _values_and_alpha(picture.pixels)
    colours = None
    if values.shape[2] == 3:
        stored = _decoded(given, palette_indexes=True).pixels
        if stored.ndim == 2:
            colours, values = values, np.asarray(stored)[:, :, None]
        elif _holds_wide_numbers(values):
            values = values[:, :, :1]
    indexes, keys = _indexed(values, alpha)
    counts = _counts(indexes, len(keys))
    names = list(map(_name_of, keys))
    if len(blends := _blends(indexes, counts)) > 1:
        examples = first_few(names[k] for k in blends)
        raise UserError(f"has values such as {examples} only between other values, {_BLURRED}")
    if alpha is not None and alpha.dtype != bool and _CLEAR in keys:
        _clear_faint_edges(indexes, alpha, keys.index(_CLEAR))
        counts = _counts(indexes, len(keys))
    palette = {}
    if colours is not None:
        for k, name in enumerate(names):
            first = np.unravel_index(np.argmax(indexes == k), indexes.shape)
            palette[name] = as_colour(colour_name(*_in_eight_bits(colours[first]).tolist()))
    return Marks(indexes, names, counts, palette, picture.is_turned)


def _decoded(given: Any, palette_indexes: bool = False) -> Decoded:
    read = read_input if isinstance(given, Input) else as_decoded
    picture = read(given, palette_indexes)
    if picture.volume:
        raise UserError("has several frames. Save the labels of one image in each file")
    return picture


def _holds_wide_numbers(values: Array) -> bool:
    """Say whether three channels repeat one number, which would change if it were cut to 8 bits."""
    if values.dtype.kind not in "ui" or values.itemsize == 1:
        return False
    is_scaled = values.dtype == np.uint16 and not (values % 257).any()  # From 8 bits to 16.
    return not is_scaled and bool((values == values[:, :, :1]).all())


def _values_and_alpha(pixels: Array) -> tuple[Array, Array | None]:
    """Return one or three channels of values, and the alpha channel if there is one."""
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "buif":
        raise UserError(f"labels are rows x columns of numbers; this has the shape {pixels.shape}")
    channels = np.atleast_3d(np.ma.getdata(pixels))
    if channels.shape[2] > 4:
        raise UserError(f"has {channels.shape[2]} channels. Labels are one number for each pixel")
    alpha = channels[:, :, -1] if channels.shape[2] in (2, 4) else None
    if np.ma.is_masked(pixels):
        is_shown = ~masks.masked_pixels(pixels)
        alpha = is_shown if alpha is None else alpha * is_shown
    return channels[:, :, : 3 if channels.shape[2] > 2 else 1], alpha


def _indexed(values: Array, alpha: Array | None) -> tuple[Array, list[int]]:
    """Number the distinct values. Only the first pixel of each run of equal ones is looked up."""
    indexes, positions = np.empty(values.shape[:2], np.uint8), dict[int, int]()
    height = max(8 * STRIP // values.shape[1], 1)
    for top in range(0, len(values), height):
        strip = np.s_[top : top + height]
        planes = [plane.ravel() for plane in np.moveaxis(values[strip], 2, 0)]
        is_clear = np.zeros(len(planes[0]), bool) if alpha is None else alpha[strip].ravel() <= 0
        changes = np.logical_or.reduce([each[1:] != each[:-1] for each in (*planes, is_clear)])
        starts = np.append(0, 1 + np.flatnonzero(changes))
        firsts = np.where(is_clear[starts], False, [plane[starts] for plane in planes])
        keys, runs = np.unique(
            np.where(is_clear[starts], _CLEAR, _keys(firsts)), return_inverse=True
        )
        own = [positions.setdefault(key, len(positions)) for key in keys[: MAX_VALUES + 1].tolist()]
        if len(positions) > MAX_VALUES:
            raise UserError(f"has over {MAX_VALUES} distinct values, {_BLURRED}")
        lengths = np.diff(starts, append=len(is_clear))
        indexes[strip] = np.array(own, np.uint8)[runs].repeat(lengths).reshape(-1, values.shape[1])
    return indexes, list(positions)


def _keys(channels: Array) -> Array:
    """Return one integer for each column of one or three channels."""
    if not np.isfinite(channels).all():
        raise UserError("has values that are not finite (NaN or infinity)")
    if len(channels) == 3:
        red, green, blue = _in_eight_bits(channels).astype(np.int64)
        is_grey = (channels == channels[0]).all(axis=0)
        return np.where(is_grey, red, _COLOUR | red << 16 | green << 8 | blue)
    if channels.dtype.kind == "f" and (channels % 1).any():
        raise UserError("has values that are not whole numbers, as probabilities are. Save labels")
    return np.asarray(channels[0].astype(float).clip(-_COLOUR, _COLOUR - 1), np.int64)


def _in_eight_bits(colours: Array) -> Array:
    if colours.dtype == np.uint16:
        return np.asarray(colours >> 8)
    is_from_0_to_1 = colours.dtype.kind in "fb" and colours.max() <= 1
    return np.asarray(np.rint(255.0 * colours if is_from_0_to_1 else colours).clip(0, 255), int)


def _name_of(key: int) -> str:
    if key == _CLEAR:
        return TRANSPARENT
    return f"#{key - _COLOUR:06x}" if key >= _COLOUR else str(key)


def _counts(indexes: Array, length: int) -> Array:
    strips = np.array_split(indexes, indexes.size // (8 * STRIP) + 1)
    return np.asarray(sum(np.bincount(strip.ravel(), minlength=length) for strip in strips))


def _blends(indexes: Array, counts: Array) -> list[int]:
    """Return up to three values whose pixels nearly all touch two other values.

    A stroke, however thin, touches only its background. A blend lies between the two.
    """
    blends, (rows, columns) = list[int](), indexes.shape
    steps = np.arange(-1, 2)
    for index in np.argsort(counts, kind="stable")[:-2].tolist():
        pixels = np.flatnonzero(indexes == index)
        y, x = np.divmod(pixels[:: len(pixels) // SAMPLED_PIXELS + 1, None, None], columns)
        around = indexes[(y + steps[:, None]).clip(0, rows - 1), (x + steps).clip(0, columns - 1)]
        distinct = 1 + np.count_nonzero(np.diff(np.sort(around.reshape(-1, 9))), axis=1)
        if np.mean(distinct > 2) > 0.8:
            blends.append(index)
        if len(blends) == 3:
            break
    return blends


def _clear_faint_edges(indexes: Array, alpha: Array, clear: int) -> None:
    """Leave out the pixels at which a brush has under half of its colour's greatest opacity."""
    is_painted = indexes != clear
    own, opacities, greatest = indexes[is_painted], alpha[is_painted], np.zeros(256, alpha.dtype)
    np.maximum.at(greatest, own, opacities)
    indexes[is_painted] = np.where(opacities < greatest[own] / 2, clear, own)


def read_defects(file: Input) -> tuple[Array, bool]:
    """Return a map that is 1 at each defect, and whether an orientation tag turned the file."""
    picture = _decoded(file)
    values, alpha = _values_and_alpha(picture.pixels)
    if alpha is not None and not alpha.any():
        return np.zeros(alpha.shape, np.uint8), picture.is_turned
    if values.min() > 0 and np.ptp(values) and (alpha is None or alpha.all()):
        raise UserError("has no black. Mark the defects on a black or a transparent background")
    return masks.from_picture(picture.pixels).astype(np.uint8), picture.is_turned


def with_labels(
    image: Image, photo: Decoded, labels: Array, is_turned: bool, orientation: str | None
) -> Image:
    """Give the image of a decoded photo its labels, which must have the photo's size."""
    labels = in_photo_frame(photo, labels, is_turned, orientation)
    if labels.shape != image.shape:
        sizes = ("{1}x{0}".format(*shape) for shape in (labels.shape, image.shape))
        raise UserError("is {} pixels, and its image is {}".format(*sizes))
    return replace(image, labels=labels)


def open_annotated(sample: Sample) -> Image:
    """Read a sample's image with its mask and any annotation, and apply its steps to all three."""
    photo, image = read_masked(sample.input)
    if annotation := sample.annotation:
        with error_context(f"its annotation {annotation.file.path}"):
            if annotation.numbers is None:
                labels, is_turned = read_defects(annotation.file)
            else:
                marks = read_marks(annotation.file)
                labels, is_turned = marks.labels(dict(annotation.numbers)), marks.is_turned
            image = with_labels(image, photo, labels, is_turned, sample.input.mask_rule.orientation)
    return apply_steps(sample.input.steps, image)
