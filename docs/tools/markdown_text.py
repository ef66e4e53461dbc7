"""Turn the text of docstrings and help messages into Markdown."""

import re
from collections.abc import Iterable, Sequence


def prose(text: str) -> str:
    """Return a docstring's text as Markdown, with a link for each page of the docs it names."""
    text = re.sub(r"\bdocs/([\w-]+\.md)", r"[docs/\1](../\1)", text.replace("``", "`"))
    parts = re.split(r"(`[^`]*`)", text)  # The odd parts are code, which needs no escapes.
    parts[::2] = [re.sub(r"([*<$])", r"\\\1", part) for part in parts[::2]]
    return "".join(parts).strip()


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table, or an empty string if there are no rows."""
    if not (rows := list(rows)):
        return ""
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def code_block(language: str, text: str) -> str:
    """Return a fenced block of code."""
    return f"```{language}\n{text}\n```"
