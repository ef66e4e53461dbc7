"""What descriptors give and classifiers take."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError

UNEVEN = "A descriptor must give vectors of one length, whatever the image."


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
