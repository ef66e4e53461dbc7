"""Which files in a folder are images."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from lbpbench.errors import UserError, some

_IMAGES = re.compile(
    "a?png|jpe?g|jpe|jfif|mpo|tiff?|bmp|dib|gif|p[bgpn]m|ras|sun|webp|"
    # These cannot be read. They are listed so that they are refused by name, and not left out.
    "hei[cf]|avif|jxl|jp2|j2k|psd|exr|hdr|tga|dcm|dng|cr[23]|nef|arw|raf|orf|rw2"
)
_NOT_IMAGES = re.compile(
    "txt|md|rst|pdf|html|[ct]sv|xlsx|json|ya?ml|xml|xmp|aae|db|ini|log|py|m|ipynb|mat|np[yz]|"
    "tex|svg|zip|tar|gz|sha256|md5|readme|licen[cs]e|.*~"
)
_HIDDEN = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def natural(text: str) -> tuple[list[str | int], str]:
    """A sort key under which 2 comes before 10."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], text


def image_files(root: Path) -> list[tuple[str, Path]]:
    """The relative name and the path of each image below `root`."""
    images, others = [], []
    for name, path in _walk(str(root), "", (os.path.realpath(root),)):
        stem, _, suffix = name.rpartition("/")[2].casefold().rpartition(".")
        if stem and _IMAGES.fullmatch(suffix):
            images.append((nfc(name), Path(path)))
        elif not _NOT_IMAGES.fullmatch(suffix):
            others.append(name)
    if others:
        message = "Left out, as not named like images (.png, .jpg ...): %s in %s"
        logging.getLogger("lbpbench").warning(message, some(sorted(others)), root)
    return images


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise UserError(f"Cannot list {folder}: {error.strerror}.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _HIDDEN:
            continue
        # os.path.isdir, unlike the entry's own test, does not raise on a link to itself.
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
            yield prefix + entry.name, entry.path
            continue
        real = os.path.realpath(entry)
        if not any(Path(ancestor).is_relative_to(real) for ancestor in above):  # else a loop
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
