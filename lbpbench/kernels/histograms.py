"""From codes to bins, and from bins to counts."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from ..core import Array
from . import LANES
from .compiler import inlined, kernel
from .lanes import load, splat, store, where


@intrinsic
def _ones(_: Any, code: Any) -> Any:
    return code(code), lambda context, builder, signature, values: builder.ctpop(values[0])


@inlined
def _rises(code: Any, points: int, word: Any) -> Any:
    """The bits that start a run of ones. A uniform pattern has at most one."""
    return word(code & ~word(word(code << word(1)) | word(code >> word(points - 1))))


@kernel
def riu2(codes: Array, points: int, out: Array) -> None:
    """The number of ones if the pattern is uniform, else P + 1."""
    word = codes.dtype.type
    for i in range(len(codes)):
        uniform = _ones(_rises(codes[i], points, word)) <= word(1)
        out[i] = _ones(codes[i]) if uniform else word(points + 1)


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


@kernel
def count_completed(signs: Array, magnitudes: Array, centres: Array, riu2: Array, counts: Array) -> None:
    """For 8-bit codes, two joint histograms of 10 x 10 x 2 bins.

    counts[0]: signs, magnitudes, centre. counts[1]: large rises, large falls, centre.
    """
    for i in range(len(signs)):
        sign, large, centre = signs[i], magnitudes[i], centres[i]
        counts[0, riu2[sign], riu2[large], centre] += 1
        counts[1, riu2[large & sign], riu2[large & ~sign], centre] += 1
