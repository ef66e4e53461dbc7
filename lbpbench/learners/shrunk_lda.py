"""Linear discriminant analysis with a shrunk covariance, the default for segmentation."""

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import Classifier


class ShrunkDiscriminant(Classifier):
    """Linear discriminant analysis with a shrunk covariance, the default for segmentation.

    The features are standardised, and their pooled covariance is mixed with a multiple of the
    identity matrix. Every class has the same weight.
    """

    libraries = {"scipy.linalg": "scipy"}
    shrinkage: float = Field(
        0.4,
        ge=0.01,
        le=1,
        description="The weight of the identity matrix in the covariance, from 0.01 to 1.",
    )

    def fit(self, training: Examples) -> State:
        rows, labels = np.hstack(_blocks(training.features), dtype=np.float32), training.row_labels
        members = np.eye(training.class_count, dtype=np.float32)[labels]
        members /= members.sum(axis=0)
        centre = rows.mean(axis=0, dtype=float).astype(np.float32)
        rows = rows - centre
        means = members.T @ rows
        residuals = (rows - means[labels]) * np.sqrt(members.sum(axis=1) / len(means))[:, None]
        within = np.einsum("ij,ij->j", residuals, residuals)
        spread = np.sqrt(within + means.var(axis=0))
        if training.spreads is not None:
            # A feature that is steady on the strokes, but not elsewhere, must not be magnified.
            spread = np.maximum(spread, training.spreads)
        # A feature that varies only by rounding gets no weight.
        scale = 1 / np.where(spread > 1e-5 * abs(centre), spread, np.inf)
        sphere = self.shrinkage * max(float(np.mean(within * scale**2)), 1e-4)
        residuals *= scale * np.float32(np.sqrt(1 - self.shrinkage))
        normals = scale[:, None] * _solve(residuals, sphere, (means * scale).T)
        offsets = -np.sum((centre + means / 2) * normals.T, axis=1)
        return {"normals": normals.astype(np.float32), "offsets": offsets.astype(np.float32)}

    def score(self, state: State, features: Features) -> Array:
        blocks = _blocks(features)
        normals = np.split(state["normals"], np.cumsum([block.shape[1] for block in blocks])[:-1])
        return np.asarray(sum(map(np.matmul, blocks, normals)) + state["offsets"])

    def logits(self, state: State, features: Features) -> Array:
        return self.score(state, features)

    def check_features(self, features: Features) -> None:
        """Accept any features, without the pass that looks for negative values."""

    @property
    def needs_histograms(self) -> bool:
        return False


def _blocks(features: Features) -> list[Array]:
    by_view = features.by_view() if features.views.max() > 1 else features.blocks
    return [np.asarray(block.values) for block in by_view.values()]


def _solve(rows: Array, ridge: float, targets: Array) -> Array:
    """Solve (rows' rows + ridge I) x = targets, by Woodbury's identity if the rows are few."""
    from scipy import linalg

    has_few_rows = len(rows) < rows.shape[1]
    products = rows @ rows.T if has_few_rows else rows.T @ rows
    products[np.diag_indices_from(products)] += ridge
    factor = linalg.cho_factor(products, check_finite=False)
    if not has_few_rows:
        return np.asarray(linalg.cho_solve(factor, targets))
    return np.asarray((targets - rows.T @ linalg.cho_solve(factor, rows @ targets)) / ridge)
