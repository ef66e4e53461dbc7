"""Writing a table row by row, before its last row is known."""

import io
import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lbpbench.errors import printable
from lbpbench.report.tables.text import as_markdown, width_of
from lbpbench.spreadsheets import write_csv
from lbpbench.tasks.presentation import Column, Row


def streamed(
    batches: Iterable[Sequence[Row]], form: str, keys: Sequence[str], columns: Sequence[Column]
) -> Iterator[str]:
    """Yield the text of the header, and then the text of each batch of rows as it arrives.

    Parameters
    ----------
    batches : iterable of sequence of Row
        The batches of rows.
    form : {"text", "markdown", "csv", "json"}
        The output format.
    keys : sequence of str
        The fields to write in CSV and JSON. A field that a row lacks is empty or null.
    columns : sequence of Column
        The columns to show in text and Markdown.
    """
    if form == "csv":
        yield _csv([keys])
        yield from (_csv(map(record.get, keys) for record in batch) for batch in batches)
    elif form == "json":
        yield from _json(
            [{key: row.get(key) for key in keys} for row in batch] for batch in batches
        )
    else:
        yield from _text_or_markdown(batches, columns, form == "markdown")


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    write_csv(rows, out := io.StringIO())
    return out.getvalue()


def _json(batches: Iterable[Sequence[Row]]) -> Iterator[str]:
    yield "["
    before = "\n"
    for batch in filter(None, batches):
        yield before + ",\n".join(textwrap.indent(json.dumps(r, indent=1), " ") for r in batch)
        before = ",\n"
    yield "\n]\n"


def _text_or_markdown(
    batches: Iterable[Sequence[Row]], columns: Sequence[Column], is_markdown: bool
) -> Iterator[str]:
    widths = [max(map(width_of, [column.heading, *column.examples])) for column in columns]

    def line(texts: Iterable[str]) -> str:
        escaped = map(as_markdown if is_markdown else printable, texts)
        cells = [t + " " * (w - width_of(t)) for t, w in zip(escaped, widths, strict=True)]
        return (f"| {' | '.join(cells)} |" if is_markdown else "  ".join(cells).rstrip()) + "\n"

    yield line(column.heading for column in columns) + line("-" * width for width in widths)
    for batch in batches:
        yield "".join(line(column.show(record) for column in columns) for record in batch)
