"""The filters that ilastik and scikit-image's trainable segmentation use, as a baseline."""

import math

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import State, Trait
from lbpbench.descriptors.capabilities import CellDescriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.colour import CHANNELS, SpaceParameter
from lbpbench.images.image import Image
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import LocalFeatures, cell_means, grid_shape, mirrored_box

SMALLEST_SIGMA, FILTERS = 0.5, 4


class MultiscaleFilters(CellDescriptor):
    """scikit-image's `multiscale_basic_features`: intensity, edges and Hessian eigenvalues."""

    libraries = CellDescriptor.libraries | {"skimage.feature": "scikit-image"}
    octaves: int = Field(
        4,
        ge=1,
        le=7,
        description="The number of Gaussian scales. The first has a standard deviation of 0.5 "
        "pixels, and each further one doubles it.",
    )
    channels: SpaceParameter = Field(
        "grey", description="The colour space. Each channel is filtered separately."
    )

    @property
    def ignored_traits(self) -> set[Trait]:
        return {Trait.COLOUR} if self.channels == "grey" else set()

    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        return _Responses(work.image, self)


class _Responses(LocalFeatures):
    def __init__(self, image: Image, descriptor: MultiscaleFilters) -> None:
        self.conversions, self.octaves = CHANNELS[descriptor.channels].values(), descriptor.octaves
        length = FILTERS * self.octaves * len(self.conversions)
        super().__init__(image, length, sees_colour=descriptor.channels != "grey")

    def cells(self, box: Box, side: int) -> Array:
        from skimage.feature import multiscale_basic_features

        sigma = SMALLEST_SIGMA * 2 ** (self.octaves - 1)
        margin, (rows, columns) = math.ceil(4 * sigma) + 3, grid_shape(box, 1)
        pixels, maps = mirrored_box(self.image.pixels, box, margin), []
        for convert in self.conversions:
            levels = convert(pixels, self.white) / self.white
            found = multiscale_basic_features(levels, sigma_min=SMALLEST_SIGMA, sigma_max=sigma)
            maps += list(np.moveaxis(found[margin:, margin:][:rows, :columns], 2, 0))
        return np.dstack([cell_means(values, side) for values in maps])
