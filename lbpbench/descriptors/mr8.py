"""The MR8 texton histogram (Varma and Zisserman 2005)."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Features
from lbpbench.descriptors.base import Learner, Normalise, State
from lbpbench.descriptors.plane import Plane

BORDER = 24  # the filters are 49x49
TILE = 256  # the largest FFT


class MaximumResponse(Learner):
    """The histogram of nearest textons among eight rotation-invariant filter responses."""

    libraries = Learner.libraries | {"scipy.fft": "scipy", "sklearn.cluster": "scikit-learn"}

    textons: int = Field(10, ge=1, le=100, description="Textons learnt from each class")
    samples: int = Field(1000, ge=100, le=10_000, description="Pixels clustered from each image")
    seed: int = Field(0, ge=0, lt=2**32, description="For k-means")
    normalise: Normalise = (0, 1)

    @property
    def border(self) -> int:
        return BORDER

    def sample(self, plane: Plane) -> list[Block]:
        rows, columns = plane.counted(BORDER)
        # Steps of the golden ratio spread evenly, and fall in with no period of the texture.
        picks = np.sort(
            (np.arange(self.samples) * 0.6180339887498949 % 1 * rows * columns).astype(int)
        )
        chosen, start = [], 0
        for tile in self._responses(plane):
            chosen.append(tile[picks[(picks >= start) & (picks < start + len(tile))] - start])
            start += len(tile)
        return [Block.single(np.concatenate(chosen, dtype=np.float32).ravel(), self.samples)]

    def learn(self, samples: Features, labels: Array) -> State:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        def textons(pixels: Array) -> Array:
            distinct = np.unique(pixels[:: max(len(pixels) // 1000, 1)], axis=0)
            if len(distinct) <= self.textons:  # flat images: nothing to cluster
                return np.resize(distinct, (self.textons, 8))
            clusters = KMeans(self.textons, n_init=1, random_state=self.seed).fit(pixels)
            return np.asarray(clusters.cluster_centers_)

        values = samples.blocks[0].values
        with threadpool_limits(1, "openmp"):  # with more, the sums depend on the thread count
            each = [
                textons(values[labels == k].reshape(-1, 8).astype(float)) for k in np.unique(labels)
            ]
        return [np.concatenate(each)]

    def describe(self, plane: Plane, state: State) -> list[Block]:
        [textons] = state
        # The nearest texton t has the largest 2 f.t - t.t: one product, with a 1 appended to f.
        matrix = np.vstack([2 * textons.T, -(textons**2).sum(axis=1)])
        counts, step = np.zeros(len(textons), int), max(65536 // len(textons), 16)
        for tile in self._responses(plane):
            pixels = np.column_stack([tile, np.ones(len(tile))])
            parts = [
                (pixels[k : k + step] @ matrix).argmax(axis=1) for k in range(0, len(tile), step)
            ]
            counts += np.bincount(np.concatenate(parts), minlength=len(textons))
        return [Block.histogram(counts)]

    def _responses(self, plane: Plane) -> Iterator[Array]:
        """Pixels x 8, tile by tile."""
        (rows, columns), gain = plane.counted(BORDER), plane.levels(self.normalise)[0]
        step = TILE - 2 * BORDER
        corners = [(y, x) for y in range(0, rows, step) for x in range(0, columns, step)]
        tiles = (gain * plane.array[y : y + TILE, x : x + TILE].astype(float) for y, x in corners)
        return iter(plane.shared_strips(("mr8", self.normalise), lambda: map(responses, tiles)))


def responses(image: Array) -> Array:
    """The eight responses, contrast-normalised, of each pixel where the filters fit whole."""
    from scipy import fft

    rows, columns = image.shape
    shape = fft.next_fast_len(rows), fft.next_fast_len(columns, real=True)
    spectrum = fft.rfft2(image, shape)

    def response(filter_spectrum: Array) -> Array:
        half_way = fft.ifft(spectrum * filter_spectrum, axis=0, overwrite_x=True)
        return np.asarray(fft.irfft(half_way[2 * BORDER : rows], shape[1])[:, 2 * BORDER : columns])

    spectra = _spectra(shape)
    found = [
        np.max([abs(response(f)) for f in spectra[k : k + 6]], axis=0) for k in range(0, 36, 6)
    ]
    vectors = np.stack([*found, response(spectra[36]), response(spectra[37])]).reshape(8, -1)
    length = np.maximum(np.sqrt((vectors**2).sum(axis=0)), 1e-300)
    return np.asarray((vectors * (np.log1p(length / 0.03) / length)).T)


@lru_cache(maxsize=4)
def _spectra(shape: tuple[int, int]) -> Array:
    from scipy import fft

    return np.asarray(fft.rfft2(filter_bank(), shape))


@cache
def filter_bank() -> Array:
    """Edges, then bars, at three sizes and six angles; a Gaussian; its Laplacian."""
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
