"""The usual baselines in LBP papers: co-occurrence, Gabor filters and colour histograms."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from lbpbench.core.arrays import Array
from lbpbench.descriptors.vector import VectorDescriptor
from lbpbench.errors import UserError

_as_list = BeforeValidator(lambda given: str(given).split(",") if np.isscalar(given) else given)
PROPERTIES = "contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy"
TILE = 768  # the side of the largest piece that is filtered at once


def _check_size(image: Array, side: int) -> None:
    if min(image.shape) < side:
        raise UserError(
            f"is too small for the neighbourhood: {image.shape[1]}x{image.shape[0]} pixels, "
            f"where {side}x{side} are needed"
        )


class CoOccurrence(VectorDescriptor):
    """Six statistics of the grey-level co-occurrence matrix (GLCM).

    They are contrast, dissimilarity, homogeneity, energy, correlation and entropy. Each is scaled
    to lie between 0 and 1.
    """

    citation = "Haralick, Shanmugam and Dinstein, IEEE Transactions on SMC 3(6), 1973"
    libraries = VectorDescriptor.libraries | {"skimage.feature": "scikit-image"}
    levels: int = Field(
        32,
        ge=2,
        le=255,
        description="The number of equal steps into which the image's range of grey levels is "
        "divided.",
    )
    distances: Annotated[tuple[Annotated[int, Field(ge=1, le=100)], ...], _as_list] = Field(
        (1, 2, 4),
        min_length=1,
        max_length=32,
        description="The distances between the two pixels of a pair, in pixels.",
    )
    average: bool = Field(
        True, description="Whether to average each statistic over the four directions."
    )

    def vector(self, image: Array, mask: Array) -> Array:  # type: ignore[override]
        from skimage.feature import graycomatrix, graycoprops

        _check_size(image, max(self.distances) + 1)
        scaled = (image - image.min()) / (np.ptp(image) or 1)
        quantised = np.minimum(scaled * self.levels + 1e-9, self.levels - 1).astype(np.uint8)
        quantised[~mask] = self.levels  # an extra level, whose pairs are dropped below
        angles = np.arange(4) * np.pi / 4
        pairs = graycomatrix(quantised, self.distances, angles, self.levels + 1, True)[:-1, :-1]
        statistics = {name: graycoprops(pairs, name) for name in PROPERTIES}
        statistics["contrast"] /= (self.levels - 1) ** 2
        statistics["dissimilarity"] /= self.levels - 1
        statistics["correlation"] = (1 + statistics["correlation"]) / 2
        statistics["entropy"] /= 2 * np.log(self.levels)
        values = np.maximum(list(statistics.values()), 0)
        return np.ravel(values.mean(axis=2) if self.average else values)


class Gabor(VectorDescriptor):
    """The mean and standard deviation of each Gabor filter's magnitude on the standardised image.

    The image is first shifted and scaled to the mean 0 and the standard deviation 1.
    """

    citation = "Manjunath and Ma, IEEE TPAMI 18(8), 1996"
    libraries = VectorDescriptor.libraries | {
        "skimage.filters": "scikit-image",
        "scipy.fft": "scipy",
    }
    frequencies: Annotated[tuple[Annotated[float, Field(ge=0.01, le=0.5)], ...], _as_list] = Field(
        (0.05, 0.1, 0.2, 0.4),
        min_length=1,
        max_length=16,
        description="The frequencies of the filters, in cycles per pixel.",
    )
    orientations: int = Field(
        6, ge=1, le=16, description="The number of evenly spaced orientations."
    )

    def vector(self, image: Array, mask: Array) -> Array:  # type: ignore[override]
        from scipy import fft

        _check_size(image, 3)
        deviation = image[mask].std(ddof=1) if np.ptp(image[mask]) else np.inf
        bank = _gabor_bank(self.frequencies, self.orientations)
        reach = max(max(kernel.shape) for kernel in bank) // 2
        sums = np.zeros((len(bank), 2))
        padded = np.pad((image - image[mask].mean()) / deviation, reach, "symmetric")
        for top, left in np.ndindex(*(-(-side // TILE) for side in image.shape)):
            tile = padded[top * TILE :, left * TILE :][: TILE + 2 * reach, : TILE + 2 * reach]
            inside = mask[top * TILE :, left * TILE :][:TILE, :TILE]
            shape = tuple(map(fft.next_fast_len, tile.shape))
            spectrum = fft.fft2(tile, shape)
            for total, kernel in zip(sums, bank, strict=True):
                y, x = (reach + side // 2 for side in kernel.shape)
                response = fft.ifft2(spectrum * _spectrum(kernel, shape), overwrite_x=True)[y:, x:]
                magnitudes = abs(response[: inside.shape[0], : inside.shape[1]][inside])
                total += magnitudes.sum(), magnitudes @ magnitudes
        means, squares = sums.T / mask.sum()
        return np.column_stack([means, np.sqrt(np.maximum(squares - means**2, 0))]).ravel()


def _spectrum(kernel: Array, shape: tuple[int, ...]) -> Array:
    """Return the 2-D Fourier transform of a Gabor kernel, zero-padded to `shape`.

    A kernel with a circular envelope is the outer product of its middle column and its middle row,
    so two 1-D transforms are enough.
    """
    y, x = (side // 2 for side in kernel.shape)
    down = np.fft.fft(kernel[:, x] / kernel[y, x], shape[0])
    across = np.fft.fft(kernel[y], shape[1])
    return np.outer(down, across)


@lru_cache(maxsize=8)
def _gabor_bank(frequencies: tuple[float, ...], orientations: int) -> list[Any]:
    from skimage.filters import gabor_kernel

    angles = np.arange(orientations) * np.pi / orientations
    return [gabor_kernel(frequency, angle) for frequency in frequencies for angle in angles]


class ColourHistogram(VectorDescriptor):
    """The joint histogram of red, green and blue.

    The bins are equal, and run from black to the file's level of white.
    """

    citation = "Swain and Ballard, International Journal of Computer Vision 7(1), 1991"
    not_parameters = ("channels",)
    bins: int = Field(
        8, ge=2, le=64, description="The number of equal bins for each of red, green and blue."
    )

    def vector(self, image: Array, colour: Array, mask: Array) -> Array:  # type: ignore[override]
        quantised = (colour[mask] * self.bins + 1e-9).clip(0, self.bins - 1).astype(int)
        indices = np.ravel_multi_index(tuple(quantised.T), (self.bins,) * 3)
        return np.asarray(np.bincount(indices, minlength=self.bins**3) / len(indices))
