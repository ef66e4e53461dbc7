"""A classifier at one size of window: fitting it, validating it, and applying it to a grid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.core.features import Block, Features, Role, State, select_prefix, with_prefix
from lbpbench.images.window_pooling import CellGrid, Window, window_means
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.segmentation.smoothing import probabilities_from

LEAST_MARGIN = 5  # Logits are scaled up until a typical training pixel's class leads by this much.
PRIOR_WEIGHT, PRIOR_FLOOR = 2.5, 0.1
GUESSED_ROWS, LABELLED_ROWS = 500, 350  # For each class, in self-training.


class Scale(NamedTuple):
    """A window, and a smaller one inside it. A classifier gets the features of both."""

    cell: int
    inner_reach: int
    reach: int

    @classmethod
    def near(cls, side: int, smallest_cell: int) -> "Scale":
        """Return the scale whose larger window has about this side in pixels."""
        cell = max(2 if side < 12 else 4 if side < 48 else 8, smallest_cell)
        reach = max(round((side / cell - 1) / 2), 1)
        return cls(cell, reach // 2, reach)

    @property
    def windows(self) -> tuple[Window, Window]:
        """The smaller and the larger window."""
        return Window(self.cell, self.inner_reach), Window(self.cell, self.reach)

    @property
    def side(self) -> int:
        """The side of the larger window in pixels."""
        return self.windows[1].side


class WindowGrid(NamedTuple):
    """The features of one scale at every cell of a part."""

    grid: CellGrid
    scale: Scale
    blocks: Sequence[Array]  # For each of the scale's windows, a row for each cell.

    @classmethod
    def of(cls, grid: CellGrid, scale: Scale) -> "WindowGrid":
        """Pool the windows of a scale."""
        pooled = map(grid.windows, scale.windows)
        return cls(grid, scale, [values.reshape(-1, values.shape[2]) for values in pooled])

    @property
    def weights(self) -> Array:
        """The number of pixels inside the mask in each cell."""
        return self.grid.weights(self.scale.cell)


@dataclass(frozen=True)
class ScaleClassifier:
    """A classifier that was fitted at one scale to classes of equal weight.

    Attributes
    ----------
    gain : float
        The factor that puts the classifier's logits on the scale of log odds.
    offsets : ndarray of shape (classes,)
        What is added to the logits, to allow for the classes' shares of the area.
    """

    classifier: Classifier
    fitted: State
    gain: float
    offsets: Array

    @classmethod
    def fit(
        cls,
        classifier: Classifier,
        blocks: Sequence[Array],
        labels: Array,
        groups: Array,
        spreads: Array,
    ) -> "ScaleClassifier":
        """Fit to the rows of some pixels. Classes are numbered from 0, and all are present."""
        features = _features(blocks)
        classifier.check_features(features)
        fitted = classifier.fit(
            Examples(features, labels.astype(np.int64), groups, spreads=spreads)
        )
        some = features.take(np.arange(0, len(labels), len(labels) // 200 + 1))
        ordered = np.sort(classifier.logits(fitted, some), axis=1)
        margin = float(np.median(ordered[:, -1] - ordered[:, -2]))
        gain = max(LEAST_MARGIN / margin, 1) if margin > 0 else 1
        return cls(classifier, fitted, gain, np.zeros(ordered.shape[1], np.float32))

    def with_shares(self, counts: Array) -> "ScaleClassifier":
        """Favour the classes that have more pixels. The floor keeps a rare class from vanishing."""
        offsets = PRIOR_WEIGHT * np.log(counts / counts.sum() + PRIOR_FLOOR)
        return replace(self, offsets=offsets.astype(np.float32))

    def probabilities(self, blocks: Sequence[Array]) -> Array:
        """Return the probability of each class for each row."""
        logits = self.classifier.logits(self.fitted, _features(blocks))
        return probabilities_from(self.gain * logits + self.offsets)

    def smoothed(self, windows: WindowGrid, passes: int) -> Array:
        """Return the probabilities at each cell, averaged over the window `passes` times."""
        found = self.probabilities(windows.blocks).reshape(*windows.weights.shape, -1)
        for _ in range(passes):
            found = window_means(found, windows.weights, windows.scale.reach)
        return found

    def guesses(self, grids: Iterable[WindowGrid]) -> tuple[Array, float]:
        """Return each cell's class, or -1 outside the mask, and the ambiguity of those classes.

        The ambiguity is the mean smoothed probability of all the other classes. Too small a window
        raises it through noise, and too large a window raises it through wide boundaries.
        """
        by_grid = [(self.smoothed(grid, 2), grid.weights.ravel()) for grid in grids]
        found = np.vstack([own.reshape(len(weights), -1) for own, weights in by_grid])
        weights = np.concatenate([weights for _, weights in by_grid])
        classes = found.argmax(axis=1)
        best = np.take_along_axis(found, classes[:, None], 1)[:, 0]
        return np.where(weights > 0, classes, -1), float(np.average(1 - best, weights=weights))

    def self_trained(
        self,
        blocks: Sequence[Array],
        labels: Array,
        grids: Sequence[WindowGrid],
        guesses: Array,
        spreads: Array,
    ) -> "ScaleClassifier":
        """Fit again, to the labelled pixels and to cells with the classes guessed for them."""
        classes = range(len(self.offsets))
        own = np.concatenate([_evenly_spaced(labels == k, LABELLED_ROWS) for k in classes])
        cells = np.sort(
            np.concatenate([_evenly_spaced(guesses == k, GUESSED_ROWS) for k in classes])
        )
        starts = np.cumsum([0, *(grid.weights.size for grid in grids)])
        by_grid = np.split(cells, np.searchsorted(cells, starts[1:-1]))
        rows = [
            np.vstack(
                [
                    block[own],
                    *(g.blocks[k][c - s] for g, c, s in zip(grids, by_grid, starts, strict=False)),
                ]
            )
            for k, block in enumerate(blocks)
        ]
        targets = np.append(labels[own], guesses[cells])
        groups = np.append(own, len(labels) + cells)
        counts = np.bincount(guesses[guesses >= 0], minlength=len(classes))
        return self.fit(self.classifier, rows, targets, groups, spreads).with_shares(counts)

    @property
    def state(self) -> State:
        """The arrays from which `restore` rebuilds this object."""
        own = {"gain": np.array(self.gain, float), "offsets": self.offsets}
        return own | with_prefix("classifier", self.fitted)

    @classmethod
    def restore(cls, classifier: Classifier, state: State) -> "ScaleClassifier":
        """Rebuild the object from its `state`."""
        fitted = select_prefix("classifier", state)
        return cls(classifier, fitted, float(state["gain"]), state["offsets"])


def held_out_probabilities(
    classifier: Classifier,
    blocks: Sequence[Array],
    labels: Array,
    groups: Array,
    spreads: Array,
    folds: Sequence[Split],
) -> Array:
    """Return each row's probabilities from a fit without its fold, or zeros if it is in none."""
    found = np.zeros((len(labels), labels.max() + 1))
    for fold in folds:
        train, test = ([block[rows] for block in blocks] for rows in (fold.train, fold.test))
        fitted = ScaleClassifier.fit(
            classifier, train, labels[fold.train], groups[fold.train], spreads
        )
        found[fold.test] = fitted.probabilities(test)
    return found


def _evenly_spaced(is_wanted: Array, count: int) -> Array:
    """Return `count` of the wanted positions at even steps. Too few positions are repeated."""
    positions = np.flatnonzero(is_wanted)
    return positions[np.arange(count) * len(positions) // count] if len(positions) else positions


def _features(blocks: Sequence[Array]) -> Features:
    ones, role = np.ones(len(blocks[0]), int), Role(is_signed=True)
    return Features({f"window {k}": Block(rows, ones, role) for k, rows in enumerate(blocks)}, ones)
