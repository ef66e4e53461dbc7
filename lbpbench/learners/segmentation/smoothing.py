"""Smoothing class probabilities on a grid, so that their boundaries follow the image's edges."""

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import cell_means, enlarged, window_means

FLAT_VARIANCE = 0.1  # The guided filter ignores edges with less of the image's variance than this.
GRID_CELL = 2


def probabilities_from(logits: Array) -> Array:
    """Return the softmax over the last axis in float32. This layout is quick for few classes."""
    planes = np.moveaxis(logits, -1, 0).astype(np.float32, order="C")
    planes = np.exp((planes - planes.max(axis=0)).clip(-30))
    return np.ascontiguousarray(np.moveaxis(planes / planes.sum(axis=0), 0, -1))


def guided_upsampling(grid: Array, weights: Array, guide: Array, reach: int, box: Box) -> Array:
    """Enlarge a grid to pixels with the fast guided filter of He and Sun (2015).

    Around each cell, every feature is fitted as a linear function of the guide. The fitted lines
    are then averaged, enlarged and applied to the guide's own pixels.

    Parameters
    ----------
    grid : ndarray of shape (rows, columns, features)
        The values in cells of the side `GRID_CELL`.
    weights : ndarray of shape (rows, columns)
        The number of pixels that count in each cell.
    guide : ndarray
        The grey levels of the grid's pixels, in units of the whole image's standard deviation.
    reach : int
        The filter's radius in cells.
    box : tuple of slice
        The pixels to return.
    """
    coarse, count = cell_means(guide, GRID_CELL)[:, :, None], grid.shape[2]
    moments = window_means(np.dstack([grid, grid * coarse, coarse, coarse**2]), weights, reach)
    means, products, level, square = np.split(moments, [count, 2 * count, 2 * count + 1], axis=2)
    slopes = (products - means * level) / (square - level**2 + FLAT_VARIANCE)
    slopes, offsets = (
        enlarged(window_means(each, weights, reach), GRID_CELL, box)
        for each in (slopes, means - slopes * level)
    )
    slopes *= guide[box][:, :, None]
    return np.add(slopes, offsets, out=slopes)
