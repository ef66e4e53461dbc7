"""The log-likelihood test."""

from typing import Literal

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import Classifier, logits_from_distances
from lbpbench.learners.directions import Scale, decay_rates, scales, weighting_of, weights


class GTest(Classifier):
    """A classifier that compares histograms by the log-likelihood ratio, or G statistic.

    The class whose model histogram gives the smallest G wins.
    """

    citation = "Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24(7), 2002"
    model: Literal["class", "image"] = Field(
        "class",
        description=(
            "With class, the counts of each class's training images are added into one "
            "model histogram. With image, each training image is a model of its own."
        ),
    )

    def fit(self, training: Examples) -> State:
        labels, weighting = training.row_labels, weighting_of(training.features)
        members = [labels == k for k in range(training.class_count)]
        state = {"labels": labels}
        for k, scale in enumerate(scales(training.features)):
            counts, vectors = _counts(scale), scale.directions
            if self.model == "class":
                counts = np.array([counts[rows].sum(axis=0) for rows in members])
                vectors = np.array([vectors[rows].mean(axis=0) for rows in members])
            state[f"logs {k}"] = np.log((counts + 1) / (counts + 1).sum(axis=1, keepdims=True))
            state[f"vectors {k}"] = vectors
            # Stored models hold the decay rates under this key.
            state[f"sharpness {k}"] = decay_rates(scale.directions, weighting)
        return state

    def score(self, state: State, features: Features) -> Array:
        total = np.zeros(())
        labels = state["labels"]
        weighting = weighting_of(features)
        for k, scale in enumerate(scales(features)):
            logs, vectors, rates = (
                state[f"{name} {k}"] for name in ("logs", "vectors", "sharpness")
            )
            counts = _counts(scale)
            shares = np.where(counts > 0, counts / scale.pixels[:, None], 1)
            g = 2 * ((counts * np.log(shares)).sum(axis=1, keepdims=True) - counts @ logs.T)
            total = total + g * weights(scale.directions, vectors, rates, weighting)
        if self.model == "image":
            total = np.column_stack([total[:, labels == k].min(axis=1) for k in np.unique(labels)])
        return -total

    def _logits(self, state: State, features: Features, scores: Array) -> Array:
        return logits_from_distances(scores)


def _counts(scale: Scale) -> Array:
    sums = scale.values.sum(axis=1, dtype=float)
    return np.asarray(scale.values * (scale.pixels / np.where(sums > 0, sums, 1))[:, None])
