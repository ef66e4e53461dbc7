"""Reading the classes, and any given train/test split, from the folders that hold the images."""

import re
from collections import Counter
from itertools import product
from pathlib import Path

from lbpbench.datasets.base import Source
from lbpbench.datasets.groups import FOLDER_AS_GROUP
from lbpbench.datasets.labelfile import lists_images
from lbpbench.datasets.sides import side_in
from lbpbench.errors import UserError, first_few, suggested_setting

LABEL_FILES = (".csv", ".tsv", ".txt", ".jsonl")
"""The suffixes that a label file may have."""


_CLASS_IN_NAME = (
    r"([^/]+)[-_. ]\(?\d+[^/\d]*$",  # cork_12.jpg
    r"([^/\d]+?)[-_. ]*\d[^/]*$",  # cork12_b3.jpg
    r"(?:^|/)([^/._ -]+)[^/]*$",  # 07-a.jpg
    r"[-_]([^/._-]+)\.\w+$",  # 12_cork.jpg
)

ALL_GOOD = "\nIf these are all good parts, and you want to find defects:" + suggested_setting(
    "task", "anomaly"
)

Folders = list[list[str]]
"""For each image, the names of the folders in its relative path, outermost first."""


def sides_of(names: list[str]) -> tuple[int, list[str | None]]:
    """Find the outermost level of folders that divides the images into a train/test split.

    Parameters
    ----------
    names : list of str
        The images' paths, relative to the dataset's folder.

    Returns
    -------
    depth : int
        The level of the split's folders, counted from 0. It is also 0 if there is no split.
    sides : list of str or None
        For each image, "train", "test" or "val", or None if the image is in no such folder.

    Examples
    --------
    >>> sides_of(["data/train/oak/1.png", "data/test/oak/2.png"])
    (1, ['train', 'test'])
    """
    folders = [name.split("/")[:-1] for name in names]
    for depth in range(max(map(len, folders))):
        here = {parts[depth] for parts in folders if parts[depth:]}
        if sides := _sides(here, hold_folders=all(parts[depth + 1 :] for parts in folders)):
            return depth, [sides.get(parts[depth]) if parts[depth:] else None for parts in folders]
    return 0, [None] * len(names)


def sides_and_rest(source: Source, names: list[str]) -> tuple[list[str | None], Folders]:
    """Separate the folders that give the split from the folders that may give the classes.

    Parameters
    ----------
    source : Source
        The source, which is used to suggest an `exclude` setting in an error message.
    names : list of str
        The images' paths, relative to the dataset's folder.

    Returns
    -------
    sides : list of str or None
        Each image's side of the split, as from `sides_of`.
    rest : Folders
        Each image's other folders, without the leading folders that all the images share.

    Raises
    ------
    UserError
        If there is a split, and some images lie outside its folders.
    """
    depth, sides = sides_of(names)
    folders = [name.split("/")[:-1] for name in names]
    if not any(sides):
        return sides, _without_common_folders(folders)
    if beside := [name for name, side in zip(names, sides, strict=True) if not side]:
        others = list(dict.fromkeys("/".join(name.split("/")[: depth + 1]) for name in beside))
        raise UserError(
            f"There are images beside the train and test folders, in: {first_few(others)}. "
            f"Move them into one of the two, or leave them out:{source.exclude_option(others)}"
        )
    # An archive often unpacks to seg_train/seg_train/.
    rest = _without_common_folders(
        [p[:depth] + [part for part in p[depth:] if part != p[depth]] for p in folders]
    )
    others = [side_in(parts[depth])[1] for parts in folders]
    if not any(rest) and all(others) and len(set(others)) > 1:  # Train_cat, Train_dog
        rest = [[word] for word in others]
    return sides, rest


def _sides(folders: set[str], hold_folders: bool) -> dict[str, str]:
    """Map each of these folder names that belongs to a split to its side.

    A split needs a training folder and at least one other side. A side word alone is not enough,
    because `test_tube` may be a class. So the names must differ only in their side words, or else
    every folder must name a side and contain further folders.
    """
    alike: dict[str, dict[str, str]] = {}
    all_named = hold_folders and all(side_in(folder)[0] for folder in folders)
    for folder in sorted(folders):
        side, rest = side_in(folder)
        if side:
            alike.setdefault("" if all_named else rest, {})[folder] = side
    splits = (found for found in alike.values() if {"train"} < set(found.values()))
    return {folder: side for found in splits for folder, side in found.items()}


