"""The MR8 texton histogram (Varma and Zisserman 2005)."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, Features, State
from lbpbench.descriptors.base import CodeMap, check_length
from lbpbench.descriptors.levels import levels
from lbpbench.descriptors.pooling import Codes, Strip
from lbpbench.descriptors.regions import HistogramDescriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.descriptors.textons import nearest_textons
from lbpbench.images.exposure import spread_indices

BORDER = 24  # the filters are 49x49
TILE = 256  # the largest FFT

Tile = tuple[int, int, Array]
"""A tile's top and left counted pixel, and its responses of shape (8, rows, columns)."""


class MaximumResponse(HistogramDescriptor):
    """MR8: a histogram of textons, which are learnt by clustering filter responses.

    Each pixel has eight rotation-invariant responses, and is assigned to the nearest texton.
    """

    citation = "Varma and Zisserman, International Journal of Computer Vision 62, 2005"
    libraries = HistogramDescriptor.libraries | {
        "scipy.fft": "scipy",
        "sklearn.cluster": "scikit-learn",
    }

    normalise: str = "0/1"
    textons: int = Field(
        10, ge=1, le=100, description="The number of textons that are learnt from each class."
    )
    samples: int = Field(
        1000,
        ge=100,
        le=10_000,
        description="The number of pixels that each training image gives to the clustering.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The random seed of the k-means clustering.")

    @property
    def learns(self) -> bool:
        return True

    def take_sample(self, work: SharedWork) -> Blocks:
        counted = self._counted(work)
        picks = np.sort(spread_indices(self.samples, counted.sum()))
        chosen, start = [], 0
        for top, left, tile in self._tiles(work):
            pixels = tile[:, counted[top : top + tile.shape[1], left : left + tile.shape[2]]].T
            chosen.append(pixels[picks[(picks >= start) & (picks < start + len(pixels))] - start])
            start += len(pixels)
        values = np.concatenate(chosen, dtype=np.float32).ravel()
        return {"responses": Block.single(values, self.samples)}

    def learn_state(self, samples: Features, labels: Array) -> State:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        def textons(pixels: Array) -> Array:
            distinct = np.unique(pixels[:: max(len(pixels) // 1000, 1)], axis=0)
            if len(distinct) <= self.textons:  # flat images: nothing to cluster
                return np.resize(distinct, (self.textons, 8))
            clusters = KMeans(self.textons, n_init=1, random_state=self.seed).fit(pixels)
            return np.asarray(clusters.cluster_centers_)

        values, classes = samples.blocks["responses"].values, np.unique(labels)
        check_length(len(classes) * self.textons * self.region_count)
        with threadpool_limits(1, "openmp"):  # with more, the sums depend on the thread count
            each = [textons(values[labels == k].reshape(-1, 8).astype(float)) for k in classes]
        return {"textons": np.concatenate(each)}

    def describe(self, work: SharedWork, state: State) -> Blocks:
        counts = self._codes(work, state["textons"]).pooled(self.regions)
        return {"textons": Block.single(self.apply_weights(counts / counts.sum()), counts.sum())}

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        yield CodeMap(0, 0, "nearest texton", self._codes(work, state["textons"]).maps()[0], BORDER)

    def _codes(self, work: SharedWork, textons: Array) -> Codes:
        counted = self._counted(work)
        bins = np.empty(counted.shape, np.uint32)
        for top, left, tile in self._tiles(work):
            _, rows, columns = tile.shape
            found = nearest_textons(tile.reshape(8, -1), textons)
            bins[top : top + rows, left : left + columns] = found.reshape(rows, columns)
        return Codes([len(textons)], counted.shape, counted, lambda: [Strip(0, bins[None], {})])

    def _counted(self, work: SharedWork) -> Array:
        channel = work.grey
        counted = channel.counted(BORDER)
        return np.ones(channel.inner_shape(BORDER), bool) if counted is None else counted

    def _tiles(self, work: SharedWork) -> Iterable[Tile]:
        channel, step = work.grey, TILE - 2 * BORDER
        rows, columns = channel.inner_shape(BORDER)
        gain = levels(work, channel, self.normalise)[0]
        tiles = (
            (y, x, responses(gain * channel.array[y : y + TILE, x : x + TILE].astype(float)))
            for y in range(0, rows, step)
            for x in range(0, columns, step)
        )
        return work.once((responses, gain), lambda: list(tiles)) if work.is_small else tiles


def responses(image: Array) -> Array:
    """Return the eight contrast-normalised responses of each pixel at which the filters fit.

    They are computed in float64, so that the float32 result is the same on any platform.
    """
    from scipy import fft

    rows, columns = image.shape
    shape = fft.next_fast_len(rows), fft.next_fast_len(columns)
    spectrum = fft.fft2(image, shape, norm="forward")
    product = np.empty_like(spectrum)
    # The real and the imaginary part of a transform hold the responses to two filters.
    pairs = np.zeros((7, rows - 2 * BORDER, columns - 2 * BORDER), complex)
    parts, invert = pairs.view(float), partial(fft.ifft, norm="forward", overwrite_x=True)
    for k, filter_spectrum in enumerate(_spectra(shape)):
        np.multiply(spectrum, filter_spectrum, out=product)
        half_way = invert(product, axis=1)[:, 2 * BORDER : columns]
        both = invert(half_way, axis=0)[2 * BORDER : rows].view(float)
        if k < 18:  # the strongest of six angles
            np.maximum(parts[k // 3], np.abs(both, out=both), out=parts[k // 3])
        else:
            parts[6] = both
    vectors = np.array([*np.maximum(pairs[:6].real, pairs[:6].imag), pairs[6].real, pairs[6].imag])
    length = np.maximum(np.sqrt(np.einsum("kyx,kyx->yx", vectors, vectors)), 1e-300)
    return np.asarray(vectors * (np.log1p(length / 0.03) / length), np.float32)


@lru_cache(maxsize=4)
def _spectra(shape: tuple[int, int]) -> Array:
    from scipy import fft

    return np.asarray(fft.fft2(filter_bank()[0::2] + 1j * filter_bank()[1::2], shape))


@cache
def filter_bank() -> Array:
    """Return edge and bar filters at three sizes and six angles, a Gaussian and its Laplacian."""
    y, x = np.mgrid[-BORDER : BORDER + 1, -BORDER : BORDER + 1]
    bank = []
    for order in 1, 2:
        for sigma in 1, 2, 4:
            for angle in np.arange(6) * np.pi / 6:
                along = (x * np.cos(angle) - y * np.sin(angle)) / (3 * sigma)
                across = (x * np.sin(angle) + y * np.cos(angle)) / sigma
                gaussian = np.exp(-(along**2 + across**2) / 2)
                bank.append(gaussian * (-across if order == 1 else across**2 - 1))
    squared = (x**2 + y**2) / 10**2
    bank += [np.exp(-squared / 2), np.exp(-squared / 2) * (squared - 2)]
    centred = np.array(bank) - np.mean(bank, axis=(1, 2), keepdims=True)
    return np.asarray(centred / abs(centred).sum(axis=(1, 2), keepdims=True))
