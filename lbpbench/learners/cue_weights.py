"""Deciding how much each cue counts, from the scores that it gave to held-out images."""

from collections.abc import Sequence

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Features
from lbpbench.core.registry import normalised_name
from lbpbench.errors import UserError, suggestion
from lbpbench.learners.calibration import softmax

MOST_IMAGES = 3000  # The weights are fitted to at most this many held-out images.
TRUSTED, DOUBTED = 0.7, 20  # The penalty on a cue's weight, times the number of images.
LEAST_PENALTY = 0.002  # Every cue gets this too, since no fold shows how new images differ.
LEAD = 0.2
"""The best cue is trusted if it beats the first by this much, or by a third if it never errs."""
LAG = 0.1  # A member of a join is trusted unless another is this much more accurate.

NEGLIGIBLE = 0.02  # A cue with a smaller share of the total weight is left out.

WITHOUT_HELP = "The names of the cues to leave out, such as brightness."


def allowed_cues(features: Features, without: Sequence[str], kind: str) -> list[str]:
    """Return the cues of the features, less those that a learner's `without` parameter names."""
    named = {normalised_name(cue): cue for cue in features.cues if cue}
    for word in without:
        if normalised_name(word) not in named:
            remedy = suggestion(word, named.values()) if named else "This descriptor has none."
            raise UserError(f"{kind}.without: there is no cue {word!r}. {remedy}")
    excluded = set(map(normalised_name, without))
    if allowed := [cue for cue in features.cues if normalised_name(cue) not in excluded]:
        return allowed
    raise UserError(f"{kind}.without: no cue is left.")


def cue_weights(
    by_cue: Sequence[Array], labels: Array, is_direct: Array, is_lead: Array
) -> tuple[list[float], list[float]]:
    """Return the factor on each cue's scores, and each cue's share of the decision.

    The weights minimise the log loss, in which all classes count alike, plus a penalty on their
    squares. With fewer images the penalty is higher, which leaves more to the first cue.
    A direct cue looks for one thing, such as a hole, and can hardly fit the labels by chance. It
    is trusted as soon as it is as accurate as the first cue. In a join, the first cues of the best
    members take the place of the first cue, whatever the members' order.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    every = len(labels) // MOST_IMAGES + 1
    # A class that was never held out can only be a wrong answer here, and would skew the weights.
    held, labels = np.unique(labels, return_inverse=True)
    scores = np.stack([each[::every, held] for each in by_cue], axis=2)
    labels = labels[::every]
    scores -= scores.mean(axis=1, keepdims=True)
    spreads = np.maximum(scores.std(axis=(0, 1)), 1e-9)
    scores /= spreads
    counts = np.bincount(labels)
    image_weights = 1 / counts[labels] / np.count_nonzero(counts)
    right = scores[np.arange(len(labels)), labels]
    accuracies = image_weights @ (scores.argmax(axis=1) == labels[:, None])
    lead = LEAD / 3 if np.isclose(accuracies.max(), 1) else LEAD
    trusted = (accuracies == accuracies.max()) & (accuracies > accuracies[0] + lead)
    trusted |= is_direct & (accuracies >= accuracies[0])
    leads = np.flatnonzero(is_lead) if is_lead.any() else np.array([0])
    trusted[leads] = accuracies[leads] >= accuracies[leads].max() - LAG
    penalties = np.where(trusted, TRUSTED, DOUBTED) / len(labels) + LEAST_PENALTY

    def loss(weights: Array) -> tuple[float, Array]:
        totals = scores @ weights
        losses = logsumexp(totals, axis=1) - right @ weights
        expected = np.einsum("ik,ikc->ic", softmax(totals), scores)
        gradient = image_weights @ (expected - right) + 2 * penalties * weights
        return float(image_weights @ losses + penalties @ weights**2), gradient

    start = np.full(len(by_cue), 0.5)
    weights = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(start)).x
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    if not weights.any():
        weights[0] = 1
    shares = weights / weights.sum()
    # On the first cue's own scale, so that a score means the same however many cues there are.
    return (shares * spreads[0] / spreads).tolist(), shares.tolist()
