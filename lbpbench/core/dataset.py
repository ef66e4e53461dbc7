"""Labelled images, and a division of them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lbpbench.core.arrays import Array


@dataclass(frozen=True)
class Sample:
    """One image of a dataset."""

    name: str  # relative to the dataset's folder, in Unicode NFC, written with /
    path: Path
    label: str
    group: str | None = None
    side: str | None = None  # "train" or "test", where the dataset has its own lists
    digest: str = ""  # SHA-256 of the file
    stamp: tuple[int, int] = (0, 0)  # its size and time when that was taken


@dataclass(frozen=True)
class Dataset:
    """Images in their fixed order: by class, then by path."""

    name: str
    root: Path
    samples: tuple[Sample, ...]
    notes: tuple[str, ...] = ()  # what a reader of any table on this dataset must know

    def take(self, images: Array) -> list[Sample]:
        return [self.samples[i] for i in images.tolist()]

    @cached_property
    def twins(self) -> list[str]:
        """A line for each set of byte-identical files."""
        alike: dict[str, list[Sample]] = {}
        for sample in self.samples:
            alike.setdefault(sample.digest, []).append(sample)
        return [
            f"Identical files{' in different classes' * (len({s.label for s in same}) > 1)}: "
            + ", ".join(sample.name for sample in same)
            for digest, same in alike.items()
            if digest and len(same) > 1
        ]

    @cached_property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(sample.label for sample in self.samples))

    @cached_property
    def labels(self) -> Array:
        """Each image's class, as an index into `classes`."""
        index = {label: k for k, label in enumerate(self.classes)}
        return np.array([index[sample.label] for sample in self.samples])

    @cached_property
    def units(self) -> Array:
        """For each image, the first of those it must stay with: its group and identical files."""
        parent = list(range(len(self.samples)))

        def root(i: int) -> int:
            while parent[i] != i:
                parent[i] = parent[parent[i]]
                i = parent[i]
            return i

        first: dict[tuple[str, str], int] = {}
        for i, sample in enumerate(self.samples):
            for kind, bond in ("group", sample.group), ("bytes", sample.digest):
                if bond and (other := first.setdefault((kind, bond), i)) != i:
                    low, high = sorted((root(i), root(other)))
                    parent[high] = low
        return np.array([root(i) for i in range(len(parent))])


@dataclass(frozen=True)
class Split:
    """Image numbers, in rising order."""

    train: Array
    test: Array
