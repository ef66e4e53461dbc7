"""A detector that remembers good cells, as PatchCore and AnomalyDINO do."""

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import VALUES_PER_BATCH, State
from lbpbench.images.window_pooling import CellGrid, LocalFeatures
from lbpbench.learners.anomaly.detector import Cells, Detector
from lbpbench.learners.vectors import unit_length


class NearestCell(Detector):
    """A detector that scores each cell by its cosine distance to the nearest good cell.

    A cell is a square of 8 or 16 pixels a side. The good cell may come from any place in any
    training image.
    """

    margin, uses_zones = 16, False
    cells: int = Field(
        20_000,
        ge=1,
        le=1_000_000,
        description="The largest number of good cells to keep. They are chosen at random.",
    )

    def cell_side(self, features: LocalFeatures) -> int:
        return 16 if features.patch_side > 11 else 8

    def describe(self, features: LocalFeatures, grid: CellGrid) -> Array:
        """Return a network's patches as they are, and any other features in small windows."""
        if features.patch_side:
            return grid.cells
        return features.pooled(grid.cells, grid.weights(grid.cell), 1)

    def fit_cells(self, cells: Cells, peaks: int) -> State:
        return {"cells": unit_length(cells.rows[np.argsort(cells.priorities)[: self.cells]])}

    def score_cells(self, state: State, rows: Array, zones: Array) -> Array:
        good = state["cells"]
        batches = np.array_split(
            unit_length(rows.copy()), len(rows) * len(good) // VALUES_PER_BATCH + 1
        )
        return 1 - np.concatenate([(batch @ good.T).max(axis=1) for batch in batches]).clip(-1, 1)
