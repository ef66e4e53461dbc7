"""The place where work is done: its folders, its workers and the datasets opened so far."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from lbpbench import kernels
from lbpbench.config import plugins
from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.core.dataset import Dataset, Sample
from lbpbench.core.places import Places
from lbpbench.datasets.base import MissingData, Source, hashed
from lbpbench.descriptors.base import Descriptor, Learner
from lbpbench.errors import naming
from lbpbench.features import probes
from lbpbench.features.cache import Cache
from lbpbench.features.extraction import extract
from lbpbench.parallel.workers import Workers
from lbpbench.splits.protocols import Protocol
from lbpbench.workflows.division import SplitDataset

log = logging.getLogger("lbpbench")


class Workspace:
    def __init__(
        self,
        places: Places,
        jobs: int | None = None,
        scheduler: str | None = None,
        may_download: Callable[[str], bool] = lambda name: False,
    ) -> None:
        self.places, self.cache, self.may_download = places, Cache(places.cache), may_download
        self.local = self.workers = Workers(jobs)
        if scheduler:
            from lbpbench.parallel.cluster import Cluster

            self.workers = Cluster(
                scheduler, places.cache, partial(plugins.load, list(plugins.loaded))
            )
        kernels.store = places.cache / "kernels"
        self.warns, self._told = True, set[str]()
        self._listed: dict[Source, Dataset] = {}
        self._datasets: dict[Source, Dataset] = {}
        self._split: dict[tuple[Source, Protocol], SplitDataset] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def listed(self, source: Source) -> Dataset:
        """Its images with their digests, before any search for copies."""
        if source not in self._listed:
            try:
                found = source.scan(self.places, self._two_level)
            except MissingData as missing:
                if not (missing.download and self.may_download(missing.download)):
                    raise
                from lbpbench.workflows.fetch import fetch

                fetch(missing.download, self.places.data)
                found = source.scan(self.places, self._two_level)
            self._listed[source] = replace(found, samples=self.hashed(found.samples))
        return self._listed[source]

    def dataset(self, source: Source, cells: Sequence[Cell] = ()) -> Dataset:
        """With its copies. If that takes a decode, the same one serves these cells' descriptors."""
        if source not in self._datasets:
            dataset = self.listed(source)
            if source.seeks_copies:
                dataset = self._with_copies(dataset, [c for c in cells if c.source == source])
            self._datasets[source] = dataset
            if len(lines := dataset.repeats) > 10:
                lines = [*lines[:10], f"{len(lines) - 10:,} more such sets; `check` lists all."]
            self._tell(lines)
        return self._datasets[source]

    def _with_copies(self, dataset: Dataset, cells: Sequence[Cell]) -> Dataset:
        families = probes.known_copies(dataset.samples, self.cache)
        if families is None:
            used = (method.descriptor for cell in cells for method in cell.methods)
            fixed = [descriptor for descriptor in used if not isinstance(descriptor, Learner)]
            families = probes.seek_copies(dataset.samples, fixed, self.cache, self.workers)
        number = {sample.digest: i for i, sample in enumerate(dataset.samples)}
        return replace(dataset, copies=tuple(tuple(number[d] for d in same) for same in families))

    def _two_level(self, paths: Sequence[Path]) -> set[Path]:
        samples = self.hashed([Sample(path.name, path, "") for path in paths])
        return {sample.path for sample in probes.two_level(samples, self.cache, self.workers)}

    def _tell(self, lines: list[str]) -> None:
        for line in lines if self.warns and str(lines) not in self._told else ():
            log.warning("%s", line)
        self._told.add(str(lines))

    def hashed(self, samples: Sequence[Sample]) -> tuple[Sample, ...]:
        runs = [(samples[k : k + 64],) for k in range(0, len(samples), 64)]
        done = dict(self.local.map(lambda run: list(map(hashed, run)), runs))
        return tuple(sample for k in range(len(runs)) for sample in done[k])

    def split(self, experiment: Experiment, cell: Cell, describe: bool = True) -> SplitDataset:
        """Unless `describe`, no feature is extracted on the way."""
        with naming(experiment.origin):
            listed = self.listed(cell.source)
            key = cell.source, (protocol := cell.protocol_for(listed))
            if key not in self._split:
                splits = protocol.splits(listed)  # first, so that a refusal comes before any work
                dataset = self.dataset(cell.source, experiment.cells if describe else ())
                splits = protocol.splits(dataset) if dataset.copies else splits
                self._split[key] = SplitDataset(dataset, protocol, splits)
                self._tell(self._split[key].advice)
        return self._split[key]

    def extract(self, work: Iterable[tuple[Cell, SplitDataset]]) -> None:
        """Cache all that these cells need."""
        needs: dict[
            int, tuple[Dataset, dict[tuple[str, int], tuple[Descriptor, list[Sample]]]]
        ] = {}
        for cell, data in work:
            wanted = needs.setdefault(id(data.dataset), (data.dataset, {}))[1]
            for descriptor in (method.descriptor for method in cell.methods):
                for split in data.splits if isinstance(descriptor, Learner) else data.splits[:1]:
                    wanted[descriptor.fingerprint, id(split)] = (
                        descriptor,
                        data.dataset.take(split.train),
                    )
        for dataset, wanted in needs.values():
            extract(wanted.values(), dataset.samples, self.cache, self.workers)
