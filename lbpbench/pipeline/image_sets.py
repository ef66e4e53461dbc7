"""The two sources of a pipeline's features: the cache, and images that are described on demand."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.dataset import Dataset, Sample, Split
from lbpbench.core.features import Appearance, Blocks, Features, State
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import (
    BatchDescriptor,
    combine_leaves,
    gather_state,
    image_traits,
    leaves_with_states,
    local_features,
)
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError, error_context
from lbpbench.features.cache import Cache, CachedFeatures
from lbpbench.features.jobs import Job
from lbpbench.features.lookup import load_features, load_state
from lbpbench.features.probes import Exposure
from lbpbench.images.degradations import degraded
from lbpbench.images.exposure import exposure
from lbpbench.images.image import Image
from lbpbench.images.inputs import as_image
from lbpbench.images.steps import Step
from lbpbench.images.window_pooling import LocalFeatures
from lbpbench.learners.base import Examples, Learner, labels_of
from lbpbench.pipeline.lazy_images import LazyImage

IMAGES_PER_BATCH = 64


class ImageSet(ABC):
    """Prepared images, from which a pipeline gets a descriptor's state and its features."""

    @abstractmethod
    def learn(self, descriptor: Descriptor) -> State:
        """Return what the descriptor learns from these images. Most descriptors learn nothing."""

    @abstractmethod
    def features(self, descriptor: Descriptor, state: State, learner: Learner | None) -> Features:
        """Return the images' features, in the form that the learner asks for."""

    @abstractmethod
    def examples(self, descriptor: Descriptor, state: State, learner: Learner) -> Examples:
        """Return the images' features together with their targets and their groups."""


@dataclass(frozen=True, eq=False)
class CachedImages(ImageSet):
    """Some images of a dataset, whose features `extract` has already put in the cache.

    Every selection from one dataset shares the features that were loaded last, so that many splits
    cost one load.
    """

    cache: Cache
    dataset: Dataset
    images: Array
    degrade: Sequence[Step] = ()
    learning_images: Array | None = None  # A descriptor learns from these instead, if given.
    _loaded: dict[Any, CachedFeatures] = field(default_factory=dict)

    @classmethod
    def of(cls, cache: Cache, dataset: Dataset) -> Self:
        """Return all the images of a dataset."""
        return cls(cache, dataset, np.arange(len(dataset.samples)))

    def take(self, images: Array, degrade: Sequence[Step] = ()) -> Self:
        """Return the images with these numbers in the dataset, degraded by any given steps."""
        return replace(self, images=images, degrade=degrade)

    def training_side(self, split: Split) -> "CachedImages":
        """Return what may train in a split."""
        return self.take(split.train)

    def learn(self, descriptor: Descriptor) -> State:
        if not descriptor.learns:
            return {}
        images = self.images if self.learning_images is None else self.learning_images
        return load_state(descriptor, self.dataset.take(images), self.cache)

    def features(self, descriptor: Descriptor, state: State, learner: Learner | None) -> Features:
        if self.degrade:
            samples = degraded_samples(self.dataset.take(self.images), self.degrade)
            return self._load(descriptor, state, learner, samples).features
        features = self.load_all(descriptor, state, learner).features
        is_all = np.array_equal(self.images, np.arange(len(features.views)))
        return features if is_all else features.take(self.images)

    def examples(self, descriptor: Descriptor, state: State, learner: Learner) -> Examples:
        assert not self.degrade, "a degraded image must never train"
        columns = self.dataset.targets, self.dataset.groups, self.dataset.duplicate_groups
        targets, groups, duplicates = (column[self.images] for column in columns)
        features = self.features(descriptor, state, learner)
        return Examples(features, targets, groups, duplicates, is_normal=self.dataset.is_normal)

    def load_all(
        self, descriptor: Descriptor, state: State, learner: Learner | None
    ) -> CachedFeatures:
        """Return the clean features of the whole dataset, with the time that they took."""
        form = learner and (learner.base.reads_from_disk, learner.needs_exposures)
        key = descriptor.fingerprint, Job(descriptor, state).key, form
        if not (loaded := self._loaded.get(key)):
            self._loaded.clear()
            loaded = self._loaded[key] = self._load(
                descriptor, state, learner, self.dataset.samples
            )
        return loaded

    def _load(
        self,
        descriptor: Descriptor,
        state: State,
        learner: Learner | None,
        samples: Sequence[Sample],
    ) -> CachedFeatures:
        on_disk = learner is not None and learner.base.reads_from_disk
        features, seconds = load_features(descriptor, state, samples, self.cache, on_disk)
        if learner and learner.needs_exposures and features.appearance:
            exposures = load_features(Exposure(), {}, samples, self.cache).features.matrix()
            features = replace(
                features, appearance=features.appearance._replace(exposures=exposures)
            )
        return CachedFeatures(features, seconds)


