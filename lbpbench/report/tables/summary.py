"""The tables of figures: by row and column for people, and a row for each cell for programs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lbpbench.core.registry import DATA_KINDS, METHOD_KINDS
from lbpbench.errors import UserError
from lbpbench.report.layout import Entry, Layout, Place
from lbpbench.report.measures import (
    MEASURES,
    bounds,
    by_split,
    guess,
    pooled,
    recalls,
    summary,
    uneven,
)
from lbpbench.report.tables.notes import notes
from lbpbench.report.tables.records import Records
from lbpbench.report.tables.table import Figure, Table, figure, signed
from lbpbench.results.records import CellRecord
from lbpbench.results.runs import Result

Grid = dict[Place, list[Entry | None]]


def tables(layout: Layout) -> list[Table]:
    """The measure asked for; else accuracy, with balanced accuracy too where classes are uneven."""
    measure = layout.options.measure
    if measure == "recall":
        return [_recall_table(layout)]
    if layout.options.published and not any(e.result.entry.published for e in layout.entries):
        raise UserError(
            f"--published: {layout.title} has no published figure for any of these cells. "
            "They come from the config, and an override that changes the experiment drops them."
        )
    if layout.options.published and measure not in (None, "accuracy"):
        raise UserError("--published compares accuracies, so it goes with no other --measure.")
    shown = [measure or "accuracy"]
    if not measure and any(uneven(entry.result) for entry in layout.entries):
        shown.append("balanced-accuracy")
    return [_table(layout, each) for each in shown]


def caption(layout: Layout, measure: str) -> str:
    counts = {len(entry.result.dataset.splits) for entry in layout.entries}
    over = f"{max(counts)} splits" if len(counts) == 1 else "the splits"
    if measure != MEASURES["accuracy"] and any(pooled(entry.result) for entry in layout.entries):
        over = "the splits that test the class" if measure == "Recall" else f"{over}, or pooled"
    shown, first = layout.shown_axes, layout.entries[0]
    methods = [axis for axis in first.names if axis.startswith(METHOD_KINDS) and axis not in shown]
    fixed = ", ".join(
        f"{layout.heading(axis)}=" * ("." in axis) + layout.label(first.names[axis])
        for axis in methods
    )
    what = f"{measure} in %" + (f", mean±std over {over}" if max(counts) > 1 else "")
    return f"{layout.title}: {what[0].lower()}{what[1:]}" + (f"; {fixed}" if fixed else "")


def _table(layout: Layout, measure: str) -> Table:
    options, (columns, grid, remarks) = layout.options, _grid(layout)
    figures = {entry: summary(by_split(entry.result, measure)) for entry in layout.entries}
    best = _best(layout, grid, {entry: mean for entry, (mean, _) in figures.items()})
    lines: dict[str, Callable[[Entry], Figure]] = {
        "ours": lambda entry: Figure(figure(*figures[entry], options.decimals), entry in best)
    }
    intervals = {entry: bounds(entry.result, measure) for entry in layout.entries}
    if any(intervals.values()):
        lines["interval"] = lambda entry: Figure(_span(intervals[entry], options.decimals))
        remarks.append("In brackets: the 95% interval for new images of this kind.")
    if options.published and measure == "accuracy":
        lines["published"] = lambda entry: Figure(entry.result.entry.published or "-")
        lines["difference"] = lambda entry: Figure(_gap(entry.result, options.decimals))
        remarks += [f"Published: {c}" for run in layout.runs if (c := run.manifest.citation)]
    if measure != "accuracy" and any(pooled(entry.result) for entry in layout.entries):
        remarks.append(
            "Where a split does not test every class, all splits are pooled into one figure."
        )
    costs: dict[str, list[str]] = {}
    if options.length:
        costs |= _cost_columns("length", columns, grid, lambda record: f"{record.length:,}")
    if options.time:
        costs |= _cost_columns("ms", columns, grid, lambda record: f"{record.milliseconds:.2f}")
        remarks.append("ms: median time for one image's features on one core, decoding apart.")
    rows = []
    for number, (place, cells) in enumerate(grid.items()):
        for line, show in lines.items():
            stub = [layout.label(name) if line == "ours" else "" for name in place]
            row = [show(entry) if entry else Figure("-") for entry in cells]
            row += [Figure(texts[number] if line == "ours" else "") for texts in costs.values()]
            rows.append((stub + ([line] if "published" in lines else []), row))
    stubs = [layout.heading(axis) for axis in layout.row_axes] + (
        [""] if "published" in lines else []
    )
    return Table(
        caption(layout, MEASURES[measure]), stubs, [*columns, *costs], rows, remarks + notes(layout)
    )


def _span(interval: tuple[float, float] | None, decimals: int) -> str:
    """Rounded outwards, and no finer than it can be trusted."""
    if not interval:
        return "-"
    decimals = min(decimals, 1)
    low, high = math.floor(interval[0] * 10**decimals), math.ceil(interval[1] * 10**decimals)
    return f"({low / 10**decimals:.{decimals}f} to {high / 10**decimals:.{decimals}f})"


def _grid(layout: Layout) -> tuple[list[str], Grid, list[str]]:
    """The columns' headings, the rows, and remarks on the cells that belong to no column."""
    axes = layout.column_axes
    cells = {place: dict[Place, Entry]() for place in layout.places(layout.row_axes)}
    for entry in layout.entries:
        cells[entry.place(layout.row_axes)][entry.place(axes)] = entry
    assert sum(map(len, cells.values())) == len(layout.entries), "one cell would hide another"
    nowhere, remarks = (None,) * len(axes), []
    columns = [place for place in layout.places(axes) if place != nowhere]
    for row in cells.values():
        alone = list(row) == [nowhere] and columns
        if alone and set(axes) <= set(row[nowhere].result.entry.unaffected):  # as MR8 is
            name = layout.describe(row[nowhere], layout.row_axes)
            remarks.append(f"{name} has one figure, whatever the {layout.heading(axes[0])}.")
            row[columns[0]] = row.pop(nowhere)
    columns += [nowhere] * any(nowhere in row for row in cells.values())
    headings = [
        " / ".join(layout.value(a, name) for a, name in zip(axes, column, strict=True) if name)
        or "default"
        for column in columns
    ]
    return headings, {place: list(map(row.get, columns)) for place, row in cells.items()}, remarks


