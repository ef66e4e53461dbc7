"""The recommended classifier. docs/leaderboard.md says what each part earns."""

import numpy as np
from pydantic import Field, PositiveFloat

from lbpbench.classifiers.base import Examples
from lbpbench.classifiers.vectors import Transform, VectorClassifier, unit_length
from lbpbench.core.arrays import Array
from lbpbench.core.features import State

RIDGE = 0.0015  # for each training vector of a class
WIDEST = 0.3  # the share of the dimensions that a class may span


class WhitenedSubspace(VectorClassifier):
    """The nearest class subspace, after shrinking the directions in which classes vary."""

    transform: Transform = Field("sqrt", description="sqrt: square roots, then unit length")
    dimensions: int = Field(400, ge=1, le=5000, description="Principal components kept")
    shrinkage: PositiveFloat = Field(0.7, description="The higher, the less whitening")

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        labels, mean = training.row_labels, vectors.mean(axis=0)
        vectors -= mean
        axes = _principal_axes(vectors, self.dimensions)
        reduced = vectors @ axes
        classes = [reduced[labels == k] for k in range(training.classes)]
        spread = np.concatenate([rows - rows.mean(axis=0) for rows in classes])
        variances, turn = np.linalg.eigh(spread.T @ spread)
        typical = variances.sum() / min(self.dimensions, len(mean)) or 1
        whitening = turn / np.sqrt(np.maximum(variances, 0) / typical + self.shrinkage)
        whitening /= np.sqrt(((reduced @ whitening) ** 2).sum(axis=1).mean()) or 1
        # A class that spans more dimensions than another reconstructs every image better.
        width = min(min(map(len, classes)), max(WIDEST * len(variances), 1))
        bases = [_basis(_embedded(rows @ whitening), width) for rows in classes]
        starts = np.cumsum([0] + [basis.shape[1] for basis in bases[:-1]])
        return {
            "mean": mean,
            "projection": axes @ whitening,
            "bases": np.hstack(bases),
            "starts": starts,
        }

    def score_vectors(self, state: State, vectors: Array) -> Array:
        """Minus the logarithm of each class's residual."""
        embedded = _embedded((vectors - state["mean"]) @ state["projection"])
        bases = np.split(state["bases"], state["starts"][1:], axis=1)
        removed = np.column_stack([((embedded @ basis) ** 2).sum(axis=1) for basis in bases])
        return np.asarray(-np.log(np.maximum(1 - removed, 1e-12)) / 2)


def _principal_axes(centred: Array, count: int) -> Array:
    """Features x components, from the smaller of the two Gram matrices."""
    few = len(centred) < centred.shape[1]
    powers, vectors = np.linalg.eigh(centred @ centred.T if few else centred.T @ centred)
    kept = np.flatnonzero(powers > powers[-1] * 1e-10)[-count:]
    return np.asarray(
        centred.T @ (vectors[:, kept] / np.sqrt(powers[kept])) if few else vectors[:, kept]
    )


def _embedded(rows: Array) -> Array:
    """A constant, then unit length. A subspace holds -x with x, and two classes centre on ±x."""
    return unit_length(np.column_stack([rows, np.full(len(rows), 0.5)]))


def _basis(rows: Array, width: float) -> Array:
    """Directions scaled so that the squared length of a vector's image is what a ridge fit removes.

    The ridge rises until the fit spans no more than `width` effective dimensions.
    """
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    ridges = RIDGE * len(rows) * np.geomspace(1, 1e4, 1000)[:, None]
    removed = 1 - (ridges / (values**2 + ridges)) ** 2
    return np.asarray(directions.T * np.sqrt(removed[np.argmax(removed.sum(axis=1) <= width)]))
