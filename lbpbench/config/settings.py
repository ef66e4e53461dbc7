"""Checking and normalising a config's keys and values, before any component is built."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lbpbench.config.task_options import TaskOptions
from lbpbench.core.registry import DATA_KINDS, METHOD_KINDS
from lbpbench.errors import UserError, suggestion

AXES = (*DATA_KINDS, *METHOD_KINDS, "degrade")
"""The keys that a grid may vary. A grid may also vary their parameters, as in `protocol.train`."""


PRESENTATION_KEYS = ("title", "labels", "latex", "published", "quoted", "tables")
"""The keys that affect only how the results are presented."""


KEYS = (
    "task",
    *AXES,
    "prepare",
    *TaskOptions._fields,
    "grid",
    "extra",
    "exclude",
    *PRESENTATION_KEYS,
)
"""All the keys that are allowed at the top level of a config."""


Settings = dict[str, Any]
"""A config's values. A key is a kind of component, or a dotted parameter like `protocol.seed`."""


def without_presentation(written: Any) -> Settings:
    """Return the keys of a config that decide which cells it has and what they compute."""
    given = written if isinstance(written, dict) else {}
    return {key: value for key, value in given.items() if key.casefold() not in PRESENTATION_KEYS}


def checked_type(value: Any, kind: type, complaint: str) -> Any:
    """Return a value of the type `kind` unchanged. Otherwise raise `UserError(complaint)`."""
    if not isinstance(value, kind):
        raise UserError(complaint)
    return value


def checked_keys(given: Any, what: str, valid: Sequence[str]) -> Settings:
    """Check the keys of one section of a config, and return the section with lower-case keys.

    Parameters
    ----------
    given : dict
        The section as it was written.
    what : str
        The section's name in error messages, such as "a config".
    valid : sequence of str
        The allowed keys. Those that are in `AXES` may be followed by a dot and a parameter. If
        `dataset` is allowed, `prepare` is renamed to `dataset.prepare`.

    Raises
    ------
    UserError
        If `given` is not a dict, or has a key that is not allowed.
    """
    checked_type(
        given, dict, f"{what} must be `key: value` lines, with keys from {', '.join(valid)}."
    )
    if "dataset" in valid:
        given = {full_key(key): value for key, value in given.items()}
    for key in given:
        head, dot, _ = key.casefold().partition(".")
        if head not in valid or (dot and head not in AXES):
            raise UserError(
                f"'{key}' is not a key of {what.rstrip(':')}. {suggestion(head, valid)}"
            )
    return {key.casefold(): value for key, value in given.items()}


def full_key(key: str) -> str:
    """Expand the shorthand `prepare` to `dataset.prepare`. Return any other key unchanged."""
    return "dataset.prepare" if key.casefold() == "prepare" else key


def parameters(kind: str, settings: Settings) -> Settings:
    """Return the dotted parameters of one kind of component, without the kind's prefix.

    Examples
    --------
    >>> parameters("protocol", {"protocol": "random", "protocol.seed": "3"})
    {'seed': '3'}
    """
    return {k.partition(".")[2]: v for k, v in settings.items() if k.startswith(f"{kind}.")}


def as_mapping(value: Any) -> Settings:
    """Return a component's settings as a dict, whether they were written as a name or a dict.

    Examples
    --------
    >>> as_mapping("lbp")
    {'name': 'lbp'}
    >>> as_mapping({"Join": ["lbp", "var"]})
    {'name': 'join', 'join': ['lbp', 'var']}
    """
    if not isinstance(value, dict):
        return {"name": value}
    keys = "name", "path", "join", "as", "protocol"
    given = {k.casefold() if k.casefold() in keys else k: v for k, v in value.items()}
    return {"name": "join"} | given if "join" in given else given


def without_alias(given: Settings) -> Settings:
    """Return the settings without the alias `as`, after checking that any alias is a name."""
    if not isinstance(alias := given.get("as", "-"), str) or not alias.strip():
        raise UserError("as: must be a short name, such as CLBP. LaTeX for it goes under latex:.")
    return {key: value for key, value in given.items() if key != "as"}


def is_none(value: Any) -> bool:
    """Return whether a value is None or the word `none`, in any letter case."""
    return str(value).strip().casefold() == "none"


def absolute(path: Any, folder: Path) -> Any:
    """Resolve a dataset's path against `folder`, and return the absolute path as a string.

    An empty path raises a `UserError`. A value that is not a path is returned unchanged, so that
    the component's validation can report it.
    """
    if path == "":
        raise UserError("dataset.path: a value is needed.")
    is_path = isinstance(path, str | os.PathLike)
    return os.path.abspath(folder / os.path.expanduser(path)) if is_path else path
