"""Kernels that compute one image from another."""

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.kernels.calling import kernel

RUN = 64  # the number of pixels whose medians are computed together


@kernel
def luma(colour: Array, out: Array) -> None:
    """Write 0.299 R + 0.587 G + 0.114 B to `out`, from a flat array of interleaved RGB values.

    For integer pixels, only the final division rounds.
    """
    for i in range(len(out)):
        out[i] = (
            299.0 * colour[3 * i] + 587.0 * colour[3 * i + 1] + 114.0 * colour[3 * i + 2]
        ) / 1e3


@kernel
def rescale(grey: Array, middle: float, gain: float, out: Array) -> None:
    """Write ``(grey - middle) * gain`` to `out`, computed in float64 and rounded once."""
    for i in range(len(grey)):
        out[i] = (np.float64(grey[i]) - middle) * gain


@kernel
def rescale_integers(grey: Array, middle: float, span: float, out: Array) -> None:
    """Write the result of `rescale` with the gain 1 / `span`, for levels of up to 16 bits.

    `middle` and `span` must be whole or half numbers. Only the division then rounds, even in
    float32, which has twice the lanes.
    """
    centre, divisor = np.float32(middle), np.float32(span)
    for i in range(len(grey)):
        out[i] = (np.float32(grey[i]) - centre) / divisor


@kernel
def integer_bounds(grey: Array, out: Array) -> None:
    """Write the lowest and the highest level to `out`."""
    low = high = grey[0]
    for i in range(len(grey)):
        low, high = min(low, grey[i]), max(high, grey[i])
    out[0], out[1] = low, high


@kernel
def median(padded: Array, width: int, network: Array, scratch: Array, out: Array) -> None:
    """Write the median of each `width` x `width` window of `padded` to `out`.

    `network` has a row for each compare-and-swap step of `median_network`. The steps are applied to
    `RUN` pixels at once in `scratch`, which has the shape (width * width, RUN).
    """
    for y in range(len(out)):
        for x in range(0, out.shape[1], RUN):
            count = min(RUN, out.shape[1] - x)
            for k in range(width * width):
                source, copy = padded[y + k // width, x + k % width :], scratch[k]
                for j in range(count):
                    copy[j] = source[j]
            for k in range(len(network)):
                low, high = scratch[network[k, 0]], scratch[network[k, 1]]
                for j in range(RUN):
                    a, b = low[j], high[j]
                    low[j], high[j] = a if a < b else b, a if a > b else b
            middle, target = scratch[width * width // 2], out[y, x:]
            for j in range(count):
                target[j] = middle[j]


@kernel
def blend_rows(image: Array, starts: Array, weights: Array, out: Array) -> None:
    """Set ``out[i]`` to the mean of the rows from ``starts[i]`` on, weighted by ``weights[i]``.

    The sum is taken over differences from the first row, so that a flat area stays exactly flat.
    """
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
    """Find a nearest inside pixel for every pixel, by one forward and one backward sweep.

    Both arrays are flat images with rows of length `line`, and are updated in place. `distances`
    starts as 0 inside the mask and very large outside, and ends as the city-block distance.
    `sources` starts as each pixel's own index, and ends as the index of a nearest inside pixel.
    """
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
    """Write to `out` how far each isolated extreme pixel is from the mean of its neighbours.

    `ends` is -1 at the darkest pixels, 1 at the brightest and 0 elsewhere. Extreme pixels are left
    out of the mean. A pixel is isolated if at most four of its neighbours are at the same end.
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


@kernel
def extend(image: Array, rows: Array, columns: Array, out: Array) -> None:
    """Write ``image[rows][:, columns]``, where the middle of `columns` lists every column."""
    width = image.shape[1]
    border = (len(columns) - width) // 2
    for y in range(len(out)):
        source, row, middle = image[rows[y]], out[y], out[y, border:]
        for x in range(width):
            middle[x] = source[x]
        for x in range(border):
            row[x], middle[width + x] = source[columns[x]], source[columns[border + width + x]]


@kernel
def correlate(padded: Array, down: Array, across: Array, line: Array, out: Array) -> None:
    """Apply a separable filter wherever it fits inside `padded`, and write the result to `out`.

    `down` and `across` are the vertical and horizontal weights. `line` is scratch space with the
    length of a padded row.
    """
    for y in range(len(out)):
        row = out[y]
        for x in range(len(line)):
            line[x] = 0
        for k in range(len(down)):
            source, weight = padded[y + k], down[k]
            for x in range(len(line)):
                line[x] += weight * source[x]
        for x in range(len(row)):
            row[x] = 0
        for k in range(len(across)):
            source, weight = line[k:], across[k]
            for x in range(len(row)):
                row[x] += weight * source[x]


@kernel
def flood(area: Array, reached: Array, stack: Array) -> None:
    """Flood-fill `reached` in place through the 8-connected pixels of `area`.

    `stack` is scratch space with one integer for each true pixel of `area`.
    """
    (rows, columns), depth = area.shape, 0
    for y in range(rows):
        for x in range(columns):
            if reached[y, x]:
                stack[depth], depth = y * columns + x, depth + 1
    while depth:
        depth -= 1
        y, x = stack[depth] // columns, stack[depth] % columns
        for v in range(max(y - 1, 0), min(y + 2, rows)):
            for u in range(max(x - 1, 0), min(x + 2, columns)):
                if area[v, u] and not reached[v, u]:
                    reached[v, u] = True
                    stack[depth], depth = v * columns + u, depth + 1
