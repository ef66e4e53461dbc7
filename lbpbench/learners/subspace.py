"""The nearest class subspace. docs/recipe.md gives the reason for each step."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.component import number_or_auto
from lbpbench.core.dataset import Split
from lbpbench.core.features import VALUES_PER_BATCH, State
from lbpbench.core.predictions import Predictions
from lbpbench.learners.base import Examples, HeldOut
from lbpbench.learners.reduction import Reduction, RowBatches, Rows, leading_axes, principal_axes
from lbpbench.learners.vectors import (
    TRANSFORM_HELP,
    Transform,
    VectorScorer,
    as_vectors,
    direction_gains,
    half_precision,
    unit_length,
)

RIDGES = 0.0015 * np.geomspace(1, 1e4, 1000).reshape(40, 25)
"""The ridges to try for each training vector of a class, in rising order and in rows of 25."""

USUAL_DIMENSIONS, FEWEST_DIMENSIONS, DIMENSIONS_PER_CLASS = 400, 200, 8
FAINT = 0.1  # A class drops a direction that counts less than this share of its strongest.
WIDEST = 0.3  # The share of the dimensions that a class may span.
SAFE_RESIDUAL = 0.01  # A model with smaller residuals is not rounded to half precision.
WORTH_ROUNDING = 20_000  # An array with fewer values is not rounded either.
LEAST_SHRINKAGE = 1e-10  # With less, rounding could leave the covariance without an inverse.
TIER = 1.5  # Classes whose sizes are within this ratio are fitted equally wide.

Dimensions = Annotated[
    Annotated[int, Field(ge=1, le=5000)] | Literal["auto"],
    number_or_auto("a whole number from 1 to 5,000"),
]
DIMENSIONS_HELP = (
    "The number of principal components to keep. With auto it is from 200 to 400, and grows with "
    "the number of classes and with the size of the largest class"
)


class WhitenedSubspace(VectorScorer):
    """A classifier that picks the nearest class subspace, after whitening the features.

    The features are reduced to their principal components. Whitening then shrinks the directions in
    which the images of one class differ. The class whose subspace leaves the smallest residual
    wins.
    """

    scores_reveal_novelty = True
    transform: Transform = Field("sqrt", description=TRANSFORM_HELP)
    dimensions: Dimensions = Field(USUAL_DIMENSIONS, description=f"{DIMENSIONS_HELP}.")
    shrinkage: PositiveFloat = Field(
        0.7,
        description=(
            "The amount added to the diagonal of the within-class covariance, as a "
            "multiple of its mean variance. A higher value gives less whitening."
        ),
    )

    @property
    def reads_from_disk(self) -> bool:
        return True

    def fit(self, training: Examples) -> State:
        return self.fit_and_validate(training, [])[0]

    def fit_and_validate(self, training: Examples, folds: Sequence[Split]) -> tuple[State, HeldOut]:
        features = training.features
        gains = direction_gains(training.features, self.transform)

        def rows(images: Array) -> Rows:
            part = features.take(images).in_memory()
            owners = np.repeat(images, part.views)
            return Rows(as_vectors(part, self.transform, gains), owners, np.ones(len(owners)))

        everyone = np.arange(len(training.labels))
        batches = RowBatches(rows, everyone, int(features.views.sum()), features.length)
        reduced = self.reduce(batches, training.labels)
        scores = self.fold_scores(*reduced, training.labels, folds)
        state = {"gains": gains} | self.subspaces(*reduced, training.labels)
        return state, held_out_from_scores(folds, scores)

    def compact(self, state: State) -> State:
        """Convert the large arrays to float32, and round them to half precision where that is safe.

        The rounding may move a residual by 1e-4, so it needs residuals that are far larger.
        """
        compacted = dict(state)
        for name in (name for name in state if name.endswith("least residual")):
            prefix = name.removesuffix("least residual")
            compacted[f"{prefix}kept"] = state[f"{prefix}kept"].astype(np.float32)
            for key in f"{prefix}projection", f"{prefix}directions":
                is_safe = state[name] >= SAFE_RESIDUAL and state[key].size >= WORTH_ROUNDING
                compacted[key] = (
                    half_precision(state[key]) if is_safe else state[key].astype(np.float32)
                )
        return compacted

    def score_vectors(self, state: State, vectors: Array) -> Array:
        """Return minus the logarithm of each class's residual.

        A wider class reconstructs every image better. So a narrower one is scored by its lead over
        the wider ones when those are fitted as narrowly, which leaves their own scores alone.
        """
        step = max(VALUES_PER_BATCH // len(state["directions"]), 32)
        return np.concatenate([_scores(state, batch) for batch in batches_of(vectors, step)])

    def reduce(
        self, batches: RowBatches, labels: Array, is_minor: bool = False
    ) -> tuple[Reduction, Rows]:
        """Return the rows' principal components, and the rows projected onto them.

        Under `dimensions: auto`, a minor cue gets half as many components. Every cue gets more if a
        class has many images, because a narrow subspace cannot hold all their variety.
        """
        count = self.dimensions
        if count == "auto":
            sizes = np.bincount(labels)
            count = min(max(DIMENSIONS_PER_CLASS * len(sizes), FEWEST_DIMENSIONS), USUAL_DIMENSIONS)
            count = count // 2 if is_minor else count
            count = max(count, min(int(sizes.max()), USUAL_DIMENSIONS))
        reduction = Reduction.of(batches, count)
        return reduction, reduction.applied_to(batches)

    def fold_scores(
        self, reduction: Reduction, rows: Rows, labels: Array, folds: Sequence[Split]
    ) -> list[Array]:
        """Score each fold's test images by subspaces that were fitted without those images."""
        scores = []
        for fold in folds:
            others = rows.in_batches(np.flatnonzero(np.isin(rows.images, fold.train)))
            held = rows.take(np.isin(rows.images, fold.test))
            # With few images the axes span the held ones too, as they never would a test image.
            own = reduction.refitted_to(others)
            state = self.subspaces(own, own.applied_to(others), labels)
            scores.append(held.per_image(self.score_vectors(state, held.vectors)))
        return scores

    def subspaces(self, reduction: Reduction, rows: Rows, image_labels: Array) -> State:
        """Fit the whitening and each class's subspace to the output of `reduce`."""
        labels, width = image_labels[rows.images], rows.vectors.shape[1]
        members = [np.flatnonzero(labels == k) for k in range(int(labels.max()) + 1)]
        within = sum(_scatter_in_class(rows.in_batches(own)) for own in members)
        most = USUAL_DIMENSIONS if self.dimensions == "auto" else self.dimensions
        typical = np.trace(within) / min(reduction.length, most) or 1
        shrunk = within / typical + max(self.shrinkage, LEAST_SHRINKAGE) * np.eye(width)
        whitening = np.linalg.inv(np.linalg.cholesky(shrunk)).T
        everything = rows.in_batches(np.arange(len(labels)))
        energy = sum(np.sum((part.vectors @ whitening) ** 2) for part in everything)
        whitening /= np.sqrt(energy / len(labels)) or 1
        spans = [_span(rows.in_batches(own), whitening) for own in members]
        widths, tiers = _tiers(np.minimum(list(map(len, members)), max(WIDEST * width, 1)))
        shares = [_kept(powers, widths) for powers, _ in spans]
        explained = max(own[0] @ powers for own, (powers, _) in zip(shares, spans, strict=True))
        fits = map(_without_faint, (directions for _, directions in spans), shares)
        directions, kept = zip(*fits, strict=True)
        return {
            "mean": reduction.mean,
            "projection": whitening if reduction.axes is None else reduction.axes @ whitening,
            "directions": np.concatenate(directions),
            "starts": np.cumsum([0, *map(len, directions[:-1])]),
            "kept": np.hstack(kept),
            "tiers": tiers,
            "least residual": np.array(1 - explained),  # on a class's own training vectors
        }


