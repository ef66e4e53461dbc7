"""Giving each method one colour and marker for all the figures of a paper or a report."""

from lbpbench.core.registry import changes_test_images
from lbpbench.report.entries import Entry

_Method = dict[str, str | None]
"""A method's value on each of its axes. None stands for all the values along a curve."""


class MethodStyles:
    """Numbers the methods in the order in which they are first drawn, for `series_style`.

    One figure may draw a parameter's sweep as a curve, while another draws each value as a method.
    The curve shares its number with the first of those methods, and the others get new numbers.
    """

    def __init__(self) -> None:
        self._users: list[list[_Method]] = []

    def number(self, entry: Entry, along: str | None = None) -> int:
        """Return the number of a cell's method, or of the curve through it along a swept axis."""
        method: _Method = {
            axis: None if axis == along else name
            for axis, name in entry.names.items()
            if not changes_test_images(axis)
        }
        for number, users in enumerate(self._users):
            if method in users:
                return number
        for number, users in enumerate(self._users):
            if all(_overlap(method, user) for user in users):
                users.append(method)
                return number
        self._users.append([method])
        return len(self._users) - 1


def _overlap(one: _Method, other: _Method) -> bool:
    """Say whether one of the two is a curve, and the other is a point on that curve."""
    if (None in one.values()) == (None in other.values()):
        return False
    return one.keys() == other.keys() and all(
        name == other[axis] or None in (name, other[axis]) for axis, name in one.items()
    )
