"""The metrics of anomaly detection, in percent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.image import STRIP
from lbpbench.results.runs import Result
from lbpbench.tasks.metrics import Metric, Summary, summarise
from lbpbench.tasks.roc import auroc_of_counts, auroc_of_scores, curve_of_counts

HEAT_BINS, BINS_PER_UNIT = 1 << 14, 1000


class Tested(NamedTuple):
    """The outcome for some test images."""

    kinds: Array  # 0 for a good image, and otherwise the class number of its kind of defect.
    scores: Array
    alarms: Array

    def take(self, images: Array) -> "Tested":
        """Return the outcome for the selected images."""
        return Tested._make(column[images] for column in self)


def tested_by_split(result: Result) -> list[Tested]:
    """Return the outcome of each split."""
    pairs = zip(result.truths, result.by_split, strict=True)
    return [Tested(kinds, found.values, found.arrays["alarms"]) for kinds, found in pairs]


def tested_in_all(result: Result) -> Tested:
    """Return the outcomes of all the splits together. Each split's scores are in its own units."""
    return Tested._make(map(np.concatenate, zip(*tested_by_split(result), strict=True)))


def auroc(tested: Tested) -> float:
    """Return the area under the images' ROC curve, or NaN without good and defective images."""
    return auroc_of_scores(tested.scores, tested.kinds > 0)


def recall(tested: Tested) -> float:
    """Return the share of the defective images that raise an alarm."""
    return _share(tested.alarms[tested.kinds > 0])


def false_alarms(tested: Tested) -> float:
    """Return the share of the good images that raise an alarm."""
    return _share(tested.alarms[tested.kinds == 0])


def _share(flags: Array) -> float:
    return 100 * float(flags.mean()) if len(flags) else float("nan")


def heat_counts(heat: Array, is_defect: Array, inside: Array | None) -> Array:
    """Count the good and the defective pixels by their heat, in bins that are 0.1% wide.

    The result has the shape (2, `HEAT_BINS`).
    """
    counts, height = np.zeros(2 * HEAT_BINS, np.int64), max(STRIP // heat.shape[1], 1)
    for rows in (np.s_[top : top + height] for top in range(0, len(heat), height)):
        bins = (
            (BINS_PER_UNIT * np.log1p(100 * heat[rows].clip(0))).astype(int).clip(0, HEAT_BINS - 1)
        )
        bins += HEAT_BINS * is_defect[rows].astype(int)
        counts += np.bincount(
            bins.ravel() if inside is None else bins[inside[rows]], minlength=len(counts)
        )
    return counts.reshape(2, HEAT_BINS)


def _image_metric(name: str, phrase: str, score: Callable[[Tested], float], needs: str) -> Metric:
    def each_split(result: Result) -> Array:
        return np.array(list(map(score, tested_by_split(result))))

    def is_pooled(result: Result) -> bool:
        return bool(np.isnan(each_split(result)).any())

    def by_split(result: Result) -> Array:
        if not np.isnan(figures := each_split(result)).any():
            return figures
        if np.isnan(pooled := score(tested_in_all(result))):
            raise UserError(
                f"--measure: {name} needs {needs}, and {result.dataset.dataset} has none."
            )
        return np.array([pooled])

    return Metric(
        name, phrase, by_split, higher_is_better=score is not false_alarms, is_pooled=is_pooled
    )


def _pixel_aurocs(result: Result) -> Array:
    if not has_pixel_figures(result):
        raise UserError(
            f"--measure: pixel-auroc needs an annotation for every defective image, and "
            f"{result.dataset.dataset} lacks some."
        )
    return np.array([each["auroc"] for each in result.cell.pixel_curves])


def has_pixel_figures(result: Result) -> bool:
    """Say whether the result has the ROC curves of its pixels."""
    return bool(result.cell.pixel_curves)


def pixel_curve(counts: Array) -> dict:
    """Return what a result stores of one split's `heat_counts`: the area, and points to draw."""
    good, defective = curve_of_counts(*counts)
    kept = np.unique(
        np.searchsorted(good + defective, np.linspace(0, 200, 101)).clip(0, len(good) - 1)
    )
    points = {
        "false alarms": good[kept].round(3).tolist(),
        "recall": defective[kept].round(3).tolist(),
    }
    return {"auroc": round(auroc_of_counts(*counts), 6)} | points


def _recall_by_kind(result: Result) -> dict[str, Summary]:
    found = {}
    for number, kind in enumerate(result.dataset.classes[1:], 1):
        shares = np.array([_share(t.alarms[t.kinds == number]) for t in tested_by_split(result)])
        if not np.isnan(shares).all():
            found[kind] = summarise(shares[~np.isnan(shares)])
    return found


AUROC = _image_metric("auroc", "image AUROC", auroc, "good and defective test images")
PIXEL_AUROC = Metric("pixel-auroc", "pixel AUROC", _pixel_aurocs)
RECALL = _image_metric("recall", "recall", recall, "defective test images")
FALSE_ALARMS = _image_metric("false-alarms", "false alarms", false_alarms, "good test images")
KIND_RECALL = Metric("kind-recall", "recall", RECALL.by_split, by_class=_recall_by_kind)
SCORES = {AUROC: auroc, RECALL: recall, FALSE_ALARMS: false_alarms}
