"""Linear regression classification."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from lbpbench.core.arrays import Array
from lbpbench.core.component import number_or_auto
from lbpbench.core.features import State
from lbpbench.learners.base import CHOSEN, Examples
from lbpbench.learners.vectors import VectorClassifier
from lbpbench.splits.validation import inner_splits

RIDGES = 10.0 ** -np.arange(1, 9)
"""What `ridge: auto` tries, as shares of the training vectors' mean squared length."""


class LinearRegression(VectorClassifier):
    """Linear regression classification, also called the nearest subspace classifier.

    An image's feature vector is fitted as a linear combination of each class's training vectors.
    The class that leaves the smallest residual wins.
    """

    citation = "Naseem, Togneri and Bennamoun, IEEE TPAMI 32(11), 2010"
    ridge: Annotated[NonNegativeFloat | Literal["auto"], number_or_auto("a number from 0 up")] = (
        Field(
            "auto",
            description=(
                "The L2 penalty of each fit. With auto it is 0, unless one class's training "
                "vectors nearly span the feature space, in which case validation chooses it."
            ),
        )
    )

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        labels, state = training.row_labels, {}
        ridge = 0.0 if self.ridge == "auto" else self.ridge
        if self.ridge == "auto" and _nearly_spans(vectors, int(np.bincount(labels).max())):
            ridge = _validated_ridge(vectors, training)
            state[f"{CHOSEN}ridge"] = np.array(ridge)
        powers, directions = zip(*_spans(vectors, labels), strict=True)
        return state | {
            "ridge": np.array(ridge),
            "powers": np.concatenate(powers),
            "directions": np.concatenate(directions),
            "starts": np.cumsum(list(map(len, powers)))[:-1],
        }

    def score_vectors(self, state: State, vectors: Array) -> Array:
        powers, directions = (np.split(state[k], state["starts"]) for k in ("powers", "directions"))
        spans = list(zip(powers, directions, strict=True))
        return -_log_residuals(spans, [float(state["ridge"])], vectors)[:, 0]


def _spans(vectors: Array, labels: Array) -> list[tuple[Array, Array]]:
    """Return the squared singular values of each class, and their directions."""
    spans = []
    for label in range(int(labels.max()) + 1):
        members = vectors[labels == label]
        # LAPACK is quicker on the tall transpose.
        directions, values, _ = np.linalg.svd(members.T, full_matrices=False)
        kept = values > values[0] * max(members.shape) * np.finfo(float).eps
        spans.append((values[kept] ** 2, directions.T[kept]))
    return spans


def _log_residuals(spans: list[tuple[Array, Array]], ridges: Sequence[float], rows: Array) -> Array:
    """Return the logarithms of the residuals, in an array of shape (rows, ridges, classes).

    Along a direction with the singular value s, the share ridge / (s^2 + ridge) of a row is left.
    """
    lengths = (rows**2).sum(axis=1, keepdims=True)
    lambdas = np.array(ridges)
    squares = []
    for powers, directions in spans:
        removed = 1 - (lambdas / (powers[:, None] + lambdas)) ** 2
        squares.append(lengths - (rows @ directions.T) ** 2 @ removed)
    # Below this floor a residual is rounding noise, and counts as a tie.
    floor = 1e-14 * lengths[:, :, None] + 1e-300
    return np.asarray(np.log(np.maximum(np.stack(squares, axis=2), floor)) / 2)


def _nearly_spans(vectors: Array, largest_class: int) -> bool:
    """Say whether the largest class has as many vectors as two thirds of the overall rank."""
    few = vectors[:: max(len(vectors) // (2 * largest_class), 1)]  # A few often suffice to say no.
    return all(3 * largest_class >= 2 * np.linalg.matrix_rank(rows) for rows in (few, vectors))


def _validated_ridge(vectors: Array, training: Examples) -> float:
    """Return the ridge that labels most held-out images correctly, or the largest of equals."""
    ridges = (RIDGES * (vectors**2).sum(axis=1).mean()).tolist()
    right, features = np.zeros(len(ridges)), training.features
    for split in inner_splits(training.labels, training.groups):
        rows, held = features.rows(split.train), features.take(split.test)
        spans = _spans(vectors[rows], training.row_labels[rows])
        residuals = _log_residuals(spans, ridges, vectors[features.rows(split.test)])
        guesses = np.add.reduceat(residuals, held.starts).argmin(axis=2)
        right += (guesses == training.labels[split.test, None]).sum(axis=0)
    return float(ridges[right.argmax()])
