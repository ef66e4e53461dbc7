"""Paired significance tests for two methods that were tested on the same splits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from lbpbench.core.arrays import Array

LEVEL = 0.05  # A p-value below this level is significant.


@dataclass(frozen=True)
class Difference:
    """The outcome of a paired test.

    Attributes
    ----------
    mean : float
        The mean difference in the metric's unit, such as percentage points.
    interval : (float, float) or None
        The 95% confidence interval, or None if it cannot be estimated.
    p : float or None
        The two-sided p-value, or None if it cannot be estimated.
    """

    mean: float
    interval: tuple[float, float] | None
    p: float | None


def corrected_t(differences: Array, tests_per_training_image: float) -> Difference:
    """Apply the corrected resampled t-test of Nadeau and Bengio (2003).

    The J splits overlap, so the variance of the mean is taken to be (1/J + n_test/n_train) s^2.

    Parameters
    ----------
    differences : ndarray of shape (splits,)
        The difference between the two methods' scores on each split.
    tests_per_training_image : float
        The ratio n_test/n_train.
    """
    count, mean = len(differences), float(np.mean(differences))
    error = math.sqrt((1 / count + tests_per_training_image) * np.var(differences, ddof=1))
    return _t_test(mean, error, count - 1, differences)


def clustered_t(differences: Array, units: Array) -> Difference:
    """Apply a paired t-test to images whose differences are correlated within clusters.

    The standard error comes from the jackknife, which leaves out one cluster at a time. With few
    clusters of uneven size, the jackknife is more reliable than the sandwich estimator. This is
    `jackknife_t` for a mean, in a closed form that needs only one pass over the images.

    Parameters
    ----------
    differences : ndarray of shape (images,)
        The difference between the two methods' scores on each image.
    units : ndarray of shape (images,)
        The cluster of each image, such as its group or its set of duplicates.
    """
    numbers = np.unique(units, return_inverse=True)[1]
    mean = float(np.mean(differences))
    sums, sizes = np.bincount(numbers, differences), np.bincount(numbers)
    shifts = (sums.sum() - sums) / (sizes.sum() - sizes) - mean
    return _t_test(mean, _jackknife_error(shifts), len(shifts) - 1, differences)


def jackknife_t(difference: Callable[[Array], float], units: Array) -> Difference:
    """Apply a t-test to any difference in a pooled score, by leaving out one cluster at a time.

    Parameters
    ----------
    difference : callable
        A function from a mask of images to the difference between two methods on those images.
    units : ndarray of shape (images,)
        The cluster of each image.
    """
    whole = difference(np.ones(len(units), bool))
    shifts = np.array([difference(units != unit) - whole for unit in np.unique(units)])
    return _t_test(whole, _jackknife_error(shifts), len(shifts) - 1, shifts + whole)


def _jackknife_error(shifts: Array) -> float:
    """Return an estimate's standard error, from how it shifts when each cluster is left out."""
    return math.sqrt((len(shifts) - 1) / len(shifts) * (shifts @ shifts))


def _t_test(mean: float, error: float, freedom: int, differences: Array) -> Difference:
    """Test a mean against zero. The `differences` only give the scale of rounding errors."""
    rounding = 1e-9 * abs(differences).max()  # A regression's units may be of any size.
    if error <= rounding:  # Without any variance, a difference cannot be tested.
        return Difference(mean, None, 1.0 if abs(mean) <= rounding else None)
    margin = float(special.stdtrit(freedom, 0.975)) * error
    p = 2 * float(special.stdtr(freedom, -abs(mean) / error))
    return Difference(mean, (mean - margin, mean + margin), p)


def mcnemar(gains: int, losses: int, images: int) -> Difference:
    """Apply McNemar's exact test to the images that only one of two methods labels correctly.

    The interval is that of Agresti and Min (2005): the Wald interval, with one half added to each
    of the four counts.

    Parameters
    ----------
    gains : int
        The number of images that only the first method labels correctly.
    losses : int
        The number of images that only the second method labels correctly.
    images : int
        The number of test images.

    Returns
    -------
    Difference
        The first method's accuracy minus the second's, in percentage points.

    Examples
    --------
    >>> difference = mcnemar(gains=6, losses=0, images=100)
    >>> difference.mean, round(difference.p, 5)
    (6.0, 0.03125)
    """
    p = min(1.0, 2 * float(special.bdtr(min(gains, losses), gains + losses, 0.5)))
    total, lead = images + 2, gains - losses
    margin = float(special.ndtri(0.975)) * math.sqrt(gains + losses + 1 - lead**2 / total)
    low, high = (max(-100, min(100, 100 * (lead + side * margin) / total)) for side in (-1, 1))
    return Difference(100 * lead / images, (low, high), p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust p-values by Holm's method, which controls the family-wise error rate.

    A None stays None, but still counts as one of the comparisons.

    Examples
    --------
    >>> holm([0.01, 0.04, None])
    [0.03, 0.08, None]
    """
    adjusted, largest = list(p_values), 0.0
    for rank, (p, k) in enumerate(sorted((p, k) for k, p in enumerate(p_values) if p is not None)):
        largest = adjusted[k] = max(largest, min(1.0, (len(p_values) - rank) * p))
    return adjusted
