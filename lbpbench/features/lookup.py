"""Reading a descriptor's learnt state and its features back from the cache."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lbpbench.core.dataset import Sample
from lbpbench.core.features import Appearance, State, Trait
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import (
    PrecomputedDescriptor,
    combine_leaves,
    gather_state,
    leaves_with_states,
)
from lbpbench.features.cache import Cache, CachedFeatures
from lbpbench.features.jobs import Job, state_key


def load_state(descriptor: Descriptor, training: Sequence[Sample], cache: Cache) -> State:
    """Return what a descriptor learnt from these images during `extract`."""

    def load(leaf: Descriptor) -> State:
        if state := cache.state(state_key(leaf, training)):
            return state
        raise cache.vanished()

    return gather_state(descriptor, load)


def load_features(
    descriptor: Descriptor,
    state: State,
    samples: Sequence[Sample],
    cache: Cache,
    on_disk: bool = False,
) -> CachedFeatures:
    """Return the features that `extract` cached, with their roles and the images' traits.

    With `on_disk`, large features stay in their shards.
    """
    pairs = leaves_with_states(descriptor, state)
    loaded = [_load_leaf(*pair, samples, cache, on_disk) for pair in pairs]
    features = combine_leaves(descriptor, [each.features for each in loaded])
    appearances = filter(None, (each.features.appearance for each in loaded))
    appearance = Appearance(np.any([each.traits for each in appearances], axis=0))
    seconds = np.sum([each.seconds for each in loaded], axis=0)
    return CachedFeatures(replace(features, appearance=appearance), seconds)


def _load_leaf(
    leaf: Descriptor, state: State, samples: Sequence[Sample], cache: Cache, on_disk: bool
) -> CachedFeatures:
    if not isinstance(leaf, PrecomputedDescriptor):
        return cache.load(Job(leaf, state).key, [sample.input.key for sample in samples], on_disk)
    no_traits = Appearance(np.zeros((len(samples), len(Trait)), bool))
    features = replace(leaf.look_up(samples), appearance=no_traits)
    return CachedFeatures(features, np.zeros(len(samples)))
