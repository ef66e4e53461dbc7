"""The log-likelihood test."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from lbpbench.classifiers.base import Classifier, Examples, Model
from lbpbench.classifiers.directions import sharpness, weights
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Features


class GTest(Classifier):
    """The class whose model histogram gives the least G statistic (Ojala et al. 2002)."""

    model: Literal["class", "image"] = Field(
        "class", description="Pool each class's counts, or compare with each training image"
    )

    def fit(self, training: Examples) -> Model:
        self.admit(training.features)
        labels, scales = training.row_labels, []
        members = [labels == k for k in range(training.classes)]
        for block in training.features.blocks:
            counts, vectors = _counts(block), block.directions
            if self.model == "class":
                counts = np.array([counts[rows].sum(axis=0) for rows in members])
                vectors = np.array([vectors[rows].mean(axis=0) for rows in members])
            logs = np.log((counts + 1) / (counts + 1).sum(axis=1, keepdims=True))
            scales.append((logs, vectors, sharpness(block.directions, training.features.weighting)))
        return Model(partial(self._scores, scales, members))

    def _scores(
        self, scales: list[tuple[Array, Array, Array]], members: list[Array], tests: Features
    ) -> Array:
        self.admit(tests)
        total = np.zeros(())
        for block, (logs, vectors, sharp) in zip(tests.blocks, scales, strict=True):
            counts = _counts(block)
            shares = np.where(counts > 0, counts / block.pixels[:, None], 1)
            g = 2 * ((counts * np.log(shares)).sum(axis=1, keepdims=True) - counts @ logs.T)
            total = total + g * weights(block.directions, vectors, sharp, tests.weighting)
        if self.model == "image":
            total = np.column_stack([total[:, rows].min(axis=1) for rows in members])
        return -total


def _counts(block: Block) -> Array:
    sums = block.values.sum(axis=1, dtype=float)
    return np.asarray(block.values * (block.pixels / np.where(sums > 0, sums, 1))[:, None])
