"""The learners' quick ways, against the slow ways that they stand for."""

import numpy as np
import pytest
from parts import write_parts
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

import lbpbench
from lbpbench import UserError
from lbpbench.core.features import Block, Features, Role
from lbpbench.descriptors.local_extremes import ExtremeFeatures
from lbpbench.learners.base import Examples
from lbpbench.learners.classifier import Classifier
from lbpbench.learners.reduction import leading_axes, nearly_leading_axes
from lbpbench.learners.ridge import RidgeProblem
from lbpbench.learners.vectors import half_precision
from lbpbench.splits.validation import inner_splits


def test_subspace_iteration_keeps_nearly_all_that_the_exact_axes_keep():
    rows = np.random.default_rng(0).normal(size=(800, 400)) / np.arange(1, 401)
    gram = rows.T @ rows
    (powers, axes), (exact, _) = nearly_leading_axes(gram, 100), leading_axes(gram, 100)
    assert axes.T @ axes == pytest.approx(np.eye(100), abs=1e-9)
    assert np.trace(axes.T @ gram @ axes) == pytest.approx(exact.sum(), rel=1e-3)
    assert powers[-10:] == pytest.approx(exact[-10:], rel=1e-3)


@pytest.mark.parametrize("count", [1, 3, 20, 100, 200])
def test_a_weak_signal_among_many_noisy_features_is_kept(count):
    rows = np.random.default_rng(0).normal(size=(2000, 700))
    rows[:, 0] *= 2.5
    kept, exact = (
        solve(rows.T @ rows, count)[1][0] for solve in (nearly_leading_axes, leading_axes)
    )
    assert kept @ kept > 0.9 * exact @ exact > 0.8


def test_subspace_iteration_finds_no_more_axes_than_the_rows_span():
    rows = np.random.default_rng(0).normal(size=(3, 400))
    assert nearly_leading_axes(rows.T @ rows, 100)[1].shape == (400, 3)


def test_the_least_shrinkage_still_gives_a_fit():
    rows, labels = np.random.default_rng(0).random((12, 30)), np.arange(12) % 4
    fitted = lbpbench.FeatureClassifier("whitened-subspace", shrinkage=1e-30).fit(rows, labels)
    assert fitted.predict(rows).tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("classes", "dimensions", "expected"),
    [
        (2, "auto", [240, 240]),
        (3, "auto", [200, 160]),
        (6, "auto", [200, 100]),
        (30, "auto", [240, 120]),
        (60, "auto", [400, 200]),
        (2, 9, [9, 9]),
    ],
)
def test_components_grow_with_the_classes_and_their_sizes_unless_a_number_is_given(
    classes, dimensions, expected, monkeypatch
):
    random, labels = np.random.default_rng(0), np.arange(480) % classes
    ones, blocks = np.ones(len(labels), int), {}
    for cue in "first", "second":
        values = random.random((len(labels), 450)) + 0.05 * random.random((classes, 450))[labels]
        blocks[cue] = Block(values, 1000 * ones, Role(cue, is_direct=True))
    classifier = Classifier.build({"name": "weighed-cues", "dimensions": dimensions})
    training = Examples(Features(blocks, ones), labels, np.arange(len(labels)))
    widths, reduce = [], type(classifier).reduce

    def recording(*arguments):
        reduction, rows = reduce(*arguments)
        widths.append(rows.vectors.shape[1])
        return reduction, rows

    monkeypatch.setattr(type(classifier), "reduce", recording)
    classifier.fit(training)
    assert widths == expected


@pytest.mark.parametrize("value", [0, 5001, "many"])
def test_other_dimensions_are_refused_in_one_sentence(value):
    with pytest.raises(UserError, match="write auto, or a whole number from 1 to 5,000"):
        Classifier.build({"name": "weighed-cues", "dimensions": value})


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e3, 1e9])
def test_half_precision_loses_little_at_any_scale(scale):
    values = scale * np.random.default_rng(0).normal(size=1000)
    assert half_precision(values) == pytest.approx(values, abs=2e-3 * scale)


@pytest.mark.parametrize(("noise", "is_rounded"), [(1, True), (1e-4, False)])
def test_a_model_is_rounded_only_if_its_scores_can_bear_it(noise, is_rounded):
    random, labels = np.random.default_rng(0), np.arange(900) % 3
    centres = random.random((6, 300))  # Each class has two clusters.
    values = centres[np.arange(900) % 6] + noise * random.random((900, 300))
    features = Features({"x": Block(values, np.ones(900))}, np.ones(900, int))
    classifier = Classifier.build({"name": "whitened-subspace", "shrinkage": 1e6})
    state = classifier.fit(Examples(features, labels, np.arange(900)))
    compact = classifier.compact(state)
    assert np.array_equal(compact["projection"], half_precision(state["projection"])) == is_rounded
    scores = classifier.score(compact, features)
    assert scores == pytest.approx(classifier.score(state, features), abs=0.03)


@pytest.mark.parametrize(("images", "features"), [(40, 60), (40, 30), (200, 5), (7, 9)])
def test_ridge_validates_as_scikit_learn_does_in_closed_form_or_not(images, features):
    random = np.random.default_rng(0)
    vectors, groups = 3 + random.normal(size=(images, features)), np.arange(images) // 2
    targets = vectors[:, 0] + random.normal(size=images)
    penalties, errors = RidgeProblem.of(vectors, targets).validate(groups)
    folds = [(fold.train, fold.test) for fold in inner_splits(np.zeros(images, int), groups)]
    held_out = [cross_val_predict(Ridge(alpha), vectors, targets, cv=folds) for alpha in penalties]
    assert errors == pytest.approx(np.square(held_out - targets).mean(axis=1) / targets.var())


def test_a_detector_reuses_its_cells_in_later_folds_and_scores_the_same(monkeypatch):
    write_parts()
    described, cells = [], ExtremeFeatures.cells
    monkeypatch.setattr(
        ExtremeFeatures, "cells", lambda *given: described.append(1) or cells(*given)
    )
    settings = {"task": "anomaly", "dataset": {"path": "parts"}, "protocol": "kfold"}
    [kept], count = lbpbench.run(settings).results, len(described)
    monkeypatch.setattr("lbpbench.pipeline.local_images.KEPT_VALUES", 0)
    [afresh] = lbpbench.run(settings, results_dir="afresh").results
    assert all(map(np.array_equal, kept.predictions, afresh.predictions))
    assert count < (len(described) - count) / 3
