"""Opening an `Image` from a dataset's input, a path, an array or a Pillow image."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Input, MaskRule
from lbpbench.errors import UserError, error_context
from lbpbench.images import masks
from lbpbench.images.decoded import Decoded
from lbpbench.images.image import Image
from lbpbench.images.limits import MAX_BYTES
from lbpbench.images.reading import STREAMED_BYTES, from_pillow, read_image
from lbpbench.images.steps import apply_steps, seeded
from lbpbench.images.tiles import split_at_tiling
from lbpbench.images.volume import Volume, is_volume_shape


def digest_and_size(path: str) -> tuple[str, int]:
    """Return a file's SHA-256 and its size in bytes.

    Return ``("", 0)`` if the file cannot be read. The error is reported when the image is opened.
    """
    with suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_BYTES:
            with open(path, "rb", buffering=0) as file:
                if status.st_size > STREAMED_BYTES:
                    return hashlib.file_digest(file, "sha256").hexdigest(), status.st_size
                return hashlib.sha256(file.read()).hexdigest(), status.st_size
    return "", 0


def files_of(given: Input) -> list[str]:
    """Return the path of an input's image, followed by the path of its mask if it has one."""
    return [str(given.path), *(files_of(given.mask) if given.mask else ())]


def hashed(given: Input, found: Iterator[tuple[str, int]] | None = None) -> Input:
    """Return the input with the digests and sizes of its files filled in.

    If the digests are already known, `found` yields a (digest, size) pair for each file, in the
    order of `files_of`.
    """
    found = found or map(digest_and_size, files_of(given))
    digest, size = next(found)
    mask = given.mask and hashed(given.mask, found)
    return Input(given.path, mask, digest, size, given.steps, given.mask_rule)


def open_input(given: Input) -> Image:
    """Read an input's image and mask, and apply its steps."""
    return apply_steps(given.steps, read_masked(given)[1])


class Opener:
    """A version of `open_input` that reuses a decoded photo for consecutive tiles of that photo."""

    def __init__(self) -> None:
        self._cached: tuple[Input, Image] | None = None

    def __call__(self, given: Input) -> Image:
        first, rest = split_at_tiling(given.steps)
        if not rest:
            return open_input(given)
        # Read the attribute only once, since another thread may replace it.
        photo, cached = replace(given, steps=first), self._cached
        if not cached or cached[0] != photo:
            image = apply_steps(first, seeded(read_masked(given)[1], given.steps))
            self._cached = cached = photo, image
        return apply_steps(rest, cached[1])


def image_of(photo: Decoded, inside: Array | None = None) -> Image:
    """Return the upright image of a decoded picture or volume, with any mask."""
    image = Image.of(photo.pixels, inside, photo.white)
    return replace(image, volume=photo.volume) if photo.volume else image


def read_masked(given: Input) -> tuple[Decoded, Image]:
    """Return an input's decoded photo, and its upright image with its mask but before its steps."""
    photo = read_input(given)
    if given.mask is None:
        return photo, image_of(photo)
    with error_context(f"its mask {given.mask.path}"):
        mask = read_input(given.mask, palette_indexes=bool(given.mask_rule.values))
        return photo, with_mask(photo, mask, given.mask_rule)


def read_input(given: Input, palette_indexes: bool = False) -> Decoded:
    """Decode an input's file, and check its digest. See `read_image` for `palette_indexes`."""
    if not given.digest and os.path.exists(given.path) and not os.path.isfile(given.path):
        raise UserError("is not an ordinary file")
    return read_image(given.path, given.digest, palette_indexes)


def with_mask(photo: Decoded, mask: Decoded, rule: MaskRule) -> Image:
    """Return the upright photo with its mask."""
    if mask.volume:
        raise UserError("has several frames. A mask is one picture, which serves every frame")
    inside = masks.from_picture(mask.pixels, rule.values, rule.revision)
    return image_of(photo, in_photo_frame(photo, inside, mask.is_turned, rule.orientation))


def in_photo_frame(photo: Decoded, layer: Array, is_turned: bool, orientation: str | None) -> Array:
    """Return a mask or an annotation as it lies on the upright photo.

    Some tools show a photo as it is stored, and others as its orientation tag says. So a layer that
    fits both ways is refused, unless it has a tag too, or `orientation` says how it was drawn.
    """
    if not photo.is_turned or is_turned or orientation == "upright":
        return layer
    turned = photo.upright(layer)
    if orientation == "stored":
        return turned
    if layer.shape == photo.stored.shape[:2] and not np.array_equal(layer, turned):
        raise UserError(
            f"the photo's orientation tag ({photo.orientation}) turns it, and this may have been "
            "drawn before or after that. Set dataset.mask_orientation to stored or upright, or "
            "save the photo without the tag"
        )
    return layer


def as_image(image: Any, mask: Any = None) -> Image:
    """Build an `Image` from an image and a mask, each an array, a Pillow image or a path."""
    photo = as_decoded(image)
    if mask is None:
        return image_of(photo)
    with naming_file(mask):
        return with_mask(photo, as_decoded(mask), MaskRule())


def naming_file(given: Any, otherwise: str = "") -> AbstractContextManager[None]:
    """Return a context manager that starts error messages with a path, or with `otherwise`."""
    return error_context(given if _is_path(given) else otherwise)


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def as_decoded(given: Any, palette_indexes: bool = False) -> Decoded:
    """Decode a path, or wrap a Pillow image or an array."""
    if _is_path(given):
        with error_context(given):
            return read_image(Path(given), palette_indexes=palette_indexes)
    if hasattr(given, "getexif"):
        return from_pillow(given, palette_indexes)
    array = np.asanyarray(given)
    if is_volume_shape(array.shape) and array.size:
        return Decoded(array[0], volume=Volume.of(array))
    return Decoded(array)
