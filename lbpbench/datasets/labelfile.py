"""A CSV file that lists images and their labels."""

import csv
import io
import json
import os
from itertools import product
from pathlib import Path

from lbpbench.core.dataset import Sample
from lbpbench.datasets.files import nfc
from lbpbench.errors import UserError

SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
COLUMNS = ("file", "label", "group", "split")


def read_text(path: Path) -> str:
    """UTF-8, or whichever Unicode form a byte order mark names."""
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise UserError(
            f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel)."
        ) from None


def locate(folder: Path, name: str) -> Path:
    """The file of this name, in whichever Unicode form the disk has it."""
    path = folder / name
    if os.path.lexists(path) or name.isascii():
        return path
    parent = locate(folder, os.path.dirname(name))
    twins = (
        [e for e in parent.iterdir() if nfc(e.name) == nfc(path.name)] if parent.is_dir() else []
    )
    return twins[0] if twins else path


def read_label_file(path: Path) -> list[Sample]:
    header, rows = _table(path)
    samples: list[Sample] = []
    lines: dict[str, int] = {}
    for line, row in rows:
        where, cells = f"{path}, line {line}", dict(zip(header, row, strict=False))
        if any(row[len(header) :]):
            raise UserError(f"{where}: more cells than the header. Put quotes around the text.")
        for column in COLUMNS:
            if column in header and not cells.get(column):
                raise UserError(f"{where}: the {column} is missing.")
            if "\n" in cells.get(column, ""):
                raise UserError(f"{where}: the {column} runs over several lines; check the quotes.")
        if "split" in header and cells["split"].casefold() not in SIDES:
            raise UserError(f"{where}: the split must be train or test, not '{cells['split']}'.")
        written = os.path.normpath(os.path.expanduser(cells["file"].replace("\\", "/")))
        file = locate(path.parent, written)
        name = nfc(
            (file.relative_to(path.parent) if file.is_relative_to(path.parent) else file).as_posix()
        )
        if lines.setdefault(name, line) != line:
            raise UserError(f"{where}: {name} is listed on line {lines[name]} too.")
        group, side = (
            _words(cells.get("group", "")) or None,
            SIDES.get(cells.get("split", "").casefold()),
        )
        samples.append(Sample(name, file, _words(cells["label"]), group, side))
    return samples


def _words(text: str) -> str:
    """With one kind of space, so that two spellings that look alike are one class."""
    return " ".join(nfc(text).replace("\u200b", "").replace("\0", "").split())


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, which may have a title above it, and the numbered rows that hold anything."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    top, delimiter = _header(path, lines)
    # Strict, or a quote left open would swallow the rows below it.
    reader = csv.reader(lines[top:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, start = [], top + 1
    try:
        for row in reader:
            rows.append((start, [cell.strip() for cell in row]))
            start = top + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {start}: check the quotes ({error}).") from None
    header = [cell.casefold() for cell in rows[0][1]]
    if any(header.count(column) != 1 for column in COLUMNS if column in (*COLUMNS[:2], *header)):
        raise UserError(f"{path}, line {top + 1}: name each column once.")
    return header, [(number, cells) for number, cells in rows[1:] if any(cells)]


def _header(path: Path, lines: list[str]) -> tuple[int, str]:
    """The header's index, and what separates its cells."""
    for (top, line), delimiter in product(enumerate(lines[:100]), ",;\t|"):
        cells = [cell.strip().strip('"').casefold() for cell in line.split(delimiter)]
        if "file" in cells and "label" in cells:
            return top, delimiter
    raise UserError(
        f"{path} has no header with the columns file and label (group and split are optional)."
    )
