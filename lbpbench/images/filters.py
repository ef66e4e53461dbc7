"""Image filters whose rounding is the same on every CPU."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel, padded
from lbpbench.kernels.graph import Graph, Program
from lbpbench.kernels.networks import median_network

WIDEST_UNROLLED = 11  # an unrolled median is five times faster, but wider ones compile slowly


def median(channel: Channel, width: int) -> Channel:
    """Apply a `width` x `width` median filter, mirroring the edges with the edge pixel repeated."""
    half, rows = width // 2, channel.shape[0]
    down, across = (_mirrored_places(length, half) for length in channel.shape)
    out = padded(channel.size)
    medians = out[: channel.size].reshape(channel.shape)
    for top in range(0, rows, channel.strip_rows):
        strip = medians[top : top + channel.strip_rows]
        band = channel.array[down[top : top + len(strip) + 2 * half]].take(across, axis=1)
        if width <= WIDEST_UNROLLED:
            area = kernels.loop.Area(half * (len(across) + 1), len(across), *strip.shape)
            pixels = channel.with_pixels(band, None).pixels
            [found], _ = kernels.loop.run(_unrolled_median(width), area, [pixels], np.zeros(0))
            strip[:] = found.view(np.float32)[:, : strip.shape[1]]
        else:
            scratch = np.zeros((width * width, kernels.filters.RUN), np.float32)
            kernels.filters.median(band, width, _network(width), scratch, strip)
    return replace(channel, pixels=out)


def correlated(image: Array, down: Array, across: Array, edges: Any = "edge") -> Array:
    """Correlate a float32 image with a separable filter.

    Parameters
    ----------
    image : ndarray of float32, shape (rows, columns)
        The image to filter.
    down, across : ndarray
        The weights of the vertical and of the horizontal filter. Each has an odd length.
    edges : str
        How to extend the image past its edges, as a mode of `numpy.pad`.

    Returns
    -------
    ndarray of float32, shape (rows, columns)
        The filtered image.
    """
    rows, columns = len(down) // 2, len(across) // 2
    if edges == "symmetric":
        extended = mirrored(image, rows, columns)
    else:
        extended = np.pad(image, [(rows, rows), (columns, columns)], edges)
    line = np.empty(extended.shape[1], np.float32)
    out = np.empty(image.shape, np.float32)
    down, across = down.astype(np.float32), across.astype(np.float32)
    kernels.filters.correlate(np.ascontiguousarray(extended), down, across, line, out)
    return out


def mirrored(image: Array, rows: int, columns: int) -> Array:
    """Extend each side as `numpy.pad` does in its symmetric mode, which is slow on small images."""
    out = np.empty((len(image) + 2 * rows, image.shape[1] + 2 * columns), image.dtype)
    places = _mirrored_places(len(image), rows), _mirrored_places(image.shape[1], columns)
    kernels.filters.extend(np.ascontiguousarray(image), *places, out)
    return out


@lru_cache(maxsize=128)
def _mirrored_places(length: int, border: int) -> Array:
    return np.pad(np.arange(length), border, "symmetric")


def box_mean(image: Array, width: int) -> Array:
    """Apply a `width` x `width` mean filter, mirroring the edges with the edge pixel repeated."""
    return correlated(image, np.ones(width), np.ones(width), "symmetric") / np.float32(width**2)


@cache
def _network(width: int) -> Array:
    return np.array(median_network(width * width), np.int64).reshape(-1, 2)


@cache
def _unrolled_median(width: int) -> Program:
    graph, span = Graph(), range(-(width // 2), width // 2 + 1)
    values = [graph.step("pixel", detail=((), y, x)) for y in span for x in span]
    for low, high in median_network(len(values)):
        pair = values[low], values[high]
        values[low], values[high] = graph.step("min", *pair), graph.step("max", *pair)
    return Program(graph, [("values", values[len(values) // 2])])
