"""What `lbpbench list` prints."""

import textwrap
from collections.abc import Iterator
from typing import Any

from lbpbench.config.cells import text
from lbpbench.config.locate import shipped
from lbpbench.core import registry
from lbpbench.core.places import Places
from lbpbench.datasets.files import holds_files
from lbpbench.datasets.public import PublicDataset


def catalogue(places: Places) -> Iterator[str]:
    for kind in registry.ENTRIES:
        yield f"{kind.upper()}S"
        explained: set[tuple[str, str | None]] = set()
        for name in registry.names(kind):
            entry = registry.find(kind, name)
            model = entry.load()
            summary = (model.__doc__ or "").strip().partition("\n")[0]
            yield from _wrapped(f"  {name + _status(entry, places)}: {summary}", 4)
            for key in _listed(entry):
                field = model.model_fields[key]
                description = _description(model, key)
                default = entry.preset.get(
                    key, "circle" if key == "neighbourhood" else field.default
                )
                setting = key if field.is_required() else f"{key}={_shown(default)}"
                is_new = description and (key, description) not in explained
                explained.add((key, description))
                yield from _wrapped(
                    f"      {setting}" + (f"   ({description})" if is_new else ""), 10
                )
        yield ""
    yield "SHIPPED CONFIGS"
    yield from _wrapped(f"  {', '.join(shipped())}", 2)


def _listed(entry: registry.Entry) -> list[str]:
    """Its parameters, but for those that change nothing."""
    model = entry.load()
    needs_values = any(field.is_required() for field in model.model_fields.values())
    idle = [] if needs_values else model.build(entry.name).idle_parameters()
    return [key for key in model.parameters() if key not in idle]


def _description(model: Any, key: str) -> str | None:
    """A subclass that only changes a default keeps its base's."""
    fields = (getattr(base, "model_fields", {}).get(key) for base in model.__mro__)
    return next((field.description for field in fields if field and field.description), None)


def _shown(default: Any) -> str:
    return "none" if default is None else text(default)


def _status(entry: registry.Entry, places: Places) -> str:
    if issubclass(entry.load(), PublicDataset):
        return " [on disk]" if holds_files(places.data / entry.name) else " [not on disk]"
    return " [recommended]" if entry.name in registry.RECIPE.values() else ""


def _wrapped(line: str, indent: int) -> list[str]:
    return textwrap.wrap(line, 80, subsequent_indent=" " * indent, break_on_hyphens=False)
