"""A dataset with its splits, and warnings about anything that may inflate a score."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lbpbench.core.dataset import Dataset, Sample, Split
from lbpbench.core.hashing import digest
from lbpbench.datasets.groups import likely_groups
from lbpbench.errors import first_few, suggested_setting
from lbpbench.images.steps import Step
from lbpbench.results.records import DataRecord
from lbpbench.splits.protocols import Given, Protocol
from lbpbench.tasks.base import Task


@dataclass(frozen=True, eq=False)
class SplitDataset:
    """A dataset under a protocol, which is what all the methods in a table are tested on."""

    task: Task
    dataset: Dataset
    protocol: Protocol
    splits: list[Split]
    prepare: Sequence[Step] = ()

    @cached_property
    def record(self) -> DataRecord:
        """The record that is stored with the results."""
        dataset, samples = self.dataset, self.dataset.samples
        masks = [s.input.mask.digest if s.input.mask else None for s in samples]
        annotations = [self._annotation_of(sample) for sample in samples]
        contents = [[sample.input.key for sample in samples], dataset.targets.tolist()]
        if any(annotations):
            contents.append([each and each[1] for each in annotations])
        return DataRecord(
            dataset=dataset.name,
            task=self.task.name,
            fingerprint=digest(*contents),
            notes=[*dataset.notes, *self.cautions],
            classes=dataset.classes,
            files=[sample.name for sample in samples],
            labels=dataset.targets.tolist(),
            groups=[sample.group for sample in samples],
            digests=[sample.digest for sample in samples],
            protocol=self.protocol.spec,
            splits=[{"train": s.train.tolist(), "test": s.test.tolist()} for s in self.splits],
            units=dataset.groups.tolist() if dataset.own or self.protocol.leaves_out else None,
            masks=masks if any(masks) else None,
            prepare=[step.spec for step in self.prepare],
            tiles=[list(s.tile) for s in samples if s.tile] or None,
            annotations=annotations if any(annotations) else None,
            legend=None if dataset.legend is None else asdict(dataset.legend),
            normal=list(dataset.normal) or None,
        )

    def _annotation_of(self, sample: Sample) -> list[str] | None:
        """Return the path of a sample's annotation from the dataset's folder, and its digest."""
        if not sample.annotation:
            return None
        path, root = sample.annotation.file.path, self.dataset.root
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        return [name, sample.annotation.file.digest]

    @cached_property
    def key(self) -> str:
        """The name of the record's file."""
        return digest(vars(self.record))[:32]

    @property
    def tested(self) -> list[Sample]:
        """The images that some split tests."""
        return self.dataset.take(np.unique(np.concatenate([split.test for split in self.splits])))

    @cached_property
    def cautions(self) -> list[str]:
        """The sentences that every table on these splits prints."""
        if self.protocol.is_within_images:
            idle = np.setdiff1d(range(len(self.dataset.samples)), [s.test for s in self.splits])
            names = first_few(sample.name for sample in self.dataset.take(idle))
            return [f"Left out, for having fewer than two classes: {names}."] if names else []
        return [
            *self._unused(),
            *self.task.cautions(self.dataset, self.splits),
            *self._copies(),
            *self._surfaces(),
            *self._groups(),
            *self._tiles(),
        ]

    @cached_property
    def likely_group(self) -> tuple[str, str] | None:
        """If the splits divide groups that the file names suggest, their pattern and an example."""
        first = self.dataset.samples[0]
        if self.dataset.own and not (first.group or first.tile or self.protocol.is_within_images):
            for pattern, groups in likely_groups(self.dataset):
                if self._leaked_count(groups):
                    return pattern, groups[0]
        return None

    @property
    def advice(self) -> list[str]:
        """The lines that suggest a `dataset.group` setting, if the file names point to one."""
        if not self.likely_group:
            return []
        pattern, example = self.likely_group
        remedy = suggested_setting("dataset.group", pattern)
        if not self.protocol.keeps_groups:
            remedy += " --set protocol=random"
        advice = f"To keep each group such as {example} on one side of a split, add:{remedy}"
        return advice.split("\n")

    def _unused(self) -> Iterator[str]:
        spare = [sample.name for sample in self.dataset.samples if sample.sides == ("val",)]
        if spare and isinstance(self.protocol, Given):
            yield f"The {len(spare):,} validation images, such as {spare[0]}, are unused."
        idle = np.setdiff1d(self.dataset.labels, self.dataset.labels[self.splits[0].test])
        if len(idle) and not self.task.has_training_images:
            names = first_few(self.dataset.classes[k] for k in idle)
            yield f"No query is of {names}: a class needs two images or groups for that."

    def _tiles(self) -> Iterator[str]:
        samples = self.dataset.samples
        if samples[0].tile and (count := self._leaked_count([s.digest for s in samples])):
            others = "in training" if self.task.has_training_images else "among those searched"
            yield f"Up to {count:,} test tiles of a split have tiles of the same photo {others}."

    def _copies(self) -> Iterator[str]:
        dataset = self.dataset
        if not dataset.copy_listing:
            return
        what = "a copy" if dataset.copies else "an identical file"
        if count := self._leaked_count(dataset.copy_groups):
            yield f"Up to {count:,} test images of a split have {what} in training."
        elif dataset.own:
            pictures = len(np.unique(dataset.copy_groups))
            yield f"The images show {pictures:,} pictures; copies stay on one side of a split."

    def _surfaces(self) -> Iterator[str]:
        groups = self.dataset.duplicate_groups
        if not self.dataset.surfaces:
            return
        if count := self._leaked_count(groups):
            yield f"Up to {count:,} test images of a split show a surface that is in training too."
        else:
            yield (
                f"The images show {len(np.unique(groups)):,} surfaces; the shots of one surface "
                "stay on one side of a split."
            )

    def _groups(self) -> Iterator[str]:
        samples = self.dataset.samples
        if samples[0].group and (count := self._leaked_count([str(s.group) for s in samples])):
            yield f"Up to {count:,} test images of a split have their group in training."
        if self.likely_group:
            yield (
                f"The names suggest groups, such as {self.likely_group[1]}, that the splits "
                "divide. If a group shows one object, these figures are too high."
            )

    def _leaked_count(self, keys: ArrayLike) -> int:
        """Return the most test images, in any split, that share their key with a training image."""
        ids = np.unique(keys, return_inverse=True)[1]
        if self.protocol.leaves_out:
            groups_of_each = np.bincount(np.unique([ids, self.dataset.groups], axis=1)[0])
            return int((groups_of_each[ids] > 1).sum())
        return max(int(np.isin(ids[s.test], ids[s.train]).sum()) for s in self.splits)
