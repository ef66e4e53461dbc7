"""The main tables, which show each cell's score in its row and column."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lbpbench.core.registry import changes_test_images
from lbpbench.errors import UserError
from lbpbench.report.entries import Entry, Place
from lbpbench.report.layout import Layout
from lbpbench.report.tables.grid import Grid, highest
from lbpbench.report.tables.notes import notes
from lbpbench.report.tables.quoted import quoted_rows
from lbpbench.report.tables.table import Figure, Table, figure, signed
from lbpbench.results.records import CellRecord
from lbpbench.tasks.metrics import Metric, Summary, Unit

Column = list[Figure]
Row = tuple[list[str], list[Figure]]


def tables(layout: Layout) -> list[Table]:
    """Return a table for each part of the layout and each metric."""
    if layout.is_by_class:
        return [_with_chosen_deviations(layout, _class_table(layout, _metrics(layout)[0]))]
    if layout.options.published and not any(e.result.entry.published for e in layout.entries):
        raise UserError(
            f"--published: {layout.title} has no published figure for any of these cells. "
            "They come from the config, and an override that changes the experiment drops them."
        )
    made: list[Table] = []
    for part in layout.parts():
        metrics = _metrics(part)
        is_narrow = len(metrics) > 1 and len(Grid(part).columns) == 1
        if is_narrow and part.entries[0].result.task.shows_metrics_side_by_side:
            made.append(_side_by_side(part, metrics))
        else:
            made += [_table(part, metric, _shows_published(part, metric)) for metric in metrics]
    return [_with_chosen_deviations(layout, table) for table in made]


def _with_chosen_deviations(layout: Layout, table: Table) -> Table:
    """Remove the standard deviations from a table if the options leave them out."""
    if layout.options.deviations:
        return table
    rows = [
        (stub, [replace(each, text=each.text.partition("±")[0]) for each in figures])
        for stub, figures in table.rows
    ]
    return replace(table, rows=rows)


def _side_by_side(layout: Layout, metrics: list[Metric]) -> Table:
    """Return one table with a column for each metric, for a layout with one column of scores."""
    # The metrics' tables need the same stub columns, or their rows could not be merged.
    has_line_names = any(_shows_published(layout, metric) for metric in metrics)
    each = [_table(layout, metric, has_line_names) for metric in metrics]
    first, merged = each[0], dict[tuple[str, ...], Row]()
    for number, table in enumerate(each):
        for key, (stub, (value, *rest)) in zip(_row_keys(table), table.rows, strict=True):
            merged.setdefault(key, (stub, [Figure("-")] * len(each) + rest))[1][number] = value
    task = layout.entries[0].result.task
    title = caption(
        layout, task.name + (" measures in %" if metrics[0].is_percent else ""), metrics
    )
    if not layout.subject:
        title += f"; {first.columns[0]}"
    remarks = list(dict.fromkeys(note for table in each for note in table.notes))
    headings = [metric.heading or metric.name for metric in metrics]
    columns = [*headings, *first.columns[1:]]
    return replace(first, title=title, columns=columns, rows=list(merged.values()), notes=remarks)


def _row_keys(table: Table) -> Iterator[tuple[str, ...]]:
    """Yield a key for each line. A continuation line has no name, so it takes its row's name."""
    name: list[str] = []
    for stub, _ in table.rows:
        name = stub if stub[0] else name
        yield *name, *stub


def _metrics(layout: Layout) -> list[Metric]:
    """Return the metric that was asked for, or else those that the task shows by default."""
    results = [entry.result for entry in layout.entries]
    asked = results[0].task.metric(layout.options.measure or "")
    return [asked] if asked else results[0].task.table_metrics(results)


