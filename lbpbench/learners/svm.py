"""Support vector machines, fitted by scikit-learn."""

from functools import lru_cache, partial
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import VALUES_PER_BATCH, Features, State
from lbpbench.errors import UserError
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import ROWS_PER_BATCH, UNCONVERGED_STATE
from lbpbench.learners.distances import distances
from lbpbench.learners.vectors import (
    VectorClassifier,
    as_vectors,
    fit_standardisation,
    standardised,
)

MOST_ROWS = 20_000  # The limit for the chi-square kernel, whose matrix is held whole.
STEPS, STEPS_PER_ROW = 100_000, 200  # For each pair of classes, the solver gets the larger limit.


class SupportVectors(VectorClassifier):
    """A support vector machine with a linear, RBF or chi-square kernel.

    One machine is fitted to each pair of classes, and the class with the most votes wins.
    """

    citation = "Chang and Lin, ACM Transactions on Intelligent Systems and Technology 2(3), 2011"
    libraries = {"sklearn.svm": "scikit-learn"}
    C: PositiveFloat = Field(
        1,
        description=(
            "The cost of a margin error. A higher value fits the training images more closely."
        ),
    )
    kernel: Literal["linear", "rbf", "chi-square"] = Field(
        "linear",
        description=(
            "The kernel is linear, rbf or chi-square. The features are standardised for "
            "linear and rbf."
        ),
    )
    gamma: PositiveFloat | None = Field(
        None,
        description=(
            "The factor on the distance in the rbf or chi-square kernel. By default it is "
            "1 divided by the number of features for rbf, or by the mean distance between "
            "training images for chi-square."
        ),
    )

    @property
    def compares_bins(self) -> bool:
        return self.kernel == "chi-square"

    @model_validator(mode="after")
    def _gamma_has_a_kernel(self) -> Self:
        if self.gamma and self.kernel == "linear":
            raise ValueError("gamma goes with kernel: rbf or chi-square.")
        return self

    def warm_up(self) -> None:
        super().warm_up()
        if self.compares_bins:
            kernels.start()

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        state = {} if self.compares_bins else fit_standardisation(vectors)
        vectors = standardised(state, vectors) if state else vectors
        machine, gamma = self._machine(vectors, training.row_labels)
        sign = -1 if training.class_count == 2 else 1  # scikit-learn negates a single machine.
        state |= {"offsets": sign * machine.intercept_, "classes": machine.classes_}
        state |= UNCONVERGED_STATE if machine.fit_status_ else {}
        # Keep the smaller form. With many classes, the pairs far outnumber the support vectors.
        length, supports = vectors.shape[1], machine.support_
        size_of_normals = len(machine.intercept_) * length
        size_of_supports = len(supports) * (length + training.class_count)
        if self.kernel == "linear" and size_of_normals <= size_of_supports:
            return state | {"normals": sign * machine.coef_.T}
        return state | {
            "supports": vectors[supports].T.copy(),
            "weights": sign * machine.dual_coef_.T,
            "starts": np.cumsum(machine.n_support_)[:-1],
            "gamma": np.array(gamma),
        }

    def _rows_per_batch(self, state: State) -> int:
        widest = max(len(state["classes"]) ** 2, len(state.get("weights", ())))
        return int(np.clip(VALUES_PER_BATCH // widest, 1, ROWS_PER_BATCH))

    def score_vectors(self, state: State, vectors: Array) -> Array:
        classes = len(state["classes"])
        winners = np.where(self._decision_values(state, vectors) >= 0, *_pairs(classes))
        return np.array([np.bincount(row, minlength=classes) for row in winners], float)

    def _logits(self, state: State, features: Features, scores: Array) -> Array:
        """Let each class trail the winner by its margin, which the votes do not show."""
        vectors = as_vectors(features, self.transform, state["gains"])
        decisions = features.mean_over_views(self._decision_values(state, vectors))
        winners = scores.argmax(axis=1)
        first, second = _pairs(scores.shape[1])
        margins = np.zeros(scores.shape)
        for row, own, winner in zip(margins, decisions, winners, strict=True):
            row[second[first == winner]] = np.maximum(own[first == winner], 1e-9)
            row[first[second == winner]] = np.maximum(-own[second == winner], 1e-9)
        return -margins

    def _machine(self, vectors: Array, labels: Array) -> tuple[Any, float]:
        from sklearn.svm import SVC

        largest_pair = int(np.sort(np.bincount(labels))[-2:].sum())
        machine = partial(SVC, C=self.C, max_iter=max(STEPS, STEPS_PER_ROW * largest_pair))
        if not self.compares_bins:
            gamma = self.gamma or 1 / vectors.shape[1]
            return machine(kernel=self.kernel, gamma=gamma).fit(vectors, labels), gamma
        if len(vectors) > MOST_ROWS:
            raise UserError(
                f"the chi-square kernel takes up to {MOST_ROWS:,} training views, and there are "
                f"{len(vectors):,}. Use kernel: rbf with transform: sqrt."
            )
        gaps = distances("chi-square", vectors, vectors.T.copy())
        gamma = self.gamma or 1 / (gaps.sum() / (gaps.size - len(gaps)) or 1)
        gaps *= -gamma
        return machine(kernel="precomputed").fit(np.exp(gaps, out=gaps), labels), gamma

    def _decision_values(self, state: State, vectors: Array) -> Array:
        """Return a value for each row and pair of classes, positive if the first class wins."""
        if "normals" in state:
            return np.asarray(standardised(state, vectors) @ state["normals"] + state["offsets"])
        kernel_values = np.hsplit(self._kernel(state, vectors), state["starts"])
        # LIBSVM gives each class's support vectors a weight against each other class.
        weights = np.split(state["weights"], state["starts"])
        sums = np.hstack([own @ each for own, each in zip(kernel_values, weights, strict=True)])
        first, second = _pairs(len(weights))
        others = len(weights) - 1
        # `take` keeps each row contiguous, and so is far quicker than indexing with many classes.
        for_first = sums.take(first * others + second - 1, axis=1)
        for_second = sums.take(second * others + first, axis=1)
        return np.asarray(for_first + for_second + state["offsets"])

    def _kernel(self, state: State, vectors: Array) -> Array:
        """Return the kernel between each row and each support vector."""
        if self.kernel == "linear":
            return np.asarray(standardised(state, vectors) @ state["supports"])
        if self.kernel == "rbf":
            gaps = distances("l2", standardised(state, vectors), state["supports"]) ** 2
        else:
            gaps = distances("chi-square", vectors, state["supports"])
        return np.asarray(np.exp(-state["gamma"] * gaps))


@lru_cache(maxsize=1)
def _pairs(classes: int) -> tuple[Array, ...]:
    """Return the first class and the second class of each pairwise machine."""
    return np.triu_indices(classes, 1)
