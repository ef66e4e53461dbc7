"""Soft histograms of brightness and of colour, in which a small change moves little."""

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.images.channel import Channel
from lbpbench.images.image import Image
from lbpbench.images.resampling import resample

ENOUGH = 6000  # pixels


def brightness(view: Channel, white: float) -> dict[str, Array]:
    """In octaves: below white, and against the mean, which no exposure changes."""
    levels = np.maximum(_sample(view.array, view.mask) * view.range + view.middle, white / 4096)
    return {
        "tone": _histogram([np.log2(levels / levels.mean())], -3, 2, 41),
        "brightness": _histogram([np.log2(levels / white)], -10, 0, 81),
    }


def _colour_ratios(image: Image, shape: tuple[int, int]) -> list[Array]:
    """Red against green, and blue against both, as logarithms: no exposure changes them much."""
    if not image.is_colour:
        return [np.zeros(shape), np.zeros(shape)]
    reduced = (resample(image.pixels[:, :, k].astype(np.float32), shape) for k in range(3))
    floor = image.white / 50  # keeps the noise in black from counting as colour
    red, green, blue = (np.log(np.maximum(channel, 0) + floor) for channel in reduced)
    return [red - green, blue - (red + green) / 2]


def chromaticity(image: Image, view: Channel) -> Array:
    """At the size of this view, with finer bins near grey."""
    ratios = (_sample(ratio, view.mask) for ratio in _colour_ratios(image, view.shape))
    return _histogram([np.arcsinh(4 * ratio) for ratio in ratios], -2.8, 2.8, 29)


def _sample(array: Array, mask: Array | None) -> Array:
    inside = array.ravel() if mask is None else array[mask]
    return inside[:: len(inside) // ENOUGH | 1].astype(float)


def _histogram(coordinates: list[Array], low: float, high: float, bins: int) -> Array:
    """Joint. Along each axis, a value is shared between the two nearest bins."""
    places, shares = np.zeros((1, 1), int), np.ones((1, 1))
    for values in coordinates:
        position = np.clip((values - low) / (high - low) * (bins - 1), 0, bins - 1.001)
        below = position.astype(int)
        places = np.concatenate([places * bins + below, places * bins + below + 1])
        shares = np.concatenate([shares * (below + 1 - position), shares * (position - below)])
    return np.bincount(places.ravel(), shares.ravel(), bins ** len(coordinates)) / shares.shape[1]