def _best(layout: Layout, grid: Grid, means: dict[Entry, float]) -> set[Entry]:
    """By default in each row, unless the columns hold different data or there is only one."""
    rows = list(grid.values())
    by_column = len(rows[0]) == 1 or any(axis.startswith(DATA_KINDS) for axis in layout.column_axes)
    way = layout.options.bold or ("column" if by_column else "row")
    lines = {"row": rows, "column": list(map(list, zip(*rows, strict=True))), "none": []}[way]
    rivals: dict[object, dict[Entry, float]] = {}
    for number, line in enumerate(lines):
        for entry in filter(None, line):
            # Unless asked, only cells that met the same splits compete. They do so as printed.
            data = layout.options.bold or (
                entry.place(layout.axes_of("dataset")),
                entry.result.entry.whole_names["protocol"],
            )
            rivals.setdefault((number, data), {})[entry] = round(
                means[entry], layout.options.decimals
            )
    best = set()
    for shown in rivals.values():
        best |= {entry for entry in shown if len(shown) > 1 and shown[entry] == max(shown.values())}
    return best


def _cost_columns(
    name: str, columns: list[str], grid: Grid, show: Callable[[CellRecord], str]
) -> dict[str, list[str]]:
    """One column if each row has one value, and otherwise one for each column of figures."""
    texts = [[show(e.result.cell) if e else "-" for e in row] for row in grid.values()]
    distinct = [set(row) - {"-"} for row in texts]
    if all(len(values) == 1 for values in distinct):
        return {name: [values.pop() for values in distinct]}
    return {f"{column} {name}": [row[k] for row in texts] for k, column in enumerate(columns)}


def _published_mean(result: Result) -> float | None:
    published = result.entry.published
    return float(published.partition("±")[0]) if published else None


def _gap(result: Result, decimals: int) -> str:
    published = _published_mean(result)
    return "-" if published is None else signed(result.mean - published, decimals)


def records(layout: Layout) -> Records:
    """A row for each cell, in grid order, or for each of its classes. Nothing is rounded."""
    rows, measure = [], layout.options.measure or "accuracy"
    for entry in layout.entries:
        result, names = entry.result, identity(layout, entry)
        origin = {
            "splits": len(result.dataset.splits),
            "length": result.cell.length,
            **({"milliseconds": result.cell.milliseconds} if layout.options.time else {}),
            "notes": " ".join(result.dataset.notes),
        }
        if measure == "recall":
            for name, (mean, std) in _recall_by_class(result).items():
                rows.append(names | {"class": name, "mean": mean, "std": std} | origin)
            continue
        mean, std = summary(by_split(result, measure))
        row = names | {"measure": measure, "mean": mean, "std": std}
        row["balanced_accuracy"] = summary(by_split(result, "balanced-accuracy"))[0]
        if layout.options.published:
            published = _published_mean(result)
            row |= {"published": published, "difference": published and result.mean - published}
        if interval := bounds(result, measure):
            origin |= {"low": interval[0], "high": interval[1], "guess": guess(result)[1]}
        rows.append(row | origin)
    return rows


def identity(layout: Layout, entry: Entry) -> dict[str, Any]:
    """The columns that say which cell a row of CSV is about."""
    return {axis: entry.names.get(axis) for axis in layout.axes}


def _recall_table(layout: Layout) -> Table:
    by_class = [_recall_by_class(entry.result) for entry in layout.entries]
    rows = []
    for name in dict.fromkeys(name for recall in by_class for name in recall):
        texts = [figure(*r[name], layout.options.decimals) if name in r else "-" for r in by_class]
        rows.append(([name], list(map(Figure, texts))))
    columns = [layout.describe(entry) for entry in layout.entries]
    return Table(caption(layout, "Recall"), ["class"], columns, rows, notes(layout))


def _recall_by_class(result: Result) -> dict[str, tuple[float, float | None]]:
    tested = (values[~np.isnan(values)] for values in recalls(result).T)
    pairs = zip(result.dataset.classes, tested, strict=True)
    return {name: summary(values) for name, values in pairs if len(values)}
