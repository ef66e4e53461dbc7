"""Stratified folds, for the `kfold` protocol and for choices made inside the training images."""

from collections.abc import Iterable

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split


def class_counts(labels: Array, units: Array) -> dict[int, dict[int, int]]:
    """For each unit, how many images it has of each class."""
    counts: dict[int, dict[int, int]] = {}
    for unit, label in zip(units.tolist(), labels.tolist(), strict=True):
        held = counts.setdefault(unit, {})
        held[label] = held.get(label, 0) + 1
    return counts


def deal(order: Iterable[int], labels: Array, units: Array, folds: int) -> Array:
    """Each image's fold. Unit by unit: the fold with the fewest of its classes, then of all."""
    counts, fold_of = class_counts(labels, units), {}
    dealt = [[0] * (int(labels.max()) + 1) for _ in range(folds)]
    sizes = [0] * folds
    for unit in order:
        held = counts[unit].items()
        crowding = [(sum(n * dealt[f][k] for k, n in held), sizes[f]) for f in range(folds)]
        fold = fold_of[unit] = crowding.index(min(crowding))
        for label, n in held:
            dealt[fold][label] += n
            sizes[fold] += n
    return np.array([fold_of[unit] for unit in units.tolist()])


def inner_splits(labels: Array, units: Array, folds: int = 5) -> list[Split]:
    """Folds of these training images. One that would take a whole class away leaves it in."""
    fold_of, splits = deal(dict.fromkeys(units.tolist()), labels, units, folds), []
    for fold in range(folds):
        held_out = fold_of == fold
        held_out &= ~_needed(held_out, labels, units)
        if held_out.any():
            splits.append(Split(np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return splits


def runs_in_order(labels: Array, units: Array, folds: int = 3) -> Array:
    """Each image's fold, or -1 if its class could not spare it.

    A fold is a run of each class's units. Neighbours by name often come from one shoot, so folds
    that took every third would pass for easier than new images are.
    """
    fold_of: dict[int, int] = {}
    for label in np.unique(labels):
        own = list(dict.fromkeys(units[labels == label].tolist()))
        for k, unit in enumerate(own):
            fold_of.setdefault(unit, k * min(folds, len(own)) // len(own))
    found = np.array([fold_of[unit] for unit in units.tolist()])
    for fold in range(folds):
        held = found == fold
        found[held & _needed(held, labels, units)] = -1
    return found


def _needed(held_out: Array, labels: Array, units: Array) -> Array:
    """The images whose unit has a class that holding these out would take away whole."""
    return np.isin(units, units[~np.isin(labels, labels[~held_out])])
