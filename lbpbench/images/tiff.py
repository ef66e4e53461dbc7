"""Reading TIFF files that hold a single picture or a stack."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import tifffile

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.decoded import Decoded
from lbpbench.images.limits import check_size, check_volume_size

_MOST_CHANNELS = {"MINISBLACK": 2, "MINISWHITE": 2, "PALETTE": 1, "RGB": 4, "SEPARATED": 5}
_GDAL_NODATA = 42113
_PREVIEW_PAGE, _MASK_PAGE = 1, 4  # bits of a page's subfile type


def read_tiff(data: bytes, palette_indexes: bool = False) -> Decoded | None:
    """Decode the single picture in a TIFF file, or return None if the file holds several.

    Pixels that the file declares as no-data are masked. See `read_image` for `palette_indexes`.
    """
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        pages, count = _picture_pages(file)
        return None if count > 1 else _decoded(file, pages[0], _mask_pages(file), palette_indexes)


def tiff_frames(source: BinaryIO) -> Iterator[Decoded]:
    """Yield the pages or planes of a TIFF stack, or nothing if the file holds a single picture."""
    with tifffile.TiffFile(source) as file:
        pages, count = _picture_pages(file)
        if count == 1:
            return
        first, mask_pages = pages[0], _mask_pages(file)
        check_volume_size(count, first.imagewidth * first.imagelength)
        _check_axes(file)
        if len(pages) == count:
            yield from (_decoded(file, page, mask_pages) for page in pages)
        elif len(pages) == 1 and first.imagedepth == 1 and first.is_contiguous:
            dtype = np.dtype(file.byteorder + first.dtype.char)
            for number in range(count):  # One header serves all the planes, which follow it.
                source.seek(first.dataoffsets[0] + number * first.nbytes)
                plane = np.frombuffer(source.read(first.nbytes), dtype).reshape(first.shape)
                yield _decoded(file, first, mask_pages, stored=plane.astype(first.dtype))
        else:
            raise UserError("is a stack that cannot be read by planes. Save a page for each plane")


def _check_axes(file: tifffile.TiffFile) -> None:
    """Refuse a stack whose pages do not lie along one axis of time or depth."""
    for series in file.series:
        sizes = zip(series.axes, series.shape, strict=True)
        axes = [axis for axis, size in sizes if size > 1 and axis not in "YXS"]
        if axes[1:] or "C" in axes:
            raise UserError(
                f"has several pages with the axes {series.axes}. Save one picture, or one channel "
                "along one axis of time or depth, in each file"
            )
    if file.is_ome and len(file.series) > 1:
        raise UserError(f"holds {len(file.series)} series. Save each in a file of its own")


def _decoded(
    file: tifffile.TiffFile,
    page: Any,
    mask_pages: Sequence[Any],
    palette_indexes: bool = False,
    stored: Any = None,
) -> Decoded:
    """Interpret a page's samples, or other `stored` samples that have the page's layout."""
    model, channels = _colour_model(file, page), page.samplesperpixel
    if channels > _MOST_CHANNELS.get(model, 0):
        raise UserError(f"is a {channels}-channel {model} TIFF; save it as grey or RGB")
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends) > file.filehandle.size:
        raise UserError("is cut short")
    pixels = page.asarray(maxworkers=1) if stored is None else stored
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    full = 2.0**page.bitspersample - 1 if pixels.dtype.kind in "bu" else 1.0
    white = full if pixels.dtype.kind == "u" and page.bitspersample <= 16 else None
    no_data = _no_data(page, pixels, mask_pages)
    if tuple(page.extrasamples) == (tifffile.EXTRASAMPLE.ASSOCALPHA,):
        pixels = _without_premultiplication(pixels, full)
    if model == "MINISWHITE":
        pixels = pixels.astype(float).reshape(*pixels.shape[:2], -1)
        pixels[:, :, 0] = full - pixels[:, :, 0]
    elif model == "PALETTE" and not palette_indexes:
        pixels, white = page.colormap.T[pixels.astype(np.uint16)], None
    elif model == "SEPARATED":
        rgb = (full - pixels[:, :, :3]) * (1 - pixels[:, :, 3:4] / full)
        pixels = np.dstack([rgb, pixels[:, :, 4:]])
    # An unspecified extra channel, such as infrared, is not alpha.
    if tuple(page.extrasamples) == (tifffile.EXTRASAMPLE.UNSPECIFIED,):
        pixels = pixels[:, :, :-1]
    return Decoded(_masked(pixels, no_data), white, page.tags.valueof("Orientation"))


def _mask_pages(file: tifffile.TiffFile) -> list[Any]:
    return [page for page in file.pages if getattr(page, "subfiletype", 0) & _MASK_PAGE]


def _no_data(page: Any, pixels: Array, mask_pages: Sequence[Any]) -> Array:
    """Return a mask of the pixels that have GDAL's no-data value or are zero in a mask page."""
    missing = np.zeros(pixels.shape[:2], bool)
    if (text := page.tags.valueof(_GDAL_NODATA)) is not None:
        channels = pixels.reshape(*missing.shape, -1)
        value = float(text.replace(",", "."))
        if np.isnan(value):
            missing |= np.isnan(channels).any(axis=2)
        else:  # The tag may give a float's value to only six digits.
            tolerance = 1e-6 if pixels.dtype.kind == "f" else 0
            with np.errstate(over="ignore"):
                missing |= np.isclose(channels, np.float64(value), tolerance, 0).all(axis=2)
    for other in mask_pages:
        if other.shape == missing.shape:
            missing |= other.asarray(maxworkers=1) == 0
    return missing


