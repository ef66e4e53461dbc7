"""Stored results: the user's data. docs/results.md gives the format.

Three kinds of immutable JSON file live under results/<config name>/: `data` (images and splits),
`cells` (predictions) and `runs` (a manifest of one run's cells).
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .core import Array
from .errors import UserError
from .storage import writing

FORMAT = 1

Record = dict[str, Any]


class Damaged(UserError):
    pass


def _checksum(record: Record) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()


def write(path: Path, record: Record) -> None:
    content = {"format": FORMAT} | record
    with writing(path, "set --results-dir") as file:
        file.write(json.dumps(content | {"checksum": _checksum(content)}).encode())
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise UserError(f"{path} was written by a later lbpbench. Upgrade to read it.")
        if record.pop("checksum") == _checksum(record):
            return dict(record)
    except OSError as error:
        raise Damaged(f"{path} cannot be read: {error.strerror}.") from error
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Damaged(f"{path} is damaged.")


def write_manifest(folder: Path, manifest: Record) -> Path:
    """Named so that the latest sorts last, and no two runs collide."""
    now = datetime.now(UTC)
    path = folder / "runs" / f"{now:%Y%m%dT%H%M%S.%f}-{os.urandom(3).hex()}.json"
    write(path, {"date": f"{now:%Y-%m-%d %H:%M} UTC"} | manifest)
    return path


@dataclass(frozen=True)
class Result:
    """One cell: a method's predictions on the splits of a dataset."""

    entry: Record = field(repr=False)  # its line in the manifest
    data: Record = field(repr=False)  # the images and the splits
    record: Record = field(repr=False)  # the method and the predictions

    @property
    def names(self) -> dict[str, str]:
        """Its dataset, protocol, descriptor and classifier, and its value on each further axis."""
        return dict(self.entry["names"])

    @cached_property
    def truths(self) -> list[Array]:
        """For each split, its test images' classes, as indexes into `data["classes"]`."""
        labels = np.array(self.data["labels"])
        return [labels[split["test"]] for split in self.data["splits"]]

    @cached_property
    def predictions(self) -> list[Array]:
        """For each split, the classes given to those images."""
        return [np.array(labels) for labels in self.record["predictions"]]

    @property
    def accuracies(self) -> list[float]:
        """For each split, in percent."""
        pairs = zip(self.truths, self.predictions, strict=True)
        return [100 * int((truth == given).sum()) / len(truth) for truth, given in pairs]

    @property
    def mean(self) -> float:
        return float(np.mean(self.accuracies))

    @property
    def std(self) -> float | None:
        """With n - 1; None for a single split."""
        return float(np.std(self.accuracies, ddof=1)) if len(self.truths) > 1 else None

    def __repr__(self) -> str:
        return f"Result({', '.join(self.names.values())}: {self.mean:.2f})"


@dataclass(frozen=True)
class Run:
    """The cells of one run, in grid order."""

    path: Path  # of its manifest
    manifest: Record = field(repr=False)
    results: list[Result]
    damage: list[str]  # a message for each file that could not be read; its cells are left out

    @classmethod
    def load(cls, path: Path) -> "Run":
        manifest, folder = read(path), path.parent.parent
        if "cells" not in manifest:
            raise UserError(f"{path} is not a run's manifest. Name a file in {folder / 'runs'}.")
        records: dict[Path, Record | None] = {}
        results, damage = [], []
        for entry in manifest["cells"]:
            files = (
                folder / "data" / f"{entry['data']}.json",
                folder / "cells" / f"{entry['cell']}.json",
            )
            for file in files:
                try:
                    records[file] = records[file] if file in records else read(file)
                except UserError as error:
                    records[file] = None
                    damage.append(f"{error} Run the config again to compute it anew.")
            data, record = map(records.get, files)
            if data and record:
                results.append(Result(entry, data, record))
        return cls(path, manifest, results, damage)


def latest(folder: Path, origin: str | None = None) -> tuple[Run | None, list[str]]:
    """The last readable run; and the damage met on the way.

    Given an `origin`, only a run of that config, or failing that of one that is no longer where
    it was: a namesake elsewhere is another experiment.
    """
    damage, moved = list[str](), None
    for path in sorted((folder / "runs").glob("*.json"), reverse=True):
        try:
            if origin in (None, found := read(path)["origin"]):
                return Run.load(path), damage
            moved = moved or (None if os.path.exists(found) else path)
        except UserError as error:
            damage.append(f"{error} It is passed over for an earlier run, if there is one.")
    return Run.load(moved) if moved else None, damage
