"""From an image to another image."""

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.kernels import LANES
from lbpbench.kernels.compiler import kernel
from lbpbench.kernels.lanes import load, store, where


@kernel
def luma(colour: Array, out: Array) -> None:
    """0.299 R + 0.587 G + 0.114 B, exact for whole numbers until the one division."""
    for i in range(len(out)):
        out[i] = (
            299.0 * colour[3 * i] + 587.0 * colour[3 * i + 1] + 114.0 * colour[3 * i + 2]
        ) / 1e3


@kernel
def rescale(grey: Array, middle: float, gain: float, out: Array) -> None:
    """(grey - middle) * gain, worked out in float64 and rounded once."""
    for i in range(len(grey)):
        out[i] = (np.float64(grey[i]) - middle) * gain


@kernel
def median(
    padded: Array, area: tuple[int, int, int, int], taps: Array, network: Array,
    scratch: Array, out: Array,
) -> None:  # fmt: skip
    """The median of the pixels at `taps`, by a network of compare-and-swap steps."""
    first, stride, rows, columns = area
    for y in range(rows):
        for x in range(0, columns, LANES):
            for k in range(len(taps)):
                store(scratch, k * LANES, load(padded, first + y * stride + x + taps[k]))
            for k in range(len(network)):
                low, high = network[k, 0] * LANES, network[k, 1] * LANES
                a, b = load(scratch, low), load(scratch, high)
                store(scratch, low, where(a >= b, b, a))
                store(scratch, high, where(a >= b, a, b))
            store(out, y * columns + x, load(scratch, len(taps) // 2 * LANES))


@kernel
def blend_rows(image: Array, starts: Array, weights: Array, out: Array) -> None:
    """out[i]: the rows from starts[i] on, weighted. Summed as differences, so flat stays flat."""
    for i in range(len(out)):
        row, first = out[i], image[starts[i]]
        for j in range(len(row)):
            row[j] = 0
        for k in range(1, weights.shape[1]):
            other, weight = image[starts[i] + k], weights[i, k]
            for j in range(len(row)):
                row[j] += weight * (other[j] - first[j])
        for j in range(len(row)):
            row[j] += first[j]


@kernel
def nearest_inside(distances: Array, sources: Array, line: int) -> None:
    """Give each pixel the source of a nearest one at distance 0, by a sweep down and one back."""
    size = len(sources)
    for direction in 1, -1:
        for n in range(size):
            i = n if direction == 1 else size - 1 - n
            if distances[i] == 0:
                continue
            beside, above = i - direction, i - direction * line
            if n % line and distances[beside] + 1 < distances[i]:
                distances[i], sources[i] = distances[beside] + 1, sources[beside]
            if n >= line and distances[above] + 1 < distances[i]:
                distances[i], sources[i] = distances[above] + 1, sources[above]


@kernel
def impulse_gaps(image: Array, ends: Array, out: Array) -> None:
    """How far each isolated pixel at an end of the range is from the mean of its neighbours.

    `ends` is -1 at the darkest pixels and 1 at the brightest. Those count as no neighbours.
    """
    rows, columns = image.shape
    for y in range(rows):
        for x in range(columns):
            if ends[y, x]:
                alike, count, total = 0, 0, 0.0
                for v in range(max(y - 1, 0), min(y + 2, rows)):
                    for u in range(max(x - 1, 0), min(x + 2, columns)):
                        alike += ends[v, u] == ends[y, x]
                        if not ends[v, u]:
                            count, total = count + 1, total + image[v, u]
                if alike <= 5 and count:
                    out[y, x] = abs(image[y, x] - total / count)
