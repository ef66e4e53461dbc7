"""The chart of each method's score against its number of features and its computing time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from lbpbench.core.arrays import Array
from lbpbench.core.plotting import COLOURS, series_style, shortened
from lbpbench.report.figures.panels import (
    MOST_LINES,
    NARROW,
    figure_width,
    legend_columns,
    legend_names,
)
from lbpbench.report.layout import Layout
from lbpbench.report.scores import Scores

MOST_METHODS = 60


def costs(layout: Layout) -> Figure | None:
    """Draw each method's score against its number of features and against its time per image.

    With several datasets, each score is the mean over the datasets, so all must use the same
    metric. Return None if they do not, or if there are fewer than two methods.
    """
    scores = Scores.of(layout)
    if len(scores.methods) < 2 or len(scores.metrics) > 1:
        return None
    [metric], means = scores.metrics, scores.figures.mean(axis=0)
    kept = np.sort(np.argsort(-metric.sign * means, kind="stable")[:MOST_METHODS])
    width = figure_width(layout)
    names = legend_names([scores.methods[k] for k in kept], width)
    is_numbered = len(kept) > MOST_LINES
    columns = legend_columns(names, width)
    styles = [] if is_numbered else [layout.styles.number(scores.entries[k][0]) for k in kept]
    height = 4 if is_numbered or width <= NARROW else 3
    figure = Figure((width, height + 0.2 * (len(kept) / columns + 1)))
    left, right = figure.subplots(*((2, 1) if width <= NARROW else (1, 2)), sharey=True)
    for axes, field in (left, "length"), (right, "milliseconds"):
        spent = [[getattr(entry.result.cell, field) for entry in scores.entries[k]] for k in kept]
        _draw(axes, np.array([np.mean(each) for each in spent]), means[kept], metric.sign, styles)
    figure.suptitle(shortened(scores.degradation, int(14 * width)), size=9)
    over = f",\nmean of {len(scores.figures)} datasets" if len(scores.figures) > 1 else ""
    left.set(xlabel="Number of features", ylabel=metric.axis_label + over)
    right.set(xlabel="Time for one image (ms)", ylabel=left.get_ylabel() if width <= NARROW else "")
    looks: list[Any] = [series_style(k) | {"linestyle": ""} for k in styles or range(len(kept))]
    figure.legend(
        [Line2D([], [], visible=not is_numbered, **each) for each in looks],
        [f"{k}  {name}" if is_numbered else name for k, name in enumerate(names, 1)],
        loc="outside lower center", ncols=columns, frameon=False,
        handlelength=0 if is_numbered else 1,
    )  # fmt: skip
    return figure


def _draw(axes: Axes, spent: Array, means: Array, sign: int, styles: list[int]) -> None:
    """Draw a point for each method, and a step line of the best score available at each cost.

    A cost of zero, such as the time of precomputed features, is left out. If there are no
    `styles`, the points are numbered.
    """
    order = [k for k in np.argsort(spent) if spent[k] > 0]
    if not order:
        return
    best = sign * np.maximum.accumulate(sign * means[order])
    axes.step(spent[order], best, where="post", color="#bbbbbb", linewidth=0.8, zorder=1)
    for k in order:
        if not styles:
            axes.scatter(spent[k], means[k], 8, COLOURS[0])
            axes.annotate(
                str(k + 1), (spent[k], means[k]), (2, 2), textcoords="offset points", size=6
            )
        else:
            axes.scatter(spent[k], means[k], 25, zorder=2, **series_style(styles[k]))
    axes.set(xscale="log", xlim=(spent[order[0]] / 2, spent[order[-1]] * 2))
    is_wide = spent[order[-1]] > 30 * spent[order[0]]
    axes.xaxis.set_major_locator(LogLocator(subs=[1] if is_wide else [1, 2, 5]))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)
