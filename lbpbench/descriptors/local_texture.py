"""The default descriptor for segmentation. docs/segmentation.md lists its features."""

from functools import cache

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import State, Trait
from lbpbench.descriptors.capabilities import CellDescriptor
from lbpbench.descriptors.lbp.mappings import Mapping
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.colour import grey
from lbpbench.images.filters import correlated
from lbpbench.images.image import Image
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import (
    LocalFeatures,
    cell_means,
    grid_shape,
    mirrored_box,
)

OCTAVES = 3
MARGIN = 10  # The pixels that the coarsest octave needs on each side.
BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16
COLOUR_FEATURES = 8


class LocalTexture(CellDescriptor):
    """Uniform patterns, local differences and grey levels at three scales, with colour.

    This is the default descriptor for segmentation.
    """

    @property
    def ignored_traits(self) -> set[Trait]:
        return set()

    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        return _TextureFeatures(work.image)


class _TextureFeatures(LocalFeatures):
    def __init__(self, image: Image) -> None:
        self.per_octave = kernels.windows.TEXTURE_FEATURES
        super().__init__(image, OCTAVES * self.per_octave + COLOUR_FEATURES, sees_colour=True)
        self.is_colour = image.is_colour

    def cells(self, box: Box, side: int) -> Array:
        cells = np.zeros((*grid_shape(box, side), self.length), np.float32)
        pixels = mirrored_box(self.image.pixels, box, MARGIN, side)
        full = (grey(pixels) / self.white).astype(np.float32)
        half = halved(full)
        # The third octave keeps the second's pixels, so that it shows where a thin line lies.
        octaves = (full, 1, 1), (half, 2, 1), (correlated(half, BINOMIAL, BINOMIAL), 2, 2)
        for number, (level, reduction, step) in enumerate(octaves):
            corner = MARGIN // reduction - step
            kernels.windows.texture_cells(
                np.ascontiguousarray(level[corner:, corner:]), side // reduction, step,
                _pattern_bins(), *self.grey_moments, number * self.per_octave, cells,
            )  # fmt: skip
        if self.is_colour:
            rows, columns = (count * side for count in cells.shape[:2])
            for k, values in enumerate(self._colour_maps(pixels), self.length - COLOUR_FEATURES):
                cells[:, :, k] = cell_means(values[MARGIN:, MARGIN:][:rows, :columns], side)
        return cells

    def _colour_maps(self, pixels: Array) -> list[Array]:
        """Return, for two opponent colours, the two signed parts, the saturation and the slope."""
        red, green, blue = np.moveaxis((pixels / self.white).astype(np.float32), 2, 0)
        brightness, maps = abs(red + green + blue) / 3 + self.grey_moments[1] / 10, []
        for opponent in red - green, (red + green) / 2 - blue:
            slope = np.hypot(*np.gradient(opponent))
            maps += [opponent.clip(0), (-opponent).clip(0), 2 + opponent / brightness, slope]
        return maps


def halved(level: Array) -> Array:
    """Reduce an image of even sides by two, with the weights 1, 3, 3, 1 in each direction."""
    for _ in range(2):
        padded = np.concatenate([level[:1], level, level[-1:]])
        level = ((padded[:-2:2] + padded[3::2] + 3 * (padded[1:-1:2] + padded[2::2])) / 8).T
    return level


@cache
def _pattern_bins() -> Array:
    return np.array(Mapping.build("riu2").bin_of_each_code(8), np.int64)
