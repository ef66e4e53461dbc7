"""What lies behind one prediction: the nearest training images, and each cue's part in it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features, State, select_prefix
from lbpbench.core.predictions import CUE
from lbpbench.learners.calibration import Calibration, is_calibrated
from lbpbench.learners.classifier import ROWS_PER_BATCH, Classifier
from lbpbench.learners.pairwise import PairwiseClassifier
from lbpbench.learners.subspace import WhitenedSubspace
from lbpbench.learners.vectors import as_vectors, floored_square_roots
from lbpbench.learners.weighed_cues import WeighedCues
from lbpbench.pipeline.fitting import FittedPipeline


class CueLeads(NamedTuple):
    """By how much each cue puts one class ahead of another. The leads add up to the model's."""

    by_cue: dict[str, float]
    are_log_odds: bool  # Without probabilities, the leads are in the classifier's own scores.


def cue_leads(fitted: FittedPipeline, image: Features, first: int, second: int) -> CueLeads | None:
    """Divide the lead of one class over another among the cues.

    Parameters
    ----------
    fitted : FittedPipeline
        A model's pipeline.
    image : Features
        The features of one image.
    first, second : int
        The numbers of the two classes.

    Returns
    -------
    CueLeads or None
        None if the classifier does not add up a score for each cue, or if no cue has a name.
    """
    classifier, state = _classifier(fitted)
    if not isinstance(classifier, WeighedCues) or not any(image.cues):
        return None
    factor, has_probabilities = 1.0, is_calibrated(fitted.learner_state)
    if has_probabilities:
        factor = Calibration.stored_in(fitted.learner_state).inverse_temperature
    leads = {}
    for cue in _cue_shares(fitted, image):
        [scores] = classifier.predict(state, image.of_cue(cue)).arrays["scores"]
        leads[cue] = float(factor * (scores[first] - scores[second]))
    return CueLeads(leads, has_probabilities)


def training_distances(fitted: FittedPipeline, image: Features, training: Features) -> Array:
    """Return the distance from one image to each training image.

    A nearest-neighbour classifier has a distance of its own. A subspace classifier's is Euclidean
    in its whitened space, and is averaged over any cues by their shares of the decision. For any
    other classifier it is Euclidean between the features' square roots.

    Parameters
    ----------
    fitted : FittedPipeline
        A model's pipeline.
    image, training : Features
        The features of the image, and those of the training images.

    Returns
    -------
    ndarray of shape (training images,)
        The distances.
    """
    classifier, state = _classifier(fitted)
    if isinstance(classifier, PairwiseClassifier):
        return np.asarray(image.mean_over_views(classifier.distances_to(training)(image))[0])
    if not isinstance(classifier, WeighedCues):
        return _relative_distances(partial(_points, classifier, state), image, training)
    shares = _cue_shares(fitted, image)
    by_cue = [
        _relative_distances(partial(_cue_points, classifier, state, cue), image, training)
        for cue in shares
    ]
    return np.asarray(np.average(by_cue, axis=0, weights=list(shares.values())))


def _classifier(fitted: FittedPipeline) -> tuple[Classifier, State]:
    classifier = fitted.pipeline.learner.base
    assert isinstance(classifier, Classifier)
    return classifier, select_prefix(classifier.kind, fitted.learner_state)


def _cue_shares(fitted: FittedPipeline, image: Features) -> dict[str, float]:
    """Return each used cue's share of the decision. A classifier of one cue records none."""
    classifier, state = _classifier(fitted)
    used, choices = classifier.used_cues(state) or (), fitted.choices
    return {cue: choices.get(f"{CUE}{cue}", 1.0) for cue in image.cues if cue in used}


def _cue_points(classifier: WeighedCues, state: State, cue: str, features: Features) -> Array:
    rows = classifier.cue_rows(features.of_cue(cue), int(state["views"]))
    return np.asarray(rows.per_image(rows.vectors) @ select_prefix(cue, state)["projection"])


def _points(classifier: Classifier, state: State, features: Features) -> Array:
    if not isinstance(classifier, WhitenedSubspace):
        return features.mean_over_views(floored_square_roots(features.matrix()))
    vectors = as_vectors(features, classifier.transform, state["gains"])
    return np.asarray(features.mean_over_views(vectors) @ state["projection"])


def _relative_distances(
    points_of: Callable[[Features], Array], image: Features, training: Features
) -> Array:
    """Return the Euclidean distances in units of their median. `points_of` places each image."""
    point = points_of(image)
    batches = (training.take(images).in_memory() for images in training.batches(ROWS_PER_BATCH))
    distances = np.concatenate([np.linalg.norm(points_of(b) - point, axis=1) for b in batches])
    return np.asarray(distances / (np.median(distances) or distances.max() or 1))
