"""Using a method on a whole dataset: labelling new images, and extracting features."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .bench import Bench
from .config.cells import Cell
from .config.experiment import Experiment
from .core import UNEVEN, Array, Dataset, Sample, Split
from .datasets.base import MissingData
from .datasets.files import image_files, natural
from .descriptors.base import Learner
from .errors import UserError, naming
from .evaluation import Evaluation
from .extraction import BadImages, Job, extract
from .storage import PathLike

log = logging.getLogger("lbpbench")


@dataclass(frozen=True)
class Prediction:
    """Scores rank the classes, the highest first. They are not probabilities."""

    file: str
    label: str
    score: float
    runner_up: str
    runner_up_score: float


def predict(experiment: Experiment, images: Sequence[PathLike], bench: Bench) -> list[Prediction]:
    """Train on every image of the dataset, and label these files, or those in these folders."""
    cell = _only(
        experiment, "predict", lambda c: (c.source, [m.classifier.fingerprint for m in c.methods])
    )
    with naming(experiment.origin):
        dataset = bench.dataset(cell.source)
    new = bench.hashed([Sample(str(path), path.absolute(), "") for path in _files(images)])
    needs = [(method.descriptor, dataset.samples) for method in cell.methods]
    extract(needs, dataset.samples, bench.cache, bench.workers)
    evaluation = Evaluation(bench.cache, dataset, cell.methods)
    whole = Split(np.arange(len(dataset.samples)), np.arange(0))
    uses = [method.classifier for method in cell.methods]
    method = cell.methods[bench.local.call(lambda: evaluation.choose([whole])[0], uses)]
    try:
        extract([(method.descriptor, dataset.samples)], new, bench.cache, bench.workers)
    except BadImages as bad:
        raise BadImages(bad.problems, "Mend them, or leave them out.") from None
    for key, value in method.picks.items():
        log.info("Validation chose %s = %s", key, value)
    training = evaluation.load(method, whole)[0]
    unseen = evaluation.job(method, whole).load(bench.cache, [sample.digest for sample in new])[0]
    if unseen.length != training.features.length:
        raise UserError(UNEVEN)
    scores = bench.local.call(lambda: method.classifier.fit(training).scores(unseen) + 0.0, uses)
    classes, ranks = dataset.classes, np.argsort(-scores, axis=1, kind="stable")[:, :2]
    return [
        Prediction(
            sample.name, classes[best], float(row[best]), classes[second], float(row[second])
        )
        for sample, row, (best, second) in zip(new, scores, ranks, strict=True)
    ]


def fill_cache(experiments: Sequence[Experiment], bench: Bench, skip_missing: bool) -> list[str]:
    """Extract for all these configs together, and return a line on each."""
    work, lines = [], []
    for experiment in experiments:
        try:
            work += [(cell, bench.trial(experiment, cell)) for cell in experiment.cells]
            lines.append(f"{experiment.name}: cached")
        except MissingData:
            if not skip_missing:
                raise
            lines.append(f"{experiment.name}: skipped, as its data is not on disk")
    bench.extract(work)
    return lines


def features(experiment: Experiment, bench: Bench) -> tuple[Dataset, Array, Array]:
    """The dataset; a row of features for each view of each image; and each row's image.

    A descriptor that learns does so from the training images of the protocol's first split.
    """
    cell = _only(experiment, "--output", lambda cell: cell.source)
    descriptor = cell.methods[0].descriptor
    if len({method.descriptor.fingerprint for method in cell.methods}) > 1:
        raise UserError("--output needs one descriptor, not candidates. Fix one with --set.")
    with naming(experiment.origin):
        dataset = bench.dataset(cell.source)
    training: list[Sample] = []
    if isinstance(descriptor, Learner):
        training = dataset.take(bench.trial(experiment, cell).splits[0].train)
        log.warning(
            "%s learnt from the first split's training images; test only on its test images.",
            descriptor.name,
        )
    extract([(descriptor, training)], dataset.samples, bench.cache, bench.workers)
    loaded, _ = (
        Job(descriptor).given(training).load(bench.cache, [s.digest for s in dataset.samples])
    )
    if loaded.views.max() > 1:
        log.warning("Each file has several rows, its views. Keep them on one side of any split.")
    return dataset, loaded.matrix(), np.repeat(np.arange(len(loaded.views)), loaded.views)


def _only(experiment: Experiment, command: str, identity: Callable[[Cell], object]) -> Cell:
    """The config's first cell, if the others differ from it in nothing that matters here."""
    first, *others = [
        (identity(cell), [m.descriptor.fingerprint for m in cell.methods])
        for cell in experiment.cells
    ]
    if any(other != first for other in others):
        raise UserError(
            f"{experiment.origin}: {command} needs one dataset and one method, and this config has "
            f"{len(experiment.cells)} cells. Narrow it, as in --set descriptor=slbp --set extra=[]."
        )
    return experiment.cells[0]


def _files(images: Sequence[PathLike]) -> list[Path]:
    files = []
    for path in map(Path, images):
        found = (
            sorted(image_files(path), key=lambda f: natural(f[0]))
            if path.is_dir()
            else [("", path)]
        )
        if not found:
            raise UserError(f"No images in {path}.")
        files += [file for _, file in found]
    return files
