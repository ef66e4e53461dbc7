"""Whole commands with their default methods, against the features that they need."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from unittest import mock

from images import DATA
from made_up import task_config
from rows import Rows, share
from timing import Workplace, python, side_by_side

import lbpbench

SIZES = {
    "classification": (400, 10, 128),
    "regression": (400, 1, 128),
    "segmentation": (20, 3, 512),
    "anomaly": (100, 1, 512),
}
"""The images, the classes and the side of each task's made-up dataset."""


def cold(place: Workplace, *arguments: object) -> None:
    python(*place.cold(*arguments))


def commands(place: Workplace) -> Rows:
    """The recipe, on two public datasets."""
    model, config = place.folder / "trial.model", place.folder / "recipe.yaml"
    config.write_text("dataset: demo")
    cold(place, "train", config, "--output", model)  # This compiles the kernels.
    for name in "kth-tips", "uiuc":
        config.write_text(f"dataset: {name}")

        def check_and_run() -> None:
            cold(place, "check", config)
            python(*place.command("run", config))

        extract, run, both, without_maps, train = side_by_side(
            1,
            partial(cold, place, "extract", config),
            partial(cold, place, "run", config),
            check_and_run,
            partial(cold, place, "train", config, "--tile", 0, "--output", model),
            partial(cold, place, "train", config, "--output", model),
        )
        size = model.stat().st_size / 1e6
        yield share(f"Cold `run` on {name}", run, "cold `extract`", extract)
        yield share(
            f"Cold `train` on {name} (a model of {size:.1f} MB)", train, "the same", extract
        )
        yield share("The same with `--tile 0`", without_maps, "the same", extract)
        yield share(f"`check` and then `run` on {name}", both, "`run` alone", run)
    folder = DATA / "kth-tips"
    cold(place, "check", folder)  # This compiles the kernels of the search for duplicates.
    extract, run = side_by_side(1, *(partial(cold, place, c, folder) for c in ("extract", "run")))
    yield share("Cold `run FOLDER` on the same KTH-TIPS", run, "cold `extract`", extract)


def tasks(place: Workplace) -> Rows:
    """`check` reads and describes every image once, also in the tasks that cache nothing."""
    model = place.folder / "trial.model"
    for task, size in SIZES.items():
        config = task_config(place.folder, task, *size)
        tiny = task_config(place.folder, task, 40, size[1], 64)
        cold(place, "train", tiny, "--output", model)  # This compiles the kernels.
        check, run, train = side_by_side(
            1,
            partial(cold, place, "check", config),
            partial(cold, place, "run", config),
            partial(cold, place, "train", config, "--output", model),
        )
        about = f"{task}, {size[0]} images of {size[2]}x{size[2]}"
        yield share(f"Cold `run`: {about}", run, "cold `check`", check)
        yield share(f"Cold `train`: {about}", train, "the same", check)


def dask(place: Workplace) -> Rows:
    """Two workers of one thread each. Their predictions must equal those of local workers."""
    with _cluster(place) as address:
        for task, size in SIZES.items():
            config, times, tables = task_config(place.folder, task, *size), [], []
            tiny = task_config(place.folder, task, 20, size[1], 64)
            cold(place, "run", tiny, "--scheduler", address)  # The workers import and compile.
            for options in ("--scheduler", address), ("--jobs", 2):
                times += side_by_side(1, partial(cold, place, "run", config, *options))
                [result] = lbpbench.load_run(place.folder / "results" / config.stem).results
                tables.append((result.mean, [found.tolist() for found in result.predictions]))
            assert tables[0] == tables[1]
            yield share(f"`run` on Dask: {task}", times[0], "two local workers", times[1])


@contextmanager
def _cluster(place: Workplace) -> Iterator[str]:
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": place.folder}
    with mock.patch.dict(os.environ):  # Dask sets variables that would slow the local workers.
        cluster = LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options)
    with cluster:
        yield cluster.scheduler_address
