"""Writing a command's output to the console or to a file."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from lbpbench.cli.options import CommandOptions, form, reviewer, table_options
from lbpbench.core.files import atomic_write, is_open_stream
from lbpbench.errors import UserError, printable

if TYPE_CHECKING:
    from lbpbench.report.tables.table import Table


def _console() -> TextIO:
    if sys.stdout is None:
        raise UserError("Standard output is closed, so there is nowhere to print.")
    return sys.stdout


def console_encoding() -> str:
    """Return the encoding of standard output."""
    return _console().encoding or "utf-8"


def for_terminal(content: "Table") -> str:
    """Format a table as text that suits the terminal's width and encoding."""
    import shutil

    from lbpbench.report.tables.text import text

    width = max(shutil.get_terminal_size().columns, 40)
    return text(content, width, console_encoding(), bold=sys.stdout.isatty())


def emit(content: str | Iterable[str], kind: str, output: str | None = None) -> None:
    """Write text to a file or to standard output, one part at a time.

    Parameters
    ----------
    content : str or iterable of str
        The text, or its parts.
    kind : str
        The format. On standard output, `text` uses the console's encoding. Every other format, and
        every file, uses UTF-8.
    output : str, optional
        The file to replace. The default is to write to standard output.
    """
    parts = [content] if isinstance(content, str) else content
    if output:
        with atomic_write(Path(output)) as file:
            for part in parts:
                file.write(part.encode(errors="backslashreplace"))
                file.flush()
        return
    encoding = console_encoding() if kind == "text" else "utf-8"
    for data in (part.encode(encoding, "backslashreplace") for part in parts):
        click.echo(data.decode(encoding) if kind == "text" else data, _console(), nl=False)


def append(parts: Iterable[str], kind: str, output: str) -> None:
    """Append predictions to a file as they arrive.

    The file is not buffered, so every part that was written is kept, however the process ends.

    Parameters
    ----------
    parts : iterable of str
        The header, and then the rows. The header is skipped if the file already has one.
    kind : str
        The format, such as `csv`.
    output : str
        The file to append to.

    Raises
    ------
    UserError
        If the file is not empty, and either the format is JSON or the file has other columns.
    """
    path, remaining = Path(output), (part.encode(errors="backslashreplace") for part in parts)
    header = next(remaining)
    if path.is_file() and path.stat().st_size and not is_open_stream(path):
        header = _continuation(path, header, kind)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        file.write(header)
        for part in remaining:
            file.write(part)


def _continuation(path: Path, header: bytes, kind: str) -> bytes:
    """Check that rows can be appended to the file, and return the line break that it may lack."""

    def headings(table: bytes) -> list[bytes]:
        return table.partition(b"\n")[0].split()

    with path.open("rb") as file:
        first_line = file.readline(len(header) + 4096)
        file.seek(-1, os.SEEK_END)
        is_line_whole = file.read() == b"\n"
    if kind == "json":
        raise UserError(
            f"--output: {path} is not empty, and a JSON array cannot be added to. "
            "Name another file, or use CSV."
        )
    if headings(first_line) != headings(header):
        raise UserError(
            f"--output: {path} has other columns, so the predictions cannot be added to it. "
            "Name another file."
        )
    return b"" if is_line_whole else b"\n"


def print_tables(groups: Any, given: CommandOptions, export: str | None = None) -> None:
    """Print the tables of some runs, or write them to the file that `--output` names.

    Parameters
    ----------
    groups : sequence of sequence of Run
        The runs. The runs of one group share a table.
    given : CommandOptions
        The command's options.
    export : {"splits", "predictions", "suspects"}, optional
        What to write instead of the tables, with a row for each image.
    """
    from lbpbench.report.tables.render import exported, render
    from lbpbench.report.tables.text import text

    if export:
        rows = exported(groups, form(given), table_options(given), export, reviewer(given))
        emit(rows, "csv", given["output"])
        return
    plain_text = text if given["output"] else for_terminal
    content = render(groups, form(given), table_options(given), plain_text)
    emit(content, form(given), given["output"])


def print_lines(lines: list[str]) -> None:
    """Print lines, and escape any character that the console cannot show."""
    encoding = console_encoding()
    for line in lines:
        click.echo(printable(line).encode(encoding, "backslashreplace").decode(encoding))
