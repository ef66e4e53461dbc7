"""The base class of learners, which turn features into predictions."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State, select_prefix
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError
from lbpbench.splits.validation import first_folds, inner_splits

CHOSEN = "chosen "
"""In a state, this prefix marks what was settled by validation. Stored models hold these names."""


@dataclass(frozen=True)
class Examples:
    """The features of training images, with their targets and their groups.

    Attributes
    ----------
    features : Features
        The features of the images.
    targets : ndarray of shape (images,)
        Class numbers as integers, with every class from 0 up present; or numbers as floats.
    groups : ndarray of shape (images,)
        Images with the same number stay together in validation.
    duplicate_groups : ndarray of shape (images,) or None
        The same for duplicates alone, if `groups` also holds the groups that the user named.
    spreads : ndarray of shape (features,) or None
        For windows, each feature's standard deviation over the labelled and the other places.
    is_normal : ndarray of bool, of shape (classes,), or None
        Which classes are no defects, if the user has named any.
    """

    features: Features
    targets: Array
    groups: Array
    duplicate_groups: Array | None = None
    spreads: Array | None = None
    is_normal: Array | None = None

    def take(self, images: Array) -> "Examples":
        """Return the selected examples."""
        duplicates = None if self.duplicate_groups is None else self.duplicate_groups[images]
        selected = self.features.take(images), self.targets[images], self.groups[images]
        return Examples(*selected, duplicates, self.spreads, self.is_normal)

    @cached_property
    def labels(self) -> Array:
        """Each image's class number. It is 0 for every image if the targets are not classes."""
        return labels_of(self.targets)

    @property
    def row_labels(self) -> Array:
        """The class number of each row of the features."""
        return np.repeat(self.labels, self.features.views)

    @property
    def class_count(self) -> int:
        """The number of classes."""
        return int(self.labels.max()) + 1

    def folds(self, held_out_images: int) -> list[Split]:
        """Return as many of five stratified, grouped folds as hold out about so many images."""
        return first_folds(inner_splits(self.labels, self.groups), self.labels, held_out_images)


def labels_of(targets: Array) -> Array:
    """Return the targets if they are class numbers, and otherwise one class for all the images."""
    return targets if targets.dtype.kind == "i" else np.zeros(len(targets), int)


class HeldOut(NamedTuple):
    """Predictions for training images, each from a fit that did not include the image."""

    images: Array
    predictions: Predictions

    @classmethod
    def of(cls, folds: Sequence[Split], predictions: Sequence[Predictions]) -> "HeldOut":
        """Gather the predictions for the test images of each fold."""
        images = np.concatenate([np.arange(0), *(fold.test for fold in folds)])
        return cls(images, Predictions.concatenate(predictions))


class Learner(ABC):
    """A method that is fitted to features and then predicts from them.

    A learner holds only its parameters. What it learns is a `State` of plain arrays, which a model
    file can store without a pickle. A subclass must write `fit` and `predict`.

    Examples
    --------
    >>> from lbpbench.core.features import Block
    >>> class MeanTarget(Learner):
    ...     def fit(self, training):
    ...         return {"mean": np.array(training.targets.mean())}
    ...
    ...     def predict(self, state, features):
    ...         return Predictions(np.full(len(features.views), state["mean"]))
    >>> features = Features.of([{"x": Block.single(np.ones(1), 1)}] * 2)
    >>> state = MeanTarget().fit(Examples(features, np.array([1.0, 3.0]), np.arange(2)))
    >>> MeanTarget().predict(state, features).values
    array([2., 2.])
    """

    reads_windows: ClassVar[bool] = False  # It takes `Features.local` in place of any blocks.
    reuses_windows: ClassVar[bool] = False  # It reads each image's windows more than once.

    @abstractmethod
    def fit(self, training: Examples) -> State:
        """Learn from training examples.

        Parameters
        ----------
        training : Examples
            The features, targets and groups of the training images.

        Returns
        -------
        State
            Everything that `predict` needs, as named arrays.
        """

    @abstractmethod
    def predict(self, state: State, features: Features) -> Predictions:
        """Predict the targets of some images.

        Parameters
        ----------
        state : State
            What `fit` returned.
        features : Features
            The features of the images.

        Returns
        -------
        Predictions
            A prediction for each image.
        """

    def check_features(self, features: Features) -> None:  # noqa: B027
        """Raise a `UserError` if the learner cannot use these features."""

    def choices(self, state: State) -> dict[str, Any]:
        """Return what validation settled during the fit, such as a ridge or the cues' shares."""
        chosen = (name for name in state if name.startswith(CHOSEN))
        return {name.removeprefix(CHOSEN): state[name].item() for name in chosen}

    def used_cues(self, state: State) -> set[str] | None:
        """Return the cues that decide, or None if all do. `predict` may also read the first cue."""
        return None

    def shortfalls(self, state: State, descriptor_name: str) -> Iterator[str]:
        """Yield a sentence for the user about anything that the fit was unable to provide."""
        return iter(())

    @property
    def base(self) -> "ConfiguredLearner":
        """The learner that the config named, without any wrapper."""
        assert isinstance(self, ConfiguredLearner)
        return self

    @property
    def needs_exposures(self) -> bool:
        """Whether the features' `appearance` must include each image's exposure."""
        return False


class ConfiguredLearner(Component, Learner):
    """A learner that a config can name, such as a classifier."""

    @property
    def reads_from_disk(self) -> bool:
        """Whether the learner can be fitted to values that stay in the cache's files."""
        return False

    @property
    def can_be_saved(self) -> bool:
        """Whether the state consists of plain arrays, as a model file requires."""
        return True

    def fit_and_validate(self, training: Examples, folds: Sequence[Split]) -> tuple[State, HeldOut]:
        """Return the results of `fit` and of `cross_validate`. A subclass may share their work."""
        return self.fit(training), self.cross_validate(training, folds)

    def cross_validate(self, training: Examples, folds: Sequence[Split]) -> HeldOut:
        """Predict the test images of each fold from a fit to that fold's training images."""
        usable, predictions = [], []
        for fold in folds:
            with suppress(UserError):  # A fold may leave the learner too few images.
                state = self.fit(training.take(fold.train))
                predictions.append(self._predict_fold(state, training.features.take(fold.test)))
                usable.append(fold)
        return HeldOut.of(usable, predictions)

    def _predict_fold(self, state: State, features: Features) -> Predictions:
        return self.predict(state, features)

    def compact(self, state: State) -> State:
        """Return the state in the form in which a model keeps it."""
        return state


@dataclass(frozen=True)
class LearnerWrapper(Learner):
    """A learner that adds something, such as calibration, to the learner that the config named.

    The wrapped learner's state is kept under the name of its kind, such as `classifier`.
    """

    wrapped: ConfiguredLearner

    @property
    def base(self) -> ConfiguredLearner:
        return self.wrapped

    def check_features(self, features: Features) -> None:
        self.wrapped.check_features(features)

    def choices(self, state: State) -> dict[str, Any]:
        return self.wrapped.choices(select_prefix(self.wrapped.kind, state))
