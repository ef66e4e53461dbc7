"""Choosing which axes form the rows of a table and which form the columns."""

from collections.abc import Sequence

from lbpbench.core.registry import LEARNER_KINDS, METHOD_KINDS, changes_test_images, normalised_name
from lbpbench.errors import UserError, suggestion
from lbpbench.report.entries import Entry, Place, places
from lbpbench.report.names import short
from lbpbench.report.options import Options
from lbpbench.results.runs import Run

DATASET_AXES = ("dataset.path", "dataset.problem", "dataset")
"""The axes that identify a dataset."""


class Arrangement:
    """The assignment of axes to a table's rows and columns.

    The axes of `--rows` and `--columns` are placed first. Every other axis that varies is placed
    too, unless the axes that are already shown determine its value.

    Attributes
    ----------
    axes : list of str
        Every axis on which some entry has a value.
    varying : list of str
        The axes on which the entries differ.
    pinned : list of str
        The methods' parameters that have one value in some entries, and none in the others.
    rows, columns : list of str
        The axes that form the rows, and the axes that form the columns.
    """

    def __init__(self, entries: list[Entry], runs: Sequence[Run], options: Options) -> None:
        self.entries, self.runs, self.options = entries, runs, options
        self.axes = list(dict.fromkeys(axis for entry in entries for axis in entry.names))
        self.varying = [axis for axis in self.axes if len(self.places([axis])) > 1]
        self.pinned = [
            axis
            for axis in self.varying
            if "." in axis
            and axis.startswith(METHOD_KINDS)
            and len(set(self.places([axis])) - {(None,)}) == 1
        ]
        self._method_axes = ["descriptor", *(axis for axis in self.axes if axis in LEARNER_KINDS)]
        grids = [run.manifest.axes for run in runs]
        self._swept = [a for a in grids[0] if a in self.axes and all(a in grid for grid in grids)]
        self.columns, self.rows = self._arrange()

    def places(self, axes: Sequence[str]) -> list[Place]:
        """Return the distinct combinations of values that the entries have on these axes."""
        return places(self.entries, axes)

    def _arrange(self) -> tuple[list[str], list[str]]:
        """Return the axes of the columns, and then the axes of the rows."""
        rows, columns = (
            [self._axis(a) for a in axes] for axes in (self.options.rows, self.options.columns)
        )
        if both := set(rows) & set(columns):
            raise UserError(f"'{both.pop()}' is in both --rows and --columns.")
        columns = columns or self._usual_columns(rows)
        # Every axis that varies must be shown, unless the shown axes already determine it.
        # The run comes last, so that it is shown only if nothing else tells the cells apart.
        for axis in sorted(dict.fromkeys([*self._swept, *self.axes]), key=lambda a: a == "run"):
            shown = rows + columns
            if axis in self.varying and axis not in shown and not self._is_implied(axis, shown):
                rows.append(axis)
        unused = [axis for axis in (*self._method_axes, "dataset") if axis not in columns]
        return columns, rows or unused[:1]

    def _usual_columns(self, rows: list[str]) -> list[str]:
        """Choose the default columns: degradations, or else datasets, or else the last axis."""
        levels = sorted((a for a in self.axes if a.startswith("degrade")), reverse=True)
        return self._needed(levels, rows) or self._dataset_columns(rows) or self._last_axis(rows)

    def _needed(self, axes: Sequence[str], rows: list[str]) -> list[str]:
        """Return the given axes that vary and that neither the rows nor earlier axes imply."""
        needed: list[str] = []
        for axis in axes:
            if (
                axis in self.varying
                and axis not in rows
                and not self._is_implied(axis, rows + needed)
            ):
                needed.append(axis)
        return sorted(needed, key=self.axes.index)

    def _dataset_columns(self, rows: list[str]) -> list[str]:
        """Return column axes for the datasets and their protocols, or for the runs' protocols."""
        datasets = self._needed(DATASET_AXES, rows)
        if "protocol" in (*rows, *self._swept) or self._is_implied("protocol", datasets):
            return datasets
        if datasets or ("dataset" in self._swept and "dataset" not in rows):
            return [*(datasets or ["dataset"]), "protocol"]
        return ["protocol"] if len(self.runs) > 1 and not rows else []

    def _last_axis(self, rows: list[str]) -> list[str]:
        """Return the grid's last free axis for the columns.

        If the grid only lists methods, the methods form the rows and the dataset is the column.
        Methods that sweep different parameters form rows too, so that no baseline stands under a
        value that it does not have.
        """
        free = [axis for axis in self._swept or self._method_axes if axis not in rows]
        free = [axis for axis in free if axis in self.varying or not changes_test_images(axis)]
        partial = {axis for run in self.runs for axis in run.manifest.partial_axes}
        uneven = [a for a in free if a in partial and (None,) in self.places([a])]
        kinds = tuple(axis.partition(".")[0] for axis in uneven if axis not in self.pinned)
        free = [axis for axis in free if axis not in self.pinned and not axis.startswith(kinds)]
        if self._swept and not rows and len(free) < 2 and not any(map(changes_test_images, free)):
            return ["dataset"]
        return free[-1:] or [axis for axis in self.axes if axis not in rows][:1]

    def _is_implied(self, axis: str, shown: list[str]) -> bool:
        """Say whether cells that agree on the relevant shown axes also agree on this axis."""
        deciding = self._deciding(axis, shown)
        return len(self.places([*deciding, axis])) == len(self.places(deciding))

    def _deciding(self, axis: str, shown: list[str]) -> list[str]:
        """Return the shown axes that are allowed to determine this axis, so that it is hidden."""
        datasets = [each for each in shown if each in DATASET_AXES]
        if axis == "run":
            return shown
        if axis == "protocol":
            return datasets
        if axis == "dataset":
            return [each for each in datasets if (None,) not in self.places([each])]
        if axis == "degrade":  # The caption can name a single kind of degradation.
            kinds = {entry.names[axis] for entry in self.entries if entry.result.cell.degrade}
            return [each for each in shown if each.startswith("degrade.") and len(kinds) == 1]
        if axis in self.pinned:  # A note then says which methods have the value.
            return [each for each in shown if each == axis.partition(".")[0]]
        if axis in LEARNER_KINDS and axis not in self._swept and len(self.runs) == 1:
            # A note then names each method's learner.
            shows_data = any(map(changes_test_images, shown))
            return [each for each in shown if each == "descriptor" and shows_data]
        return []

    def _axis(self, name: str) -> str:
        """Return the axis that the user means by a full or a short name."""
        for axis in self.axes:
            if normalised_name(name) in (normalised_name(axis), normalised_name(short(axis))):
                return axis
        raise UserError(f"'{name}' is not an axis of this table. {suggestion(name, self.axes)}")
