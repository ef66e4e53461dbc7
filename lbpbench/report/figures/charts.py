"""The report's charts of scores by split and of neighbourhoods."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lbpbench.core.plotting import (
    COLOURS,
    all_shortened,
    draw_neighbourhood,
    shortened,
)
from lbpbench.report.entries import Entry, grouped
from lbpbench.report.layout import Layout
from lbpbench.tasks.metrics import Metric

# A chart with more items than this is unreadable, so it shows only the best or the first items.
MOST_CELLS, MOST_SHAPES = 60, 40


def _best(entries: list[Entry], most: int) -> list[Entry]:
    """Return at most `most` entries with the best means, in their original order."""
    kept = set(sorted(entries, key=lambda entry: -entry.merit)[:most])
    return [entry for entry in entries if entry in kept]


def splits(layout: Layout) -> Iterator[tuple[str, Figure]]:
    """Yield the title of each main metric, with a chart of that metric in every split."""
    by_metric = grouped(layout.entries, lambda entry: entry.result.task.own_metric(entry.result))
    for metric, entries in by_metric.items():
        yield metric.title, _splits(layout, metric, entries)


def _splits(layout: Layout, metric: Metric, all_entries: list[Entry]) -> Figure:
    """Draw a dot for each split, and a bar at the mean."""
    entries = _best(all_entries, MOST_CELLS)
    figure = Figure((8, 1.1 + 0.24 * len(entries)))
    axes = figure.subplots()
    for row, entry in enumerate(entries):
        values = metric.by_split(entry.result)
        rows = row + (np.linspace(-0.18, 0.18, len(values)) if len(values) > 1 else np.zeros(1))
        dots = axes.scatter(values, rows, 14, COLOURS[0], alpha=0.7, linewidths=0)
        bar = axes.scatter(entry.result.mean, row, 150, COLOURS[1], marker="|")
    axes.set_yticks(range(len(entries)), all_shortened(map(layout.describe, entries), 50))
    axes.set(ylim=(len(entries) - 0.4, -0.6), xlabel=metric.axis_label)
    axes.grid(color="#eeeeee")
    axes.set_title(shortened(layout.degradation(), 80))
    axes.set_axisbelow(True)
    part = f"The best {len(entries)} cells" if len(entries) < len(all_entries) else None
    figure.legend(
        [dots, bar],
        ["one split", "mean"],
        loc="outside upper right",
        ncols=2,
        frameon=False,
        title=part,
    )
    return figure


def neighbourhoods(layout: Layout) -> Figure | None:
    """Draw each distinct neighbourhood once, under the names of the descriptors that use it.

    Return None if no descriptor has a neighbourhood.
    """
    users: dict[str, tuple[Any, list[Entry]]] = {}
    for entry in layout.entries:
        for scales in filter(None, entry.result.cell.neighbourhoods):
            users.setdefault(str(scales), (scales, []))[1].append(entry)
    shapes = list(users.values())[:MOST_SHAPES]
    if not shapes:
        return None
    across = min(len(shapes), 4)
    down = -(-len(shapes) // across)
    figure = Figure((2.4 * across, 3 * down))
    own_axes = layout.axes_of("descriptor")
    for k, (scales, entries) in enumerate(shapes):
        axes = figure.add_subplot(down, across, k + 1)
        draw_neighbourhood(axes, scales)
        # Without this anchor, the layout would centre the square and clip a long title.
        axes.set_anchor("S")
        names = (dict.fromkeys(layout.describe(e, [axis]) for e in entries) for axis in own_axes)
        lines = (shortened(", ".join(filter(None, listed)), 60) for listed in names)
        axes.set_title("\n".join(textwrap.fill(line, 32) for line in lines if line))
    return figure
