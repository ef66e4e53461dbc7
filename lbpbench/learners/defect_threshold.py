"""The threshold between normal and defective images at which a classifier reaches a set recall."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import State, select_prefix, with_prefix
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError, pluralised
from lbpbench.splits.validation import groups_needed


class TooFewToHoldOut(UserError):
    """No threshold can be set, because no normal image or no defective image can be held out."""


def defect_log_odds(logits: Array, is_normal: Array) -> Array:
    """Return the log odds of any defect against the normal classes, from calibrated logits.

    They rank the images as the probability of a defect does, but they do not saturate.
    """
    defective, normal = (np.logaddexp.reduce(logits[:, own], 1) for own in (~is_normal, is_normal))
    return np.asarray(defective - normal)


class DefectThreshold(NamedTuple):
    """A threshold, with the held-out images that set it. Its fields are keys in model files."""

    log_odds: float  # An image is defective if its `defect_log_odds` reach this value.
    recall: float  # The target, in percent.
    defective_images: int
    defective_groups: int
    normal_images: int
    false_alarms: int  # The number of the normal images that reach the threshold.

    @classmethod
    def fit(
        cls, log_odds: Array, is_defective: Array, groups: Array, recall: float
    ) -> "DefectThreshold":
        """Set the threshold that this percentage of new defective images is expected to reach.

        That is the conformal quantile of the defective images, in which a group counts as one
        observation. It is then lowered halfway to the next normal image, which catches more
        defects at the price of no held-out false alarm.

        Parameters
        ----------
        log_odds, is_defective, groups : ndarray of shape (images,)
            Each held-out image's log odds of a defect, whether it has one, and its group.
        recall : float
            The target, in percent.

        Returns
        -------
        DefectThreshold
            If too few groups support the target, every held-out defective image reaches it.

        Examples
        --------
        >>> log_odds = np.array([-3.0, -1, 2, 0, 4, 5])
        >>> DefectThreshold.fit(log_odds, np.arange(6) > 2, np.arange(6), 75)[:2]
        (-0.5, 75)
        """
        defective, normal = np.sort(log_odds[is_defective]), log_odds[~is_defective]
        if not len(defective) or not len(normal):
            raise too_few_to_hold_out("normal" if len(defective) else "defective")
        count = len(np.unique(groups[is_defective]))
        # A new group is the lowest of all once in count + 1 times, which uses up some misses.
        missed_share = max((count + 1) * (1 - recall / 100) - 1, 0) / count
        threshold = defective[math.floor(missed_share * len(defective) + 1e-9)]
        if len(below := normal[normal < threshold]):
            threshold = (threshold + below.max()) / 2
        false_alarms = int(np.sum(normal >= threshold))
        return cls(float(threshold), recall, len(defective), count, len(normal), false_alarms)

    @classmethod
    def stored_in(cls, state: State) -> "DefectThreshold | None":
        """Return the threshold that a learner's state holds, if any."""
        stored = select_prefix("threshold", state)
        return cls(**{name: array.item() for name, array in stored.items()}) if stored else None

    @property
    def state(self) -> State:
        """The arrays that `stored_in` reads."""
        return with_prefix("threshold", {name: np.array(x) for name, x in self._asdict().items()})

    @property
    def shortfall(self) -> str | None:
        """A sentence, without its full stop, if too few defective images support the target."""
        count = self.defective_groups
        if self.recall < 100 and count >= groups_needed(100 - self.recall):
            return None
        need = "No number of images can support a recall of 100%"
        if self.recall < 100:
            need = f"A recall of {self.recall:g}% needs {groups_needed(100 - self.recall):,}"
        held = pluralised(count, "image" if count == self.defective_images else "group")
        return (
            f"Too few defective images or groups support the recall. {need}, and the {held} that "
            f"could be held out can support {math.floor(1000 * count / (count + 1)) / 10:g}%"
        )

    def decide(self, found: Predictions, is_normal: Array) -> Predictions:
        """Give each image the likeliest class on its own side of the threshold."""
        alarms = found.arrays["defect_log_odds"] >= self.log_odds
        is_allowed = alarms[:, None] != is_normal
        values = np.where(is_allowed, found.arrays["logits"], -np.inf).argmax(axis=1)
        confidence = found.arrays["probabilities"][np.arange(len(values)), values]
        return replace(found, values=values, confidence=confidence, alarms=alarms)


def too_few_to_hold_out(side: str) -> TooFewToHoldOut:
    """Return the error for a side, `normal` or `defective`, of which nothing was held out."""
    return TooFewToHoldOut(
        f"recall: no {side} training image can be held out to set the threshold. That needs a "
        f"{side} class with two images or groups."
    )
