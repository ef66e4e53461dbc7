"""The pipeline that `run`, `train`, `predict` and the scikit-learn estimators all use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from lbpbench.core.dataset import name_with_tile
from lbpbench.core.features import UNEQUAL_LENGTHS, Features, State
from lbpbench.core.predictions import Predictions
from lbpbench.descriptors.base import Descriptor
from lbpbench.errors import UserError
from lbpbench.images.image import Image
from lbpbench.images.steps import Step, apply_steps, seeded
from lbpbench.images.tiles import find_tiling, split_at_tiling
from lbpbench.learners.base import Examples, Learner
from lbpbench.pipeline.image_sets import ImageSet, ImagesInMemory, describe_each
from lbpbench.pipeline.lazy_images import LazyImage, failing_image

ROWS_PER_BATCH = 1 << 14


@dataclass(frozen=True)
class Pipeline:
    """The preparation steps, the descriptor and the learner that together form one method.

    Attributes
    ----------
    steps : tuple of Step
        What is done to each image before it is described, as the config's `prepare` lists it.
    descriptor : Descriptor
        What turns a prepared image into features.
    learner : Learner
        What turns features into predictions.

    Examples
    --------
    >>> import numpy as np
    >>> from lbpbench.learners.classifier import Classifier
    >>> from lbpbench.pipeline.image_sets import ImagesInMemory
    >>> stripes = np.tile([0, 9], (8, 4))
    >>> training = ImagesInMemory.of([stripes, stripes.T], targets=np.array([0, 1]))
    >>> pipeline = Pipeline((), Descriptor.build("lbp"), Classifier.build("chi-square"))
    >>> pipeline.fit(training).predict(ImagesInMemory.of([5 * stripes.T])).values
    array([1])
    """

    steps: tuple[Step, ...]
    descriptor: Descriptor
    learner: Learner

    def fit(self, images: ImageSet) -> "FittedPipeline":
        """Fit the descriptor and then the learner.

        Parameters
        ----------
        images : ImageSet
            The prepared training images, with their targets and groups.

        Returns
        -------
        FittedPipeline
            The pipeline with everything that it has learnt.
        """
        descriptor_state = images.learn(self.descriptor)
        examples = images.examples(self.descriptor, descriptor_state, self.learner)
        return self.fit_learner(examples, descriptor_state)

    def fit_learner(self, examples: Examples, descriptor_state: State) -> "FittedPipeline":
        """Fit only the learner, to features that were computed under this descriptor state."""
        self.learner.check_features(examples.features)
        learner_state = self.learner.fit(examples)
        return FittedPipeline(self, descriptor_state, learner_state, examples.features.length)

    def prepare(self, image: LazyImage) -> list[LazyImage]:
        """Apply the steps to a new image. Return that image, or its tiles if a step cuts any."""
        if not (tiling := find_tiling(self.steps)):
            return [LazyImage(image.name, lambda: apply_steps(self.steps, image.open()))]
        photo_steps, tile_steps = split_at_tiling(self.steps)
        try:
            photo = apply_steps(photo_steps, seeded(image.open(), self.steps))
            crops = {place: tiling.crop(photo.shape, place) for place in tiling.places(photo)}
        except (UserError, MemoryError) as error:
            return [failing_image(image.name, error)]
        return [
            LazyImage(
                name_with_tile(image.name, place), partial(apply_steps, (crop, *tile_steps), photo)
            )
            for place, crop in crops.items()
        ]


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """A pipeline with the states that its descriptor and its learner have learnt."""

    pipeline: Pipeline
    descriptor_state: State
    learner_state: State
    feature_count: int

    def predict(self, images: ImageSet, class_columns: bool = True) -> Predictions:
        """Predict the targets of prepared images.

        Parameters
        ----------
        images : ImageSet
            The images. Their targets are not read.
        class_columns : bool, default True
            Whether to keep the scores and the probabilities of every class, which may be large.

        Returns
        -------
        Predictions
            A prediction for each image, in order.
        """
        pipeline, parts = self.pipeline, []
        features = images.features(pipeline.descriptor, self.descriptor_state, pipeline.learner)
        for batch in features.batches(ROWS_PER_BATCH):
            found = self.predict_features(features.take(batch))
            parts.append(found if class_columns else found.without_class_columns())
        return Predictions.concatenate(parts)

    def predict_features(self, features: Features) -> Predictions:
        """Predict the targets of images that have already been described."""
        if features.length != self.feature_count:
            raise UserError(UNEQUAL_LENGTHS)
        return self.pipeline.learner.predict(self.learner_state, features)

    def predict_image(self, image: Image) -> Predictions:
        """Predict for one prepared image."""
        return self.predict(ImagesInMemory.single(image))

    def predict_each(self, images: Sequence[LazyImage]) -> tuple[Predictions, dict[int, Exception]]:
        """Predict for each prepared image that can be used, and carry on past any that cannot.

        Returns
        -------
        predictions : Predictions
            The predictions for the images that did not fail, in order.
        errors : dict of int to Exception
            The error of each image that failed, by the image's position.
        """
        if self.pipeline.learner.reads_windows:
            return self._predict_one_by_one(images)
        learner, usable, errors = self.pipeline.learner, [], dict[int, Exception]()
        descriptor = self._needed_descriptor
        described = describe_each(
            descriptor, self.descriptor_state, images, learner.needs_exposures
        )
        for position, features in enumerate(described):
            try:
                if isinstance(features, Exception):
                    raise features
                # A restricted recipe has only built-in cues, whose lengths are fixed.
                if descriptor is self.pipeline.descriptor and features.length != self.feature_count:
                    raise UserError(UNEQUAL_LENGTHS)
                learner.check_features(features)
                usable.append(features)
            except (UserError, MemoryError) as error:
                errors[position] = error
        if not usable:
            return Predictions.concatenate([]), errors
        return learner.predict(self.learner_state, Features.concatenate(usable)), errors

    @cached_property
    def _needed_descriptor(self) -> Descriptor:
        """The descriptor without any cues that the learner gave no weight."""
        descriptor = self.pipeline.descriptor
        cues = self.pipeline.learner.used_cues(self.learner_state)
        return descriptor if cues is None else descriptor.restricted_to(cues)

    def _predict_one_by_one(
        self, images: Sequence[LazyImage]
    ) -> tuple[Predictions, dict[int, Exception]]:
        found, errors = [], dict[int, Exception]()
        for position, image in enumerate(images):
            try:
                found.append(replace(self.predict_image(image.open()), maps=None))
            except (UserError, MemoryError) as error:
                errors[position] = error.with_traceback(None)  # The traceback holds the pixels.
        return Predictions.concatenate(found), errors

    @property
    def choices(self) -> dict[str, Any]:
        """What the learner settled by validation during the fit."""
        return self.pipeline.learner.choices(self.learner_state)

    def with_learner(self, learner: Learner) -> "FittedPipeline":
        """Swap in a learner that differs only in how it predicts, such as in its rejection rate."""
        return replace(self, pipeline=replace(self.pipeline, learner=learner))
