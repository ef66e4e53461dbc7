"""Turning features into plain vectors, and the base classes of classifiers that take those."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Features, State
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.directions import Scale, has_directions, scales

Transform = Literal["none", "sqrt"]
TRANSFORM_HELP = (
    "With sqrt, each feature is replaced by its square root, and the vector is scaled to unit "
    "length. With none, the features are used as they are."
)

BIN_FLOOR = 0.1
"""A share of the mean bin that is added to every bin before its square root is taken.

Without it, the root of a rare count would depend on the image's size.
"""


def direction_gains(training: Features, transform: Transform) -> Array:
    """Return the factors that give each kind of directional vector its histogram's variance."""
    gains = []
    if has_directions(training):
        parts = scales(training.in_memory())
        edges = np.cumsum([scale.values.shape[1] for scale in parts])
        variances = np.split(_histograms(parts, transform).var(axis=0), edges)
        for scale, variance in zip(parts, variances, strict=False):
            for vectors in scale.directions.swapaxes(0, 1):
                varies = np.ptp(vectors, axis=0).any()
                gains.append(np.sqrt(variance.sum() / vectors.var(axis=0).sum()) if varies else 0)
    return np.array(gains, float)


def as_vectors(features: Features, transform: Transform, gains: Array) -> Array:
    """Return a vector for each view: its histograms, followed by its scaled directional vectors."""
    parts = scales(features)
    kinds = [vectors for scale in parts for vectors in scale.directions.swapaxes(0, 1)]
    scaled = [vectors * gain for vectors, gain in zip(kinds, gains, strict=True)]
    histograms = _histograms(parts, transform)
    return np.hstack([histograms, *scaled]) if scaled else histograms


def _histograms(parts: list[Scale], transform: Transform) -> Array:
    values = np.hstack([scale.values for scale in parts], dtype=float)
    return square_roots(values) if transform == "sqrt" else values


def square_roots(rows: Array) -> Array:
    """Replace each value by its signed square root, and scale each row to unit length, in place."""
    if rows.min(initial=0) >= 0:
        return unit_length(np.sqrt(rows, out=rows))
    negative = rows < 0
    np.sqrt(np.abs(rows, out=rows), out=rows)
    return unit_length(np.negative(rows, out=rows, where=negative))


def floored_square_roots(rows: Array) -> Array:
    """Return the `square_roots`, with `BIN_FLOOR` added first to each row that has no negatives."""
    is_counts = rows.min(axis=1, keepdims=True) >= 0
    return square_roots(rows + np.where(is_counts, BIN_FLOOR * rows.mean(axis=1, keepdims=True), 0))


def views_side_by_side(features: Features, rows: Array, views: int) -> Array:
    """Put the rows of each image's first views side by side, repeating its last if need be."""
    return np.hstack(
        [rows[features.starts + np.minimum(k, features.views - 1)] for k in range(views)]
    )


def unit_length(rows: Array) -> Array:
    """Scale each row to unit length, in place. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return rows


def half_precision(values: Array) -> Array:
    """Round an array to float16, as a model's file can then store it, and return it in float32.

    An array whose size lies outside the range that float16 resolves keeps float32's precision.
    """
    is_in_range = 1e-2 < abs(values).max(initial=0) < 1e4
    return values.astype(np.float16 if is_in_range else np.float32).astype(np.float32)


def fit_standardisation(vectors: Array) -> State:
    """Return the mean and the scale of each feature, for `standardised`."""
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(vectors)
    return {"mean": scaler.mean_, "scale": scaler.scale_}


def standardised(state: State, vectors: Array) -> Array:
    """Shift and scale each feature as `fit_standardisation` found."""
    return np.asarray((vectors - state["mean"]) / state["scale"])


class VectorScorer(Classifier):
    """A classifier that scores each view as one vector. Its state holds the `gains`."""

    transform: Transform = Field("none", description=TRANSFORM_HELP)

    @abstractmethod
    def score_vectors(self, state: State, vectors: Array) -> Array:
        """Return scores of shape (vectors, classes)."""

    def score(self, state: State, features: Features) -> Array:
        return self.score_vectors(state, as_vectors(features, self.transform, state["gains"]))

    @property
    def needs_histograms(self) -> bool:
        return self.transform == "sqrt" or self.compares_bins

    @property
    def compares_bins(self) -> bool:
        """Whether the classifier needs histograms even without the square root."""
        return False

    def _accepts_negatives(self, block: Block) -> bool:
        return not self.needs_histograms or (block.role.is_signed and not self.compares_bins)


class VectorClassifier(VectorScorer):
    """A classifier that is fitted to all the training vectors at once."""

    @abstractmethod
    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        """Learn from the vectors, whose classes are `training.row_labels`."""

    def fit(self, training: Examples) -> State:
        gains = direction_gains(training.features, self.transform)
        vectors = as_vectors(training.features, self.transform, gains)
        return {"gains": gains} | self.fit_vectors(vectors, training)
