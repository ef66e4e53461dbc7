"""Loading a config's dataset: its images, their targets, their duplicates and their splits."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.core.batches import batches_of
from lbpbench.core.dataset import Dataset, Input, LabelUse, Sample
from lbpbench.datasets.base import MissingData, ScanOptions, Source
from lbpbench.datasets.duplicates.search import with_duplicates
from lbpbench.datasets.tiled import tiled
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import precomputed_leaves
from lbpbench.errors import error_context
from lbpbench.features import probes
from lbpbench.images.content import Content
from lbpbench.images.inputs import digest_and_size, files_of, hashed
from lbpbench.images.steps import check_volume_steps
from lbpbench.parallel.workers import Workers
from lbpbench.runner import compatibility
from lbpbench.runner.split_dataset import SplitDataset
from lbpbench.runner.workspace import Workspace
from lbpbench.splits.protocols import Protocol
from lbpbench.tasks.base import Task

log = logging.getLogger("lbpbench")

MOST_SETS_LOGGED = 10

_DatasetKey = tuple[Source, LabelUse, bool]
"""A source, what is done with its labels, and whether its videos are samples."""


class DatasetLoader:
    """Loads the datasets of cells, and does each step only once for all the cells that share it.

    Parameters
    ----------
    workspace : Workspace
        The directories and the workers.
    warns : bool, default True
        Whether to log copies and likely groups when they are found.
    """

    def __init__(self, workspace: Workspace, warns: bool = True) -> None:
        self.workspace, self.warns = workspace, warns
        self._logged: set[tuple[str, ...]] = set()
        self._checked: set[tuple[Source, Task | Descriptor]] = set()
        self._listed: dict[_DatasetKey, Dataset] = {}
        self._with_duplicates: dict[_DatasetKey, Dataset] = {}
        self._split: dict[tuple[Source, Task, Protocol], SplitDataset] = {}

    def listed(self, cell: Cell) -> Dataset:
        """Return the cell's images with their targets and digests, without marking duplicates."""
        key = _key_of(cell)
        if key not in self._listed:
            if _takes_volumes(cell):
                check_volume_steps(cell.source.prepare)
            found = cell.task.read_targets(self._scan(*key))
            found = replace(found, samples=hashed_samples(self.workspace.workers, found.samples))
            found = cell.task.read_annotations(found, cell.source, self.workspace.local)
            self._listed[key] = tiled(found, self.workspace.cache, self.workspace.local)
        return self._listed[key]

    def dataset(self, cell: Cell, describe: Sequence[Descriptor] = ()) -> Dataset:
        """Return the cell's dataset with its duplicates marked.

        If the images must be decoded for that, the same read caches these descriptors' features.
        """
        source, workspace, dataset = cell.source, self.workspace, self._checked_listing(cell)
        key = _key_of(cell)
        if key not in self._with_duplicates:
            if source.seeks_copies:
                dataset = with_duplicates(
                    dataset,
                    source.seeks_surfaces,
                    () if cell.task.reads_windows else describe,
                    workspace.cache,
                    workspace.workers,
                    workspace.local,
                )
            self._with_duplicates[key], lines = dataset, dataset.copy_listing
            if (more := len(lines) - MOST_SETS_LOGGED) > 0:
                lines = [*lines[:MOST_SETS_LOGGED], f"{more:,} more such sets; `check` lists all."]
            self._log_once(lines)
        return self._with_duplicates[key]

    def split(self, experiment: Experiment, cell: Cell, describe: bool = True) -> SplitDataset:
        """Return the cell's dataset with its splits. With `describe`, features may be cached."""
        with error_context(experiment.origin):
            listed = self._checked_listing(cell)
            protocol = cell.protocol_for(listed)
            compatibility.check_methods(cell, protocol)
            if (key := (cell.source, cell.task, protocol)) not in self._split:
                # Splitting first reports a mistake before the slow search for duplicates.
                splits = compatibility.checked_splits(cell, protocol, listed)
                sharing = (c for c in experiment.cells if describe and c.source == cell.source)
                dataset = self.dataset(cell, [m.descriptor for c in sharing for m in c.methods])
                if dataset.copies or dataset.surfaces:
                    splits = cell.task.splits(protocol, dataset)
                data = SplitDataset(cell.task, dataset, protocol, splits, cell.source.prepare)
                self._split[key] = data
                self._log_once(data.advice)
            for leaf in (leaf for m in cell.methods for leaf in precomputed_leaves(m.descriptor)):
                if (cell.source, leaf) not in self._checked:
                    leaf.look_up(listed.samples, log.warning)
                    self._checked.add((cell.source, leaf))
            compatibility.check_rounds(cell, self._split[key])
        return self._split[key]

    def _checked_listing(self, cell: Cell) -> Dataset:
        dataset = self.listed(cell)
        if (cell.source, cell.task) not in self._checked:
            cell.task.check_targets(dataset)
            self._checked.add((cell.source, cell.task))
        return dataset

    def _scan(self, source: Source, labels: LabelUse, videos: bool) -> Dataset:
        directories = self.workspace.directories
        listing = ScanOptions(self._contents, labels, videos)
        try:
            return source.scan(directories, listing)
        except MissingData as missing:
            question = f"The {missing.download} dataset is not in {directories.data}."
            if not (missing.download and self.workspace.may_download(question)):
                raise
            from lbpbench.datasets.fetching import fetch

            fetch(missing.download, directories.data)
            return source.scan(directories, listing)

    def _contents(self, paths: Sequence[Path]) -> dict[Path, Content]:
        """Return what each readable file looks like: a photo, or a mask."""
        samples = hashed_samples(
            self.workspace.local, [Sample(path.name, Input(path), "") for path in paths]
        )
        found = probes.contents(samples, self.workspace.cache, self.workspace.workers)
        return {sample.path: found[sample.digest] for sample in samples if sample.digest in found}

    def _log_once(self, lines: list[str]) -> None:
        if self.warns and tuple(lines) not in self._logged:
            self._logged.add(tuple(lines))
            for line in lines:
                log.warning("%s", line)


def _takes_volumes(cell: Cell) -> bool:
    return any(method.descriptor.takes_volumes for method in cell.methods)


def _key_of(cell: Cell) -> _DatasetKey:
    return cell.source, cell.task.label_use, _takes_volumes(cell)


def hashed_samples(workers: Workers, samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """Return the samples with their files' digests, which the workers compute."""
    length = min(max(len(samples) // (8 * workers.count), 64), 1024)
    batches = batches_of(samples, length)
    calls = [([path for sample in batch for path in files_of(sample.input)],) for batch in batches]
    done = {}
    for k, digests in workers.map(_digests, calls):
        pairs = zip(calls[k][0], digests, strict=True)
        # One worker of a cluster may not see a file that the others see, so it is tried again here.
        found = (known if known[0] else digest_and_size(path) for path, known in pairs)
        done[k] = [replace(sample, input=hashed(sample.input, found)) for sample in batches[k]]
    return tuple(sample for k in range(len(batches)) for sample in done[k])


def _digests(paths: Sequence[str]) -> list[tuple[str, int]]:
    return list(map(digest_and_size, paths))
