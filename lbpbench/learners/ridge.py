"""Ridge regression at many penalties, from one eigendecomposition."""

from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.learners.reduction import principal_axes
from lbpbench.splits.validation import inner_splits

PENALTIES = np.geomspace(1e3, 1e-5, 17)
"""The penalties that validation tries, as multiples of the vectors' total variance."""


class RidgeProblem(NamedTuple):
    """Some vectors and their targets, with the vectors' principal axes.

    Examples
    --------
    >>> problem = RidgeProblem.of(np.array([[0.0], [2.0]]), np.array([1.0, 5.0]))
    >>> problem.solve(np.array([0.0, 2.0]))
    (array([[2., 1.]]), array([1., 2.]))
    """

    mean: Array
    centred: Array
    targets: Array
    powers: Array  # The sum of squares along each axis.
    axes: Array

    @classmethod
    def of(cls, vectors: Array, targets: Array) -> "RidgeProblem":
        """Centre and decompose the vectors."""
        centred = vectors - (mean := vectors.mean(axis=0))
        return cls(mean, centred, targets, *principal_axes(centred, vectors.shape[1]))

    def solve(self, penalties: Array) -> tuple[Array, Array]:
        """Return the coefficients, with a column for each penalty, and the intercepts."""
        projected = self.axes.T @ (self.centred.T @ (self.targets - self.targets.mean()))
        coefficients = self.axes @ (projected[:, None] / (self.powers[:, None] + penalties))
        return coefficients, self.targets.mean() - self.mean @ coefficients

    def validate(self, groups: Array) -> tuple[Array, Array]:
        """Return the penalties to try, and the share of the targets' variance that each leaves.

        The five folds keep groups together. A single group cannot be validated, and gets one
        penalty.
        """
        penalties = PENALTIES * self.centred.var(axis=0).sum()
        if not (folds := inner_splits(np.zeros(len(groups), int), groups)):
            return penalties[[len(penalties) // 2]], np.ones(1)
        are_small = 2 * max(len(fold.test) for fold in folds) <= len(self.powers)
        held_out = self._errors_in_closed_form if are_small else self._errors_of_new_fits
        errors = np.concatenate(held_out(folds, penalties))
        return penalties, np.square(errors).mean(axis=0) / (self.targets.var() or 1)

    def _errors_of_new_fits(self, folds: list[Split], penalties: Array) -> list[Array]:
        """Return each fold's errors of shape (images, penalties), from a fit to the other folds."""
        errors = []
        for fold in folds:
            others = RidgeProblem.of(self.centred[fold.train], self.targets[fold.train])
            coefficients, intercepts = others.solve(penalties)
            predicted = self.centred[fold.test] @ coefficients + intercepts
            errors.append(self.targets[fold.test, None] - predicted)
        return errors

    def _errors_in_closed_form(self, folds: list[Split], penalties: Array) -> list[Array]:
        """Return the same errors without new fits, which is quicker while the folds are small.

        If the fit to all images has the hat matrix H and the residuals r, then the errors of a
        held-out fold F are (I - H_FF)^-1 r_F.
        """
        coordinates = self.centred @ self.axes
        gains = 1 / (self.powers + penalties[:, None])
        gaps = self.targets - self.targets.mean()
        residuals = gaps - (gains * (gaps @ coordinates)) @ coordinates.T
        errors = []
        for fold in folds:
            own = coordinates[fold.test]
            hats = (own * gains[:, None]) @ own.T + 1 / len(gaps)
            solved = np.linalg.solve(np.eye(len(own)) - hats, residuals[:, fold.test, None])
            errors.append(solved[:, :, 0].T)
        return errors
