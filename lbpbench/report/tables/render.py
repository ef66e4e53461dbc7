"""Turning runs and options into the text of their tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import Any

from lbpbench.errors import UserError, suggestion
from lbpbench.report.layout import Layout
from lbpbench.report.options import Options
from lbpbench.report.suspects import Reviewer, exported_suspects, stored_review
from lbpbench.report.tables import cells, exports, summary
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
    plain_text: Callable[[Table], str] = text,
) -> str:
    """Return the text of the tables for each group of runs.

    Parameters
    ----------
    groups : sequence of sequence of Run
        The runs. The runs of one group are shown together.
    form : str
        One of `FORMATS`.
    options : Options
        What the tables show.
    plain_text : callable, optional
        The function that formats a table if `form` is `text`.
    """
    if form not in FORMATS:
        raise UserError(f"'{form}' is not a format. {suggestion(form, FORMATS)}")
    layouts = _layouts(groups, options.for_print() if form == "latex" else options)
    if form in ("csv", "json"):
        records: Records = [row for layout in layouts for row in records_of(layout)]
        return as_json(records) if form == "json" else as_csv(records)
    in_latex = partial(latex, width=options.points)
    write: Any = {"text": plain_text, "markdown": markdown, "latex": in_latex}[form]
    return "\n".join(write(table) for layout in layouts for table in tables_of(layout))


def exported(
    groups: Sequence[Sequence[Run]],
    form: str,
    options: Options,
    export: str,
    review: Reviewer = stored_review,
) -> Iterator[str]:
    """Return an iterator over the text of the runs' splits, predictions or suspects.

    `export` names one of these three, and `review` checks a cell's labels for the last. The text is
    JSON if `form` is `json`, and otherwise CSV.
    """
    form = "json" if form == "json" else "csv"
    if export == "suspects":
        return exported_suspects(_layouts(groups, options), form, review)
    parts_of = {"splits": exports.splits, "predictions": exports.predictions}[export]
    parts = [part for layout in _layouts(groups, options) for part in parts_of(layout)]
    return exports.format_rows(parts, form)


def _layouts(groups: Sequence[Sequence[Run]], options: Options) -> list[Layout]:
    return [Layout(runs, options) for runs in groups if any(run.results for run in runs)]


def tables_of(layout: Layout) -> list[Table]:
    """Return the tables that a layout's options ask for: scores, ranks or paired tests."""
    return list(_table_module(layout.options, summary).tables(layout))


def records_of(layout: Layout) -> Records:
    """Return the unrounded rows that stand for a layout's tables in CSV and JSON."""
    return list(_table_module(layout.options, cells).records(layout))


def _table_module(options: Options, default: ModuleType) -> ModuleType:
    """Return the module for `--ranks` or for `--against`, or `default` if neither is given."""
    if not (options.ranks or options.against):
        return default
    from lbpbench.report.tables import comparison, ranks  # SciPy is slow to import.

    return ranks if options.ranks else comparison
