"""The default descriptor for finding defects. docs/anomaly.md lists its features."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import State, Trait
from lbpbench.descriptors.capabilities import CellDescriptor
from lbpbench.descriptors.local_texture import halved
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.colour import grey
from lbpbench.images.filters import correlated, mirrored
from lbpbench.images.image import Image
from lbpbench.images.masks import eroded
from lbpbench.images.tiles import Box
from lbpbench.images.window_pooling import (
    LARGEST_CELL,
    LocalFeatures,
    Part,
    cell_sums,
    grid_shape,
    mirrored_box,
    window_means,
    with_margin,
)

CELL = 8
SPOT_OCTAVES, LINE_OCTAVES, EDGE_OCTAVES, ENERGY_OCTAVES = 5, 4, 3, 3
SLOPES = (-1, -0.6, -0.27, 0, 0.27, 0.6)  # With those of the other axis, lines are 15° apart.
ALONG = np.arange(-7, 8, 2)  # The places along a line at which it is sampled.
CONTEXT = 160  # The pixels on each side of a box that its coarsest features depend on.
NARROW = np.array([1, 2, 1]) / 4
WIDE = np.convolve(np.convolve([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]), [1, 0, 2, 0, 1]) / 1024
DARK = 0.1  # This share of the mean level is added before the logarithm, to damp noise in shadows.
QUIET = 2e-3  # A response below this is taken for rounding noise.
EDGE_CELLS = 2

PEAKS = 2 * (SPOT_OCTAVES + 2 * LINE_OCTAVES + 2 * len(SLOPES) * LINE_OCTAVES + 4 * EDGE_OCTAVES)
ENERGIES, LEVELS = 5 * ENERGY_OCTAVES, 3

Response = tuple[Array, Array]
"""An image with a border, and the offsets of the pixels whose sum is the response."""


class LocalExtremes(CellDescriptor):
    """The strongest lines, edges and spots in each small cell, with its roughness and colour.

    This is the default descriptor for anomaly detection.
    """

    @property
    def ignored_traits(self) -> set[Trait]:
        return set()

    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        return ExtremeFeatures(work.image)


class ExtremeFeatures(LocalFeatures):
    """Filter responses of the logarithm of an image, which do not depend on its exposure."""

    def __init__(self, image: Image, only_peaks: bool = False) -> None:
        length = PEAKS if only_peaks else PEAKS + ENERGIES + LEVELS
        super().__init__(image, length, sees_colour=True, smallest_cell=CELL)
        self.only_peaks = only_peaks
        self.is_peak[:PEAKS] = True
        self.is_colour = image.is_colour
        mean, deviation = self.grey_moments
        # Heights and other signed data have no black, so it is put well below their mean.
        is_signed = image.pixels.dtype.kind in "if" and image.pixels.min() < -deviation * self.white
        self.black = mean - 8 * deviation if is_signed else 0.0
        self.brightness = (mean - self.black) or 1.0

    def cells(self, box: Box, side: int) -> Array:
        outer = with_margin(box, CONTEXT, self.image.shape)
        cells = self._own_cells(mirrored_box(self.image.pixels, outer, 0, LARGEST_CELL))
        if side == CELL:
            return np.ascontiguousarray(cells[Part(self, box, outer, CELL).own_cells])
        for axis, (own, seen, count) in enumerate(
            zip(box, outer, grid_shape(box, side), strict=True)
        ):
            starts = own.start - seen.start + side * np.arange(count)
            covered = [cells.take((starts + k) // CELL, axis) for k in range(0, side, CELL)]
            cells = np.mean(covered, axis=0) if covered[1:] else covered[0]
        return cells

    def pooled(self, cells: Array, weights: Array, reach: int) -> Array:
        """Return the windows' mean levels, and the logarithms of their other means."""
        means = window_means(cells, weights, reach)
        means[:, :, :-LEVELS] = np.log(means[:, :, :-LEVELS] + QUIET)
        return means

    def _own_cells(self, pixels: Array) -> Array:
        shape = len(pixels) // CELL, pixels.shape[1] // CELL
        cells = np.zeros((*shape, self.length), np.float32)
        channels, peak = self._logarithms(pixels), 0
        for k, channel in enumerate([] if self.only_peaks else channels):
            cells[:, :, k - LEVELS] = cell_sums(channel, CELL) / CELL**2
        for octave in range(SPOT_OCTAVES):
            channels = list(map(halved, channels)) if octave else channels
            smooth, *colours = (correlated(c, NARROW, NARROW, "symmetric") for c in channels)
            spots = _spots(smooth)
            responses = [(spots, np.zeros((1, 2), int)), *_lines_and_edges(smooth, octave)]
            if octave < LINE_OCTAVES:
                responses += [(_spots(colour), np.zeros((1, 2), int)) for colour in colours]
            side = CELL >> octave
            own = cells if side else np.zeros((*smooth.shape, self.length), np.float32)
            scratch = np.empty((2, smooth.shape[1]), np.float32)
            for k, (values, taps) in enumerate(responses):
                kernels.windows.extremes(values, taps, side or 1, scratch, peak + 2 * k, own)
            if not side:  # A pixel of this octave covers four cells.
                cells[:, :, peak : peak + 2] = own[:, :, peak : peak + 2].repeat(2, 0).repeat(2, 1)
            peak += 2 * len(responses) + (4 if octave < LINE_OCTAVES and not colours else 0)
            if octave < ENERGY_OCTAVES and not self.only_peaks:
                rough = [*_second_differences(channels[0]), spots]
                for k, values in enumerate(rough, PEAKS + octave * len(rough)):
                    cells[:, :, k] = cell_sums(abs(values), side) / side**2
        return cells

    def _logarithms(self, pixels: Array) -> list[Array]:
        """Return the logarithm of the grey level and, in colour, of red and of blue over green."""

        def logarithm(levels: Array) -> Array:
            relative = (levels / self.white - self.black) / self.brightness
            return np.log(relative.astype(np.float32).clip(0) + np.float32(DARK))

        if not self.is_colour:
            return [logarithm(grey(pixels))]
        red, green, blue = map(logarithm, np.moveaxis(pixels, 2, 0))
        return [logarithm(grey(pixels)), red - green, blue - green]


