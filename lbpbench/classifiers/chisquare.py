"""The nearest neighbour by chi-square."""

from collections.abc import Sequence

import numpy as np

from lbpbench import kernels
from lbpbench.classifiers.base import Classifier, Examples, Outcome
from lbpbench.classifiers.directions import Scale, Weighting, scales, sharpness, weighting_of
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State


class ChiSquare(Classifier):
    """The nearest training image by chi-square, weighted by any directional vectors."""

    shares_splits = True

    def prepare(self) -> None:
        kernels.start()

    def fit(self, training: Examples) -> State:
        sharp = _sharpness(scales(training.features), weighting_of(training.features))
        return _layout(training.features) | {"sharpness": sharp, "labels": training.row_labels}

    def score(self, state: State, features: Features) -> Array:
        models, labels = _Models(state, weighting_of(features)), state["labels"]
        everyone, classes, scores = np.arange(len(labels)), int(labels.max()) + 1, []
        for values, vectors in zip(*_side_by_side(features), strict=True):
            chi = models.chi_squares(values)
            least, _ = models.nearest(chi, vectors, everyone, state["sharpness"], labels, classes)
            scores.append(-least)
        return np.array(scores)

    def predict(self, examples: Examples, splits: Sequence[Split]) -> list[Outcome]:
        """Each test image's distances are worked out once for all the splits, one row at a time."""
        features = examples.features
        if features.views.max() > 1:
            return super().predict(examples, splits)
        self.admit(features)
        trained = np.unique(np.concatenate([split.train for split in splits]))
        parts, weighting = scales(features), weighting_of(features)
        models = _Models(_layout(features.take(trained)), weighting)
        one_slot = np.zeros(len(trained), np.int64)
        candidates = [np.searchsorted(trained, split.train) for split in splits]
        sharp = [_sharpness(parts, weighting, split.train) for split in splits]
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


def _layout(training: Features) -> State:
    """Training rows, laid out for the kernels."""
    (values, vectors), parts = _side_by_side(training), scales(training)
    shapes = np.array([scale.directions.shape[1:] for scale in parts])
    return {
        "values": values.T.copy(),
        "vectors": vectors,
        "scale of": np.repeat(np.arange(len(parts)), [scale.values.shape[1] for scale in parts]),
        "layout": np.column_stack([shapes.prod(1).cumsum() - shapes.prod(1), shapes]),
    }


class _Models:
    def __init__(self, state: State, weighting: Weighting) -> None:
        self.values, self.vectors, self.weighting = state["values"], state["vectors"], weighting
        self.scale_of, self.layout = state["scale of"], state["layout"]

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
    parts = scales(features)
    vectors = [
        scale.directions.reshape(len(scale.values), scale.directions[0].size) for scale in parts
    ]
    return np.hstack([scale.values for scale in parts], dtype=float), np.hstack(
        vectors, dtype=float
    )


def _sharpness(
    parts: list[Scale], weighting: Weighting, rows: Array | slice = slice(None)
) -> Array:
    return np.concatenate([sharpness(scale.directions[rows], weighting) for scale in parts])
