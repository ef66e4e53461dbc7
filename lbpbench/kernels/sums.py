"""Sums over an image, kept lane by lane in float64; the caller adds up the last axis.

The arguments are those of `codes`.
"""

from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.kernels import LANES
from lbpbench.kernels.codes import Area, difference
from lbpbench.kernels.compiler import inlined, kernel
from lbpbench.kernels.lanes import load, splat, store, where, widen

_POSITIONS = np.arange(1, LANES + 1, dtype=np.float32)


@inlined
def _first(count: int) -> Any:
    """True in the first `count` lanes."""
    return splat(np.float32(count)) >= load(_POSITIONS, 0)


@inlined
def _add(sums: Array, row: int, lanes: Any) -> None:
    store(sums, row * LANES, load(sums, row * LANES) + lanes)


@kernel
def deviations(image: Array, size: int, origin: float, sums: Array) -> None:
    """sums[0], sums[1]: of (pixel - origin), and of its square."""
    zero = splat(0.0)
    total, squares = zero, zero
    for at in range(0, size, LANES):
        deviation = where(_first(size - at), widen(load(image, at)) - splat(origin), zero)
        total, squares = total + deviation, squares + deviation * deviation
    _add(sums, 0, total)
    _add(sums, 1, squares)


@kernel
def magnitudes(image: Array, area: Area, taps: Array, weights: Array, sums: Array) -> None:
    """The sum of |d_p| over all pixels and points."""
    first, stride, rows, columns = area
    zero = splat(np.float32(0))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, total = load(image, at), zero
            for p in range(len(taps)):
                total = total + abs(difference(image, at, centre, taps, weights, p))
            _add(sums, 0, widen(where(_first(columns - x), total, zero)))


@kernel
def directions(
    image: Array, area: Area, taps: Array, weights: Array, excess: Array, level: float, sums: Array
) -> None:
    """sums[p]: of |e|, e^2, g_p d_p and g_p^2, where e = (1 + excess_p) g_p - g_c."""
    first, stride, rows, columns = area
    zero, lift = splat(np.float32(0)), splat(np.float32(level))
    for y in range(rows):
        for p in range(len(taps)):
            sizes, squares, products, energy = zero, zero, zero, zero
            for x in range(0, columns, LANES):
                at = first + y * stride + x
                centre, counted = load(image, at), _first(columns - x)
                d = where(counted, difference(image, at, centre, taps, weights, p), zero)
                g = where(counted, centre + lift + d, zero)
                e = d + splat(excess[p]) * g
                sizes, squares = sizes + abs(e), squares + e * e
                products, energy = products + g * d, energy + g * g
            _add(sums, 4 * p, widen(sizes))
            _add(sums, 4 * p + 1, widen(squares))
            _add(sums, 4 * p + 2, widen(products))
            _add(sums, 4 * p + 3, widen(energy))
