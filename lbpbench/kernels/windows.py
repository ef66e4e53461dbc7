"""Kernels for features on a grid of cells. Each grid has the shape (rows, columns, features)."""

import math
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.kernels.calling import inlined, kernel

RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
"""The eight neighbours of a pixel as (row, column), anticlockwise from the right."""

PATTERN_BINS, DIFFERENCES, LEVEL_BINS = 10, 11, 5
TEXTURE_FEATURES = PATTERN_BINS + 2 * DIFFERENCES + 3 + LEVEL_BINS


@kernel
def window_means(
    cells: Array, weights: Array, reach: int, take_roots: int,
    sums: Array, totals: Array, running: Array, out: Array,
) -> None:  # fmt: skip
    """Write the weighted mean of the cells within `reach` of each cell, or its signed square root.

    Each row and each column is added to a running sum once and subtracted once, so the cost does
    not depend on `reach`. The float64 arrays `sums` (columns, features), `totals` (columns) and
    `running` (features) are scratch space, and the first two must start as zeros.
    """
    rows, columns, count = cells.shape
    for y in range(-reach, rows):
        for row, sign in (y + reach, 1.0), (y - reach - 1, -1.0):
            if 0 <= row < rows:
                for x in range(columns):
                    weight, cell, column = sign * weights[row, x], cells[row, x], sums[x]
                    totals[x] += weight
                    for k in range(count):
                        column[k] += weight * cell[k]
        if y < 0:
            continue
        total = 0.0
        for k in range(count):
            running[k] = 0
        for x in range(-reach, columns):
            for place, sign in (x + reach, 1.0), (x - reach - 1, -1.0):
                if 0 <= place < columns:
                    column = sums[place]
                    total += sign * totals[place]
                    for k in range(count):
                        running[k] += sign * column[k]
            if x >= 0:
                _write_mean(running, 1 / total if total > 0.5 else 0.0, take_roots, out[y, x])


@kernel
def single_cells(cells: Array, weights: Array, take_roots: int, out: Array) -> None:
    """Write the result of `window_means` for a reach of 0, which needs no sums."""
    for y, x in np.ndindex(len(out), out.shape[1]):
        _write_mean(cells[y, x], np.float32(weights[y, x] > 0), take_roots, out[y, x])


@inlined
def _write_mean(sums: Array, factor: Any, take_roots: int, out: Array) -> None:
    for k in range(len(out)):
        mean = np.float32(sums[k] * factor)
        # A running sum may leave a tiny remainder where the true sum is zero.
        out[k] = mean if abs(mean) > np.float32(1e-12) else np.float32(0)
    if take_roots:
        for k in range(len(out)):
            out[k] = math.copysign(math.sqrt(abs(out[k])), out[k])


