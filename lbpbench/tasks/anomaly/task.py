"""The definition of the anomaly task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, LabelUse, Sample, Split
from lbpbench.core.predictions import KEPT_SUSPECTS, NOTE, SUSPECTS, Predictions, one_object
from lbpbench.errors import UserError, first_few, pluralised
from lbpbench.results.previews import packed, preview_step
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result
from lbpbench.tasks.anomaly.metrics import (
    AUROC,
    FALSE_ALARMS,
    HEAT_BINS,
    KIND_RECALL,
    PIXEL_AUROC,
    RECALL,
    SCORES,
    Tested,
    has_pixel_figures,
    heat_counts,
    pixel_curve,
    tested_in_all,
)
from lbpbench.tasks.base import significant_digits
from lbpbench.tasks.local import LocalTask
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Column, Curve, Gallery, ResultFigure, Row
from lbpbench.tasks.roc import roc_curve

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
PREVIEWS = 6  # The report shows this many of the worst misses, and as many false alarms.
NORMAL, ANOMALY = "normal", "anomaly"


class Anomaly(LocalTask):
    """Find and locate defects, after training on good images only."""

    name = "anomaly"
    learner_kind = "detector"
    label_use = LabelUse.OPTIONAL
    option_names = ("reject",)
    metrics = (AUROC, PIXEL_AUROC, RECALL, FALSE_ALARMS, KIND_RECALL)
    answer_keys = ("label", "score")
    held_out_images, fewest_groups = 300, 3
    pooling_note = "Where a split lacks good or defective images, all are pooled into one figure."

    def default_method(self, kind: str, partner: str | None) -> str:
        if kind == "descriptor":
            return "local-extremes"
        return "nearest" if registry.normalised_name(partner or "") == "network" else "tails"

    def default_protocol(self, source: "Source", dataset: Dataset) -> dict[str, Any]:
        if dataset.samples[0].sides:
            return {"name": "given"}
        groups = len(np.unique(dataset.groups[dataset.labels == 0]))
        return {"name": "kfold", "folds": min(max(groups, 2), FOLDS)}

    def read_targets(self, dataset: Dataset) -> Dataset:
        return dataset

    def read_annotations(self, dataset: Dataset, source: "Source", workers: "Workers") -> Dataset:
        from lbpbench.datasets.defects import with_defects

        if source.unlabelled:
            raise UserError("dataset.unlabelled: in this task, every marked pixel is a defect.")
        return with_defects(dataset, source.normal, workers)

    def splits(self, protocol: "Protocol", dataset: Dataset) -> list[Split]:
        from lbpbench.tasks.anomaly.splits import good_image_splits

        return good_image_splits(protocol, dataset)

    def trainable(self, dataset: Dataset, images: Array) -> Array:
        return images[dataset.labels[images] == 0]

    def cautions(self, dataset: Dataset, splits: Sequence[Split]) -> Iterator[str]:
        tested = np.concatenate([split.test for split in splits])
        idle = dataset.take(np.setdiff1d(np.flatnonzero(dataset.labels), tested))
        if names := [sample.name for sample in idle if sample.sides != ("val",)]:
            yield f"These defective images neither train nor test: {first_few(names)}."
        defective = dataset.take(np.flatnonzero(dataset.labels))
        if 0 < len(names := [s.name for s in defective if not s.annotation]) < len(defective):
            yield f"There is no pixel AUROC, since these lack an annotation: {first_few(names)}."

    def check_cell(self, cell: "Cell", protocol: "Protocol") -> None:
        from lbpbench.images.tiles import find_tiling

        if cell.methods[1:]:
            raise UserError("choose: no training image has a defect, to validate on. Name one.")
        if find_tiling(cell.source.prepare):
            raise UserError(
                "prepare: a tile of a defective image may be good. Leave tiles out; a large image "
                "is inspected in parts anyway."
            )

    def model_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        from lbpbench.descriptors.capabilities import check_local
        from lbpbench.learners.anomaly.detector import Detector
        from lbpbench.learners.anomaly.threshold import DEFAULT_RATE, ThresholdedDetector

        self.check_options(options)
        check_local(descriptor)
        rate = DEFAULT_RATE if options.reject is None else options.reject
        if not isinstance(rate, int | float | np.number) or not 0 < rate <= 50:
            raise UserError(f"reject: must be a percentage above 0 and up to 50, not {rate}.")
        assert isinstance(learner, Detector)
        return ThresholdedDetector(learner, rate)

    def scored(
        self, found: Predictions, image: "Image", dataset: Dataset, sample: Sample
    ) -> Predictions:
        heat = np.zeros(image.shape, np.float32)
        small = (np.s_[:: preview_step(image.shape)],) * 2
        heat[image.box] = found.arrays["maps"][0].in_pixels(heat[image.box].shape)
        layers = {"heat": np.rint(127.5 * heat[small]).clip(0, 255)}
        is_good = sample.target == dataset.classes[0]
        if image.labels is not None and not is_good:
            layers["truth"] = image.labels[small]
        counts = np.zeros((2, HEAT_BINS), np.int64)
        if is_known := is_good or image.labels is not None:
            is_defect = np.zeros(image.shape, bool) if image.labels is None else image.labels
            counts = heat_counts(heat, is_defect, image.mask)
        return replace(
            found,
            values=np.array([significant_digits(found.values[0])]),
            unmarked=np.array([is_known and not is_good and not image.labels_inside.any()]),
            previews=one_object(packed(**layers) | {"file": sample.name, "good": is_good}),
            totals={"pixels": counts, "unannotated": np.array(int(not is_known))},
        )

    def validation_score(self, targets: Array, predictions: Predictions) -> float:
        raise NotImplementedError  # `check_cell` refuses candidates.

    def stored_fields(self, by_split: Sequence[Predictions]) -> dict[str, Any]:
        ranked = sorted(
            (-score if preview["good"] else score, split, position)
            for split, found in enumerate(by_split)
            for position, (score, preview) in enumerate(
                zip(found.values, found.arrays["previews"], strict=True)
            )
        )
        previews, counts = dict[str, Any](), Counter[bool]()
        for _, split, position in ranked:
            preview = dict(by_split[split].arrays["previews"][position])
            file, is_good = preview.pop("file"), preview.pop("good")
            if file not in previews and counts[is_good] < PREVIEWS:
                previews[file] = preview | {"split": split, "position": position}
                counts[is_good] += 1
        totals = [found.totals["pixels"] for found in by_split]
        if not all(each.any(axis=1).all() for each in totals):
            totals = [np.sum(totals, axis=0)]
        lacks_annotations = any(found.totals["unannotated"] for found in by_split)
        is_complete = totals[0].any(axis=1).all() and not lacks_annotations
        curves = list(map(pixel_curve, totals)) if is_complete else []
        return super().stored_fields(by_split) | {
            "previews": list(previews.values()),
            "pixel_curves": curves,
        }

    def prediction_tolerance(self, data: DataRecord) -> float:
        return 0.01

    def first_metric(self, result: Result) -> Metric:
        return self.table_metrics([result])[0]

    own_metric = first_metric

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        """Return the metrics that every one of the results has."""
        outcomes = list(map(tested_in_all, results))
        shown = [m for m, score in SCORES.items() if not np.isnan(list(map(score, outcomes))).any()]
        if all(map(has_pixel_figures, results)):
            shown.insert(int(AUROC in shown), PIXEL_AUROC)
        return shown or [AUROC]

    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        from lbpbench.results.statistics import jackknife_t

        if metric not in SCORES:
            raise UserError(f"--against: {metric.name} has no test on one split, or pooled splits.")
        ours, theirs, score = tested_in_all(result), tested_in_all(baseline), SCORES[metric]

        def lead(kept: Array) -> float:
            return score(ours.take(kept)) - score(theirs.take(kept))

        groups = result.dataset.tested_groups
        if any(np.isnan(lead(groups != group)) for group in np.unique(groups)):
            raise UserError("--against: a test needs two good and two defective images or groups.")
        return "A jackknife t-test over the images or groups", jackknife_t(lead, groups)

    def describe_targets(self, data: DataRecord | Dataset) -> str:
        defective = np.count_nonzero(data.labels)
        kinds = f" of {len(data.classes) - 1} kinds" if data.classes[2:] else ""
        return f"{len(data.labels) - defective:,} good and {defective:,} defective{kinds}"

    def remarks(self, result: Result) -> Iterator[str]:
        data, choices = result.dataset, result.cell.choices
        yield from [choice[NOTE] for choice in choices if NOTE in choice][:1]
        unmarked = {
            split["test"][k]
            for split, flags in zip(
                data.splits, result.cell.details.get("unmarked", ()), strict=False
            )
            for k in np.flatnonzero(flags)
        }
        if unmarked:
            yield (
                "These count as defective, but no marked pixel is left after their masks and "
                f"steps: {first_few(map(data.title, sorted(unmarked)), 5)}"
            )
        outcomes = {
            SUSPECTS: "did not train",
            KEPT_SUSPECTS: "could not be left out, so the threshold may miss defects",
        }
        for key, outcome in outcomes.items():
            pairs = zip(data.splits, choices, strict=True)
            suspects = Counter(split["train"][k] for split, own in pairs for k in own.get(key, ()))
            if names := [data.title(image) for image, _ in suspects.most_common()]:
                yield f"{first_few(names, 5)} seemed defective, and {outcome}"

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        shown = self.table_metrics([result])
        return {m.key: m.summary(result)[0] for m in shown}, {}

    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        found = result.by_split[split]
        labels = [ANOMALY if alarm else NORMAL for alarm in found.arrays["alarms"]]
        return {"predicted": labels, "score": found.values.tolist()}

    def figures(self, result: Result) -> Iterator[ResultFigure]:
        from lbpbench.tasks.anomaly.figures import recall_by_kind, roc_curves

        shown = self.table_metrics([result])
        if AUROC in shown:
            yield ResultFigure("roc", "ROC curves", "A line for each split.", roc_curves(result))
        if RECALL in shown:
            note = "The share of each kind that raised an alarm, over the splits that test it."
            yield ResultFigure("kinds", "Recall by kind of defect", note, recall_by_kind(result))

    paper_figures = figures

    def curve(self, result: Result) -> Curve | None:
        if AUROC not in self.table_metrics([result]):
            return None
        tested = tested_in_all(result)
        caption = "defects found against false alarms, over all splits"
        return Curve(
            "detection",
            caption,
            "False alarms (%)",
            "Recall (%)",
            *roc_curve(tested.scores, tested.kinds > 0),
        )

    def galleries(self, result: Result) -> list[Gallery]:
        from lbpbench.tasks.anomaly.figures import heat_maps

        return heat_maps(result)

    def assess(self, data: DataRecord, images: Array, found: Predictions) -> dict[str, Any]:
        tested = Tested(np.array(data.labels)[images], found.values, found.arrays["alarms"])
        figures = {m.key: score(tested) for m, score in SCORES.items()}
        return {key: value for key, value in figures.items() if not np.isnan(value)} | {"notes": []}

    def model_summary(self, model: "Model") -> Iterator[str]:
        scores, held_out = model.training, model.fitted.learner_state["held-out scores"]
        count = pluralised(len(held_out), "held-out good image")
        yield f"A score above 1 is an anomaly. That was set on {count}."
        figures = {
            "AUROC": scores.auroc,
            "recall": scores.recall,
            "false alarms": scores.false_alarms,
        }
        if known := [
            f"{name} {value:.1f}%" for name, value in figures.items() if value is not None
        ]:
            yield f"On held-out images: {', '.join(known)}"

    def answer(self, predictions: Predictions, image: int, classes: list[str]) -> Row:
        label = ANOMALY if predictions.arrays["alarms"][image] else NORMAL
        return {"label": label, "score": round(float(predictions.values[image]), 4)}

    def answer_columns(self, classes: list[str]) -> list[Column]:
        label = Column.of("label", "label")._replace(examples=[ANOMALY])
        return [label, Column.of("score", "score", ".3f", 6), Column.of("note", "error")]
