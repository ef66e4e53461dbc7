"""Linear classifiers from scikit-learn."""

import numpy as np
from pydantic import Field, PositiveFloat

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.errors import UserError
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import UNCONVERGED_STATE
from lbpbench.learners.vectors import VectorClassifier, fit_standardisation, standardised


class Logistic(VectorClassifier):
    """Multinomial logistic regression on standardised features."""

    libraries = {"sklearn.linear_model": "scikit-learn"}
    C: PositiveFloat = Field(
        1,
        description=(
            "The inverse of the L2 penalty. A higher value fits the training images more closely."
        ),
    )

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        from sklearn.linear_model import LogisticRegression

        state = fit_standardisation(vectors)
        fitted = LogisticRegression(C=self.C, max_iter=2000)
        fitted.fit(standardised(state, vectors), training.row_labels)
        state |= UNCONVERGED_STATE if fitted.n_iter_.max() >= fitted.max_iter else {}
        return state | {"normals": fitted.coef_.T, "offsets": fitted.intercept_}

    def score_vectors(self, state: State, vectors: Array) -> Array:
        return _linear(state, standardised(state, vectors))


class Discriminant(VectorClassifier):
    """Linear discriminant analysis, in which all classes are equally likely.

    The class with the nearest mean wins, by the Mahalanobis distance of the pooled covariance.
    """

    libraries = {"sklearn.discriminant_analysis": "scikit-learn"}

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        labels, classes = training.row_labels, training.class_count
        if not any(np.ptp(vectors[labels == k], axis=0).any() for k in range(classes)):
            raise UserError(
                "lda needs a class with more than one sample, whose features differ. "
                "Train on more images, or use another classifier."
            )
        fitted = LinearDiscriminantAnalysis(priors=np.full(classes, 1 / classes)).fit(
            vectors, labels
        )
        return {"normals": fitted.coef_.T, "offsets": fitted.intercept_}

    def score_vectors(self, state: State, vectors: Array) -> Array:
        return _linear(state, vectors)


def _linear(state: State, vectors: Array) -> Array:
    scores: Array = vectors @ state["normals"] + state["offsets"]
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
