"""The LETRIST descriptor: a histogram of locally encoded transform features."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, State
from lbpbench.descriptors.base import CodeMap, check_length
from lbpbench.descriptors.levels import moments
from lbpbench.descriptors.pooling import Codes, Strip
from lbpbench.descriptors.regions import HistogramDescriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.filters import correlated

SIGMAS = 1, 2, 4
SIZES = {"scales 1 and 2": 144, "scales 2 and 3": 144, "all scales": 125}


class _ScaleCodes(NamedTuple):
    """The two codes at one scale. "Curvature" is the difference of the principal curvatures."""

    shape: Array  # 12 bins: a large gradient or not, a large curvature or not, and the shape index
    ratio: Array  # 5 bins: the ratio of the curvature to the gradient


class TransformFeatures(HistogramDescriptor):
    """LETRIST: joint codes of gradient, curvature and shape index at three Gaussian scales."""

    citation = "Song, Li, Meng, Wu and Cai, IEEE TCSVT 28(7), 2018"
    not_parameters = ("normalise",)

    def describe(self, work: SharedWork, state: State) -> Blocks:
        check_length(sum(SIZES.values()) * self.region_count)
        counts = _codes(work).pooled(self.regions)
        return {"codes": Block.single(self.apply_weights(counts / counts.sum()), counts.sum())}

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        for name, bins in zip(SIZES, _codes(work).maps(), strict=True):
            yield CodeMap(0, 0, name, bins, 0)


def _codes(work: SharedWork) -> Codes:
    """Return the three joint code maps of the grey image.

    The filters repeat the edge pixels, so no border is left out, as in the authors' code.
    """
    channel = work.grey
    channel.inner_shape(1)  # This refuses an image that is too small.
    centred = channel.array - np.float32(moments(work, channel)[0])
    first, second, third = (_scale_codes(centred, sigma, channel.mask) for sigma in SIGMAS)
    ratios = 25 * first.ratio + 5 * second.ratio + third.ratio
    bins = np.array(
        [12 * first.shape + second.shape, 12 * second.shape + third.shape, ratios], np.uint32
    )
    return Codes(list(SIZES.values()), channel.shape, channel.mask, lambda: [Strip(0, bins, {})])


def _scale_codes(image: Array, sigma: int, mask: Array | None) -> _ScaleCodes:
    x = np.arange(-3 * sigma, 3 * sigma + 1) / sigma
    gaussian = np.exp(-(x**2) / 2)  # a factor that all the derivatives share changes no code
    odd, even = x * gaussian, (x**2 - 1) * gaussian
    gradient = _hypot(correlated(image, gaussian, odd), correlated(image, odd, gaussian))
    xx, yy = correlated(image, gaussian, even), correlated(image, even, gaussian)
    curvature, convexity = _hypot(xx - yy, 2 * correlated(image, odd, odd)), -(xx + yy)
    shape = np.zeros(image.shape, np.uint8)
    for weight, magnitude in (6, gradient), (3, curvature):
        average = np.mean(magnitude if mask is None else magnitude[mask], dtype=float)
        shape += np.uint8(weight) * (magnitude > np.float32(2 * average))
    # Quantise the shape index, 1/2 - atan(convexity / curvature) / pi, into three bins, and
    # atan(curvature / gradient) into five.
    for tangent in np.tan([np.pi / 6, -np.pi / 6]).astype(np.float32):
        shape += convexity < tangent * curvature
    ratio = np.zeros(image.shape, np.uint8)
    for tangent in np.tan(np.arange(1, 5) * np.pi / 10).astype(np.float32):
        ratio += curvature > tangent * gradient
    return _ScaleCodes(shape, ratio)


def _hypot(one: Array, other: Array) -> Array:
    return np.asarray(np.sqrt(one * one + other * other))