def degraded_samples(samples: Sequence[Sample], degrade: Sequence[Step]) -> list[Sample]:
    """Add steps to the samples. The steps enter their keys, so no clean feature is replaced."""
    return [
        replace(s, input=replace(s.input, steps=degraded(s.input.steps, degrade))) for s in samples
    ]


@dataclass(frozen=True, eq=False)
class ImagesInMemory(ImageSet):
    """Prepared images that are described whenever their features are needed, without the cache."""

    images: Sequence[LazyImage]
    targets: Array | None = None
    groups: Array | None = None  # By default, each image is a group of its own.

    @classmethod
    def of(cls, images: Iterable[Any], targets: Array | None = None) -> "ImagesInMemory":
        """Wrap arrays, Pillow images or paths. Only a path gives its image a name."""
        lazy_images = []
        for image in images:
            name = os.fspath(image) if isinstance(image, str | os.PathLike) else ""
            lazy_images.append(LazyImage(name, partial(as_image, image)))
        return cls(lazy_images, targets)

    @classmethod
    def single(cls, image: Image) -> "ImagesInMemory":
        """Wrap one image that has already been prepared."""
        return cls([LazyImage("", lambda: image)])

    def learn(self, descriptor: Descriptor) -> State:
        labels = (
            np.zeros(len(self.images), int) if self.targets is None else labels_of(self.targets)
        )
        return gather_state(
            descriptor, lambda leaf: leaf.learn_state(self.apply(leaf.take_sample), labels)
        )

    def apply(self, describe: Callable[[SharedWork], Blocks]) -> Features:
        """Gather the blocks that a function returns for each image."""
        blocks = []
        for image in self.images:
            with error_context(image.name):
                blocks.append(describe(SharedWork(image.open())))
        return Features.of(blocks)

    def features(self, descriptor: Descriptor, state: State, learner: Learner | None) -> Features:
        if learner and learner.reads_windows:
            local = [(i.name, partial(_local_features, descriptor, state, i)) for i in self.images]
            return Features({}, np.ones(len(local), int), local=local)
        parts, with_exposures = [], learner is not None and learner.needs_exposures
        for batch in batches_of(self.images, IMAGES_PER_BATCH):
            described = describe_each(descriptor, state, batch, with_exposures)
            for image, features in zip(batch, described, strict=True):
                if isinstance(features, Exception):
                    with error_context(image.name):
                        raise features
                parts.append(features)
        return Features.concatenate(parts)

    def examples(self, descriptor: Descriptor, state: State, learner: Learner) -> Examples:
        assert self.targets is not None
        groups = np.arange(len(self.images)) if self.groups is None else self.groups
        return Examples(self.features(descriptor, state, learner), self.targets, groups)


def _local_features(descriptor: Descriptor, state: State, image: LazyImage) -> LocalFeatures:
    return local_features(descriptor, SharedWork(image.open()), state)


def describe_each(
    descriptor: Descriptor, state: State, images: Sequence[LazyImage], with_exposures: bool
) -> list[Features | Exception]:
    """Return each image's features and appearance, or else the error that prevented them.

    A `BatchDescriptor` gets all the images together.
    """
    leaves = leaves_with_states(descriptor, state)
    outputs: dict[int, list[Any]] = {}  # For each image, the output of each leaf.
    appearances, errors = dict[int, Appearance](), dict[int, Exception]()
    for position, image in enumerate(images):
        try:
            work = SharedWork(image.open())
            outputs[position] = [
                leaf.preprocess(work)
                if isinstance(leaf, BatchDescriptor)
                else leaf.describe(work, own)
                for leaf, own in leaves
            ]
            exposures = exposure(work.given)[None] if with_exposures else None
            appearances[position] = Appearance(
                np.array([image_traits(descriptor, work)]), exposures
            )
        except (UserError, MemoryError) as error:
            errors[position] = error.with_traceback(None)  # The traceback would hold the pixels.
            outputs.pop(position, None)
    for k, (leaf, _) in enumerate(leaves):
        if isinstance(leaf, BatchDescriptor) and outputs:
            described = leaf.describe_batch([output[k] for output in outputs.values()])
            for output, blocks in zip(outputs.values(), described, strict=True):
                output[k] = blocks

    def features_of(position: int) -> Features:
        by_leaf = [Features.of([blocks]) for blocks in outputs[position]]
        return replace(combine_leaves(descriptor, by_leaf), appearance=appearances[position])

    return [errors.get(position) or features_of(position) for position in range(len(images))]
