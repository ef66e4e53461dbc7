"""Comparing methods across datasets by their ranks (Demšar 2006; Benavoli et al. 2016)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import stats

from lbpbench.core.arrays import Array
from lbpbench.results.statistics import LEVEL, holm


@dataclass(frozen=True)
class Pair:
    """The comparison of two methods across datasets.

    Attributes
    ----------
    first, second : int
        The indices of the methods. The first has the better mean rank.
    wins, ties, losses : int
        The numbers of datasets on which the first method is better, equal and worse.
    p : float
        The two-sided p-value of Wilcoxon's signed-rank test.
    adjusted : float
        The p-value after Holm's correction.
    differs : bool
        Whether both `adjusted` and the p-value of Friedman's test are below `LEVEL`.
    """

    first: int
    second: int
    wins: int
    ties: int
    losses: int
    p: float
    adjusted: float
    differs: bool


@dataclass(frozen=True)
class Ranking:
    """The ranks of several methods on several datasets, and the tests of their differences.

    Attributes
    ----------
    figures : ndarray of shape (datasets, methods)
        The scores. A higher score is better.

    Examples
    --------
    >>> ranking = Ranking(np.array([[80.0, 90.0], [70.0, 70.0]]))
    >>> ranking.means.tolist(), ranking.order
    ([1.75, 1.25], [1, 0])
    """

    figures: Array

    @cached_property
    def ranks(self) -> Array:
        """The rank of each method on each dataset, from 1 for the best.

        Scores that are equal up to rounding error share their average rank.
        """
        return np.asarray(
            stats.rankdata(-_without_rounding_error(self.figures, self.figures), axis=1)
        )

    @cached_property
    def means(self) -> Array:
        """The mean rank of each method over the datasets."""
        return np.asarray(self.ranks.mean(axis=0))

    @cached_property
    def order(self) -> list[int]:
        """The indices of the methods, from the best mean rank to the worst."""
        return list(np.argsort(self.means, kind="stable").tolist())

    @cached_property
    def friedman(self) -> tuple[float, float]:
        """Friedman's statistic, corrected for ties, and its p-value (chi-square approximation)."""
        count, methods = self.ranks.shape
        middle = (methods + 1) / 2
        between = count**2 * np.sum((self.means - middle) ** 2)
        statistic = float((methods - 1) * between / (np.sum((self.ranks - middle) ** 2) or 1))
        return statistic, float(stats.chi2.sf(statistic, methods - 1))

    def pairs(self, among: Sequence[int] = ()) -> list[Pair]:
        """Compare pairs of methods by Wilcoxon's signed-rank test, with Holm's correction.

        By default, every pair is tested. If `among` lists some methods, only the pairs that include
        at least one of those methods are tested.
        """
        chosen = [pair for pair in combinations(self.order, 2) if not among or {*pair} & {*among}]
        leads = [
            _without_rounding_error(self.figures[:, [i]] - self.figures[:, [j]], self.figures)[:, 0]
            for i, j in chosen
        ]
        p_values = [_wilcoxon(lead) for lead in leads]
        found = []
        for pair, lead, p, adjusted in zip(chosen, leads, p_values, holm(p_values), strict=True):
            assert adjusted is not None
            wins, ties, losses = (int(np.sum(np.sign(lead) == sign)) for sign in (1, 0, -1))
            differs = adjusted < LEVEL and self.friedman[1] < LEVEL
            found.append(Pair(*pair, wins, ties, losses, p, adjusted, differs))
        return found

    def cliques(self) -> list[tuple[int, int]]:
        """Return the maximal stretches of `order` in which no two methods differ significantly.

        Each stretch is given by its first and its last position in `order`.
        """
        differing = {(pair.first, pair.second) for pair in self.pairs() if pair.differs}
        runs: list[tuple[int, int]] = []
        for start in range(len(self.order)):
            end = start
            while end + 1 < len(self.order) and differing.isdisjoint(
                (method, self.order[end + 1]) for method in self.order[start : end + 1]
            ):
                end += 1
            if end > start and not (runs and runs[-1][1] >= end):
                runs.append((start, end))
        return runs


def _wilcoxon(leads: Array) -> float:
    """Return the p-value of Wilcoxon's signed-rank test, without the datasets that are tied."""
    leads = leads[leads != 0]
    return float(stats.wilcoxon(leads).pvalue) if len(leads) > 1 else 1.0


def datasets_needed(pairs: int) -> int:
    """Return the fewest datasets on which one of this many pairs could differ significantly.

    On n datasets, even a method that always wins gets p = 2 / 2^n. Holm's correction multiplies
    that p-value by the number of pairs.

    Examples
    --------
    >>> datasets_needed(1), datasets_needed(45)
    (6, 11)
    """
    return math.floor(math.log2(2 * pairs / LEVEL)) + 1


def _without_rounding_error(values: Array, scores: Array) -> Array:
    """Round each dataset's row to eleven digits of its largest score, whatever the units."""
    sizes = abs(scores).max(axis=1)
    places = 10 - np.floor(np.log10(np.where(sizes > 0, sizes, 1))).astype(int)
    return np.array([row.round(place) for row, place in zip(values, places, strict=True)])
