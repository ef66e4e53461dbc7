"""Thumbnails of a result's images for the report, if the image files still exist."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from matplotlib.colors import to_hex

from lbpbench.core.arrays import Array
from lbpbench.datasets.files import locate
from lbpbench.errors import UserError
from lbpbench.images.channel import Channel
from lbpbench.images.cleaning import cleaned
from lbpbench.images.degradations import degraded
from lbpbench.images.flat_regions import IgnoreFlat
from lbpbench.images.image import Image
from lbpbench.images.inputs import image_of
from lbpbench.images.reading import read_image
from lbpbench.images.steps import Step, apply_steps, in_eight_bits, seeded
from lbpbench.images.tiles import find_tiling, split_at_tiling
from lbpbench.results.runs import Result
from lbpbench.tasks.presentation import Example

SIDE = 160
MOST_EXAMPLES = 12
LEFT_OUT = 153, 91, 125  # This is three quarters of the pink that `show` uses.


def mistakes(result: Result, root: Path) -> list[dict[str, Any]]:
    """Return the worst predictions, each with thumbnails of the image and of one for comparison.

    `root` is the dataset's folder.
    """
    return [
        mistake._asdict()
        | {
            "file": result.dataset.title(mistake.image),
            "picture": thumbnail(result, root, mistake.image, is_tested=True),
            "other": thumbnail(result, root, mistake.comparison_image),
        }
        for mistake in result.task.mistakes(result, MOST_EXAMPLES)
    ]


def galleries(result: Result, root: Path) -> list[dict[str, Any]]:
    """Return the task's galleries, with each example's layers drawn over its image."""

    def drawn(example: Example) -> dict[str, Any]:
        shape = next(iter(example.layers.values())).shape[:2]
        shades, pictures = np.full(shape, 255), {}
        with suppress(UserError):  # The layers alone are shown if the image has moved or changed.
            picture = PIL.Image.fromarray(
                _colours(_as_seen(result, root, example.image, True), 4 * max(shape))[0]
            )
            picture = picture.resize(shape[::-1])
            shades, pictures["Image"] = np.asarray(picture.convert("L")), _jpeg(picture)
        for title, layer in example.layers.items():
            opacity = layer[:, :, 3:]
            blend = (1 - opacity) * shades[:, :, None] + 255 * opacity * layer[:, :, :3]
            pictures[title] = _jpeg(PIL.Image.fromarray(blend.astype(np.uint8)))
        return {
            "file": result.dataset.title(example.image),
            "caption": example.caption,
            "pictures": pictures,
        }

    return [
        gallery._asdict()
        | {
            "key": {name: to_hex(tuple(rgb)) for name, rgb in gallery.key.items()},
            "examples": list(map(drawn, gallery.examples)),
        }
        for gallery in result.task.galleries(result)
    ]


def left_out(result: Result, root: Path) -> list[tuple[str, bytes | None]]:
    """Return the names and thumbnails of images in which flat areas were left out.

    At most `MOST_EXAMPLES` images are chosen, at even intervals. The thumbnails mark the areas.
    """
    painted = result.cell.painted
    chosen = painted[:: -(-len(painted) // MOST_EXAMPLES) or 1]
    return [(result.dataset.title(i), thumbnail(result, root, i)) for i in chosen]


def _as_seen(result: Result, root: Path, number: int, is_tested: bool) -> Image:
    """Read an image, and apply the same preparation, tiling and degradation as the run did."""
    data = result.dataset
    photo = read_image(locate(root, data.files[number]), data.digests[number])
    image = image_of(photo)
    prepare, degrade = (list(map(Step.build, s)) for s in (data.prepare, result.cell.degrade))
    first, rest = split_at_tiling(steps := degraded(prepare, degrade if is_tested else ()))
    image = apply_steps(first, seeded(image, steps))
    if data.tiles and (tiles := find_tiling(first)):
        row, column = data.tiles[number]
        image = tiles.crop(image.shape, (row, column)).apply(image)
    return apply_steps(rest, image)


def _ignore_flat(result: Result) -> IgnoreFlat:
    """Return the cell's `ignore_flat` setting.

    Results of release 0.2.0 have no such setting, and ignored every flat area.
    """
    descriptor = result.cell.methods[0]["descriptor"]
    members = descriptor.get("join", [descriptor])
    return next((each["ignore_flat"] for each in members if "ignore_flat" in each), "all")


def thumbnail(result: Result, root: Path, number: int, is_tested: bool = False) -> bytes | None:
    """Return a small JPEG of an image as the method saw it, with left-out areas tinted.

    Parameters
    ----------
    result : Result
        The result that used the image.
    root : Path
        The dataset's folder.
    number : int
        The image's index in the dataset.
    is_tested : bool, default False
        Whether to apply the degradation that the test images had.

    Returns
    -------
    bytes or None
        The JPEG file, or None if the image's file is gone or has changed, or if one of the image's
        steps needs a plugin.
    """
    try:
        image = _as_seen(result, root, number, is_tested)
        mask = image.mask
        if number in result.cell.painted:
            mask = cleaned(
                image, Channel.of(image.cropped_to_mask()), _ignore_flat(result)
            ).image.mask
    except UserError:
        return None
    return _jpeg(small_picture(image, mask))


def small_picture(image: Image, mask: Array | None, side: int = SIDE) -> PIL.Image.Image:
    """Return an image with no side longer than `side`, tinted outside the mask."""
    colours, step = _colours(image, 4 * side)
    if mask is not None:
        outside = ~mask[::step, ::step]
        colours[outside] = colours[outside] // 4 + LEFT_OUT
    picture = PIL.Image.fromarray(colours)
    picture.thumbnail((side, side))
    return picture


def _colours(image: Image, side: int) -> tuple[Array, int]:
    """Return the image in 8-bit RGB, subsampled to no less than `side`, and the step used."""
    step = max(max(image.shape) // side, 1)
    pixels = image.pixels[::step, ::step]
    if image.level_of_white == 255:
        pixels = in_eight_bits(pixels)
    elif pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(float))
        pixels = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    return np.array(PIL.Image.fromarray(pixels).convert("RGB")), step


def _jpeg(picture: PIL.Image.Image) -> bytes:
    picture.save(out := io.BytesIO(), "JPEG", quality=88)
    return out.getvalue()
