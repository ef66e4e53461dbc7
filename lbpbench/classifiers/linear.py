"""Linear classifiers from scikit-learn."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat

from lbpbench.classifiers.base import Examples
from lbpbench.classifiers.vectors import Scorer, VectorClassifier
from lbpbench.core.arrays import Array
from lbpbench.errors import UserError


class SupportVectors(VectorClassifier):
    """A linear SVM on standardised features, by one-against-one votes."""

    libraries = {"sklearn.svm": "scikit-learn"}

    C: PositiveFloat = Field(1, description="The cost of a margin error")

    def fit_vectors(self, vectors: Array, training: Examples) -> tuple[Scorer, dict[str, Any]]:
        from sklearn.preprocessing import StandardScaler
        from sklearn.svm import SVC

        scaler = StandardScaler().fit(vectors)
        machine = SVC(C=self.C, kernel="linear").fit(scaler.transform(vectors), training.row_labels)
        sign = -1 if training.classes == 2 else 1  # scikit-learn turns a single plane round
        planes = sign * machine.coef_.T, sign * machine.intercept_
        return partial(_votes, scaler, *planes, training.classes), {}


def _votes(scaler: Any, normals: Array, offsets: Array, classes: int, rows: Array) -> Array:
    winners = np.where(
        scaler.transform(rows) @ normals + offsets >= 0, *np.triu_indices(classes, 1)
    )
    return np.array([np.bincount(row, minlength=classes) for row in winners], float)


class Discriminant(VectorClassifier):
    """The nearest class mean under the pooled covariance."""

    libraries = {"sklearn.discriminant_analysis": "scikit-learn"}

    def fit_vectors(self, vectors: Array, training: Examples) -> tuple[Scorer, dict[str, Any]]:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        labels, classes = training.row_labels, training.classes
        if not any(np.ptp(vectors[labels == k], axis=0).any() for k in range(classes)):
            raise UserError(
                "lda needs a class with more than one sample, whose features differ. "
                "Train on more images, or use another classifier."
            )
        equal = np.full(classes, 1 / classes)
        return partial(
            estimator_scores, LinearDiscriminantAnalysis(priors=equal).fit(vectors, labels)
        ), {}


def estimator_scores(estimator: Any, rows: Array) -> Array:
    """Scores from any scikit-learn classifier, such that the best is what it would predict."""
    predicted = np.eye(len(estimator.classes_), dtype=bool)[estimator.predict(rows)]
    method = getattr(estimator, "decision_function", None) or getattr(
        estimator, "predict_proba", None
    )
    scores = np.array(method(rows) if method else predicted, float)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    if scores.shape != predicted.shape:
        return predicted.astype(float)
    overruled = scores.argmax(axis=1) != predicted.argmax(axis=1)
    best = scores.max(axis=1, keepdims=True)
    return np.where(predicted & overruled[:, None], best + 1e-9 * (1 + abs(best)), scores)
