"""The base class of detectors, which score each cell of an image against those of good images."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.core.predictions import Predictions, one_object
from lbpbench.errors import error_context
from lbpbench.images.filters import correlated
from lbpbench.images.window_pooling import CellGrid, LocalFeatures, Part, enlarged, window_means
from lbpbench.learners.base import ConfiguredLearner, Examples
from lbpbench.learners.local import Colours, LocalLearner, as_in_training, colour_state

SIDE_ZONES, EDGE_ZONES = 16, 3
"""The zones along a side. The first and the last few are each one cell wide."""

MASK_ZONE = SIDE_ZONES**2  # The zone of the cells near the edge of a mask.
ZONES = MASK_ZONE + 1
_SIDE_BANDS = np.arange(SIDE_ZONES)
_SIDE_BANDS[EDGE_ZONES:-EDGE_ZONES] = EDGE_ZONES
BANDS = np.append(SIDE_ZONES * _SIDE_BANDS[:, None] + _SIDE_BANDS, MASK_ZONE)
"""Each zone's band. The zones of a band are equally near to the same edges, or near to none."""

SAMPLED_VALUES = 1 << 24  # The sample of good cells holds at most this many feature values.
BELL = np.array([1, 4, 6, 4, 1]) / 16  # The weights of the cells around a cell, along one side.
AROUND = 0.15  # The share of a cell's heat that comes from the cells around it.


class Cells(NamedTuple):
    """Some cells of good images, each as a row of a detector's own features."""

    rows: Array
    zones: Array
    images: Array
    priorities: Array  # Random numbers. The cells with the lowest ones stay in the sample.

    def take(self, cells: Array) -> "Cells":
        """Return the selected cells."""
        return Cells._make(column[cells] for column in self)


class HeatMap(NamedTuple):
    """How unusual each cell is. The cells outside the mask have 0."""

    scores: Array
    cell: int

    def in_pixels(self, shape: tuple[int, int]) -> Array:
        """Interpolate the scores to pixels. The middle pixels of a cell have its own score."""
        pixels = enlarged(
            self.scores[:, :, None], self.cell, (slice(0, shape[0]), slice(0, shape[1]))
        )[:, :, 0]
        for offset in np.ndindex(2, 2):
            middles = (
                np.arange(count) * self.cell + self.cell // 2 - k
                for count, k in zip(self.scores.shape, offset, strict=True)
            )
            pixels[np.ix_(*map(np.minimum, middles, np.subtract(shape, 1)))] = self.scores
        return pixels


