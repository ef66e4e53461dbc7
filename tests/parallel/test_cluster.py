"""A real Dask cluster on loopback: a scheduler and two worker processes."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from holding import GRID, HELD, RUN, start, wait_for
from mosaics import write_mosaics
from parts import write_parts
from textures import config, write_dataset

import lbpbench

pytest.importorskip("distributed")


@contextmanager
def running_cluster(folder):
    def dask(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        started.append(
            subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], cwd=folder, **quiet)
        )

    started, file = [], folder / "scheduler.json"
    try:
        dask("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            dask("worker", address, "--no-nanny", "--nthreads", "1")
        yield address, started
    finally:
        for part in started:
            part.kill(), part.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def doomed(home):
    """A cluster of which the test may kill a part."""
    with running_cluster(home) as started:
        yield started


@pytest.mark.parametrize("stage", ["vector", "fit"])
def test_results_are_those_of_a_local_run_though_a_worker_is_killed(stage, doomed, cli, home):
    address, (_, *workers) = doomed
    write_dataset(home / "hard", "abc", first=3)
    config(GRID.replace("slbp", "albpf, lbp-var").replace("lrc", "lrc, chi-square"))
    config(HELD, "held.py")
    Path(f"hold-{stage}").touch()
    running = start(*RUN, "--scheduler", address)
    wait_for(lambda: Path("holding").exists() and Path("holding").read_text())
    next(
        worker for worker in workers if str(worker.pid) in Path("holding").read_text().split()
    ).kill()
    os.remove(f"hold-{stage}")
    printed, errors = running.communicate(timeout=200)
    assert running.returncode == 0, errors
    assert printed == cli(*RUN, "--cache-dir=c", "--results-dir=r")
    remote, local = (
        {p.name: json.loads(p.read_text())["predictions"] for p in Path(f).glob("*/cells/*")}
        for f in ("results", "r")
    )
    assert remote == local and len(local) == 12


def test_a_lost_scheduler_is_a_clear_error(doomed, home):
    address, (scheduler, *_) = doomed
    write_dataset(home / "hard", "abc", first=3)
    config(GRID), config(HELD, "held.py"), Path("hold-vector").touch()
    running = start(*RUN, "--scheduler", address)
    wait_for(Path("holding").exists)
    scheduler.kill()
    errors = running.communicate(timeout=100)[1]
    assert (
        running.returncode == 1
        and f"The cluster at {address} failed" in errors
        and "Traceback" not in errors
    )


def test_an_unreachable_scheduler_is_a_clear_error(refusal, monkeypatch):
    monkeypatch.setattr("lbpbench.parallel.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        message = refusal("run", "demo", "--scheduler", address)
    assert f"No Dask scheduler answers at {address}" in message


def test_degraded_tiles_and_a_models_labels_are_those_of_a_local_run(cluster, cli, home):
    write_dataset(home / "hard", "abc", count=3, side=64, first=3)
    config(
        "dataset: {path: hard}\nprepare: {name: tiles, side: 32}\ndescriptor: lbp-var\n"
        "classifier: lrc\ngrid: {degrade: [none, {name: noise, sigma: 9}]}"
    )
    export = "table", "--export", "predictions"
    cli("run", "config.yaml", "--scheduler", cluster[0], "--fresh")
    remote = cli(*export)
    cli("run", "config.yaml", "--fresh")
    assert not any(result.entry.reused for result in lbpbench.load_run("config").results)
    assert cli(*export) == remote and remote.count("noise (sigma=9)") == 120
    cli("train", "config.yaml", "--output", "a.model")
    predict = "predict", "a.model", "hard", "--format", "csv"
    labels = cli(*predict, "--scheduler", cluster[0])
    assert labels == cli(*predict) and labels.count("#2,2") == 9


def test_the_workers_read_the_images_and_the_client_does_not(cluster, photos, monkeypatch):
    read, builtin = [], open

    def noted(file, *arguments, **options):
        read.append(str(file))
        return builtin(file, *arguments, **options)

    monkeypatch.setattr("lbpbench.images.inputs.open", noted, raising=False)
    settings = {"dataset": {"path": "photos"}, "descriptor": "lbp", "classifier": "chi-square"}
    [remote] = lbpbench.run(settings, scheduler=cluster[0]).results
    assert not read and remote.data == lbpbench.run(settings).results[0].data and len(read) == 24


def test_each_task_gives_the_predictions_of_a_local_run(cluster, photos):
    write_mosaics(), write_parts()
    rows = (f"{path},{k}.5" for k, path in enumerate(sorted(photos.glob("*/*"))))
    Path("sizes.csv").write_text("\n".join(["file,label", *rows]))
    datasets = {
        "regression": {"path": "sizes.csv"},
        "segmentation": {"path": "mosaics/images", "annotation": "../labels/{name}"},
        "anomaly": {"path": "parts"},
    }
    for task, dataset in datasets.items():
        settings = {"task": task, "dataset": dataset, "protocol": {"name": "kfold", "folds": 2}}
        [remote] = lbpbench.run(settings, scheduler=cluster[0], results_dir="remote").results
        [local] = lbpbench.run(settings, cache_dir="c").results
        assert remote.mean == local.mean
        assert all(map(np.array_equal, remote.predictions, local.predictions))
