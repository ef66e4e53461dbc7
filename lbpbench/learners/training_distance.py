"""Novelty detection by the distance from the training images.

Class scores only say which class fits best. With few classes, or similar ones, a picture of
something else may lead by as much as a true member does, although it lies far from them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features
from lbpbench.learners.base import Examples
from lbpbench.learners.novelty import lower_quantile
from lbpbench.learners.reduction import principal_axes
from lbpbench.learners.vectors import floored_square_roots, half_precision, views_side_by_side
from lbpbench.splits.validation import every_nth_by_class

VIEWS, COMPONENTS = 2, 40
FITTED_IMAGES = 300  # The principal components are fitted to about this many images.
KEPT_IMAGES = 3000  # A new image is compared with about this many.
IMAGES_AT_ONCE = 256

PROTECTED_QUANTILE = 0.8
"""This share of every class passes, even if the class is far more varied than the others."""


class _References(NamedTuple):
    """Training images, reduced to their leading principal components."""

    mean: Array
    axes: Array  # features x components
    points: Array  # images x components

    @classmethod
    def fit(cls, features: Features, labels: Array, images: Array) -> "_References":
        views = min(VIEWS, int(features.views.max()))
        vectors = _vectors(features, _even_sample(images, labels, FITTED_IMAGES), views)
        mean = vectors.mean(axis=0)
        axes = half_precision(principal_axes(vectors - mean, min(COMPONENTS, len(vectors) // 2))[1])
        batches = batches_of(_even_sample(images, labels, KEPT_IMAGES), IMAGES_AT_ONCE)
        points = np.concatenate([(_vectors(features, own, views) - mean) @ axes for own in batches])
        return cls(mean.astype(np.float32), axes, points.astype(np.float32))

    def closeness(self, features: Features, images: Array) -> Array:
        """Return minus the logarithm of each image's distance to the nearest point."""
        found, points = [], self.points.astype(float)
        for batch in batches_of(images, IMAGES_AT_ONCE):
            centred = _vectors(features, batch, len(self.mean) // features.length) - self.mean
            squares = (points**2).sum(axis=1) - 2 * (centred @ self.axes) @ points.T
            found.append(squares.min(axis=1) + (centred**2).sum(axis=1))
        return np.asarray(-np.log(np.maximum(np.concatenate(found), 1e-6)) / 2)


class TrainingDistance(NamedTuple):
    """How close new images of the known classes lie to the training images."""

    mean: Array
    axes: Array
    points: Array
    expected: Array  # the closeness of the held-out images, in rising order
    # For each class, a closeness that always passes. It is -inf if none of it was held out.
    sufficient: Array

    @classmethod
    def fit(cls, training: Examples, folds: Sequence[Split]) -> "TrainingDistance":
        """Measure each fold's images against the other training images."""
        features, labels = _first_cue(training.features), training.labels
        by_fold = (
            _References.fit(features, labels, fold.train).closeness(features, fold.test)
            for fold in folds
        )
        closeness = np.concatenate(list(by_fold))
        held_out = labels[np.concatenate([fold.test for fold in folds])]
        sufficient = np.full(training.class_count, -np.inf)
        for label in np.unique(held_out):
            sufficient[label] = np.quantile(closeness[held_out == label], 1 - PROTECTED_QUANTILE)
        references = _References.fit(features, labels, np.arange(len(labels)))
        return cls(*references, np.sort(closeness), sufficient)

    def is_far(self, features: Features, nearest: Array, share: float) -> Array:
        """Return which images are too far away, if this share of known images may be rejected."""
        references = _References(self.mean, self.axes, self.points)
        closeness = references.closeness(_first_cue(features), np.arange(len(nearest)))
        least = np.minimum(lower_quantile(self.expected, share), self.sufficient[nearest])
        return np.asarray(closeness < least)


def _first_cue(features: Features) -> Features:
    return features.of_cue(features.cues[0])


def _vectors(features: Features, images: Array, views: int) -> Array:
    """Return a row for each image, with the square roots of its first views side by side."""
    selected = features.take(images).in_memory()
    return views_side_by_side(selected, floored_square_roots(selected.matrix()), views)


def _even_sample(images: Array, labels: Array, most: int) -> Array:
    """Return about so many of these images, with at least one of every class."""
    return every_nth_by_class(images, labels, -(-len(images) // most))
