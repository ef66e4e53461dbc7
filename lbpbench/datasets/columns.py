"""Finding the role of each column in a label file: file, label, group, split, and others."""

import logging
import re
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

from pydantic import BeforeValidator

from lbpbench.core.dataset import LabelUse
from lbpbench.datasets.sides import side_in, words_in
from lbpbench.errors import UserError, first_few, suggested_setting, suggestion
from lbpbench.images.formats import named_like_image
from lbpbench.spreadsheets import SAMPLED_LINES, Rows, heading

ROLES = ("file", "label", "group", "split", "mask", "folder", "annotation")

FILE_WORDS = {
    start + end
    for start in ("", "file", "image", "img")
    for end in ("", "name", "path", "id", "file", "filename")
} - {""}
"""The normalised headings that suggest a column of file names."""

LABEL_WORDS = {"label", "labels", "class", "classname", "classid", "category", "target"}

_FOLDER_WORDS = {"folder", "foldername", "dir", "dirname", "directory", "path", "pathname"}

_GROUP_WORDS = {
    start + end
    for start in ("patient", "subject", "lesion", "specimen", "sample", "slide", "scene", "group")
    for end in ("", "id")
}
_INDEX_HEADING = re.compile(r"|Unnamed: \d+")  # What pandas writes above its row numbers.

UNLABELLED = "(unlabelled)"
"""The placeholder label for the rows that a Roboflow export marks as unlabelled."""


_TRUTH = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}


def _roles(value: Any) -> Any:
    if isinstance(value, dict):
        for role in value:
            if role not in ROLES:
                raise ValueError(f"'{role}' is not a kind of column. {suggestion(role, ROLES)}")
        return tuple((role, str(column)) for role, column in value.items())
    if isinstance(value, str):
        raise ValueError("write a mapping, as in {file: ID, label: Label}.")
    return value


Columns = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_roles)]
"""The type of `dataset.columns`: pairs of a role and a column's name, or its number from 1."""


def cells_by_role(
    rows: Rows, given: Columns, is_image: Callable[[str], bool], labels: LabelUse
) -> tuple[dict[str, list[str]], list[str]]:
    """Assign roles to the columns of a label file, and return the cells for each role.

    A role goes first to the column that `given` names, and then to a column with the role as its
    heading. The file, folder, split and label columns are otherwise inferred from the headings and
    the cells. A column that only looks like a group is not used, but a warning suggests it.

    Parameters
    ----------
    rows : Rows
        The contents of the label file.
    given : Columns
        The roles that the user assigned with `dataset.columns`.
    is_image : callable
        Takes the text of a cell, and returns whether the text refers to an existing image.
    labels : LabelUse
        What the task does with labels. If they are classes, they should repeat, and may be one-hot.

    Returns
    -------
    cells : dict of str to list of str
        The cells for `file` and `label`, and for the other roles for which the table has
        columns. Any folder column has been joined to the file names.
    notes : list of str
        A note that names the label column, if that column was chosen from among several.

    Raises
    ------
    UserError
        If the file or the label column is missing or ambiguous, or if `given` names an unknown
        column.
    """
    headings = [heading(cell) for cell in rows.header]
    numbers = {role: _column_index(rows, role, column) for role, column in given}
    unused = {LabelUse.NONE: ["label"], LabelUse.OPTIONAL: []}.get(labels, ["annotation"])
    for role in unused:
        if role in numbers:
            raise UserError(f"dataset.columns.{role}: this task has no use for that column.")
    # A heading alone does not identify the folder column. `_folder_column` also checks its cells.
    for role in (role for role in ROLES if role not in ("folder", *unused)):
        own = [n for n, word in enumerate(headings) if word == role and n not in numbers.values()]
        if role not in numbers and own:
            if own[1:]:
                raise UserError(f"{rows.path}: two columns are called {role}. Name each once.")
            numbers[role] = own[0]
    if "file" not in numbers:
        numbers["file"] = _file_column(rows, numbers, is_image)
    if "label" in numbers and "label" not in dict(given):
        _check_single_label(rows, numbers)
    if "folder" not in numbers and (folder := _folder_column(rows, numbers, is_image)) is not None:
        numbers["folder"] = folder
    found = {role: rows.column(number) for role, number in numbers.items()}
    if "folder" in found:
        found["file"] = list(map(_in_folder, found.pop("folder"), found["file"]))
    for n in _unassigned_columns(rows, numbers):
        if "split" not in found and (sides := _as_sides(rows, n)):
            numbers["split"], found["split"] = n, sides
    notes = []
    needs_labels = labels is not LabelUse.NONE
    if labels is LabelUse.OPTIONAL:  # Annotations may say which images are good, or all may be.
        needs_labels = "annotation" not in found and bool(_unassigned_columns(rows, numbers))
    if "label" not in found and needs_labels:
        found["label"], used = _labels(rows, numbers, labels is not LabelUse.NUMBER)
        if rows.header and len(_unassigned_columns(rows, numbers)) > len(used):
            notes.append(f"Labels from {first_few(f'the column {rows.header[n]}' for n in used)}.")
        numbers["label"] = used[0]
    for n in _unassigned_columns(rows, numbers, _GROUP_WORDS) if "group" not in numbers else ():
        if _repeats(rows.column(n)):
            remedy = suggested_setting(
                "dataset.columns", dict(given) | {"group": _column_name(rows, n)}
            )
            message = "To keep each %s on one side of a split, add:%s"
            logging.getLogger("lbpbench").warning(message, rows.header[n], remedy)
    return found, notes


