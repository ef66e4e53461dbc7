"""A file that lists images and their labels."""

import os
from functools import cached_property
from pathlib import Path

from lbpbench.core.dataset import Input, Sample
from lbpbench.datasets.base import Source
from lbpbench.datasets.binary import refuse_binary
from lbpbench.datasets.columns import FILE_WORDS, LABEL_WORDS, Columns, by_role
from lbpbench.datasets.files import File, image_files, locate, nfc
from lbpbench.datasets.masks import TwoLevel, without_masks
from lbpbench.datasets.rows import Rows, heading, read_rows
from lbpbench.datasets.sides import SIDES, side_in
from lbpbench.errors import UserError, some


def read_label_file(
    path: Path, root: Path, source: Source, columns: Columns | None, two_level: TwoLevel
) -> list[Sample]:
    """The images that `source` does not exclude, named from `root`."""
    refuse_binary(path)
    tree = _Tree(path.parent)
    named = {heading(column) for _, column in columns or () if not column.isdecimal()}
    rows = read_rows(path, FILE_WORDS | LABEL_WORDS | named, tree.has)
    cells = by_role(rows, columns or (), tree.has)
    _admit(rows, cells)
    labels, blank = list(map(_words, cells["label"])), [""] * len(rows.cells)
    groups, sides = (
        cells.get("group", blank),
        [SIDES.get(c.casefold()) for c in cells.get("split", blank)],
    )
    written = list(map(_tidy, cells["file"]))
    files = [tree.as_written(name, root) for name in written]
    if any(os.path.isfile(file) for _, file in files):
        kept = set(source.kept(files))
        matches = [[file] if file in kept else [] for file in files]
    else:
        found = _search(tree, written, side_in(path.stem)[0], two_level)
        kept = set(
            source.kept(list({f for k, each in enumerate(found) for f in each or [files[k]]}))
        )
        matches = [[f for f in each or [files[k]] if f in kept] for k, each in enumerate(found)]
    samples, lines, repeated = [], dict[str, int](), len(set(written)) < len(written)
    for k, candidates in enumerate(matches):
        if not candidates:
            continue
        (name, file), *others = _narrowed(candidates, labels[k], sides[k] if repeated else None)
        if others:
            raise UserError(
                _several(rows.where(k), [name, *(other for other, _ in others)], source)
            )
        if lines.setdefault(name, rows.lines[k]) != rows.lines[k]:
            raise UserError(f"{rows.where(k)}: {name} is listed on line {lines[name]} too.")
        side, mask = sides[k], cells.get("mask", blank)[k]
        masked = Input(file, Input(locate(path.parent, _tidy(mask))) if mask else None)
        samples.append(
            Sample(name, masked, labels[k], _words(groups[k]) or None, (side,) if side else ())
        )
    return samples


def _admit(rows: Rows, cells: dict[str, list[str]]) -> None:
    for role, column in cells.items():
        for k, cell in enumerate(column):
            if not cell and role != "mask":
                raise UserError(f"{rows.where(k)}: the {role} is missing.")
            if "\n" in cell:
                raise UserError(
                    f"{rows.where(k)}: the {role} runs over several lines; check the quotes."
                )
            if role == "split" and cell.casefold() not in SIDES:
                raise UserError(
                    f"{rows.where(k)}: the split must be train, val or test, not '{cell}'."
                )


def _words(text: str) -> str:
    """With one kind of space, so that two spellings that look alike are one class."""
    return " ".join(nfc(text).replace("\u200b", "").replace("\0", "").split())


def _tidy(written: str) -> str:
    return os.path.normpath(os.path.expanduser(written.replace("\\", "/").replace("\0", "")))


class _Tree:
    """The images in and below a label file's folder, listed only if a name must be searched for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def as_written(self, name: str, root: Path) -> File:
        file = locate(self.folder, name)
        return nfc((file.relative_to(root) if file.is_relative_to(root) else file).as_posix()), file

    def ending_in(self, name: str) -> list[File]:
        """Those whose path ends in this, with or without the suffix."""
        folder, _, last = nfc(Path(name).as_posix()).rpartition("/")
        found = self._by_name.get(last, [])
        return (
            [f for f in found if f"/{f[0]}".rpartition("/")[0].endswith(f"/{folder}")]
            if folder
            else found
        )

    def has(self, cell: str) -> bool:
        return bool(cell) and (
            os.path.isfile(self.folder / _tidy(cell)) or bool(self.ending_in(_tidy(cell)))
        )

    @cached_property
    def _by_name(self) -> dict[str, list[File]]:
        index: dict[str, list[File]] = {}
        for name, path in image_files(self.folder, warn=False):
            for key in {path.name, path.stem}:
                index.setdefault(nfc(key), []).append((name, path))
        return index


def _search(
    tree: _Tree, written: list[str], side: str | None, two_level: TwoLevel
) -> list[list[File]]:
    """For each bare name or stem, the files that it may mean. train.csv means none in test/."""
    found = [tree.ending_in(name) for name in written]
    files = list(dict.fromkeys(file for each in found for file in each))
    if any(len(each) > 1 for each in found):
        files = without_masks(files, two_level)[0]
    if side and any(side in _sides(name) for name, _ in files):
        elsewhere = {"train": {"test"}, "test": {"train", "val"}, "val": {"train", "test"}}[side]
        files = [file for file in files if elsewhere.isdisjoint(_sides(file[0]))]
    possible = set(files)
    return [[file for file in each if file in possible] for each in found]


def _sides(name: str) -> set[str | None]:
    return {side_in(folder)[0] for folder in name.split("/")[:-1]}


def _narrowed(files: list[File], label: str, side: str | None) -> list[File]:
    """Among namesakes, those in a folder of the row's label, and of its side."""
    if files[1:]:
        files = [file for file in files if label in file[0].split("/")[:-1]] or files
    if files[1:] and side:
        files = [file for file in files if side in _sides(file[0])] or files
    return files


def _several(where: str, names: list[str], source: Source) -> str:
    problem = f"{where}: could mean {some(names)}. Write whole paths, or leave out the wrong files"
    folder = names[0].rpartition("/")[0]
    others = {name.rpartition("/")[0] for name in names} - {folder}
    if others and not any(f"{folder}/".startswith(f"{other}/") or not other for other in others):
        return f"{problem}:{source.excluding(sorted(others))}"
    patterns = [f"{name.rpartition('/')[0]}/*{Path(name).suffix}".lstrip("/") for name in names[1:]]
    return f"{problem}:{source.excluding(patterns)}"
