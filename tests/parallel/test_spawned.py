"""The workers of macOS, Windows and notebooks."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from holding import alive, wait_for
from mosaics import mosaic, strokes_of
from textures import QUICK, config, save, texture

import lbpbench
from lbpbench.config import plugins

PLUGIN = """
import glob, os, time, numpy, lbpbench

@lbpbench.register("mine")
class Mine(lbpbench.VectorDescriptor):
    def vector(self, image):
        print("a word for the user")
        open(f"worker-{os.getpid()}", "w").close()
        if os.path.exists("die"):
            os._exit(9)
        while os.path.exists("hold"):
            time.sleep(0.05)
        deadline = time.monotonic() + 30
        while os.path.exists(f"meet-{os.getppid()}") and time.monotonic() < deadline:
            if len(set(glob.glob("worker-*")) - {f"worker-{os.getppid()}"}) > 1:
                break
            time.sleep(0.05)
        return numpy.histogram(numpy.diff(image), 9)[0]
"""
MINE = {"dataset": {"path": "photos", "copies": "bytes"}, "descriptor": "mine", "classifier": "lrc"}


@pytest.fixture
def unforked(photos, monkeypatch):
    monkeypatch.setattr("lbpbench.parallel.processes.FORKS", False)
    monkeypatch.setattr("lbpbench.parallel.workers.WORTH_SPAWNING", 2)
    monkeypatch.setattr("lbpbench.pipeline.lazy_images.BATCH_IMAGES", 3)
    monkeypatch.setattr("sys.path", [*sys.path, Path("a notebook's")])
    plugins.load([config(PLUGIN, "mine.py")])


def workers():
    return {int(path.name.partition("-")[2]) for path in Path().glob("worker-*")} - {os.getpid()}


def test_they_give_what_one_thread_does_and_name_a_bad_file(unforked, photos):
    Path(f"meet-{os.getpid()}").touch()  # Or else the first worker to start may take every image.
    [spawned] = lbpbench.run(MINE, jobs=2).results
    assert len(workers()) == 2 and not any(map(psutil.pid_exists, workers()))
    [alone] = lbpbench.run(MINE, jobs=1, cache_dir="c", results_dir="r").results
    assert spawned.record["probabilities"] == alone.record["probabilities"]
    config("no image", "photos/blobs/9.png")
    labels = [lbpbench.predict(MINE | {"dataset.exclude": "9.png"}, photos, jobs=n) for n in (1, 2)]
    assert len(workers()) > 2 and labels[0] == labels[1]
    assert [bool(each.error) for each in labels[1]].count(True) == 1


def test_a_plugin_that_was_edited_meanwhile_is_refused(unforked):
    config(PLUGIN.replace("9)[0]", "8)[0]"), "mine.py")
    with pytest.raises(lbpbench.UserError, match="another version of the code of mine"):
        lbpbench.run(MINE, jobs=2)


def test_a_method_from_a_notebook_runs_on_threads(unforked):
    exec(PLUGIN.replace('"mine"', '"typed"'), {"__name__": "__main__"})
    assert lbpbench.run(MINE | {"descriptor": "typed"}, jobs=2).results and not workers()


def test_a_killed_one_is_a_clear_error(unforked):
    Path("die").touch()
    with pytest.raises(lbpbench.UserError, match="A worker was killed"):
        lbpbench.run(MINE, jobs=2)


def test_they_run_no_script_again_and_end_with_their_parent(unforked):
    script = f"""
import lbpbench.parallel.workers, lbpbench.config.plugins
print("started", file=open("log", "a"))
lbpbench.parallel.processes.FORKS, lbpbench.parallel.workers.WORTH_SPAWNING = False, 2
lbpbench.config.plugins.load(["mine.py"])
lbpbench.run({MINE}, jobs=2)
"""
    Path("hold").touch()
    with subprocess.Popen([sys.executable, config(script, "script.py")]) as parent:
        try:
            wait_for(lambda: len(workers()) == 2)
            children = list(map(psutil.Process, workers()))
        finally:
            parent.kill()
    wait_for(lambda: not any(map(alive, children)), 10)
    assert Path("log").read_text() == "started\n"


def test_large_images_are_segmented_inspected_and_mapped(unforked, cli, monkeypatch):
    monkeypatch.setattr("lbpbench.images.window_pooling.VALUES_PER_PART", 200_000)
    monkeypatch.setattr("lbpbench.pipeline.maps.TILES_PER_BATCH", 8)
    monkeypatch.setattr("lbpbench.parallel.workers.TOO_FEW_TO_SPAWN", 1)
    image, truth = mosaic(0, 260)
    assert np.mean(lbpbench.segment(image, strokes_of(truth), jobs=2).labels == truth) > 0.95
    save("large.png", texture(1, 0, 600)), save("small.png", texture(1, 0, 128))
    cli("train", "photos/blobs", "--task=anomaly", "--output=detector")
    cli("train", "photos", *QUICK, "--tile=16", "--output=classifier")
    for model, file in ("detector", "large.png"), ("classifier", "small.png"):
        printed = [cli("predict", model, file, "--map=maps", f"--jobs={n}") for n in (1, 2)]
        assert printed[0] == printed[1] and "maps" in printed[0]
