"""Novelty detection from a classifier's logits. docs/models.md explains the tests."""

from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features
from lbpbench.learners.base import Examples

TAIL_SHARE, SHORTEST_TAIL = 0.05, 5
"""The share, and the least number, of held-out values to which the tail is fitted."""


def typicality(logits: Array, validated_classes: Array) -> Array:
    """Return the best logit less half the second, which rewards both a good fit and a clear lead.

    Only the classes that could spare an image for validation count.
    """
    counted = logits[:, validated_classes] if len(validated_classes) > 1 else logits
    second, best = np.partition(counted, -2, axis=1)[:, -2:].T
    return np.asarray(best - second / 2)


class NoveltyThreshold(NamedTuple):
    """The `typicality` that new images of the known classes are expected to reach.

    The scores of a class that could not be validated have nothing to be compared with. An
    image of such a class must lie near the class's centre instead. The names of the fields are keys
    in model files.
    """

    expected: Array  # The typicality of the held-out images, in rising order.
    proven: Array  # The classes that could be validated.
    centres: Array  # The centre of each other class.
    reaches: Array  # How far from each of those centres an image may lie.

    @classmethod
    def fit(cls, expected: Array, validated: Array, training: Examples) -> "NoveltyThreshold":
        """Keep the held-out images' typicality, and measure each class that was not validated.

        Such a class reaches to its own farthest image, or to the nearest image of another class.
        """
        labels, others = training.labels, np.setdiff1d(training.labels, validated)
        if not len(others) or not len(validated):
            return cls(np.sort(expected), np.unique(labels), np.empty((0, 0)), np.empty(0))
        points = _points(training.features)
        centres = np.array([points[labels == k].mean(axis=0) for k in others])
        reaches = []
        for k, centre in zip(others, centres, strict=True):
            distances = np.linalg.norm(points - centre, axis=1)
            reaches.append(max(distances[labels != k].min(), distances[labels == k].max()))
        return cls(np.sort(expected), validated, centres, np.array(reaches))

    @property
    def is_usable(self) -> bool:
        """Whether enough images were held out to set a threshold."""
        return len(self.expected) > SHORTEST_TAIL

    def is_novel(self, logits: Array, features: Features, nearest: Array, share: float) -> Array:
        """Return which images are like no class, if this share of known images may be rejected."""
        is_typical = typicality(logits, self.proven) >= lower_quantile(self.expected, share)
        if len(unvalidated := np.flatnonzero(~np.isin(nearest, self.proven))):
            others = np.setdiff1d(range(logits.shape[1]), self.proven)
            which = np.searchsorted(others, nearest[unvalidated])
            gaps = np.linalg.norm(_points(features.take(unvalidated)) - self.centres[which], axis=1)
            is_typical[unvalidated] = gaps < self.reaches[which]
        return np.asarray(~is_typical)


def _points(features: Features) -> Array:
    """Return the signed square roots of the first cue, in each image's first view."""
    blocks = features.of_cue(features.cues[0]).blocks.values()
    values = np.hstack([b.values if b.per_image else b.values[features.starts] for b in blocks])
    return np.asarray(np.sign(values) * np.sqrt(abs(values)))


def lower_quantile(held_out: Array, share: float) -> float:
    """Estimate the value below which this share of new values will fall.

    The held-out values must be in rising order. The lowest are too few to count on, so they are
    assumed to fall off exponentially (Weissman 1978).
    """
    count, tail = len(held_out), max(round(TAIL_SHARE * len(held_out)), SHORTEST_TAIL)
    if count <= tail:
        return -np.inf
    rarity = (tail + 1) / (count + 1) / share
    if rarity <= 1:
        return float(np.quantile(held_out, share, method="weibull"))
    scale = max(float(held_out[tail] - held_out[:tail].mean()), 1e-3)
    # The factor tends to log(rarity), and allows for a scale that was estimated from few values.
    return float(held_out[tail] - scale * tail * (rarity ** (1 / tail) - 1))
