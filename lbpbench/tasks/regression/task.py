"""The definition of the regression task."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, LabelUse
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result
from lbpbench.results.uncertainty import Z
from lbpbench.tasks.base import Task
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Column, Mistake, ResultFigure, Row
from lbpbench.tasks.regression.metrics import (
    MAE,
    R2,
    RMSE,
    SPEARMAN,
    mean_absolute_error,
    r2,
)
from lbpbench.tasks.regression.targets import rounded, with_numbers

if TYPE_CHECKING:
    from lbpbench.config.task_options import TaskOptions
    from lbpbench.datasets.base import Source
    from lbpbench.descriptors.base import Descriptor
    from lbpbench.learners.base import ConfiguredLearner, Learner
    from lbpbench.pipeline.model import Model
    from lbpbench.results.statistics import Difference

SMALL_DATASET = 500  # With fewer images, the figure of one set of folds depends much on the seed.


class Regression(Task):
    """Predict a number for each image, such as a grain size, a roughness or a grade."""

    name = "regression"
    learner_kind = "regressor"
    label_use = LabelUse.NUMBER
    metrics = (R2, MAE, RMSE, SPEARMAN)
    answer_keys = ("value", "low", "high")
    mistakes_title = "Largest errors"
    pooling_note = (
        "Where a split tests few groups or targets, all splits are pooled into one figure."
    )

    def default_method(self, kind: str, partner: str | None) -> str:
        recipe = {"descriptor": registry.RECIPE_DESCRIPTOR, "regressor": registry.RECIPE_LEARNER}
        return recipe[kind]

    def default_protocol(self, source: "Source", dataset: Dataset) -> dict[str, Any]:
        if dataset.samples[0].sides:
            return {"name": "given"}
        return {"name": "repeated-kfold" if len(dataset.samples) < SMALL_DATASET else "kfold"}

    def read_targets(self, dataset: Dataset) -> Dataset:
        return with_numbers(dataset)

    def model_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        from lbpbench.learners.intervals import IntervalRegressor

        self.check_options(options)
        if descriptor.is_supervised:
            raise UserError(
                f"{descriptor.name} learns from classes, and regression has none. If its `learn` "
                "does not use `labels`, remove that parameter."
            )
        return IntervalRegressor(learner)

    def validation_score(self, targets: Array, predictions: Predictions) -> float:
        return -float(np.sum((predictions.values - targets) ** 2))

    def prediction_tolerance(self, data: DataRecord) -> float:
        return 1e-3 * float(np.std(data.labels))

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        return [R2, MAE]

    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        from lbpbench.results.statistics import clustered_t

        truths, groups = np.concatenate(result.truths), result.dataset.tested_groups
        if metric not in (R2, MAE) or len(set(groups)) < 2 or not np.ptp(truths):
            raise UserError(
                "--against: on one split, or on pooled splits, only r2 and mae have a test. It "
                "needs two test images or groups whose targets differ."
            )
        ours, theirs = (abs(np.concatenate(r.predictions) - truths) for r in (result, baseline))
        gaps = ours - theirs if metric is MAE else (theirs**2 - ours**2) / truths.var()
        return "A t-test over the images or groups", clustered_t(gaps, groups)

    def describe_targets(self, data: DataRecord | Dataset) -> str:
        targets = data.targets if isinstance(data, Dataset) else data.labels
        low, high = (rounded(end(targets), np.ptp(targets), 4) for end in (min, max))
        return f"targets from {low:.15g} to {high:.15g}"

    def remarks(self, result: Result) -> Iterator[str]:
        data, found = result.dataset, result.by_split
        targets, images = np.array(data.labels), _tested(result)
        means = [np.full(len(s["test"]), targets[s["train"]].mean()) for s in data.splits]
        yield from _mean_remark(data, images, np.concatenate(result.predictions), np.hstack(means))
        if all(each.low is not None for each in found):
            together = Predictions.concatenate(found)
            is_covered = (targets[images] >= together.low) & (targets[images] <= together.high)
            yield f"The 95% intervals covered {is_covered.mean():.0%} of the test images"

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        return {each.key: each.summary(result)[0] for each in self.metrics}, {}

    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        found = result.by_split[split]
        ends = {key: found.arrays.get(key, np.full(len(found), None)) for key in ("low", "high")}
        return {
            key: column.tolist() for key, column in ({"predicted": found.values} | ends).items()
        }

    def figures(self, result: Result) -> Iterator[ResultFigure]:
        from matplotlib.figure import Figure

        truths, values = np.concatenate(result.truths), np.concatenate(result.predictions)
        axes = (figure := Figure((4.2, 4.2))).subplots()
        axes.axline((truths[0], truths[0]), slope=1, color="#999999", linewidth=0.8)
        axes.scatter(truths, values, 12, alpha=0.6, linewidths=0, rasterized=len(truths) > 2000)
        ends = *axes.get_xlim(), *axes.get_ylim()
        limits = min(ends), max(ends)
        axes.set(xlabel="True value", ylabel="Predicted value", xlim=limits, ylim=limits)
        yield ResultFigure("predicted", "Predicted against true", "Over all splits.", figure)

    paper_figures = figures

    def mistakes(self, result: Result, most: int) -> list[Mistake]:
        targets, images = np.array(result.dataset.labels), _tested(result)
        tested, positions, counts = np.unique(images, return_inverse=True, return_counts=True)
        values = np.bincount(positions, np.concatenate(result.predictions)) / counts
        errors, mistakes = values - targets[tested], []
        for k in np.argsort(-abs(errors), kind="stable")[:most]:
            alike = np.where(np.arange(len(targets)) == tested[k], np.inf, abs(targets - values[k]))
            pair = targets[tested[k]], values[k]
            truth, predicted = (f"{rounded(x, np.ptp(targets), 4):.15g}" for x in pair)
            mistakes.append(
                Mistake(
                    tested[k], truth, predicted, int(alike.argmin()), f"off by {errors[k]:+.3g}"
                )
            )
        return mistakes

    def assess(self, data: DataRecord, images: Array, found: Predictions) -> dict[str, Any]:
        truths = np.array(data.labels)[images]
        remarks = _mean_remark(data, images, found.values, np.mean(data.labels))
        figures = {"r2": r2(truths, found.values), "mae": mean_absolute_error(truths, found.values)}
        return figures | {"notes": [f"{remark}." for remark in remarks]}

    def model_summary(self, model: "Model") -> Iterator[str]:
        if (scores := model.training).r2 is not None:
            yield f"On held-out images: R² {scores.r2:.3f}, mean absolute error {scores.mae:.3g}"
        for margin in model.fitted.learner_state["margin"]:
            yield f"The 95% interval is the predicted value ±{margin:.3g}"

    def answer(self, predictions: Predictions, image: int, classes: list[str]) -> Row:
        columns = predictions.values, predictions.low, predictions.high
        margin = 0
        if predictions.low is not None:
            margin = predictions.values[image] - predictions.low[image]
        # Further digits depend on the CPU and on the other images in a batch.
        digits = 6 if margin else 13
        numbers = (
            None if each is None else rounded(each[image], margin, digits) for each in columns
        )
        return dict(zip(self.answer_keys, numbers, strict=True))

    def answer_columns(self, classes: list[str]) -> list[Column]:
        numbers = [Column(key, partial(_shown, key), ["0" * 11]) for key in self.answer_keys]
        return [*numbers, Column("note", lambda row: row["error"] or "")]


def _shown(key: str, row: Row) -> str:
    spread = 0 if row["low"] is None else row["high"] - row["low"]
    return "" if row[key] is None else f"{rounded(row[key], spread, 3 if spread else 12):.15g}"


def _tested(result: Result) -> Array:
    return np.concatenate([split["test"] for split in result.dataset.splits])


def _mean_remark(data: DataRecord, images: Array, values: Array, means: Any) -> Iterator[str]:
    """Yield a remark unless the squared errors are clearly below those of the training mean."""
    truths = np.array(data.labels)[images]
    _, groups = np.unique(data.group_numbers[images], return_inverse=True)
    gains = np.bincount(groups, (means - truths) ** 2 - (values - truths) ** 2)
    if gains.sum() <= 0:
        yield "No better than predicting the mean"
    elif len(gains) > 1 and gains.mean() <= Z * gains.std(ddof=1) / np.sqrt(len(gains)):
        yield "Within chance, no better than predicting the mean"
