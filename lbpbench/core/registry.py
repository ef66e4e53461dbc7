"""Finding a component or a task by its name. Each class is imported on first use."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from lbpbench.core.built_in import BUILT_IN
from lbpbench.core.built_in import LEARNER_KINDS as LEARNER_KINDS
from lbpbench.core.built_in import Entry as Entry
from lbpbench.errors import UserError, suggestion

if TYPE_CHECKING:
    from lbpbench.tasks.base import Task
    from lbpbench.tasks.metrics import Metric

DATA_KINDS = ("dataset", "protocol")
METHOD_KINDS = ("descriptor", *LEARNER_KINDS)

ENTRIES = {kind: {entry.name: entry for entry in entries} for kind, entries in BUILT_IN.items()}
"""Every entry, by kind and then by name. Registering a plugin adds to this table."""


RECIPE_DESCRIPTOR, RECIPE_LEARNER = "texture-cues", "weighed-cues"
"""The method that runs where a config names neither a descriptor nor a learner."""

DEFAULT_TASK = "classification"


def is_dataset_axis(axis: str) -> bool:
    """Return whether a grid axis selects the images or the splits.

    The axis `dataset.prepare` does not, because preparing the images counts as part of the method.

    Examples
    --------
    >>> is_dataset_axis("protocol.train"), is_dataset_axis("dataset.prepare")
    (True, False)
    """
    return axis.startswith(DATA_KINDS) and axis != "dataset.prepare"


def changes_test_images(axis: str) -> bool:
    """Return whether cells that differ on a grid axis are tested on different images.

    This is true of every dataset axis, and also of the axes that degrade the test images.
    """
    return is_dataset_axis(axis) or axis.startswith("degrade")


def normalised_name(name: str) -> str:
    """Return the spelling under which names are compared.

    Examples
    --------
    >>> normalised_name("Chi_Square")
    'chi-square'
    """
    return name.strip().casefold().replace("_", "-").replace(" ", "-")


def find(kind: str, name: Any) -> Entry:
    """Look up a name in the registry.

    Parameters
    ----------
    kind : str
        The kind of entry, such as `descriptor` or `task`.
    name : str
        The name as the user wrote it. It is compared by `normalised_name`.

    Returns
    -------
    Entry
        The entry, whose `load` method returns the class.

    Raises
    ------
    UserError
        If `name` is not one known name. The message suggests the closest valid name.

    Examples
    --------
    >>> find("classifier", "Chi_Square").name
    'chi-square'
    """
    if isinstance(name, list):
        remedy = "" if kind == "task" else " To compare several, list them under grid:."
        raise UserError(f"{kind}: takes one name.{remedy}")
    if not isinstance(name, str) or not name:
        raise UserError(f"{kind}: needs a name. Choose from: {', '.join(names(kind))}.")
    key = normalised_name(name)
    if key not in ENTRIES[kind] and key not in names(kind):
        hints = {
            "dataset": f" For your own folder, write dataset: {{path: {name}}}",
            "protocol": "",
            "task": "",
        }
        hint = hints.get(kind, " Your own methods need --plugin.")
        raise UserError(f"{kind}: '{name}' is not known. {suggestion(name, names(kind))}{hint}")
    return ENTRIES[kind][key]


def task(name: Any) -> "Task":
    """Return the task of this name."""
    return _task_instance(find("task", name).name)


@cache
def _task_instance(name: str) -> "Task":
    instance: Task = ENTRIES["task"][name].load()()
    return instance


def tasks() -> Iterator["Task"]:
    """Yield every task, the default one first."""
    return map(task, ENTRIES["task"])


def task_of_metric(given: str) -> "Task":
    """Return the first task that has a metric of this name. Raise `UserError` if none has."""
    if found := next((each for each in tasks() if each.metric(given.strip().casefold())), None):
        return found
    valid = dict.fromkeys(metric.name for each in tasks() for metric in each.metrics)
    raise UserError(f"'{given}' is not valid. {suggestion(given, valid)}")


def find_metric(given: str) -> "Metric":
    """Return the metric of this name, whichever task it belongs to."""
    metric = task_of_metric(given).metric(given.strip().casefold())
    assert metric
    return metric


def names(kind: str) -> list[str]:
    """Return all the names of one kind, including those of installed plugins."""
    _load_entry_points()
    return list(ENTRIES[kind])


@cache
def _load_entry_points() -> None:
    """Import every installed plugin, which makes the plugin register its methods."""
    from importlib.metadata import entry_points

    for point in entry_points(group="lbpbench.plugins"):
        try:
            point.load()
        except Exception as error:
            raise UserError(f"The installed plugin {point.value} failed: {error!r}") from error


def plugin_entries() -> list[Entry]:
    """Return the entries that the user's plugins have registered."""
    return [entry for kind in ENTRIES.values() for entry in kind.values() if entry.fingerprint]


def plugin_versions() -> tuple[Any, ...]:
    """Return a value that changes whenever one of the user's methods changes."""
    return tuple([(entry.target, entry.fingerprint) for entry in plugin_entries()])


def plugins_in(components: Iterable[Any]) -> list[tuple[str, Entry]]:
    """Return the kind and the entry of each plugin that these components use.

    A descriptor may also use plugins as its parts: as a neighbourhood, as a mapping, or as a member
    of a join.
    """
    found = {}
    for component in components:
        kinds, used_names = [component.kind], [component.name]
        if component.kind == "descriptor":
            kinds = ["descriptor", "neighbourhood", "mapping"]
            used_names = list(_strings_in(component.spec))
        for kind in kinds:
            for name in used_names:
                if name in ENTRIES[kind] and ENTRIES[kind][name].fingerprint:
                    found[kind, name] = kind, ENTRIES[kind][name]
    return list(found.values())


def _strings_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, str):
        yield settings
    elif isinstance(settings, dict | list):
        for each in settings.values() if isinstance(settings, dict) else settings:
            yield from _strings_in(each)
