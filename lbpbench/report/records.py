"""Rows as CSV or JSON."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

Records = list[dict[str, Any]]


def _spreadsheet_safe(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if risky else value


def write_csv(rows: Iterable[Iterable[Any]], file: Any) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_spreadsheet_safe, row) for row in rows)


def as_csv(records: Records) -> str:
    columns, out = list(dict.fromkeys(key for record in records for key in record)), io.StringIO()
    write_csv([columns, *(map(record.get, columns) for record in records)], out)
    return out.getvalue()


def as_json(records: Records) -> str:
    return json.dumps(records, indent=1) + "\n"
