"""The nearest neighbour by the chi-square distance."""

from collections.abc import Callable
from functools import partial

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import UNEQUAL_LENGTHS, Features, State
from lbpbench.errors import UserError
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import logits_from_distances
from lbpbench.learners.directions import decay_rates, scales, weighting_of
from lbpbench.learners.pairwise import PairwiseClassifier, Scorer


class ChiSquare(PairwiseClassifier):
    """The nearest-neighbour classifier with the chi-square distance between histograms.

    An image gets the class of the nearest training image. If the descriptor also gives directional
    vectors, their differences weight the distance.
    """

    scores_reveal_novelty = True

    def warm_up(self) -> None:
        kernels.start()

    def fit(self, training: Examples) -> State:
        return _fit(training.features) | {"labels": training.row_labels}

    def score(self, state: State, features: Features) -> Array:
        return -_least_distances(state, state["labels"], features)

    def logits_of(self, scores: Array) -> Array:
        return logits_from_distances(scores)

    def distances_to(self, gallery: Features) -> Callable[[Features], Array]:
        image_of_row = np.repeat(np.arange(len(gallery.views)), gallery.views)
        return partial(_least_distances, _fit(gallery), image_of_row)

    def shared_scorer(self, examples: Examples, trained: Array) -> Callable[[Features], Scorer]:
        features = examples.features
        known = _KnownRows(_laid_out(features.take(trained)), features, examples.labels[trained])
        by_split: dict[int, tuple[Array, Array]] = {}

        def scores(chis: list[Array], vectors: Array, rows: Array, training: Array) -> Array:
            if id(training) not in by_split:
                by_split[id(training)] = (
                    np.searchsorted(trained, training),
                    _rates(features, training),
                )
            least = (known.nearest(chis[i], vectors[i], *by_split[id(training)]) for i in rows)
            return -np.array(list(least))

        def compare(tests: Features) -> Scorer:
            values, vectors = _side_by_side(tests)
            if values.shape[1] != len(known.values):
                raise UserError(UNEQUAL_LENGTHS)
            return partial(scores, list(map(known.chi_squares, values)), vectors)

        return compare


def _fit(training: Features) -> State:
    # Stored models hold the decay rates under the key "sharpness".
    return _laid_out(training) | {"sharpness": _rates(training)}


def _least_distances(state: State, owners: Array, features: Features) -> Array:
    """Return each row's least distance to the training rows of each owner: a class, or an image."""
    known = _KnownRows(state, features, np.ascontiguousarray(owners, np.int64))
    every_row = np.arange(len(owners))
    distances = []
    for values, vectors in zip(*_side_by_side(features), strict=True):
        chi = known.chi_squares(values)
        distances.append(known.nearest(chi, vectors, every_row, state["sharpness"]))
    return np.array(distances)


def _laid_out(training: Features) -> State:
    """Return the training rows in the layout that the kernels need."""
    values, vectors = _side_by_side(training)
    return {"values": values.T.copy(), "vectors": vectors}


class _KnownRows:
    """Training rows, ready to be compared with features that have the same blocks as `like`."""

    def __init__(self, state: State, like: Features, owners: Array) -> None:
        self.values, self.vectors, self.owners = state["values"], state["vectors"], owners
        parts = scales(like)
        self.weighting = weighting_of(like)
        self.owner_count = owners.max() + 1
        shapes = np.array([scale.directions.shape[1:] for scale in parts])
        self.scale_of = np.repeat(np.arange(len(parts)), [s.values.shape[1] for s in parts])
        self.layout = np.column_stack([shapes.prod(1).cumsum() - shapes.prod(1), shapes])
        # A model's file supplies these arrays, and the kernels check no index.
        sizes = (len(self.scale_of), len(owners)), (len(owners), shapes.prod(1).sum())
        has_valid_owners = owners.min() >= 0 and self.owner_count <= len(owners)
        if (self.values.shape, self.vectors.shape) != sizes or not has_valid_owners:
            raise UserError(UNEQUAL_LENGTHS)
        if "sharpness" in state and state["sharpness"].shape != (shapes[:, 0].sum(),):
            raise UserError(UNEQUAL_LENGTHS)

    def chi_squares(self, values: Array) -> Array:
        """Return one row's distances of shape (scales, training rows)."""
        out = np.zeros((len(self.layout), len(self.owners)))
        kernels.distances.chi_squares(values, self.values, self.scale_of, out)
        return out

    def nearest(self, chi: Array, vectors: Array, candidates: Array, rates: Array) -> Array:
        """Return the least weighted distance to each owner's rows among the candidates."""
        least = np.full(self.owner_count, np.inf)
        rule = self.layout, rates, float(self.weighting.c1), self.weighting.best_rotation
        kernels.distances.nearest(chi, candidates, self.owners, vectors, self.vectors, *rule, least)
        return least


def _side_by_side(features: Features) -> tuple[Array, Array]:
    """Return all the scales' histograms in one array, and all their vectors in another."""
    parts = scales(features)
    vectors = [s.directions.reshape(len(s.values), s.directions[0].size) for s in parts]
    return np.hstack([s.values for s in parts], dtype=float), np.hstack(vectors, dtype=float)


def _rates(features: Features, rows: Array | slice = slice(None)) -> Array:
    weighting = weighting_of(features)
    return np.concatenate([decay_rates(s.directions[rows], weighting) for s in scales(features)])
