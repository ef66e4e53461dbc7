"""The figures of a parameter study: a curve for one parameter, and a heat map for two."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lbpbench.core.batches import batches_of
from lbpbench.core.plotting import COLOURS, all_shortened, shortened
from lbpbench.core.registry import METHOD_KINDS, changes_test_images
from lbpbench.report.arrangement import DATASET_AXES
from lbpbench.report.entries import Entry, grouped
from lbpbench.report.figures.panels import MOST_PANELS, Line, Panel, draw_panels, figure_width
from lbpbench.report.layout import Layout
from lbpbench.report.tables.grid import highest
from lbpbench.results.runs import Result

# The room that a heat map gives to one cell, in inches.
CELL_WIDTH, CELL_HEIGHT = 0.42, 0.26


def curves(layout: Layout) -> Iterator[tuple[str, Figure, bool]]:
    """Yield each swept axis, a chart of the scores along it, and whether the chart has baselines.

    Each dataset has a panel. A method that is not swept is a horizontal line. A parameter whose
    values are not numbers has a curve only if it belongs to a method that sweeps no other.
    """
    entries = layout.clean_entries
    for axis in _swept(layout, entries):
        swept = [entry for entry in entries if axis in entry.names]
        ticks, positions = [], _numeric_positions(axis, swept)
        if not positions:
            methods = grouped(swept, lambda entry: entry.place(METHOD_KINDS)).values()
            if not (
                axis.startswith(METHOD_KINDS) and [axis] in (_swept(layout, m) for m in methods)
            ):
                continue
            ticks = list(dict.fromkeys(entry.names[axis] for entry in swept))
            positions = {entry: ticks.index(entry.names[axis]) for entry in swept}
        data = [other for other in layout.axes if changes_test_images(other) and other != axis]
        panels = [
            _curve_panel(layout, axis, members, positions, ticks)
            for members in grouped(entries, lambda entry: entry.place(data)).values()  # noqa: B023
            if any(entry in positions for entry in members)
        ]
        has_baselines = any(line.x is None for panel in panels for line in panel.lines)
        for figure in draw_panels(panels, figure_width(layout)):
            yield axis, figure, has_baselines


def _swept(layout: Layout, entries: Sequence[Entry]) -> list[str]:
    """Return the parameters of which these cells have several values."""
    return [
        axis
        for axis in layout.axes
        if "." in axis
        and not (axis.startswith("degrade") or axis in DATASET_AXES or axis.endswith(".name"))
        and len({entry.names[axis] for entry in entries if axis in entry.names}) > 1
    ]


def _numeric_positions(axis: str, entries: list[Entry]) -> dict[Entry, float]:
    """Return each cell's value on an axis, or nothing if some value is not a number."""
    with suppress(ValueError):
        positions = {entry: float(entry.names[axis]) for entry in entries}
        if axis == "protocol.train" and min(positions.values()) < 1 <= max(positions.values()):
            return {entry: _training_images(entry.result) for entry in entries}
        return positions
    return {}


def _training_images(result: Result) -> float:
    """Return the mean number of training images per class.

    This puts training sizes that were given as fractions and as counts on one scale.
    """
    sizes = [len(split["train"]) for split in result.dataset.splits]
    return float(np.mean(sizes) / max(len(result.dataset.classes), 1))


def _curve_panel(
    layout: Layout, axis: str, entries: list[Entry], positions: dict[Entry, float], ticks: list[str]
) -> Panel:
    others, lines = [other for other in layout.method_axes if other != axis], []
    for members in grouped(entries, lambda e: (e.place(others), e in positions)).values():
        first = members[0]
        name = layout.describe(first, others) or layout.describe(first, ["descriptor"])
        style = layout.styles.number(first, along=axis)
        members.sort(key=lambda entry: positions.get(entry, 0))
        found = [layout.metric_of(entry).summary(entry.result) for entry in members]
        means, spreads = [mean for mean, _ in found], [spread or 0 for _, spread in found]
        if first in positions:
            lines.append(Line(name, style, [positions[e] for e in members], means, spreads))
        else:
            is_namesake = any(e.place(others) == first.place(others) for e in positions)
            lines.append(Line(name + (" (not swept)" if is_namesake else ""), style, None, means))
    return Panel(
        _data_title(layout, entries[0], [axis]),
        shortened(layout.heading(axis), 40),
        layout.metric_of(entries[0]).for_result(entries[0].result).axis_label,
        lines,
        all_shortened(map(layout.label, ticks), 16),
        marks_points=True,
    )


def _data_title(layout: Layout, entry: Entry, drawn: Sequence[str]) -> str:
    """Name the images and the splits of a panel, apart from the axes that the panel draws."""
    if any(map(changes_test_images, drawn)):
        others = [a for a in layout.dataset_axes if a in layout.shown_axes and a in layout.varying]
        others = [axis for axis in others if axis not in (*drawn, *DATASET_AXES)]
        parts = [layout.dataset(entry), layout.describe(entry, others)]
    else:
        parts = [layout.dataset_with_protocol(entry)]
    parts += [layout.label(entry.level)] if entry.result.cell.degrade else []
    return ", ".join(filter(None, parts))


