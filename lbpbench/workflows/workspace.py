"""The place where work is done: its folders, its workers and the datasets opened so far."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from lbpbench import kernels
from lbpbench.config import plugins
from lbpbench.config.cells import Cell
from lbpbench.config.experiment import Experiment
from lbpbench.core.dataset import Dataset, Sample, Split
from lbpbench.core.hashing import digest
from lbpbench.core.places import Places
from lbpbench.datasets.base import MissingData, Source, hashed
from lbpbench.descriptors.base import Descriptor, Learner
from lbpbench.errors import naming
from lbpbench.features.cache import Cache
from lbpbench.features.extraction import extract
from lbpbench.parallel.workers import Workers
from lbpbench.results.files import Record
from lbpbench.splits.protocols import Protocol

log = logging.getLogger("lbpbench")


@dataclass(frozen=True, eq=False)
class SplitDataset:
    """A dataset under a protocol: what all the methods in a table meet."""

    dataset: Dataset
    protocol: Protocol
    splits: list[Split]

    @cached_property
    def record(self) -> Record:
        dataset, samples = self.dataset, self.dataset.samples
        digests = [sample.digest for sample in samples]
        return {
            "dataset": dataset.name,
            "fingerprint": digest(digests, dataset.labels.tolist()),
            "notes": [*dataset.notes, *self.cautions],
            "classes": dataset.classes,
            "files": [sample.name for sample in samples],
            "labels": dataset.labels.tolist(),
            "groups": [sample.group for sample in samples],
            "digests": digests,
            "protocol": self.protocol.spec,
            "splits": [{"train": s.train.tolist(), "test": s.test.tolist()} for s in self.splits],
        }

    @cached_property
    def key(self) -> str:
        return digest(self.record)[:32]

    @property
    def cautions(self) -> list[str]:
        """What may flatter a figure: test images that have a copy, or their group, in training."""
        notes, samples = [], self.dataset.samples
        copies = [s.digest for s in samples] if self.dataset.twins else []
        groups = [s.group for s in samples] if samples[0].group else []
        for bonds, what in (copies, "an identical file"), (groups, "their group"):
            if bonds:
                ids = np.unique(np.array(bonds), return_inverse=True)[1]
                if count := max(np.isin(ids[s.test], ids[s.train]).sum() for s in self.splits):
                    notes.append(f"Up to {count:,} test images of a split have {what} in training.")
        return notes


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
        self._datasets: dict[Source, Dataset] = {}
        self._split: dict[tuple[Source, Protocol], SplitDataset] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def dataset(self, source: Source, report_twins: bool = True) -> Dataset:
        if source not in self._datasets:
            try:
                listed = source.scan(self.places)
            except MissingData as missing:
                if not (missing.download and self.may_download(missing.download)):
                    raise
                from lbpbench.workflows.fetch import fetch

                fetch(missing.download, self.places.data)
                listed = source.scan(self.places)
            dataset = self._datasets[source] = replace(listed, samples=self.hashed(listed.samples))
            if report_twins and dataset.twins:
                more = len(dataset.twins) - 10
                rest = [f"{more:,} more sets of identical files; `check` lists all."] * (more > 0)
                log.warning("\n".join(dataset.twins[:10] + rest))
        return self._datasets[source]

    def hashed(self, samples: Sequence[Sample]) -> tuple[Sample, ...]:
        runs = [(samples[k : k + 64],) for k in range(0, len(samples), 64)]
        done = dict(self.local.map(lambda run: list(map(hashed, run)), runs))
        return tuple(sample for k in range(len(runs)) for sample in done[k])

    def split(self, experiment: Experiment, cell: Cell) -> SplitDataset:
        with naming(experiment.origin):
            dataset = self.dataset(cell.source)
            key = cell.source, (protocol := cell.protocol_for(dataset))
            if key not in self._split:
                self._split[key] = SplitDataset(dataset, protocol, protocol.splits(dataset))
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
