"""CSV in which the user's text stays text."""

import csv
from collections.abc import Iterable
from typing import Any


def _spreadsheet_safe(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(
        ("=", "+", "-", "@", "\t", "\r")
    )
    return f"'{value}" if risky else value


def write_csv(rows: Iterable[Iterable[Any]], file: Any) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_spreadsheet_safe, row) for row in rows)