def heat_maps(layout: Layout) -> Iterator[tuple[str, Figure]]:
    """Yield heat maps of the mean score over each pair of swept axes, each after a description.

    Each method on each dataset has a panel. If a method sweeps more than two parameters, the last
    two are drawn, and each combination of the others has a panel.
    """
    maps: dict[tuple[str, str, str], list[list[Entry]]] = {}
    for entries in grouped(layout.clean_entries, lambda entry: entry.place(METHOD_KINDS)).values():
        if len(swept := _swept(layout, entries)) > 1:
            down, across = swept[-2:]
            others = [axis for axis in layout.axes if axis not in (down, across)]
            whole = (entry for entry in entries if down in entry.names and across in entry.names)
            for panel in grouped(whole, lambda entry: entry.place(others)).values():  # noqa: B023
                metric = layout.metric_of(panel[0]).for_result(panel[0].result)
                maps.setdefault((metric.phrase + metric.unit.value, down, across), []).append(panel)
    for (score, down, across), panels in maps.items():
        description = f"{score} by {layout.heading(down)} and {layout.heading(across)}"
        yield from ((description, each) for each in _heat_figures(layout, (down, across), panels))


def _heat_figures(
    layout: Layout, pair: tuple[str, str], panels: list[list[Entry]]
) -> Iterator[Figure]:
    entries = [entry for panel in panels for entry in panel]
    rows, columns = (_in_order(axis, entries) for axis in pair)
    width = figure_width(layout)
    across = int(np.clip(width // (0.8 + CELL_WIDTH * len(columns)), 1, min(len(panels), 3)))
    height = 0.95 + min(CELL_HEIGHT * len(rows), 5)
    most = min(MOST_PANELS, across * max(int(7 // height), 1))
    has_numbers = len(rows) <= 20 and width / across - 0.8 >= 0.8 * CELL_WIDTH * len(columns)
    width = min(width, max(across * (1.2 + 1.5 * CELL_WIDTH * len(columns)), 3.1))
    others = [axis for axis in layout.method_axes if axis not in pair] or ["descriptor"]
    for shown in batches_of(panels, most):
        down = -(-len(shown) // across)
        figure = Figure((width, height * down))
        for k, panel in enumerate(shown):
            axes = figure.add_subplot(down, across, k + 1)
            _draw_heat_map(axes, layout, pair, (rows, columns), panel, has_numbers)
            parts = layout.describe(panel[0], others), _data_title(layout, panel[0], pair)
            axes.set_title(textwrap.fill(", ".join(filter(None, parts)), int(11 * width / across)))
        yield figure


def _in_order(axis: str, entries: list[Entry]) -> list[str]:
    """Return the values on an axis: numbers in rising order, and any others in the config's."""
    values = list(dict.fromkeys(entry.names[axis] for entry in entries))
    with suppress(ValueError):
        return sorted(values, key=float)
    return values


def _draw_heat_map(
    axes: Axes,
    layout: Layout,
    pair: tuple[str, str],
    values: tuple[list[str], list[str]],
    entries: list[Entry],
    has_numbers: bool,
) -> None:
    """Draw one method's scores. Darker is better, and a frame marks the best."""
    metric = layout.metric_of(entries[0]).for_result(entries[0].result)
    decimals, means = layout.decimals(metric), dict[tuple[int, int], float]()
    for entry in entries:
        row, column = (v.index(entry.names[axis]) for v, axis in zip(values, pair, strict=True))
        means[row, column] = metric.summary(entry.result)[0]
    scores = np.full((len(values[0]), len(values[1])), np.nan)
    scores[tuple(np.transpose(list(means)))] = list(means.values())
    colours = "Blues" if metric.higher_is_better else "Blues_r"
    low, high = min(means.values()), max(means.values())
    margin = 0.15 * (high - low) or 1  # The worst cell must not be as white as a missing one.
    centres = (np.arange(len(each)) for each in reversed(values))
    mesh = axes.pcolormesh(*centres, scores, cmap=colours, vmin=low - margin, vmax=high + margin)
    for (row, column), mean in means.items() if has_numbers else ():
        is_dark = metric.sign * (mean - (low + high) / 2) > 0.1 * (high - low)
        text, colour = f"{mean:.{decimals}f}", "white" if is_dark else "black"
        axes.text(column, row, text, ha="center", va="center", size=7, color=colour)
    if not has_numbers:
        axes.figure.colorbar(mesh, ax=axes, label=metric.axis_label)
    best = highest({at: metric.sign * mean for at, mean in means.items()}, decimals)
    for row, column in best if len(best) < len(means) else ():
        frame = Rectangle((column - 0.5, row - 0.5), 1, 1, fill=False, color=COLOURS[4], lw=1.5)
        axes.add_patch(frame).set_clip_on(False)
    for ruler, axis, names in zip((axes.yaxis, axes.xaxis), pair, values, strict=True):
        step = -(-len(names) // 20)
        ticks = all_shortened(map(layout.label, names), 16)
        ruler.set_ticks(range(0, len(names), step), ticks[::step])
        ruler.set_label_text(shortened(layout.heading(axis), 30))
    if not has_numbers or max(len(layout.label(name)) for name in values[1]) > 5:
        axes.tick_params("x", labelrotation=45)
    axes.set(xlim=(-0.5, len(values[1]) - 0.5), ylim=(len(values[0]) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
