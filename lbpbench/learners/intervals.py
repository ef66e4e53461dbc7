"""Prediction intervals for a regressor, from the errors that it makes on held-out images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State, select_prefix, with_prefix
from lbpbench.core.predictions import Predictions
from lbpbench.learners.base import Examples, LearnerWrapper

COVERAGE = 0.95
HELD_OUT_IMAGES = 1500
FEWEST_GROUPS = 3


@dataclass(frozen=True)
class IntervalRegressor(LearnerWrapper):
    """A regressor whose predictions carry a 95% interval, which has one width for all images."""

    def fit(self, training: Examples) -> State:
        state, held_out = self.wrapped.fit_and_validate(training, training.folds(HELD_OUT_IMAGES))
        errors = abs(held_out.predictions.values - training.targets[held_out.images])
        groups = len(np.unique(training.groups[held_out.images]))
        margins = [half_width(errors, groups)] if groups >= FEWEST_GROUPS else []
        return with_prefix("regressor", state) | {"margin": np.array(margins)}

    def predict(self, state: State, features: Features) -> Predictions:
        found = self.wrapped.predict(select_prefix("regressor", state), features)
        margin = state["margin"]
        if not margin.size:
            return found
        return replace(found, low=found.values - margin, high=found.values + margin)

    def shortfalls(self, state: State, descriptor_name: str) -> Iterator[str]:
        if not state["margin"].size:
            yield "Too few training images or groups can be held out, so there are no intervals."


def half_width(errors: Array, groups: int) -> float:
    """Return the size that a new image's error stays below in 95% of cases.

    This is the conformal quantile of the absolute errors, with each group counted as one
    observation. Fewer than 19 groups cannot show that quantile, so Student's t bounds it instead.

    Examples
    --------
    >>> half_width(np.arange(1.0, 40.0), groups=39)
    38.0
    """
    from scipy.special import stdtrit

    level = round(COVERAGE * (groups + 1) / groups, 12)
    if level <= 1:
        return float(np.sort(errors)[int(np.ceil(level * len(errors) - 1e-6)) - 1])
    normal = stdtrit(groups, (1 + COVERAGE) / 2) * np.sqrt(np.mean(errors**2))
    return float(max(normal, errors.max()))
