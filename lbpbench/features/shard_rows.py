"""Rows of features that stay in the cache's shards until they are needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.features import archives


@dataclass(frozen=True)
class ShardRows:
    """A lazy stand-in for a block's matrix of values.

    Indexing selects rows without reading anything. `numpy.asarray` reads the rows from the shards.

    Attributes
    ----------
    paths : sequence of Path
        The files of the shards.
    number : int
        The index of the block's array within each shard.
    width : int
        The number of columns.
    dtype : numpy.dtype
        The type of the values.
    places : ndarray of shape (rows, 2)
        For each row, the index of its shard in `paths`, and its row within that shard.
    factor : float
        The factor by which the values are multiplied when they are read, such as a join's weight.
    """

    paths: Sequence[Path]
    number: int
    width: int
    dtype: np.dtype[Any]
    places: Array
    factor: float = 1

    @classmethod
    def like(cls, values: Array, rows: int, paths: Sequence[Path], number: int) -> "ShardRows":
        """Return `rows` unset rows with the width and type of `values`, for `point` to fill."""
        return cls(paths, number, values.shape[1], values.dtype, np.empty((rows, 2), np.int32))

    def point(self, rows: Array, shard: int, sources: Array) -> None:
        """Record that the values of `rows` are in the rows `sources` of this shard."""
        self.places[rows, 0], self.places[rows, 1] = shard, sources

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return len(self), self.width

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Array | slice) -> "ShardRows":
        return replace(self, places=self.places[rows])

    def __mul__(self, factor: float) -> "ShardRows":
        return replace(self, factor=self.factor * factor)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        values = np.empty(self.shape, self.dtype)
        for shard, here in by_shard(self.places[:, 0]):
            values[here] = archives.mapped(self.paths[shard], self.number)[self.places[here, 1]]
        return np.asarray(values if self.factor == 1 else values * self.factor, dtype)


def by_shard(shards: Array) -> Iterator[tuple[int, Array]]:
    """Return an iterator over each distinct shard number and the positions at which it occurs.

    Examples
    --------
    >>> [(shard, rows.tolist()) for shard, rows in by_shard(np.array([2, 0, 2]))]
    [(0, [1]), (2, [0, 2])]
    """
    order = np.argsort(shards, kind="stable")
    numbers, starts = np.unique(shards[order], return_index=True)
    return zip(numbers.tolist(), np.split(order, starts)[1:], strict=True)
