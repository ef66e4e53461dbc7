"""The threshold above which an image is an anomaly, from the scores of held-out good images."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import State, select_prefix, with_prefix
from lbpbench.core.predictions import KEPT_SUSPECTS, NOTE, SUSPECTS, Predictions, one_object
from lbpbench.errors import UserError, error_context, suggested_setting
from lbpbench.images.window_pooling import LocalFeatures
from lbpbench.learners.anomaly.detector import Cells, Detector, HeatMap
from lbpbench.learners.base import Examples, LearnerWrapper
from lbpbench.learners.local import LocalLearner
from lbpbench.splits.validation import first_folds, groups_needed, inner_splits

DEFAULT_RATE = 2.0  # The target rate of false alarms, in percent.
FEWEST_GROUPS, HELD_OUT_IMAGES = 3, 500
FENCE, MOST_SUSPECTS = 3, 0.1
"""Tukey's far fence, on the scores' logarithms, and the largest share that may lie beyond it."""

HARMFUL = 2  # A kept suspect is named if its score is so many times the upper quartile.


def threshold_for(scores: Array, rate: float) -> float:
    """Return the score that this percentage of new good images is expected to exceed.

    That is the conformal quantile of the held-out scores, which are in rising order. With too
    few, an exponential tail is fitted to the logarithms of the highest quarter.

    Examples
    --------
    >>> threshold_for(np.arange(1.0, 100), 2)
    98.0
    """
    rank = math.ceil((len(scores) + 1) * (1 - rate / 100) - 1e-9)
    if rank <= len(scores):
        return float(scores[rank - 1])
    start, *tail = np.log(scores[-max(len(scores) // 4, 2) - 1 :])
    return float(scores[-1] * (100 / rate / (len(scores) + 1)) ** (np.mean(tail) - start))


def are_suspect(scores: Array) -> Array:
    """Return which held-out images score so far above the others that they seem to be defective."""
    ranks = np.argsort(np.argsort(-scores, kind="stable"))
    return np.asarray(_are_far(scores) & (ranks < int(MOST_SUSPECTS * len(scores))))


def _are_far(scores: Array) -> Array:
    logarithms = np.log(scores)
    lower, upper = np.quantile(logarithms, [0.25, 0.75])
    return np.asarray(logarithms > upper + FENCE * max(upper - lower, 0.1))


def _are_harmful(scores: Array, threshold: float) -> Array:
    """Return which held-out images seem defective, and have lifted the threshold to their level."""
    is_lifted = threshold > (limit := HARMFUL * np.quantile(scores, 0.75))
    return np.asarray(_are_far(scores) & (scores > limit) & is_lifted)


@dataclass(frozen=True)
class ThresholdedDetector(LearnerWrapper, LocalLearner):
    """A detector with a threshold. Its scores are in units of the threshold for the default rate.

    Attributes
    ----------
    rate : float
        The target rate of false alarms in percent. It has no part in the fit.
    """

    wrapped: Detector
    rate: float = DEFAULT_RATE
    reuses_windows = True

    def fit(self, training: Examples) -> State:
        if len(np.unique(training.groups)) < FEWEST_GROUPS:
            remedy = suggested_setting("dataset.copies", "bytes")
            message = f"A threshold needs {FEWEST_GROUPS} good training images or groups, or more"
            if len(training.groups) < FEWEST_GROUPS:
                raise UserError(f"{message}, and has only {len(training.groups)}.")
            raise UserError(f"{message}. If different parts were taken for duplicates:{remedy}")
        sample, layout = self.wrapped.sample(training)
        validate = partial(self._held_out_scores, training, sample, layout)
        images, held_out = validate()
        suspects = np.sort(images[are_suspect(held_out)])
        if len(np.unique(np.delete(training.groups, suspects))) < 2:
            suspects = suspects[:0]  # Nothing could be held out without them.
        if len(suspects):  # They would widen the tails, so everything is fitted again without them.
            sample = sample.take(~np.isin(sample.images, suspects))
            images, held_out = validate(suspects)
        unit = threshold_for(np.sort(held_out), DEFAULT_RATE)
        state = self.wrapped.fit_cells(sample, int(layout["peaks"])) | layout
        return with_prefix("detector", state) | {
            "unit": np.array(unit),
            "held-out scores": np.sort(held_out) / unit,
            "held-out groups": np.array(len(np.unique(training.groups[images]))),
            "suspects": suspects,
            "kept suspects": np.sort(images[_are_harmful(held_out, unit)]),
        }

    def _held_out_scores(
        self, training: Examples, sample: Cells, layout: State, left_out: Any = ()
    ) -> tuple[Array, Array]:
        """Return the images that were held out of a fit, and the score that each one got."""
        groups = training.groups
        used = np.setdiff1d(np.arange(len(groups)), left_out)
        alike, scores = np.zeros(len(used), int), {}
        for fold in first_folds(inner_splits(alike, groups[used]), alike, HELD_OUT_IMAGES):
            own = sample.take(np.isin(sample.images, used[fold.train]))
            state = self.wrapped.fit_cells(own, int(layout["peaks"])) | layout
            for image in used[fold.test].tolist():
                name, describe = training.features.local[image]
                with error_context(name):
                    scores[image] = self.wrapped.predict_image(state, describe()).values[0]
        return np.array(list(scores)), np.array(list(scores.values())).clip(1e-6)

    def threshold(self, state: State) -> float:
        """Return the threshold for this learner's rate. It is 1 for the default rate."""
        return (
            1.0 if self.rate == DEFAULT_RATE else threshold_for(state["held-out scores"], self.rate)
        )

    def predict_image(self, state: State, features: LocalFeatures) -> Predictions:
        found = self.wrapped.predict_image(select_prefix("detector", state), features)
        heat = found.arrays["maps"][0]
        heat = HeatMap(heat.scores / np.float32(state["unit"]), heat.cell)
        score = np.array([heat.scores.max()], float)
        return Predictions(score, alarms=score > self.threshold(state), maps=one_object(heat))

    def choices(self, state: State) -> dict[str, Any]:
        found: dict[str, Any] = {SUSPECTS: state["suspects"].tolist()}
        if len(state["kept suspects"]):
            found[KEPT_SUSPECTS] = state["kept suspects"].tolist()
        if state["held-out groups"] < groups_needed(self.rate):
            found[NOTE] = _too_few_message(int(state["held-out groups"]), self.rate)
        return found

    def shortfalls(self, state: State, descriptor_name: str) -> Iterator[str]:
        if message := self.choices(state).get(NOTE):
            yield f"{message}."


def _too_few_message(groups: int, rate: float) -> str:
    """Say that the held-out images cannot support the rate."""
    return (
        f"A false-alarm rate of {rate:g}% needs {groups_needed(rate):,} good training images or "
        f"groups, and there are {groups:,}, so the threshold is extrapolated"
    )
