"""Probabilities from a classifier's logits, by temperature scaling (Guo et al. 2017)."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State, select_prefix, with_prefix
from lbpbench.core.predictions import NOTE, Predictions
from lbpbench.learners.base import Examples, HeldOut, LearnerWrapper
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.defect_threshold import DefectThreshold, defect_log_odds, too_few_to_hold_out

CANDIDATE_LEADS = np.geomspace(0.05, 40, 40)
"""What the median lead of the best class over the second may be worth, in log odds."""


class Calibration(NamedTuple):
    """The two numbers that turn logits into probabilities."""

    inverse_temperature: float
    smoothing: float  # Laplace smoothing: one more success and one more failure give 1 / (n + 2).

    @classmethod
    def fit(cls, logits: Array, labels: Array) -> "Calibration":
        """Fit the temperature to the logits of held-out images and to their true classes.

        The candidates are averaged by their likelihood. The likeliest one alone would be infinitely
        sharp if no held-out image were misclassified.
        """
        second, best = np.partition(logits, -2, axis=1)[:, -2:].T
        leads = (best - second)[best > second]
        candidates = CANDIDATE_LEADS / (np.median(leads) if len(leads) else 1)
        is_right, smoothing = logits.argmax(axis=1) == labels, 1 / (len(labels) + 2)
        tops = np.array([cls(c, smoothing).probabilities(logits).max(axis=1) for c in candidates])
        weights = softmax(np.log(np.where(is_right, tops, 1 - tops)).sum(axis=1))
        return cls(float(np.exp(weights @ np.log(candidates))), smoothing)

    @classmethod
    def stored_in(cls, state: State) -> "Calibration":
        """Return the calibration in a state that `is_calibrated`."""
        return cls(*state["calibration"].tolist())

    def probabilities(self, logits: Array) -> Array:
        """Return each class's probability, in an array of shape (images, classes)."""
        shares = softmax(self.inverse_temperature * logits)
        return np.asarray((1 - self.smoothing) * shares + self.smoothing / logits.shape[1])


@dataclass(frozen=True)
class CalibratedClassifier(LearnerWrapper):
    """A classifier that also gives probabilities, which it calibrates by cross-validation.

    There are no probabilities if no training image can be held out. With a `recall` in percent, it
    decides between normal and defective by a `DefectThreshold`.
    """

    wrapped: Classifier
    held_out_images: int = 300
    recall: float | None = None

    def fit(self, training: Examples) -> State:
        if self.recall is not None:
            calibration = fit_for_recall(self.wrapped, training, self.recall)
            return with_prefix("classifier", self.wrapped.fit(training)) | calibration
        folds = training.folds(self.held_out_images)
        state, held_out = self.wrapped.fit_and_validate(training, folds)
        return with_prefix("classifier", state) | fit_calibration(training, held_out)

    def predict(self, state: State, features: Features) -> Predictions:
        own = select_prefix("classifier", state)
        return calibrate(state, self.wrapped.predict(own, features, is_calibrated(state)))

    def choices(self, state: State) -> dict[str, Any]:
        return super().choices(state) | threshold_note(state)


def fit_calibration(training: Examples, held_out: HeldOut) -> State:
    """Return the state that `calibrate` needs. Its array is empty if no image was held out."""
    if (logits := held_out.predictions.logits) is None:
        return {"calibration": np.array(())}
    state = {"calibration": np.array(Calibration.fit(logits, training.labels[held_out.images]))}
    return state if training.is_normal is None else state | {"is normal": training.is_normal}


def fit_for_recall(classifier: Classifier, training: Examples, recall: float) -> State:
    """Return a state for `calibrate` that has a threshold for a recall in percent.

    Every image is held out, because defects are few. Each fold gets a whole fit of its own. The
    folds of `fit_and_validate` may share work, which shifts their scores against those of new
    images, and a threshold would then miss far more defects than it should.
    """
    held_out = classifier.cross_validate(training, training.folds(len(training.labels)))
    if not is_calibrated(state := fit_calibration(training, held_out)):
        raise too_few_to_hold_out("defective")
    log_odds = calibrate(state, held_out.predictions).arrays["defect_log_odds"]
    is_defective = ~state["is normal"][training.labels[held_out.images]]
    groups = training.groups[held_out.images]
    return state | DefectThreshold.fit(log_odds, is_defective, groups, recall).state


def threshold_note(state: State) -> dict[str, str]:
    """Return the note for a fit's choices, if too few defective images support its threshold."""
    threshold = DefectThreshold.stored_in(state)
    return {NOTE: threshold.shortfall} if threshold and threshold.shortfall else {}


def normal_probability_at(state: State, log_odds: float) -> float:
    """Return the probability of the normal classes for an image with these log odds of a defect."""
    smoothing = Calibration.stored_in(state).smoothing
    share = softmax(np.array([0, log_odds]))[0]
    return float((1 - smoothing) * share + smoothing * state["is normal"].mean())


def is_calibrated(state: State) -> bool:
    """Say whether the state of a calibrated classifier can give probabilities."""
    return bool(state["calibration"].size)


def why_uncalibrated(descriptor_name: str, can_validate: bool) -> str:
    """Return the reason why a fit had no held-out images to learn from."""
    if can_validate:
        return "Too few training images or groups can be held out"
    return (
        f"{descriptor_name} learns from the labels, since its `learn` has a parameter for "
        "them, so no training image is new to it"
    )


def calibrate(state: State, predictions: Predictions) -> Predictions:
    """Add the probabilities to a classifier's predictions, and scale their logits to match.

    If the state has a threshold for defects, that threshold decides the classes.
    """
    if not is_calibrated(state) or predictions.logits is None:
        return predictions
    calibration = Calibration.stored_in(state)
    probabilities = calibration.probabilities(predictions.logits)
    logits = calibration.inverse_temperature * predictions.logits
    found = replace(
        predictions,
        logits=logits,
        probabilities=probabilities,
        confidence=probabilities.max(axis=1),
    )
    if (is_normal := state.get("is normal")) is None:
        return found
    found = replace(found, defect_log_odds=defect_log_odds(logits, is_normal))
    threshold = DefectThreshold.stored_in(state)
    return threshold.decide(found, is_normal) if threshold else found


def softmax(values: Array) -> Array:
    """Turn logits into shares along the last axis. SciPy has this too, but is slow to import."""
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
