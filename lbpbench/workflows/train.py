"""`lbpbench train`: fit a pipeline to every image of a dataset, and save it as a model."""

import logging
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.config.task_options import TaskOptions
from lbpbench.core.dataset import Dataset, LabelUse, Split
from lbpbench.core.predictions import KEPT_SUSPECTS, SUSPECTS, UNCONVERGED, Predictions
from lbpbench.descriptors.capabilities import precomputed_leaves
from lbpbench.errors import UserError, error_context, first_few, pluralised
from lbpbench.features.extraction import extract
from lbpbench.features.probes import Exposure
from lbpbench.images.inputs import open_input
from lbpbench.images.tiles import split_at_tiling
from lbpbench.learners.defect_threshold import TooFewToHoldOut
from lbpbench.learners.open_set import OpenSetClassifier
from lbpbench.pipeline.fitting import FittedPipeline, Pipeline
from lbpbench.pipeline.image_sets import CachedImages
from lbpbench.pipeline.maps import DEFAULT_TILE, can_tell_classes, tile_examples
from lbpbench.pipeline.masking import Masking
from lbpbench.pipeline.model import Model, Training
from lbpbench.pipeline.saving import check_saving, save_model
from lbpbench.runner.folds import evaluate_folds
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.recording import now, software_versions
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.runner.workspace import Workspace
from lbpbench.splits.protocols import Protocol
from lbpbench.splits.validation import first_folds, inner_splits
from lbpbench.tasks.evaluation import Evaluation

log = logging.getLogger("lbpbench")


def train_and_save(
    experiment: Experiment, workspace: Workspace, path: Path, tile: int | None
) -> Model:
    """Train a model, score it by cross-validation, and save it to `path`.

    `tile` is the side of a map's tiles in pixels. Use 0 for a model without maps, or None for the
    default side.
    """
    cell = _only_cell(experiment, "train", workspace)
    for method in cell.methods:
        check_saving(method.learner)
    tile, dataset = _tile_side(cell, tile), _dataset(experiment, cell, workspace)
    model = _fit_model(cell, dataset, workspace, tile)
    figures = _cross_validate(cell, dataset, workspace)
    model = replace(model, training=replace(model.training, **figures))
    save_model(model, path, open_input(replace(dataset.samples[0].input, steps=())).shape)
    return model


def train_unsaved(experiment: Experiment, workspace: Workspace, tile: int | None) -> Model:
    """Train the same model as `train_and_save`, but do not cross-validate or save it."""
    cell = _only_cell(experiment, "predict", workspace)
    tile = _tile_side(cell, tile)
    return _fit_model(cell, _dataset(experiment, cell, workspace), workspace, tile)


def summary(model: Model) -> list[str]:
    """Return the lines that describe a newly trained model."""
    pipeline, training = model.fitted.pipeline, model.training
    method = f"{pipeline.descriptor.name} with {pipeline.learner.base.name}"
    line = f"{method}, on {pluralised(training.images, 'image')}"
    if model.classes and model.task.label_use is not LabelUse.OPTIONAL:
        line += f" in {len(model.classes)} classes"
    return [line, *model.task.model_summary(model), *training.notes]


def _only_cell(experiment: Experiment, command: str, workspace: Workspace) -> Cell:
    """Return the experiment's only cell, after checking that a model can be made from it."""
    for leaf in (leaf for each in experiment.descriptors for leaf in precomputed_leaves(each)):
        raise UserError(f"{command}: {leaf.name} cannot describe a new image.")
    workspace.fetch_files(experiment.descriptors)
    cell = experiment.only_cell(
        command, lambda c: (c.source, [m.learner.fingerprint for m in c.methods])
    )
    if cell.task.has_training_images:
        cell.task.check_cell(cell, Protocol.build("kfold"))
    if cell.options.reject is not None:
        raise UserError("reject: in a config is for `run`. Give `predict` the option --reject.")
    with error_context(experiment.origin):
        for method in cell.methods:
            # This raises an error if the task cannot make a model from the method.
            cell.task.model_learner(method.descriptor, method.learner, cell.options)
    return cell


def _tile_side(cell: Cell, tile: int | None) -> int:
    """Return the side of a map's tiles in pixels, or 0 if the model will make no maps."""
    has_tiles = cell.task.can_map and not cell.task.reads_windows
    if tile and not has_tiles:
        raise UserError(f"tile: the task {cell.task.name} makes no maps from tiles.")
    if tile is not None and tile < 0:
        raise UserError(f"tile: must be a number of pixels, or 0 for none, not {tile}.")
    if any(method.descriptor.takes_volumes for method in cell.methods):
        if tile:
            raise UserError("tile: videos and volumes have no maps, and so no tiles.")
        return 0
    # A map covers a whole image, but any steps after `tiles` are meant for single tiles.
    if not has_tiles or split_at_tiling(cell.source.prepare)[1]:
        return 0
    return DEFAULT_TILE if tile is None else tile


def _dataset(experiment: Experiment, cell: Cell, workspace: Workspace) -> Dataset:
    """Load the dataset, and cache the features that the final fit needs."""
    descriptors = [Exposure(), *(method.descriptor for method in cell.methods)]
    with error_context(experiment.origin):
        dataset = DatasetLoader(workspace).dataset(cell, descriptors)
    if not cell.task.reads_windows:
        needs = [(each, dataset.samples) for each in descriptors]
        extract(needs, dataset.samples, workspace.cache, workspace.workers)
    return dataset


