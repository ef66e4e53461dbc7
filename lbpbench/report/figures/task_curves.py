"""The curves by which a task compares methods, such as precision against recall."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from lbpbench.report.entries import grouped
from lbpbench.report.figures.panels import Line, Panel, draw_panels, figure_width
from lbpbench.report.layout import Layout
from lbpbench.tasks.presentation import Curve


def task_curves(layout: Layout) -> Iterator[tuple[Curve, Figure]]:
    """Yield figures of the tasks' curves, with a panel for each dataset and degradation.

    Each figure comes with one of its curves, from which the caller can take a name and a caption.
    """
    curves = {e: curve for e in layout.entries if (curve := e.result.task.curve(e.result))}
    for same_task in grouped(curves, lambda entry: entry.result.task).values():
        example, panels = curves[same_task[0]], []
        by_data = grouped(same_task, lambda e: (e.place(layout.dataset_axes), e.level))
        for entries in by_data.values():
            title = layout.dataset_with_protocol(first := entries[0])
            if first.result.cell.degrade:
                title += f", {layout.label(first.level)}"
            lines = [
                Line(layout.method(e), layout.styles.number(e), curves[e].x, curves[e].y)
                for e in entries
            ]
            panels.append(Panel(title, example.x_label, example.y_label, lines))
        yield from ((example, figure) for figure in draw_panels(panels, figure_width(layout)))
