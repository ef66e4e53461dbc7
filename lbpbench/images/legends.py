"""Converting between the pixel values of annotations and class numbers."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from lbpbench.core.arrays import Array
from lbpbench.core.legend import TRANSPARENT, Legend, as_colour, colour_name, in_order
from lbpbench.errors import UserError

NONE, LARGEST_VALUE, MAX_CLASSES = "none", 65535, 64


def unlabelled_values(given: Any) -> tuple[str, ...]:
    """Read the values that mean no class: numbers, colours such as `#ffffff`, or `none`.

    Examples
    --------
    >>> unlabelled_values([0, "#FFFFFF", "#FF0000"]), unlabelled_values(None)
    (('0', '255', '#ff0000'), ('none',))
    """
    names = []
    for value in given if isinstance(given, list | tuple) else str(given).split(","):
        text = str(value).strip().casefold()
        if re.fullmatch("#[0-9a-f]{6}", text):
            names.append(colour_name(*bytes.fromhex(text[1:])))
        elif text == NONE or re.fullmatch(r"-?\d+", text, re.ASCII):
            names.append(text if text == NONE else str(int(text)))
        else:
            raise UserError(f"write a value, a colour such as '#ffffff', or none, not {value!r}.")
    return tuple(names)


Unlabelled = Annotated[tuple[str, ...], BeforeValidator(unlabelled_values)]
"""The type of a parameter that lists the values that mean no class. It is empty if not given."""


def legend_of(
    values: Iterable[str], unlabelled: tuple[str, ...], palette: Mapping[str, str]
) -> Legend:
    """Return the legend of annotations that hold these values, with the colours of any palette."""
    present = set(values)
    if absent := sorted(set(unlabelled) - present - {NONE, "0"}):
        held = ", ".join(sorted(present - {TRANSPARENT}, key=in_order))
        raise UserError(f"has no value {absent[0]}, which is named as unlabelled. It has {held}")
    names = sorted(present - {TRANSPARENT, *unlabelled}, key=in_order)
    if len(names) < 2:
        found = f"only one class, {names[0]}" if names else "no class"
        raise UserError(
            f"marks {found}. Mark two classes or more, each with its own value or colour"
        )
    if len(names) > MAX_CLASSES:
        raise UserError(
            f"marks {len(names)} classes, and the limit is {MAX_CLASSES}. Give all the objects of "
            "one kind the same value"
        )
    legend = Legend(tuple(names), tuple(palette[name] for name in names if palette))
    largest = 255 if legend.is_rgb else LARGEST_VALUE
    for name in names:
        if not name.startswith("#") and not 0 <= int(name) <= largest:
            raise UserError(
                f"has the value {name}, and a class must be from 0 to {largest:,}. If it means no "
                "class, name it as unlabelled"
            )
    if TRANSPARENT in present and legend.is_rgb:
        return Legend(legend.names, legend.palette, TRANSPARENT)
    usable = [n for n in unlabelled if n.isdecimal() and int(n) <= 255]
    spare = [str(value) for value in (0, *range(255, 0, -1))]
    blank = next(name for name in (*usable, *spare) if name not in names)
    return Legend(legend.names, legend.palette, blank)


def in_own_values(legend: Legend, labels: Array) -> Array:
    """Turn class numbers into the legend's values or colours. A number below 1 is no class.

    Examples
    --------
    >>> in_own_values(Legend(("7", "300")), np.array([[1, 2, 0]])).tolist()
    [[7, 300, 0]]
    """
    names = [*legend.names, legend.blank]
    if not legend.is_rgb:
        table = np.array(list(map(int, names)))
    else:
        table = np.array([_rgba(name) for name in names])
        if legend.blank != TRANSPARENT or labels.min() > 0:
            table = table[:, :3]
    # The blank value is at both ends, for the numbers 0 and -1.
    table = np.concatenate([table[-1:], table]).astype(np.min_scalar_type(table.max()))
    return table[labels]


def _rgba(name: str) -> list[int]:
    return [0, 0, 0, 0] if name == TRANSPARENT else [*bytes.fromhex(as_colour(name)[1:]), 255]