def _without_common_folders(folders: Folders) -> Folders:
    """Remove the leading folders that all the images share."""
    while folders[0] and all(parts[:1] == folders[0][:1] for parts in folders):
        folders = [parts[1:] for parts in folders]
    return folders


def classes(source: Source, root: Path, names: list[str], folders: Folders) -> list[str]:
    """Return each image's class, which is the name of the image's outermost remaining folder.

    Parameters
    ----------
    source : Source
        The source, which is used to suggest an `exclude` setting in an error message.
    root : Path
        The dataset's folder.
    names : list of str
        The images' paths, relative to `root`.
    folders : Folders
        The folders that remain after `sides_and_rest`.

    Raises
    ------
    UserError
        If an image is in no class folder, or if the folders branch at two levels, so that the class
        is ambiguous. The message suggests settings that would work.
    """
    loose = [name for name, parts in zip(names, folders, strict=True) if not parts]
    if len(loose) == len(names):
        raise UserError(_no_class_folders_message(source, root, names))
    if loose:
        raise UserError(
            f"{root} has images outside the class folders: {first_few(loose)}. "
            f"Move them into a class, or leave them out:{source.exclude_option(loose)}"
        )
    below: dict[str, list[str]] = {}
    for name, parts in zip(names, folders, strict=True):
        if below.setdefault(parts[0], parts) != parts:
            raise UserError(_two_levels_message(root, name, parts, below[parts[0]]))
    return [parts[0] for parts in folders]


def _no_class_folders_message(source: Source, root: Path, names: list[str]) -> str:
    """Return the error message for images without class folders, with the likeliest remedy."""
    problem = f"{root} has {len(names):,} images, but no folder for each class."
    if (root / "000" / "train.txt").exists():
        suite = suggested_setting("dataset", {"name": "outex", "path": str(root)})
        return f"{problem} It looks like an Outex suite:{suite}"
    tables = [path for path in sorted(root.iterdir()) if path.suffix.lower() in LABEL_FILES]
    if lists := [p for p in tables if "submission" not in p.name.casefold() and lists_images(p)]:
        choices = "".join(suggested_setting("dataset.path", path) for path in lists[:3])
        return f"{problem} If a label file gives the classes, name that:{choices}"
    # A competition's test images have no labels, so each pattern is also tried without them.
    depth, sides = sides_of(names)
    tested = {
        name: "/".join(name.split("/")[: depth + 1])
        for name, side in zip(names, sides, strict=True)
        if side == "test"
    }
    for pattern, left_out in product(_CLASS_IN_NAME, [{}, tested]):
        labelled = (name for name in names if name not in left_out)
        found = Counter(match and match[1] for match in map(re.compile(pattern).search, labelled))
        if None not in found and len(found) > 1 and min(found.values()) > 1:
            exclusion = source.exclude_option(left_out.values())[2:] if left_out else ""
            return (
                f"{problem} So the class must be in the files' names. This finds "
                f"{first_few(map(str, found))}:"
                f"{suggested_setting('dataset.label', pattern)}{exclusion}{ALL_GOOD}"
            )
    return (
        f"{problem} It needs two classes or more: a folder for each, a label file, "
        "or a dataset.label pattern that finds the class in the files' names." + ALL_GOOD
    )


def _two_levels_message(root: Path, name: str, parts: list[str], other: list[str]) -> str:
    """Return the error message for folders that branch at two levels, with a remedy for each."""
    above = name.split("/").index(parts[0])
    upper = "^" + "[^/]+/" * above + "([^/]+)/"
    deeper = max(parts, other, key=len)
    grouped = (
        suggested_setting("dataset.label", upper)
        + suggested_setting("dataset.group", FOLDER_AS_GROUP)[2:]
    )
    return (
        f"{root} branches at two levels ({'/'.join(other)} and {'/'.join(parts)}), "
        f"so either could be the class.\nFor classes like {deeper[0]}:"
        f"{suggested_setting('dataset.label', upper)}\n"
        f"The same, if each folder like {deeper[-1]} shows one object or shoot:{grouped}\n"
        f"For classes like {deeper[-1]}:{suggested_setting('dataset.label', '([^/]+)/[^/]+$')}"
    )
