"""The metrics of regression, as scikit-learn and SciPy define them."""

from collections.abc import Callable

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.results.runs import Result
from lbpbench.tasks.metrics import Metric, Unit

FEWEST_GROUPS, FEWEST_VALUES = 10, 5
"""A split that tests fewer groups, or fewer distinct targets, has no usable spread of its own."""


def r2(truths: Array, values: Array) -> float:
    """Return the coefficient of determination. If the truths are all equal, it is 1 or 0."""
    error = np.mean((truths - values) ** 2)
    return float(1 - error / truths.var() if np.ptp(truths) else error == 0)


def mean_absolute_error(truths: Array, values: Array) -> float:
    """Return the mean of the absolute errors."""
    return float(np.mean(abs(truths - values)))


def root_mean_squared_error(truths: Array, values: Array) -> float:
    """Return the square root of the mean of the squared errors."""
    return float(np.sqrt(np.mean((truths - values) ** 2)))


def spearman(truths: Array, values: Array) -> float:
    """Return the correlation of the ranks, in which ties share their mean. A constant gives 0."""
    if not (np.ptp(truths) and np.ptp(values)):
        return 0.0
    ranks = []
    for numbers in truths, values:
        _, positions, ties = np.unique(numbers, return_inverse=True, return_counts=True)
        ranks.append((ties.cumsum() - ties / 2)[positions])
    return float(np.corrcoef(ranks)[0, 1])


def _is_pooled(result: Result) -> bool:
    data = result.dataset
    groups, needed = data.group_numbers, min(FEWEST_VALUES, len(set(data.labels)))
    has_few_groups = any(len(np.unique(groups[s["test"]])) < FEWEST_GROUPS for s in data.splits)
    has_few_values = any(len(np.unique(truths)) < needed for truths in result.truths)
    return len(data.splits) > 1 and (has_few_groups or has_few_values)


def _metric(name: str, phrase: str, score: Callable[[Array, Array], float], unit: Unit) -> Metric:
    def by_split(result: Result) -> Array:
        truths, values = result.truths, result.predictions
        if _is_pooled(result):
            truths, values = [np.concatenate(truths)], [np.concatenate(values)]
        return np.array(list(map(score, truths, values)))

    return Metric(name, phrase, by_split, unit, unit is not Unit.TARGET, _is_pooled)


R2 = _metric("r2", "R²", r2, Unit.NONE)
MAE = _metric("mae", "mean absolute error", mean_absolute_error, Unit.TARGET)
RMSE = _metric("rmse", "root mean squared error", root_mean_squared_error, Unit.TARGET)
SPEARMAN = _metric("spearman", "Spearman correlation", spearman, Unit.NONE)
