"""The task of finding the other images of each query's class."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, Split
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError
from lbpbench.results.runs import Result
from lbpbench.tasks.base import SplitPredictions
from lbpbench.tasks.classification.metrics import ACCURACY
from lbpbench.tasks.classification.task import TEXTURE_ALONE, Classification
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Curve, Row

if TYPE_CHECKING:
    from lbpbench.config.cells import Cell
    from lbpbench.datasets.base import Source
    from lbpbench.images.steps import Step
    from lbpbench.pipeline.fitting import Pipeline
    from lbpbench.pipeline.image_sets import CachedImages
    from lbpbench.results.statistics import Difference
    from lbpbench.splits.protocols import Protocol

ROWS_PER_BATCH = 64

FIXED_POINT = 1 << 32
"""Sums over queries are kept in fixed point, so that the order of the queries does not matter."""


def score_query(distances: Array, classes: Array, own_class: int, depth: int) -> Predictions:
    """Score one query from its distance to each image that it may retrieve.

    Images at the same distance share their hits evenly, so that no order among them is favoured.
    The totals hold the hits and the recall among the first 1, 2, ... `depth` images.

    Examples
    --------
    >>> score_query(np.array([0.1, 0.2, 0.3]), np.array([7, 5, 5]), 5, 3).average_precisions
    array([0.58333333])
    """
    _, ties, sizes = np.unique(distances, return_inverse=True, return_counts=True)
    found = np.bincount(ties, classes == own_class)
    seen, total = sizes.cumsum(), found.cumsum()
    average = (found * total / seen).sum() / total[-1]
    hits = np.interp(np.arange(1, depth + 1), np.append(0, seen), np.append(0, total))
    totals = {"hits": hits, "recalls": hits / total[-1]}
    return Predictions(
        values=classes[[distances.argmin()]],
        average_precisions=np.array([average]),
        totals={name: np.rint(FIXED_POINT * x).astype(np.int64) for name, x in totals.items()},
    )


def _stored(result: Result, name: str) -> Array:
    assert result.cell.retrieval
    return np.array(result.cell.retrieval[name])


def _at_depth(curve: str, depth: str) -> Metric:
    """Return the metric `precision@N` or `recall@N`. The depth `k` is the protocol's own."""

    def depth_of(result: Result) -> int:
        return int(result.dataset.protocol["k"] if depth == "k" else depth)

    def by_split(result: Result) -> Array:
        if depth_of(result) > len(values := _stored(result, curve)):
            dataset = result.dataset.dataset
            raise UserError(f"--measure: {dataset} has {curve} up to k = {len(values):,}.")
        return 100 * values[[depth_of(result) - 1]]

    def specialise(result: Result) -> Metric:
        return _at_depth(curve, str(depth_of(result)))

    return Metric(f"{curve}@{depth}", f"{curve} at {depth}", by_split, specialise=specialise)


MAP = Metric(
    "map",
    "mean average precision",
    lambda result: np.array([100 * _stored(result, "average_precisions").mean()]),
    heading="mAP",
)


