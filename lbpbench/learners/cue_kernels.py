"""The default regressor: kernel ridge regression, with a kernel for each cue."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.component import Words
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State, select_prefix, with_prefix
from lbpbench.core.predictions import Predictions
from lbpbench.learners.base import CHOSEN, Examples, HeldOut
from lbpbench.learners.cue_weights import NEGLIGIBLE, WITHOUT_HELP, allowed_cues
from lbpbench.learners.reduction import leading_axes
from lbpbench.learners.regressors import (
    ROWS_PER_BATCH,
    Regressor,
    fit_layout,
    image_vectors,
    squared_distances,
)
from lbpbench.learners.ridge import RidgeProblem

LANDMARKS, WEIGHING_LANDMARKS = 500, 200
"""Each image is compared with at most so many training images: in the fit, and to weigh a cue."""

WIDTHS = 0.5, 2, 8  # The Gaussian kernels' widths, in mean squared distances.


class CueKernels(Regressor):
    """The default regressor, which is kernel ridge regression with a kernel for each cue.

    A cue is one kind of feature, such as texture, colour or brightness. Validation on the training
    images sets the weights of the cues and the penalty.
    """

    without: Words = Field((), description=WITHOUT_HELP)

    def fit(self, training: Examples) -> State:
        return self.fit_and_validate(training, [])[0]

    def fit_and_validate(self, training: Examples, folds: Sequence[Split]) -> tuple[State, HeldOut]:
        """Share the distances among the folds, since the distances do not depend on targets."""
        features, everyone = training.features, np.arange(len(training.targets))
        landmarks = np.random.default_rng(0).permutation(everyone)[:LANDMARKS]
        cues, states = allowed_cues(features, self.without, self.kind), []
        distances = np.empty((len(cues), len(everyone), len(landmarks)))
        for k, own in enumerate(map(features.of_cue, cues)):
            layout = fit_layout(own, self.transform)
            vectors = image_vectors(layout, own.take(landmarks))
            unit = 2 * vectors.var(axis=0).sum() if np.ptp(vectors, axis=0).any() else np.inf
            states.append(layout | {"landmarks": vectors, "unit": np.array(unit)})
            for images in own.batches(ROWS_PER_BATCH):
                distances[k, images] = _distances(states[k], own.take(images))
        by_cue, predictions = [_weighing_vectors(own, landmarks) for own in distances], []
        for fold in folds:
            weights = _cue_weights(by_cue, training, fold.train)
            fitted = _fit(distances, weights, landmarks, training, fold.train)
            predictions.append(Predictions(_values(fitted, distances[:, fold.test], weights)))
        weights = _cue_weights(by_cue, training, everyone)
        state = _fit(distances, weights, landmarks, training, everyone)
        for k in np.flatnonzero(weights).tolist():
            state |= with_prefix(cues[k], states[k] | {"weight": np.array(weights[k])})
            if len(cues) > 1:
                state[f"{CHOSEN}cue {cues[k]}"] = np.array(weights[k])
        return state, HeldOut.of(folds, predictions)

    def predict_values(self, state: State, features: Features) -> Array:
        used = {cue: own for cue in features.cues if (own := select_prefix(cue, state))}
        distances = np.array([_distances(own, features.of_cue(cue)) for cue, own in used.items()])
        return _values(state, distances, np.array([own["weight"] for own in used.values()]))


def _distances(state: State, features: Features) -> Array:
    """Return one cue's squared distances to the landmarks, whose own mean distance is 1."""
    vectors = image_vectors(state, features)
    return np.asarray(squared_distances(vectors, state["landmarks"]) / state["unit"])


def _kernels(distances: Array, weights: Array) -> Iterator[Array]:
    """Yield the sum of the cues' kernels at each width, and a product that lets cues interact."""
    used, mixed = np.flatnonzero(weights), np.tensordot(weights, distances, 1)
    for width in WIDTHS:
        yield np.asarray(sum(weights[k] * np.exp(distances[k] / -width) for k in used))
        yield np.exp(mixed / -width)


def _values(state: State, distances: Array, weights: Array) -> Array:
    pairs = zip(_kernels(distances, weights), state["duals"], strict=True)
    return np.asarray(state["intercept"] + sum(kernel @ duals for kernel, duals in pairs))


def _feature_map(among_landmarks: Array) -> Array:
    """Return Nyström's projection, after which ridge regression is kernel ridge regression."""
    powers, axes = leading_axes(among_landmarks, len(among_landmarks))
    return np.asarray(axes / np.sqrt(powers))


def _weighing_vectors(distances: Array, landmarks: Array) -> Array | None:
    """Return one cue's vectors under a single kernel, or None if the cue never varies."""
    few = landmarks[:WEIGHING_LANDMARKS]
    kernel = np.exp(-distances[:, : len(few)] / WIDTHS[1])
    return np.asarray(kernel @ _feature_map(kernel[few])) if np.ptp(kernel) else None


def _cue_weights(by_cue: Sequence[Array | None], training: Examples, images: Array) -> Array:
    """Weigh each cue by its signal-to-noise ratio, R² / (1 - R²), on held-out images."""

    def ratio(vectors: Array) -> float:
        problem = RidgeProblem.of(vectors[images], training.targets[images])
        error = float(problem.validate(training.groups[images])[1].min())
        return max(1 / max(error, 1e-6) - 1, 1e-3)

    ratios = [0 if vectors is None else ratio(vectors) for vectors in by_cue]
    weights = np.array(ratios) if any(ratios) else np.eye(len(ratios))[0]
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    return np.asarray(weights / weights.sum())


def _fit(
    distances: Array, weights: Array, landmarks: Array, training: Examples, images: Array
) -> State:
    """Fit to some images, and return a mean over kernels and penalties.

    Each fit counts by its likelihood on held-out images, raised to 1/4 so that close rivals share.
    """
    duals, intercepts, errors = [], [], []
    for kernel in _kernels(distances, weights):
        vectors = kernel[images] @ (projection := _feature_map(kernel[landmarks]))
        problem = RidgeProblem.of(vectors, training.targets[images])
        penalties, own_errors = problem.validate(training.groups[images])
        coefficients, own_intercepts = problem.solve(penalties)
        duals.append(projection @ coefficients)
        intercepts.append(own_intercepts)
        errors.append(own_errors + 1e-12)
    shares = (np.min(errors) / np.array(errors)) ** (len(images) / 8)
    shares /= shares.sum()
    mean_duals = np.einsum("klp,kp->kl", duals, shares)
    return {"duals": mean_duals, "intercept": np.array(np.sum(shares * intercepts))}
