"""The definition of the segmentation task."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, LabelUse, Sample
from lbpbench.core.predictions import Predictions, one_object
from lbpbench.errors import UserError, first_few, suggested_setting
from lbpbench.results.previews import packed, preview_step
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result
from lbpbench.tasks.local import LocalTask
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Column, Gallery, ResultFigure, Row
from lbpbench.tasks.segmentation.metrics import (
    CLASS_IOU,
    IOU,
    PIXEL_ACCURACY,
    SCORES,
    confusion_counts,
    confusions,
    mean_iou,
    pixel_accuracy,
    split_totals,
)

if TYPE_CHECKING:
    from lbpbench.config.cells import Cell
    from lbpbench.config.task_options import TaskOptions
    from lbpbench.datasets.base import Source
    from lbpbench.descriptors.base import Descriptor
    from lbpbench.images.image import Image
    from lbpbench.learners.base import ConfiguredLearner, Learner
    from lbpbench.parallel.workers import Workers
    from lbpbench.pipeline.model import Model
    from lbpbench.results.statistics import Difference
    from lbpbench.splits.protocols import Protocol

FOLDS = 5
PREVIEWS = 3  # The report shows this many of the worst test images, and as many of the best.


class Segmentation(LocalTask):
    """Predict the class of each pixel, from label images or from a few strokes."""

    name = "segmentation"
    learner_kind = "classifier"
    label_use = LabelUse.NONE
    option_names = ("window",)
    metrics = (IOU, PIXEL_ACCURACY, CLASS_IOU)
    answer_keys = ("label",)
    by_class_field = "shares"
    pooling_note = ""

    def default_method(self, kind: str, partner: str | None) -> str:
        return {"descriptor": "local-texture", "classifier": "shrunk-lda"}[kind]

    def default_protocol(self, source: "Source", dataset: Dataset) -> dict[str, Any]:
        if not source.is_own or dataset.samples[0].sides:
            return source.default_protocol(dataset)
        return {"name": "kfold", "folds": min(max(len(np.unique(dataset.groups)), 2), FOLDS)}

    def read_targets(self, dataset: Dataset) -> Dataset:
        from lbpbench.datasets.annotations import missing_annotations_message

        if not all(sample.annotation for sample in dataset.samples):
            raise UserError(missing_annotations_message(dataset))
        return dataset

    def read_annotations(self, dataset: Dataset, source: "Source", workers: "Workers") -> Dataset:
        from lbpbench.datasets.annotations import with_classes

        return with_classes(dataset, source.unlabelled, workers)

    def check_cell(self, cell: "Cell", protocol: "Protocol") -> None:
        from lbpbench.images.tiles import find_tiling

        if protocol.is_within_images and cell.methods[1:]:
            raise UserError(
                "choose: under strokes no second image trains, to validate on. Name one."
            )
        if protocol.is_within_images and find_tiling(cell.source.prepare):
            remedy = suggested_setting("protocol", "kfold")
            raise UserError(
                f"prepare: tiles do not go with the protocol strokes. Use folds:{remedy}"
            )

    def model_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        from lbpbench.descriptors.capabilities import check_local
        from lbpbench.learners.classifier import Classifier
        from lbpbench.learners.segmentation.segmenter import Segmenter

        self.check_options(options)
        check_local(descriptor)
        assert isinstance(learner, Classifier)
        return Segmenter(learner, options.window)

    def scored(
        self, found: Predictions, image: "Image", dataset: Dataset, sample: Sample
    ) -> Predictions:
        assert dataset.legend and found.maps is not None
        truth, predicted = image.labels_inside, np.zeros(image.shape, np.uint8)
        predicted[image.box] = found.maps[0].labels
        counts = confusion_counts(truth, predicted, len(dataset.legend.names))
        small = (np.s_[:: preview_step(image.shape)],) * 2
        preview = packed(truth=truth[small], predicted=predicted[small])
        accuracy = np.nan_to_num([pixel_accuracy(counts)]).round(4)
        return replace(
            found, values=accuracy, confusions=counts[None], previews=one_object(preview)
        )

    def validation_score(self, targets: Array, predictions: Predictions) -> float:
        return float(np.nan_to_num(mean_iou(predictions.arrays["confusions"].sum(axis=0))))

    def stored_fields(self, by_split: Sequence[Predictions]) -> dict[str, Any]:
        previews = [
            preview | {"split": split, "position": position, "iou": round(mean_iou(counts), 4)}
            for split, found in enumerate(by_split)
            for position, (counts, preview) in enumerate(
                zip(found.arrays["confusions"], found.arrays["previews"], strict=True)
            )
            if counts.any()
        ]
        if not previews:
            raise UserError("No test image has a labelled pixel, so there is nothing to score.")
        previews.sort(key=lambda preview: preview["iou"])
        del previews[PREVIEWS:-PREVIEWS]
        return super().stored_fields(by_split) | {"previews": previews}

    def prediction_tolerance(self, data: DataRecord) -> float:
        """Allow another CPU's rounding to change this percentage of an image's pixels."""
        return 0.2

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        return [IOU, PIXEL_ACCURACY]

    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        from lbpbench.results.statistics import jackknife_t

        ours, theirs = (np.concatenate(confusions(each)) for each in (result, baseline))
        is_labelled, score = ours.any(axis=(1, 2)), SCORES[metric]
        groups = result.dataset.tested_groups[is_labelled]
        if len(np.unique(groups)) < 2:
            raise UserError("--against: on one split, a test needs two test images or groups.")
        ours, theirs = ours[is_labelled], theirs[is_labelled]

        def lead(kept: Array) -> float:
            return score(ours[kept].sum(axis=0)) - score(theirs[kept].sum(axis=0))

        return "A jackknife t-test over the images or groups", jackknife_t(lead, groups)

    def describe_targets(self, data: DataRecord | Dataset) -> str:
        legend = data.legend if isinstance(data, Dataset) else data.pixel_classes
        assert legend
        return f"{len(legend.names)} classes of pixels: {first_few(legend.names, 6)}"

    def remarks(self, result: Result) -> Iterator[str]:
        totals = split_totals(result)
        if len(totals) < len(result.dataset.splits):
            yield "The splits that test no labelled pixel are left out"
        largest = np.mean([100 * counts.sum(axis=1).max() / counts.sum() for counts in totals])
        if PIXEL_ACCURACY.summary(result)[0] <= largest:
            yield f"No more accurate than giving every pixel the largest class ({largest:.1f}%)"

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        return {each.key: each.summary(result)[0] for each in SCORES}, {}

    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        counts = confusions(result)[split]
        return {
            metric.key: [score(own) if own.any() else None for own in counts]
            for metric, score in SCORES.items()
        }

    def figures(self, result: Result) -> Iterator[ResultFigure]:
        from lbpbench.tasks.segmentation.figures import iou_by_class

        note = "Mean and standard deviation over the splits in which the class occurs."
        yield ResultFigure("classes", "Intersection over union", note, iou_by_class(result))

    paper_figures = figures

    def galleries(self, result: Result) -> list[Gallery]:
        from lbpbench.tasks.segmentation.figures import overlays

        return overlays(result)

    def assess(self, data: DataRecord, images: Array, found: Predictions) -> dict[str, Any]:
        counts = found.arrays["confusions"].sum(axis=0)
        if not counts.any():
            return {"notes": []}
        return {"accuracy": pixel_accuracy(counts), "iou": mean_iou(counts), "notes": []}

    def model_summary(self, model: "Model") -> Iterator[str]:
        from lbpbench.learners.segmentation.segmenter import describe_fit

        windows, on_strokes = describe_fit(model.fitted.learner_state)
        yield windows
        if (scores := model.training).iou is None:
            yield on_strokes
        else:
            yield f"On held-out images: mean IoU {scores.iou:.1f}%, accuracy {scores.accuracy:.1f}%"

    def answer(self, predictions: Predictions, image: int, classes: list[str]) -> Row:
        shares = (100 * predictions.arrays["shares"][image]).round(4).tolist()
        label = classes[predictions.values[image]]
        return {"label": label, "shares": dict(zip(classes, shares, strict=False))}

    def answer_columns(self, classes: list[str]) -> list[Column]:
        return [Column.of("largest", "label")._replace(examples=classes)]
