"""The median filter."""

from dataclasses import replace
from functools import cache

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel, padded
from lbpbench.kernels.networks import median_network


def median(channel: Channel, width: int) -> Channel:
    """The width x width median, mirrored at the edges with the edge pixel repeated."""
    half, (rows, columns) = width // 2, channel.shape
    down, across = (np.pad(np.arange(n), half, "symmetric") for n in channel.shape)
    taps = (np.arange(width)[:, None] * len(across) + np.arange(width)).ravel()
    network = _network(width)
    scratch, out = padded(len(taps) * kernels.LANES), padded(channel.size)
    for top in range(0, rows, channel.strip_rows):
        height = min(channel.strip_rows, rows - top)
        band = channel.array[down[top : top + height + 2 * half]].take(across, axis=1)
        area = 0, len(across), height, columns
        pixels = channel.holding(band, None).pixels
        kernels.filters.median(pixels, area, taps, network, scratch, out[top * columns :])
    return replace(channel, pixels=out)


@cache
def _network(width: int) -> Array:
    return np.array(median_network(width * width), np.int64).reshape(-1, 2)
