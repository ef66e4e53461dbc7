"""Reading classes, and any given split, from the folders that images lie in."""

import re
import shlex
from collections import Counter
from pathlib import Path

from lbpbench.datasets.base import Source
from lbpbench.datasets.groups import FOLDER_AS_GROUP
from lbpbench.datasets.sides import side_in
from lbpbench.errors import UserError, setting, some

LABEL_FILES = (".csv", ".tsv", ".txt", ".jsonl")

_CLASS_IN_NAME = (
    r"([^/]+)[-_. ]\(?\d+[^/\d]*$",  # cork_12.jpg
    r"([^/\d]+?)[-_. ]*\d[^/]*$",  # cork12_b3.jpg
    r"(?:^|/)([^/._ -]+)[^/]*$",  # 07-a.jpg
    r"[-_]([^/._-]+)\.\w+$",  # 12_cork.jpg
)

Folders = list[list[str]]
"""For each image, the folders on the way to it."""


def sides_and_rest(source: Source, names: list[str]) -> tuple[list[str | None], Folders]:
    """Each image's side, if some level of folders is a split; and the folders left for classes."""
    folders = [name.split("/")[:-1] for name in names]
    for depth in range(max(map(len, folders))):
        sides = _sides({parts[depth] for parts in folders if parts[depth:]})
        if not sides:
            continue
        found = [sides.get(parts[depth]) if parts[depth:] else None for parts in folders]
        beside = [name for name, side in zip(names, found, strict=True) if not side]
        if beside:
            others = list(dict.fromkeys("/".join(name.split("/")[: depth + 1]) for name in beside))
            raise UserError(
                f"There are images beside the train and test folders, in: {some(others)}. "
                f"Move them into one of the two, or leave them out:{source.excluding(others)}"
            )
        # An archive often unpacks to seg_train/seg_train/.
        rest = [
            [p for k, p in enumerate(parts) if k < depth or p not in sides] for parts in folders
        ]
        return found, _unwrapped(rest)
    return [None] * len(names), _unwrapped(folders)


def _sides(folders: set[str]) -> dict[str, str]:
    """Only names that differ in nothing else: train_track and test_tube are classes."""
    alike: dict[str, dict[str, str]] = {}
    for folder in sorted(folders):
        side, rest = side_in(folder)
        if side:
            alike.setdefault(rest, {})[folder] = side
    splits = (found for found in alike.values() if {"train"} < set(found.values()))
    return {folder: side for found in splits for folder, side in found.items()}


def _unwrapped(folders: Folders) -> Folders:
    """Without the leading folders that hold everything."""
    while folders[0] and all(parts[:1] == folders[0][:1] for parts in folders):
        folders = [parts[1:] for parts in folders]
    return folders


def classes(source: Source, root: Path, names: list[str], folders: Folders) -> list[str]:
    loose = [name for name, parts in zip(names, folders, strict=True) if not parts]
    if len(loose) == len(names):
        raise UserError(_no_class_folders(root, names))
    if loose:
        raise UserError(
            f"{root} has images outside the class folders: {some(loose)}. "
            f"Move them into a class, or leave them out:{source.excluding(loose)}"
        )
    below: dict[str, list[str]] = {}
    for name, parts in zip(names, folders, strict=True):
        if below.setdefault(parts[0], parts) != parts:
            raise UserError(_two_levels(root, name, parts, below[parts[0]]))
    return [parts[0] for parts in folders]


def _no_class_folders(root: Path, names: list[str]) -> str:
    problem = f"{root} has {len(names):,} images, but no folder for each class."
    if (root / "000" / "train.txt").exists():
        suite = setting("dataset", {"name": "outex", "path": str(root)})
        return f"{problem} It looks like an Outex suite:{suite}"
    tables = [path for path in sorted(root.iterdir()) if path.suffix.lower() in LABEL_FILES]
    if lists := [path for path in tables if _mentions(path, names)]:
        commands = "".join(f"\n  lbpbench run {shlex.quote(str(path))}" for path in lists[:3])
        return f"{problem} If a label file gives the classes, name that:{commands}"
    for pattern in _CLASS_IN_NAME:
        found = Counter(match and match[1] for match in map(re.compile(pattern).search, names))
        if None not in found and len(found) > 1 and min(found.values()) > 1:
            return (
                f"{problem} So the class must be in the files' names. "
                f"This finds {some(map(str, found))}:{setting('dataset.label', pattern)}"
            )
    return (
        f"{problem} It needs two classes or more: a folder for each, a label file, "
        "or a dataset.label pattern that finds the class in the files' names."
    )


def _mentions(table: Path, names: list[str]) -> bool:
    """Whether its first lines have some of these images' stems, and more than that."""
    with table.open(errors="replace", encoding="utf-8") as file:
        rows = [re.findall(r"[\w-]+", line) for line in file.read(10_000).splitlines()]
    stems = {Path(name).stem for name in names}
    listed = [row for row in rows if stems.intersection(row) and len(row) > 1]
    return 2 * len(listed) > len(rows) and "submission" not in table.name.casefold()


def _two_levels(root: Path, name: str, parts: list[str], other: list[str]) -> str:
    above = name.split("/").index(parts[0])
    upper, deeper = "^" + "[^/]+/" * above + "([^/]+)/", max(parts, other, key=len)
    grouped = setting("dataset.label", upper) + setting("dataset.group", FOLDER_AS_GROUP)[2:]
    return (
        f"{root} branches at two levels ({'/'.join(other)} and {'/'.join(parts)}), "
        f"so either could be the class.\nFor classes like {deeper[0]}:"
        f"{setting('dataset.label', upper)}\n"
        f"The same, if each folder like {deeper[-1]} shows one object or shoot:{grouped}\n"
        f"For classes like {deeper[-1]}:{setting('dataset.label', '([^/]+)/[^/]+$')}"
    )
