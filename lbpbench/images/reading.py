"""From a file's bytes to its pixels, upright and at full depth. The header chooses the reader."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError

MAX_PIXELS = 160_000_000
MAX_BYTES = 2 << 30

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "SUN", "WEBP")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ORIENTATION = 274


def read_image(path: Path) -> Array:
    """Rows x columns, or rows x columns x channels (grey or RGB first, then any alpha)."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"is too large: the limit is {MAX_BYTES >> 30} GB a file")
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot be opened: {error.strerror}") from error
    if not data:
        raise UserError("is empty")
    try:
        pixels, orientation = _read_tiff(data) if data.startswith(_TIFF) else _read_other(data)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # decoders meet bad bytes with errors of every type
        raise UserError(f"is damaged or cut short ({error})") from error
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down, across = orientation in (3, 4, 7, 8), orientation in (2, 3, 6, 7)
    return pixels[:: -1 if down else 1, :: -1 if across else 1]


def _admit(pixels: int, pages: int = 1) -> None:
    if pixels > MAX_PIXELS:
        raise UserError(f"is too large: the limit is {MAX_PIXELS // 10**6} megapixels")
    if pages > 1:
        raise UserError(f"has several pages or frames ({pages}); save each as its own file")


def _read_other(data: bytes) -> tuple[Array, Any]:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except Image.DecompressionBombError:
        _admit(MAX_PIXELS + 1)
        raise
    except Image.UnidentifiedImageError:
        raise UserError(
            "is not an image that can be read "
            "(PNG, JPEG, TIFF, BMP, GIF, PGM/PPM, Sun raster, WebP)"
        ) from None
    # The further frames of a camera's MPO file are previews.
    _admit(
        image.width * image.height, 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    )
    if image.format == "PPM" and image.mode not in ("1", "F"):
        pixels = _netpbm_samples(data, image)
    elif image.format == "PNG" and data[24] == 16 and data[25] != 0:  # Pillow would keep 8 bits
        import imagecodecs

        pixels = imagecodecs.png_decode(data)
    else:
        image.decodermaxblock = min(len(data), 1 << 22)  # fewer trips through Python
        pixels = _pillow_pixels(image)
    if image.format == "JPEG" and not image.info.keys() & {"exif", "xmp"}:
        return pixels, None  # looking would cost a twentieth of the decoding
    return pixels, image.getexif().get(_ORIENTATION)


def _pillow_pixels(image: Any) -> Array:
    mode = image.mode if image.mode in ("1", "L", "I", "I;16", "F", "RGB") else "RGBA"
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


def _read_tiff(data: bytes) -> tuple[Array, Any]:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(data)) as file:
        pages: list[Any] = [page for page in file.pages if not getattr(page, "subfiletype", 0) & 5]
        if not pages:
            raise UserError("is cut short, or holds only previews and masks")
        page = pages[0]
        stack = (file.imagej_metadata or {}).get("images", 1)
        _admit(page.imagewidth * page.imagelength, max(len(pages), page.imagedepth, stack))
        model, channels = page.photometric.name, page.samplesperpixel
        if model == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG:
            model = "RGB"  # the JPEG decoder converts it
        most = {"MINISBLACK": 2, "MINISWHITE": 2, "PALETTE": 1, "RGB": 4, "SEPARATED": 5}
        if channels > most.get(model, 0):
            raise UserError(f"is a {channels}-channel {model} TIFF; save it as grey or RGB")
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > len(data):
            raise UserError("is cut short")
        pixels = page.asarray(maxworkers=1)
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        full = 2.0**page.bitspersample - 1 if pixels.dtype.kind in "bu" else 1.0
        if model == "MINISWHITE":
            pixels = full - pixels.astype(float)
        elif model == "PALETTE":
            pixels = page.colormap.T[pixels.astype(np.uint16)]
        elif model == "SEPARATED":
            pixels = (full - pixels[:, :, :3]) * (1 - pixels[:, :, 3:4] / full)
        return pixels, page.tags.valueof(_ORIENTATION)