def held_out_from_scores(folds: Sequence[Split], scores: Sequence[Array]) -> HeldOut:
    """Return the held-out predictions of a classifier whose scores are also its logits."""
    return HeldOut.of(folds, [Predictions(each.argmax(axis=1), each, each) for each in scores])


def _scores(state: State, vectors: Array) -> Array:
    centred = (vectors - state["mean"]).astype(state["projection"].dtype, copy=False)
    embedded = _embedded(centred @ state["projection"])
    squares, tiers = embedded @ state["directions"].T, state["tiers"]
    np.square(squares, out=squares)
    by_tier = (np.add.reduceat(squares * kept, state["starts"], axis=1) for kept in state["kept"])
    scores, *narrower = (-np.log(np.maximum(1 - removed, 1e-12)) / 2 for removed in by_tier)
    for tier, own in enumerate(narrower, 1):
        shift = scores[:, tiers < tier].max(axis=1) - own[:, tiers < tier].max(axis=1)
        scores[:, tiers == tier] = own[:, tiers == tier] + shift[:, None]
    return np.asarray(scores, float)


def _scatter_in_class(batches: RowBatches) -> Array:
    """Return the weighted scatter matrix around the class's mean."""
    totals = [(part.weights @ part.vectors, part.weights.sum()) for part in batches]
    mean = sum(total for total, _ in totals) / sum(weight for _, weight in totals)
    spreads = ((part.vectors - mean) * np.sqrt(part.weights)[:, None] for part in batches)
    return np.asarray(sum(spread.T @ spread for spread in spreads))


