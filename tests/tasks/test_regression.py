"""Predicting a number: its figures, its intervals, its models and its refusals."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import markdown_rows
from scipy import ndimage, stats
from sklearn import linear_model, metrics, neighbors, svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler
from textures import config, save

import lbpbench
from lbpbench import TextureRegressor
from lbpbench.core import plotting, registry
from lbpbench.core.component import build_component
from lbpbench.core.features import Block, Features
from lbpbench.learners.base import Examples
from lbpbench.learners.intervals import IntervalRegressor
from lbpbench.tasks.regression import metrics as ours

REGRESSORS = list(registry.ENTRIES["regressor"])
QUICK = "--task=regression", "--set=descriptor=lbp-riu2", "--set=protocol=kfold"


def grain(size, seed, side=48):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), size)
    return (128 + 30 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def write_grains(targets=None, count=40, extra=lambda k: "", header="file,size"):
    sizes = np.random.default_rng(0).uniform(0.5, 2, count).round(3)
    rows = [header]
    for k, (size, target) in enumerate(zip(sizes, targets or sizes, strict=True)):
        rows.append(f"{save(f'grains/{k}.png', grain(size, k))},{target}{extra(k)}")
    config("\n".join(rows), "labels.csv")
    return sizes


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def as_examples(targets, groups=None, **cues):
    pixels = np.ones(len(targets))
    features = Features({n: Block(rows, pixels) for n, rows in cues.items()}, pixels.astype(int))
    features = features.with_roles(lambda name: features.blocks[name].role._replace(cue=name))
    return Examples(features, targets, np.arange(len(targets)) if groups is None else groups)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=20))
def test_the_metrics_are_scikit_learns_and_scipys_also_with_ties(pairs):
    truths, values = np.array([(0, 1), (1, 0), *pairs], float).T
    for mine, theirs in (
        (ours.r2, metrics.r2_score),
        (ours.mean_absolute_error, metrics.mean_absolute_error),
        (ours.root_mean_squared_error, metrics.root_mean_squared_error),
        (ours.spearman, lambda *both: stats.spearmanr(*both).statistic),
    ):
        assert mine(truths, values) == pytest.approx(theirs(truths, values), abs=1e-12)


def test_a_published_figure_stands_under_its_metric_when_metrics_share_a_table(cli):
    write_grains()
    text = (
        "task: regression\ndataset: {path: labels.csv}\nprotocol: kfold\nregressor: ridge\n"
        "grid: {descriptor: [lbp-riu2, lbp]}\npublished: {source: A, figures: {lbp-riu2: 0.9}}"
    )
    cli("run", config(text))
    plain, rows = (
        markdown_rows(cli("table", "--format=markdown", *more)) for more in ([], ["--published"])
    )
    assert [[name, *rest] for name, line, *rest in rows if line == "ours"] == plain[-2:]
    assert ["", "published", "0.9", "-"] in rows


def test_a_table_gives_the_mean_over_splits_of_the_exported_predictions(cli):
    write_grains(count=60)
    [row] = json.loads(cli("run", "labels.csv", *QUICK, "--format=json"))
    exported = rows_of(cli("table", "--export=predictions"))
    scores = []
    for fold in "01234":
        own = [[float(r["label"]), float(r["predicted"])] for r in exported if r["repeat"] == fold]
        scores.append(
            [f(*np.transpose(own)) for f in (metrics.r2_score, metrics.mean_absolute_error)]
        )
    assert [row["mean"], row["mae"]] == pytest.approx(np.mean(scores, axis=0)) and row["r2"] > 0.8
    assert all(float(r["low"]) < float(r["predicted"]) < float(r["high"]) for r in exported)
    assert "predicting the mean" not in cli("table") and "identical" in cli("verify").lower()


@pytest.mark.parametrize(
    ("settings", "theirs"),
    [
        ({"name": "ridge", "alpha": 0.3}, linear_model.Ridge(0.3)),
        ({"name": "knn", "k": 3}, neighbors.KNeighborsRegressor(3)),
        (
            {"name": "svr", "gamma": 0.5},
            TransformedTargetRegressor(svm.SVR(C=10, gamma=0.5), transformer=StandardScaler()),
        ),
    ],
)
@pytest.mark.parametrize("width", [4, 60])
def test_a_regressor_predicts_what_scikit_learns_does(settings, theirs, width):
    rows = np.random.default_rng(0).random((50, width))
    data = as_examples(500 + 9 * rows[:, 0] - rows[:, 1] ** 2, only=rows)
    regressor = build_component("regressor", settings | {"transform": "none"})
    found = regressor.predict(regressor.fit(data.take(np.arange(30))), data.features).values
    assert found == pytest.approx(theirs.fit(rows[:30], data.targets[:30]).predict(rows), abs=1e-2)


def test_the_default_weighs_the_cue_that_tells_and_follows_a_curve():
    useful, noise = np.random.default_rng(0).uniform(-1, 1, (2, 900, 1))
    data = as_examples(useful[:, 0] ** 2, noise=noise, useful=useful, constant=0 * noise)
    regressor = build_component("regressor", {"name": "weighed-cues"})
    state = regressor.fit(data.take(np.arange(700)))
    assert regressor.choices(state) == {"cue useful": 1}
    assert ours.r2(data.targets[700:], regressor.predict(state, data.features).values[700:]) > 0.99


@pytest.mark.parametrize("size", [1, 5])
def test_the_intervals_cover_new_groups(size):
    covered = []
    for seed in range(30):
        random, groups = np.random.default_rng(seed), np.arange(260).repeat(size)
        rows = random.normal(size=(260, 20))[groups] + random.normal(0, 0.05, (len(groups), 20))
        data = as_examples(rows[:, 0] + random.normal(size=260)[groups], groups, only=rows)
        learner = IntervalRegressor(build_component("regressor", {"name": "ridge"}))
        found = learner.predict(learner.fit(data.take(np.arange(60 * size))), data.features)
        covered.append(((found.low < data.targets) & (data.targets < found.high))[60 * size :])
    assert 0.93 < np.mean(covered) < 0.98


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_a_saved_model_predicts_what_the_estimator_does(regressor, cli):
    sizes = write_grains()
    trained = cli(
        "train", "labels.csv", "--task=regression", f"--set=regressor={regressor}", "-o", "a.model"
    )
    assert "R² 0." in trained and "±" in trained
    new = [save(f"new/{k}.png", grain(size, 99)) for k, size in enumerate([0.7, 1.7])]
    for output in 2 * ["a.csv", "a.json", "a.txt"]:
        cli("predict", "a.model", "new", "-o", output)
    rows = rows_of(Path("a.csv").read_text())
    assert list(rows[0]) == ["file", "value", "low", "high", "error"]
    found = np.array([[row[key] for key in ("value", "low", "high")] for row in rows], float)
    assert found[:, 0] == pytest.approx([0.7, 1.7], abs=0.25)
    fitted = clone(TextureRegressor(regressor=regressor))
    fitted.fit([f"grains/{k}.png" for k in range(40)], sizes)
    assert found[:, 0] == pytest.approx(fitted.predict(new), abs=1e-5)
    assert found[:, 1:] == pytest.approx(fitted.predict_interval(new), abs=1e-5)


def test_arbitrary_targets_are_no_better_than_the_mean(cli):
    write_grains(np.random.default_rng(1).normal(size=40).tolist())
    assert "better than predicting the mean" in cli("run", "labels.csv", *QUICK)
    assert "better than predicting the mean" in cli("train", "labels.csv", *QUICK, "-o", "a.model")


def test_groups_stay_together_and_splits_with_one_target_are_pooled(cli):
    write_grains([k // 5 + 0.5 for k in range(40)])
    assert "only 8 distinct targets" in cli("run", "labels.csv", *QUICK)
    write_grains(
        [k // 5 for k in range(40)], extra=lambda k: f",{k // 5}", header="file,size,group"
    )
    for protocol in "kfold", "leave-one-out":
        cli("run", "labels.csv", *QUICK[:2], f"--set=protocol={protocol}")
        [result] = lbpbench.load_run("labels.csv").results
        pooled = metrics.r2_score(*map(np.concatenate, (result.truths, result.predictions)))
        assert result.measure("r2") == [pytest.approx(pooled)] and pooled < 0.3


def test_a_scikit_learn_regressor_is_a_plugin_and_the_smaller_error_wins(cli):
    write_grains()
    lbpbench.register("flat")(linear_model.Lasso(alpha=100))
    cli("run", "labels.csv", *QUICK, "--set=grid.regressor=[flat, ridge]")
    table = cli("table", "--measure=mae", "--format=markdown", "--bold=column")
    assert ["ridge" in line for line in table.splitlines() if "**" in line] == [True]
    [gain] = json.loads(cli("table", "--against=flat", "--measure=mae", "--format=json"))
    assert gain["difference"] < -0.2 and gain["p"] < 0.01
    cli("report")
    assert "Predicted against true" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n/a", "is not a number"),
        ("3 mm", "is not a number"),
        ("nan", "is not a number"),
        ("1_000", "is not a number"),
        ('"1,5"', "is ambiguous"),
        ("1e999", "is beyond the limit"),
    ],
)
def test_a_target_that_is_no_number_is_refused_with_its_line(text, cause, refusal):
    write_grains([1.5, 2.5, text, 3], count=4)
    message = refusal("run", "labels.csv", *QUICK)
    assert "labels.csv, line 4" in message and cause in message


def test_whole_numbers_with_points_between_their_thousands_are_refused(refusal):
    write_grains(["709", "1.811", "1.145", "880"], count=4)
    assert "line 3: the target '1.811' is ambiguous" in refusal("check", "labels.csv", *QUICK)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1, 1e9)])
def test_the_units_of_the_targets_change_no_conclusion(factor, offset, cli):
    def outcome(factor, offset):
        write_grains((write_grains(count=60) * factor + offset).tolist(), count=60)
        cli("run", "labels.csv", *QUICK, "--set=grid.regressor=[ridge, knn]")
        [test] = json.loads(cli("table", "--against=knn", "--measure=mae", "--format=json"))
        [found] = lbpbench.predict("labels.csv", grain(1, 99), overrides=["task=regression"])
        numbers = np.array([found.value, found.low, found.high])
        return [test["p"], *(numbers - offset) / factor]

    assert outcome(factor, offset) == pytest.approx(outcome(1, 0), rel=1e-3)


def test_the_column_of_targets_is_found_or_named(cli, refusal):
    write_grains(extra=lambda k: ",fine", header="file,size,remarks")
    assert "targets from 0.5" in cli("check", "labels.csv", *QUICK)
    write_grains(extra=lambda k: f",{-k}", header="file,size,class")
    assert "which column has the label: size, class" in refusal("check", "labels.csv", *QUICK)
    named = "labels.csv", *QUICK, "--set=dataset.columns.label=class"
    assert "30 train" in cli("check", *named, "--set=protocol={name: random, train: 30}")
    cli("extract", *named, "-o", "f.csv"), cli("extract", *named, "-o", "f.npz")
    assert rows_of(Path("f.csv").read_text())[1]["label"] == "-1.0"
    assert np.load("f.npz")["labels"][1] == -1


def test_splits_of_few_groups_are_pooled_and_the_estimator_takes_groups(cli):
    sizes = write_grains(extra=lambda k: f",{k // 2}", header="file,size,group")
    assert "are pooled" in cli("run", "labels.csv", *QUICK)
    images = [f"grains/{k}.png" for k in range(40)]
    with pytest.raises(lbpbench.UserError, match="Intervals need three"):
        TextureRegressor("lbp").fit(images, sizes, np.arange(40) // 20).predict_interval(images)


def test_decimal_commas_and_a_pattern_give_numbers(cli, refusal):
    for k in range(10):
        save(f"d/size{k},25_a.png", grain(0.5 + k / 5, k))
    cli("run", "d", *QUICK, r"--set=dataset.label=size(.+)_")
    assert lbpbench.load_run("d").results[0].data["labels"] == [k + 0.25 for k in range(10)]
    write_grains(['"1,250"', '"2,500"', 900, 800], count=4)
    assert "is ambiguous" in refusal("run", "labels.csv", *QUICK)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run labels.csv --reject=2", "regression has no use for this setting"),
        ("run labels.csv --set=classifier=lrc", "regressor"),
        ("run labels.csv --set=protocol=retrieval", "retrieval"),
        ("train labels.csv --tile=32 -o a.model", "makes no maps"),
    ],
)
def test_what_has_no_meaning_is_refused(command, cause, refusal):
    write_grains()
    assert cause in refusal(*command.split(), *QUICK[:2])


def test_sedinet(real):
    dataset = {"path": real("sedinet") / "labels.csv", "columns": {"label": "log2_p50"}}
    [result] = lbpbench.run({"task": "regression", "dataset": dataset}).results
    pairs = zip(result.by_split, result.truths, strict=True)
    covered = np.concatenate([(found.low <= t) & (t <= found.high) for found, t in pairs])
    assert round(result.mean, 2) >= 0.72 and 0.92 <= covered.mean() <= 0.98


def test_each_dataset_shows_three_digits_of_its_error_and_tiny_errors_are_ranked(cli):
    for name, factor, count in ("tiny", 1e-9, 40), ("large", 1e6, 12):
        write_grains((write_grains(count=count) * factor).tolist(), count=count)
        Path("labels.csv").rename(f"{name}.csv")
        Path("grains").rename(name)
        config(Path(f"{name}.csv").read_text().replace("grains", name), f"{name}.csv")
    grid = {"dataset.path": ["tiny.csv", "large.csv"], "regressor": ["ridge", "knn"]}
    run = lbpbench.run({"task": "regression", "descriptor": "lbp-riu2", "grid": grid})
    table = lbpbench.table(run, measure="mae")
    assert re.search(r" 0\.0{9,}[1-9]\d\d+ +\d{4,}\n", table), table
    ranks = json.loads(lbpbench.table(run, measure="mae", ranks=True, format="json"))
    assert {row["mean_rank"] for row in ranks} <= {1, 2}


def test_the_plot_of_predictions_has_room_for_its_labels():
    write_grains(list(np.linspace(8.1, 28.8, 40).round(1)))
    settings = {"task": "regression", "dataset": {"path": "labels.csv"}, "descriptor": "lbp-riu2"}
    [result] = lbpbench.run(settings | {"regressor": "knn", "protocol": "kfold"}).results
    with plotting.style():
        [drawn] = result.task.figures(result)
        plotting.figure_bytes(drawn.figure, "png")
        [axes] = drawn.figure.axes
        assert axes.get_xlim() == axes.get_ylim() and drawn.figure.get_tightbbox().x0 >= 0


def test_specimens_taken_for_classes_lead_to_regression_and_a_pooled_table(cli, refusal):
    write_grains(
        [k // 2 + 0.5 for k in range(40)], extra=lambda k: f",s{k // 2}", header="file,size,group"
    )
    assert "--set task=regression" in refusal("run", "labels.csv", "--set=descriptor=lbp-riu2")
    title = cli("run", "labels.csv", *QUICK).partition("\n")[0]
    assert "pooled over 5 splits" in title and "mean±std" not in title
