"""A dataset's images for a learner of windows, whose features are too large for the cache."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from lbpbench.core.dataset import Sample, Split
from lbpbench.core.features import Features, State
from lbpbench.descriptors.base import Descriptor
from lbpbench.errors import UserError
from lbpbench.features.jobs import Job
from lbpbench.images.annotations import open_annotated
from lbpbench.images.image import Image
from lbpbench.images.window_pooling import LocalFeatures
from lbpbench.learners.base import Learner
from lbpbench.pipeline.image_sets import CachedImages, ImagesInMemory, degraded_samples
from lbpbench.pipeline.lazy_images import LazyImage

KEPT_VALUES, KEPT_CELL = 1 << 27, 8
"""A worker keeps about this many values: the pixels, and the features of cells of this side."""


class Cost(NamedTuple):
    """What describing one image showed."""

    length: int
    seconds: float
    is_colour: bool


class _KeptFeatures:
    """The features of the first images that were described, for later folds and splits."""

    def __init__(self) -> None:
        self.by_image: dict[int, LocalFeatures] = {}
        self.values = 0.0

    def get(self, image: int, describe: Callable[[], LocalFeatures]) -> LocalFeatures:
        """Return an image's features. Keep them if they are new and there is room."""
        if image in self.by_image:
            return self.by_image[image]
        features = describe()
        self.values += math.prod(features.image.shape) * (1 + features.length / KEPT_CELL**2)
        if self.values <= KEPT_VALUES:
            self.by_image[image], features.kept_rows = features, {}
        return features


@dataclass(frozen=True, eq=False)
class LocalImages(CachedImages):
    """Some images of a dataset, each of which is read with its annotation when it is needed."""

    split: Split | None = None  # If this split draws strokes, the images have only those as labels.
    _kept: dict[tuple[str, str], _KeptFeatures] = field(default_factory=dict)

    def training_side(self, split: Split) -> "LocalImages":
        return replace(self.take(split.train), split=split)

    def learn(self, descriptor: Descriptor) -> State:
        images = self if self.learning_images is None else self.take(self.learning_images)
        return ImagesInMemory(images.lazy_images).learn(descriptor)

    def features(self, descriptor: Descriptor, state: State, learner: Learner | None) -> Features:
        features = ImagesInMemory(self.lazy_images).features(descriptor, state, learner)
        if self.degrade or not (learner and learner.reuses_windows):
            return features
        key = descriptor.fingerprint, Job(descriptor, state).key
        if key not in self._kept:
            self._kept.clear()
        kept = self._kept.setdefault(key, _KeptFeatures())
        pairs = zip(self.images.tolist(), features.local, strict=True)
        local = [(name, partial(kept.get, image, describe)) for image, (name, describe) in pairs]
        return replace(features, local=local)

    @property
    def lazy_images(self) -> list[LazyImage]:
        """The images, after their steps and any degradation."""
        samples = degraded_samples(self.dataset.take(self.images), self.degrade)
        return [LazyImage(str(sample.path), partial(self._open, sample)) for sample in samples]

    def cost(self, descriptor: Descriptor, state: State, learner: Learner) -> Cost:
        """Measure the features of the first image, from one of its parts."""
        image = self.lazy_images[0].open()
        [(_, describe)] = ImagesInMemory.single(image).features(descriptor, state, learner).local
        start = time.perf_counter()
        features = describe()
        part, *others = features.parts(0, features.smallest_cell)
        part.grid()
        seconds = (time.perf_counter() - start) * (1 + len(others))
        return Cost(features.length, seconds, image.is_colour)

    def _open(self, sample: Sample) -> Image:
        image = open_annotated(sample)
        if not (self.split and self.split.draw_strokes):
            return image
        labels = image.labels_inside
        if labels.max() == labels.min(where=labels > 0, initial=255) or not labels.any():
            raise UserError(
                "has fewer than two classes left after its mask and its steps, so it cannot be "
                "segmented from strokes. List it under dataset.exclude"
            )
        return replace(image, labels=self.split.draw_strokes(labels, sample.name))
