"""A classifier that gives probabilities, and that can answer "unknown"."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State, select_prefix, with_prefix
from lbpbench.core.predictions import Predictions
from lbpbench.learners.appearance import AppearanceReason, BlankTest, ClassTraits
from lbpbench.learners.base import Examples, HeldOut, LearnerWrapper
from lbpbench.learners.calibration import (
    calibrate,
    fit_calibration,
    fit_for_recall,
    is_calibrated,
    threshold_note,
    why_uncalibrated,
)
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.novelty import NoveltyThreshold, typicality
from lbpbench.learners.training_distance import TrainingDistance
from lbpbench.splits.validation import with_less_training

DEFAULT_REJECT = 2.0
"""The target false-rejection rate, in percent."""

HELD_OUT_IMAGES, DRIFT_IMAGES = 1500, 100
"""The held-out images that set the thresholds, and those that show how the scores drift."""

DISTANCE_SHARE, SCORE_SHARE = 0.5, 0.75
"""Each test's share of the false-rejection rate. Some images fail both, so the sum exceeds 1."""


@dataclass(frozen=True)
class OpenSetClassifier(LearnerWrapper):
    """A calibrated classifier with novelty detection. This is the learner that `train` saves.

    The prefixes in its state are keys in model files. `guard` is the novelty detector that stands
    beside a classifier whose scores reveal no novelty, and `likeness` is the `NoveltyThreshold`.

    Attributes
    ----------
    wrapped : Classifier
        The classifier that picks the nearest class.
    reject : float
        The target false-rejection rate in percent. It has no part in the fit.
    can_validate : bool
        False if the descriptor was fitted to the labels, so that no training image is new to it.
    ignores_flat_interior : bool
        Whether the user declared flat areas inside an image to be harmless.
    recall : float or None
        The percentage of the defective images that the fit's `DefectThreshold` is to catch. Only
        the fit reads it, because the state holds the threshold.
    """

    wrapped: Classifier
    reject: float = DEFAULT_REJECT
    can_validate: bool = True
    ignores_flat_interior: bool = False
    recall: float | None = None

    @property
    def needs_exposures(self) -> bool:
        return True

    def fit(self, training: Examples) -> State:
        classifier, features, labels = self.wrapped, training.features, training.labels
        folds = training.folds(HELD_OUT_IMAGES if self.can_validate else 0)
        state = State()
        if classifier.scores_reveal_novelty:
            own, held_out, threshold = _fit_with_threshold(classifier, training, folds)
        else:
            own, held_out = classifier.fit_and_validate(training, folds)
            detector = _novelty_detector(takes_roots := _are_histograms(features))
            detector.check_features(features)
            detector_state, _, threshold = _fit_with_threshold(detector, training, folds)
            state |= with_prefix("guard", detector.compact(detector_state))
            state["guard takes roots"] = np.array(takes_roots)
        state |= with_prefix("classifier", classifier.compact(own))
        if self.recall is None:
            state |= fit_calibration(training, held_out)
        else:
            state |= fit_for_recall(classifier, training, self.recall)
        is_right = held_out.predictions.values == labels[held_out.images]
        state["accuracy"] = np.array([100 * is_right.mean()] if len(is_right) else ())
        state |= with_prefix("likeness", threshold._asdict())
        if threshold.is_usable:
            state |= with_prefix("distance", TrainingDistance.fit(training, folds)._asdict())
        assert features.appearance
        used, roles = classifier.used_cues(own), (block.role for block in features.blocks.values())
        uses_colour = any(role.sees_colour for role in roles if used is None or role.cue in used)
        traits = ClassTraits.fit(
            features.appearance, labels, self.ignores_flat_interior, uses_colour
        )
        state |= with_prefix("traits", traits._asdict())
        return state | with_prefix("blanks", BlankTest.fit(features.appearance, labels)._asdict())

    def predict(self, state: State, features: Features) -> Predictions:
        found = self.wrapped.predict(select_prefix("classifier", state), features, with_logits=True)
        reasons = np.full(len(found), "")
        if self.reject:
            failures = _appearance_failures(state, features, found.values)
            failures |= _novelty_failures(state, features, found, self.reject / 100)
            reasons = np.select(list(failures.values()), list(map(str, failures)), "")
        return replace(calibrate(state, found), unknown=reasons)

    def choices(self, state: State) -> dict[str, Any]:
        return super().choices(state) | threshold_note(state)

    def used_cues(self, state: State) -> set[str] | None:
        if select_prefix("guard", state):
            return None
        return self.wrapped.used_cues(select_prefix("classifier", state))

    def held_out_accuracy(self, state: State) -> float | None:
        """Return the accuracy in percent on the images that the fit held out, if any."""
        return float(state["accuracy"][0]) if state["accuracy"].size else None

    def shortfalls(self, state: State, descriptor_name: str) -> Iterator[str]:
        yield from (f"{note}." for note in threshold_note(state).values())
        cause = why_uncalibrated(descriptor_name, self.can_validate)
        if not is_calibrated(state):
            yield f"{cause}. There are no probabilities, and only blank images are unknown."
        elif not NoveltyThreshold(**select_prefix("likeness", state)).is_usable:
            yield f"{cause}. Only blank images are unknown."


