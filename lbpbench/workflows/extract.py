"""Filling the cache, and gathering a dataset's features."""

import logging
from collections.abc import Sequence

import numpy as np

from lbpbench.config.experiment import Experiment
from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Dataset, Sample
from lbpbench.datasets.base import MissingData
from lbpbench.descriptors.base import Learner
from lbpbench.errors import UserError, naming
from lbpbench.features.extraction import Job, extract
from lbpbench.workflows.workspace import Workspace

log = logging.getLogger("lbpbench")


def fill_cache(
    experiments: Sequence[Experiment], workspace: Workspace, skip_missing: bool
) -> list[str]:
    """Extract for all these configs together, and return a line on each."""
    work, lines = [], []
    for experiment in experiments:
        try:
            work += [(cell, workspace.split(experiment, cell)) for cell in experiment.cells]
            lines.append(f"{experiment.name}: cached")
        except MissingData:
            if not skip_missing:
                raise
            lines.append(f"{experiment.name}: skipped, as its data is not on disk")
    workspace.extract(work)
    return lines


def dataset_features(experiment: Experiment, workspace: Workspace) -> tuple[Dataset, Array, Array]:
    """The dataset; a row of features for each view of each image; and each row's image.

    A descriptor that learns does so from the training images of the protocol's first split.
    """
    cell = experiment.only_cell("--output", lambda cell: cell.source)
    descriptor = cell.methods[0].descriptor
    if len({method.descriptor.fingerprint for method in cell.methods}) > 1:
        raise UserError("--output needs one descriptor, not candidates. Fix one with --set.")
    with naming(experiment.origin):
        dataset = workspace.listed(cell.source)
    training: list[Sample] = []
    if isinstance(descriptor, Learner):
        training = dataset.take(workspace.split(experiment, cell).splits[0].train)
        log.warning(
            "%s learnt from the first split's training images; test only on its test images.",
            descriptor.name,
        )
    extract([(descriptor, training)], dataset.samples, workspace.cache, workspace.workers)
    loaded, _ = (
        Job(descriptor).given(training).load(workspace.cache, [s.digest for s in dataset.samples])
    )
    if loaded.views.max() > 1:
        log.warning("Each file has several rows, its views. Keep them on one side of any split.")
    return dataset, loaded.matrix(), np.repeat(np.arange(len(loaded.views)), loaded.views)
