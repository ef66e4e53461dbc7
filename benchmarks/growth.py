"""Time and memory as the data grow. The largest take some minutes, and 10 GB in TMPDIR."""

import hashlib
import os
from functools import partial

import numpy as np
from images import noise_dataset
from made_up import task_config
from rows import Rows, alone, share
from timing import Workplace, python, side_by_side, time_and_memory

from lbpbench.core.features import Appearance, Block, Features, Trait
from lbpbench.features.cache import Cache, CachedFeatures

ONE_SPLIT = "--set", "protocol.repeats=1"
TWO_SPLITS = {"protocol": {"name": "random", "repeats": 2}}
SMALL = {
    "classification": ((600, 10, 64), TWO_SPLITS),
    "retrieval": ((200, 10, 64), {}),
    "regression": ((600, 1, 64), TWO_SPLITS),
    "segmentation": ((20, 3, 192), TWO_SPLITS),
    "anomaly": ((50, 1, 192), TWO_SPLITS),
}
"""For each task: the images, the classes and the side of a small dataset, and other settings."""


def method(descriptor: str, classifier: str) -> list[str]:
    return ["--set", f"descriptor={descriptor}", "--set", f"classifier={classifier}"]


def svm(place: Workplace) -> Rows:
    many, few = (
        noise_dataset(place.folder / f"svm-{classes}", images, classes, side)
        for images, classes, side in ((4000, 1000, 64), (2000, 2, 8))
    )
    command = "run", *method("lbp-riu2", "svm"), *ONE_SPLIT
    python(*place.cold(*command, few))  # This compiles the kernels.
    yield alone("`svm` on 1,000 classes of four images", place.cold(*command, many))
    stiff = "--set", "classifier.C=100000"
    yield alone("`svm` with `C: 100000` on 2,000 of noise", place.cold(*command, few, *stiff))


def lookups(place: Workplace) -> Rows:
    """Finding and loading one image's features, among shards of 256 images."""

    def fill(shards: int) -> Cache:
        cache, ones = Cache(place.folder / f"shards-{shards}"), np.ones(256, int)
        appearance = Appearance(np.zeros((256, len(Trait)), bool))
        features = Features({"histogram": Block(np.zeros((256, 10)), ones)}, ones, appearance)
        for first in range(0, 256 * shards, 256):
            keys = list(map(key_of, range(first, first + 256)))
            cache.put(key_of(0), keys, CachedFeatures(features, ones))
        return cache

    def key_of(number: int) -> str:
        return hashlib.sha256(str(number).encode()).hexdigest()

    def look_up(cache: Cache) -> None:
        assert not cache.missing(key_of(0), [key_of(300)])
        cache.load(key_of(0), [key_of(300)])

    many, few = side_by_side(15, partial(look_up, fill(2000)), partial(look_up, fill(2)))
    yield share("One image from a cache of 2,000 shards", many, "of 2", few)


def export(place: Workplace) -> Rows:
    folder, file = noise_dataset(place.folder / "export", 5000, 10, 16), place.folder / "splits.csv"
    python(*place.cold("run", folder, *method("lbp-riu2", "lda"), "--set", "protocol.repeats=400"))
    command = place.command("table", "export", "--export", "splits", "--output", file)
    work, *figures = alone("`--export splits`", command)
    yield (f"{work}, for {os.path.getsize(file) / 1e6:.0f} MB of CSV", *figures)


def tenfold(place: Workplace, work: str, images: int, classes: int, *settings: str) -> Rows:
    """A cold run, on a tenth of the images and on them all."""
    python(*place.cold("run", noise_dataset(place.folder / "warm-up", 40, 2), *settings))
    counts, found = (images // 10, images), []
    for count in counts:
        folder = noise_dataset(place.folder / f"noise-{count}-{classes}", count, classes)
        found.append(time_and_memory(*place.cold("run", folder, *settings)))
    (before, small), (after, large) = found
    tenth = f"{counts[0]:,} (peak {small:,.0f} MB)"
    yield share(f"{work}, {images:,} images (peak {large:,.0f} MB)", after, tenth, before)


def large_recipe(place: Workplace) -> Rows:
    two_splits = "--set", "protocol.repeats=2"  # so that two workers train at once
    return tenfold(place, "The recipe, 20 classes, two splits", 100_000, 20, *two_splits)


def million(place: Workplace) -> Rows:
    work = "`lbp-riu2` with `lda`, 100 classes, one split"
    return tenfold(place, work, 1_000_000, 100, *method("lbp-riu2", "lda"), *ONE_SPLIT)


def each_task(place: Workplace) -> Rows:
    """A cold run of each task's defaults, and then one with ten times as much of one thing."""
    for task, (small, settings) in SMALL.items():

        def measure(
            size: tuple[int, int, int], task=task, settings=settings
        ) -> tuple[float, float]:
            return time_and_memory(
                *place.cold("run", task_config(place.folder, task, *size, **settings))
            )

        measure(small)  # This compiles the kernels.
        (images, classes, side), (before, memory) = small, measure(small)
        larger = {
            f"{10 * images:,} images": (10 * images, classes, side),
            f"{10 * classes} classes": (images, 10 * classes, side),
            "10 times the pixels": (images, classes, round(side * 10**0.5)),
        }
        for what, size in larger.items():
            if classes > 1 or size[1] == classes:
                after, peak = measure(size)
                peer = f"{images:,} images of {side}x{side} (peak {memory:,.0f} MB)"
                yield share(f"{task}, {what} (peak {peak:,.0f} MB)", after, peer, before)


def join(place: Workplace) -> Rows:
    """The features stay in the cache's files."""
    members = "[multiview-clbp, texture-cues, {name: multiview-clbp, views: 3}]"
    settings = *method(f"{{join: {members}}}", "weighed-cues"), *ONE_SPLIT
    return tenfold(place, "A join of three descriptors, 20 classes", 20_000, 20, *settings)
