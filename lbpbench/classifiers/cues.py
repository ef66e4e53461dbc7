"""The default classifier: a subspace for each cue, weighed by validation. See docs/recipe.md."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from lbpbench.classifiers.base import CHOSEN, Examples
from lbpbench.classifiers.subspace import WhitenedSubspace
from lbpbench.classifiers.vectors import unit_length
from lbpbench.classifiers.weighing import cue_weights
from lbpbench.core.arrays import Array
from lbpbench.core.component import Words
from lbpbench.core.features import Features, State
from lbpbench.core.registry import plain
from lbpbench.errors import UserError, suggestion
from lbpbench.splits.validation import runs_in_order

FLOOR = 0.1
"""Added to each bin, as a share of the mean bin. The root of a rare count depends on the size."""

HALF_WEIGHT = 1000  # a view of so many pixels counts half as much as a large one


class _Rows(NamedTuple):
    vectors: Array
    images: Array  # which image each describes
    weights: Array

    def per_image(self, scores: Array) -> Array:
        starts = np.flatnonzero(np.diff(self.images, prepend=-1))
        totals = np.add.reduceat(scores * self.weights[:, None], starts)
        return np.asarray(totals / np.add.reduceat(self.weights, starts)[:, None])

    def take(self, chosen: Array) -> "_Rows":
        return _Rows(*(part[chosen] for part in self))


class WeighedCues(WhitenedSubspace):
    """`whitened-subspace` on each cue of the features, weighed by validation."""

    libraries = {"scipy.optimize": "scipy"}

    without: Words = Field((), description="Cues that may not decide, such as brightness")

    @property
    def validates(self) -> bool:
        return True

    def fit(self, training: Examples) -> State:
        features, labels = training.features, training.labels
        folds, most = _folds(training), int(features.views.max())
        held, cues = labels[folds >= 0], self._allowed(_cues(features))
        enough = len(cues) > 1 and len(np.unique(held)) > 1
        models, scores = dict[str, State](), list[Array]()
        for cue in cues:
            rows = self._rows(features, cue, most)
            length = rows.vectors.shape[1]
            if models and not np.ptp(rows.vectors, axis=0).any():
                continue  # as colour, in grey images
            mean, axes, reduced = self.reduce(rows.vectors)
            models[cue] = self.subspaces(
                mean, axes, reduced, labels[rows.images], rows.weights, length
            )
            if not enough:
                break
            scores.append(self._validate(rows._replace(vectors=reduced), labels, folds, length))
            if len(scores) == 1 and np.array_equal(scores[0].argmax(axis=1), held):
                break  # the first cue suffices
        weights, shares = cue_weights(scores, held) if scores[1:] else ([1.0], [1.0])
        state = {"views": np.array(most)}
        for (cue, model), weight, share in zip(models.items(), weights, shares, strict=True):
            if weight:
                state |= {f"{cue}: {name}": array for name, array in model.items()}
                state[f"{cue}: weight"] = np.array(weight)
                if len(cues) > 1:
                    state[f"{CHOSEN}cue {cue}"] = np.array(share)
        return state

    def score(self, state: State, features: Features) -> Array:
        total = np.zeros(())
        for cue in _cues(features):
            model = {k.partition(": ")[2]: v for k, v in state.items() if k.startswith(f"{cue}: ")}
            if model:
                rows = self._rows(features, cue, int(state["views"]))
                total = total + model["weight"] * rows.per_image(
                    self.score_vectors(model, rows.vectors)
                )
        return np.repeat(total, features.views, axis=0)

    def _allowed(self, cues: list[str]) -> list[str]:
        named = {plain(cue): cue for cue in cues if cue}
        for word in self.without:
            if plain(word) not in named:
                remedy = suggestion(word, named.values()) if named else "This descriptor has none."
                raise UserError(f"classifier.without: there is no cue {word!r}. {remedy}")
        if allowed := [cue for cue in cues if plain(cue) not in map(plain, self.without)]:
            return allowed
        raise UserError("classifier.without: no cue is left.")

    def _rows(self, features: Features, cue: str, most_views: int) -> _Rows:
        """Views coarser than any in training are like none of them, and are left out."""
        blocks = [b for b in features.blocks.values() if b.tags.get("cue", "") == cue]
        vectors, images = (
            np.hstack([b.values for b in blocks], dtype=float),
            np.arange(len(features.views)),
        )
        if self.transform == "sqrt":
            vectors += FLOOR * vectors.mean(axis=1, keepdims=True)
            vectors = unit_length(np.sqrt(vectors, out=vectors))
        if blocks[0].whole:
            return _Rows(vectors, images, np.ones(len(images)))
        images, pixels = np.repeat(images, features.views), blocks[-1].pixels
        rows = _Rows(vectors, images, pixels / (pixels + HALF_WEIGHT))
        seen = np.arange(len(images)) - features.starts[images] < most_views
        return rows if seen.all() else rows.take(seen)

    def _validate(self, rows: _Rows, labels: Array, folds: Array, length: int) -> Array:
        """The scores of the images that are in a fold, by subspaces that never met that fold."""
        scores = np.empty((len(labels), int(labels.max()) + 1))
        for fold in np.unique(folds[folds >= 0]):
            others, held = (
                rows.take((folds[rows.images] == fold) == side) for side in (False, True)
            )
            # With few images the axes span the held ones too, as they never would a test image.
            mean, axes, reduced = self.reduce(others.vectors)
            model = self.subspaces(
                mean, axes, reduced, labels[others.images], others.weights, length
            )
            scores[folds == fold] = held.per_image(self.score_vectors(model, held.vectors))
        return np.asarray(scores[folds >= 0])


def _folds(training: Examples) -> Array:
    """Groups stay whole, unless no class has a second. Copies always do."""
    folds = runs_in_order(training.labels, training.units)
    if training.families is None or folds.max() >= 0:
        return folds
    return runs_in_order(training.labels, training.families)


def _cues(features: Features) -> list[str]:
    """The first is the one to fall back on. Blocks with no tag are one cue."""
    return list(dict.fromkeys(block.tags.get("cue", "") for block in features.blocks.values()))
