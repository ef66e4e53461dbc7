"""The base class of tasks. `table` imports this module, so it imports no heavy library."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, LabelUse, Split
from lbpbench.core.predictions import DETAILS, Predictions
from lbpbench.errors import UserError
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Column, Curve, Gallery, Mistake, ResultFigure, Row

if TYPE_CHECKING:
    from lbpbench.config.cells import Cell
    from lbpbench.config.task_options import TaskOptions
    from lbpbench.datasets.base import Source
    from lbpbench.descriptors.base import Descriptor
    from lbpbench.images.steps import Step
    from lbpbench.learners.base import ConfiguredLearner, Learner
    from lbpbench.parallel.workers import Workers
    from lbpbench.pipeline.fitting import FittedPipeline, Pipeline
    from lbpbench.pipeline.image_sets import CachedImages
    from lbpbench.pipeline.model import Model
    from lbpbench.results.statistics import Difference
    from lbpbench.splits.protocols import Protocol

SplitPredictions = tuple[list[Predictions], dict[str, Any]]
"""One split's predictions at each degradation, and what validation chose in its fit."""


class Task(ABC):
    """What is predicted of an image, and everything that follows from that.

    A task reads and checks the targets, names the default method, wraps the learner, and defines
    the metrics and the figures. Grids, the cache, groups, tables, `paper`, `verify`, model files
    and Dask then work for it without any change. A task has no parameters and no state.

    Examples
    --------
    >>> from lbpbench.core import registry
    >>> task = registry.task("classification")
    >>> task.learner_kind, task.main_metric.name
    ('classifier', 'accuracy')
    """

    name: ClassVar[str]
    learner_kind: ClassVar[str]  # The config's key for the learner, such as `classifier`.
    metrics: ClassVar[Sequence[Metric]]  # The first is the one that a table shows by default.
    answer_keys: ClassVar[Sequence[str]]  # The columns that `predict` writes as CSV or JSON.
    mistakes_title: ClassVar[str]
    pooling_note: ClassVar[str]  # It explains why a metric may pool the splits.
    shows_metrics_side_by_side: ClassVar[bool] = True  # If there is room, one table has them all.
    label_use: ClassVar[LabelUse]
    option_names: ClassVar[Sequence[str]] = ()  # The fields of `TaskOptions` that the task takes.
    by_class_field: ClassVar[str] = ""  # A field of `Prediction` that `predict` prints by class.
    reads_windows: ClassVar[bool] = False  # Its features are those of windows, and are not cached.
    held_out_images: ClassVar[int] = 1000  # `train` holds out about this many for its scores.
    fewest_groups: ClassVar[int] = 1  # A fit needs so many groups of training images.
    has_training_images: ClassVar[bool] = True
    can_map: ClassVar[bool] = False
    checks_labels: ClassVar[bool] = False  # Its predictions can point to wrong class labels.

    # Reading a config and its data

    @abstractmethod
    def default_method(self, kind: str, partner: str | None) -> str:
        """Return the name of the default descriptor or learner, given any name of the other."""

    def default_for(self, kind: str, partner: dict[str, Any]) -> str:
        """Return `default_method`, given the other component's settings, which may be empty."""
        name = partner.get("name", partner.get("choose"))
        # A join without `weights` has its members weighed by validation, like the recipe's cues.
        is_like_recipe = name is None or (name == "join" and "weights" not in partner)
        return self.default_method(kind, None if is_like_recipe else str(name))

    def default_protocol(self, source: "Source", dataset: Dataset) -> dict[str, Any]:
        """Return the settings of the protocol for a config that names none."""
        return source.default_protocol(dataset)

    @abstractmethod
    def read_targets(self, dataset: Dataset) -> Dataset:
        """Turn the text that a source lists for each image into a target, or refuse the text."""

    def read_annotations(self, dataset: Dataset, source: "Source", workers: "Workers") -> Dataset:
        """Read the files that mark the images' pixels, if the task has a use for any."""
        return dataset

    def check_options(self, options: "TaskOptions") -> None:
        """Refuse an option that belongs to another task."""
        for name, value in options._asdict().items():
            if value is not None and name not in self.option_names:
                raise UserError(f"{name}: the task {self.name} has no use for this setting.")

    def check_targets(self, dataset: Dataset) -> None:  # noqa: B027
        """Refuse targets that can be read, but that seem to be meant for another task."""

    def check_cell(self, cell: "Cell", protocol: "Protocol") -> None:  # noqa: B027
        """Refuse a combination of methods and protocol that has no meaning for this task."""

    def splits(self, protocol: "Protocol", dataset: Dataset) -> list[Split]:
        """Return the splits that a protocol gives for this task."""
        return protocol.splits(dataset)

    def cautions(self, dataset: Dataset, splits: Sequence[Split]) -> Iterator[str]:
        """Yield the task's own sentences that every table on these splits must print."""
        return iter(())

    # Fitting

    def trainable(self, dataset: Dataset, images: Array) -> Array:
        """Return those of the images from which the task learns."""
        return images

    @abstractmethod
    def model_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        """Wrap a learner as `train` saves it. Refuse a method or an option that has no meaning."""

    def run_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        """Wrap a learner as `run` tests it. By default that is just as `train` saves it."""
        return self.model_learner(descriptor, learner, options)

    def bare_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        """Return the learner without any wrapper that leaves its predicted values as they are."""
        return learner

    @abstractmethod
    def validation_score(self, targets: Array, predictions: Predictions) -> float:
        """Return a sum over held-out images that is highest for the best candidate of `choose`."""

    def shares_work_between_splits(self, learner: "Learner") -> bool:
        """Say whether `predict_splits` is cheaper when it gets all the splits at once."""
        return False

    def predict_splits(
        self,
        pipeline: "Pipeline",
        images: "CachedImages",
        splits: Sequence[Split],
        degradations: Sequence[Sequence["Step"]],
    ) -> list[SplitPredictions]:
        """Fit the pipeline to each split's clean training images, and test it at each degradation.

        The descriptor's state must be the same for all of these splits.
        """
        outcomes = []
        for split in splits:
            fitted = pipeline.fit(images.training_side(split))
            tests = (images.take(split.test, degrade) for degrade in degradations)
            outcomes.append(([self._test(fitted, each) for each in tests], fitted.choices))
        return outcomes

    def _test(self, fitted: "FittedPipeline", images: "CachedImages") -> Predictions:
        """Return the predictions for some test images, without the fields that are never stored."""
        return fitted.predict(images, class_columns=False)

    # Stored results

    def stored_fields(self, by_split: Sequence[Predictions]) -> dict[str, Any]:
        """Return the fields of a `CellRecord` that hold the predictions for each split."""
        confidences = (found.confidence for found in by_split)
        details = {}
        for name in DETAILS:
            if any(name in found.arrays for found in by_split):
                details[name] = [_listed(found.arrays.get(name)) for found in by_split]
        return {
            "predictions": [found.values.tolist() for found in by_split],
            "probabilities": [None if c is None else c.round(4).tolist() for c in confidences],
            "details": details,
        }

    def prediction_tolerance(self, data: DataRecord) -> float:
        """Return by how much `verify` lets a prediction differ, to allow for another CPU."""
        return 0

    @property
    def main_metric(self) -> Metric:
        """The metric behind a result's `mean` and `std`. Its highest figure must be the best."""
        return self.metrics[0]

    def metric(self, name: str) -> Metric | None:
        """Return the metric of this name, or None if the task has no such metric."""
        return next((metric for metric in self.metrics if metric.name == name), None)

    def own_metric(self, result: Result) -> Metric:
        """Return the metric of this result's `mean`: `main_metric`, if its images can give that."""
        return self.main_metric

    def first_metric(self, result: Result) -> Metric:
        """Return the first of the result's `table_metrics`.

        That is `own_metric` in every task but retrieval, whose tables show mAP and whose `mean` is
        an accuracy.
        """
        return self.metrics[0]

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        """Return the metrics that a table of these results shows if `--measure` names none."""
        return [self.metrics[0]]

    @abstractmethod
    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        """Return the name and the outcome of a paired test, where a cell has only one figure."""

    @abstractmethod
    def describe_targets(self, data: DataRecord | Dataset) -> str:
        """Return a phrase such as `25 classes`."""

    def remarks(self, result: Result) -> Iterator[str]:
        """Yield each phrase that a table should print about a result, before the result's name."""
        return iter(())

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        """Return the task's own columns of a cell's CSV row: those after `std`, and the last."""
        return {}, {}

    @abstractmethod
    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        """Return the columns of `--export predictions` for the test images of one split."""

    def figures(self, result: Result) -> Iterator[ResultFigure]:
        """Yield the report's figures about one result."""
        return iter(())

    def paper_figures(self, result: Result) -> Iterator[ResultFigure]:
        """Yield the figures about one result that `paper` writes."""
        return iter(())

    def galleries(self, result: Result) -> list[Gallery]:
        """Return the test images that the report shows with their maps."""
        return []

    def curve(self, result: Result) -> Curve | None:
        """Return the result's line in a figure that compares the methods, if the task has one."""
        return None

    @abstractmethod
    def mistakes(self, result: Result, most: int) -> list[Mistake]:
        """Return the worst predictions, the very worst first."""

    # Models

    @abstractmethod
    def assess(self, data: DataRecord, images: Array, found: Predictions) -> dict[str, Any]:
        """Return the fields of a model's `Training`, from the predictions for held-out images."""

    @abstractmethod
    def model_summary(self, model: "Model") -> Iterator[str]:
        """Yield the lines that `train` prints about a model's figures."""

    def check_probabilities(self, model: "Model | None" = None) -> None:
        """Refuse `predict --probabilities` if the task, or this model of it, gives none."""
        remedy = " Add --map to get those of each pixel." if self.by_class_field else ""
        raise UserError(
            f"--probabilities: the task {self.name} gives no probabilities for an image.{remedy}"
        )

    @abstractmethod
    def answer(self, predictions: Predictions, image: int, classes: list[str]) -> Row:
        """Return the fields of one image's `Prediction`."""

    @abstractmethod
    def answer_columns(self, classes: list[str]) -> list[Column]:
        """Return the columns that `predict` prints for people, after each file's name."""


def significant_digits(number: float) -> float:
    """Round to six digits. Further ones depend on the CPU and on the other images in a batch."""
    return float(f"{number:.6g}") + 0.0


def _listed(array: Array | None) -> Any:
    return None if array is None else np.asarray(array).tolist()
