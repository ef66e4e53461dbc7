"""From codes to bins, and from bins to counts."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from lbpbench.core.arrays import Array
from lbpbench.kernels import LANES
from lbpbench.kernels.compiler import inlined, kernel
from lbpbench.kernels.lanes import load, splat, store, where


@intrinsic
def _ones(_: Any, code: Any) -> Any:
    return code(code), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def _rises(code: Any, points: int, word: Any) -> Any:
    """The bits that start a run of ones. A uniform pattern has at most one."""
    return word(code & ~word(word(code << word(1)) | word(code >> word(points - 1))))


@inlined
def _riu2(code: Any, points: int, word: Any) -> Any:
    uniform = _ones(_rises(code, points, word)) <= word(1)
    return _ones(code) if uniform else word(points + 1)


@kernel
def riu2(codes: Array, points: int, out: Array) -> None:
    """The number of ones if the pattern is uniform, else P + 1."""
    for i in range(len(codes)):
        out[i] = _riu2(codes[i], points, codes.dtype.type)


@kernel
def completed_and_ternary(signs: Array, magnitudes: Array, centres: Array, out: Array) -> None:
    """For 8-bit codes, each pixel's bin in two joint riu2 histograms, of 200 bins each.

    The first is of signs, magnitudes and centre; the second of large rises, large falls and centre.
    """
    word, size = np.uint32, len(centres)
    first, second = out[:size], out[size:]
    for i in range(size):
        sign, large, centre = signs[i], magnitudes[i], centres[i]
        rises, falls = word(large & sign), word(large & ~sign)
        first[i] = 20 * _riu2(sign, 8, word) + 2 * _riu2(large, 8, word) + centre
        second[i] = 200 + 20 * _riu2(rises, 8, word) + 2 * _riu2(falls, 8, word) + centre


@kernel
def u2(codes: Array, points: int, table: Array, out: Array) -> None:
    """table[number of ones, where their run starts] if uniform, else the table's last entry."""
    word = codes.dtype.type
    for i in range(len(codes)):
        rises = _rises(codes[i], points, word)
        start = _ones(word(rises - word(1))) if rises else word(0)
        key = np.int32(_ones(codes[i])) * points + np.int32(start)
        out[i] = key if _ones(rises) <= word(1) else len(table) - 1
    for i in range(len(codes)):
        out[i] = table[out[i]]


@kernel
def ranks(values: Array, size: int, cuts: Array, out: Array) -> None:
    """How many of the cuts lie below each value."""
    for at in range(0, size, LANES):
        value, rank = load(values, at), splat(np.uint32(0))
        for k in range(len(cuts)):
            rank = where(splat(cuts[k]) >= value, rank, rank + splat(np.uint32(1)))
        store(out, at, rank)


@kernel
def count(bins: Array, counts: Array) -> None:
    """Add to four histograms in turn, so that a run of equal bins does not wait on one counter."""
    whole = len(bins) // 4
    for i in range(whole):
        counts[0, bins[4 * i]] += 1
        counts[1, bins[4 * i + 1]] += 1
        counts[2, bins[4 * i + 2]] += 1
        counts[3, bins[4 * i + 3]] += 1
    for i in range(4 * whole, len(bins)):
        counts[0, bins[i]] += 1


@kernel
def weigh(bins: Array, amounts: Array, totals: Array) -> None:
    """Add each pixel's amount to its bin."""
    for i in range(len(bins)):
        totals[bins[i]] += amounts[i]
