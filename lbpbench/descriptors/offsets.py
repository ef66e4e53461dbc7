"""Where the points of a neighbourhood lie."""

import math
from collections.abc import Iterable
from typing import Any

from lbpbench.errors import UserError

MAX_POINTS, MAX_REACH = 64, 1000

Offsets = tuple[tuple[float, float], ...]
"""(row, column) of each point, from the centre."""


def checked_offsets(positions: Iterable[Any], least: int = 2, most: int = MAX_POINTS) -> Offsets:
    # Rounded so that a point on a pixel is on that pixel; adding 0.0 clears the sign of -0.0.
    offsets = tuple((round(float(y), 12) + 0.0, round(float(x), 12) + 0.0) for y, x in positions)
    if not least <= len(offsets) <= most:
        raise UserError(f"has {len(offsets)} points; it needs {least} to {most}.")
    if not all(abs(part) <= MAX_REACH for offset in offsets for part in offset):
        raise UserError(f"reaches further than the limit of {MAX_REACH} pixels.")
    return offsets


def border_of(offsets: Offsets) -> int:
    return math.ceil(max(abs(part) for offset in offsets for part in offset))