def _masked(pixels: Array, no_data: Array) -> Array:
    """Return the pixels as a masked array if any of them is no-data.

    The no-data marker is overwritten with a valid pixel, so that it cannot distort the range.
    """
    if not no_data.any():
        return pixels
    pixels[no_data] = pixels[np.unravel_index(no_data.argmin(), no_data.shape)]
    hidden = no_data if pixels.ndim == 2 else np.broadcast_to(no_data[:, :, None], pixels.shape)
    return np.ma.masked_array(pixels, hidden)


def _without_premultiplication(pixels: Array, full: float) -> Array:
    """Undo associated alpha, in which each colour is stored multiplied by the pixel's opacity."""
    alpha = pixels[:, :, -1]
    partial = (alpha > 0) & (alpha < full)
    colours = pixels[partial, :-1] * (full / alpha[partial, None])
    pixels[partial, :-1] = colours if pixels.dtype.kind == "f" else colours.round().clip(max=full)
    return pixels


def _picture_pages(file: tifffile.TiffFile) -> tuple[list[Any], int]:
    """Return the pages that are not previews or masks, and the file's number of pictures."""
    pages: list[Any] = [
        page
        for page in file.pages
        if not getattr(page, "subfiletype", 0) & (_PREVIEW_PAGE | _MASK_PAGE)
    ]
    if not pages:
        raise UserError("is cut short, or holds only previews and masks")
    page = max(pages, key=lambda page: page.size)
    check_size(page.imagewidth * page.imagelength)
    pages = [other for other in pages if other is page or not _is_thumbnail(other, page)]
    # Some writers put a whole stack under one header, and count its planes in their own tags.
    own_series = (series for series in file.series if series.keyframe.offset == page.offset)
    counts = [
        len(pages),
        page.imagedepth,
        (file.imagej_metadata or {}).get("images", 1),
        *(series.size // page.size for series in own_series),
    ]
    return [page.aspage() for page in pages], max(counts)


def _is_thumbnail(small: Any, page: Any) -> bool:
    """Return whether `small` has the page's proportions, to a pixel, and at most half its size."""
    rows = small.shape[small.axes.index("Y")]
    columns = small.shape[small.axes.index("X")]
    ratio = max(rows, columns) / max(page.imagelength, page.imagewidth)
    gap = max(abs(rows - ratio * page.imagelength), abs(columns - ratio * page.imagewidth))
    return bool(gap <= 1 and 2 * columns <= page.imagewidth + 1)


def _colour_model(file: tifffile.TiffFile, page: Any) -> str:
    model = str(page.photometric.name)
    if model == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG:
        return "RGB"  # the JPEG decoder converts it
    # Microscopy formats store measurements. A palette or an inversion there is only for display.
    measured = file.is_imagej or file.is_ome or file.is_lsm or file.is_stk
    return "MINISBLACK" if measured and model in ("PALETTE", "MINISWHITE") else model
