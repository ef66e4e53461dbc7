"""The base of classifiers that take each view as one plain vector."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field

from lbpbench.classifiers.base import Classifier, Examples, Model
from lbpbench.core.arrays import Array
from lbpbench.core.features import Features

Transform = Literal["none", "sqrt"]
Scorer = Callable[[Array], Array]


class Vectoriser:
    """Histograms, then the directional vectors, each kind with its histogram's total variance."""

    def __init__(self, training: Features, transform: Transform) -> None:
        self.transform = transform
        self.gains: list[tuple[int, int, float]] = []
        if any(block.directions.size for block in training.blocks):
            edges = np.cumsum([block.values.shape[1] for block in training.blocks])
            variances = np.split(self._histograms(training).var(axis=0), edges)
            for scale, block in enumerate(training.blocks):
                for kind, vectors in enumerate(block.directions.swapaxes(0, 1)):
                    varies = np.ptp(vectors, axis=0).any()
                    ratio = variances[scale].sum() / vectors.var(axis=0).sum() if varies else 0
                    self.gains.append((scale, kind, np.sqrt(ratio)))

    def __call__(self, features: Features) -> Array:
        histograms = self._histograms(features)
        vectors = [features.blocks[s].directions[:, kind] * gain for s, kind, gain in self.gains]
        return np.hstack([histograms, *vectors]) if vectors else histograms

    def _histograms(self, features: Features) -> Array:
        values = np.hstack([block.values for block in features.blocks], dtype=float)
        if self.transform == "sqrt":
            return unit_length(np.sqrt(values, out=values))
        return values


def unit_length(rows: Array) -> Array:
    """In place. A row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return rows


class VectorClassifier(Classifier):
    transform: Transform = Field("none", description="sqrt: square roots, then unit length")

    @abstractmethod
    def fit_vectors(self, vectors: Array, training: Examples) -> tuple[Scorer, dict[str, Any]]:
        """A function from rows to class scores, and any choices made by validation."""

    @property
    def needs_histograms(self) -> bool:
        return self.transform == "sqrt"

    def fit(self, training: Examples) -> Model:
        self.admit(training.features)
        vectoriser = Vectoriser(training.features, self.transform)
        scorer, choices = self.fit_vectors(vectoriser(training.features), training)
        return Model(partial(self._scores, scorer, vectoriser), choices)

    def _scores(self, scorer: Scorer, vectoriser: Vectoriser, features: Features) -> Array:
        self.admit(features)
        return scorer(vectoriser(features))
