"""`lbpbench check`: read all of a config's images, without running it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.core.dataset import Dataset, LabelUse, Sample
from lbpbench.datasets.base import Source
from lbpbench.descriptors.base import Descriptor
from lbpbench.errors import UserError, error_context, first_few
from lbpbench.features.extraction import BadImages
from lbpbench.features.inspection import (
    Inspection,
    inspect_and_cache,
    inspect_annotated,
    inspectors,
)
from lbpbench.pipeline.image_sets import degraded_samples
from lbpbench.runner.loading import DatasetLoader
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.runner.workspace import Workspace
from lbpbench.tasks.evaluation import Degradation


def check_experiment(experiment: Experiment, workspace: Workspace) -> tuple[list[str], list[str]]:
    """Read every image of an experiment and make its splits, without fitting anything.

    The features that this computes stay in the cache, so a run does not compute them again.

    Returns
    -------
    lines : list of str
        A description of each dataset and protocol.
    problems : list of str
        A message for each problem that would stop a run.
    """
    loader = DatasetLoader(workspace, warns=False)  # The returned lines include its warnings.
    workspace.fetch_files(experiment.descriptors)
    by_source: dict[Source, list[Cell]] = {}
    for cell in experiment.cells:
        by_source.setdefault(cell.source, []).append(cell)
    lines, problems, described = list[str](), list[str](), set[object]()
    for cells in by_source.values():
        used = [method.descriptor for cell in cells for method in cell.methods]
        with error_context(experiment.origin):
            dataset = loader.dataset(cells[0], inspectors(used))
        shapes, bad = _inspect(cells[0], dataset.samples, used, workspace)
        lines += _describe(cells[0], dataset, Counter(shapes))
        if bad:
            problems.append(str(BadImages(bad)))
        levels: dict[tuple[SplitDataset, str], tuple[Degradation, list[Descriptor]]] = {}
        for cell in cells:
            try:
                data = loader.split(experiment, cell, describe=False)
            except UserError as error:
                problems.append(str(error))
                continue
            if degrade := cell.degrade_under(data.protocol):
                level = cell.names(whole=True)["degrade"]
                _, descriptors = levels.setdefault((data, level), (degrade, []))
                descriptors += [method.descriptor for method in cell.methods]
            if data not in described:
                described.add(data)
                lines += _describe_splits(cell, data)
        if bad:
            continue
        for (data, level), (steps, descriptors) in levels.items():
            samples = degraded_samples(data.tested, steps)
            if found_bad := _inspect(cells[0], samples, descriptors, workspace).problems:
                problems.append(f"degrade {level}: {BadImages(found_bad)}")
    return lines, list(dict.fromkeys(problems))


def _inspect(
    cell: Cell, samples: Sequence[Sample], descriptors: Sequence[Descriptor], workspace: Workspace
) -> Inspection:
    if cell.task.reads_windows:
        return inspect_annotated(samples, descriptors, workspace.local)
    return inspect_and_cache(samples, descriptors, workspace.cache, workspace.workers)


def _describe_splits(cell: Cell, data: SplitDataset) -> list[str]:
    """Return lines about a protocol, the sizes of its first split, and any cautions."""
    name, first = cell.names(data.protocol, whole=True)["protocol"], data.splits[0]
    sizes = f"{len(first.train):,} train, {len(first.test):,} test"
    if data.protocol.is_within_images:
        sizes = f"{len(data.splits):,} images"
    return [f"Protocol: {name}; {sizes}", *data.cautions, *data.advice]


def _describe(cell: Cell, dataset: Dataset, shapes: Counter[tuple[int, int]]) -> Iterator[str]:
    """Yield lines about a dataset's targets, image sizes, groups and duplicates."""
    joiner = " in " if cell.task.label_use is LabelUse.CLASS else ", "
    sizes = f"{len(dataset.samples):,} images{joiner}{cell.task.describe_targets(dataset)}"
    yield f"{dataset.name}: {sizes}, at {dataset.root}"
    yield from dataset.notes
    for label, count in Counter(s.class_name for s in dataset.samples if s.class_name).items():
        yield f"{count:>8,}  {label}"
    yield "Sizes: " + first_few(
        (f"{w}x{h} ({count:,})" for (h, w), count in shapes.most_common()), 5
    )
    if groups := dict.fromkeys(sample.group for sample in dataset.samples if sample.group):
        yield f"Groups: {first_few(groups, 10)}"
    yield from dataset.copy_listing or [
        "No copies." if cell.source.seeks_copies else "No identical files."
    ]
    yield from dataset.surface_listing
