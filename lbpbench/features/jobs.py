"""What a worker does to fill the cache. This module's code is part of every cache key."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.code_digests import module_digest
from lbpbench.core.dataset import Sample, class_numbers
from lbpbench.core.features import Appearance, Features, State
from lbpbench.core.hashing import digest, version
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import BatchDescriptor, image_traits
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import MethodError, UserError
from lbpbench.features.cache import Cache, CachedFeatures
from lbpbench.images.inputs import Opener

SHARD_BYTES, SHARD_SECONDS = 48 << 20, 10
"""A worker writes its shards after each batch, or sooner after this many bytes or seconds."""


@dataclass(frozen=True, eq=False)
class Job:
    """One thing to compute for each image.

    It is a descriptor's features under a learnt state. If a descriptor that learns has no state
    yet, it is the sample from which that descriptor will learn.
    """

    descriptor: Descriptor
    state: State = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """The name under which the cache holds the results."""
        libraries = [version(name) for name in ("tifffile", "imagecodecs", "numba", "llvmlite")]
        libraries += [version("av")] if self.descriptor.takes_volumes else []
        state = [
            (name, array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest())
            for name, array in self.state.items()
        ]
        code = module_digest(__name__)
        return digest(self.descriptor.features_fingerprint, libraries, code, state)[:32]


def state_key(descriptor: Descriptor, training: Sequence[Sample]) -> str:
    """Return the name under which the cache holds what a descriptor learns from these images."""
    return digest(Job(descriptor).key, [(s.input.key, s.class_name) for s in training])[:32]


def learn(cache: Cache, descriptor: Descriptor, training: Sequence[Sample]) -> None:
    """Learn a descriptor's state from the cached samples of the training images, and cache it."""
    samples = cache.load(Job(descriptor).key, [sample.input.key for sample in training]).features
    state = descriptor.learn_state(samples, class_numbers(training))
    cache.put_state(state_key(descriptor, training), state)


def run_jobs(
    cache: Cache, jobs: list[Job], batch: list[tuple[Sample, list[int]]]
) -> list[tuple[Sample, str]]:
    """Decode each image once, and cache the results of the jobs that it lacks.

    Parameters
    ----------
    cache : Cache
        Where the results go.
    jobs : list of Job
        All the jobs of this extraction.
    batch : list of (Sample, list of int)
        Each image, with the numbers of its jobs.

    Returns
    -------
    list of (Sample, str)
        The images that could not be described, each with the cause.
    """
    writer, problems, open_input = _ShardWriter(cache), [], Opener()
    for sample, numbers in batch:
        try:
            _run_on_image(
                SharedWork(open_input(sample.input)), sample, [jobs[k] for k in numbers], writer
            )
        except MethodError as error:
            raise MethodError(f"On {sample.path}, {error}") from error
        except UserError as error:
            problems.append((sample, str(error)))
        if writer.is_full:
            writer.write()
    writer.write()
    return problems


def _run_on_image(
    work: SharedWork, sample: Sample, jobs: list[Job], writer: "_ShardWriter"
) -> None:
    for job in jobs:
        start, descriptor = work.start_timing(), job.descriptor
        if isinstance(descriptor, BatchDescriptor):
            content = descriptor.preprocess(work)
        elif descriptor.learns and not job.state:
            content = descriptor.take_sample(work)
        else:
            content = descriptor.describe(work, job.state)
        seconds = work.clock() - start
        writer.add(job, _Entry(sample.input.key, content, seconds, image_traits(descriptor, work)))


class _Entry(NamedTuple):
    input_key: str
    content: Any  # The image's blocks, or the input that waits for a `BatchDescriptor`.
    seconds: float
    traits: list[bool]


class _ShardWriter:
    """Collects each job's results, and writes them to the cache as one shard."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.size, self.since = cache, 0, time.monotonic()
        self.unfinished: dict[Job, list[_Entry]] = {}
        self.finished: dict[Job, list[_Entry]] = {}

    def add(self, job: Job, entry: _Entry) -> None:
        if not isinstance(job.descriptor, BatchDescriptor):
            self._add_finished(job, entry)
            return
        self.unfinished.setdefault(job, []).append(entry)
        if len(self.unfinished[job]) == job.descriptor.batch_size:
            self._finish_batch(job)

    @property
    def is_full(self) -> bool:
        return self.size > SHARD_BYTES or time.monotonic() - self.since > SHARD_SECONDS

    def write(self) -> None:
        for job in list(self.unfinished):
            self._finish_batch(job)
        while self.finished:
            job, entries = self.finished.popitem()
            inputs, images, seconds, traits = zip(*entries, strict=True)
            plain = Features.of(images)
            features = Features(plain.blocks, plain.views, Appearance(np.array(traits)))
            self.cache.put(job.key, inputs, CachedFeatures(features, np.array(seconds)))
        self.size, self.since = 0, time.monotonic()

    def _finish_batch(self, job: Job) -> None:
        assert isinstance(job.descriptor, BatchDescriptor)
        entries, start = self.unfinished.pop(job), time.perf_counter()
        images = job.descriptor.describe_batch([entry.content for entry in entries])
        share = (time.perf_counter() - start) / len(entries)
        for entry, blocks in zip(entries, images, strict=True):
            self._add_finished(job, entry._replace(content=blocks, seconds=entry.seconds + share))

    def _add_finished(self, job: Job, entry: _Entry) -> None:
        self.finished.setdefault(job, []).append(entry)
        self.size += sum(block.values.nbytes for block in entry.content.values())
