"""A stored run and the results of its cells."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError, suggestion
from lbpbench.results.files import read
from lbpbench.results.records import CellRecord, DataRecord, Manifest, ManifestEntry

if TYPE_CHECKING:
    from pandas import DataFrame

    from lbpbench.tasks.base import Task


@dataclass(frozen=True)
class Result:
    """One method's predictions on the splits of one dataset.

    Attributes
    ----------
    date : str
        When the result was computed. Results of format 1 give the date of their run instead.
    dataset : DataRecord
        The images, their targets and the splits.
    cell : CellRecord
        The method and its predictions.
    entry : ManifestEntry
        The result's entry in its run's manifest, with its value on each axis.

    Examples
    --------
    >>> import lbpbench
    >>> config = {"dataset": "demo", "descriptor": "clbp", "classifier": "lrc"}
    >>> [result] = lbpbench.run(config, overrides="protocol.repeats=3").results
    >>> result.names["descriptor"], len(result.accuracies), result.mean > 80
    ('clbp', 3, True)
    """

    entry: ManifestEntry
    dataset: DataRecord
    cell: CellRecord
    date: str

    @property
    def task(self) -> "Task":
        """The task that the result belongs to."""
        return registry.task(self.dataset.task)

    @property
    def data(self) -> dict[str, Any]:
        """The fields of `dataset`, which are the images and the splits, as a dictionary."""
        return vars(self.dataset)

    @property
    def record(self) -> dict[str, Any]:
        """The fields of `cell`, which are the method and the predictions, as a dictionary."""
        return vars(self.cell)

    @property
    def names(self) -> dict[str, str]:
        """The dataset, protocol, descriptor and learner, and the value on each other axis."""
        return dict(self.entry.names)

    @cached_property
    def truths(self) -> list[Array]:
        """The true targets of each split's test images. A class is an index into the classes."""
        targets = np.array(self.dataset.labels)
        return [targets[split["test"]] for split in self.dataset.splits]

    @cached_property
    def by_split(self) -> list[Predictions]:
        """The stored predictions of each split, with their probabilities and other details."""
        stored: dict[str, Any] = {
            "values": self.cell.predictions,
            "confidence": self.cell.probabilities,
        }
        columns = {name: rows for name, rows in (stored | self.cell.details).items() if rows}
        by_split = []
        for k in range(len(self.cell.predictions)):
            arrays: Any = {
                n: np.array(rows[k]) for n, rows in columns.items() if rows[k] is not None
            }
            by_split.append(Predictions(**arrays))
        return by_split

    @cached_property
    def predictions(self) -> list[Array]:
        """The predicted targets of each split's test images."""
        return [found.values for found in self.by_split]

    @cached_property
    def probabilities(self) -> list[Array | None]:
        """For each split, the probability that each prediction is right, or None if it has none."""
        return [found.confidence for found in self.by_split]

    def measure(self, name: str) -> list[float]:
        """Compute a metric for each split.

        Parameters
        ----------
        name : str
            A name that ``--measure`` takes, such as ``"macro-f1"``.

        Returns
        -------
        list of float
            A score for each split, or a single score if the splits must be pooled.

        Raises
        ------
        UserError
            If the result's task has no metric of this name.
        """
        if not (metric := self.task.metric(name)):
            valid = suggestion(name, (metric.name for metric in self.task.metrics))
            raise UserError(f"A result of {self.task.name} has no measure '{name}'. {valid}")
        return list(metric.by_split(self).tolist())

    @property
    def accuracies(self) -> list[float]:
        """The accuracy of each split, in percent."""
        return self.measure("accuracy")

    @property
    def mean(self) -> float:
        """The mean of the task's main metric, such as the accuracy, over the splits."""
        return self.task.own_metric(self).summary(self)[0]

    @property
    def std(self) -> float | None:
        """The sample standard deviation of the main metric, or None if there is only one score."""
        return self.task.own_metric(self).summary(self)[1]

    @property
    def interval(self) -> tuple[float, float] | None:
        """The main metric's 95% interval for new images, or None, as for a public dataset."""
        return self.task.own_metric(self).interval(self)

    @property
    def published_mean(self) -> float | None:
        """The score that the config's paper reports for this cell, or None if there is none."""
        return float(self.entry.published.partition("±")[0]) if self.entry.published else None

    def __repr__(self) -> str:
        return f"Result({', '.join(self.names.values())}: {self.mean:.2f})"


