"""The base class of classifiers, which give each class a score."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Features, State
from lbpbench.core.predictions import UNCONVERGED, Predictions
from lbpbench.errors import UserError
from lbpbench.learners.base import CHOSEN, ConfiguredLearner

ROWS_PER_BATCH = 512

UNCONVERGED_STATE = {f"{CHOSEN}{UNCONVERGED}": np.array(True)}
"""What a classifier adds to its state if its solver reached the limit of steps."""


class Classifier(ConfiguredLearner):
    """A learner that scores each class for each view. A subclass writes `fit` and `score`."""

    kind = "classifier"
    scores_reveal_novelty: ClassVar[bool] = False  # An image like no class gets low logits.

    @abstractmethod
    def score(self, state: State, features: Features) -> Array:
        """Return scores of shape (rows, classes). The likeliest class has the highest score."""

    def predict(self, state: State, features: Features, with_logits: bool = False) -> Predictions:
        """Average the scores of each image's views, and pick the best class or the first of equals.

        The logits are computed only on request, because they cost some classifiers a second pass.
        """
        parts = []
        for images in features.batches(self._rows_per_batch(state)):
            self.check_features(batch := features.take(images).in_memory())
            scores = batch.mean_over_views(self.score(state, batch))
            logits = self._logits(state, batch, scores) if with_logits else None
            parts.append(Predictions(scores.argmax(axis=1), scores, logits))
        return Predictions.concatenate(parts)

    def logits(self, state: State, features: Features) -> Array:
        """Return the logits of many rows that are each an image of one view, such as windows."""
        batches = map(features.take, features.batches(self._rows_per_batch(state)))
        return np.vstack([self._logits(state, b, self.score(state, b)) for b in batches])

    def check_features(self, features: Features) -> None:
        unsigned = (b for b in features.blocks.values() if not self._accepts_negatives(b))
        if any(block.has_negatives for block in unsigned):
            raise UserError(
                f"Negative values in data: {self.name} needs histograms here, and these features "
                "go below zero. Use svm, logistic, lda, lrc, or knn with distance: cosine or l2, "
                "and with transform: none."
            )

    @property
    def needs_histograms(self) -> bool:
        """Whether the features must not be negative."""
        return True

    def _logits(self, state: State, features: Features, scores: Array) -> Array:
        """Rescale the scores so that a lead acts as log odds. The winner must not change."""
        return scores

    def _predict_fold(self, state: State, features: Features) -> Predictions:
        return self.predict(state, features, with_logits=True)

    def _rows_per_batch(self, state: State) -> int:
        return ROWS_PER_BATCH

    def _accepts_negatives(self, block: Block) -> bool:
        return not self.needs_histograms


def logits_from_distances(scores: Array) -> Array:
    """Turn negated distances into logits, so that half as far counts alike at any distance."""
    return np.asarray(-np.log(np.maximum(-scores, 1e-12)))
