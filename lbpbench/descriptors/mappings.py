"""From codes to histogram bins.

scikit-image calls these default (none), nri_uniform (u2), uniform (riu2) and ror (ri).
"""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError

Mapping = Literal["none", "u2", "riu2", "ri"]


def size(mapping: Mapping, points: int) -> int:
    """The number of bins."""
    if mapping == "riu2":
        return points + 2
    if mapping == "u2":
        return points * (points - 1) + 3
    if points > 16:
        raise UserError(
            f"mapping {mapping} at {points} points needs {2**points:,} entries, and the limit is "
            "16 points (65,536). Use mapping u2 or riu2."
        )
    return 1 << points if mapping == "none" else int(_rotation_table(points).max()) + 1


def bins(mapping: Mapping, codes: Array, points: int) -> Array:
    """Each code's bin."""
    if mapping == "none":
        return codes
    if mapping == "ri":
        return _rotation_table(points).take(codes)
    out = np.empty(len(codes), np.uint32)
    if mapping == "riu2":
        kernels.histograms.riu2(codes, points, out)
    else:
        kernels.histograms.u2(codes, points, uniform_table(points), out)
    return out


def joint(first: Array, *others: tuple[Array, int]) -> Array:
    """The bins of a joint histogram, from each further part and its size. Overwrites `first`."""
    for part, part_size in others:
        first *= part_size
        first += part
    return first


def count(strips: Iterable[Array], length: int) -> Array:
    counts = np.zeros((4, length), np.int64)
    for strip in strips:
        kernels.histograms.count(strip, counts)
    total: Array = counts.sum(axis=0)
    return total


@cache
def of_every_code(mapping: Mapping, points: int) -> Array:
    """The bin of each of the 2**P codes."""
    codes = np.arange(1 << points, dtype=np.uint32)
    return bins(mapping, codes, points).astype(np.intp)


@cache
def uniform_table(points: int) -> Array:
    """The u2 bin of n ones in a run from bit k, at n * P + k; the last entry is for the rest."""
    runs = [((1 << ones) - 1) << start for ones in range(points + 1) for start in range(points)]
    codes = [(run | run >> points) & ((1 << points) - 1) for run in runs]
    rank = {code: k for k, code in enumerate(sorted(set(codes)))}
    return np.array([*(rank[code] for code in codes), len(rank)], np.uint32)


@cache
def _rotation_table(points: int) -> Array:
    codes = np.arange(1 << points)
    turned = [(codes >> k | codes << (points - k)) & codes[-1] for k in range(points)]
    return np.unique(np.min(turned, axis=0), return_inverse=True)[1].astype(np.uint32)
