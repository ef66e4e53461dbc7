"""Showing a run in a notebook: as HTML tables, and as a pandas data frame."""

from html import escape
from typing import TYPE_CHECKING, Any

from lbpbench.errors import UserError, printable
from lbpbench.report.layout import Layout
from lbpbench.report.options import Options
from lbpbench.report.tables.render import records_of, tables_of
from lbpbench.report.tables.table import Table
from lbpbench.results.runs import Run

if TYPE_CHECKING:
    from pandas import DataFrame


def as_html(run: Run) -> str:
    """Return the tables that `lbpbench table` would print, after any message about damage."""
    tables = tables_of(Layout([run], Options())) if run.results else []
    parts = [*(f"<p>{_text(line)}</p>" for line in run.damage), *map(_table, tables)]
    # With these classes, MathJax does not read the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text(raw: str) -> str:
    return escape(printable(raw))


def _table(table: Table) -> str:
    rows = ["".join(f"<th>{_text(heading)}</th>" for heading in (*table.stubs, *table.columns))]
    for stub, figures in table.rows:
        numbers = (f"<b>{_text(f.text)}</b>" if f.best else _text(f.text) for f in figures)
        rows.append("".join(f"<td>{cell}</td>" for cell in (*map(_text, stub), *numbers)))
    head, *body = (f"<tr>{row}</tr>" for row in rows)
    notes = "<br>".join(map(_text, table.notes))
    return (
        f"<p>{_text(table.title)}</p><table><thead>{head}</thead><tbody>{''.join(body)}</tbody>"
        f"</table><p><small>{notes}</small></p>"
    )


def as_frame(run: Run, given: dict[str, Any]) -> "DataFrame":
    """Return the rows of a run's CSV under these table options, with numeric axes as numbers."""
    try:
        import pandas
    except ImportError:
        raise UserError("A data frame needs pandas. Install it: pip install pandas") from None
    options = Options.of(given)
    frame = pandas.DataFrame(records_of(Layout([run], options)))
    for axis in (axis for axis in run.manifest.axes if "." in axis and axis in frame):
        numbers = pandas.to_numeric(frame[axis], errors="coerce")
        if numbers.count() == frame[axis].count() and not axis.endswith(".path"):
            frame[axis] = numbers
    return frame
