"""The reference page of the command line."""

import inspect
import re
from collections.abc import Iterator

import click
from markdown_text import code_block, prose, table

from lbpbench.cli import lbpbench


def pages() -> dict[str, list[str]]:
    """Return the paragraphs of the page, under its name."""
    commands = sorted(lbpbench.commands.items())
    rows = [(f"[`{name}`](#{name})", each.get_short_help_str(200)) for name, each in commands]
    page = ["# Commands", _help(lbpbench), table(["Command", "Purpose"], rows)]
    for name, command in commands:
        page += _section(name, command)
    return {"commands": page}


def _help(command: click.Command) -> str:
    return prose(inspect.cleandoc(command.help).replace("\b\n", ""))


def _section(name: str, command: click.Command) -> Iterator[str]:
    context = click.Context(command, info_name=name)
    usage = " ".join(["lbpbench", name, *command.collect_usage_pieces(context)])
    options = [option for option in command.params if isinstance(option, click.Option)]
    records = filter(None, (option.get_help_record(context) for option in options))
    yield f"## `{name}`"
    yield code_block("text", usage)
    yield _help(command)
    yield table(["Option", "Effect"], [(_spelling(form), _effect(text)) for form, text in records])


def _effect(text: str) -> str:
    """Return an option's help without the range that click appends, such as [0<=x<=10]."""
    return prose(re.sub(r"\s*\[[\d.<=]*x[\d.<>=]+\]$", "", text))


def _spelling(form: str) -> str:
    """Put each word of an option in its own code span, so that a narrow column can wrap."""
    words = form.translate(str.maketrans("[|]", "   ")).replace(",", "").replace(" / ", " ")
    return " ".join(f"`{word}`" for word in words.split())