def peak_ratios(image: Image) -> Array:
    """Return each extreme's highest value over the image's cells, divided by its mean.

    Cells near the edge of the image or of its mask are left out, since a part's outline would
    outweigh any defect. Where no cell is left, every ratio is 1.
    """
    if min(image.shape) < (2 * EDGE_CELLS + 1) * CELL:
        return np.ones(PEAKS)
    highest, sums, count = np.zeros(PEAKS), np.zeros(PEAKS), 0
    for part in ExtremeFeatures(image, only_peaks=True).parts(EDGE_CELLS * CELL, CELL):
        is_whole = part.weights(CELL) == CELL**2
        is_inner = np.pad(eroded(is_whole, EDGE_CELLS), EDGE_CELLS)[part.own_cells]
        if is_inner.any():
            peaks = part.grid().cells[part.own_cells][is_inner]
            highest = np.maximum(highest, peaks.max(axis=0))
            sums, count = sums + peaks.sum(axis=0, dtype=float), count + len(peaks)
    return np.asarray((highest + QUIET) / (sums / max(count, 1) + QUIET))


def _spots(smooth: Array) -> Array:
    """Return a difference of Gaussians."""
    return np.asarray(smooth - correlated(smooth, WIDE, WIDE, "symmetric"))


def _lines_and_edges(smooth: Array, octave: int) -> Iterator[Response]:
    """Yield second and first differences across each direction, summed along that direction."""
    if octave >= LINE_OCTAVES:
        return
    reach = int(ALONG.max())
    padded = mirrored(smooth, reach + 2, reach + 2)

    def moved(rows: int, columns: int) -> Array:
        return padded[2 + rows :, 2 + columns :][: len(padded) - 4, : padded.shape[1] - 4]

    for down, right in (1, 0), (0, 1):
        ridges = 2 * moved(0, 0) - moved(2 * down, 2 * right) - moved(-2 * down, -2 * right)
        steps = moved(down, right) - moved(-down, -right)
        for slope in SLOPES:
            taps = _line_taps(slope, is_horizontal=bool(down))
            yield ridges, taps
            if octave < EDGE_OCTAVES and slope in (-1, 0):
                yield steps, taps


@cache
def _line_taps(slope: float, is_horizontal: bool) -> Array:
    """Return the (row, column) of each sample of a line, from the corner of its bounding square."""
    across = np.rint(ALONG * slope).astype(int)
    return np.asarray(
        ALONG.max() + np.column_stack([across, ALONG] if is_horizontal else [ALONG, -across])
    )


def _second_differences(level: Array) -> Iterator[Array]:
    padded, (rows, columns) = mirrored(level, 1, 1), level.shape
    for y, x in (0, 1), (1, 1), (1, 0), (1, -1):
        ahead, behind = (padded[1 + s * y :, 1 + s * x :][:rows, :columns] for s in (1, -1))
        yield ahead + behind - 2 * level
