"""Finding and repairing dead and hot pixels."""

from itertools import product

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array


def dead_pixels(levels: Array) -> Array | None:
    """Return a mask of the dead and hot pixels, or None if there are none.

    Such a pixel is isolated, lies at either end of the range, and differs strongly from its
    neighbours. `levels` has the shape (rows, columns) and is on the scale of a `Channel`.
    """
    ordered = np.sort(levels[:: len(levels) // 50 + 1], axis=None)
    is_bright = levels > _bright_threshold(ordered)
    is_dark = levels < -_bright_threshold(-ordered[::-1])
    ends = is_bright.view(np.int8) - is_dark.view(np.int8)
    gaps = np.zeros(levels.shape, np.float32)
    kernels.filters.impulse_gaps(levels, ends, gaps)
    steps = abs(np.diff(levels[:: len(levels) // 50 + 1], axis=1))
    dead = gaps > max(4 * float(np.median(steps)) if steps.size else 0, 0.03)
    # When this many pixels are clearly dead, the less obvious candidates are taken to be dead too.
    if np.count_nonzero(dead) > 0.005 * levels.size:
        dead = gaps > 0
    return dead if dead.any() else None


def _bright_threshold(ordered: Array) -> float:
    """Return the level above which a pixel counts as being at the top of the range.

    The threshold is lowered if many of the sorted pixels are stuck at one level near the top.
    """
    level = ordered[int(0.997 * len(ordered))]
    below, first, past = np.searchsorted(ordered, [level - 0.05, level, level + 1e-6])
    return float(level if past - first > max(3 * (first - below), 5) else 0.5) - 0.01


def repaired(pixels: Array, dead: Array) -> Array:
    """Return a copy in which each dead pixel is the weighted mean of its intact neighbours."""
    y, x = np.divmod(np.flatnonzero(dead), dead.shape[1])  # This is quicker than `np.nonzero`.
    total, weights = np.zeros(()), np.zeros(())
    channels = pixels.reshape(*dead.shape, -1)
    for down, across in product((-1, 0, 1), repeat=2):
        v = (y + down).clip(0, dead.shape[0] - 1)
        u = (x + across).clip(0, dead.shape[1] - 1)
        weight = (~dead[v, u] * (0.05 if down and across else 1))[:, None]
        total, weights = total + weight * channels[v, u], weights + weight
    repaired, means = channels.copy(), total / np.maximum(weights, 1e-9)
    repaired[y, x] = means if pixels.dtype.kind == "f" else means.round()
    return repaired.reshape(pixels.shape)
