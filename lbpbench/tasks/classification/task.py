"""The definition of the classification task."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, LabelUse, Split
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError, first_few, suggested_setting
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result
from lbpbench.results.uncertainty import confidence_interval
from lbpbench.tasks.base import SplitPredictions, Task, significant_digits
from lbpbench.tasks.classification import defects
from lbpbench.tasks.classification.metrics import (
    ACCURACY,
    BALANCED_ACCURACY,
    MACRO_F1,
    RECALL,
    confusion,
    guessing_remark,
    is_imbalanced,
    largest_class,
)
from lbpbench.tasks.metrics import Metric
from lbpbench.tasks.presentation import Column, Curve, Mistake, ResultFigure, Row

if TYPE_CHECKING:
    from lbpbench.config.cells import Cell
    from lbpbench.config.task_options import TaskOptions
    from lbpbench.descriptors.base import Descriptor
    from lbpbench.images.steps import Step
    from lbpbench.learners.base import ConfiguredLearner, Learner
    from lbpbench.pipeline.fitting import Pipeline
    from lbpbench.pipeline.image_sets import CachedImages
    from lbpbench.pipeline.model import Model
    from lbpbench.results.statistics import Difference
    from lbpbench.splits.protocols import Protocol

UNKNOWN, FAILED = "(unknown)", "(error)"

FEWEST_MEASUREMENTS = 8  # Fewer numbers than this may well be the names of classes.
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?")

RECIPE = {"descriptor": registry.RECIPE_DESCRIPTOR, "classifier": registry.RECIPE_LEARNER}
TEXTURE_ALONE = {"descriptor": "multiview-clbp", "classifier": "whitened-subspace"}


class Classification(Task):
    """Predict which of several classes each image belongs to."""

    name = "classification"
    learner_kind = "classifier"
    metrics: ClassVar[Sequence[Metric]] = (ACCURACY, BALANCED_ACCURACY, MACRO_F1, RECALL)
    answer_keys = ("label", "score", "runner_up", "runner_up_score", "probability", "nearest")
    mistakes_title = "Most often misclassified"
    pooling_note = "Where a split does not test every class, all splits are pooled into one figure."
    label_use = LabelUse.CLASS
    option_names: ClassVar[Sequence[str]] = ("reject", "recall")
    can_map = True
    checks_labels = True
    shows_metrics_side_by_side = False

    def default_method(self, kind: str, partner: str | None) -> str:
        is_recipe = partner is None or registry.normalised_name(partner) in RECIPE.values()
        return (RECIPE if is_recipe else TEXTURE_ALONE)[kind]

    def read_targets(self, dataset: Dataset) -> Dataset:
        from lbpbench.datasets.base import lookalike_notes
        from lbpbench.datasets.files import natural_sort_key
        from lbpbench.datasets.folders import ALL_GOOD

        if len(dataset.classes) < 2:
            raise UserError(
                f"{dataset.root} has a single class, '{dataset.classes[0]}', of "
                f"{len(dataset.samples):,} images. It needs two or more: a folder for each, or a "
                f"dataset.label pattern.{ALL_GOOD}"
            )
        if dataset.normal:
            defects.check_normal(dataset)
        rank = {name: k for k, name in enumerate(sorted(dataset.classes, key=natural_sort_key))}
        samples = sorted(dataset.samples, key=lambda sample: rank[sample.class_name])
        notes = *dataset.notes, *lookalike_notes("classes", dataset.classes)
        return replace(dataset, samples=tuple(samples), notes=notes)

    def check_targets(self, dataset: Dataset) -> None:
        """Refuse the user's labels if they are mostly distinct numbers, as measurements are."""
        files = len({sample.name for sample in dataset.samples})
        numbers = [name for name in dataset.classes if _NUMBER.fullmatch(name.strip())]
        if dataset.own and len(numbers) >= FEWEST_MEASUREMENTS and 2 * len(numbers) > files:
            raise UserError(
                f"The {files:,} images have {len(numbers):,} distinct numbers as labels, such as "
                f"{first_few(numbers)}, and each would become a class. If they are classes, put a "
                "letter in their names. To predict the number, add:"
                + suggested_setting("task", "regression")
            )

    def splits(self, protocol: "Protocol", dataset: Dataset) -> list[Split]:
        from lbpbench.splits.protocols import TooFewGroups

        try:
            return protocol.splits(dataset)
        except TooFewGroups as error:
            if not all(_NUMBER.fullmatch(name.strip()) for name in dataset.classes):
                raise
            remedy = suggested_setting("task", "regression")
            raise TooFewGroups(
                f"{error}\nIf the labels are numbers to predict, add:{remedy}"
            ) from error

    def check_cell(self, cell: "Cell", protocol: "Protocol") -> None:
        if cell.options.recall is not None and not cell.source.normal:
            raise UserError(
                "recall: is the share of the defective images to catch, so it needs the class of "
                "the good images. Name that class with dataset.normal."
            )

    def model_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        from lbpbench.descriptors.capabilities import ignores_flat_interior
        from lbpbench.learners.classifier import Classifier
        from lbpbench.learners.open_set import DEFAULT_REJECT, OpenSetClassifier

        self.check_options(options)
        rate = DEFAULT_REJECT if options.reject is None else options.reject
        if not isinstance(rate, int | float | np.number) or not 0 <= rate <= 50:
            raise UserError(f"reject: must be a percentage from 0 to 50, not {rate}.")
        assert isinstance(learner, Classifier)
        can_validate, recall = not descriptor.is_supervised, _checked_recall(descriptor, options)
        ignores_flat = ignores_flat_interior(descriptor)
        return OpenSetClassifier(learner, rate, can_validate, ignores_flat, recall)

    def run_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        """Calibrate the classifier. Novelty detection is slower, and is added only on request."""
        from lbpbench.learners.calibration import CalibratedClassifier
        from lbpbench.learners.classifier import Classifier

        if options.reject is not None:
            return self.model_learner(descriptor, learner, options)
        assert isinstance(learner, Classifier)
        recall = _checked_recall(descriptor, options)
        return learner if descriptor.is_supervised else CalibratedClassifier(learner, recall=recall)

    def bare_learner(
        self, descriptor: "Descriptor", learner: "ConfiguredLearner", options: "TaskOptions"
    ) -> "Learner":
        """Keep a threshold for `recall`, because it changes the predicted classes."""
        if options.recall is None:
            return learner
        return self.run_learner(descriptor, learner, options._replace(reject=None))

    def validation_score(self, targets: Array, predictions: Predictions) -> float:
        return int(np.sum(predictions.values == targets))

    def shares_work_between_splits(self, learner: "Learner") -> bool:
        from lbpbench.tasks.classification.shared_distances import pairwise_classifier

        return pairwise_classifier(learner) is not None

    def predict_splits(
        self,
        pipeline: "Pipeline",
        images: "CachedImages",
        splits: Sequence[Split],
        degradations: Sequence[Sequence["Step"]],
    ) -> list[SplitPredictions]:
        from lbpbench.tasks.classification import shared_distances

        shared = shared_distances.predict_splits(pipeline, images, splits, degradations)
        return shared or super().predict_splits(pipeline, images, splits, degradations)

    def stored_fields(self, by_split: Sequence[Predictions]) -> dict[str, Any]:
        def rounded(found: Predictions) -> Predictions:
            log_odds = found.defect_log_odds
            return found if log_odds is None else replace(found, defect_log_odds=log_odds.round(4))

        return super().stored_fields(list(map(rounded, by_split)))

    def table_metrics(self, results: Sequence[Result]) -> list[Metric]:
        return [ACCURACY, BALANCED_ACCURACY] if any(map(is_imbalanced, results)) else [ACCURACY]

    def single_split_test(
        self, result: Result, baseline: Result, metric: Metric
    ) -> tuple[str, "Difference"]:
        from lbpbench.results.statistics import clustered_t, mcnemar

        if metric is not ACCURACY:
            raise UserError(
                "--against: only accuracy has a test on one split, or on pooled splits."
            )
        ours, theirs = (each.predictions[0] == each.truths[0] for each in (result, baseline))
        groups = np.array(result.dataset.units or [])
        if result.dataset.leaves_out and len(np.unique(groups)) < len(groups):
            return "A t-test over the groups", clustered_t(100.0 * ours - 100.0 * theirs, groups)
        gains, losses = int(np.sum(ours & ~theirs)), int(np.sum(theirs & ~ours))
        return "McNemar's exact test", mcnemar(gains, losses, len(ours))

    def describe_targets(self, data: DataRecord | Dataset) -> str:
        return f"{len(data.classes)} classes"

    def remarks(self, result: Result) -> Iterator[str]:
        # A threshold for `recall` gives up accuracy on purpose, so guessing is no rival to it.
        if (interval := result.interval) and not defects.has_threshold(result):
            remark = guessing_remark(result.mean, interval[0], *largest_class(result))
            if remark:
                yield remark
        if reasons := [p.unknown for p in result.by_split if p.unknown is not None]:
            share = 100 * np.mean(np.concatenate(reasons) != "")
            yield f"{share:.1f}% of the test images were unknown, and count by their nearest class"
        if result.dataset.normal:
            yield from defects.remarks(result)

    def record_columns(self, result: Result, metric: Metric) -> tuple[Row, Row]:
        last = {"guess": largest_class(result)[1]} if metric.interval(result) else {}
        if result.dataset.normal and (rates := defects.pooled_rates(result)):
            last |= {"defect_recall": rates["recall"], "false_alarms": rates["false_alarms"]}
        return {"balanced_accuracy": BALANCED_ACCURACY.summary(result)[0]}, last

    def exported_columns(self, result: Result, split: int) -> dict[str, Sequence[Any]]:
        found, classes = result.by_split[split], result.dataset.classes

        def listed(values: Array | None) -> Sequence[Any]:
            return [None] * len(found) if values is None else values.tolist()

        columns: dict[str, Sequence[Any]] = {
            "predicted": [classes[label] for label in found.values.tolist()],
            "probability": listed(found.confidence),
        }
        if result.dataset.normal:
            columns["defect_log_odds"] = listed(found.defect_log_odds)
        return columns | ({} if found.unknown is None else {"unknown": found.unknown.tolist()})

    def figures(self, result: Result) -> Iterator[ResultFigure]:
        from lbpbench.tasks.classification.figures import confusion_matrix, reliability_diagram

        yield ResultFigure("confusion", "Confusion", "Over all splits.", confusion_matrix(result))
        if diagram := reliability_diagram(result):
            note = (
                "Each split's probabilities were calibrated on its training images, and are "
                "checked here on its test images."
            )
            yield ResultFigure("confidence", "Confidence", note, diagram)

    def curve(self, result: Result) -> Curve | None:
        return defects.misses_against_false_alarms(result) if result.dataset.normal else None

    def mistakes(self, result: Result, most: int) -> list[Mistake]:
        data, tested, wrong = result.dataset, Counter[int](), dict[int, Counter[int]]()
        for split, truths, given in zip(
            data.splits, result.truths, result.predictions, strict=True
        ):
            tested.update(split["test"])
            for k in np.flatnonzero(truths != given):
                wrong.setdefault(split["test"][k], Counter())[int(given[k])] += 1
        # Among equals, each pair of classes gets one image before any gets a second.
        rank, confused, seen = {}, confusion(result), Counter[tuple[int, int]]()
        for image in sorted(wrong):
            pair = data.labels[image], wrong[image].most_common(1)[0][0]
            rank[image] = -wrong[image].total(), tested[image], seen[pair], -confused[pair]
            seen[pair] += 1
        examples = {data.labels[image]: image for image in reversed(data.splits[0]["train"])}
        mistakes = []
        for image in sorted(rank, key=rank.__getitem__)[:most]:
            other = wrong[image].most_common(1)[0][0]
            remark = f"wrong in {wrong[image].total()} of {tested[image]}"
            truth = data.classes[data.labels[image]]
            mistakes.append(Mistake(image, truth, data.classes[other], examples[other], remark))
        return mistakes

    def assess(self, data: DataRecord, images: Array, found: Predictions) -> dict[str, Any]:
        truths, notes = np.array(data.labels)[images], []
        accuracy = 100 * int(np.sum(found.values == truths)) / len(truths)
        if untested := np.setdiff1d(data.labels, truths).tolist():
            names = first_few(data.classes[k] for k in untested)
            notes.append(
                f"The accuracy leaves out {names}: no image or group of it could be held out."
            )
        bounds, counts = confidence_interval(data, accuracy), np.bincount(truths)
        largest = data.classes[counts.argmax()], 100 * counts.max() / counts.sum()
        remark = guessing_remark(accuracy, bounds[0] if bounds else accuracy, *largest)
        if remark and found.alarms is None:
            notes.append(f"{remark}.")
        rates = defects.defect_rates(data, truths, found.values) if data.normal else {}
        return {"accuracy": accuracy, "interval": bounds and list(bounds), "notes": notes, **rates}

    def model_summary(self, model: "Model") -> Iterator[str]:
        training = model.training
        if training.accuracy is not None:
            line = f"Accuracy on held-out images: {training.accuracy:.1f}%"
            if training.interval:
                line += " (95% interval {:.1f} to {:.1f})".format(*training.interval)
            yield line
        yield from defects.model_summary(model)
        if training.tile_accuracy is not None:
            line = f"On their {model.tile}-pixel tiles, for --map: {training.tile_accuracy:.1f}%"
            if not model.fitted_to_tiles:
                line += ". That is too low, so this model cannot map."
            yield line

    def check_probabilities(self, model: "Model | None" = None) -> None:
        from lbpbench.learners.calibration import is_calibrated, why_uncalibrated

        if model and not is_calibrated(model.fitted.learner_state):
            descriptor = model.fitted.pipeline.descriptor
            cause = why_uncalibrated(descriptor.name, not descriptor.is_supervised)
            raise UserError(f"--probabilities: this model has none. {cause}.")

    def answer(self, predictions: Predictions, image: int, classes: list[str]) -> Row:
        assert predictions.scores is not None and predictions.unknown is not None
        scores, reason = predictions.scores[image], str(predictions.unknown[image])
        best = predictions.values[image]
        second = next(k for k in np.argsort(-scores, kind="stable") if k != best)
        confidence, by_class = predictions.confidence, None
        if predictions.probabilities is not None:
            shares = map(significant_digits, predictions.probabilities[image].tolist())
            by_class = dict(zip(classes, shares, strict=True))
        return {
            "label": None if reason else classes[best],
            "score": significant_digits(scores[best]),
            "runner_up": classes[second],
            "runner_up_score": significant_digits(scores[second]),
            "probability": None if confidence is None else round(float(confidence[image]), 4),
            "nearest": classes[best],
            "reason": reason or None,
            "probabilities": by_class,
        }

    def answer_columns(self, classes: list[str]) -> list[Column]:
        return [
            label_column(classes),
            Column.of("score", "score", ".4g", 9),
            Column.of("runner-up", "runner_up")._replace(examples=[*classes, UNKNOWN]),
            Column.of("score", "runner_up_score", ".4g", 9),
            Column.of("probability", "probability", ".3f"),
            Column("note", _note),
        ]


def _checked_recall(descriptor: "Descriptor", options: "TaskOptions") -> float | None:
    from lbpbench.learners.calibration import why_uncalibrated

    if options.recall is not None:
        defects.check_recall(options.recall)
        if descriptor.is_supervised:
            cause = why_uncalibrated(descriptor.name, can_validate=False)
            raise UserError(f"recall: needs held-out images to set a threshold. {cause}.")
    return options.recall


def label_column(classes: list[str]) -> Column:
    """Return the column that shows each row's class, or says that it is unknown or failed."""
    return Column(
        "label",
        lambda row: FAILED if row["error"] else row["label"] or UNKNOWN,
        [*classes, UNKNOWN],
    )


def _note(row: Row) -> str:
    return row["error"] or ("" if row["label"] else f"nearest: {row['nearest']} ({row['reason']})")
