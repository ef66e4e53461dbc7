"""Principal components of rows that may be too many to hold at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import VALUES_PER_BATCH

ITERATIONS, FEWEST_ITERATED = 2, 100
"""Subspace iteration needs many axes: a few would miss weak signals among many noisy features."""

HELD_VALUES = 1 << 24
"""More values than this are processed in batches, and their reduction is kept in float32."""


class Rows(NamedTuple):
    """Weighted vectors, several of which may describe one image."""

    vectors: Array
    images: Array  # The image that each vector describes, in rising order.
    weights: Array

    def per_image(self, scores: Array) -> Array:
        """Return the weighted mean of the scores of each image's vectors."""
        starts = np.flatnonzero(np.diff(self.images, prepend=-1))
        totals = np.add.reduceat(scores * self.weights[:, None], starts)
        return np.asarray(totals / np.add.reduceat(self.weights, starts)[:, None])

    def take(self, chosen: Array) -> "Rows":
        """Return the selected rows."""
        return Rows(*(part[chosen] for part in self))

    def in_batches(self, chosen: Array) -> "RowBatches":
        """Return the selected rows, to be processed in batches if they are many."""
        return RowBatches(self.take, chosen, len(chosen), self.vectors.shape[1])


@dataclass(frozen=True)
class RowBatches:
    """Rows that are made afresh in each pass, one batch at a time. A single batch is kept."""

    make: Callable[[Array], Rows]  # This makes the rows of some of the items.
    items: Array
    rows: int
    length: int  # The length of one vector.

    @property
    def is_single(self) -> bool:
        """Whether one batch holds all the rows, as it does if their covariance is larger."""
        return self.rows * self.length <= HELD_VALUES or self.rows <= self.length

    @cached_property
    def whole(self) -> Rows:
        """All the rows at once."""
        return self.make(self.items)

    def __iter__(self) -> Iterator[Rows]:
        if self.is_single:
            return iter([self.whole])
        count = min(self.rows * self.length // VALUES_PER_BATCH + 1, len(self.items))
        return map(self.make, np.array_split(self.items, count))


class Reduction(NamedTuple):
    """A projection onto principal components."""

    mean: Array
    axes: Array | None  # Shape (features, components). With None, the rows are only centred.
    length: int  # The number of features before any reduction.

    @classmethod
    def of(cls, batches: RowBatches, dimensions: int) -> "Reduction":
        """Find up to `dimensions` principal components of the rows."""
        if batches.is_single:
            mean = batches.whole.vectors.mean(axis=0, dtype=float)
            _, axes = principal_axes(batches.whole.vectors - mean, dimensions, nearly_leading_axes)
        else:
            mean, scatter = _moments(batches)
            _, axes = nearly_leading_axes(scatter, dimensions)
        return cls(mean, axes, len(mean))

    def refitted_to(self, batches: RowBatches) -> "Reduction":
        """Return a reduction to the span of some rows that this one has already reduced."""
        if batches.rows <= batches.length + 1:
            return Reduction.of(batches, batches.length)._replace(length=self.length)
        total = sum(part.vectors.sum(axis=0, dtype=float) for part in batches)
        return Reduction(np.asarray(total / batches.rows), None, self.length)

    def applied_to(self, batches: RowBatches) -> Rows:
        """Return the rows projected onto the components."""
        width = batches.length if self.axes is None else self.axes.shape[1]
        kind = np.float64 if batches.rows * width <= 2 * HELD_VALUES else np.float32
        vectors = np.empty((batches.rows, width), kind)
        images, weights, at = [], [], 0
        for part in batches:
            centred = part.vectors - self.mean
            vectors[at : at + len(centred)] = centred if self.axes is None else centred @ self.axes
            images.append(part.images)
            weights.append(part.weights)
            at += len(part.vectors)
        return Rows(vectors, np.concatenate(images), np.concatenate(weights))


def leading_axes(gram: Array, count: int) -> tuple[Array, Array]:
    """Return the largest eigenvalues that are above rounding noise, and their eigenvectors."""
    powers, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(powers > max(powers.max(initial=0) * 1e-10, 1e-24))[-count:]
    return powers[kept], vectors[:, kept]


def nearly_leading_axes(gram: Array, count: int) -> tuple[Array, Array]:
    """Approximate `leading_axes` of a large matrix by subspace iteration (Halko et al. 2011).

    The last axes may be mixed with ones that are nearly as strong. The start is seeded.
    """
    if count < FEWEST_ITERATED or len(gram) <= 3 * count:
        return leading_axes(gram, count)
    basis = np.random.RandomState(0).standard_normal((len(gram), count))
    for _ in range(ITERATIONS):
        basis = np.linalg.qr(gram @ basis).Q
    powers, vectors = leading_axes(basis.T @ gram @ basis, count)
    return powers, basis @ vectors


def principal_axes(
    centred: Array, count: int, solve: Callable[[Array, int], tuple[Array, Array]] = leading_axes
) -> tuple[Array, Array]:
    """Return the leading axes' sums of squares and the axes, using the smaller Gram matrix."""
    if len(centred) >= centred.shape[1]:
        return solve(centred.T @ centred, count)
    powers, vectors = solve(centred @ centred.T, count)
    return powers, centred.T @ (vectors / np.sqrt(powers))


def _moments(batches: RowBatches) -> tuple[Array, Array]:
    """Return the mean and the scatter matrix. Sums start from the first row, to keep digits."""
    origin = batches.make(batches.items[:1]).vectors[0].astype(float)
    total, scatter = np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for part in batches:
        gaps = part.vectors - origin
        total += gaps.sum(axis=0)
        scatter += gaps.T @ gaps
    return origin + total / batches.rows, scatter - np.outer(total, total) / batches.rows
