"""What an output may never replace: anything of a kind that lbpbench reads.

`-o new/*.png`, with the output's name forgotten, names a photo that is no input of that command.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lbpbench.core.places import PathLike
from lbpbench.errors import UserError
from lbpbench.images.formats import named_like_image, starts_like_image

_OUR_TABLE = re.compile(rb"dataset,|file,label,(f0|score)|file +label +score")
_OUR_PICTURE = b"Software\0lbpbench"  # see report.figures.drawing


def protect(output: PathLike | None, inputs: Iterable[PathLike], picture: bool = False) -> None:
    """Unless the output is a `picture`, it may not even be named like one."""
    if not output:
        return
    path = Path(output)
    if path.is_file():
        if any(os.path.exists(file) and path.samefile(file) for file in inputs):
            raise UserError(f"--output: {output} is an input of this command. Name another file.")
        if kind := _kind(path.resolve(), picture):
            raise UserError(f"--output: {output} is {kind}, and would be lost. Name another file.")
    if named_like_image(path.name) and not picture:
        raise UserError(f"--output: {output} is named like an image, and this command writes none.")


def _kind(path: Path, picture: bool) -> str | None:
    with path.open("rb") as file:
        start = file.read(4096)
    suffix = path.suffix.lower()
    if not start or _OUR_TABLE.match(start) or (picture and _OUR_PICTURE in start):
        return None
    if named_like_image(path.name) or starts_like_image(path):
        return "an image"
    if start.startswith(b'{"format": '):
        return "a stored result"
    if suffix in (".csv", ".tsv", ".txt", ".jsonl") and _lists_images(start):
        return "a label file"
    return {".yaml": "a config", ".yml": "a config", ".py": "a Python file"}.get(suffix)


def _lists_images(start: bytes) -> bool:
    """Whether most of these lines have an image's name, or the first is a label file's header."""
    lines = start.replace(b"\0", b"").decode(errors="ignore").casefold().splitlines() or [""]
    rows = [re.split(r"[\s,;|\"]+", line) for line in lines if line.strip()]
    naming = sum(any(map(named_like_image, row)) for row in rows)
    return 2 * naming > len(rows) or bool(re.search(r"(^|[,;\t])\s*label\s*($|[,;\t])", lines[0]))