def _appearance_failures(state: State, features: Features, nearest: Array) -> dict[str, Array]:
    assert features.appearance
    is_blank = BlankTest(**select_prefix("blanks", state)).is_blank(features.appearance, nearest)
    failures = ClassTraits(**select_prefix("traits", state)).failures(features.appearance, nearest)
    return {AppearanceReason.BLANK: is_blank, **failures}


def _novelty_failures(
    state: State, features: Features, found: Predictions, share: float
) -> dict[str, Array]:
    """Return the images that fail each of the two tests that share the false-rejection rate."""
    failures, logits = {}, found.logits
    if distance := select_prefix("distance", state):
        is_far = TrainingDistance(**distance).is_far(features, found.values, DISTANCE_SHARE * share)
        failures["far from the training images"] = is_far
        share *= SCORE_SHARE
    if detector_state := select_prefix("guard", state):
        detector = _novelty_detector(bool(state["guard takes roots"]))
        logits = detector.predict(detector_state, features).scores
    assert logits is not None
    threshold = NoveltyThreshold(**select_prefix("likeness", state))
    return failures | {"like no class": threshold.is_novel(logits, features, found.values, share)}


def _fit_with_threshold(
    classifier: Classifier, training: Examples, folds: list[Split]
) -> tuple[State, HeldOut, NoveltyThreshold]:
    """Fit and validate a classifier, and estimate the typicality of new images.

    More training images can lower every score, because a subspace then sees more of an image's
    noise. The change from three fifths of the images to four fifths is assumed to happen again.
    """
    count = sum(len(fold.test) for fold in folds)
    drift_folds = [
        with_less_training(fold, training.labels, training.groups)
        for fold in folds[: DRIFT_IMAGES * len(folds) // max(count, 1) + 1]
    ]
    state, both = classifier.fit_and_validate(training, folds + drift_folds)
    held_out = HeldOut(both.images[:count], both.predictions.take(np.arange(count)))
    validated = np.unique(training.labels[held_out.images])
    expected = np.empty(0)
    if (logits := both.predictions.logits) is not None:
        expected, with_fewer = np.split(typicality(logits, validated), [count])
        expected = expected + min(float(np.mean(expected[: len(with_fewer)] - with_fewer)), 0)
    return state, held_out, NoveltyThreshold.fit(expected, validated, training)


def _novelty_detector(takes_roots: bool) -> Classifier:
    transform = "sqrt" if takes_roots else "none"
    return Classifier.build(
        {"name": "whitened-subspace", "transform": transform, "dimensions": 200}
    )


def _are_histograms(features: Features) -> bool:
    """Say whether the features are shares, which no new image will take below zero."""
    first = next(iter(features.blocks.values())).values
    sums_to_one = np.allclose(first.sum(axis=1), 1)
    return sums_to_one and all(block.values.min() >= 0 for block in features.blocks.values())
