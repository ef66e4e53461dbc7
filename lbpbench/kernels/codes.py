"""From pixels to one code, or one variance, for each counted pixel.

All take a flat float32 image and these descriptions of where to look:

area     (index of the first counted pixel, the image's row length, rows, counted columns)
taps     P x 4 index offsets of the pixels around each point
weights  P x 4 bilinear weights of those pixels, zeros last
powers   2**p, in the type of the codes

Outputs are flat, row after row. A row's last lanes spill into the next row, which overwrites them.
"""

from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.kernels import LANES
from lbpbench.kernels.compiler import inlined, kernel
from lbpbench.kernels.lanes import load, splat, store, where

Area = tuple[int, int, int, int]


@inlined
def difference(image: Array, at: int, centre: Any, taps: Array, weights: Array, p: int) -> Any:
    """d_p: the bilinear interpolation of (pixel - centre) at point p."""
    first = (load(image, at + taps[p, 0]) - centre) * splat(weights[p, 0])
    if weights[p, 1] == 0:
        return first
    second = (load(image, at + taps[p, 1]) - centre) * splat(weights[p, 1])
    if weights[p, 2] == 0:
        return first + second
    # Paired so that a quarter turn, which may swap these two, rounds the same way.
    pair = second + (load(image, at + taps[p, 2]) - centre) * splat(weights[p, 2])
    if weights[p, 3] == 0:
        return first + pair
    return first + (load(image, at + taps[p, 3]) - centre) * splat(weights[p, 3]) + pair


@inlined
def _no_bits(powers: Array) -> Any:
    return splat(powers[0]) - splat(powers[0])


@inlined
def _set_bit(code: Any, condition: Any, power: Any) -> Any:
    return where(condition, code + splat(power), code)


@kernel
def signs(
    image: Array, area: Area, taps: Array, weights: Array, powers: Array,
    direction: float, threshold: float, out: Array,
) -> None:  # fmt: skip
    """Bit p: direction * d_p >= threshold."""
    first, stride, rows, columns = area
    sign, least = splat(np.float32(direction)), splat(np.float32(threshold))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, code = load(image, at), _no_bits(powers)
            for p in range(len(powers)):
                d = difference(image, at, centre, taps, weights, p)
                code = _set_bit(code, sign * d >= least, powers[p])
            store(out, y * columns + x, code)


@kernel
def adapted_signs(
    image: Array, area: Area, taps: Array, weights: Array, powers: Array,
    excess: Array, level: float, tie: float, out: Array,
) -> None:  # fmt: skip
    """Bit p: w_p g_p - g_c >= -tie, where w = 1 + excess and g = pixel + level."""
    first, stride, rows, columns = area
    lift, least = splat(np.float32(level)), splat(np.float32(-tie))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, code = load(image, at), _no_bits(powers)
            for p in range(len(powers)):
                d = difference(image, at, centre, taps, weights, p)
                residual = d + splat(excess[p]) * (centre + lift + d)
                code = _set_bit(code, residual >= least, powers[p])
            store(out, y * columns + x, code)


@kernel
def signs_and_magnitudes(
    image: Array, area: Area, taps: Array, weights: Array, powers: Array,
    magnitude: float, tie: float, sign_out: Array, magnitude_out: Array,
) -> None:  # fmt: skip
    """Two codes. Bit p of the first: d_p >= -tie; of the second: |d_p| >= magnitude - tie."""
    first, stride, rows, columns = area
    least, large = splat(np.float32(-tie)), splat(np.float32(magnitude - tie))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, sign, size = load(image, at), _no_bits(powers), _no_bits(powers)
            for p in range(len(powers)):
                d = difference(image, at, centre, taps, weights, p)
                sign = _set_bit(sign, d >= least, powers[p])
                size = _set_bit(size, abs(d) >= large, powers[p])
            store(sign_out, y * columns + x, sign)
            store(magnitude_out, y * columns + x, size)


@kernel
def rings(
    image: Array, area: Area, taps: Array, weights: Array, powers: Array,
    inner_image: Array, inner_taps: Array, inner_weights: Array, tie: float,
    around_out: Array, radial_out: Array,
) -> None:  # fmt: skip
    """Two codes: each point against the mean of its ring, and against its twin on an inner ring."""
    first, stride, rows, columns = area
    least, share = splat(np.float32(-tie)), splat(np.float32(1 / len(powers)))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, total = load(image, at), splat(np.float32(0))
            for p in range(len(powers)):
                total = total + difference(image, at, centre, taps, weights, p)
            around, radial = _no_bits(powers), _no_bits(powers)
            inner_centre = load(inner_image, at)
            for p in range(len(powers)):
                d = difference(image, at, centre, taps, weights, p)
                inner = difference(inner_image, at, inner_centre, inner_taps, inner_weights, p)
                around = _set_bit(around, d - total * share >= least, powers[p])
                radial = _set_bit(radial, d - inner + (centre - inner_centre) >= least, powers[p])
            store(around_out, y * columns + x, around)
            store(radial_out, y * columns + x, radial)


@kernel
def variances(
    image: Array, area: Area, taps: Array, weights: Array, tie: float, out: Array
) -> None:
    """The population variance of the P points; 0 where they all tie."""
    first, stride, rows, columns = area
    zero, share = splat(np.float32(0)), splat(np.float32(1 / len(taps)))
    least = splat(np.float32(tie * tie))
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = first + y * stride + x
            centre, total, squares = load(image, at), zero, zero
            origin = difference(image, at, centre, taps, weights, 0)  # keeps the squares small
            for p in range(1, len(taps)):
                d = difference(image, at, centre, taps, weights, p) - origin
                total, squares = total + d, squares + d * d
            variance = (squares - total * total * share) * share
            store(out, y * columns + x, where(variance >= least, variance, zero))