def _check_single_label(rows: Rows, numbers: dict[str, int]) -> None:
    """Raise a `UserError` if another column is headed like a label and gives other classes."""
    labels = rows.column(numbers["label"])

    def differs(number: int) -> bool:
        cells = rows.column(number)
        return not len(set(zip(labels, cells, strict=True))) == len(set(labels)) == len(set(cells))

    if candidates := list(filter(differs, _unassigned_columns(rows, numbers, LABEL_WORDS))):
        others = {role: number for role, number in numbers.items() if role != "label"}
        _ask_for_column(rows, others, "label", sorted([numbers["label"], *candidates]))


def _folder_column(
    rows: Rows, numbers: dict[str, int], is_image: Callable[[str], bool]
) -> int | None:
    """Return the column that is headed like a folder and holds the files' folders, if any."""
    if not rows.header:
        return None
    files, free = rows.column(numbers["file"])[:SAMPLED_LINES], _unassigned_columns(rows, numbers)
    if "label" not in numbers and len(free) == 1:
        return None  # This column is the label, which already tells files of one name apart.
    # CellProfiler pairs a FileName column with a PathName column for each channel.
    twin = heading(rows.header[numbers["file"]]).replace("filename", "pathname")
    for number in sorted(free, key=lambda number: heading(rows.header[number]) != twin):
        if _FOLDER_WORDS.intersection(words_in(rows.header[number])):
            paths = map(_in_folder, rows.column(number), files)
            if 2 * sum(map(is_image, paths)) > len(files):
                return number
    return None


def _in_folder(folder: str, file: str) -> str:
    return f"{folder}/{file}" if folder and file else file


def _as_sides(rows: Rows, number: int) -> list[str] | None:
    """Return each row's side of the split, or None if the column does not describe a split.

    The cells must name sides, or else be true and false under a heading such as `is_valid`.
    """
    cells = rows.column(number)
    side, rest = side_in(rows.header[number]) if rows.header else (None, "")
    if side and rest == "is" and all(cell.casefold() in _TRUTH for cell in cells):
        other = "test" if side == "train" else "train"
        return [side if _TRUTH[cell.casefold()] else other for cell in cells]
    sides = {side_in(cell) for cell in set(cells) if cell}
    only_sides = all(side and rest in ("", "public", "private") for side, rest in sides)
    return cells if only_sides and {"train"} < {side for side, _ in sides} else None


def _column_index(rows: Rows, role: str, column: str) -> int:
    """Return the index of the column that the user gave by name, or by its number from 1."""
    named = [n for n, cell in enumerate(rows.header) if cell.casefold() == column.casefold()]
    if len(named) == 1:
        return named[0]
    if column.isdecimal() and 1 <= int(column) <= rows.width:
        return int(column) - 1
    names = [_column_name(rows, n) for n in range(rows.width)]
    raise UserError(
        f"dataset.columns.{role}: {rows.path} has no single column '{column}'. "
        f"{suggestion(column, names)}"
    )


