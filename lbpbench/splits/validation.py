"""Stratified folds, for the `kfold` protocol and for choices made inside the training images."""

import math
from collections.abc import Iterable

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Split


def class_counts(labels: Array, groups: Array) -> dict[int, dict[int, int]]:
    """Return, for each group, how many images it has of each class."""
    counts: dict[int, dict[int, int]] = {}
    for group, label in zip(groups.tolist(), labels.tolist(), strict=True):
        held = counts.setdefault(group, {})
        held[label] = held.get(label, 0) + 1
    return counts


def assign_folds(order: Iterable[int], labels: Array, groups: Array, folds: int) -> Array:
    """Return each image's fold.

    Each group in turn goes to the fold with the fewest images of its classes, and then of all.
    """
    counts, fold_of = class_counts(labels, groups), {}
    dealt = [[0] * (int(labels.max()) + 1) for _ in range(folds)]
    sizes = [0] * folds
    for group in order:
        held = counts[group].items()
        crowding = [(sum(n * dealt[f][k] for k, n in held), sizes[f]) for f in range(folds)]
        fold = fold_of[group] = crowding.index(min(crowding))
        for label, n in held:
            dealt[fold][label] += n
            sizes[fold] += n
    return np.array([fold_of[group] for group in groups.tolist()])


def inner_splits(labels: Array, groups: Array, folds: int = 5) -> list[Split]:
    """Return stratified, grouped folds of these training images."""
    return _splits(
        assign_folds(dict.fromkeys(groups.tolist()), labels, groups, folds), labels, groups
    )


def first_folds(folds: list[Split], labels: Array, enough: int) -> list[Split]:
    """Return as many folds as hold out `enough` images, and a fair part of every class.

    A fold that is far larger than is needed holds out an even spread of each of its classes.
    """
    if not folds or not enough:
        return []
    classes = int(labels.max()) + 1
    held = np.cumsum([np.bincount(labels[fold.test], minlength=classes) for fold in folds], axis=0)
    totals = held.sum(axis=1)
    # Where groups are large, each fold holds only some of the classes.
    is_fair = (2 * held * totals[-1] >= held[-1] * totals[:, None]).all(axis=1)
    count = 1 + int(np.argmax(is_fair & (totals >= min(enough, totals[-1]))))
    step = max(int(totals[count - 1]) // (3 * enough), 1)
    return [
        Split(fold.train, every_nth_by_class(fold.test, labels, step)) for fold in folds[:count]
    ]


def covering_folds(images: Array, trainable: Array, labels: Array, groups: Array) -> list[Split]:
    """Return up to five folds that test each of these images once, and train on `trainable` ones.

    There are as few folds as hold out at most about a fifth of any class. An image is left out if
    its group is all that a class has to train on.

    Examples
    --------
    >>> labels, groups = np.array([0, 0, 0, 1]), np.array([0, 0, 2, 3])
    >>> covering_folds(np.array([1, 3]), np.arange(4), labels, groups)
    [Split(train=array([2, 3]), test=array([1]), groups=None, draw_strokes=None)]
    """
    sizes = np.bincount(labels)
    count = math.ceil(5 * (np.bincount(labels[images], minlength=len(sizes)) / sizes).max())
    order = dict.fromkeys(groups[images].tolist())
    fold_of, folds = assign_folds(order, labels[images], groups[images], count), []
    for tested in (images[fold_of == fold] for fold in np.unique(fold_of)):
        is_out = np.isin(groups[trainable], groups[tested])
        is_out &= ~_needed_in_training(is_out, labels[trainable], groups[trainable])
        train = trainable[~is_out]
        if len(test := tested[~np.isin(groups[tested], groups[train])]):
            folds.append(Split(train, test))
    return folds


def groups_needed(error_rate: float) -> int:
    """Return how many held-out groups a threshold needs, to keep to an error rate in percent.

    A new group is more extreme than all of n held-out groups once in n + 1 times.

    Examples
    --------
    >>> groups_needed(5), groups_needed(2), groups_needed(1)
    (19, 49, 99)
    """
    return math.ceil(100 / error_rate - 1e-9) - 1


def every_nth_by_class(images: Array, labels: Array, step: int) -> Array:
    """Return one in every `step` of these images, counting within each class from its first."""
    order = np.argsort(labels[images], kind="stable")
    ordered = labels[images[order]]
    places = np.arange(len(images)) - np.searchsorted(ordered, ordered)
    return images[np.sort(order[places % step == 0])]


def with_less_training(fold: Split, labels: Array, groups: Array) -> Split:
    """Return the fold without a quarter of its training images, if it can spare them."""
    quarters = inner_splits(labels[fold.train], groups[fold.train], 4)
    return Split(fold.train[quarters[0].train], fold.test) if quarters else fold


def contiguous_folds(labels: Array, groups: Array, folds: int = 3) -> list[Split]:
    """Return folds that each hold a contiguous run of every class's groups.

    Neighbours by name often come from one shoot, so folds that took every third would favour
    whatever tells the shoots apart.
    """
    fold_of: dict[int, int] = {}
    for label in np.unique(labels):
        own = list(dict.fromkeys(groups[labels == label].tolist()))
        for k, group in enumerate(own):
            fold_of.setdefault(group, k * min(folds, len(own)) // len(own))
    return _splits(np.array([fold_of[group] for group in groups.tolist()]), labels, groups)


def _splits(fold_of: Array, labels: Array, groups: Array) -> list[Split]:
    """Return a split for each fold. A fold never holds out a whole class."""
    splits = []
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        held_out &= ~_needed_in_training(held_out, labels, groups)
        if held_out.any():
            splits.append(Split(np.flatnonzero(~held_out), np.flatnonzero(held_out)))
    return splits


def _needed_in_training(held_out: Array, labels: Array, groups: Array) -> Array:
    """Return the images whose group has a class that would otherwise be held out whole."""
    return np.isin(groups, groups[~np.isin(labels, labels[~held_out])])
