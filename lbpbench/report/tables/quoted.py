"""Rows of scores that are quoted from other papers.

Those scores came from other splits, so the rows are marked as quoted and never count as the best.
"""

from dataclasses import dataclass
from itertools import product

from lbpbench.core.registry import changes_test_images, normalised_name
from lbpbench.report.entries import Entry
from lbpbench.report.layout import Layout
from lbpbench.report.names import Label
from lbpbench.report.tables.grid import Grid
from lbpbench.tasks.metrics import Metric


@dataclass(frozen=True)
class QuotedRow:
    """A method from another paper, with its score in each column, or None where it has none."""

    name: str
    figures: list[str | None]

    @property
    def mean(self) -> float | None:
        """The mean over the columns, or None if any column has no score."""
        means = [float(figure.partition("±")[0]) for figure in self.figures if figure]
        return sum(means) / len(means) if len(means) == len(self.figures) else None


def quoted_rows(grid: Grid, metric: Metric) -> tuple[list[QuotedRow], list[str]]:
    """Return the quoted rows of a table, and a note that gives the source of each one.

    Quoted rows fit only a table whose rows are methods and whose columns are data. For any other
    table, no rows are returned, and the notes give the scores instead.
    """
    layout, rows, remarks = grid.layout, [], []
    fits = grid.has_data_across and not any(map(changes_test_images, layout.row_axes))
    wanted = _quoted_scores(layout, metric)
    for (name, source), found in wanted.items():
        label = layout.label(name)
        has_namesake = sum(name == other for other, _ in wanted) > 1
        remark = f"{label}: quoted from {source}, and not run on these splits"
        if fits:
            figures = [next((found[e] for e in each if e in found), None) for each in grid.columns]
            mark = f" (quoted from {source})" if has_namesake else " (quoted)"
            latex = isinstance(label, Label) and not has_namesake and label.latex + mark
            rows.append(QuotedRow(Label.of(label + mark, latex or None), figures))
        else:
            axes = [a for a in layout.shown_axes if changes_test_images(a)] or ["dataset"]
            places = {layout.describe(entry, axes): figure for entry, figure in found.items()}
            remark += ": " + ", ".join(f"{figure} on {place}" for place, figure in places.items())
        remarks.append(f"{remark}.")
    return rows, remarks


def quoted_names(layout: Layout) -> list[str]:
    """Return the names of the quoted rows that have a score for a layout's cells."""
    if layout.options.ranks or layout.options.against:
        return []
    tasks = dict.fromkeys(entry.result.task for entry in layout.entries)
    asked = layout.options.measure
    metrics = (m for t in tasks for m in ([t.metric(asked)] if asked else t.metrics) if m)
    return list(
        dict.fromkeys(name for metric in metrics for name, _ in _quoted_scores(layout, metric))
    )


def _quoted_scores(layout: Layout, metric: Metric) -> dict[tuple[str, str], dict[Entry, str]]:
    """Return the quoted score that goes with each cell, by the quoted row's name and source.

    If `--only` selects methods, a quoted row is kept only if `--only` names that row too.
    """
    selects_methods = not all(map(changes_test_images, layout.wanted))
    chosen = set(map(normalised_name, layout.options.only))
    rows = dict[tuple[str, str], dict[Entry, str]]()
    for run in layout.runs:
        # A cell that two runs share is only one entry, so scores are matched to cells by data.
        figures = {(r.entry.data, str(r.cell.degrade)): r.entry.quoted for r in run.results}
        for (name, row), entry in product(run.manifest.quoted.items(), layout.entries):
            result = entry.result
            is_named = chosen & {normalised_name(name), normalised_name(layout.label(name))}
            figure = figures.get((result.entry.data, str(result.cell.degrade)), {}).get(name)
            own = result.task.metric(row["measure"])
            is_same_metric = own and own.for_result(result).name == metric.for_result(result).name
            if figure and is_same_metric and (is_named or not selects_methods):
                rows.setdefault((name, row["source"]), {})[entry] = figure
    return rows