def _embedded(rows: Array) -> Array:
    """Append a constant coordinate, and scale to unit length.

    Without the constant, two classes would centre on x and -x, which lie in the same subspace.
    """
    return unit_length(np.column_stack([rows, np.full(len(rows), 0.5, rows.dtype)]))


def _span(batches: RowBatches, whitening: Array) -> tuple[Array, Array]:
    """Return a class's mean squares along its own principal directions, and those directions."""
    weight, most = sum(part.weights.sum() for part in batches), len(whitening) + 1
    weighted = (
        _embedded(part.vectors @ whitening) * np.sqrt(part.weights / weight)[:, None]
        for part in batches
    )
    if batches.is_single:
        [rows] = weighted
        powers, directions = principal_axes(rows, most)
    else:
        powers, directions = leading_axes(np.asarray(sum(rows.T @ rows for rows in weighted)), most)
    return powers, directions.T


def _tiers(counts: Array) -> tuple[Array, Array]:
    """Return the widths at which classes are fitted, widest first, and each class's tier."""
    widths: list[float] = []
    for count in np.sort(counts):
        if not widths or count > TIER * widths[-1]:
            widths.append(count)
    return np.array(widths[::-1]), len(widths) - np.searchsorted(widths, counts, "right")


def _kept(powers: Array, widths: Array) -> Array:
    """Return the share of a vector that a ridge fit explains, for each width and direction.

    The ridge rises until the fit spans no more effective dimensions than the width.
    """

    def removed(ridges: Array) -> Array:
        return np.asarray(1 - (ridges[..., None] / (powers + ridges[..., None])) ** 2)

    # The effective dimensions fall as the ridge rises, so a coarse search tells where to look.
    is_narrow = removed(RIDGES[:, -1]).sum(axis=1) <= widths[:, None]
    near = removed(RIDGES[is_narrow.argmax(axis=1)])
    firsts = np.argmax(near.sum(axis=2) <= widths[:, None], axis=1)
    return np.asarray(near[np.arange(len(widths)), firsts])


def _without_faint(directions: Array, kept: Array) -> tuple[Array, Array]:
    """Drop the directions that hardly change a residual, which saves a model's size and time."""
    counts = kept.max(axis=0) >= FAINT * kept.max()
    return directions[counts], kept[:, counts]
