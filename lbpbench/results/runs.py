"""A stored run and its cells."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.results.files import Record, read
from lbpbench.results.uncertainty import independent_images, interval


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

    @property
    def interval(self) -> tuple[float, float] | None:
        """For the user's own data: 95% bounds on the accuracy for new images of the same kind."""
        return self.bounds(self.mean)

    def bounds(self, percent: float, balanced: bool = False) -> tuple[float, float] | None:
        if "units" not in self.data:
            return None
        tests = [split["test"] for split in self.data["splits"]]
        count = independent_images(
            tests, self.data["units"], self.data["labels"] if balanced else None
        )
        return interval(percent, count)

    def __repr__(self) -> str:
        return f"Result({', '.join(self.names.values())}: {self.mean:.2f})"


@dataclass(frozen=True)
class Run:
    """The cells of one run, in grid order."""

    path: Path  # of its manifest
    manifest: Record = field(repr=False)
    results: list[Result]
    damage: list[str]  # a message for each file that could not be read; its cells are left out
    whereabouts: str = ""  # enough of its config's path to tell it from a namesake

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
