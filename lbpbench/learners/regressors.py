"""Learners that predict a number. docs/regression.md explains them."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError
from lbpbench.learners.base import CHOSEN, ConfiguredLearner, Examples
from lbpbench.learners.reduction import principal_axes
from lbpbench.learners.ridge import RidgeProblem
from lbpbench.learners.sklearn_plugins import SklearnLearner
from lbpbench.learners.vectors import fit_standardisation, views_side_by_side

ROWS_PER_BATCH = 1024
COMPONENTS = 1000  # Ridge regression keeps at most this many principal components.


def fit_layout(features: Features, transform: str) -> State:
    """Decide how `image_vectors` turns features like these into one vector for each image.

    A block is a histogram if it has several bins, none is negative, and all rows have one sum.
    """
    takes_roots, scales = [], []
    for block in features.blocks.values():
        sums, width = block.values.sum(axis=1), block.values.shape[1]
        is_counts = width > 1 and not block.has_negatives
        is_histogram = is_counts and np.allclose(sums[sums > 0], sums.max(), rtol=1e-3)
        takes_roots.append(is_histogram and transform == "auto")
        if is_histogram or transform == "none":
            scales.append(np.ones(width))
        else:
            scales.append(fit_standardisation(block.values)["scale"] * np.sqrt(width))
    views = np.array(int(np.median(features.views)))
    return {"views": views, "takes roots": np.array(takes_roots), "scales": np.concatenate(scales)}


def image_vectors(layout: State, features: Features) -> Array:
    """Return a vector for each image. Its views lie side by side, so that scale is kept."""
    blocks, parts = features.blocks.values(), []
    scales = np.split(layout["scales"], np.cumsum([block.values.shape[1] for block in blocks]))
    for block, takes_root, scale in zip(blocks, layout["takes roots"], scales, strict=False):
        rows = np.sqrt(block.values.clip(0), dtype=float) if takes_root else block.values / scale
        views = int(layout["views"])
        parts.append(rows if block.per_image else views_side_by_side(features, rows, views))
    return np.hstack(parts)


class Regressor(ConfiguredLearner):
    """A learner that predicts one number for each image."""

    kind = "regressor"
    transform: Literal["auto", "none"] = Field(
        "auto",
        description=(
            "With auto, histograms are replaced by their square roots, and other features "
            "are scaled to unit variance. With none, the features are used as they are."
        ),
    )

    @abstractmethod
    def predict_values(self, state: State, features: Features) -> Array:
        """Return the predicted number for each of a few images."""

    def predict(self, state: State, features: Features) -> Predictions:
        batches = (features.take(images) for images in features.batches(ROWS_PER_BATCH))
        return Predictions(np.concatenate([self.predict_values(state, each) for each in batches]))


class VectorRegressor(Regressor):
    """A regressor that takes each image as one vector."""

    @abstractmethod
    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        """Learn from a vector for each of the training images."""

    @abstractmethod
    def predict_vectors(self, state: State, vectors: Array) -> Array:
        """Return the predicted number for each vector."""

    def fit(self, training: Examples) -> State:
        layout = fit_layout(training.features, self.transform)
        return layout | self.fit_vectors(image_vectors(layout, training.features), training)

    def predict_values(self, state: State, features: Features) -> Array:
        return self.predict_vectors(state, image_vectors(state, features))


class Ridge(VectorRegressor):
    """Linear regression with an L2 penalty, on up to 1,000 principal components."""

    alpha: PositiveFloat | None = Field(
        None,
        description=(
            "The strength of the L2 penalty. By default, cross-validation on the training "
            "images chooses it."
        ),
    )

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        centred = vectors - (mean := vectors.mean(axis=0))
        reduced = centred @ (axes := principal_axes(centred, COMPONENTS)[1])
        problem = RidgeProblem.of(reduced, training.targets)
        if not (alpha := self.alpha):
            penalties, errors = problem.validate(training.groups)
            alpha = penalties[errors.argmin()]
        on_axes, [intercept] = problem.solve(np.array([alpha]))
        coefficients = axes @ on_axes[:, 0]
        state = {
            "coefficients": coefficients,
            "intercept": np.array(intercept - mean @ coefficients),
        }
        return state if self.alpha else state | {f"{CHOSEN}alpha": np.array(alpha)}

    def predict_vectors(self, state: State, vectors: Array) -> Array:
        return np.asarray(vectors @ state["coefficients"] + state["intercept"])


class SupportVectorRegressor(VectorRegressor):
    """Support vector regression with an RBF kernel, on standardised targets."""

    libraries = {"sklearn.svm": "scikit-learn"}
    C: float = Field(
        10,
        gt=0,
        le=1e4,
        description=(
            "The cost of an error that exceeds epsilon. A higher value fits the training "
            "images more closely."
        ),
    )
    epsilon: NonNegativeFloat = Field(
        0.1,
        description="The largest error that costs nothing, in standard deviations of the targets.",
    )
    gamma: PositiveFloat | None = Field(
        None,
        description=(
            "The factor on the squared distance in the kernel. By default it is 1 divided "
            "by the mean squared distance between training images."
        ),
    )

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        from sklearn.svm import SVR

        mean, spread = training.targets.mean(), training.targets.std() or 1
        gamma = self.gamma or 1 / (2 * vectors.var(axis=0).sum() or 1)
        machine = SVR(kernel="precomputed", C=self.C, epsilon=self.epsilon)
        kernel = np.exp(-gamma * squared_distances(vectors, vectors))
        machine.fit(kernel, (training.targets - mean) / spread)
        return {
            "vectors": vectors[machine.support_],
            "weights": spread * machine.dual_coef_[0],
            "intercept": mean + spread * machine.intercept_,
            "gamma": np.array(gamma),
        }

    def predict_vectors(self, state: State, vectors: Array) -> Array:
        kernel = np.exp(-state["gamma"] * squared_distances(vectors, state["vectors"]))
        return np.asarray(kernel @ state["weights"] + state["intercept"])


class NeighbourRegressor(VectorRegressor):
    """The k-nearest-neighbour regressor.

    It predicts the mean target of the k training images that are nearest by Euclidean distance.
    """

    k: int = Field(
        5, ge=1, le=1000, description="The number of training images whose targets are averaged."
    )

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        if self.k > len(vectors):
            raise UserError(f"regressor.k: is {self.k}, and only {len(vectors):,} images train.")
        return {"vectors": vectors, "targets": training.targets}

    def predict_vectors(self, state: State, vectors: Array) -> Array:
        order = np.argsort(squared_distances(vectors, state["vectors"]), axis=1, kind="stable")
        return np.asarray(state["targets"][order[:, : self.k]].mean(axis=1))


class SklearnRegressor(VectorRegressor, SklearnLearner):
    """A user's scikit-learn regressor."""

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        return self._fit_estimator(vectors, training.targets)

    def predict_vectors(self, state: State, vectors: Array) -> Array:
        with self._reporting_errors():
            predicted = state["estimator"].item().predict(vectors)
            return np.asarray_chkfinite(predicted, float).reshape(len(vectors))


def squared_distances(rows: Array, others: Array) -> Array:
    """Return the squared Euclidean distances, in an array of shape (rows, others)."""
    origin = others[0] if len(others) else 0  # A large common offset would cost digits.
    rows, others = rows - origin, others - origin
    lengths = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.asarray(lengths - 2 * rows @ others.T).clip(0)
