import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pages import markdown_rows, pdf_text
from sklearn import metrics
from textures import PROJECT, QUICK, config, write_dataset

import lbpbench
from lbpbench.report.options import Options
from lbpbench.report.tables.render import exported
from lbpbench.results.statistics import corrected_t

GRID = (
    "dataset: {path: hard}\n"
    "grid: {classifier: [chi-square, lrc], descriptor: [lbp, slbp, lbp-riu2]}\n"
)
AWKWARD = ["<script>alert(1)</script>", "a|b", "100%_&#", "liège Łódź", "[x]*{$}^~\\", "布--α"]


@pytest.fixture
def grid(home, cli):
    write_dataset(home / "hard", "abc", first=3)
    return json.loads(cli("run", config(GRID), "--format", "json"))


@pytest.fixture
def awkward(home, cli):
    write_dataset(home / "images", "abcdef", count=3)
    rows = [
        [f"images/{c}/{n}.png", name]
        for c, name in zip("abcdef", AWKWARD, strict=True)
        for n in (1, 2, 3)
    ]
    with open("my_labels.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["file", "label"], *rows])
    cli("run", "my_labels.csv", *QUICK, "--set", "title=50% of R&D_#1")


def test_the_last_axis_gives_the_columns_and_each_rows_best_is_bold(grid, cli):
    header, *rows = markdown_rows(cli("table", "--format", "markdown"))
    assert header == ["classifier", "lbp", "slbp", "lbp-riu2"]
    for row, cells in zip(rows, (grid[:3], grid[3:]), strict=True):
        best = max(round(cell["mean"], 2) for cell in cells)
        texts = [(f"{c['mean']:.2f}±{c['std']:.2f}", round(c["mean"], 2) == best) for c in cells]
        assert row[1:] == [f"**{text}**" if is_best else text for text, is_best in texts]


def test_axes_labels_decimals_and_further_columns(grid, cli, refusal):
    options = (
        "--rows descriptor --label slbp=Spiral --label descriptor=Method --decimals 0 "
        "--length --time --bold none"
    )
    cli("table", "--format", "markdown", *options.split(), "--output", "out/t.md")
    header, _, spiral, _ = markdown_rows(Path("out/t.md").read_text())
    assert header == ["Method", "chi-square", "lrc", "length", "ms"]
    assert spiral[:2] + spiral[3:4] == [
        "Spiral",
        f"{grid[1]['mean']:.0f}±{grid[1]['std']:.0f}",
        "256",
    ]
    assert "Did you mean 'descriptor'" in refusal("table", "--rows", "descripter")


def test_runs_on_several_datasets_share_a_table(grid, photos, cli):
    cli("run", photos, *QUICK, "--set", "protocol=first")
    text = cli("table", "--combine", "--format", "markdown")
    header, *rows = markdown_rows(text)
    assert header == ["descriptor", "classifier", "hard", "photos", "mean"] and len(rows) == 6
    assert [row[3] for row in rows] == ["-", "-", "-", "-", "100.00", "-"]
    assert (
        "protocol first" in text
        and "seed=0" in text
        and text.count(f"lbpbench {lbpbench.__version__}") == 2
    )


def test_published_figures_and_differences(grid, cli):
    config(GRID + "published: {source: A paper, figures: {lrc: {slbp: 90.5 +- 2}}}")
    *_, ours, theirs, difference = markdown_rows(
        cli("run", "config.yaml", "--published", "--format", "markdown")
    )
    assert (ours[1], theirs[2:], difference[3]) == (
        "ours",
        ["-", "90.5±2", "-"],
        f"{grid[4]['mean'] - 90.5:+.2f}",
    )


def test_measures_agree_with_scikit_learn_on_the_exported_predictions(home, cli):
    (
        write_dataset(home / "hard", "abc", first=3),
        write_dataset(home / "hard", "a", count=24, first=3),
    )
    assert "balanced accuracy in %" in cli("run", "hard", *QUICK)
    exported = list(csv.DictReader(io.StringIO(cli("table", "--export", "predictions"))))
    splits = [
        [
            [row[key] for row in exported if row["repeat"] == str(k)]
            for key in ("label", "predicted")
        ]
        for k in range(10)
    ]
    for measure, theirs in {
        "accuracy": metrics.accuracy_score,
        "balanced-accuracy": metrics.balanced_accuracy_score,
        "macro-f1": lambda *pair: metrics.f1_score(*pair, average="macro"),
        "recall": lambda *pair: metrics.recall_score(*pair, average=None),
    }.items():
        ours = json.loads(cli("table", "--measure", measure, "--format", "json"))
        values = 100 * np.array([theirs(*split) for split in splits]).reshape(10, -1)
        assert [row["mean"] for row in ours] == pytest.approx(values.mean(axis=0))
        assert [row["std"] for row in ours] == pytest.approx(values.std(axis=0, ddof=1))
    listed = list(csv.DictReader(io.StringIO(cli("table", "--export", "splits"))))
    assert [row["file"] for row in listed if row["split"] == "test"] == [
        row["file"] for row in exported
    ]
    assert len(listed) == 400


def test_each_cell_meets_the_baseline_of_its_own_row(grid, cli):
    found = json.loads(cli("table", "--against", "LBP", "--format", "json"))
    assert [row["baseline"] for row in found] == ["chi-square / lbp"] * 2 + ["lrc / lbp"] * 2
    results = lbpbench.load_run("config").results
    assert (
        found[3]["p"]
        == corrected_t(np.subtract(results[5].accuracies, results[3].accuracies), 1 / 3).p
    )
    assert min(row["p_holm"] for row in found) == min(1, 4 * min(row["p"] for row in found))
    assert (
        len(json.loads(cli("table", "--against", "lbp", "--against", "lrc", "--format", "json")))
        == 5
    )
    assert "McNemar" in cli("run", "config.yaml", "--set", "protocol=first", "--against", "lbp")


def test_different_splits_are_never_paired(grid, refusal):
    message = refusal(
        "run", "config.yaml", "--set", "grid.protocol.seed=[0, 1]", "--against", "seed=0"
    )
    assert "no baseline on the same images and splits" in message


def test_a_wide_table_folds_to_80_columns_without_utf_8(awkward, process):
    process(
        "run",
        "my_labels.csv",
        "--set",
        f"grid.descriptor.b={[n / 10 for n in range(1, 10)]}",
        "--set",
        "descriptor=slbp",
    )
    shown = process("table", "--measure", "recall", PYTHONIOENCODING="ascii")
    assert shown.status == 0 and max(map(len, shown.out.splitlines())) <= 80
    assert shown.out.count("+/-") == 6 * 9 + 1 and "li\\xe8ge" in shown.out


def test_names_stay_text_in_markdown(awkward, cli):
    text = cli("table", "--measure", "recall", "--format", "markdown")
    rows = markdown_rows(text)
    assert (
        "<script>" not in text
        and {len(row) for row in rows} == {2}
        and [r"a\|b"] in [row[:1] for row in rows]
    )


def test_names_stay_text_in_latex(awkward, cli):
    text = pdf_text(cli("table", "--measure", "recall", "--format", "latex"))
    assert all(
        part in text
        for part in (
            "<script>alert(1)</script>",
            "a|b",
            "&#",
            "50% of R&D",
            "[x]*{$}",
            "[U+5E03]--",
        )
    )


@pytest.mark.parametrize("paper", ["uiuc_table", "curet_table"])
def test_both_papers_tables_compile(paper, home, cli):
    write_dataset(home / "hard", "abc", count=32, side=56, first=3)
    overrides = "--set", "dataset.path=hard"
    plain = cli("run", PROJECT / f"configs/{paper}.yaml", *overrides, "--format", "latex")
    text = pdf_text(
        plain,
        *(
            cli("table", "--format", "latex", *more)
            for more in (["--published"], ["--against", "LBP"])
        ),
    )
    assert r"\textbf" in plain and r"\toprule" in plain and ("85.64" in text or "77.5" in text)


def test_an_extra_cell_goes_under_no_column_that_is_not_its_own(home, cli):
    write_dataset(home / "hard", "abc", count=4, side=56, first=3)
    text = "dataset: {path: hard}\ngrid: {descriptor: [lbp], descriptor.radius: [2, 3]}\n"
    config(text + "extra: [{descriptor: ulbp}, {descriptor: mrelbp}]")
    header, _, ulbp, mrelbp = markdown_rows(cli("run", "config.yaml", "--format", "markdown"))
    assert header[1:] == ["radius=2", "radius=3", "default"]
    assert ulbp[1:3] == mrelbp[2:] == ["-", "-"]


def test_whatever_differs_between_cells_shows(photos, home, cli):
    for name, descriptor, train in ("one", "lbp", 6), ("two", "ulbp", 1):
        text = f"dataset: {{path: photos}}\ndescriptor: {descriptor}\nprotocol.train: {train}"
        cli("run", config(text, f"{name}.yaml"))
    shutil.rmtree(photos / "noise")
    cli(
        "run",
        "photos",
        "--set",
        "grid.descriptor.radius=[2]",
        "--set",
        "descriptor=lbp",
        "--set",
        "grid.classifier=[lrc]",
    )
    assert "radius=2" in cli("table", "photos").splitlines()[0]
    text = cli("table", "one", "two", "photos", "--combine", "--format", "markdown")
    header, *rows = markdown_rows(text)
    assert header[-3:] == ["photos (train=6)", "photos (train=1)", "photos #2"]
    assert "photos #2 (16 images, 2 classes)" in text and len(rows) == 3 and "**" not in text


def test_copies_of_one_name_keep_their_own_cells(home, cli):
    write_dataset(home / "a/images"), write_dataset(home / "b/images", first=3)
    cli("run", config("grid: {dataset.path: [a/images, b/images]}\ndescriptor: lbp"))
    cli("run", "a/images", *QUICK)
    assert cli("table", "--combine", "--format", "markdown").count("±") == 3 + 1
    assert len(set(cli("table", "config", "--export", "splits").splitlines())) == 1 + 2 * 240


def test_class_averages_pool_splits_that_test_different_classes(home, cli):
    write_dataset(home / "hard", "abc", first=3)
    grouping = "--set", "dataset.group=./[1-4]|^.", "--set", "protocol=groups"
    cli("run", "hard", *QUICK, *grouping)
    exported = list(csv.DictReader(io.StringIO(cli("table", "--export", "predictions"))))
    pair = [[row[key] for row in exported] for key in ("label", "predicted")]
    [row] = json.loads(cli("table", "--measure", "macro-f1", "--format", "json"))
    assert row["mean"] == pytest.approx(100 * metrics.f1_score(*pair, average="macro"))
    assert row["balanced_accuracy"] == pytest.approx(100 * metrics.balanced_accuracy_score(*pair))
    assert row["std"] is None and "pooled" in cli("table", "--measure", "macro-f1")


def test_an_ambiguous_baseline_is_refused(photos, refusal):
    grid = "--set", "grid.descriptor.points=[4, 8]", "--set", "grid.descriptor.radius=[1, 4]"
    assert "points=4 or descriptor.radius=4" in refusal(
        "run", photos, *QUICK, *grid, "--against", "4"
    )


def test_cells_on_different_copies_of_a_dataset_do_not_compete(home, cli):
    write_dataset(home / "a/images"), write_dataset(home / "b/images", first=3)
    config("grid: {dataset.path: [a/images, b/images], descriptor: [lbp]}")
    assert "**" not in cli("run", "config.yaml", "--format", "markdown")
    assert "**" in cli("table", "--format", "markdown", "--bold", "row")


def test_an_export_comes_in_pieces_and_keeps_every_column(photos, cli, monkeypatch):
    cli("run", config("dataset: {path: photos}\ndescriptor: lbp\nclassifier: chi-square", "a.yaml"))
    cli("run", config(Path("a.yaml").read_text() + "\nprotocol: retrieval", "b.yaml"))
    monkeypatch.setattr("lbpbench.report.tables.exports.ROWS_AT_ONCE", 7)
    runs = [[lbpbench.load_run(name)] for name in "ab"]
    pieces = list(exported(runs, "csv", Options(), "predictions"))
    rows = list(csv.DictReader("".join(pieces).splitlines()))
    assert len(rows) == 60 + 24 and max(piece.count("\n") for piece in pieces) == 7
    assert [bool(row["average_precision"]) for row in rows] == [False] * 60 + [True] * 24
    assert len(json.loads("".join(exported(runs, "json", Options(), "splits")))) == 240 + 24


def test_a_json_export_has_null_where_a_cell_lacks_a_column(cli):
    stored = PROJECT / "tests/results/format-2"  # It has classification and retrieval.
    rows = json.loads(cli("table", stored, "--export=predictions", "--format=json"))
    assert rows[0]["average_precision"] is None and rows[-1]["average_precision"] > 0


def test_no_other_measure_is_set_against_a_published_accuracy(refusal):
    for form in "text", "csv":
        options = "--published", "--measure", "macro-f1", "--format", form
        assert "main measure" in refusal("run", "uiuc_table", *options)


def test_a_label_may_hold_brackets_and_equals_signs(photos, cli):
    cli("run", config("dataset: {path: photos}\ndescriptor: lbp\nclassifier: chi-square"))
    assert "$f(x)=1$" in cli("table", "--format", "latex", "--latex", "lbp=$f(x)=1$")


def test_a_comparison_does_not_name_the_dataset_that_all_cells_share(photos):
    grid = {"descriptor": ["lbp", "ulbp"]}
    run = lbpbench.run({"dataset": {"path": photos}, "classifier": "lda", "grid": grid})
    assert markdown_rows(lbpbench.table(run, format="markdown", against="lbp"))[-1][:2] == [
        "ulbp",
        "lbp",
    ]
