"""Finding a dataset's duplicates: copies of one picture, and repeated shots of one surface.

The images' signatures are cached in the same way as features. The result of the search is cached
too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.code_digests import module_digest
from lbpbench.core.dataset import Dataset, Sample
from lbpbench.core.features import Block, Blocks, Features, State
from lbpbench.core.hashing import digest
from lbpbench.core.progress import progress
from lbpbench.datasets.duplicates.copies import Confirm, Pair, find_copies
from lbpbench.datasets.duplicates.pictures import montage, same_picture, sketch
from lbpbench.datasets.duplicates.surfaces import Mapper, find_surfaces, surface_signature
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import error_context, first_few
from lbpbench.features.cache import Cache
from lbpbench.features.jobs import Job
from lbpbench.features.probes import Probe, probe_readable, unmasked
from lbpbench.images.channel import Channel
from lbpbench.images.image import Image
from lbpbench.images.inputs import open_input
from lbpbench.parallel.workers import Workers

PAIRS_PER_TASK = 16


class Signature(Probe):
    """An internal descriptor that computes what the searches for copies and surfaces compare.

    Its blocks are the `sketch`, for copies, and the `hashes` and `phases`, for surfaces.
    """

    def describe(self, work: SharedWork, state: State) -> Blocks:
        channel = Channel.of(montage(work.given)) if work.given.volume else unmasked(work)
        hashes, phases = surface_signature(channel)
        if work.given.volume:  # Clips of one scene may differ in nothing but their motion.
            hashes[:] = 0
        parts = {"sketch": sketch(channel), "hashes": hashes, "phases": phases}
        return {name: Block.single(values, 0) for name, values in parts.items()}


def search_duplicates(
    signatures: Features, labels: Array | None, confirm: Confirm, each: Mapper = map
) -> State:
    """Group the images that show the same picture, and those that show the same surface.

    Parameters
    ----------
    signatures : Features
        The `Signature` of each image.
    labels : ndarray of int of shape (images,), or None
        Each image's class number. With None, only copies are searched for, and each picture counts
        as a surface of its own.
    confirm : callable
        Takes pairs of image indices, and returns for each pair whether the images are copies.
    each : callable, default map
        A function like `map`, which runs the tasks of the search for surfaces.

    Returns
    -------
    State
        The arrays `picture` and `surface` give, for each image, the index of the first image that
        shows the same picture or surface. The array `patterned` lists the classes in which most
        images share a pattern, such as dirt on the camera, that was not used to group the images.
    """
    sketches, hashes, phases = (block.values for block in signatures.blocks.values())
    pictures = find_copies(np.asarray(sketches), confirm)
    if labels is None:
        return {"picture": pictures, "surface": pictures, "patterned": np.arange(0)}
    surfaces, patterned = find_surfaces(np.asarray(hashes), phases, labels, pictures, each)
    return {"picture": pictures, "surface": surfaces, "patterned": patterned}


def with_duplicates(
    dataset: Dataset,
    seek_surfaces: bool,
    descriptors: Sequence[Descriptor],
    cache: Cache,
    workers: Workers,
    local_workers: Workers,
) -> Dataset:
    """Return the dataset with its duplicates marked.

    Parameters
    ----------
    dataset : Dataset
        The dataset. Its images are compared without their preparation steps.
    seek_surfaces : bool
        Whether to search for repeated shots of one surface, as well as for copies.
    descriptors : sequence of Descriptor
        The descriptors that the run will use. If the images must be decoded and have no preparation
        steps, the same read caches the features of each descriptor that needs no fitting.
    cache : Cache
        The cache for the signatures, the features and the result of the search.
    workers : Workers
        The workers that read the images.
    local_workers : Workers
        The workers on this machine, which compare the surfaces' signatures.

    Returns
    -------
    Dataset
        The dataset with `copies` and `surfaces` filled in, and with a note about any shared pattern
        that was ignored. Unreadable files are not searched.
    """
    samples = dataset.samples
    if samples[0].input.steps:  # A step might hide a similarity, or create one.
        samples = tuple(replace(s, input=replace(s.input, steps=())) for s in samples)
        descriptors = ()
    files = list({sample.digest: sample.class_name for sample in samples}.items())
    key = digest(Job(Signature()).key, module_digest(__name__), files, seek_surfaces)[:32]
    if not (found := cache.state(key)):
        fixed = [descriptor for descriptor in descriptors if not descriptor.learns]
        readable, signatures = probe_readable(Signature(), samples, fixed, cache, workers)
        if not signatures:
            return dataset
        numbers = {name: k for k, name in enumerate(dataset.classes or [""])}
        labels = np.array([numbers[sample.class_name] for sample in readable])
        found = search_duplicates(
            signatures,
            labels if seek_surfaces else None,
            partial(_confirm_copies, readable, workers),
            partial(local_workers.map_in_order, action="Comparing surfaces", unit="task"),
        )
        found["digests"] = np.array([sample.digest for sample in readable], "S64")
        if len(readable) == len(files):
            cache.put_state(key, found)
    return _marked(dataset, found)


def _marked(dataset: Dataset, found: State) -> Dataset:
    """Record the search's result, which refers to distinct files, in the dataset's samples."""
    images: dict[str, list[int]] = {}  # The samples from each file: one image, or its tiles.
    for number, sample in enumerate(dataset.samples):
        images.setdefault(sample.digest, []).append(number)

    def sets_of(groups: Array) -> Iterator[tuple[int, ...]]:
        members: dict[int, list[int]] = {}
        for file in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
            members.setdefault(groups[file], []).extend(images[found["digests"][file].decode()])
        return map(tuple, members.values())

    copies = tuple(sets_of(found["picture"]))
    only_copies = set(copies)
    surfaces = tuple(each for each in sets_of(found["surface"]) if each not in only_copies)
    notes = dataset.notes
    names = dataset.classes or [dataset.name]
    if patterned := first_few(names[k] for k in found["patterned"]):
        notes += (
            f"Most images of {patterned} share one pattern, such as a fixed camera's dirt, and "
            "were not grouped by it. If they all show one surface, these figures are too high.",
        )
    return replace(dataset, copies=copies, surfaces=surfaces, notes=notes)


def _confirm_copies(
    samples: Sequence[Sample], workers: Workers, pairs: Sequence[Pair]
) -> list[bool]:
    """Open each pair of images on the workers, and return whether the two are copies."""
    named = [(samples[i], samples[j]) for i, j in pairs]
    tasks = [(batch,) for batch in batches_of(named, PAIRS_PER_TASK)]
    verdicts = {}
    with progress("Comparing likely copies", len(pairs), "pair") as advance:
        for number, found in workers.map(_compare, tasks, [Signature()]):
            verdicts[number] = found
            advance(len(found))
    return [same for number in range(len(tasks)) for same in verdicts[number]]


def _compare(pairs: Sequence[tuple[Sample, Sample]]) -> list[bool]:
    return [same_picture(_opened(one), _opened(other)) for one, other in pairs]


def _opened(sample: Sample) -> Image:
    with error_context(sample.path):
        return open_input(sample.input)
