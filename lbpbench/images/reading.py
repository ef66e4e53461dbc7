"""From a file's bytes to its pixels, upright and at full depth. The header chooses the reader."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.formats import READABLE, TIFF
from lbpbench.images.limits import MAX_BYTES, MAX_PIXELS, admit

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "SUN", "WEBP", "DIB", "JPEG2000", "AVIF")
_AS_STORED = ("1", "L", "I", "I;16", "I;16L", "I;16B", "F", "RGB")
_ORIENTATION = 274


def read_image(path: Path, digest: str | None = None) -> Array:
    """Rows x columns, or rows x columns x channels (grey or RGB first, then any alpha).

    Given a digest, the very bytes that are decoded must have it.
    """
    data = _read_bytes(path)
    if digest is not None and hashlib.sha256(data).hexdigest() != digest:
        raise UserError("changed during the run")
    try:
        if data.startswith(TIFF):
            from lbpbench.images.tiff import read_tiff

            return _upright(*read_tiff(data))
        return _upright(*_read_other(data))
    except (UserError, MemoryError):
        raise
    except Exception as error:  # decoders meet bad bytes with errors of every type
        raise UserError(f"is damaged or cut short ({error})") from error


def from_pillow(image: Any) -> Array:
    """An opened Pillow image, as `read_image` would give it."""
    if image.format == "TIFF" and image.tile and image.filename and image.n_frames == 1:
        # Not yet loaded, so unchanged. Pillow garbles turned, big-endian and ImageJ files.
        return read_image(Path(image.filename))
    return _upright(_pillow_pixels(image), image.getexif().get(_ORIENTATION))


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"is too large: the limit is {MAX_BYTES >> 30} GB a file")
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot be opened: {error.strerror}") from error
    if not data:
        raise UserError("is empty")
    return data


def _upright(pixels: Array, orientation: Any) -> Array:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return pixels[:: -1 if down else 1, :: -1 if across else 1]


def _read_other(data: bytes) -> tuple[Array, Any]:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        admit(MAX_PIXELS + 1)
        raise
    except Image.UnidentifiedImageError:
        raise UserError(f"is not an image that can be read ({READABLE})") from None
    # The further frames of a camera's MPO file are previews.
    admit(image.width * image.height, 1 if image.format == "MPO" else getattr(image, "n_frames", 1))
    if image.format == "PPM" and image.mode not in ("1", "F"):
        pixels = _netpbm_samples(data, image)
    elif codec := _deep_codec(data, image):
        import imagecodecs

        pixels = getattr(imagecodecs, f"{codec}_decode")(data)
    else:
        image.decodermaxblock = min(len(data), 1 << 22)  # fewer trips through Python
        pixels = _pillow_pixels(image)
    if image.format == "JPEG" and not image.info.keys() & {"exif", "xmp"}:
        return pixels, None  # looking would cost a twentieth of the decoding
    return pixels, image.getexif().get(_ORIENTATION)


def _deep_codec(data: bytes, image: Any) -> str | None:
    """imagecodecs' name for the format, where Pillow might keep only 8 bits."""
    if image.format == "PNG" and data[24] == 16 and data[25] != 0:
        return "png"
    if image.format == "JPEG2000" and image.mode != "CMYK":
        return "jpeg2k"
    return "avif" if image.format == "AVIF" else None


def _pillow_pixels(image: Any) -> Array:
    key = image.info.get("transparency")  # the one colour that stands for none
    if key is not None and image.mode.startswith("I"):
        return np.dstack([grey := np.asarray(image), grey != key])
    mode = image.mode if image.mode in _AS_STORED and key is None else "RGBA"
    step = max((1 << 21) // image.width, 1)
    if mode == image.mode and image.height <= step:
        return np.asarray(image)
    # Band by band: exporting a large photo at once would copy it twice.
    sample = np.asarray(image.crop((0, 0, image.width, 1)).convert(mode))
    pixels = np.empty((image.height, *sample.shape[1:]), sample.dtype)
    for top in range(0, image.height, step):
        band = image.crop((0, top, image.width, min(top + step, image.height)))
        pixels[top : top + step] = np.asarray(band.convert(mode))
    return pixels


def _netpbm_samples(data: bytes, image: Any) -> Array:
    """The stored numbers. Pillow would stretch and round them, and cut colour to 8 bits."""
    shape = (image.height, image.width, len(image.getbands()))
    count, (codec, _, offset, arguments) = int(np.prod(shape)), image.tile[0]
    if codec == "ppm_plain":
        return np.array(data[offset:].split()[:count], np.uint16).reshape(shape)
    wide = arguments[1] > 255 if codec == "ppm" else image.mode == "I"
    samples = np.frombuffer(data, ">u2" if wide else "u1", count, offset)
    return samples.astype(np.uint16 if wide else np.uint8, copy=False).reshape(shape)
