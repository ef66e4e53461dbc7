"""Soft histograms of brightness and colour, which change little when the image changes little."""

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel
from lbpbench.images.image import Image
from lbpbench.images.resampling import resample

ENOUGH = 6000  # a larger image is subsampled to roughly this many pixels


def brightness(view: Channel, white: float) -> dict[str, Array]:
    """Return two soft histograms of a channel's levels, on a scale of octaves (log2).

    "tone" has 41 bins and is relative to the mean level, so exposure does not affect it.
    "brightness" has 81 bins and is relative to `white`, the file's level of full brightness.
    """
    levels = np.maximum(_sample(view.array, view.mask) * view.range + view.middle, white / 4096)
    return {
        "tone": _soft_histogram([np.log2(levels / levels.mean())], -3, 2, 41),
        "brightness": _soft_histogram([np.log2(levels / white)], -10, 0, 81),
    }


def _colour_ratios(image: Image, shape: tuple[int, int]) -> list[Array]:
    """Return the log ratios of red to green and of blue to both, which exposure hardly affects."""
    reduced = (resample(image.pixels[:, :, k].astype(np.float32), shape) for k in range(3))
    floor = image.white / 50  # keeps the noise in black from counting as colour
    red, green, blue = (np.log(np.maximum(channel, 0) + floor) for channel in reduced)
    return [red - green, blue - (red + green) / 2]


def chromaticity(image: Image, view: Channel) -> Array:
    """Return a soft joint histogram of two colour ratios, with 29 * 29 bins.

    The image is first resampled to the size of `view`, whose mask selects the pixels. The bins are
    finer near grey.
    """
    ratios = [np.zeros(1), np.zeros(1)]
    if image.is_colour:
        ratios = [_sample(ratio, view.mask) for ratio in _colour_ratios(image, view.shape)]
    return _soft_histogram([np.arcsinh(4 * ratio) for ratio in ratios], -2.8, 2.8, 29)


def _sample(array: Array, mask: Array | None) -> Array:
    inside = array.ravel() if mask is None else array[mask]
    return inside[:: len(inside) // ENOUGH | 1].astype(float)


def _soft_histogram(coordinates: list[Array], low: float, high: float, bins: int) -> Array:
    """Return a joint histogram that splits a value between the two nearest bins on each axis."""
    cells, weights = np.zeros((1, 1), int), np.ones((1, 1))
    for values in coordinates:
        position = np.clip((values - low) / (high - low) * (bins - 1), 0, bins - 1.001)
        below = position.astype(int)
        cells = np.concatenate([cells * bins + below, cells * bins + below + 1])
        weights = np.concatenate([weights * (below + 1 - position), weights * (position - below)])
    return np.bincount(cells.ravel(), weights.ravel(), bins ** len(coordinates)) / weights.shape[1]
