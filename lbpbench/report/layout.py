"""Selecting the results that a table shows, arranging them, and naming them."""

import math
from collections.abc import Callable, Sequence
from copy import copy

from lbpbench.core import registry
from lbpbench.core.registry import METHOD_KINDS, changes_test_images, is_dataset_axis
from lbpbench.errors import UserError
from lbpbench.report.arrangement import DATASET_AXES, Arrangement
from lbpbench.report.entries import Entry, Place, entries_of, grouped, places
from lbpbench.report.method_styles import MethodStyles
from lbpbench.report.names import QUOTED, Names, head, joined, short
from lbpbench.report.options import Options
from lbpbench.report.selection import Selection, is_shown
from lbpbench.results.records import PlannedCell
from lbpbench.results.runs import Run
from lbpbench.tasks.metrics import Metric, Unit


class Layout:
    """The results of one or more runs, selected and arranged as one table.

    Parameters
    ----------
    runs : sequence of Run
        The runs to show together.
    options : Options
        The user's choices, such as which cells to keep.
    styles : MethodStyles, optional
        The methods' colours and markers, if the figures must match those of other layouts.

    Attributes
    ----------
    title : str
        The table's title.
    entries : list of Entry
        The cells that remain after `--only` and `--measure` have been applied.
    axes, varying : list of str
        All the axes, and the axes on which the entries differ.
    row_axes, column_axes, shown_axes : list of str
        The axes of the rows, of the columns, and of both together.
    dataset_axes : list of str
        The axes that select the images or the splits.
    method_axes : list of str
        The shown axes on which the methods differ.
    wanted : dict of str to set of str
        The values that `--only` selects on each axis.
    """

    def __init__(
        self, runs: Sequence[Run], options: Options, styles: MethodStyles | None = None
    ) -> None:
        self.runs, self.options, entries = runs, options, entries_of(runs)
        self.styles = styles or MethodStyles()
        omitted = [cell.names for run in runs for cell in run.manifest.omitted]
        cells = [*(entry.names for entry in entries), *omitted]
        self.names = Names(cells, [run.manifest for run in runs], options)
        self.label = self.names.label
        self.heading = self.names.heading
        self.value = self.names.value
        title = runs[0].manifest.title or runs[0].manifest.name
        if runs[0].origin_hint:
            title = f"{title} ({runs[0].origin_hint})"
        names = (run.origin_hint or run.manifest.name for run in runs)
        self.title = options.title or (title if len(runs) == 1 else ", ".join(names))
        self.selection = Selection(self.names, options.only)
        self.wanted = self.selection.wanted
        self._dataset_count = len({tuple(map(names.get, DATASET_AXES)) for names in cells})
        self._all_datasets = list({e.place(DATASET_AXES): e for e in entries}.values())
        self._selected = self._kept(entries)
        self._show(self._selected)

    def narrowed(self, entries: list[Entry]) -> "Layout":
        """Return a copy of the layout that shows only these entries, arranged afresh."""
        layout = copy(self)
        layout._show(entries)
        return layout

    def parts(self) -> list["Layout"]:
        """Split the layout into parts that each suit one table.

        Each task gets its own part. If there are several datasets and the user chose no rows or
        columns, each dataset with several levels of degradation also gets its own part, after one
        part for the clean results.
        """
        tasks = grouped(self.entries, lambda entry: entry.result.task)
        if len(tasks) > 1:
            return [part for entries in tasks.values() for part in self.narrowed(entries).parts()]
        datasets = grouped(self.entries, lambda entry: entry.place(DATASET_AXES)).values()
        degraded = [each for each in datasets if len({entry.level for entry in each}) > 1]
        if self.options.rows or self.options.columns or len(datasets) < 2 or not degraded:
            return [self]
        single_level = [e for each in datasets if each not in degraded for e in each]
        main = [e for e in self.entries if not e.result.cell.degrade or e in single_level]
        return [self.narrowed(entries) for entries in (main, *degraded) if entries]

    def axes_of(self, *kinds: str) -> list[str]:
        """Return the axes of these kinds of component and of their swept parameters."""
        return [axis for axis in self.axes if axis.startswith(kinds)]

    @property
    def naming_axes(self) -> list[str]:
        """The axes of the rows and the columns, without a dataset that all the cells share."""
        axes = [axis for axis in self.shown_axes if axis != "dataset" or axis in self.varying]
        return axes or self.shown_axes

    def describe(self, entry: Entry, axes: Sequence[str] | None = None) -> str:
        """Name a cell by its values on these axes, which are the `naming_axes` by default."""
        axes = self.naming_axes if axes is None else axes
        return joined(self.value(axis, entry.names[axis]) for axis in axes if axis in entry.names)

    def method(self, entry: Entry) -> str:
        """Return the name of a cell's method."""
        return self.describe(entry, self.method_axes) or self.describe(entry, ["descriptor"])

    def dataset(self, entry: Entry) -> str:
        """Return a brief name for a cell's dataset, or the full name if that is ambiguous."""
        brief = self._brief(entry)
        if sum(self._brief(other) == brief for other in self._all_datasets) == 1:
            return brief
        return self.describe(entry, DATASET_AXES)

    def _brief(self, entry: Entry) -> str:
        if "dataset.problem" in entry.names:
            return self.describe(entry, ["dataset.problem"])
        name = entry.names.get("dataset.path") or entry.names["dataset"]
        return self.label(name if self.names.has_label(name) else head(name))

    def dataset_with_protocol(self, entry: Entry) -> str:
        """Name a cell's dataset, with the settings that differ between its protocols."""

        def settings(each: Entry) -> dict[str, object]:
            swept = (
                a for a in self.dataset_axes if a.startswith("dataset") and a not in DATASET_AXES
            )
            return each.result.dataset.protocol | {short(a): each.names.get(a) for a in swept}

        own = settings(entry)
        others = [settings(each) for each in self._datasets[entry.place(DATASET_AXES)]]
        keys = [key for key in own if any(other.get(key, own[key]) != own[key] for other in others)]
        differences = ", ".join(f"{own[k]}" if k == "name" else f"{k}={own[k]}" for k in keys)
        return f"{self.dataset(entry)} ({differences})" if keys else self.dataset(entry)

    @property
    def subject(self) -> str:
        """The dataset's name if it is one of several and no row or column names it, or else ""."""
        is_named = any(axis in DATASET_AXES for axis in self.shown_axes)
        return "" if is_named or self._dataset_count == 1 else self.dataset(self.entries[0])

    @property
    def clean_entries(self) -> list[Entry]:
        """The cells whose test images are not degraded, or all the cells if there are none."""
        return [entry for entry in self.entries if not entry.result.cell.degrade] or self.entries

    @property
    def omitted(self) -> list[PlannedCell]:
        """The cells that the table would show, but that `paper` did not compute."""
        cells = (cell for run in self.runs for cell in run.manifest.omitted)
        return [cell for cell in cells if is_shown(cell, self.selection, self.options)]

    def shared_method(self) -> str:
        """Describe the parts of the method that all cells share and that no row or column shows."""
        names = self.entries[0].names
        return ", ".join(
            (f"{self.heading(axis)}=" if "." in axis else "") + self.label(names[axis])
            for axis in names
            if axis not in (*self.shown_axes, *self.varying)
            and (axis.startswith(METHOD_KINDS) or axis == "dataset.prepare")
        )

    def hidden_parameters(self) -> str:
        """Describe the parameters that only some methods have, and that no row or column shows."""
        parts = []
        for axis in self._pinned:
            entries = [entry for entry in self.entries if axis in entry.names]
            users = dict.fromkeys(self.describe(e, [axis.partition(".")[0]]) for e in entries)
            value = self.label(entries[0].names[axis])
            parts.append(f"{self.heading(axis)}={value} for {', '.join(users)}")
        return "; ".join(parts)

    def unmatched(self, axis: str) -> set[str]:
        """Return the values on an axis that `--only` names, but that no selected cell has."""
        cells: list[Entry | PlannedCell] = [*self._selected, *self.omitted]
        return self.wanted.get(axis, set()) - {cell.names.get(axis) for cell in cells}

    def degradation(self) -> str:
        """Describe any degradation of the test images that no row or column shows."""
        degraded = [entry for entry in self.entries if entry.result.cell.degrade]
        hidden = [axis for axis in self.axes_of("degrade") if axis not in self.shown_axes]
        parts = [self.describe(degraded[0], [axis]) for axis in hidden if degraded]
        return f"test images degraded by {', '.join(filter(None, parts))}" if any(parts) else ""

    @property
    def is_by_class(self) -> bool:
        """Whether `--measure` has a score for each class, instead of one score for each cell."""
        tasks = {entry.result.task for entry in self.entries}
        asked = (task.metric(self.options.measure or "") for task in tasks)
        return any(metric and metric.by_class for metric in asked)

    def check_single_scores(self, option: str) -> None:
        """Raise a `UserError` for this option if `--measure` has a score for each class."""
        if self.is_by_class:
            raise UserError(
                f"{option} compares one figure for each cell, and {self.options.measure} has one "
                "for each class."
            )

    def metric_of(self, entry: Entry) -> Metric:
        """Return the metric that gives a cell's single score: `--measure`, or the task's first."""
        task, name = entry.result.task, self.options.measure
        asked = task.metric(name) if name and not self.is_by_class else None
        return asked or task.first_metric(entry.result)

    def decimals(self, metric: Metric, entry: Entry | None = None) -> int:
        """Return the number of decimal places to print for a metric.

        By default, an error in the target's units gets three significant digits: on the dataset of
        `entry` if that is given, and otherwise on every dataset.
        """
        if self.options.decimals is not None:
            return self.options.decimals
        if metric.unit is not Unit.TARGET:
            return 2 if metric.is_percent else 3
        alike = (
            e
            for e in self.entries
            if not entry or e.place(DATASET_AXES) == entry.place(DATASET_AXES)
        )
        results = (e.result for e in alike if e.result.task.metric(metric.name))
        smallest = min(filter(None, (abs(metric.summary(r)[0]) for r in results)), default=1)
        return min(max(2 - math.floor(math.log10(smallest)), 0), 20)

    def places(self, axes: Sequence[str]) -> list[Place]:
        """Return the distinct combinations of values that the entries have on these axes."""
        return places(self.entries, axes)

    def select(self, names: Sequence[str], option: str) -> tuple[list[str], list[Entry]]:
        """Find the cells that match all the given names.

        Parameters
        ----------
        names : sequence of str
            Each is a name, a label or `axis=name`.
        option : str
            The option that gave the names, for error messages.

        Returns
        -------
        axes : list of str
            The axis of each name.
        entries : list of Entry
            The matching cells.

        Raises
        ------
        UserError
            If a name is unknown, ambiguous or that of a quoted row, or if no cell matches.
        """
        fixed = [self.names.find(given, option) for given in names]
        if any(axis == QUOTED for axis, _ in fixed):
            raise UserError(
                f"{option}: a quoted figure comes from other splits, so it cannot be tested."
            )
        entries = [e for e in self.entries if all(e.names.get(a) == name for a, name in fixed)]
        if not entries:
            raise UserError(f"{option}: no result matches {' and '.join(names)}.")
        return [axis for axis, _ in fixed], entries

    def best_of_each_dataset(
        self, names: Sequence[str] = (), is_eligible: Callable[[Entry], bool] = lambda _: True
    ) -> list[Entry]:
        """Return, for each dataset, the best of the eligible cells that have all these names."""
        eligible = filter(is_eligible, self.select(names, "--focus")[1])
        by_dataset = grouped(eligible, lambda e: e.place(DATASET_AXES))
        return [max(entries, key=lambda e: e.merit) for entries in by_dataset.values()]

    def _kept(self, entries: list[Entry]) -> list[Entry]:
        """Return the entries that `--only` selects and whose task has the requested metric."""
        entries = list(filter(self._is_wanted, entries))
        if not entries:
            remedy = (
                " `lbpbench run` computes the cells that `paper` left out." if self.omitted else ""
            )
            raise UserError(f"--only: no result matches {' and '.join(self.options.only)}.{remedy}")
        if name := self.options.measure:
            entries = [entry for entry in entries if entry.result.task.metric(name)]
            if not entries:
                task = registry.task_of_metric(name).name
                raise UserError(f"--measure: {name} is for {task}, and none of these cells is.")
        return entries

    def _is_wanted(self, entry: Entry) -> bool:
        result = entry.result
        is_degraded = bool(result.cell.degrade)
        return self.selection.includes(entry.names, result.entry.unaffected, is_degraded)

    def _show(self, entries: list[Entry]) -> None:
        """Arrange these entries, and set the attributes that depend on them."""
        arranged = Arrangement(entries, self.runs, self.options)
        self.entries, self.axes, self.varying = entries, arranged.axes, arranged.varying
        self.row_axes, self.column_axes = arranged.rows, arranged.columns
        self.shown_axes = [*self.row_axes, *self.column_axes]
        self._pinned = [axis for axis in arranged.pinned if axis not in self.shown_axes]
        self.dataset_axes = list(filter(is_dataset_axis, self.axes))
        self.method_axes = [
            a for a in self.shown_axes if a in self.varying and not changes_test_images(a)
        ]
        one_of_each = {entry.place(self.dataset_axes): entry for entry in entries}.values()
        self._datasets = grouped(one_of_each, lambda entry: entry.place(DATASET_AXES))
