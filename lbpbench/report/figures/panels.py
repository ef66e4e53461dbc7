"""A figure of several panels, with a line for each method and one legend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from lbpbench.core.batches import batches_of
from lbpbench.core.plotting import all_shortened, series_style
from lbpbench.report.layout import Layout
from lbpbench.report.widths import POINTS_PER_INCH, WIDEST_COLUMN

MOST_PANELS, MOST_LINES = 12, 14
WIDTH = 6.5  # In inches. This is about a page's width, so text keeps its size in a paper.
NARROW = WIDEST_COLUMN / POINTS_PER_INCH  # A figure up to this wide is for one column.


def figure_width(layout: Layout) -> float:
    """Return the width in inches at which a layout's figures will be printed."""
    points = layout.options.points
    return points / POINTS_PER_INCH if points else WIDTH


class Line(NamedTuple):
    """One method's line in a panel.

    Attributes
    ----------
    name : str
        The method's name in the legend.
    style : int
        The number from which `series_style` makes the colour and the marker.
    x : array-like or None
        The x values. None gives a horizontal line at the only y value, as a baseline has.
    y, spread : array-like
        The y values, and their standard deviations if there are any.
    """

    name: str
    style: int
    x: Any
    y: Any
    spread: Any = None


@dataclass(frozen=True)
class Panel:
    """The contents of one panel of a figure.

    Attributes
    ----------
    title : str
        The panel's title.
    across, up : str
        The labels of the x axis and of the y axis.
    lines : list of Line
        A line for each method.
    ticks : list of str
        The labels at x = 0, 1, ..., if the x axis is categorical.
    marks_points : bool
        Whether every point is a measurement with a marker, and not one of many along a curve.
    """

    title: str
    across: str
    up: str
    lines: list[Line]
    ticks: list[str] = field(default_factory=list)
    marks_points: bool = False


def draw_panels(panels: Sequence[Panel], width: float) -> Iterator[Figure]:
    """Yield as many figures of this width in inches as the panels and the methods need."""
    methods = list(dict.fromkeys((line.name, line.style) for p in panels for line in p.lines))
    most = 6 if width <= NARROW else MOST_PANELS
    for shown_methods in batches_of(methods, MOST_LINES):
        for shown_panels in batches_of(panels, most):
            yield _figure(shown_panels, shown_methods, width)


def _figure(panels: Sequence[Panel], methods: list[tuple[str, int]], width: float) -> Figure:
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    if width < 4.5:
        across = 2 if len(panels) > 2 and width > 3 else 1
    down, names = -(-len(panels) // across), legend_names([name for name, _ in methods], width)
    columns = legend_columns(names, width)
    height = min(max(0.7 * width / across + 0.5, 1.6), 3 if down == 1 else 2.4, 7.6 / down)
    figure = Figure((width, height * down + 0.2 * (len(names) / columns + 1)))
    letters = int(13 * width / across)
    titles = all_shortened((panel.title for panel in panels), letters)
    for k, (panel, title) in enumerate(zip(panels, titles, strict=True)):
        _draw(axes := figure.add_subplot(down, across, k + 1), panel, methods, letters)
        is_new = not k % across or panel.up != panels[k - 1].up
        axes.set(title=title, xlabel=panel.across, ylabel=panel.up if is_new else "")
    handles = [Line2D([], [], markersize=4, **series_style(style)) for _, style in methods]
    figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def legend_names(names: Sequence[str], width: float) -> list[str]:
    """Shorten names so that each fits the legend of a figure of this width in inches."""
    return all_shortened(names, min(int(14 * width) - 6, 44))


def legend_columns(names: Sequence[str], width: float) -> int:
    """Return the number of legend columns that fit across a figure of this width in inches."""
    return max(min(int(14 * width) // (max(map(len, names)) + 8), len(names)), 1)


def _draw(axes: Axes, panel: Panel, methods: list[tuple[str, int]], letters: int) -> None:
    """Draw the lines of these methods, in a panel that is `letters` characters wide."""
    places = sorted({float(x) for line in panel.lines if line.x is not None for x in line.x})
    for line in (line for line in panel.lines if (line.name, line.style) in methods):
        look: Any = series_style(line.style) | {"linewidth": 1, "markersize": 4}
        if line.x is None:
            # The markers lie between the ticks, so that they are not taken for measurements.
            marked = 0.06 + 0.04 * (line.style % 5)
            ends = [0, marked, 1 - marked, 1]
            level, transform = [line.y[0]] * 4, axes.get_yaxis_transform()
            axes.add_line(Line2D(ends, level, transform=transform, markevery=[1, 2], **look))
            axes.update_datalim([(places[0], line.y[0])])
        else:
            marks = 1 if panel.ticks or panel.marks_points else 0.15
            axes.errorbar(line.x, line.y, line.spread, markevery=marks, **look)
    axes.autoscale_view()
    ticks = panel.ticks
    if ticks:
        places = list(range(len(ticks)))
    elif panel.marks_points:
        is_logarithmic = 0 < 100 * places[0] <= places[-1]
        if is_logarithmic:
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        gaps = (b - a for a, b in pairwise(places))
        is_sparse = min(gaps, default=1) >= (places[-1] - places[0]) / 8
        ticks = [f"{place:g}" for place in places] if is_logarithmic or is_sparse else []
    if ticks:
        is_crowded = len(ticks) * (max(map(len, ticks)) + 1) > letters
        axes.set_xticks(places, ticks, rotation=45 if is_crowded else 0)
    axes.grid(color="#eeeeee")
