"""Training on a whole dataset, and labelling new images."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lbpbench.config.experiment import Experiment
from lbpbench.core.dataset import Input, Sample, Split
from lbpbench.core.features import UNEVEN
from lbpbench.core.places import PathLike
from lbpbench.datasets.base import Source
from lbpbench.datasets.files import image_files
from lbpbench.datasets.masks import without_masks, without_named_masks
from lbpbench.errors import UserError, naming
from lbpbench.features.extraction import BadImages, extract
from lbpbench.workflows.evaluation import Evaluation
from lbpbench.workflows.opening import Datasets, hashed_samples
from lbpbench.workflows.workspace import Workspace

log = logging.getLogger("lbpbench")


@dataclass(frozen=True)
class Prediction:
    """Scores rank the classes, the highest first. They are not probabilities."""

    file: str
    label: str
    score: float
    runner_up: str
    runner_up_score: float


def label_images(
    experiment: Experiment, images: Sequence[PathLike], workspace: Workspace
) -> list[Prediction]:
    """Train on every image of the dataset, and label these files, or those in these folders."""
    cell = experiment.only_cell(
        "predict", lambda c: (c.source, [m.classifier.fingerprint for m in c.methods])
    )
    datasets = Datasets(workspace)
    with naming(experiment.origin):
        dataset = datasets.dataset(cell.source, [cell])
    new = hashed_samples(workspace.local, _new_samples(images, cell.source, datasets))
    needs = [(method.descriptor, dataset.samples) for method in cell.methods]
    extract(needs, dataset.samples, workspace.cache, workspace.workers)
    evaluation = Evaluation(workspace.cache, dataset, cell.methods)
    whole = Split(np.arange(len(dataset.samples)), np.arange(0))
    uses = [method.classifier for method in cell.methods]
    method = cell.methods[workspace.local.call(lambda: evaluation.choose([whole])[0], uses)]
    try:
        extract([(method.descriptor, dataset.samples)], new, workspace.cache, workspace.workers)
    except BadImages as bad:
        raise BadImages(bad.problems, "Mend them, or leave them out.") from None
    for key, value in method.picks.items():
        log.info("Validation chose %s = %s", key, value)
    training = evaluation.load(method, whole)[0]
    unseen = evaluation.job(method, whole).load(workspace.cache, new).features
    if unseen.length != training.features.length:
        raise UserError(UNEVEN)
    scores = workspace.local.call(
        lambda: method.classifier.train(training).scores(unseen) + 0.0, uses
    )
    classes, ranks = dataset.classes, np.argsort(-scores, axis=1, kind="stable")[:, :2]
    return [
        Prediction(
            sample.name, classes[best], float(row[best]), classes[second], float(row[second])
        )
        for sample, row, (best, second) in zip(new, scores, ranks, strict=True)
    ]


def _new_samples(images: Sequence[PathLike], source: Source, datasets: Datasets) -> list[Sample]:
    """With the masks that the dataset's pattern names. Masks among them are not labelled."""
    files = [(str(path), path.absolute()) for path in _files(images)]
    root = datasets.listed(source).root
    if source.mask:
        files = without_named_masks(files, source.mask, root)
    files, notes = without_masks(files, datasets.two_level)
    if not source.mask and any(sample.input.mask for sample in datasets.listed(source).samples):
        notes.append("The training images have masks, and the new ones none. Set dataset.mask.")
    for note in notes:
        log.warning(note)
    return [Sample(name, source.masked(Input(path), root), "") for name, path in files]


def _files(images: Sequence[PathLike]) -> list[Path]:
    files = []
    for path in map(Path, images):
        found = image_files(path) if path.is_dir() else [("", path)]
        if not found:
            raise UserError(f"No images in {path}.")
        files += [file for _, file in found]
    return files