def caption(layout: Layout, what: str, metrics: Sequence[Metric]) -> str:
    """Return a table's title, which says what the scores are and what all the cells share.

    `what` is the phrase for the scores, such as `accuracy in %`.
    """
    counts = {len(entry.result.dataset.splits) for entry in layout.entries}
    noun = "images" if all(e.result.dataset.is_within_images for e in layout.entries) else "splits"
    over = f"{max(counts)} {noun}" if len(counts) == 1 else f"the {noun}"
    summary = "mean±std" if layout.options.deviations else "mean"
    pooled = [metric.is_pooled(entry.result) for entry in layout.entries for metric in metrics]
    if any(pooled) and metrics[0].by_class:
        over = "the splits that test the class"
    elif all(pooled):
        summary = "pooled"
    elif any(pooled):
        over += ", or pooled"
    if max(counts) > 1:
        what += f", {summary} over {over}"
    parts = [
        f"{layout.title}: {what}",
        layout.subject,
        layout.shared_method(),
        layout.degradation(),
    ]
    return "; ".join(filter(None, parts))


def _shows_published(layout: Layout, metric: Metric) -> bool:
    return layout.options.published and metric is layout.entries[0].result.task.main_metric


def _table(layout: Layout, metric: Metric, has_line_names: bool) -> Table:
    """Return one metric's table. With `has_line_names`, a column says which lines are published."""
    grid = Grid(layout)
    figures = {entry: metric.summary(entry.result) for entry in layout.entries}
    lines, remarks = _lines(grid, metric, figures)
    further = _further_columns(grid, metric, {entry: mean for entry, (mean, _) in figures.items()})
    if layout.options.time:
        remarks.append("ms: median time for one image's features on one core, without decoding.")
    rows = []
    stubs = [*map(layout.heading, layout.row_axes), *([""] if has_line_names else [])]
    for number, (place, cells) in enumerate(grid.rows.items()):
        is_published = any(entry and entry.result.entry.published for entry in cells)
        for line, show in lines.items():
            if line in ("published", "difference") and not is_published:
                continue
            stub = [layout.label(name) if line == "ours" else "" for name in place]
            row = [show(entry) if entry else Figure("-") for entry in cells]
            row += [column[number] if line == "ours" else Figure("") for _, column in further]
            rows.append(([*stub, line] if has_line_names else stub, row))
    quoted, sources = quoted_rows(grid, metric)
    for each in quoted:
        mean = None if each.mean is None else figure(each.mean, None, layout.decimals(metric))
        texts = [*each.figures, *(mean if name == "mean" else None for name, _ in further)]
        rows.append(([each.name, *[""] * len(stubs[1:])], [Figure(text or "-") for text in texts]))
    headings = [*grid.headings, *(heading for heading, _ in further)]
    remarks = [*grid.remarks, *remarks, *sources, *notes(layout)]
    title = caption(layout, metric.phrase + metric.unit.value, [metric])
    subject = "; ".join(filter(None, [layout.title, layout.subject]))
    return Table(title, stubs, headings, rows, remarks, len(further), subject)


def _lines(
    grid: Grid, metric: Metric, figures: dict[Entry, Summary]
) -> tuple[dict[str, Callable[[Entry], Figure]], list[str]]:
    """Return the lines of a row, and notes that explain those lines.

    The lines are the score, and possibly its interval, the published score and the difference. Each
    line's name maps to a function that formats a cell for that line.
    """
    layout, decimals, remarks = grid.layout, grid.layout.decimals(metric), []
    best = grid.best({entry: metric.sign * mean for entry, (mean, _) in figures.items()}, decimals)
    lines: dict[str, Callable[[Entry], Figure]] = {
        "ours": lambda entry: Figure(
            figure(*figures[entry], layout.decimals(metric, entry)), entry in best
        )
    }
    intervals = {entry: metric.interval(entry.result) for entry in layout.entries}
    if any(intervals.values()) and layout.options.intervals is not False:
        lines["interval"] = lambda entry: Figure(_interval_text(intervals[entry], decimals))
        remarks.append("In brackets: the 95% interval for new images of this kind.")
    if _shows_published(layout, metric):
        lines["published"] = lambda entry: Figure(entry.result.entry.published or "-")
        lines["difference"] = lambda entry: Figure(_difference_text(entry, decimals))
        remarks += [f"Published: {c}" for run in layout.runs if (c := run.manifest.citation)]
    if any(metric.is_pooled(entry.result) for entry in layout.entries):
        remarks.append(layout.entries[0].result.task.pooling_note)
    return lines, remarks


