"""Classifiers on more classes, images or steps than they can take at once."""

import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from textures import config, write_dataset

import lbpbench
from lbpbench import FeatureClassifier
from lbpbench.core.features import Features
from lbpbench.features.shard_rows import ShardRows
from lbpbench.learners import weighed_cues
from lbpbench.learners.base import Examples


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svm_on_many_classes_votes_as_libsvm_in_little_memory(kernel):
    random, labels = np.random.default_rng(0), np.arange(600) // 3
    rows, tests = random.normal(size=(200, 10))[labels] + random.normal(size=(2, 600, 10))
    fitted = FeatureClassifier("svm", kernel=kernel).fit(rows, labels)
    tracemalloc.start()
    found, peak = fitted.predict(tests), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    peer = make_pipeline(StandardScaler(), SVC(kernel=kernel, gamma=0.1)).fit(rows, labels)
    assert np.array_equal(found, peer.predict(tests)) and peak < 130e6


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_a_fit_that_does_not_converge_is_stopped_and_named(home, cli, caplog):
    write_dataset(home / "hard", "ab", count=40, side=12, first=8)
    config("dataset: {path: hard}\ndescriptor: lbp-riu2\nprotocol: first\nclassifier: svm")
    assert "converge" not in cli("run", "config.yaml")
    table = cli("run", "config.yaml", "--set", "classifier.C=1e7", "--no-notes")
    assert "did not converge in 1 of 1 fits" in " ".join(table.split())
    assert "did not converge" in cli("table", "--format", "csv")
    cli("train", "config.yaml", "--set=classifier.C=1e7", "--tile=0", "-o", "a.model")
    assert "svm did not converge" in caplog.text


def test_the_rounds_that_converged_are_counted_too(photos, cli, monkeypatch):
    fits, fit = [], SVC.fit

    def every_third_stops(machine, *given):
        fits.append(fit(machine, *given))
        machine.fit_status_ = int(len(fits) % 3 == 0)
        return machine

    monkeypatch.setattr(SVC, "fit", every_third_stops)
    config("dataset: {path: photos}\ndescriptor: lbp\nclassifier: svm\nprotocol: leave-one-out")
    assert "in 8 of 24 fits" in cli("run", "config.yaml", "--jobs", "1", "--format", "markdown")


ENDLESS = """
import numpy, lbpbench, sklearn.svm, lbpbench.learners.svm as svm
svm.STEPS, fit = 2**31 - 1, sklearn.svm._libsvm.fit
sklearn.svm._libsvm.fit = lambda *given, **options: print(flush=True) or fit(*given, **options)
rows = numpy.random.default_rng(0).normal(size=(400, 5))
"""


@pytest.mark.parametrize(
    "call",
    [
        "lbpbench.FeatureClassifier('svm', C=1e12).fit(rows, [0, 1] * 200)",
        "lbpbench.run('config.yaml', jobs=1)",
    ],
)
def test_ctrl_c_ends_a_fit_from_python(call, home):
    write_dataset(home / "hard", "ab", count=60, side=12, first=8)
    config("dataset: {path: hard}\ndescriptor: lbp-riu2\nclassifier: {name: svm, C: 1e12}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS + call], **pipes) as running:
        try:
            running.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                running.wait(0.3)
            running.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in running.communicate(timeout=20)[1]
        finally:
            running.kill()


@pytest.mark.parametrize(
    "descriptor", ["lbpf", {"join": ["lbpf", "multiview-clbp", "lbp"], "weights": [1, 0.3, 2]}]
)
@pytest.mark.parametrize("classifier", ["weighed-cues", "whitened-subspace"])
def test_training_in_parts_from_disk_gives_the_same_answers(
    classifier, descriptor, home, monkeypatch
):
    write_dataset(home / "hard", "abc", count=30, side=24, first=3)
    settings = {"dataset": {"path": "hard"}, "classifier": classifier, "protocol": "first"}
    settings |= {"descriptor": descriptor, "classifier.dimensions": 4}
    [whole], sizes, read = lbpbench.run(settings).results, [], ShardRows.__array__

    def noted(rows, *given, **options):
        sizes.append(len(rows))
        return read(rows, *given, **options)

    monkeypatch.setattr(ShardRows, "__array__", noted)
    for name, value in ("features.cache.HELD_BYTES", 0), ("learners.reduction.HELD_VALUES", 100):
        monkeypatch.setattr(f"lbpbench.{name}", value)
    monkeypatch.setattr("lbpbench.learners.reduction.VALUES_PER_BATCH", 200)
    [parts] = lbpbench.run(settings, results_dir="parts", jobs=1).results
    assert np.array_equal(parts.predictions, whole.predictions) and 34 < whole.mean < 100
    assert parts.probabilities[0] == pytest.approx(whole.probabilities[0], abs=2e-3)
    assert min(sizes) < (10 if descriptor == "lbpf" else 30)


def test_the_cues_are_weighed_on_a_spread_that_keeps_small_classes():
    labels = np.repeat([0, 1, 2], [60_000, 400, 7])
    everyone = Examples(Features({}, np.ones(len(labels), int)), labels, np.arange(len(labels)))
    assert np.bincount(weighed_cues._sample(everyone).labels).tolist() == [5455, 37, 7]
