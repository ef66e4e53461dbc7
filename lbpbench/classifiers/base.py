"""What every classifier does: fit on training images, then score each class."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.dataset import Split
from lbpbench.core.features import Features, State
from lbpbench.errors import UserError

ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Examples:
    """Labelled images."""

    features: Features
    labels: Array  # of each image; training images hold every class from 0 up
    units: Array  # images with the same number must stay together in validation
    families: Array | None = None  # the same for copies alone, where units hold groups too

    def take(self, images: Array) -> "Examples":
        families = None if self.families is None else self.families[images]
        return Examples(
            self.features.take(images), self.labels[images], self.units[images], families
        )

    @property
    def row_labels(self) -> Array:
        return np.repeat(self.labels, self.features.views)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


CHOSEN = "chosen "
"""In a state, this begins the name of what was settled by validation."""


@dataclass(frozen=True)
class Model:
    """A classifier with what it learnt."""

    classifier: "Classifier"
    state: State

    @property
    def choices(self) -> dict[str, Any]:
        chosen = (name for name in self.state if name.startswith(CHOSEN))
        return {name.removeprefix(CHOSEN): self.state[name].item() for name in chosen}

    def scores(self, features: Features, images: Array | None = None) -> Array:
        """Images x classes: the mean of the scores of each image's views."""
        images = np.arange(len(features.views)) if images is None else images
        step = max(ROWS_AT_ONCE // int(features.views.max()), 1)
        parts = (features.take(images[k : k + step]) for k in range(0, len(images), step))
        return np.concatenate(list(map(self._scores, parts)))

    def _scores(self, features: Features) -> Array:
        self.classifier.admit(features)
        return features.mean_over_views(self.classifier.score(self.state, features))


Outcome = tuple[Array, dict[str, Any]]
"""The label given to each test image of a split, and the model's choices."""


class Classifier(Component):
    kind = "classifier"
    shares_splits: ClassVar[bool] = False  # whether `predict` is cheaper given all splits at once

    @abstractmethod
    def fit(self, training: Examples) -> State: ...

    @abstractmethod
    def score(self, state: State, features: Features) -> Array:
        """Rows x classes; the higher the likelier."""

    def train(self, training: Examples) -> Model:
        self.admit(training.features)
        return Model(self, self.fit(training))

    @property
    def needs_histograms(self) -> bool:
        return True

    @property
    def validates(self) -> bool:
        """Whether `fit` may hold out some of the training images."""
        return False

    def admit(self, features: Features) -> None:
        if self.needs_histograms and any(
            block.values.min() < 0 for block in features.blocks.values()
        ):
            raise UserError(
                f"Negative values in data: {self.name} needs histograms here, and these features "
                "go below zero. Use svm, lda or lrc, with transform: none."
            )

    def predict(self, examples: Examples, splits: Sequence[Split]) -> list[Outcome]:
        """A tie goes to the earlier class."""
        outcomes = []
        for split in splits:
            model = self.train(examples.take(split.train))
            outcomes.append((model.scores(examples.features, split.test).argmax(1), model.choices))
        return outcomes
