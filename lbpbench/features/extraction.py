"""Planning the work that fills the cache. One decode of an image serves every descriptor."""

from collections.abc import Iterable, Sequence

import numpy as np

from lbpbench.core.dataset import Sample
from lbpbench.core.progress import progress
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import PrecomputedDescriptor, leaves
from lbpbench.errors import UserError
from lbpbench.features.cache import Cache
from lbpbench.features.jobs import Job, learn, run_jobs, state_key
from lbpbench.features.lookup import load_state
from lbpbench.parallel.workers import Workers

BATCH_IMAGES, BATCH_BYTES = 256, 12 << 20
"""A worker gets at most this many images, or this many bytes of files, at a time."""

Need = tuple[Descriptor, Sequence[Sample]]
"""A descriptor, with the training images from which it learns if it learns at all."""


class BadImages(UserError):
    """An error that lists every image that cannot be used, each with its cause."""

    def __init__(
        self,
        problems: Sequence[tuple[Sample, str]],
        remedy: str = "Repair or remove them, or list them under dataset.exclude.",
    ) -> None:
        lines = dict.fromkeys(f"\n  {sample.path}: {cause}" for sample, cause in problems)
        super().__init__(f"{len(lines):,} of the images cannot be used:{''.join(lines)}\n{remedy}")
        self.problems = problems


def extract(
    needs: Iterable[Need], samples: Sequence[Sample], cache: Cache, workers: Workers
) -> None:
    """Cache the features of all the samples, for each descriptor and set of training images.

    One pass samples the training images for the descriptors that learn. A second pass describes
    every image under every learnt state. Any number of splits therefore costs two passes.
    """
    fixed: dict[str, Job] = {}
    learning: dict[str, Need] = {}
    for descriptor, training in needs:
        for leaf in leaves(descriptor):
            if leaf.learns:
                learning[state_key(leaf, training)] = leaf, training
            elif not isinstance(leaf, PrecomputedDescriptor):
                fixed.setdefault((job := Job(leaf)).key, job)
    unlearnt = [need for key, need in learning.items() if not cache.state(key)]
    sampling: dict[str, tuple[Job, set[str]]] = {}
    for leaf, training in unlearnt:
        job = Job(leaf)
        sampling.setdefault(job.key, (job, set()))[1].update(s.input.key for s in training)
    everything = {sample.input.key for sample in samples}
    try:
        _fill(list(sampling.values()), samples, cache, workers)
    except BadImages:  # Do all that can be done, so that one report names every bad file.
        jobs = [*(job for job, _ in sampling.values()), *fixed.values()]
        extract_before_learning([job.descriptor for job in jobs], samples, cache, workers)
        raise
    with progress("Learning", len(unlearnt), "split") as advance:
        calls = [(cache, *need) for need in unlearnt]
        for _ in workers.map(learn, calls, [leaf for leaf, _ in unlearnt]):
            advance(1)
    learnt = (Job(leaf, load_state(leaf, training, cache)) for leaf, training in learning.values())
    describing = fixed | {job.key: job for job in learnt}
    _fill([(job, everything) for job in describing.values()], samples, cache, workers)


def extract_before_learning(
    descriptors: Iterable[Descriptor], samples: Sequence[Sample], cache: Cache, workers: Workers
) -> None:
    """Cache each descriptor's features of all the samples, or what it samples if it learns."""
    everything = {sample.input.key for sample in samples}
    jobs = {job.key: job for job in map(Job, descriptors)}
    _fill([(job, everything) for job in jobs.values()], samples, cache, workers)


def _fill(
    wanted: list[tuple[Job, set[str]]], samples: Sequence[Sample], cache: Cache, workers: Workers
) -> None:
    """Run each job on those of its inputs, given by their keys, that the cache lacks."""
    jobs = [job for job, _ in wanted]
    lacking = [cache.missing(job.key, inputs) for job, inputs in wanted]
    work = []
    for key, sample in {sample.input.key: sample for sample in samples}.items():
        if numbers := [number for number, keys in enumerate(lacking) if key in keys]:
            work.append((sample, numbers))
    batches, causes = _batches(work, workers.count), dict[str, str]()
    with progress("Extracting", len(work), "image") as advance:
        calls = [(cache, jobs, batch) for batch in batches]
        steps = work[0][0].input.steps if work else ()
        uses = [*(job.descriptor for job in jobs), *steps]
        for number, problems in workers.map(run_jobs, calls, uses, len(work)):
            causes |= {sample.input.key: cause for sample, cause in problems}
            advance(len(batches[number]))
    if causes:
        raise BadImages([(s, causes[s.input.key]) for s in samples if s.input.key in causes])


def _batches(
    work: list[tuple[Sample, list[int]]], workers: int
) -> list[list[tuple[Sample, list[int]]]]:
    """Divide the work into equal batches, so that each worker gets the same number of them."""
    size = sum(sample.input.size for sample, _ in work)
    least = max(len(work) / BATCH_IMAGES, size / BATCH_BYTES, 2 * workers)
    count = min(int(np.ceil(least / workers)) * workers, len(work))
    return [work[k * len(work) // count : (k + 1) * len(work) // count] for k in range(count)]
