"""Features that another tool made, matched to a dataset's images by their names."""

import os
import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.component import Words
from lbpbench.core.dataset import Sample
from lbpbench.core.features import ASSUMED_PIXELS, Block, Features, Role, Trait
from lbpbench.core.hashing import digest, file_digest
from lbpbench.descriptors.base import check_length
from lbpbench.descriptors.capabilities import PrecomputedDescriptor
from lbpbench.descriptors.feature_files import read_features
from lbpbench.errors import UserError, error_context, first_few

FEWEST_INDEXED = 8
"""With fewer images, a real feature may well look like an index."""

MOST_RELABELLED = 0.1
"""A column still counts as a code for the class if this share of its rows disagree."""


class StoredFeatures(PrecomputedDescriptor):
    """Features that another tool computed, read from a file with a row for each image.

    The file is a table with a column of file names, or holds the arrays `features` and `files`. The
    rows are matched to the dataset's images by name.
    """

    path: str = Field(
        min_length=1, description="The .npz, .mat or .csv file that holds the features."
    )
    columns: Words = Field(
        (),
        description="The headings of a table's feature columns, with `*` as a wildcard. The "
        "default is every column that does not look like a label or an index.",
    )

    def _role_of(self, block: str) -> Role:
        return Role(is_signed=True, sees_colour=True)

    @property
    def ignored_traits(self) -> set[Trait]:
        return set()

    def look_up(
        self, samples: Sequence[Sample], tell: Callable[[str], None] | None = None
    ) -> Features:
        if samples[0].input.steps:
            raise UserError(
                "prepare: cannot change stored features. Prepare the images in their tool."
            )
        names = [sample.name for sample in samples]
        with error_context(self.path):
            stems = {short for name in names for short in _endings(posixpath.splitext(name)[0])}
            found = read_features(
                Path(self.path), lambda cell: cell in stems and not cell.isdecimal(), self.columns
            )
            check_length(found.values.shape[1])
            if file_digest(Path(self.path)) != self._digest:
                raise UserError("changed during the run.")
            values = found.values[(rows := np.array(_rows(names, found.files)))]
            if bad := [names[k] for k in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist()]:
                raise UserError(f"has numbers that are not finite for {first_few(bad)}.")
            if not self.columns:
                order = np.argsort(rows)
                _refuse_leaks(found.headings, values[order], [samples[k] for k in order])
        if tell and found.headings:
            rest = f"; passed over: {first_few(found.passed_over, 6)}" if found.passed_over else ""
            tell(f"{Path(self.path).name}: the features are {first_few(found.headings)}{rest}.")
        block = Block(values, np.full(len(names), float(ASSUMED_PIXELS)))
        return Features({"vector": block}, np.ones(len(names), int))

    @property
    def file_digests(self) -> dict[str, str]:
        return {f"the features in {Path(self.path).name}": self._digest}

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(self._digest, super().code_fingerprint)

    @cached_property
    def _digest(self) -> str:
        if not (found := file_digest(Path(self.path))):
            raise UserError(f"descriptor.path: {self.path} cannot be read.")
        return found

    @classmethod
    def resolve_paths(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        if not isinstance(path := given.get("path"), str | os.PathLike) or not path:
            return given
        return given | {"path": os.path.abspath(folder / os.path.expanduser(path))}


def _rows(names: Sequence[str], files: Sequence[str]) -> list[int]:
    """Return each image's row. A row's name may have more folders, or fewer if it is unique."""
    whole = {name: k for k, name in enumerate(names)}
    images = dict[str, list[int]]()
    for k, name in enumerate(names):
        for short in (*_endings(name), *_endings(posixpath.splitext(name)[0])):
            images.setdefault(short, []).append(k)
    found: list[list[int]] = [[] for _ in names]
    for row, file in enumerate(files):
        name = posixpath.normpath(unicodedata.normalize("NFC", file).strip().replace("\\", "/"))
        longer = [[whole[ending]] for ending in _endings(name) if ending in whole]
        matches = longer[0] if longer else images.get(name, [])
        if matches[1:]:
            raise UserError(
                f"'{file}' may be {first_few(names[k] for k in matches)}. Give its folder too."
            )
        for k in matches:
            found[k].append(row)
    if missing := [name for name, rows in zip(names, found, strict=True) if not rows]:
        raise UserError(f"has no row for {first_few(missing)}. Its own names are like {files[0]}.")
    if doubled := [name for name, rows in zip(names, found, strict=True) if rows[1:]]:
        raise UserError(f"has several rows for {first_few(doubled)}. It needs one for each image.")
    return [row for [row] in found]


def _refuse_leaks(headings: Sequence[str], values: Array, samples: Sequence[Sample]) -> None:
    """Refuse a table's column that gives the targets away, whatever its heading."""
    targets = np.array([sample.target for sample in samples])
    find_leak = _class_leak if samples[0].class_name else _number_leak
    for name, column in zip(headings, values.T, strict=False):
        if cause := find_leak(column, targets):
            raise UserError(
                f"the column {name} {cause}. Remove it, or list the columns that are features, "
                "as in descriptor.columns: ['f*']."
            )


def _class_leak(column: Array, names: Array) -> str | None:
    """Say how a column leaks the classes, if it does. Its values are in the file's order."""
    classes = np.unique(names, return_inverse=True)[1]
    class_count = int(classes.max()) + 1
    if len(column) > class_count and _is_a_code_for(classes, column):
        return "has one value for each class, so it is the class itself or a code for it"
    if not _could_be_an_index(column):
        return None
    runs_of_a_class = 1 + np.count_nonzero(np.diff(classes[np.argsort(column)]))
    if (np.diff(column) > 0).all() or runs_of_a_class == class_count < len(column) / 2:
        return "numbers the rows, as an index does, and so may give the class away"
    return None


def _is_a_code_for(classes: Array, column: Array) -> bool:
    """Say whether nearly all of each class has one value. A few labels may have been corrected."""
    usual_values, exceptions = set(), 0
    for label in range(int(classes.max()) + 1):
        values, counts = np.unique(column[classes == label], return_counts=True)
        usual_values.add(values[counts.argmax()])
        exceptions += counts.sum() - counts.max()
        if exceptions > MOST_RELABELLED * (len(column) - classes.max() - 1):
            return False
    return len(usual_values) > 1


def _number_leak(column: Array, numbers: Array) -> str | None:
    """Say how a column leaks numeric targets, if it does."""
    steps = np.diff(column[np.lexsort([column, numbers])])
    falls = np.diff(column[np.lexsort([-column, numbers])])
    if len(column) >= FEWEST_INDEXED and np.ptp(column) and (steps.min() >= 0 or falls.max() <= 0):
        return "puts the images in the exact order of their targets, so it may be the target itself"
    if _could_be_an_index(column) and (np.diff(column) > 0).all():
        return "numbers the rows, as an index does, and so may give the target away"
    return None


def _could_be_an_index(column: Array) -> bool:
    is_whole = not (column % 1).any()
    return is_whole and FEWEST_INDEXED <= len(column) == len(np.unique(column))


def _endings(name: str) -> Iterator[str]:
    """Yield a path, and then the path without each of its leading folders in turn."""
    parts = name.split("/")
    return ("/".join(parts[k:]) for k in range(len(parts)))