class Retrieval(Classification):
    """Find the other images of each image's class, by ranking them by distance.

    The class of the nearest image counts as a prediction too, which gives an accuracy.
    """

    name = "retrieval"
    metrics = (MAP, _at_depth("precision", "k"), _at_depth("recall", "k"))
    option_names = ("reject",)
    has_training_images = checks_labels = False
    shows_metrics_side_by_side = True

    def default_method(self, kind: str, partner: str | None) -> str:
        return "chi-square" if kind == "classifier" else TEXTURE_ALONE[kind]

    def default_protocol(self, source: "Source", dataset: Dataset) -> dict[str, Any]:
        return {"name": "retrieval"}

    def check_cell(self, cell: "Cell", protocol: "Protocol") -> None:
        from lbpbench.learners.pairwise import PairwiseClassifier

        method, *others = cell.methods
        if protocol.task != self.name:
            raise UserError(f"protocol: the task retrieval has its own, and not {protocol.name}.")
        if cell.source.normal:
            raise UserError("dataset.normal: the task retrieval has no use for it.")
        if others:
            raise UserError("choose: retrieval has no training images to validate on. Name one.")
        if method.descriptor.learns:
            raise UserError(
                f"protocol: {method.descriptor.name} learns from training images, and under "
                "retrieval every image is a query."
            )
        if not (
            isinstance(method.learner, PairwiseClassifier) and method.learner.ranks_by_distance
        ):
            raise UserError(
                f"classifier: retrieval ranks by a distance, so it takes chi-square, or knn with "
                f"k: 1 and any distance; not {cell.names()['classifier']}."
            )

    def predict_splits(
        self,
        pipeline: "Pipeline",
        images: "CachedImages",
        splits: Sequence[Split],
        degradations: Sequence[Sequence["Step"]],
    ) -> list[SplitPredictions]:
        """Let each test image of the one split query the clean images outside its own group."""
        from lbpbench.learners.pairwise import PairwiseClassifier
        from lbpbench.splits.protocols import MOST_RETRIEVED

        [split], descriptor, classifier = splits, pipeline.descriptor, pipeline.learner.base
        assert isinstance(classifier, PairwiseClassifier)
        classifier.check_features(gallery := images.features(descriptor, {}, classifier))
        measure, dataset = classifier.distances_to(gallery), images.dataset
        depth, by_degradation = min(len(dataset.samples) - 1, MOST_RETRIEVED), []
        for degrade in degradations:
            queries = images.take(split.test, degrade).features(descriptor, {}, classifier)
            classifier.check_features(queries)
            parts = []
            for batch in queries.batches(ROWS_PER_BATCH * int(queries.views.max())):
                own = queries.take(batch)
                distances = own.mean_over_views(measure(own))
                found = map(partial(_score_image, dataset, depth), split.test[batch], distances)
                parts.append(Predictions.concatenate(list(found)))
            by_degradation.append(Predictions.concatenate(parts))
        return [(by_degradation, {})]

    def stored_fields(self, by_split: Sequence[Predictions]) -> dict[str, Any]:
        [found] = by_split
        assert found.average_precisions is not None
        hits, recalls = (found.totals[n] / (FIXED_POINT * len(found)) for n in ("hits", "recalls"))
        curves = {
            "average_precisions": found.average_precisions,
            "precision": hits / np.arange(1, len(hits) + 1),
            "recall": recalls,
        }
        stored = {name: values.round(8).tolist() for name, values in curves.items()}
        return super().stored_fields(by_split) | {"retrieval": stored}

    @property
    def main_metric(self) -> Metric:
        """The accuracy of each query's nearest image."""
        return ACCURACY

    def metric(self, name: str) -> Metric | None:
        if match := re.fullmatch(r"(precision|recall)@(k|[1-9]\d*)", name):
            return _at_depth(*match.groups())
        return super().metric(name) or Classification().metric(name)

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        if len({result.dataset.protocol["k"] for result in results}) > 1:
            return list(self.metrics)
        return [metric.for_result(results[0]) for metric in self.metrics]

    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        from lbpbench.results.statistics import clustered_t

        if metric in Classification.metrics:
            return super().single_split_test(result, baseline, metric)
        if metric is not MAP or len(set(result.truths[0].tolist())) < 2:
            raise UserError(
                "--against: under retrieval only map has a test, on two classes or more."
            )
        # The queries of a class find each other, so their figures rise and fall together.
        ours, theirs = (_stored(each, "average_precisions") for each in (result, baseline))
        return "A t-test over the classes", clustered_t(100 * (ours - theirs), result.truths[0])

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        first, last = super().record_columns(result, metric)
        own = {each.key: each.summary(result)[0] for each in self.metrics}
        return first | own, last

    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        precisions = _stored(result, "average_precisions").tolist()
        return super().exported_columns(result, split) | {"average_precision": precisions}

    def curve(self, result: Result) -> Curve:
        recall, precision = (100 * _stored(result, name) for name in ("recall", "precision"))
        caption = "precision and recall, as more images are retrieved"
        return Curve("retrieval", caption, "Recall (%)", "Precision (%)", recall, precision)


def _score_image(dataset: Dataset, depth: int, query: int, distances: Array) -> Predictions:
    others = dataset.groups != dataset.groups[query]
    return score_query(distances[others], dataset.labels[others], dataset.labels[query], depth)
