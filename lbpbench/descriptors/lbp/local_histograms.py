"""The histograms of a rule's codes in windows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.images.image import Image
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import LocalFeatures, cell_sums, grid_shape, window_means

CELLS_AT_ONCE = 1 << 12


class LocalScan(NamedTuple):
    """One scale of a rule on one channel of a mirrored image."""

    scan: Scan
    shift: int  # An image's pixel is this many rows and columns into the scan's encoded pixels.
    merge: Callable[[Array], Array]  # From the cells' counts to their histograms' counts.
    finish: Callable[[Array], Array] | None  # The rule's `finish`, applied to a row per window.

    def counts(self, box: Box, side: int) -> Array:
        """Return the counts in each cell of a box of the image, as (cells, bins)."""
        rows, columns = (slice(span.start + self.shift, span.stop + self.shift) for span in box)
        counts = self.merge(self.scan.cell_counts((rows, columns), side))
        return counts / len(self.scan.encoding.histograms)


class LocalHistograms(LocalFeatures):
    """Each scale's histogram at every place, followed by the rule's statistics of the image."""

    def __init__(
        self, image: Image, scans: Sequence[LocalScan], statistics: Array, sees_colour: bool
    ) -> None:
        self.scans, self.statistics = scans, statistics
        sizes = [each.merge(np.zeros((1, each.scan.bin_count))).shape[1] for each in scans]
        self.ends = np.cumsum(sizes)
        super().__init__(image, sum(sizes) + len(statistics), sees_colour)

    def cells(self, box: Box, side: int) -> Array:
        (rows, columns), shape = box, grid_shape(box, side)
        cells = np.empty((*shape, self.length), np.float32)
        cells[:, :, self.ends[-1] :] = self.statistics
        height = max(CELLS_AT_ONCE // shape[1], 1)
        for row in range(0, shape[0], height):
            top = rows.start + row * side
            band = slice(top, min(top + height * side, rows.stop)), columns
            pixels = cell_sums(np.ones(grid_shape(band, 1), bool), side)[:, :, None]
            counts = np.hstack([each.counts(band, side) for each in self.scans])
            cells[row : row + height, :, : self.ends[-1]] = (
                counts.reshape(len(pixels), shape[1], -1) / pixels
            )
        return cells

    def pooled(self, cells: Array, weights: Array, reach: int) -> Array:
        if not any(each.finish for each in self.scans):
            return super().pooled(cells, weights, reach)
        means = window_means(cells, weights, reach).reshape(-1, self.length).astype(float)
        *histograms, statistics = np.split(means, self.ends, axis=1)
        finished = [s.finish(h) for s, h in zip(self.scans, histograms, strict=True) if s.finish]
        values = np.hstack([*finished, statistics], dtype=np.float32).reshape(*weights.shape, -1)
        return np.asarray(np.copysign(np.sqrt(abs(values)), values))
