"""Testing the images that a stored run never held out, so that every label can be checked."""

import logging
from dataclasses import replace

import numpy as np

from lbpbench.config.cells import Cell
from lbpbench.config.task_options import TaskOptions
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset
from lbpbench.core.directories import Directories
from lbpbench.errors import UserError, pluralised
from lbpbench.report.entries import Entry
from lbpbench.results.records import DataRecord
from lbpbench.runner.cell_features import extract_cells
from lbpbench.runner.folds import evaluate_folds
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.recording import method_specs, plugin_digests
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.runner.workspace import Workspace
from lbpbench.splits.protocols import Protocol
from lbpbench.splits.validation import covering_folds
from lbpbench.tasks.classification.suspects import USE_FOLDS, Answers, LabelReview
from lbpbench.workflows.verify import stored_experiment


def completed_review(entry: Entry, directories: Directories, jobs: int | None) -> LabelReview:
    """Review a result's labels, with further fits for the images that no split held out.

    Nothing is stored, and no figure of the run changes. A published dataset gets no further fits.

    Parameters
    ----------
    entry : Entry
        A cell of a stored run.
    directories : Directories
        Where the cache is.
    jobs : int or None
        The number of workers, or None for the number of available cores.

    Returns
    -------
    LabelReview
        If the run's method or images are no longer available, its `obstacle` says so.
    """
    review = LabelReview(entry.result)
    if entry.result.entry.source != "own" or not len(review.unchecked):
        return review
    try:
        with Workspace(directories, jobs) as workspace:
            added = _held_out_answers(entry, review.unchecked, workspace)
    except (UserError, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        return replace(review, obstacle=f"No further fit could be made: {cause}. {USE_FOLDS}")
    obstacle = "A class needs a second training image or group for that."
    return replace(review, added=added, obstacle=obstacle)


def _held_out_answers(entry: Entry, images: Array, workspace: Workspace) -> tuple[Answers, ...]:
    """Predict these images by cross-validation. Only the run's training images are fitted."""
    cell, stored = _cell_of(entry), entry.result.dataset
    dataset = DatasetLoader(workspace, warns=False).dataset(cell)
    trained = np.unique(np.concatenate([split["train"] for split in stored.splits]))
    if not _is_unchanged(dataset, stored):
        raise UserError("the images or their labels have changed since the run")
    if not (folds := covering_folds(images, trained, dataset.labels, dataset.groups)):
        return ()
    logging.getLogger("lbpbench").info(
        "Holding out %s that the run did not, to check their labels. --stored-only skips this.",
        pluralised(len(images), "image"),
    )
    data = SplitDataset(cell.task, dataset, Protocol.build("kfold"), folds)
    extract_cells([(cell, data)], workspace)
    outcomes = evaluate_folds(cell, dataset, folds, workspace, "Checking labels")
    return tuple((fold.test, each.predictions) for fold, each in zip(folds, outcomes, strict=True))


def _is_unchanged(dataset: Dataset, stored: DataRecord) -> bool:
    masks = stored.masks or [None] * len(stored.files)
    before = [
        (stored.title(k), stored.target(k), stored.digests[k], mask) for k, mask in enumerate(masks)
    ]
    now = [
        (s.title, s.target, s.digest, s.input.mask and s.input.mask.digest) for s in dataset.samples
    ]
    return now == before


def _cell_of(entry: Entry) -> Cell:
    """Rebuild a stored cell, without any threshold or rejection."""
    manifest, stored = entry.run.manifest, entry.result
    cells = stored_experiment(entry.run, (), {}).cells
    position = manifest.positions[manifest.cells.index(stored.entry)]
    for cell in cells[position : position + 1]:
        has_same_plugins = all(
            not set(digests.split()).isdisjoint(stored.cell.code.get(name, "").split())
            for name, digests in plugin_digests(cell).items()
        )
        if has_same_plugins and method_specs(cell) == stored.cell.methods:
            return replace(cell, options=TaskOptions())
    raise UserError("the method has changed since the run")
