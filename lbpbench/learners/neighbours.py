"""The k nearest neighbours."""

from collections.abc import Callable
from functools import partial

import numpy as np
from pydantic import Field

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State
from lbpbench.errors import UserError
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import logits_from_distances
from lbpbench.learners.directions import has_directions
from lbpbench.learners.distances import Distance, distances
from lbpbench.learners.pairwise import PairwiseClassifier, Scorer
from lbpbench.learners.vectors import VectorClassifier, as_vectors, direction_gains


class NearestNeighbours(PairwiseClassifier, VectorClassifier):
    """The k-nearest-neighbour classifier.

    The k nearest training images vote for their classes. A tie goes to the class that has the
    nearest image.
    """

    k: int = Field(1, ge=1, le=1000, description="The number of training images that vote.")
    distance: Distance = Field(
        "chi-square",
        description=(
            "The distance between two feature vectors is chi-square, l1, l2, cosine, "
            "intersection or log-likelihood."
        ),
    )

    @property
    def compares_bins(self) -> bool:
        return self.distance in ("chi-square", "intersection", "log-likelihood")

    def warm_up(self) -> None:
        kernels.start()

    def fit_vectors(self, vectors: Array, training: Examples) -> State:
        self._check_count(len(training.labels))
        starts = training.features.starts
        return {"models": vectors.T.copy(), "starts": starts, "labels": training.labels}

    def score_vectors(self, state: State, vectors: Array) -> Array:
        """Let each training image vote once, from the distance of its nearest view."""
        return self._scores(
            self._to_images(vectors, state["models"], state["starts"]), state["labels"]
        )

    def logits_of(self, scores: Array) -> Array:
        return logits_from_distances(scores) if self.k == 1 else scores

    def can_share(self, features: Features) -> bool:
        """Refuse directional vectors, which each split scales by its own training images."""
        return super().can_share(features) and not has_directions(features)

    @property
    def ranks_by_distance(self) -> bool:
        return self.k == 1

    def distances_to(self, gallery: Features) -> Callable[[Features], Array]:
        gains = direction_gains(gallery, self.transform)
        models = as_vectors(gallery, self.transform, gains).T.copy()

        def measure(queries: Features) -> Array:
            return self._to_images(
                as_vectors(queries, self.transform, gains), models, gallery.starts
            )

        return measure

    def shared_scorer(self, examples: Examples, trained: Array) -> Callable[[Features], Scorer]:
        measure = self.distances_to(examples.features.take(trained))

        def scores(gaps: Array, rows: Array, training: Array) -> Array:
            columns = np.searchsorted(trained, training)
            return self._scores(gaps[rows][:, columns], examples.labels[training])

        return lambda tests: partial(scores, measure(tests))

    def _to_images(self, vectors: Array, models: Array, starts: Array) -> Array:
        by_view = distances(self.distance, vectors, models)
        if len(starts) == by_view.shape[1]:
            return by_view
        return np.asarray(np.minimum.reduceat(by_view, starts, axis=1))

    def _scores(self, gaps: Array, labels: Array) -> Array:
        """Return minus the distance if k is 1, or else the votes plus a share for nearness."""
        self._check_count(len(labels))
        order = np.argsort(labels, kind="stable")
        classes, firsts = np.unique(labels[order], return_index=True)
        least = np.minimum.reduceat(gaps[:, order], firsts, axis=1)
        if self.k == 1:
            return np.asarray(-least)
        voters = labels[np.argsort(gaps, axis=1, kind="stable")[:, : self.k]]
        nearness = 1 / np.maximum(least, 1e-12)
        votes = (voters[:, :, None] == classes).sum(axis=1)
        return np.asarray(votes + nearness / nearness.sum(axis=1, keepdims=True))

    def _check_count(self, images: int) -> None:
        if self.k > images:
            raise UserError(f"classifier.k: is {self.k}, and only {images:,} images train.")