@dataclass(frozen=True)
class Run:
    """The results of one run of a config, as `run` and `load_run` return them.

    A notebook displays a run as its table.

    Attributes
    ----------
    path : Path
        The run's manifest file.
    manifest : Manifest
        The config, the overrides and the list of cells.
    results : list of Result
        A result for each cell, in the order of the grid.
    damage : list of str
        A message for each file that could not be read. Its cells are left out of `results`.
    origin_hint : str
        The end of the config's path, if another run that was loaded has the same name.

    Examples
    --------
    >>> import lbpbench
    >>> config = {"dataset": "demo", "classifier": "lrc", "grid": {"descriptor": ["lbp", "slbp"]}}
    >>> [result.names["descriptor"] for result in lbpbench.run(config).results]
    ['lbp', 'slbp']
    """

    path: Path
    manifest: Manifest = field(repr=False)
    results: list[Result]
    damage: list[str]
    origin_hint: str = ""

    @classmethod
    def load(cls, path: Path) -> "Run":
        """Read a run from its manifest.

        Parameters
        ----------
        path : Path
            A file in the `runs` folder of a config's results.

        Returns
        -------
        Run
            The run, without the cells whose files are damaged.

        Raises
        ------
        UserError
            If the file is damaged, is not a manifest, or was written in a later format.
        """
        stored, folder = read(path), path.parent.parent
        if "cells" not in stored:
            raise UserError(f"{path} is not a run's manifest. Name a file in {folder / 'runs'}.")
        manifest, results, damage = Manifest.of(stored), [], []

        @cache
        def record(kind: Any, file: str) -> Any:
            try:
                return kind.of(read(folder / f"{file}.json"))
            except UserError as error:
                damage.append(f"{error} Run the config again to recompute it.")
                return None

        for entry in manifest.cells:
            data = record(DataRecord, f"data/{entry.data}")
            cell = record(CellRecord, f"cells/{entry.cell}")
            if data and cell:
                results.append(Result(entry, data, cell, cell.date or manifest.date))
        return cls(path, manifest, results, damage)

    def to_frame(self, **options: Any) -> "DataFrame":
        """Return the results as a pandas data frame, with a row for each cell.

        Parameters
        ----------
        **options
            The options of ``lbpbench table`` as keywords, such as ``measure="macro-f1"``.

        Returns
        -------
        pandas.DataFrame
            The columns of the table's CSV, unrounded. A swept parameter is a column of numbers if
            all its values are numbers.

        Raises
        ------
        UserError
            If pandas is not installed, or if an option is not valid.

        Examples
        --------
        >>> import lbpbench
        >>> config = {"dataset": "demo", "descriptor": "lbp", "classifier": "lrc"}
        >>> run = lbpbench.run(config | {"grid": {"descriptor.radius": range(1, 3)}})
        >>> run.to_frame()["descriptor.radius"].tolist()
        [1, 2]
        """
        from lbpbench.report.notebook import as_frame

        return as_frame(self, options)

    def _repr_html_(self) -> str:
        from lbpbench.report.notebook import as_html

        return as_html(self)


def date_range(moments: Iterable[str]) -> str:
    """Format timestamps as a range from the first to the last, or as one time if all are equal.

    Examples
    --------
    >>> date_range(["2024-05-01 09:30 UTC", "2024-05-01 09:00 UTC"])
    '2024-05-01 09:00 to 09:30 UTC'
    """
    first, *others = sorted(set(moments))
    if not others:
        return first
    day = first.partition(" ")[0]
    return f"{first.removesuffix(' UTC')} to {others[-1].removeprefix(day).strip()}"