def _further_columns(
    grid: Grid, metric: Metric, means: dict[Entry, float]
) -> list[tuple[str, Column]]:
    """Return the extra columns that follow the scores: the mean, the length and the time."""
    options, further = grid.layout.options, []
    is_one_metric = len({metric.for_result(entry.result).name for entry in means}) == 1
    # Errors in the target's units are not averaged, because the units differ between datasets.
    can_average = is_one_metric and metric.unit is not Unit.TARGET
    is_usual = grid.has_datasets_across and len(grid.columns) > 1 and can_average
    has_whole_row = any(all(row) for row in grid.rows.values())
    if options.mean or (is_usual and has_whole_row and options.mean is None):
        further.append(("mean", _means(grid, metric, means)))
    if options.length:
        further += _costs("length", grid, lambda record: f"{record.length:,}")
    if options.time:
        further += _costs("ms", grid, lambda record: f"{record.milliseconds:.2f}")
    return further


def _interval_text(interval: tuple[float, float] | None, decimals: int) -> str:
    """Format an interval, rounded outwards to at most the one decimal that can be trusted."""
    if not interval:
        return "-"
    decimals = min(decimals, 1)
    low = math.floor(interval[0] * 10**decimals)
    high = math.ceil(interval[1] * 10**decimals)
    return f"({low / 10**decimals:.{decimals}f} to {high / 10**decimals:.{decimals}f})"


def _difference_text(entry: Entry, decimals: int) -> str:
    """Format the difference between a cell's score and the published score."""
    published = entry.result.published_mean
    return "-" if published is None else signed(entry.result.mean - published, decimals)


def _means(grid: Grid, metric: Metric, means: dict[Entry, float]) -> Column:
    """Return the column of row means. Columns count equally, and a row with a gap has no mean."""
    layout, rivals = grid.layout, dict[Place, dict[Place, float]]()
    for place, row in grid.rows.items():
        if len(entries := list(filter(None, row))) == len(row):
            data = entries[0].place(list(filter(changes_test_images, layout.row_axes)))
            rivals.setdefault(data, {})[place] = float(np.mean([means[e] for e in entries]))
    decimals, column = layout.decimals(metric), dict[Place, Figure]()
    for each in rivals.values():
        signed_scores = {place: metric.sign * mean for place, mean in each.items()}
        best = highest(signed_scores, decimals) if layout.options.bold in (None, "column") else []
        column |= {p: Figure(figure(mean, None, decimals), p in best) for p, mean in each.items()}
    return [column.get(place, Figure("-")) for place in grid.rows]


def _costs(name: str, grid: Grid, show: Callable[[CellRecord], str]) -> list[tuple[str, Column]]:
    """Return one column of costs if each row has a single cost, or else one per score column."""
    texts = [[show(e.result.cell) if e else "-" for e in row] for row in grid.rows.values()]
    distinct = [set(row) - {"-"} for row in texts]
    if all(len(values) == 1 for values in distinct):
        return [(name, [Figure(values.pop()) for values in distinct])]
    return [
        (f"{heading} {name}", [Figure(row[k]) for row in texts])
        for k, heading in enumerate(grid.headings)
    ]


def _class_table(layout: Layout, metric: Metric) -> Table:
    """Return a table with a row for each class and a column for each cell."""
    assert metric.by_class
    by_class, rows = [metric.by_class(entry.result) for entry in layout.entries], []
    for name in dict.fromkeys(name for figures in by_class for name in figures):
        texts = [figure(*r[name], layout.decimals(metric)) if name in r else "-" for r in by_class]
        rows.append(([name], list(map(Figure, texts))))
    title = caption(layout, metric.phrase + metric.unit.value, [metric])
    return Table(title, ["class"], list(map(layout.describe, layout.entries)), rows, notes(layout))
