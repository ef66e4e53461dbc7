"""Where the defects lie in a new image."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array

EIGHT_NEIGHBOURS = np.ones((3, 3))


class Defect(NamedTuple):
    """A connected area above the threshold. Its box is in the image's own pixels, from 0.

    Attributes
    ----------
    left, top, width, height : int
        The box around the area.
    area : int
        The number of pixels in the area. The heat is smoothed, so this exceeds the defect's size.
    peak : float
        The highest heat in the area.
    """

    left: int
    top: int
    width: int
    height: int
    area: int
    peak: float


@dataclass(frozen=True, eq=False)
class DefectMap:
    """How unusual each place in an image is.

    Attributes
    ----------
    heat : ndarray of float32, of shape (rows, columns)
        Each pixel's score. The threshold for 2% of false alarms is 1, in every image.
    score : float
        The image's score, which is its highest heat.
    threshold : float
        The score above which a pixel is a defect.

    Examples
    --------
    >>> found = DefectMap(np.array([[0.2, 1.5, 1.2], [0.1, 0.3, 0.4]]), 1.5, 1.0)
    >>> found.label, found.defects
    ('anomaly', [Defect(left=1, top=0, width=2, height=1, area=2, peak=1.5)])
    """

    heat: Array
    score: float
    threshold: float

    @property
    def label(self) -> str:
        """Either `anomaly` or `normal`."""
        return "anomaly" if self.score > self.threshold else "normal"

    @cached_property
    def mask(self) -> Array:
        """Whether each pixel is a defect."""
        return np.asarray(self.heat > np.float64(self.threshold))

    @cached_property
    def defects(self) -> list[Defect]:
        """The connected areas of the mask, with the highest peak first."""
        from scipy import ndimage

        if not self.mask.any():
            return []
        numbers, found = ndimage.label(self.mask, EIGHT_NEIGHBOURS)[0], []
        for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), 1):
            heat = self.heat[rows, columns][numbers[rows, columns] == number]
            size = columns.stop - columns.start, rows.stop - rows.start
            found.append(
                Defect(columns.start, rows.start, *size, len(heat), round(float(heat.max()), 4))
            )
        return sorted(found, key=lambda defect: -defect.peak)