class Detector(ConfiguredLearner, LocalLearner):
    """A learner of what is normal. A subclass writes `describe`, `fit_cells` and `score_cells`."""

    kind = "detector"
    margin: ClassVar[int]  # The pixels on each side of a cell that `describe` looks at.
    uses_zones: ClassVar[bool]  # Whether each zone needs as many cells in the sample as any other.

    @abstractmethod
    def describe(self, features: LocalFeatures, grid: CellGrid) -> Array:
        """Return the detector's own features of a grid, as (rows, columns, features)."""

    @abstractmethod
    def fit_cells(self, cells: Cells, peaks: int) -> State:
        """Learn from good cells. `peaks` is the number of features that are extremes."""

    @abstractmethod
    def score_cells(self, state: State, rows: Array, zones: Array) -> Array:
        """Return a score for each row, which is higher the more unusual the row is."""

    def cell_side(self, features: LocalFeatures) -> int:
        """Return the side of the cells to score, in pixels."""
        return 8

    def fit(self, training: Examples) -> State:
        sample, layout = self.sample(training)
        return self.fit_cells(sample, int(layout["peaks"])) | layout

    def sample(self, training: Examples) -> tuple[Cells, State]:
        """Return a sample of fixed size from the images' cells, and what else the state needs."""
        kept, layout, colours = list[Cells](), State(), set[Colours]()
        for number, (name, describe) in enumerate(training.features.local):
            with error_context(name):
                features = describe()
                colours.add(Colours.of(features))
                layout = layout or {
                    "cell": np.array(self.cell_side(features)),
                    "peaks": np.array(features.is_peak.sum()),
                }
                random = np.random.RandomState(number)
                for part in features.parts(self.margin, int(layout["cell"])):
                    rows, zones, _ = self._inside(part)
                    kept.append(
                        Cells(rows, zones, np.full(len(rows), number), random.rand(len(rows)))
                    )
                    if sum(each.rows.size for each in kept) > 1.5 * SAMPLED_VALUES:
                        kept = [self._thinned(kept)]
        return self._thinned(kept), layout | colour_state(colours)

    def _thinned(self, parts: Sequence[Cells]) -> Cells:
        cells = Cells._make(map(np.concatenate, zip(*parts, strict=True)))
        zones = cells.zones if self.uses_zones else np.zeros_like(cells.zones)
        order = np.lexsort((cells.priorities, zones))
        ranks = np.arange(len(order)) - np.searchsorted(zones[order], zones[order])
        most = SAMPLED_VALUES // cells.rows.shape[1] // (ZONES if self.uses_zones else 1)
        return cells.take(order[ranks < most])

    def _inside(self, part: Part) -> tuple[Array, Array, Array]:
        """Return the rows and zones of a part's own cells in the mask, and which cells they are."""
        if (kept := part.features.kept_rows) is None:
            return self._described(part)
        key = self.fingerprint, part.cell, *(span.start for span in part.box)
        if key not in kept:
            kept[key] = self._described(part)
        return kept[key]

    def _described(self, part: Part) -> tuple[Array, Array, Array]:
        features, grid = part.features, part.grid()
        own, weights = part.own_cells, grid.weights(part.cell)
        sides = (-(-side // part.cell) for side in features.image.shape)
        rows, columns = (
            _zones_along(n)[span] for n, span in zip(sides, part.cells_in_image, strict=True)
        )
        zones = SIDE_ZONES * rows[:, None] + columns
        if features.image.mask is not None:
            is_cut = (weights < part.pixels(part.cell))[:, :, None]
            cut_nearby = window_means(is_cut, np.ones_like(weights), EDGE_ZONES - 1)
            zones[cut_nearby[own][:, :, 0] > 0] = MASK_ZONE
        is_inside = weights[own] > 0
        return self.describe(features, grid)[own][is_inside], zones[is_inside], is_inside

    def predict_image(self, state: State, features: LocalFeatures) -> Predictions:
        # Three equal channels are scored, since a dark or saturated frame has lost its colour too.
        features, cell = as_in_training(state, features, {Colours.GREY}), int(state["cell"])
        scores, inside = np.zeros(
            (2, *(-(-side // cell) for side in features.image.shape)), np.float32
        )

        def score(part: Part) -> None:
            rows, zones, is_inside = self._inside(part)
            box = part.cells_in_image
            inside[box] = is_inside
            if len(rows):
                scores[box][is_inside] = self.score_cells(state, rows, zones)

        for _ in features.each(score, features.parts(self.margin, cell), "Inspecting"):
            pass
        # Part of a cell's score is its surroundings', so that a long or wide defect counts more.
        around, share = (correlated(each, BELL, BELL) for each in (scores, inside))
        heat = inside * ((1 - AROUND) * scores + AROUND * around / np.maximum(share, 1e-6))
        return Predictions(np.array([heat.max()], float), maps=one_object(HeatMap(heat, cell)))


def _zones_along(cells: int) -> Array:
    """Return the zone of each cell along one side: by its distance from an end, or else evenly."""
    places = np.arange(cells)
    depths = np.minimum(places, places[::-1])
    at_ends = np.where(places == depths, depths, SIDE_ZONES - 1 - depths)
    middle = EDGE_ZONES + places * (SIDE_ZONES - 2 * EDGE_ZONES) // cells
    return np.where(depths < EDGE_ZONES, at_ends, middle)
