"""The nearest neighbour by chi-square."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lbpbench import kernels
from lbpbench.classifiers.base import Classifier, Examples, Model, Outcome
from lbpbench.classifiers.directions import sharpness
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features


class ChiSquare(Classifier):
    """The nearest training image by chi-square, weighted by any directional vectors."""

    shares_splits = True

    def prepare(self) -> None:
        kernels.start()

    def fit(self, training: Examples) -> Model:
        self.admit(training.features)
        models, sharp = _Models(training.features), _sharpness(training.features)
        return Model(partial(self._scores, models, sharp, training.row_labels))

    def _scores(self, models: "_Models", sharp: Array, labels: Array, tests: Features) -> Array:
        self.admit(tests)
        everyone, classes = np.arange(len(labels)), int(labels.max()) + 1
        scores = [
            -models.nearest(models.chi_squares(values), vectors, everyone, sharp, labels, classes)[
                0
            ]
            for values, vectors in zip(*_side_by_side(tests), strict=True)
        ]
        return np.array(scores)

    def predict(self, examples: Examples, splits: Sequence[Split]) -> list[Outcome]:
        """Each test image's distances are worked out once for all the splits, one row at a time."""
        features = examples.features
        if features.views.max() > 1:
            return super().predict(examples, splits)
        self.admit(features)
        trained = np.unique(np.concatenate([split.train for split in splits]))
        models, one_slot = _Models(features.take(trained)), np.zeros(len(trained), np.int64)
        candidates = [np.searchsorted(trained, split.train) for split in splits]
        sharp = [_sharpness(features, split.train) for split in splits]
        tested = np.zeros((len(examples.labels), len(splits)), bool)
        for k, split in enumerate(splits):
            tested[split.test, k] = True
        (values, vectors), found = _side_by_side(features), np.zeros(tested.shape, int)
        for i in np.flatnonzero(tested.any(axis=1)):
            chi = models.chi_squares(values[i])
            for k in tested[i].nonzero()[0]:
                found[i, k] = models.nearest(chi, vectors[i], candidates[k], sharp[k], one_slot, 1)[
                    1
                ][0]
        return [(examples.labels[trained[found[s.test, k]]], {}) for k, s in enumerate(splits)]


class _Models:
    """Training rows, laid out for the kernels."""

    def __init__(self, features: Features) -> None:
        values, self.vectors = _side_by_side(features)
        self.values, self.weighting = values.T.copy(), features.weighting
        bins = [block.values.shape[1] for block in features.blocks]
        self.scale_of = np.repeat(np.arange(len(bins)), bins)
        shapes = np.array([block.directions.shape[1:] for block in features.blocks])
        self.layout = np.column_stack([shapes.prod(1).cumsum() - shapes.prod(1), shapes])

    def chi_squares(self, values: Array) -> Array:
        out = np.zeros((len(self.layout), self.values.shape[1]))
        kernels.distances.chi_squares(values, self.values, self.scale_of, out)
        return out

    def nearest(
        self, chi: Array, vectors: Array, candidates: Array, sharp: Array, slots: Array, count: int
    ) -> tuple[Array, Array]:
        least, found = np.full(count, np.inf), np.zeros(count, np.int64)
        rule = self.layout, sharp, float(self.weighting.c1), self.weighting.best_rotation
        kernels.distances.nearest(
            chi, candidates, slots, vectors, self.vectors, *rule, least, found
        )
        return least, found


def _side_by_side(features: Features) -> tuple[Array, Array]:
    """All the scales' histograms, and all their vectors."""
    parts = np.hsplit(features.matrix(), [sum(block.values.shape[1] for block in features.blocks)])
    return parts[0].copy(), parts[1].copy()


def _sharpness(features: Features, rows: Array | slice = slice(None)) -> Array:
    return np.concatenate(
        [sharpness(b.directions[rows], features.weighting) for b in features.blocks]
    )
