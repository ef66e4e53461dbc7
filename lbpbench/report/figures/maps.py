"""Drawing a map of classes as a label image and as an overlay."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL.PngImagePlugin import PngInfo

from lbpbench.core.arrays import Array
from lbpbench.core.plotting import (
    CLASS_COLOURS,
    all_shortened,
    class_colours,
    figure_bytes,
    shortened,
    style,
)
from lbpbench.images import colour
from lbpbench.images.image import Image
from lbpbench.images.legends import in_own_values
from lbpbench.pipeline.maps import Map

LONGEST_SIDE, TINT = 1400, 0.45
_OTHERS, _UNKNOWN = (1, 1, 1), (0, 0, 0)


def source_of(path: Path) -> str | None:
    """Return the `source` that `label_image` stored in a file, or None for any other file."""
    with suppress(OSError, ValueError), PIL.Image.open(path, formats=["PNG"]) as picture:
        return picture.info.get("lbpbench source")
    return None


def label_image(found: Map, source: str) -> bytes:
    """Return a PNG file of the classes, in the annotations' own values if there were any.

    Otherwise the values are the class numbers, with 0 for pixels that are unknown or outside the
    mask, and up to 255 classes have a palette.
    """
    if legend := found.legend:
        picture = PIL.Image.fromarray(in_own_values(legend, found.labels))
        if legend.palette:
            palette = np.zeros((256, 3))
            palette[list(map(int, legend.names))] = class_colours(0, legend.palette)
            picture.putpalette((255 * palette).round().astype(np.uint8).tobytes())
        return png_bytes(picture, source)
    values, is_few = np.maximum(found.labels, 0), len(found.classes) < 256
    picture = PIL.Image.fromarray(values.astype(np.uint8 if is_few else np.uint16))
    if is_few:
        picture.putpalette((255 * _colours(found, found.shares)).round().astype(np.uint8).tobytes())
    return png_bytes(picture, source)


def png_bytes(picture: PIL.Image.Image, source: str) -> bytes:
    """Return a PNG file with lbpbench's mark, and with the text that `source_of` reads."""
    mark, out = PngInfo(), io.BytesIO()
    mark.add_text("Software", "lbpbench")
    mark.add_text("lbpbench source", source)
    picture.save(out, "PNG", pnginfo=mark, bits=8, compress_level=3)
    return out.getvalue()


def overlay(image: Image, found: Map, name: str) -> bytes:
    """Return a PNG file of the image in grey, tinted by class, with `name` as its title.

    Unknown areas are darkened and hatched.
    """
    step, shares = -(-max(image.shape) // LONGEST_SIDE), found.shares
    labels, colours = found.labels[::step, ::step], _colours(found, shares)
    tinted = (1 - TINT) * shades_of(image, step, labels >= 0) + TINT * colours[labels]
    period = max(max(labels.shape) // 60, 6)
    tinted[(labels == 0) & (np.indices(labels.shape).sum(axis=0) % period < period / 5)] = 1
    tinted[labels < 0] = 1
    with style():
        figure = Figure((10, min(max(7.5 * labels.shape[0] / labels.shape[1], 4), 8)))
        axes = figure.subplots()
        axes.imshow((255 * tinted).astype(np.uint8))
        axes.set_title(shortened(name, 60))
        axes.set_axis_off()
        legend = _legend(found, shares, colours)
        figure.legend(*zip(*legend, strict=True), loc="outside right upper", frameon=False)
        return figure_bytes(figure, "png")


def shades_of(image: Image, step: int, inside: Array) -> Array:
    """Return every `step`-th row and column in grey, with the shape (rows, columns, 1).

    The contrast is stretched, so that the pixels that `inside` selects range from 0 to 1.
    """
    grey = np.nan_to_num(colour.grey(image.pixels[::step, ::step]).astype(float))
    low, high = np.percentile(grey[inside], [0.5, 99.5]) if inside.any() else (0, 1)
    return np.asarray(((grey - low) / ((high - low) or 1)).clip(0, 1)[:, :, None])


def _colours(found: Map, shares: dict[str | None, float]) -> Array:
    """Return the RGB colour of each class number.

    If there are more classes than colours, the classes with the largest areas get the colours.
    """
    if found.legend and found.legend.colours:
        return np.vstack([_UNKNOWN, class_colours(len(found.classes), found.legend.colours)])
    numbers = {name: k for k, name in enumerate(found.classes, 1)}
    names = (
        found.classes
        if len(found.classes) <= len(CLASS_COLOURS)
        else [n for n in shares if n is not None]
    )
    colours = np.array([_UNKNOWN] + [_OTHERS] * len(found.classes), float)
    for name, shade in zip(names, CLASS_COLOURS, strict=False):
        colours[numbers[name]] = shade
    return colours


def _legend(found: Map, shares: dict[str | None, float], colours: Array) -> list[tuple[Patch, str]]:
    numbers = {name: k for k, name in enumerate(found.classes, 1)}
    known = [(name, share) for name, share in shares.items() if name is not None]
    texts = all_shortened(name for name, _ in known)

    def prefix(name: str) -> str:
        return "class " if found.legend else f"{numbers[name]}: "

    entries = [
        (Patch(fc=colours[numbers[name]], ec="grey"), f"{prefix(name)}{text}  {share:.1f}%")
        for (name, share), text in zip(known[: len(CLASS_COLOURS)], texts, strict=False)
    ]
    if rest := [share for _, share in known[len(CLASS_COLOURS) :]]:
        entries.append((Patch(fc=_OTHERS, ec="grey"), f"{len(rest)} more  {sum(rest):.1f}%"))
    if None in shares:
        entries.append(
            (Patch(fc="#444444", ec="white", hatch="///"), f"unknown  {shares[None]:.1f}%")
        )
    return entries
