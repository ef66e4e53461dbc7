"""`lbpbench list`: describe the tasks, the components and the shipped configs."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from lbpbench.config.cells import display_text
from lbpbench.config.locate import shipped
from lbpbench.core import registry
from lbpbench.core.directories import Directories
from lbpbench.datasets.files import holds_files
from lbpbench.datasets.public import PublicDataset
from lbpbench.errors import UserError, suggestion


class Parameter(NamedTuple):
    """A component's parameter. Its default is written as in a config, or is None if required."""

    name: str
    default: str | None
    description: str


def catalogue(directories: Directories) -> Iterator[str]:
    """Yield the lines that list every task, component and shipped config."""
    for kind in registry.ENTRIES:
        entries = (registry.find(kind, name) for name in registry.names(kind))
        for family, members in groupby(entries, lambda entry: entry.family):
            yield f"{kind.upper()}S" + (f": {family.lower()}" if family else "")
            for entry in members:
                about = entry.about or introduction(entry).partition("\n")[0]
                about += _status(kind, entry, directories)
                yield from _wrapped(f"  {entry.name:18} {about}", 21)
    yield "SHIPPED CONFIGS"
    yield from _wrapped(f"  {', '.join(shipped())}", 2)
    yield ""
    yield "`lbpbench list NAME` gives a method's parameters and its citation."


def details(name: str, directories: Directories) -> Iterator[str]:
    """Yield the description, the citation and the parameters of every component of this name."""
    names = {kind: registry.names(kind) for kind in registry.ENTRIES}
    if not (kinds := [kind for kind in names if registry.normalised_name(name) in names[kind]]):
        hint = suggestion(name, (each for listed in names.values() for each in listed))
        raise UserError(f"'{name}' is not known. {hint.partition('Choose')[0]}See `lbpbench list`.")
    for kind in kinds:
        entry = registry.find(kind, name)
        model = entry.load()
        heading = f"{entry.name}, a {kind}{_status(kind, entry, directories)}"
        yield from _wrapped(f"{heading}: {entry.about}" if entry.about else heading, 2)
        for paragraph in introduction(entry).split("\n\n"):
            yield from _wrapped(paragraph, 0)
        if kind == "task":
            yield f"  Measures: {', '.join(metric.name for metric in model.metrics)}"
            continue
        yield from _wrapped(model.citation, 2)
        for key, default, description in parameters_of(entry):
            yield from _wrapped(f"  {key}" if default is None else f"  {key}={default}", 4)
            yield from _wrapped(f"      {description}", 6)


def parameters_of(entry: registry.Entry) -> Iterator[Parameter]:
    """Yield each parameter that has an effect on a component."""
    model = entry.load()
    for key in _listed(entry):
        field = model.model_fields[key]
        default = entry.preset.get(key, field.default)
        if key == "neighbourhood" and not default:
            default = "circle"
        shown = None if field.is_required() else _shown(default)
        yield Parameter(key, shown, _description(model, key))


def introduction(entry: registry.Entry) -> str:
    """Return a component's docstring, up to its first section, such as Examples."""
    return re.split(r"\n\n[\w ]+\n-{3,}\n", inspect.cleandoc(entry.load().__doc__ or ""))[0]


def _listed(entry: registry.Entry) -> list[str]:
    """Return the names of a component's parameters, without those that have no effect."""
    model, idle = entry.load(), []
    with suppress(UserError):  # A component with required parameters cannot be built here.
        idle = model.build(entry.name).idle_parameters()
    return [key for key in model.parameters() if key not in idle]


def _description(model: Any, key: str) -> str:
    """Return a parameter's description, from a base class if only the default was changed."""
    fields = (getattr(base, "model_fields", {}).get(key) for base in model.__mro__)
    return next((field.description for field in fields if field and field.description), "")


def _shown(default: Any) -> str:
    return "unset" if default is None else display_text(default)


def _status(kind: str, entry: registry.Entry, directories: Directories) -> str:
    if kind == "dataset" and issubclass(entry.load(), PublicDataset):
        return " [on disk]" if holds_files(directories.data / entry.name) else " [not on disk]"
    return (
        " [recommended]"
        if entry.name in (registry.RECIPE_DESCRIPTOR, registry.RECIPE_LEARNER)
        else ""
    )


def _wrapped(line: str, indent: int) -> list[str]:
    return textwrap.wrap(line, 80, subsequent_indent=" " * indent, break_on_hyphens=False)