def _fit_model(cell: Cell, dataset: Dataset, workspace: Workspace, tile: int) -> Model:
    """Choose among the candidate methods, and fit the best to all images and to any tiles."""
    evaluation = Evaluation(cell, workspace.cache, dataset)
    everything = Split(cell.task.trainable(dataset, np.arange(len(dataset.samples))), np.arange(0))
    uses = [method.learner for method in cell.methods]
    method = cell.methods[workspace.local.call(lambda: evaluation.choose([everything])[0], uses)]
    for key, value in method.picks.items():
        log.info("Validation chose %s = %s", key, value)

    pipeline = evaluation.pipeline(
        method, cell.task.model_learner(method.descriptor, method.learner, cell.options)
    )
    fits: list[Callable[[], FittedPipeline]] = [
        partial(pipeline.fit, evaluation.images.take(everything.train))
    ]
    if tile:
        # A tile of a defective image may be good, so the tiles get no threshold for `recall`.
        learner = cell.task.model_learner(method.descriptor, method.learner, TaskOptions())
        for_tiles = replace(pipeline, learner=learner)
        if fit_tiles := _tile_fit(for_tiles, evaluation.images, tile, workspace):
            fits.append(fit_tiles)
    fitted, *fitted_to_tiles = workspace.local.map_in_order(
        operator.call, fits, "Training", method.learner.kind, uses
    )
    if UNCONVERGED in fitted.choices:
        name, kind = method.learner.name, method.learner.kind
        log.warning("%s did not converge, and was stopped. Lower %s.C.", name, kind)
    for line in pipeline.learner.shortfalls(fitted.learner_state, method.descriptor.name):
        log.warning("%s", line)
    outcomes = {
        SUSPECTS: "were left out",
        KEPT_SUSPECTS: "could not be left out. The model may miss defects until you remove them",
    }
    for key, outcome in outcomes.items():
        if suspects := fitted.choices.get(key):
            names = first_few((s.name for s in dataset.take(everything.train[suspects])), 10)
            log.warning("These training images seem defective, and %s: %s", outcome, names)
    model = Model(
        task=cell.task,
        classes=list(dataset.legend.names) if dataset.legend else dataset.classes,
        legend=dataset.legend,
        fitted=fitted,
        masking=Masking.of_training(cell.source.mask, dataset.samples),
        training=Training(
            dataset.name,
            len(everything.train),
            now(),
            software_versions(),
            fingerprint=dataset.fingerprint,
        ),
    )
    return _with_tiles(model, fitted_to_tiles[0], tile) if fitted_to_tiles else model


def _tile_fit(
    pipeline: Pipeline, images: CachedImages, side: int, workspace: Workspace
) -> Callable[[], FittedPipeline] | None:
    """Describe tiles of the training images, and return a function that fits a learner to them.

    Return None if a class has no usable tile, or if tiles and whole images give different numbers
    of features.
    """
    descriptor, dataset = pipeline.descriptor, images.dataset
    state = images.learn(descriptor)
    tiles = tile_examples(dataset, descriptor, state, side, workspace.local)
    lacking = np.setdiff1d(dataset.labels, tiles.labels if tiles else [])
    if not tiles or len(lacking):
        log.warning(
            "%s can describe no %d-pixel tile of %s, so this model cannot map. Try another --tile.",
            descriptor.name,
            side,
            first_few(dataset.classes[k] for k in lacking),
        )
        return None
    if tiles.features.length != images.features(descriptor, state, pipeline.learner).length:
        return None
    return partial(pipeline.fit_learner, tiles, state)


def _with_tiles(model: Model, fitted: FittedPipeline, side: int) -> Model:
    """Record the accuracy on tiles, and keep the fit to tiles if it can tell the classes apart."""
    assert isinstance(fitted.pipeline.learner, OpenSetClassifier)
    accuracy = fitted.pipeline.learner.held_out_accuracy(fitted.learner_state)
    return replace(
        model,
        training=replace(model.training, tile_accuracy=accuracy),
        tile=side,
        fitted_to_tiles=fitted if can_tell_classes(accuracy, len(model.classes)) else None,
    )


def _cross_validate(cell: Cell, dataset: Dataset, workspace: Workspace) -> dict[str, Any]:
    """Return the model's validation scores and notes, as fields of `Training`.

    Each fold repeats all the learning and all the choices, just as a split of a run does.
    """
    labels = dataset.labels
    folds = first_folds(inner_splits(labels, dataset.groups), labels, cell.task.held_out_images)
    folds = [replace(f, train=cell.task.trainable(dataset, f.train)) for f in folds]
    group_counts = [len(np.unique(dataset.groups[fold.train])) for fold in folds]
    if not folds or min(group_counts) < cell.task.fewest_groups:
        return {"notes": list(dataset.notes)}
    if not cell.task.reads_windows:
        needs = [(m.descriptor, dataset.take(fold.train)) for m in cell.methods for fold in folds]
        extract(needs, dataset.samples, workspace.cache, workspace.workers)
    try:
        outcomes = evaluate_folds(cell, dataset, folds, workspace, "Validating", wrap=False)
    except TooFewToHoldOut:
        note = "The model is not validated, since a fold leaves too few images to set a threshold."
        return {"notes": [*dataset.notes, note]}
    data = SplitDataset(cell.task, dataset, Protocol.build("kfold"), folds)
    for line in data.advice:
        log.warning("%s", line)
    notes = [*dataset.notes, *data.cautions]
    if any(UNCONVERGED in outcome.choices for outcome in outcomes):
        metric, kind = cell.task.main_metric.phrase, cell.task.learner_kind
        notes.append(f"The {metric} comes from fits that did not converge. Lower {kind}.C.")
    found = Predictions.concatenate([outcome.predictions for outcome in outcomes])
    figures = cell.task.assess(data.record, np.concatenate([fold.test for fold in folds]), found)
    return figures | {"notes": notes + figures["notes"]}
