"""Measurements of a dataset's images that are needed before the dataset is split.

Each measurement is made by an internal descriptor, called a probe, and is cached like any feature.
"""

from collections.abc import Sequence

import numpy as np

from lbpbench.core.dataset import Sample
from lbpbench.core.features import Block, Blocks, Features, State
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.features.cache import Cache
from lbpbench.features.extraction import BadImages, extract
from lbpbench.features.jobs import Job
from lbpbench.images.channel import Channel
from lbpbench.images.content import Content, content_of
from lbpbench.images.exposure import exposure
from lbpbench.parallel.workers import Workers


class Probe(Descriptor):
    """A descriptor for internal use, which no config can name."""


class _Content(Probe):
    """A probe that finds what kind of content an image has."""

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return {"content": Block.single(np.array([content_of(unmasked(work.first_frame))]), 0)}


class Exposure(Probe):
    """A probe that measures an image's exposure, from the grey levels inside any mask."""

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return {"exposure": Block.single(exposure(work.given), 0)}


def unmasked(work: SharedWork) -> Channel:
    """Return the whole image in grey, including the pixels that are masked out or transparent.

    A duplicate may have lost its mask or its transparency, and a mask file may itself be
    transparent.
    """
    return work.grey if work.whole.mask is None else Channel.of(work.whole)


def contents(samples: Sequence[Sample], cache: Cache, workers: Workers) -> dict[str, Content]:
    """Return the kind of content in each readable file, by the file's digest."""
    readable, found = probe_readable(_Content(), samples, [], cache, workers)
    values = np.asarray(found.blocks["content"].values)[:, 0].tolist() if found else []
    return {sample.digest: Content(value) for sample, value in zip(readable, values, strict=True)}


def probe_readable(
    probe: Probe,
    samples: Sequence[Sample],
    also: Sequence[Descriptor],
    cache: Cache,
    workers: Workers,
) -> tuple[list[Sample], Features | None]:
    """Apply a probe to every readable file. Unreadable files are left for the run to report.

    Parameters
    ----------
    probe : Probe
        The measurement to make.
    samples : sequence of Sample
        The images.
    also : sequence of Descriptor
        Other descriptors, whose features are cached during the same read of the images.
    cache : Cache
        The cache of features.
    workers : Workers
        The workers that read the images.

    Returns
    -------
    readable : list of Sample
        One sample for each distinct file that can be read.
    features : Features or None
        The probe's row for each of those samples, or None if no file can be read.
    """
    job, bad = Job(probe), set[str]()
    try:
        extract([(descriptor, []) for descriptor in (probe, *also)], samples, cache, workers)
    except BadImages:
        bad = cache.missing(job.key, (sample.input.key for sample in samples))
    distinct = {sample.digest: sample for sample in samples if sample.input.key not in bad}
    readable = list(distinct.values())
    keys = [sample.input.key for sample in readable]
    return readable, cache.load(job.key, keys, on_disk=True).features if readable else None
