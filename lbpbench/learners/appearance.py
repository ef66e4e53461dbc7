"""Tests of an image's appearance, for what its features may not show.

Most descriptors ignore contrast, so a lens cap's noise may pass for a fine grain. Each test
compares an image with the training images of its nearest class. docs/models.md lists them.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Appearance, Trait

FLAT, FAINT = 1 / 10, 1 / 5  # These are shares of the training images' usual range of levels.
DARK = 1 / 4  # An image is dark below this share of the training images' usual level.
GLARING = 0.94  # An image is glaring above this share of white.
SLACK = 0.7  # A blank image must also fall below this share of its class's lowest level or range.
NOISE_CORRELATION = 0.15  # If neighbouring pixels correlate less than this, the image is noise.


class AppearanceReason(StrEnum):
    """A reason for calling an image unknown that does not rest on its features."""

    BLANK = "blank"
    NOISE = "pure noise"
    FLAT_AREA = "has a flat area"
    NO_COLOUR = "has no colour"


class BlankTest(NamedTuple):
    """The test for a frame that shows nothing. The names of the fields are keys in model files."""

    usual: Array  # the training images' median level, range and white
    least: Array  # classes x 2: the lowest level, and the narrowest range

    @classmethod
    def fit(cls, appearance: Appearance, labels: Array) -> "BlankTest":
        """Measure the exposure of the training images, overall and in each class."""
        exposures = _exposures(appearance)[:, :3]
        white = np.median(exposures[:, 2])
        alike = exposures * white / exposures[:, 2:]
        least = [alike[labels == k, :2].min(axis=0) for k in range(labels.max() + 1)]
        return cls(np.median(alike, axis=0), np.array(least))

    def is_blank(self, appearance: Appearance, nearest: Array) -> Array:
        """Return which images are flat, or faint and dark or glaring, unlike their class."""
        exposures = _exposures(appearance)[:, :3]
        # Twelve bits in a 16-bit file are dark only as a share of white, and floats only as levels.
        levels = exposures[:, :2] * np.maximum(self.usual[2] / exposures[:, 2:], 1)
        (level, span), (usual_level, usual_span, _) = levels.T, self.usual
        is_at_an_end = (level < DARK * usual_level) | (exposures[:, 0] > GLARING * exposures[:, 2])
        is_blank = span < np.where(is_at_an_end, FAINT, FLAT) * usual_span
        is_new = (levels < SLACK * self.least[nearest]).any(axis=1)
        return np.asarray(is_blank & is_new)


class ClassTraits(NamedTuple):
    """What each class's training images allow of a new image."""

    allows_flat_interior: Array
    allows_grey: Array
    least_correlation: Array  # between neighbouring pixels

    @classmethod
    def fit(
        cls, appearance: Appearance, labels: Array, ignores_flat_interior: bool, uses_colour: bool
    ) -> "ClassTraits":
        """Record which traits occur in each class, and how noisy its noisiest image is."""

        def in_each_class(is_so: Array) -> Array:
            return np.bincount(labels, is_so) > 0

        correlations = _exposures(appearance)[:, 3]
        least = np.array([correlations[labels == k].min() for k in range(labels.max() + 1)])
        return cls(
            in_each_class(appearance.has(Trait.FLAT_INTERIOR)) | ignores_flat_interior,
            in_each_class(~appearance.has(Trait.COLOUR)) | (not uses_colour),
            np.where(least > NOISE_CORRELATION, np.minimum(least / 2, NOISE_CORRELATION), 0),
        )

    def failures(self, appearance: Appearance, nearest: Array) -> dict[str, Array]:
        """Return the images that fail each test, by the reason that is given for them."""
        is_noise = _exposures(appearance)[:, 3] < self.least_correlation[nearest]
        is_flat, is_grey = appearance.has(Trait.FLAT_INTERIOR), ~appearance.has(Trait.COLOUR)
        return {
            AppearanceReason.NOISE: is_noise,
            AppearanceReason.FLAT_AREA: is_flat & ~self.allows_flat_interior[nearest],
            AppearanceReason.NO_COLOUR: is_grey & ~self.allows_grey[nearest],
        }


def _exposures(appearance: Appearance) -> Array:
    assert appearance.exposures is not None
    return appearance.exposures
