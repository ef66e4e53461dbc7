"""Window pooling: features at every place in an image, computed one part of the image at a time.

A descriptor averages its per-pixel values in small square *cells*. A *window* is a square of cells
around a middle cell, and its features are the mean over those cells.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.channel import bounds_of
from lbpbench.images.colour import grey
from lbpbench.images.image import Image
from lbpbench.images.tiles import Box, TileGrid

LARGEST_CELL = 16  # Parts start at multiples of this, so that all of them share one grid of cells.
VALUES_PER_PART = 1 << 23
MAX_FEATURES = 4096

PartMapper = Callable[[Callable[[Any], Any], Sequence[Any], str], Iterable[Any]]
"""A stand-in for `map` over an image's parts, which also gets the text for a progress bar."""


def one_by_one(function: Callable[[Any], Any], items: Sequence[Any], action: str) -> Iterable[Any]:
    """The `PartMapper` that uses no workers and shows no progress."""
    return map(function, items)


class Window(NamedTuple):
    """A square of cells: the side of a cell in pixels, and the cells on each side of the middle.

    Examples
    --------
    >>> Window(cell=4, reach=2).side
    20
    """

    cell: int
    reach: int

    @property
    def side(self) -> int:
        """The side of the window in pixels."""
        return self.cell * (2 * self.reach + 1)