@kernel
def merge_cells(cells: Array, weights: Array, factor: int, totals: Array, out: Array) -> None:
    """Add up squares of `factor` x `factor` cells into their weighted means and total weights.

    `totals` and `out` must start as zeros.
    """
    for y, x in np.ndindex(len(weights), weights.shape[1]):
        totals[y // factor, x // factor] += weights[y, x]
    for y, x in np.ndindex(len(weights), weights.shape[1]):
        if weights[y, x] > 0:
            cell, merged = cells[y, x], out[y // factor, x // factor]
            share = np.float32(weights[y, x] / totals[y // factor, x // factor])
            for k in range(len(cell)):
                merged[k] += share * cell[k]


@kernel
def texture_cells(
    grey: Array, side: int, step: int, bins: Array, mean: float, deviation: float,
    start: int, out: Array,
) -> None:  # fmt: skip
    """Add the mean of each of the `TEXTURE_FEATURES` in each cell to `out`, from column `start` on.

    A pixel's neighbours are `step` pixels away, and `grey` has a border of that width. `side` is
    the side of a cell in these pixels, and `bins` gives the `riu2` bin of each 8-bit code.
    """
    share = np.float32(1 / side**2)
    for row, column in np.ndindex(len(out), out.shape[1]):
        top, left = step + row * side, step + column * side
        features = out[row, column, start:]
        for y in range(top, top + side):
            for x in range(left, left + side):
                _add_pixel(grey, y, x, step, bins, share, features)
                level = min(max((grey[y, x] - mean) / deviation + 2, 0.0), LEVEL_BINS - 1.0)
                lower = min(int(level), LEVEL_BINS - 2)
                features[TEXTURE_FEATURES - LEVEL_BINS + lower] += share * (lower + 1 - level)
                features[TEXTURE_FEATURES - LEVEL_BINS + lower + 1] += share * (level - lower)


@inlined
def _add_pixel(
    grey: Array, y: int, x: int, step: int, bins: Array, share: Any, features: Array
) -> None:
    """Add one pixel's pattern, its differences, and its grey level."""
    centre, zero = grey[y, x], np.float32(0)
    code, ring, highest, lowest = 0, zero, np.float32(-np.inf), np.float32(np.inf)
    for k in range(4):
        down, across = step * RING[k][0], step * RING[k][1]
        ahead, behind = grey[y + down, x + across] - centre, grey[y - down, x - across] - centre
        code |= int(ahead >= 0) << k | int(behind >= 0) << k + 4
        second = (ahead + behind) * np.float32(1 - k % 2 / 2)  # A diagonal step is √2 pixels.
        ring += ahead + behind
        highest, lowest = max(highest, second), min(lowest, second)
        _add_parts(share * (ahead - behind), PATTERN_BINS + 4 * k, features)
        _add_parts(share * second, PATTERN_BINS + 4 * k + 2, features)
    features[bins[code]] += share
    _add_parts(share * ring, PATTERN_BINS + 16, features)
    _add_parts(share * highest, PATTERN_BINS + 18, features)
    _add_parts(share * lowest, PATTERN_BINS + 20, features)
    slope = grey[y, x + step] - grey[y, x - step], grey[y + step, x] - grey[y - step, x]
    features[PATTERN_BINS + 22] += share * (highest - lowest)
    features[PATTERN_BINS + 23] += share * math.sqrt(slope[0] ** 2 + slope[1] ** 2)
    features[PATTERN_BINS + 24] += share * centre


@inlined
def _add_parts(value: Any, place: int, features: Array) -> None:
    """Add a value's positive part to one feature, and its negative part to the next."""
    features[place] += max(value, np.float32(0))
    features[place + 1] += max(-value, np.float32(0))


@kernel
def enlarge(grid: Array, factor: int, top: int, left: int, out: Array) -> None:
    """Enlarge a grid bilinearly by a whole factor, and write it from (`top`, `left`) on."""
    rows, columns = len(grid), grid.shape[1]
    for y in range(len(out)):
        down = min(max((top + y + 0.5) / factor - 0.5, 0.0), rows - 1.0)
        upper, lower = grid[int(down)], grid[min(int(down) + 1, rows - 1)]
        v = np.float32(down - int(down))
        for x in range(out.shape[1]):
            across = min(max((left + x + 0.5) / factor - 0.5, 0.0), columns - 1.0)
            i, j = int(across), min(int(across) + 1, columns - 1)
            u = np.float32(across - i)
            for k in range(out.shape[2]):
                above = upper[i, k] + u * (upper[j, k] - upper[i, k])
                below = lower[i, k] + u * (lower[j, k] - lower[i, k])
                out[y, x, k] = above + v * (below - above)


@inlined
def _widen(highest: Array, lowest: Array, x: int, value: float) -> None:
    highest[x], lowest[x] = max(highest[x], value), min(lowest[x], value)


@kernel
def extremes(
    values: Array, taps: Array, side: int, scratch: Array, feature: int, out: Array
) -> None:
    """Write each cell's highest response and its negated lowest response, both clipped at 0.

    The response at (y, x) is the sum of ``values[y + dy, x + dx]`` over the rows (dy, dx) of
    `taps`, of which there are one or eight, and none is negative. The results go to column
    `feature` of `out` and to the next. `scratch` has two rows, each of the cells' width in pixels.
    """
    highest, lowest = scratch[0], scratch[1]
    for row in range(len(out)):
        for x in range(len(highest)):
            highest[x], lowest[x] = 0, 0
        for y in range(row * side, (row + 1) * side):
            if len(taps) == 1:
                a = values[y + taps[0, 0], taps[0, 1] :]
                for x in range(len(highest)):
                    _widen(highest, lowest, x, a[x])
                continue
            a, b = values[y + taps[0, 0], taps[0, 1] :], values[y + taps[1, 0], taps[1, 1] :]
            c, d = values[y + taps[2, 0], taps[2, 1] :], values[y + taps[3, 0], taps[3, 1] :]
            e, f = values[y + taps[4, 0], taps[4, 1] :], values[y + taps[5, 0], taps[5, 1] :]
            g, h = values[y + taps[6, 0], taps[6, 1] :], values[y + taps[7, 0], taps[7, 1] :]
            for x in range(len(highest)):
                _widen(highest, lowest, x, a[x] + b[x] + c[x] + d[x] + e[x] + f[x] + g[x] + h[x])
        for column in range(out.shape[1]):
            high, low = np.float32(0), np.float32(0)
            for x in range(column * side, (column + 1) * side):
                high, low = max(high, highest[x]), min(low, lowest[x])
            out[row, column, feature], out[row, column, feature + 1] = high, -low


@kernel
def largest_excesses(
    rows: Array, zones: Array, middles: Array, gains: Array, scratch: Array, out: Array
) -> None:
    """Write the mean of each row's largest values of ``(row - middles[zone]) * gains[zone]``.

    The length of `scratch` sets how many values are taken.
    """
    for i in range(len(rows)):
        row, middle, gain = rows[i], middles[zones[i]], gains[zones[i]]
        for k in range(len(scratch)):
            scratch[k] = 0
        for j in range(len(row)):
            excess = (row[j] - middle[j]) * gain[j]
            if excess > scratch[0]:  # `scratch` holds the largest so far, in rising order.
                place = 0
                while place + 1 < len(scratch) and scratch[place + 1] < excess:
                    scratch[place] = scratch[place + 1]
                    place += 1
                scratch[place] = excess
        out[i] = 0
        for k in range(len(scratch)):
            out[i] += scratch[k] / len(scratch)
