"""The default classifier: a subspace for each cue, weighed by validation. See docs/recipe.md."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.component import Words
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State, select_prefix, with_prefix
from lbpbench.learners.base import CHOSEN, Examples, HeldOut
from lbpbench.learners.cue_weights import WITHOUT_HELP, allowed_cues, cue_weights
from lbpbench.learners.reduction import Reduction, RowBatches, Rows
from lbpbench.learners.subspace import (
    DIMENSIONS_HELP,
    Dimensions,
    WhitenedSubspace,
    held_out_from_scores,
)
from lbpbench.learners.vectors import BIN_FLOOR, square_roots
from lbpbench.splits.validation import contiguous_folds

MOST_WEIGHED, FEWEST_WEIGHED = 6000, 30
"""The cues are weighed on a sample of about 6,000 images, which keeps 30 or more of each class."""

HALF_WEIGHT = 1000  # A view of this many pixels counts half as much as a large one.


class WeighedCues(WhitenedSubspace):
    """The default classifier, which fits `whitened-subspace` to each cue and weighs the cues.

    A cue is one kind of feature, such as texture, colour or brightness. Validation on the training
    images sets the weights, and a cue that does not help is left out.
    """

    libraries = {"scipy.optimize": "scipy"}

    dimensions: Dimensions = Field(
        "auto", description=f"{DIMENSIONS_HELP}. Cues after the first may get half as many."
    )
    without: Words = Field((), description=WITHOUT_HELP)

    def fit_and_validate(self, training: Examples, folds: Sequence[Split]) -> tuple[State, HeldOut]:
        """Use the same cue weights in every fold, so that the folds' scores are on one scale."""
        features, labels = training.features, training.labels
        most, cues = int(features.views.max()), allowed_cues(features, self.without, self.kind)
        state, totals = {"views": np.array(most)}, [np.zeros(())] * len(folds)
        sample = _sample(training)
        # In a join, the first cue of each member leads. The cues that do not lead are minor.
        leads = {block.role.cue for block in features.blocks.values() if block.role.is_lead}
        minor = set(cues[1:]) - leads
        for cue, reduction, weight, share in self._weighed(sample, cues, leads, minor):
            if sample is training:
                rows = reduction.applied_to(self._batches(features, cue))
            else:
                reduction, rows = self.reduce(
                    self._batches(features, cue), training.labels, cue in minor
                )
            fitted = self.subspaces(reduction, rows, labels) | {"weight": np.array(weight)}
            state |= with_prefix(cue, fitted)
            if len(cues) > 1:
                state[f"{CHOSEN}cue {cue}"] = np.array(share)
            parts = self.fold_scores(reduction, rows, labels, folds)
            totals = [total + weight * more for total, more in zip(totals, parts, strict=True)]
            del rows  # Free the memory before the next cue's rows are made.
        return state, held_out_from_scores(folds, totals)

    def _weighed(
        self, training: Examples, cues: list[str], leads: set[str], minor: set[str]
    ) -> list[tuple[str, Reduction, float, float]]:
        """Return the cues that count, each with its reduction, weight and share of the decision."""
        features, folds = training.features, _folds(training)
        held = training.labels[[image for fold in folds for image in fold.test]]
        reductions, scores = dict[str, Reduction](), list[Array]()
        direct = {b.role.cue for b in features.blocks.values() if b.role.is_direct}
        first_suffices = False
        for cue in cues:
            if first_suffices and cue not in direct | leads:
                continue
            described = self._batches(features, cue)
            if reductions and not _varies(described):
                continue  # Colour does not vary in grey images, for example.
            reductions[cue], rows = self.reduce(described, training.labels, cue in minor)
            if len(cues) == 1 or len(np.unique(held)) < 2:
                first_suffices, direct = True, set()  # Nothing can be validated.
                continue
            parts = self.fold_scores(reductions[cue], rows, training.labels, folds)
            scores.append(np.concatenate(parts))
            first_suffices = np.array_equal(scores[0].argmax(axis=1), held)
        weights = shares = [1 / len(reductions)] * len(reductions)
        if scores[1:]:
            kinds = (np.array([cue in kind for cue in reductions]) for kind in (direct, leads))
            weights, shares = cue_weights(scores, held, *kinds)
        found = zip(reductions, reductions.values(), weights, shares, strict=True)
        return [
            (cue, reduction, weight, share) for cue, reduction, weight, share in found if weight
        ]

    def score(self, state: State, features: Features) -> Array:
        total = np.zeros(())
        for cue in features.cues:
            if model := select_prefix(cue, state):
                rows = self.cue_rows(features.of_cue(cue), int(state["views"]))
                scores = rows.per_image(self.score_vectors(model, rows.vectors))
                total = total + model["weight"] * scores
        return np.repeat(total, features.views, axis=0)

    def used_cues(self, state: State) -> set[str]:
        return {name.removesuffix(": weight") for name in state if name.endswith(": weight")}

    def _batches(self, features: Features, cue: str) -> RowBatches:
        own, most = features.of_cue(cue), int(features.views.max())

        def rows(images: Array) -> Rows:
            found = self.cue_rows(own.take(images), most)
            return found._replace(images=images[found.images])

        count = len(next(iter(own.blocks.values())).values)
        return RowBatches(rows, np.arange(len(features.views)), count, own.length)

    def cue_rows(self, features: Features, most_views: int) -> Rows:
        """Return one cue's rows, without the views that are coarser than any in training."""
        blocks = list(features.blocks.values())
        vectors = np.hstack([b.values for b in blocks], dtype=float)
        images = np.arange(len(features.views))
        if self.transform == "sqrt":
            if not blocks[0].role.is_signed:
                vectors += BIN_FLOOR * vectors.mean(axis=1, keepdims=True)
            vectors = square_roots(vectors)
        if blocks[0].per_image:
            return Rows(vectors, images, np.ones(len(images)))
        images, pixels = np.repeat(images, features.views), blocks[-1].pixels
        rows = Rows(vectors, images, pixels / (pixels + HALF_WEIGHT))
        seen = np.arange(len(images)) - features.starts[images] < most_views
        return rows if seen.all() else rows.take(seen)


def _sample(training: Examples) -> Examples:
    """Return enough images to weigh the cues: a spread of each class, or all of a small one."""
    step, labels = -(-len(training.labels) // MOST_WEIGHED), training.labels
    if step == 1:
        return training
    classes = (np.flatnonzero(labels == k) for k in range(training.class_count))
    spreads = [own[:: np.clip(len(own) // FEWEST_WEIGHED, 1, step)] for own in classes]
    return training.take(np.sort(np.concatenate(spreads)))


def _varies(parts: RowBatches) -> bool:
    first = parts.make(parts.items[:1]).vectors[0]
    return any((part.vectors != first).any() for part in parts)


def _folds(training: Examples) -> list[Split]:
    """Keep duplicates in one fold, and each group too unless no class has two groups."""
    folds = contiguous_folds(training.labels, training.groups)
    if folds or training.duplicate_groups is None:
        return folds
    return contiguous_folds(training.labels, training.duplicate_groups)
