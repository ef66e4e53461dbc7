"""Finding out, without fitting anything, whether each image can be described."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import SerializeAsAny

from lbpbench.core.dataset import Sample
from lbpbench.core.features import Block, Blocks, State
from lbpbench.core.hashing import digest
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import BatchDescriptor, PrecomputedDescriptor, leaves
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError
from lbpbench.features.cache import Cache
from lbpbench.features.extraction import BadImages, extract_before_learning
from lbpbench.features.jobs import Job
from lbpbench.features.probes import Probe
from lbpbench.images.annotations import open_annotated
from lbpbench.parallel.workers import Workers

Shape = tuple[int, int]


class Inspection(NamedTuple):
    """The shape of each image that can be described, and the cause for each that cannot."""

    shapes: list[Shape]
    problems: Sequence[tuple[Sample, str]]


class _ShapeProbe(Probe):
    """A probe that gives an image's shape, after checking that every network accepts the image."""

    networks: tuple[SerializeAsAny[BatchDescriptor], ...]

    def describe(self, work: SharedWork, state: State) -> Blocks:
        for network in self.networks:
            network.preprocess(work)
        return {"shape": Block.single(np.array(work.given.shape), 0)}

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(super().code_fingerprint, [each.fingerprint for each in self.networks])


def inspectors(descriptors: Iterable[Descriptor]) -> list[Descriptor]:
    """Return the descriptors to run in order to check that the given ones accept an image.

    The last one is a probe that gives the image's shape. A network is too slow to run for a check,
    so that probe only prepares the network's input.
    """
    reading = (leaf for each in descriptors for leaf in leaves(each))
    found = {
        each.fingerprint: each for each in reading if not isinstance(each, PrecomputedDescriptor)
    }
    networks = tuple(each for each in found.values() if isinstance(each, BatchDescriptor))
    others = [each for each in found.values() if not isinstance(each, BatchDescriptor)]
    return [*others, _ShapeProbe(networks=networks)]


def inspect_and_cache(
    samples: Sequence[Sample], descriptors: Iterable[Descriptor], cache: Cache, workers: Workers
) -> Inspection:
    """Describe each image, and keep the features in the cache, where a run will find them."""
    checks = inspectors(descriptors)
    problems: Sequence[tuple[Sample, str]] = []
    try:
        extract_before_learning(checks, samples, cache, workers)
    except BadImages as error:
        problems = error.problems
    bad = {sample.input.key for sample, _ in problems}
    if not (good := [sample.input.key for sample in samples if sample.input.key not in bad]):
        return Inspection([], problems)
    shapes = cache.load(Job(checks[-1]).key, good).features.blocks["shape"].values
    return Inspection(list(map(tuple, shapes.tolist())), problems)


def inspect_annotated(
    samples: Sequence[Sample], descriptors: Iterable[Descriptor], workers: Workers
) -> Inspection:
    """Open each image with its annotation, and describe it. Windows are never cached."""
    checks = inspectors(descriptors)

    def inspect(sample: Sample) -> Shape | str:
        try:
            work = SharedWork(open_annotated(sample))
            for check in checks:
                if check.learns:
                    check.take_sample(work)
                else:
                    check.describe(work, {})
        except UserError as error:
            return str(error)
        return work.given.shape

    found = workers.map_in_order(inspect, samples, "Reading", "image", checks)
    outcomes = list(zip(samples, found, strict=True))
    return Inspection(
        [shape for _, shape in outcomes if not isinstance(shape, str)],
        [(sample, cause) for sample, cause in outcomes if isinstance(cause, str)],
    )
