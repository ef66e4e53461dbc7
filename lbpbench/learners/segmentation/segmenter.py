"""The learner that labels every pixel. docs/segmentation.md explains each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split
from lbpbench.core.features import State, select_prefix, with_prefix
from lbpbench.core.predictions import Predictions, one_object
from lbpbench.errors import UserError, error_context
from lbpbench.images.window_pooling import LocalFeatures, Part, enlarged
from lbpbench.learners.base import Examples, LearnerWrapper
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.local import Colours, LocalLearner, as_in_training, colour_state
from lbpbench.learners.segmentation.sampling import PixelSample, Rows
from lbpbench.learners.segmentation.scales import (
    Scale,
    ScaleClassifier,
    WindowGrid,
    held_out_probabilities,
)
from lbpbench.learners.segmentation.smoothing import GRID_CELL, guided_upsampling
from lbpbench.splits.validation import inner_splits

SCALES = Scale(2, 0, 1), Scale(4, 0, 1), Scale(4, 1, 2), Scale(4, 2, 4), Scale(8, 2, 4)
FOLDS = 3
THIN_RATIO = 1.2  # The finest scale is used alone if the next two are this much more ambiguous.
ERROR_WEIGHT = 0.15  # A scale's risk is its ambiguity, plus its held-out error times this.
HOPELESS = 0.07  # A scale that is more ambiguous than another by this much is not validated.
TEMPERATURE = 0.03  # A risk that is higher by this much lowers a scale's weight e times.
LEAST_WEIGHT = 0.15  # A scale with less than this share of the best scale's weight is dropped.
SPARSE_SHARE = 0.25  # With a smaller share of the pixels labelled, the others help to train.


class LabelMap(NamedTuple):
    """The class of each pixel, numbered as in the annotations. It is 0 outside the mask."""

    labels: Array
    probabilities: Array | None  # Shape (classes, rows, columns), from 0 to 255.


@dataclass(frozen=True)
class Segmenter(LearnerWrapper, LocalLearner):
    """Fits a classifier to windows of several sizes, and mixes the sizes that validate best.

    Attributes
    ----------
    window : int or None
        The side in pixels of the only window to use. By default, validation chooses.
    keeps_probabilities : bool
        Whether a map also has the probability of every class.
    """

    wrapped: Classifier
    window: int | None = None
    keeps_probabilities: bool = False

    def fit(self, training: Examples) -> State:
        sample, scales, colours = self._sample(training)
        classes = np.array(sample.classes)
        if len(classes) < 2:
            raise UserError("has labels of fewer than two classes to learn from")
        rows = Rows.concatenate([sample.by_class[label] for label in classes])
        labels = np.searchsorted(classes, rows.labels)
        # Neighbouring pixels share most of their windows, so they never lie on both sides.
        groups = rows.groups if len(np.unique(rows.groups)) >= FOLDS else rows.strokes
        folds = inner_splits(labels, groups, FOLDS)
        is_sparse = sample.counts[1:].sum() < SPARSE_SHARE * sample.counts.sum()
        spreads_of = cache(sample.spreads)

        def blocks_of(scale: Scale) -> list[Array]:
            return [rows.values[:, sample.windows.index(window)] for window in scale.windows]

        @cache
        def first_fit(scale: Scale) -> tuple[ScaleClassifier, Array, float]:
            fitted = ScaleClassifier.fit(
                self.wrapped, blocks_of(scale), labels, groups, spreads_of(scale.windows)
            )
            fitted = fitted if is_sparse else fitted.with_shares(sample.counts[classes])
            return fitted, *fitted.guesses(WindowGrid.of(grid, scale) for grid in sample.grids)

        if is_sparse and scales[0] == SCALES[0] and scales[1:]:
            # Strokes avoid boundaries, so they cannot show that a larger window blurs thin lines.
            finest, *coarser = (first_fit(scale)[2] for scale in scales[:3])
            scales = scales[:1] if np.mean(coarser) >= THIN_RATIO * finest else scales[1:]
            least = min(first_fit(scale)[2] for scale in scales)
            scales = [scale for scale in scales if first_fit(scale)[2] < least + HOPELESS]
        held_out = [
            held_out_probabilities(
                self.wrapped, blocks_of(s), labels, groups, spreads_of(s.windows), folds
            )
            for s in scales
        ]
        errors = np.array([1 - np.mean(_recalls(each, labels, folds) or [1]) for each in held_out])
        ambiguities = np.array([first_fit(scale)[2] for scale in scales])
        weights = _weights(ambiguities + (ERROR_WEIGHT if is_sparse else 1) * errors)
        recalls = _recalls(np.tensordot(weights, held_out, 1), labels, folds)
        state = {
            "classes": classes,
            "scales": np.array(scales)[weights > 0],
            "weights": weights[weights > 0],
            "recalls": np.array(recalls if len(recalls) == len(classes) else [], float),
        } | colour_state(colours)
        for number, k in enumerate(np.flatnonzero(weights).tolist()):
            fitted, guesses, _ = first_fit(scales[k])
            if is_sparse:
                grids = [WindowGrid.of(grid, scales[k]) for grid in sample.grids]
                fitted = fitted.self_trained(
                    blocks_of(scales[k]), labels, grids, guesses, spreads_of(scales[k].windows)
                )
            state |= with_prefix(f"scale {number}", fitted.state)
        return state

    def _sample(self, training: Examples) -> tuple[PixelSample, Sequence[Scale], set[Colours]]:
        """Return the pixels to learn from, the scales to try, and the images' colours."""
        sample, colours = None, set[Colours]()
        for (name, describe), group in zip(training.features.local, training.groups, strict=True):
            with error_context(name):
                features = describe()
                scales = [scale for scale in SCALES if scale.cell >= features.smallest_cell]
                if self.window:
                    scales = [Scale.near(self.window, features.smallest_cell)]
                windows = list(dict.fromkeys(w for scale in scales for w in scale.windows))
                sample = sample or PixelSample(windows)
                sample.add_image(features, int(group), len(training.groups) == 1)
            colours.add(Colours.of(features))
        assert sample
        return sample, scales, colours

    def predict_image(self, state: State, features: LocalFeatures) -> Predictions:
        features = as_in_training(state, features, {Colours.GREY, Colours.EQUAL})
        image, classes = features.image, state["classes"].astype(np.uint8)
        scales = [Scale(*row) for row in state["scales"].tolist()]
        fitted = [
            ScaleClassifier.restore(self.wrapped, select_prefix(f"scale {k}", state))
            for k in range(len(scales))
        ]
        guide_reach = max(int(state["weights"] @ [scale.side for scale in scales] / 7 + 0.3), 1)
        # A pixel depends on its windows, on their smoothing, and on the guided filter's two means.
        margin = max(2 * scale.side for scale in scales) + 2 * GRID_CELL * (guide_reach + 1)
        labels = np.empty(image.shape, np.uint8)
        levels = (
            np.empty((len(classes), *image.shape), np.uint8) if self.keeps_probabilities else None
        )

        def segment(part: Part) -> Array:
            grid = part.grid()
            weights = part.weights(GRID_CELL)
            whole = slice(0, weights.shape[0]), slice(0, weights.shape[1])
            mixed = np.zeros((*weights.shape, len(classes)), np.float32)
            for scale, each, weight in zip(scales, fitted, state["weights"].tolist(), strict=True):
                found = each.smoothed(WindowGrid.of(grid, scale), 1)
                mixed += weight * enlarged(found, scale.cell // GRID_CELL, whole)
            guide = features.standardised_grey(part.outer)
            found = guided_upsampling(mixed, weights, guide, guide_reach, part.inner)
            labels[part.box] = classes[found.argmax(axis=2)]
            if levels is not None:
                levels[:, *part.box] = np.moveaxis(255 * found.clip(0, 1) + 0.5, 2, 0)
            return np.tensordot(weights, mixed, 2)

        parts = features.parts(margin, min(scale.cell for scale in scales))
        totals = np.sum(list(features.each(segment, parts, "Segmenting")), axis=0, dtype=float)
        if image.mask is not None:
            labels *= image.mask
            if levels is not None:
                levels *= image.mask
        counts = np.sum([np.bincount(labels[p.box].ravel(), minlength=256) for p in parts], axis=0)
        scores, shares = np.zeros((2, 1, 255))
        scores[0, classes - 1], shares[0] = totals / totals.sum(), counts[1:] / counts[1:].sum()
        maps = one_object(LabelMap(labels, levels))
        return Predictions(shares.argmax(axis=1), scores, shares=shares, maps=maps)

    def choices(self, state: State) -> dict[str, Any]:
        weights = window_weights(state)
        return {} if self.window else {"window": max(weights, key=weights.__getitem__)}


def window_weights(state: State) -> dict[int, float]:
    """Return the weight of each window that a fit uses, by the window's side in pixels."""
    pairs = zip(state["scales"].tolist(), state["weights"].tolist(), strict=True)
    return {Scale(*scale).side: round(weight, 2) for scale, weight in pairs}


def held_out_accuracy(state: State) -> float | None:
    """Return the balanced accuracy in percent, or None if a class had nothing to hold out."""
    return 100 * float(state["recalls"].mean()) if len(state["recalls"]) else None


def describe_fit(state: State) -> tuple[str, str]:
    """Return a line about a fit's windows, and a line about its accuracy on held-out strokes."""
    windows = ", ".join(f"{side} ({share:.0%})" for side, share in window_weights(state).items())
    estimate = "Too few strokes to estimate the accuracy: paint two separate ones on each class."
    if (accuracy := held_out_accuracy(state)) is not None:
        estimate = (
            f"Accuracy on held-out strokes: {accuracy:.1f}%, with each class weighing the same. "
            "Expect less near boundaries."
        )
    return f"Window sizes in pixels, with their weights: {windows}", estimate


def _recalls(held_out: Array, labels: Array, folds: Sequence[Split]) -> list[float]:
    """Return the share of rightly labelled held-out pixels, for each class that has any."""
    tested = np.concatenate([np.arange(0), *(fold.test for fold in folds)])
    truths = labels[tested]
    is_right = held_out[tested].argmax(axis=1) == truths
    return [float(is_right[truths == label].mean()) for label in np.unique(truths)]


def _weights(risks: Array) -> Array:
    weights = np.exp((risks.min() - risks) / TEMPERATURE)
    weights[weights < LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())
