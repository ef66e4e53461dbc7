"""Placing a layout's cells in rows and columns, and finding the best cells."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

from lbpbench.core.registry import changes_test_images, is_dataset_axis
from lbpbench.report.arrangement import DATASET_AXES
from lbpbench.report.entries import Entry, Place
from lbpbench.report.layout import Layout
from lbpbench.report.names import joined

K = TypeVar("K")


class Grid:
    """The cells of a layout, placed in rows and columns.

    Attributes
    ----------
    rows : dict of Place to list
        For each row, the entry in each column, or None where the row has a gap.
    columns : list of list of Entry
        The entries of each column, without gaps.
    headings : list of str
        The heading of each column.
    remarks : list of str
        Notes about methods that have one score for all the columns.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, axes = layout, layout.column_axes
        cells = {place: dict[Place, Entry]() for place in layout.places(layout.row_axes)}
        for entry in layout.entries:
            cells[entry.place(layout.row_axes)][entry.place(axes)] = entry
        assert sum(map(len, cells.values())) == len(layout.entries), "one cell would hide another"
        nowhere, self.remarks = (None,) * len(axes), list[str]()
        columns = [place for place in layout.places(axes) if place != nowhere]
        for row in cells.values():
            has_no_column = list(row) == [nowhere] and columns
            # A method that the column axes do not affect, such as MR8, goes in the first column.
            if has_no_column and set(axes) <= set(row[nowhere].result.entry.unaffected):
                name = layout.describe(row[nowhere], layout.row_axes)
                axis = layout.heading(axes[0])
                self.remarks.append(f"{name} has one figure, whatever the {axis}.")
                row[columns[0]] = row.pop(nowhere)
        if any(nowhere in row for row in cells.values()):
            columns.append(nowhere)
        self.rows = {place: list(map(row.get, columns)) for place, row in cells.items()}
        self.columns = [list(filter(None, each)) for each in zip(*self.rows.values(), strict=True)]
        self.headings = list(map(self._heading, columns, self.columns))

    @property
    def has_data_across(self) -> bool:
        """Whether the columns differ only in their data: dataset, protocol or degradation."""
        return all(map(changes_test_images, self.layout.column_axes))

    @property
    def has_datasets_across(self) -> bool:
        """Whether the columns are datasets, possibly with their protocols."""
        axes = self.layout.column_axes
        return all(map(is_dataset_axis, axes)) and any(axis in DATASET_AXES for axis in axes)

    def best(self, means: Mapping[Entry, float], decimals: int) -> set[Entry]:
        """Return the cells to show in bold, given a score for each cell where higher is better.

        By default, the cells of each row are compared. The cells of each column are compared
        instead if the columns hold different data, or if there is only one column. The scores are
        first rounded to `decimals` places.
        """
        layout, asked = self.layout, self.layout.options.bold
        by_column = len(self.columns) == 1 or any(map(changes_test_images, layout.column_axes))
        ways = {
            "row": [list(filter(None, row)) for row in self.rows.values()],
            "column": self.columns,
        }
        rivals: dict[Hashable, dict[Entry, float]] = {}
        for number, line in enumerate(ways.get(asked or ("column" if by_column else "row"), [])):
            for entry in line:
                # Without --bold, only cells with the same images and splits are compared.
                protocol = entry.result.entry.whole_names["protocol"]
                dataset = entry.place([a for a in layout.dataset_axes if a.startswith("dataset")])
                data = asked or (dataset, protocol, entry.level)
                rivals.setdefault((number, data), {})[entry] = means[entry]
        return {e for each in rivals.values() for e in highest(each, decimals)}

    def _heading(self, place: Place, entries: list[Entry]) -> str:
        layout = self.layout
        if set(layout.column_axes) - {"protocol"} <= set(DATASET_AXES) and self.has_datasets_across:
            named = (
                layout.dataset_with_protocol if "protocol" in layout.column_axes else layout.dataset
            )
            if len(names := set(map(named, entries))) == 1:
                return names.pop()
        if (
            all(a.startswith("degrade") for a in layout.column_axes)
            and not entries[0].result.cell.degrade
        ):
            return layout.label(entries[0].level)
        pairs = zip(layout.column_axes, place, strict=True)
        return joined(layout.value(axis, name) for axis, name in pairs if name) or "default"


def highest(rivals: Mapping[K, float], decimals: int) -> list[K]:
    """Return the keys with the highest value, after rounding the values as they are printed.

    A single value has nothing to be compared with, so it does not count as the highest.

    Examples
    --------
    >>> highest({"lbp": 90.0, "ltp": 95.01, "clbp": 95.04}, decimals=1)
    ['ltp', 'clbp']
    >>> highest({"lbp": 90.0}, decimals=1)
    []
    """
    shown = {key: round(value, decimals) for key, value in rivals.items()}
    return [key for key in shown if len(shown) > 1 and shown[key] == max(shown.values())]
