"""What must be known of a dataset's images before it is split. It is cached as features are."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Sample
from lbpbench.core.features import Block
from lbpbench.core.hashing import digest, source_digest, version
from lbpbench.descriptors.base import Descriptor, State
from lbpbench.descriptors.plane import Plane
from lbpbench.errors import naming
from lbpbench.features.cache import Cache
from lbpbench.features.copies import Pair, find_copies
from lbpbench.features.extraction import BadImages, Job, extract, open_plane
from lbpbench.features.likeness import same_picture, sketch
from lbpbench.parallel.progress import progress
from lbpbench.parallel.workers import Workers


class _Probe(Descriptor):
    """A descriptor that no config can name."""

    @cached_property
    def fingerprint(self) -> str:
        code = (
            "images",
            "kernels",
            "descriptors/resampling.py",
            "features/likeness.py",
            "features/probes.py",
        )
        return digest(type(self).__name__, source_digest(*code), version("pillow"))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()


class _Sketch(_Probe):
    def describe(self, plane: Plane, state: State) -> list[Block]:
        return [Block.single(sketch(plane), plane.size)]


class _TwoLevel(_Probe):
    """Soft edges and JPEG's ripples are allowed for, and so are a few numbered regions."""

    def describe(self, plane: Plane, state: State) -> list[Block]:
        pixels = plane.array.ravel()[:: plane.size // 50_000 | 1]
        flat = np.mean(abs(pixels) > 0.45) > 0.9 or len(np.unique(pixels)) <= 8
        return [Block.single(np.array([flat]), plane.size)]


def two_level(samples: Sequence[Sample], cache: Cache, workers: Workers) -> list[Sample]:
    readable, values = _probe(_TwoLevel(), samples, [], cache, workers)
    flat = {sample.digest for sample, [value] in zip(readable, values, strict=True) if value}
    return [sample for sample in samples if sample.digest in flat]


def known_copies(samples: Sequence[Sample], cache: Cache) -> list[list[str]] | None:
    """The digests in each set of copies, if these very files have been searched before."""
    if not (state := cache.state(_key(samples))):
        return None
    families: dict[int, list[str]] = {}
    for family, member in zip(state[0].tolist(), state[1].astype(str).tolist(), strict=True):
        families.setdefault(family, []).append(member)
    return list(families.values())


def seek_copies(
    samples: Sequence[Sample], also: Sequence[Descriptor], cache: Cache, workers: Workers
) -> list[list[str]]:
    """The same, by searching. The decode that gives an image's sketch serves `also` too."""
    readable, sketches = _probe(_Sketch(), samples, also, cache, workers)

    def confirm(pairs: Sequence[Pair]) -> list[bool]:
        named = [(readable[i], readable[j]) for i, j in pairs]
        tasks = [(named[k : k + 16],) for k in range(0, len(named), 16)]
        verdicts = {}
        with progress("Comparing likely copies", len(pairs), "pair") as advance:
            for k, found in workers.map(_compare, tasks, [_Sketch()]):
                verdicts[k] = found
                advance(len(found))
        return [same for k in range(len(tasks)) for same in verdicts[k]]

    families = find_copies(sketches, confirm) if readable else np.arange(0)
    members = np.flatnonzero(np.bincount(families)[families] > 1)
    digests = np.array([readable[i].digest for i in members], "S64")
    cache.put_state(_key(readable), [families[members], digests])
    found = known_copies(readable, cache)
    if found is None:
        raise cache.vanished()
    return found


def _key(samples: Sequence[Sample]) -> str:
    files = sorted({sample.digest for sample in samples})
    return digest(Job(_Sketch()).key, source_digest("features/copies.py"), files)[:32]


def _probe(
    probe: _Probe,
    samples: Sequence[Sample],
    also: Sequence[Descriptor],
    cache: Cache,
    workers: Workers,
) -> tuple[list[Sample], Array]:
    """Each distinct file that can be read, and its row. The run itself reports the others."""
    job, distinct = Job(probe), {sample.digest: sample for sample in samples}
    try:
        extract([(descriptor, []) for descriptor in (probe, *also)], samples, cache, workers)
    except BadImages:
        for bad in cache.missing(job.key, list(distinct)):
            del distinct[bad]
    digests = sorted(distinct)
    rows = job.load(cache, digests)[0].blocks[0].values if digests else np.empty((0, 1))
    return [distinct[key] for key in digests], rows


def _compare(pairs: Sequence[tuple[Sample, Sample]]) -> list[bool]:
    return [same_picture(_opened(one), _opened(other)) for one, other in pairs]


def _opened(sample: Sample) -> Plane:
    with naming(sample.path):
        return open_plane(sample)
