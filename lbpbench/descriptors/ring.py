"""A neighbourhood's points, prepared for the kernels."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.descriptors.plane import Area, Plane, padded

Offsets = tuple[tuple[float, float], ...]


class Ring:
    """Get one from `ring_of`: equal offsets then give one object, which can key shared work."""

    def __init__(self, offsets: Offsets) -> None:
        self.offsets, self.points = offsets, len(offsets)
        self.border = math.ceil(np.abs(offsets).max())
        word = np.uint32 if self.points <= 32 else np.uint64
        self.powers = np.array([1 << p for p in range(self.points)], word)
        corners = np.array([_corners(*offset) for offset in offsets])
        self.weights = corners[:, :, 0].astype(np.float32)
        places = corners[:, :, 1:].astype(np.int64)
        self._taps = lru_cache(maxsize=32)(lambda stride: places @ (stride, 1))

    def taps(self, plane: Plane) -> Array:
        return self._taps(plane.shape[1])

    def arguments(self, plane: Plane) -> list[tuple[Array, Area, Array, Array]]:
        """For each strip, the first four arguments of a kernel."""
        taps = self.taps(plane)
        return [(plane.pixels, area, taps, self.weights) for area in plane.areas(self.border)]

    def codes(
        self, plane: Plane, kernel: Callable[..., None], *parameters: Any, outputs: int = 1
    ) -> Iterator[list[Array]]:
        """Strip by strip, each of the codes that a kernel gives."""
        for arguments in self.arguments(plane):
            size = arguments[1][2] * arguments[1][3]
            out = [padded(size, self.powers.dtype) for _ in range(outputs)]
            kernel(*arguments, self.powers, *parameters, *out)
            yield [codes[:size] for codes in out]


@lru_cache(maxsize=4096)
def ring_of(offsets: Offsets) -> Ring:
    return Ring(offsets)


def _corners(row: float, column: float) -> list[tuple[float, int, int]]:
    """(weight, row, column) of the four pixels around a point. Those that add nothing come last."""
    top, left = math.floor(row), math.floor(column)
    down, right = row - top, column - left
    heaviest, *middle, lightest = sorted(
        (
            (vertical * horizontal, y, x)
            for vertical, y in ((1 - down, top), (down, math.ceil(row)))
            for horizontal, x in ((1 - right, left), (right, math.ceil(column)))
        ),
        reverse=True,
    )
    # Two of equal weight stay in the middle, where `kernels.codes.difference` pairs them.
    ends = (lightest, heaviest) if heaviest[1:] == (0, 0) else (heaviest, lightest)
    corners = [(w if y or x else 0, y, x) for w, y, x in (ends[0], *middle, ends[1])]
    return sorted(corners, key=lambda corner: not corner[0])
