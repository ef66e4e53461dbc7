"""The predictions of a learner, and the keys under which a fit records its choices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lbpbench.core.arrays import Array

UNCONVERGED = "unconverged"
"""Among a fit's choices, this key says that the solver was stopped at its limit of steps."""

SUSPECTS, NOTE = "suspects", "note"
"""Keys among a fit's choices: the training images that seem defective, and a note to print."""

KEPT_SUSPECTS = "kept suspects"
"""The key for images that seem defective, but were too many to leave out of training."""

CUE = "cue "
"""Among a fit's choices, a key with this prefix gives one cue's share of the decision."""

DETAILS = ("unknown", "low", "high", "confusions", "alarms", "defect_log_odds", "unmarked")
"""The fields of `Predictions` that a stored result keeps under `details`."""


@dataclass(frozen=True)
class Predictions:
    """The predictions for some images, in the same form from the learner to the stored result.

    Every array but those in `totals` has a row for each image. A learner fills the fields that it
    can, and leaves the others None.

    Attributes
    ----------
    values : ndarray of shape (images,)
        The predicted targets, which are class numbers or the numbers of a regression.
    scores : ndarray of shape (images, classes) or None
        A classifier's own scores. The highest score wins.
    logits : ndarray of shape (images, classes) or None
        The scores on a scale on which a difference acts as log odds.
    probabilities : ndarray of shape (images, classes) or None
        The calibrated probability of each class.
    confidence : ndarray of shape (images,) or None
        The probability that each predicted class is right.
    unknown : ndarray of shape (images,) or None
        The reason for calling each image unknown, or an empty string if it is known.
    low, high : ndarray of shape (images,) or None
        In regression, the ends of each 95% prediction interval.
    average_precisions : ndarray of shape (images,) or None
        In retrieval, the average precision of each query.
    shares : ndarray of shape (images, 255) or None
        In segmentation, the share of the area that each class covers.
    confusions : ndarray of shape (images, classes, classes) or None
        In a test of segmentation, the number of pixels of each true and each predicted class.
    alarms : ndarray of bool, of shape (images,), or None
        Whether each image is beyond the threshold for an anomaly or for a defect.
    defect_log_odds : ndarray of shape (images,) or None
        If some classes are normal, the calibrated log odds that each image is of another class.
    unmarked : ndarray of bool, of shape (images,), or None
        In a test of anomaly detection, whether each image is defective and has no marked pixel.
    maps : ndarray of objects, of shape (images,), or None
        In segmentation and anomaly detection, each image's map of predictions.
    previews : ndarray of objects, of shape (images,), or None
        In a test, a small copy of each map and of its annotation, for the report.
    totals : dict of str to ndarray
        Counts that are summed over the images, because they are too large to keep for each.

    Examples
    --------
    >>> first = Predictions(np.array([0, 2]), confidence=np.array([0.9, 0.6]))
    >>> second = Predictions(np.array([1]), confidence=np.array([0.8]))
    >>> Predictions.concatenate([first, second]).take(np.array([2, 0])).values
    array([1, 0])
    """

    values: Array
    scores: Array | None = None
    logits: Array | None = None
    probabilities: Array | None = None
    confidence: Array | None = None
    unknown: Array | None = None
    low: Array | None = None
    high: Array | None = None
    average_precisions: Array | None = None
    shares: Array | None = None
    confusions: Array | None = None
    alarms: Array | None = None
    defect_log_odds: Array | None = None
    unmarked: Array | None = None
    maps: Array | None = None
    previews: Array | None = None
    totals: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Stack the predictions for several sets of images, and add up their totals."""
        if not parts:
            return cls(np.arange(0))
        arrays = {n: np.concatenate([getattr(part, n) for part in parts]) for n in parts[0].arrays}
        totals = {n: np.sum([part.totals[n] for part in parts], axis=0) for n in parts[0].totals}
        return cls(**arrays, totals=totals)

    @property
    def arrays(self) -> dict[str, Array]:
        """The fields that are filled and that have a row for each image, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, images: Array) -> "Predictions":
        """Return the predictions for the selected images. The totals stay as they are."""
        return Predictions(
            **{n: rows[images] for n, rows in self.arrays.items()}, totals=self.totals
        )

    def without_class_columns(self) -> "Predictions":
        """Drop the maps and the columns for each class, which are large and never stored."""
        return replace(self, scores=None, logits=None, probabilities=None, shares=None, maps=None)


def one_object(value: object) -> Array:
    """Return an array of the shape (1,) that holds any object, as a column of `Predictions`."""
    column = np.empty(1, object)
    column[0] = value
    return column