class LocalFeatures(ABC):
    """One image's features at every place. A subclass computes them for any box on demand.

    Parameters
    ----------
    image : Image
        The image, cropped to its mask.
    length : int
        The number of features of a cell.
    sees_colour : bool
        Whether the features depend on colour.
    smallest_cell : int, default 2
        The side in pixels of the smallest cell for which the features differ from place to place.

    Attributes
    ----------
    is_peak : ndarray of bool, of shape (length,)
        Which features are the extremes of a cell, which a mean over a window would dilute.
    patch_side : float
        For a network, the side in pixels of the patches, which need no pooling. Otherwise 0.
    each : PartMapper
        The function that maps work over the parts. A command may replace it with a parallel one.
    kept_grids : list of CellGrid, or None
        A cache of the descriptor's cells, which `Part.grid` fills if the image is a single part.
        It lets `segment` train and predict from the same cells. None turns the cache off.
    kept_rows : dict or None
        A cache of the rows that an anomaly detector derives from each part's cells. It lets
        several splits share those rows without keeping the cells. None turns the cache off.
    describe_other : callable or None
        A function that gives the same descriptor's features of another image.
    """

    def __init__(
        self, image: Image, length: int, sees_colour: bool, smallest_cell: int = 2
    ) -> None:
        if length > MAX_FEATURES:
            raise UserError(
                f"gives {length:,} features for each window, and the limit is {MAX_FEATURES:,}. "
                "Use fewer points or scales, or a shorter mapping such as riu2"
            )
        self.image, self.length, self.smallest_cell = image, length, smallest_cell
        self.sees_colour, self.is_peak, self.patch_side = sees_colour, np.zeros(length, bool), 0.0
        self.each: PartMapper = one_by_one
        self.kept_grids: list[CellGrid] | None = None
        self.kept_rows: dict[Any, tuple[Array, Array, Array]] | None = None
        self.describe_other: Callable[[Image], LocalFeatures] | None = None

    def in_grey(self) -> "LocalFeatures":
        """Return the features of the image's grey levels alone."""
        if not self.sees_colour or not self.image.is_colour:
            return self
        assert self.describe_other
        levels = grey(self.image.pixels)
        found = self.describe_other(replace(self.image, pixels=levels, level_of_white=self.white))
        found.each = self.each
        return found

    @abstractmethod
    def cells(self, box: Box, side: int) -> Array:
        """Return the features of the cells of this side in a box, which starts at a cell's corner.

        The result is a contiguous float32 array of the shape (rows, columns, length). It must not
        depend on how the image was divided into boxes.
        """

    def pooled(self, cells: Array, weights: Array, reach: int) -> Array:
        """Return the windows' features as learners take them: signed square roots of the means."""
        return window_means(cells, weights, reach, take_roots=True)

    @cached_property
    def grey_moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of the grey levels inside the mask. White is 1."""
        image = self.image
        bounds_of(image.strips())  # This refuses pixels that are not finite.
        step = max(image.shape) // 1024 + 1
        levels = grey(image.pixels[::step, ::step]) / self.white
        if image.mask is not None and (inside := image.mask[::step, ::step]).any():
            levels = levels[inside]
        return float(levels.mean()), float(levels.std()) if np.ptp(levels) else 1.0

    @cached_property
    def white(self) -> float:
        """The image's level of full brightness."""
        return self.image.white

    def standardised_grey(self, box: Box) -> Array:
        """Return the grey levels of a box, as standard deviations from the image's mean."""
        mean, deviation = self.grey_moments
        return ((grey(self.image.pixels[box]) / self.white - mean) / deviation).astype(np.float32)

    def parts(self, margin: int, cell: int) -> list["Part"]:
        """Divide the image into parts whose cells of this side fit in memory, with margins."""
        margin = _round_up(margin)
        side = _round_up(max(cell * math.isqrt(VALUES_PER_PART // self.length), margin))
        grid = TileGrid(*(_edges(length, side) for length in self.image.shape))
        boxes = grid.boxes(None).values()
        return [Part(self, box, with_margin(box, margin, self.image.shape), cell) for box in boxes]


class JoinedFeatures(LocalFeatures):
    """The features of several descriptors side by side."""

    def __init__(self, members: Sequence[LocalFeatures]) -> None:
        self.members, self.ends = members, np.cumsum([each.length for each in members])
        sees_colour = any(each.sees_colour for each in members)
        smallest_cell = min(each.smallest_cell for each in members)
        super().__init__(members[0].image, int(self.ends[-1]), sees_colour, smallest_cell)
        self.is_peak = np.concatenate([each.is_peak for each in members])

    def cells(self, box: Box, side: int) -> Array:
        return np.dstack([each.cells(box, side) for each in self.members])

    def pooled(self, cells: Array, weights: Array, reach: int) -> Array:
        pairs = zip(self.members, np.split(cells, self.ends[:-1], axis=2), strict=True)
        return np.dstack([each.pooled(own, weights, reach) for each, own in pairs])


def with_margin(box: Box, margin: int, shape: tuple[int, int]) -> Box:
    """Extend a box on each side, as far as an image of this shape allows."""
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(box, shape, strict=True)
    )
    return rows, columns


def _in_cells(box: Box, cell: int) -> Box:
    rows, columns = (slice(span.start // cell, -(-span.stop // cell)) for span in box)
    return rows, columns


def _round_up(pixels: int) -> int:
    return -(-pixels // LARGEST_CELL) * LARGEST_CELL


def _edges(length: int, most: int) -> tuple[int, ...]:
    """Return the edges of the fewest nearly equal spans that are no longer than `most`."""
    step = _round_up(-(-length // -(-length // most)))
    return (*range(0, length, step), length)


@dataclass(frozen=True, eq=False)
class Part:
    """A box of an image, and the box with a margin, from which that box's windows are computed."""

    features: LocalFeatures
    box: Box
    outer: Box
    cell: int

    @property
    def inner(self) -> Box:
        """The part's own pixels, counted from the corner of `outer`."""
        pairs = zip(self.box, self.outer, strict=True)
        rows, columns = (slice(own.start - o.start, own.stop - o.start) for own, o in pairs)
        return rows, columns

    @property
    def own_cells(self) -> Box:
        """The part's own cells, counted from the corner of `outer`."""
        return _in_cells(self.inner, self.cell)

    @property
    def cells_in_image(self) -> Box:
        """The part's own cells, counted from the corner of the image."""
        return _in_cells(self.box, self.cell)

    def pixels(self, cell: int) -> Array:
        """Return how many pixels each cell of this side has, with the margin."""
        sides = (np.diff([*range(span.start, span.stop, cell), span.stop]) for span in self.outer)
        return np.outer(*sides).astype(np.float32)

    def weights(self, cell: int) -> Array:
        """Return how many pixels inside the mask each cell of this side has, with the margin."""
        mask = self.features.image.mask
        return self.pixels(cell) if mask is None else cell_sums(mask[self.outer], cell)

    def grid(self) -> "CellGrid":
        """Compute the cells of the part and of its margin, or reuse a grid that was kept."""
        kept = self.features.kept_grids
        for grid in kept or ():
            if grid.outer == self.outer and grid.cell <= self.cell:
                return grid
        cells = self.features.cells(self.outer, self.cell)
        if not np.isfinite(cells.sum(axis=(1, 2))).all():
            raise UserError("has pixels or features that are not finite (NaN or infinity)")
        grid = CellGrid(self, cells)
        if kept is not None and grid_shape(self.box, 1) == self.features.image.shape:
            kept.append(grid)
        return grid


class CellGrid:
    """The cells of one part with its margin, from which windows of any size are pooled."""

    def __init__(self, part: Part, cells: Array) -> None:
        self.outer, self.cell, self.cells = part.outer, part.cell, cells
        self.keeps_windows = False  # Keeping them saves time, but takes several times the memory.
        self._pool = part.features.pooled
        self._merged = {part.cell: (cells, part.weights(part.cell))}
        self._windows: dict[Window, Array] = {}

    def weights(self, cell: int) -> Array:
        """Return how many pixels inside the mask each cell of this side has."""
        return self._cells(cell)[1]

    def windows(self, window: Window) -> Array:
        """Return the features of the window around each cell, as (rows, columns, features)."""
        if (values := self._windows.get(window)) is None:
            values = self._pool(*self._cells(window.cell), window.reach)
        if self.keeps_windows:
            self._windows[window] = values
        return values

    def _cells(self, side: int) -> tuple[Array, Array]:
        if side not in self._merged:
            finer = max(known for known in self._merged if known < side)
            self._merged[side] = merged_cells(*self._merged[finer], side // finer)
        return self._merged[side]


def cell_sums(pixels: Array, side: int) -> Array:
    """Add up the pixels in each cell, in float32. The last cells may be smaller than the others.

    Examples
    --------
    >>> cell_sums(np.ones((3, 4)), 2).tolist()
    [[4.0, 4.0], [2.0, 2.0]]
    """
    sums = np.zeros((-(-len(pixels) // side), -(-pixels.shape[1] // side)), np.float32)
    by_row = np.zeros((len(sums), pixels.shape[1]), np.float32)
    for k in range(side):
        by_row[: len(pixels[k::side])] += pixels[k::side]
    for k in range(side):
        sums[:, : by_row[:, k::side].shape[1]] += by_row[:, k::side]
    return sums


def cell_means(pixels: Array, side: int) -> Array:
    """Average the pixels in each cell."""
    return cell_sums(pixels, side) / cell_sums(np.ones(pixels.shape, bool), side)


def merged_cells(cells: Array, weights: Array, factor: int) -> tuple[Array, Array]:
    """Return the features and the weights of cells that are `factor` times as wide."""
    totals = np.zeros([-(-length // factor) for length in weights.shape], np.float32)
    merged = np.zeros((*totals.shape, cells.shape[2]), np.float32)
    kernels.windows.merge_cells(_as_grid(cells), weights, factor, totals, merged)
    return merged, totals


def window_means(cells: Array, weights: Array, reach: int, take_roots: bool = False) -> Array:
    """Return the weighted mean of the cells within `reach` of each cell.

    Parameters
    ----------
    cells : ndarray of shape (rows, columns, features)
        The features of the cells.
    weights : ndarray of float32, of shape (rows, columns)
        The number of pixels in each cell. A window with no pixels has the mean 0.
    reach : int
        The number of cells on each side of the middle one. The cost does not depend on it.
    take_roots : bool, default False
        Whether to return the means' signed square roots.

    Examples
    --------
    >>> row = np.array([[[0.0], [3.0], [9.0]]])
    >>> window_means(row, np.ones((1, 3), np.float32), 1).ravel().tolist()
    [1.5, 4.0, 6.0]
    """
    _, columns, count = cells.shape
    scratch = np.zeros((columns, count)), np.zeros(columns), np.zeros(count)
    out = np.empty(cells.shape, np.float32)
    if reach:
        kernels.windows.window_means(
            _as_grid(cells), weights, reach, int(take_roots), *scratch, out
        )
    else:
        kernels.windows.single_cells(_as_grid(cells), weights, int(take_roots), out)
    return out


def enlarged(grid: Array, factor: int, box: Box) -> Array:
    """Enlarge a grid bilinearly by a whole factor, and return one box of the result."""
    rows, columns = box
    shape = rows.stop - rows.start, columns.stop - columns.start, grid.shape[2]
    out = np.empty(shape, np.float32)
    kernels.windows.enlarge(_as_grid(grid), factor, rows.start, columns.start, out)
    return out


def _as_grid(cells: Array) -> Array:
    return np.ascontiguousarray(cells, np.float32)


def mirrored_box(pixels: Array, box: Box, margin: int, multiple: int = 1) -> Array:
    """Return a box of pixels with a margin, mirroring the image wherever that lies outside it.

    The box is first extended at the bottom and on the right until its sides divide by `multiple`.
    """
    inside, padding = [], []
    for span, length in zip(box, pixels.shape, strict=False):
        start, stop = span.start - margin, span.stop + (span.start - span.stop) % multiple + margin
        inside.append(slice(max(start, 0), min(stop, length)))
        padding.append((max(-start, 0), max(stop - length, 0)))
    return np.pad(pixels[*inside], padding + [(0, 0)] * (pixels.ndim - 2), "symmetric")


def grid_shape(box: Box, side: int) -> tuple[int, int]:
    """Return the numbers of rows and columns of cells of this side that cover a box."""
    rows, columns = (-((span.start - span.stop) // side) for span in box)
    return rows, columns
