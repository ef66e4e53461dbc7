"""The check that keeps `--output` from overwriting the user's data.

An output may replace only a text document, or data that the same kind of command wrote. Protecting
the command's inputs is not enough. If the user forgets the output's name and types `-o new/*.png`,
the first photo becomes the output, and that photo is not an input of the command.
"""

import os
import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from lbpbench.core.directories import PathLike
from lbpbench.core.files import is_model, is_open_stream
from lbpbench.errors import UserError
from lbpbench.images.formats import (
    OUR_PDF,
    OUR_SVG,
    is_our_picture,
    named_like_image,
    starts_like_image,
)


class Output(Enum):
    """The kinds of file that lbpbench writes. Each value is the phrase that messages use."""

    TABLE = "a table of results"
    LABELS = "a file of predictions"
    FEATURES = "a file of features"
    MODEL = "a model"
    PICTURE = "a picture"


# How each kind of text output starts, in every format and for every task.
_HEADERS = {
    Output.TABLE: re.compile(
        rb"dataset,([^\n]*,)?protocol,([^\n]*,)?(descriptor|repeat),|method,rival,mean_rank,|"
        rb'\[\s+{\s+("method":[^{}]*"rival"|"dataset":[^{}]*"protocol":[^{}]*"(descriptor|repeat)"):'
    ),
    Output.LABELS: re.compile(
        # Classification, and its maps.
        rb"file,label,(score,runner_up,runner_up_score(,probability,nearest,error)?|"
        rb"share,value,map,error)\r?\n|"
        rb'file,label,score,runner_up,runner_up_score,probability,nearest,"?probability |'
        rb"[| ]*file[| ]+label[| ]+(score[| ]+runner-up|share %)|"
        rb'\[\s+{\s+"file":[^\n]*\s+"label":[^\n]*\s+"(score":[^\n]*\s+"runner_up|share)":|'
        # Regression.
        rb"file,value,low,high,error\r?\n|[| ]*file[| ]+value[| ]+low[| ]+high|"
        rb'\[\s+{\s+"file":[^\n]*\s+"value":[^\n]*\s+"low":|'
        # Segmentation.
        rb"file,label,share [^\n]*,error\r?\n|[| ]*file[| ]+largest[| ]|"
        rb'\[\s+{\s+"file":[^\n]*\s+"label":[^\n]*\s+"share [^\n]*":|'
        # Anomaly detection.
        rb"file,label,score,(error|defect,[a-z,]+)\r?\n|"
        rb"[| ]*file[| ]+label[| ]+score[| ]+(note|defect)|"
        rb'\[\s+{\s+"file":[^\n]*\s+"label":[^\n]*\s+"score":[^\n]*\s+"(error|defect)":'
    ),
}
_FIGURE_MARKS = {".pdf": OUR_PDF, ".svg": OUR_SVG}
_DOCUMENTS = ("", ".txt", ".text", ".log", ".out", ".md", ".markdown", ".tex", ".html", ".htm")
_KINDS = {
    ".yaml .yml": "a config",
    ".py .ipynb": "Python code",
    ".xlsx .xls .ods": "a spreadsheet",
    ".zip .tar .gz": "an archive",
    ".pdf .svg": "a document or a drawing",
}


def protect(
    output: PathLike | None, inputs: Iterable[PathLike], writes: Output = Output.TABLE
) -> None:
    """Refuse an output that would destroy an input, or data that lbpbench did not write.

    Parameters
    ----------
    output : path-like or None
        The file that the command will write. With None, there is nothing to check.
    inputs : iterable of path-like
        The files that the command reads.
    writes : Output, default Output.TABLE
        The kind of file that the command writes. An earlier file of this kind may be replaced.

    Raises
    ------
    UserError
        If the output is a folder, an input or a file that must be kept, or if it is named like an
        image and the command writes no picture.
    """
    if not output:
        return
    path = Path(output)
    if str(output).endswith(("/", os.sep)) or os.path.isdir(path):
        raise UserError(f"--output: {output} is a folder. Name a file.")
    if os.path.isfile(path):
        if any(os.path.exists(file) and path.samefile(file) for file in inputs):
            raise UserError(f"--output: {output} is an input of this command. Name another file.")
        if not is_open_stream(path) and (kind := _valuable_content(path.resolve(), writes)):
            raise UserError(f"--output: {output} is {kind}, and would be lost. Name another file.")
    if named_like_image(path.name) and writes is not Output.PICTURE:
        raise UserError(f"--output: {output} is named like an image, and this command writes none.")


def _valuable_content(path: Path, writes: Output) -> str | None:
    """Return a phrase that says what the file holds, or None if the file may be replaced."""
    with path.open("rb") as file:
        start = file.read(4096)
    if start in (b"", b"[\n]\n"):  # The second is a JSON table without rows.
        return None
    if ours := _written_by_us(path, start):
        return None if ours is writes else ours.value
    suffix = path.suffix.lower()
    if named_like_image(path.name) or starts_like_image(path):
        return "an image"
    if start.startswith(b'{"format": '):
        return "a stored result"
    if suffix in (".csv", ".tsv", ".txt", ".jsonl") and _lists_images(path):
        return "a label file"
    holds_document = suffix in _DOCUMENTS and b"\0" not in start and not _holds_numbers(start)
    if holds_document and writes in (Output.TABLE, Output.LABELS):
        return None
    kinds = (kind for suffixes, kind in _KINDS.items() if suffix in suffixes.split())
    return next(kinds, "a data file without lbpbench's mark")


def _holds_numbers(start: bytes) -> bool:
    """Say whether all lines hold only numbers, apart from comments and one header line."""
    lines = [
        line for line in start.splitlines() if line.strip() and not line.startswith((b"#", b"%"))
    ]
    rows = lines[1:] or lines
    return bool(rows) and all(re.fullmatch(rb"(?:[-+.,;:\deE\s]|nan|inf)+", row) for row in rows)


def _written_by_us(path: Path, start: bytes) -> Output | None:
    """Return the kind of output that the file is, or None if lbpbench did not write it."""
    from lbpbench.features.export import has_mark

    figure_mark = _FIGURE_MARKS.get(path.suffix.lower())
    if (start.startswith(b"\x89PNG") and is_our_picture(path)) or (
        figure_mark and figure_mark in path.read_bytes()
    ):
        return Output.PICTURE
    if is_model(path):
        return Output.MODEL
    if has_mark(path):
        return Output.FEATURES
    return next((kind for kind, header in _HEADERS.items() if header.match(start)), None)


def _lists_images(path: Path) -> bool:
    from lbpbench.datasets.labelfile import lists_images  # It is slow to import.

    return lists_images(path)
