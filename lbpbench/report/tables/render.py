"""From runs and options to the text of their tables."""

from collections.abc import Callable, Sequence
from typing import Any

from lbpbench.errors import UserError, suggestion
from lbpbench.report.layout import Layout, Options
from lbpbench.report.tables import exports, summary
from lbpbench.report.tables.latex import latex
from lbpbench.report.tables.records import Records, as_csv, as_json
from lbpbench.report.tables.table import Table
from lbpbench.report.tables.text import markdown, text
from lbpbench.results.runs import Run

FORMATS = ("text", "markdown", "latex", "csv", "json")


def render(
    groups: Sequence[Sequence[Run]],
    form: str,
    options: Options,
    export: str | None = None,
    plain_text: Callable[[Table], str] = text,
) -> str:
    """A table for each group of runs. `export` asks for "splits" or "predictions" instead."""
    if form not in FORMATS:
        raise UserError(f"'{form}' is not a format. {suggestion(form, FORMATS)}")
    source: Any = summary
    if options.against:
        from lbpbench.report.tables import comparison as source  # SciPy is slow to import
    layouts = [Layout(runs, options) for runs in groups if any(run.results for run in runs)]
    if export or form in ("csv", "json"):
        rows = getattr(exports, export) if export else source.records
        records: Records = [row for layout in layouts for row in rows(layout)]
        return as_json(records) if form == "json" else as_csv(records)
    write = {"text": plain_text, "markdown": markdown, "latex": latex}[form]
    return "\n".join(write(table) for layout in layouts for table in source.tables(layout))
