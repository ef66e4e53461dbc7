"""Listing the image files in a folder."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from lbpbench.errors import UserError, first_few
from lbpbench.images.formats import (
    is_our_picture,
    named_like_image,
    named_like_video,
    picture_shape,
    starts_like_image,
)

_NOT_IMAGES = re.compile(
    "txt|md|rst|pdf|html|[ct]sv|xlsx|jsonl?|ya?ml|xml|xmp|aae|db|ini|log|py|m|ipynb|"
    "tex|svg|zip|tar|gz|sha256|md5|readme|licen[cs]e|bak|orig|.*~"
)
_HIDDEN = {
    "__MACOSX",
    "__pycache__",
    "@eaDir",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}

File = tuple[str, Path]
"""An image's name, which is its path from the dataset's folder, and the path of its file."""


def nfc(text: str) -> str:
    """Return text in Unicode normal form C, so that accented names compare equal on any disk."""
    return unicodedata.normalize("NFC", text)


def natural_sort_key(text: str) -> tuple[list[str | int], str]:
    """Return a key for natural sorting, which compares the numbers in a text by their value.

    Examples
    --------
    >>> sorted(["10.png", "2.png"], key=natural_sort_key)
    ['2.png', '10.png']
    """
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if k % 2 else part for k, part in enumerate(parts)], text


def image_files(root: Path, warn: bool = True, videos: bool = False) -> list[File]:
    """List the images in and below a folder.

    If a file's suffix does not show whether the file is an image, its first bytes are read. Hidden
    files, pictures that lbpbench drew, and `.npy` arrays that only accompany the images are left
    out.

    Parameters
    ----------
    root : Path
        The folder.
    warn : bool, default True
        Whether to log a warning about files that were left out. Hidden files and familiar types,
        such as `.txt`, never cause a warning.
    videos : bool, default False
        Whether to list video files too. They often lie among a camera's photos.

    Returns
    -------
    list of File
        The name and the path of each image, in the natural order of the names.
    """
    images, others, drawn, clips = [], [], [], []
    for name, path in _walk(str(root), "", (os.path.realpath(root),)):
        is_named, ending = named_like_image(name), _ending(name)
        if not is_named and _NOT_IMAGES.fullmatch(ending):
            continue
        if ending == "png" and is_our_picture(path):
            drawn.append(name)
        elif named_like_video(name) and videos:
            images.append((nfc(name), Path(path)))
        elif named_like_video(name):
            clips.append(name)
        elif _holds_picture(path) if ending == "npy" else (is_named or _is_image(path)):
            images.append((nfc(name), Path(path)))
        else:
            others.append(name)
    companions = _companion_arrays([name for name, _ in images])
    left_out = {
        "as neither their names nor their contents are those of images": others,
        "as videos, which need lbp-top or vlbp": clips,
        "as pictures that lbpbench drew": drawn,
        "as arrays that accompany the images": companions,
    }
    for reason, names in left_out.items():
        if names and warn:
            message = "Left out, %s: %s in %s"
            logging.getLogger("lbpbench").warning(message, reason, first_few(sorted(names)), root)
    kept = (file for file in images if file[0] not in companions)
    return sorted(kept, key=lambda file: natural_sort_key(file[0]))


def _holds_picture(path: str) -> bool:
    """Return whether a `.npy` file holds an array that could be an image."""
    try:
        if not os.path.isfile(path):
            return True
        with open(path, "rb") as file:
            return picture_shape(file) is not None
    except (OSError, ValueError, EOFError):
        return True  # Keep the unreadable file, so that the run reports it with the cause.


def _companion_arrays(names: list[str]) -> set[str]:
    """Return the `.npy` files that accompany the images and are not images themselves.

    Such an array has the same stem as an image, or lies at the top level while most of the images
    are in folders.
    """
    arrays = {name for name in names if _ending(name) == "npy"}
    if not arrays:
        return arrays
    stems = {name.rpartition(".")[0] for name in names if name not in arrays}
    has_folders = any("/" in name for name in names)
    at_top = {name for name in arrays if "/" not in name}
    loose = at_top if has_folders and 2 * len(at_top) < len(names) else set()
    return loose | {name for name in arrays if name.rpartition(".")[0] in stems}


def _ending(name: str) -> str:
    return name.rpartition("/")[2].casefold().rpartition(".")[2]


def _is_image(path: str) -> bool:
    try:
        return starts_like_image(path)
    except OSError:
        return True  # Keep the unreadable file, so that the run reports it with the cause.


def holds_files(folder: Path) -> bool:
    """Return whether a folder holds any file, apart from hidden and file-manager files."""
    if not folder.is_dir():
        return False
    clutter = {"Thumbs.db", "desktop.ini"}
    return any(name not in clutter for name, _ in _walk(str(folder), "", ()))


def locate(folder: Path, name: str) -> Path:
    """Return the path of `name` in `folder`, in the Unicode normal form that the disk uses.

    If there is no such file in any form, return `folder / name`.
    """
    path = folder / name
    if os.path.lexists(path) or name.isascii():
        return path
    parent = locate(folder, os.path.dirname(name))
    entries = parent.iterdir() if parent.is_dir() else ()
    return next((entry for entry in entries if nfc(entry.name) == nfc(path.name)), path)


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield the relative name and the path of each visible file below a folder.

    Symbolic links are followed. `above` holds the real paths of the folders that are being walked,
    so that a link back to one of those folders, or to a parent of one, can be skipped.
    """
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise UserError(f"Cannot list {folder}: {error.strerror}.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _HIDDEN:
            continue
        # Unlike entry.is_dir, os.path.isdir does not raise an error for a link to itself.
        if not (os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()):
            yield prefix + entry.name, entry.path
            continue
        real = os.path.realpath(entry)
        if not any(Path(ancestor).is_relative_to(real) for ancestor in above):  # Avoid a loop.
            yield from _walk(entry.path, f"{prefix}{entry.name}/", (*above, real))
