"""`lbpbench extract`: fill the cache, or gather a dataset's features for another tool."""

import logging
from collections.abc import Sequence

import numpy as np

from lbpbench.config.experiment import Experiment
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, Sample
from lbpbench.datasets.base import MissingData
from lbpbench.errors import UserError, error_context, suggested_setting
from lbpbench.features.extraction import extract
from lbpbench.features.lookup import load_features, load_state
from lbpbench.runner.cell_features import extract_cells
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.workspace import Workspace

log = logging.getLogger("lbpbench")


def fill_cache(
    experiments: Sequence[Experiment], workspace: Workspace, skip_missing: bool
) -> list[str]:
    """Extract the features of several experiments together, and return a line about each one.

    With `skip_missing`, an experiment whose data is not on disk is skipped instead of raising
    `MissingData`.
    """
    work, lines, loader = [], [], DatasetLoader(workspace)
    for experiment in experiments:
        try:
            workspace.fetch_files(experiment.descriptors)
            work += [(cell, loader.split(experiment, cell)) for cell in experiment.cells]
            is_local = experiment.cells[0].task.reads_windows
            lines.append(f"{experiment.name}: {'windows are not cached' if is_local else 'cached'}")
        except MissingData:
            if not skip_missing:
                raise
            lines.append(f"{experiment.name}: skipped, as its data is not on disk")
    extract_cells(work, workspace)
    return lines


def dataset_features(experiment: Experiment, workspace: Workspace) -> tuple[Dataset, Array, Array]:
    """Compute the features of an experiment's only dataset with its only descriptor.

    A descriptor that learns is fitted to the training images of the protocol's first split.

    Returns
    -------
    dataset : Dataset
        The images that were described.
    features : ndarray of shape (rows, features)
        A row for each view of each image.
    images : ndarray of shape (rows,)
        For each row, the index of its image in the dataset.

    Raises
    ------
    UserError
        If the experiment has several datasets or descriptors, or degrades its test images.
    """
    workspace.fetch_files(experiment.descriptors)
    cell = experiment.only_cell("--output", lambda cell: cell.source)
    descriptor, loader = cell.methods[0].descriptor, DatasetLoader(workspace)
    if cell.task.reads_windows:
        raise UserError(
            f"--output writes a row for each image, but {cell.task.name} describes windows."
        )
    if len({method.descriptor.fingerprint for method in cell.methods}) > 1:
        raise UserError("--output needs one descriptor, not candidates. Fix one with --set.")
    if any(cell.degrade for cell in experiment.cells):
        raise UserError(
            "--output writes one row for an image, and degrade would give it two. Put the steps "
            f"under prepare, or write the clean features:{suggested_setting('degrade', 'none')}"
        )
    with error_context(experiment.origin):
        dataset = loader.listed(cell)
    training: list[Sample] = []
    if descriptor.learns:
        training = dataset.take(loader.split(experiment, cell).splits[0].train)
        log.warning(
            "%s learnt from the first split's training images; test only on its test images.",
            descriptor.name,
        )
    extract([(descriptor, training)], dataset.samples, workspace.cache, workspace.workers)
    state = load_state(descriptor, training, workspace.cache)
    loaded = load_features(descriptor, state, dataset.samples, workspace.cache).features
    if loaded.views.max() > 1:
        log.warning("Each file has several rows, its views. Keep them on one side of any split.")
    return dataset, loaded.matrix(), np.repeat(np.arange(len(loaded.views)), loaded.views)
