"""Testing one cell's method on some splits of a dataset whose features are in the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from lbpbench.config.cells import Cell, Method
from lbpbench.core.dataset import Dataset, Split
from lbpbench.core.features import Trait
from lbpbench.core.predictions import Predictions
from lbpbench.errors import UserError
from lbpbench.features.cache import Cache
from lbpbench.images.steps import Step
from lbpbench.learners.base import Learner
from lbpbench.pipeline.fitting import Pipeline
from lbpbench.pipeline.image_sets import CachedImages
from lbpbench.pipeline.local_images import LocalImages
from lbpbench.splits.validation import inner_splits

ROUNDS_PER_BATCH = 256

Degradation = Sequence[Step]
"""The steps that only the test images take. An empty list stands for the clean images."""


@dataclass(frozen=True)
class FeatureFacts:
    """What the clean images' features show about a descriptor."""

    length: int
    milliseconds: float  # The median time for one image's features.
    ignored_traits: set[Trait]  # Traits that some image has, and that the descriptor cannot see.
    masked_images: list[int]  # The images of which the descriptor left some areas out.


@dataclass(frozen=True)
class SplitOutcome:
    """The predictions for one split's test images, with what is known about the fit."""

    predictions: Predictions
    choices: dict[str, Any]  # What validation chose.
    facts: FeatureFacts
    round_choices: Sequence[dict[str, Any]] = ()  # Under leave-one-out, the choices of each round.


class Evaluation:
    """The evaluation of one method, or of the candidates among which each split chooses.

    Parameters
    ----------
    cell : Cell
        The task, the preparation steps, and the method or the candidates of `choose`.
    cache : Cache
        The cache, which must already hold every feature that is needed.
    dataset : Dataset
        The images that the splits divide.
    """

    def __init__(self, cell: Cell, cache: Cache, dataset: Dataset) -> None:
        self.task, self.methods, self.options = cell.task, cell.methods, cell.options
        self.steps = cell.source.prepare
        self.images = (LocalImages if cell.task.reads_windows else CachedImages).of(cache, dataset)

    def test(
        self,
        splits: Sequence[Split],
        degradations: Sequence[Degradation] = ((),),
        wrap: bool = True,
    ) -> list[list[SplitOutcome]]:
        """Return the outcome of each split at each degradation.

        Unless `wrap` is true, the bare learner is tested, which gives no probabilities.
        """
        if splits[0].groups is not None and self.task.has_training_images:
            return [self._leave_one_out(split, degradations) for split in splits]
        alike: dict[tuple[int, int | None], list[int]] = {}  # Splits that have the same features.
        for k, number in enumerate(self.choose(splits)):
            own_state = k if self.methods[number].descriptor.learns else None
            alike.setdefault((number, own_state), []).append(k)
        outcomes: list[list[SplitOutcome]] = [[] for _ in splits]
        for (number, _), members in alike.items():
            method, own = self.methods[number], [splits[k] for k in members]
            pipeline = self.pipeline(method, self._learner(method, wrap))
            found = self.task.predict_splits(pipeline, self.images, own, degradations)
            facts = self._facts(pipeline, own[0])
            for k, (predictions, choices) in zip(members, found, strict=True):
                outcomes[k] = [SplitOutcome(p, method.picks | choices, facts) for p in predictions]
        return outcomes

    def choose(self, splits: Sequence[Split]) -> list[int]:
        """Return, for each split, the first method that validates best on its training images."""
        if len(self.methods) == 1:
            return [0] * len(splits)
        scores = [[self._validate(method, split) for split in splits] for method in self.methods]
        return list(np.argmax(scores, axis=0).tolist())

    def pipeline(self, method: Method, learner: Learner) -> Pipeline:
        """Return the pipeline of a method's descriptor and this learner."""
        return Pipeline(self.steps, method.descriptor, learner)

    def _learner(self, method: Method, wrap: bool) -> Learner:
        build = self.task.run_learner if wrap else self.task.bare_learner
        return build(method.descriptor, method.learner, self.options)

    def _leave_one_out(
        self, split: Split, degradations: Sequence[Degradation]
    ) -> list[SplitOutcome]:
        """Test a few rounds at a time, because each round lists nearly all the images."""
        rounds, tested, outcomes = split.rounds(), [], []
        while batch := list(islice(rounds, ROUNDS_PER_BATCH)):
            tested += [each.test for each in batch]
            outcomes += self.test(batch, degradations, wrap=False)
        order, choices = np.argsort(np.concatenate(tested)), [each[0].choices for each in outcomes]
        return [
            SplitOutcome(
                Predictions.concatenate([each.predictions for each in by_round]).take(order),
                {},
                by_round[-1].facts,
                choices,
            )
            for by_round in zip(*outcomes, strict=True)
        ]

    def _validate(self, method: Method, split: Split) -> float:
        """Score a candidate on inner folds. Its descriptor learns once, from the whole split."""
        dataset, train = self.images.dataset, split.train
        inner = inner_splits(dataset.labels[train], dataset.groups[train])
        if not inner:
            needed = "a class with two" if dataset.classes else "two"
            raise UserError(f"choose: validation needs {needed} training images or groups.")
        folds = [Split(train[fold.train], train[fold.test]) for fold in inner]
        images = replace(self.images, learning_images=train)
        found = self.task.predict_splits(
            self.pipeline(method, self._learner(method, False)), images, folds, [()]
        )
        return sum(
            self.task.validation_score(dataset.targets[fold.test], predictions)
            for fold, ([predictions], _) in zip(folds, found, strict=True)
        )

    def _facts(self, pipeline: Pipeline, split: Split) -> FeatureFacts:
        descriptor, training = pipeline.descriptor, self.images.take(split.train)
        state = training.learn(descriptor)
        if isinstance(training, LocalImages):
            cost = training.cost(descriptor, state, pipeline.learner)
            ignored = descriptor.ignored_traits & ({Trait.COLOUR} if cost.is_colour else set())
            return FeatureFacts(cost.length, 1e3 * cost.seconds, ignored, [])
        features, seconds = self.images.load_all(descriptor, state, pipeline.learner)
        appearance = features.appearance
        assert appearance
        return FeatureFacts(
            length=features.length,
            milliseconds=1e3 * float(np.median(seconds)),
            ignored_traits={t for t in descriptor.ignored_traits if appearance.has(t).any()},
            masked_images=np.flatnonzero(appearance.has(Trait.IGNORED_REGIONS)).tolist(),
        )
