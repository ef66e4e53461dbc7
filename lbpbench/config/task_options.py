"""Reading the keys of a config that only some tasks have."""

from typing import Any, NamedTuple

from lbpbench.errors import UserError

SMALLEST_WINDOW, LARGEST_WINDOW = 6, 200


class TaskOptions(NamedTuple):
    """The keys of a config that only some tasks have. Each is None unless it was given.

    Attributes
    ----------
    reject : float or None
        The target false-rejection rate, in percent. If it is given, `run` also tests the rejection
        of unknown images.
    window : int or None
        In segmentation, the side in pixels of the only window to use.
    recall : float or None
        In classification, the percentage of the defective images that must not be called normal.
    """

    reject: float | None = None
    window: int | None = None
    recall: float | None = None


def task_options(settings: dict[str, Any]) -> TaskOptions:
    """Read the task options from a config's top-level settings."""
    given: dict[str, Any] = {}
    for key in TaskOptions._fields:
        if key in settings:
            read = _window if key == "window" else _percentage
            given[key] = read(key, settings[key])
    return TaskOptions(**given)


def _percentage(key: str, given: Any) -> float:
    try:
        return float(str(given).removesuffix("%"))
    except ValueError:
        example = 95 if key == "recall" else 2
        raise UserError(
            f"{key}: must be a percentage, such as {example}, and not {given!r:.60}."
        ) from None


def _window(key: str, given: Any) -> int:
    text = str(given).strip()
    if not (text.isdecimal() and len(text) < 9 and SMALLEST_WINDOW <= int(text) <= LARGEST_WINDOW):
        raise UserError(
            f"{key}: must be a side in pixels from {SMALLEST_WINDOW} to {LARGEST_WINDOW}, and not "
            f"{given!r:.60}."
        )
    return int(text)