def _column_name(rows: Rows, number: int) -> str:
    """Return how `dataset.columns` names a column: by its unique heading, or else its number."""
    name = rows.header[number] if rows.header else ""
    return name if name and rows.header.count(name) == 1 else str(number + 1)


def _unassigned_columns(
    rows: Rows, numbers: dict[str, int], words: set[str] | None = None
) -> list[int]:
    """Return the columns that are not empty and have no role yet.

    If `words` is given, return only the columns that have one of these headings.
    """
    free = [n for n in range(rows.width) if n not in numbers.values() and any(rows.column(n))]
    return [n for n in free if not words or (rows.header and heading(rows.header[n]) in words)]


def _file_column(rows: Rows, numbers: dict[str, int], is_image: Callable[[str], bool]) -> int:
    """Return the column that names the images, judging by its cells and then by its heading."""

    def mostly(test: Callable[[str], bool], number: int) -> bool:
        cells = rows.column(number)[:SAMPLED_LINES]
        return 2 * sum(map(test, cells)) > len(cells)

    free = _unassigned_columns(rows, numbers)
    found = [n for n in free if mostly(named_like_image, n)]
    if not found:  # Labels such as 0 and 1 may also match files' stems, but labels repeat.
        found = [n for n in free if mostly(is_image, n) and not _repeats(rows.column(n))]
    named = _unassigned_columns(rows, numbers, FILE_WORDS)
    found = [n for n in found if n in named] or found or named
    if len(found) != 1:
        _ask_for_column(rows, numbers, "file", found or free)
    return found[0]


def _repeats(cells: list[str]) -> bool:
    """Return whether at least a quarter of the cells repeat an earlier cell."""
    return 4 * len(set(cells)) <= 3 * len(cells)


def _is_mostly_numbers(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(bool(re.match(r"[-+−.,]*\d", cell)) for cell in filled) > len(filled)


def _labels(rows: Rows, numbers: dict[str, int], has_classes: bool) -> tuple[list[str], list[int]]:
    """Return the labels and the columns that gave them. One-hot labels take several columns."""
    free = _unassigned_columns(rows, numbers)
    named = _unassigned_columns(rows, numbers, LABEL_WORDS)
    flags = [n for n in free if set(map(str.casefold, rows.column(n))) <= _TRUTH.keys()]
    repeating = [n for n in free if len(set(rows.column(n))) < len(rows.cells)]
    plausible = repeating or free
    if not has_classes:  # A heading such as `class` does not single out a measurement.
        named = _unassigned_columns(rows, numbers, {"target"})
        headed = [
            n for n in free if not rows.header or not _INDEX_HEADING.fullmatch(rows.header[n])
        ]
        plausible = [n for n in headed if _is_mostly_numbers(rows.column(n))] or headed
    if has_classes and rows.header and len(flags) > 1 and set(named) <= set(flags):
        marked = [[n for n in flags if _TRUTH[row[n].casefold()]] for row in rows.cells]
        if all(len(columns) == 1 for columns in marked):
            names = {
                n: UNLABELLED if rows.header[n] == "Unlabeled" else rows.header[n] for n in flags
            }
            return [names[n] for [n] in marked], flags
        if not named:
            k = next(k for k, columns in enumerate(marked) if len(columns) != 1)
            cause = f"Line {rows.lines[k]} marks {len(marked[k])} classes, and an image has one. "
            _ask_for_column(rows, numbers, "label", plausible, cause)
    if len(found := named or plausible) != 1:
        _ask_for_column(rows, numbers, "label", found)
    return rows.column(found[0]), found


def _ask_for_column(
    rows: Rows, numbers: dict[str, int], role: str, candidates: list[int], cause: str = ""
) -> NoReturn:
    """Raise a `UserError` that asks the user which of several columns has a role."""
    if not candidates:
        raise UserError(f"{rows.path} has no column for each image's {role}.")
    known = {key: _column_name(rows, number) for key, number in numbers.items()}
    names = first_few((_column_name(rows, n) for n in candidates), 8)
    choices = (
        suggested_setting("dataset.columns", known | {role: _column_name(rows, n)})
        for n in candidates[:5]
    )
    raise UserError(
        f"{rows.path}: which column has the {role}: {names}? "
        f"{cause}Say so with `columns:` under `dataset:`, or with one of:{''.join(choices)}"
    )
