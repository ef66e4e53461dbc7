"""The types that every layer shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import UserError

Array = NDArray[Any]

UNEVEN = "A descriptor must give vectors of one length, whatever the image."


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


@dataclass(frozen=True)
class Block:
    """The features of one scale. Each array has a row for each view."""

    values: Array  # rows x bins
    pixels: Array  # rows: how many pixels the values were counted over
    directions: Array  # rows x kinds x P: LBPF's and ALBPF's vectors; no kinds otherwise

    @classmethod
    def single(cls, values: Array, pixels: float, directions: Array | None = None) -> "Block":
        vectors = np.empty((1, 0, 0)) if directions is None else directions[None]
        return cls(values[None], np.array([float(pixels)]), vectors)

    @classmethod
    def histogram(cls, counts: Array) -> "Block":
        total = counts.sum()
        return cls.single(counts / total, total)

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        if len({block.values.shape[1] for block in blocks}) > 1:
            raise UserError(UNEVEN)
        return cls(*map(np.concatenate, zip(*(block.arrays for block in blocks), strict=True)))

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.values, self.pixels, self.directions

    def take(self, rows: Array) -> "Block":
        return Block(*(array[rows] for array in self.arrays))


@dataclass(frozen=True)
class Weighting:
    """How directional vectors weigh a histogram distance: by 1 + c1 - c1 exp(-d / c2) each."""

    c1: float = 1.0
    c2: float = 1.0
    best_rotation: bool = False


@dataclass(frozen=True)
class Features:
    """A block for each scale. An image has one row for each of its views, and they are adjacent."""

    blocks: tuple[Block, ...]
    views: Array  # images: how many rows each has
    weighting: Weighting = field(default_factory=Weighting)

    @classmethod
    def of(cls, images: Sequence[Sequence[Block]]) -> "Features":
        """Gather the blocks of single images."""
        views = np.array([len(blocks[0].values) for blocks in images])
        return cls(tuple(map(Block.join, zip(*images, strict=True))), views)

    @cached_property
    def starts(self) -> Array:
        """Each image's first row."""
        return np.cumsum(self.views) - self.views

    @property
    def length(self) -> int:
        """How many numbers describe one view."""
        return sum(block.values[0].size + block.directions[0].size for block in self.blocks)

    def matrix(self) -> Array:
        """Rows x length: the scales' values, then their directional vectors."""
        vectors = [b.directions.reshape(len(b.values), b.directions[0].size) for b in self.blocks]
        return np.hstack([*(block.values for block in self.blocks), *vectors], dtype=float)

    def rows(self, images: Array) -> Array:
        views = self.views[images]
        return np.repeat(self.starts[images] - np.cumsum(views) + views, views) + np.arange(
            views.sum()
        )

    def take(self, images: Array) -> "Features":
        rows = self.rows(images)
        blocks = tuple(block.take(rows) for block in self.blocks)
        return replace(self, blocks=blocks, views=self.views[images])

    def mean_over_views(self, rows: Array) -> Array:
        """One row for each image, from one for each view."""
        return np.add.reduceat(rows, self.starts) / self.views[:, None]
