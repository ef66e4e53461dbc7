"""The anomaly task: what it finds, its threshold, its layouts, its figures and its models."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parts import DEFECTS, part, write_parts
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score
from textures import config, remedies, save

import lbpbench
from lbpbench.images import window_pooling
from lbpbench.images.colour import grey
from lbpbench.learners.anomaly.threshold import threshold_for
from lbpbench.report.layout import Layout
from lbpbench.report.options import Options
from lbpbench.tasks.roc import auroc_of_counts, auroc_of_scores

TASK = {"task": "anomaly", "dataset": {"path": "parts"}}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The file of a model of 50 good parts in colour, which has seen no defect."""
    folder = tmp_path_factory.mktemp("anomaly")
    for seed in range(50):
        save(folder / f"good/{seed}.png", part(seed, colour=True)[0])
    settings = {"task": "anomaly", "dataset": {"path": folder / "good", "copies": "bytes"}}
    lbpbench.train(settings, folder / "a.model", jobs=1, cache_dir=folder / "cache")
    return folder / "a.model"


@pytest.mark.parametrize("kind", DEFECTS)
def test_each_kind_of_defect_is_found_where_it_lies(kind, trained):
    model = lbpbench.load_model(trained)
    for seed in 100, 101, 102:
        image, marks = part(seed, kind, colour=True)
        found = model.map(image)
        assert found.label == model.predict(image)[0].label == "anomaly"
        assert found.score == pytest.approx(found.heat.max())
        assert roc_auc_score(marks.ravel(), found.heat.ravel()) > (0.7 if "faint" in kind else 0.9)


def exposed(image, factor):
    return np.rint(factor * image).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("factor", [1, 0.8, 1.25])
def test_few_good_parts_raise_an_alarm_at_any_exposure(factor, trained):
    images = [exposed(part(seed, colour=True)[0], factor) for seed in range(100, 160)]
    assert sum(p.label == "anomaly" for p in lbpbench.load_model(trained).predict(images)) <= 3


def test_few_good_parts_raise_an_alarm_although_many_of_their_pixels_are_clipped():
    for seed in range(20):
        save(f"parts/{seed}.png", part(seed)[0])
    images = [exposed(part(seed)[0], 1.9) for seed in range(100, 120)]
    assert np.mean(np.array(images) == 255) > 0.15
    assert sum(p.label == "anomaly" for p in lbpbench.predict(TASK, images)) <= 1


def test_blank_frames_glare_and_a_crack_in_a_clipped_image_raise_an_alarm(trained):
    colours = (0, 0, 0), (255, 255, 255), (255, 0, 0), (143, 130, 104)
    images = [np.full((96, 96, 3), colour, np.uint8) for colour in colours]
    images += [part(100, colour=True)[0], exposed(part(101, "crack", colour=True)[0], 1.8)]
    images[-2][30:60, 30:60] = 255
    assert [p.label for p in lbpbench.load_model(trained).predict(images)] == ["anomaly"] * 6


def test_reject_moves_the_threshold_and_no_score(trained):
    model = lbpbench.load_model(trained)
    images = [part(seed, colour=True)[0] for seed in range(100, 140)]
    usual, strict = model.predict(images), model.predict(images, reject=50)
    assert [p.score for p in usual] == [p.score for p in strict]
    assert 8 <= sum(p.label == "anomaly" for p in strict) <= 28


def test_a_map_gives_pictures_on_one_scale_and_each_defects_box(trained, cli):
    image, marks = part(100, "spot", colour=True)
    save("new/bad.png", image), save("new/fine.png", part(100, colour=True)[0])
    bad, fine = rows_of(cli("predict", trained, "new", "--map=maps", "--format=csv"))
    left, top, width, height = (int(bad[key]) for key in ("left", "top", "width", "height"))
    mask = np.asarray(Image.open("maps/bad-mask.png")) > 0
    assert mask.sum() == mask[top : top + height, left : left + width].sum() == int(bad["area"])
    assert mask[marks].mean() > 0.9 and (fine["label"], fine["area"]) == ("normal", "")
    heat = np.asarray(Image.open(fine["map"]))
    assert heat.max() == pytest.approx(127.5 * float(fine["score"]), abs=1)
    assert Path("maps/bad-overlay.png").exists()


def test_an_image_in_parts_has_the_heat_of_one_piece(trained, monkeypatch):
    model, image = lbpbench.load_model(trained), part(100, "crack", side=500, colour=True)[0]
    whole = model.map(image).heat
    monkeypatch.setattr(window_pooling, "VALUES_PER_PART", 164 * 32**2)
    assert model.map(image).heat == pytest.approx(whole, abs=1e-4)


def test_a_defect_outside_the_mask_raises_no_alarm():
    inside = np.indices((96, 96))[1] < 60
    for seed in range(20):
        save(f"good/{seed}.png", part(seed)[0])
    save("mask.png", np.uint8(255) * inside)
    dataset = {"path": "good", "mask": str(Path("mask.png").resolve())}
    model = lbpbench.train({"task": "anomaly", "dataset": dataset}, "a.model")
    outside, within = part(100)[0], part(100)[0]
    outside[40:46, 70:76] = within[40:46, 30:36] = 0
    assert [p.label for p in model.predict([outside, within])] == ["normal", "anomaly"]


def test_a_map_lies_on_the_files_own_pixels_whatever_prepare_did():
    for seed in range(12):
        save(f"good/{seed}.png", part(seed, side=160)[0])
    steps = [{"name": "crop", "top": 32}, {"name": "resize", "factor": 0.5}]
    settings = {"task": "anomaly", "dataset": {"path": "good", "prepare": steps}}
    image = part(100, side=160)[0]
    image[100:110, 40:50] = 0
    heat = lbpbench.train(settings, "a.model").map(image).heat
    assert heat.shape == image.shape and not heat[:32].any()
    assert np.unravel_index(heat.argmax(), heat.shape) == pytest.approx((105, 45), abs=12)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=30))
def test_auroc_is_scikit_learns_even_with_ties(pairs):
    scores, truths = np.array([(2, True), (3, False), *pairs]).T
    expected = pytest.approx(100 * roc_auc_score(truths, scores))
    assert auroc_of_scores(scores, truths > 0) == expected
    counts = (np.bincount(scores[truths == k], minlength=7) for k in (0, 1))
    assert auroc_of_counts(*counts) == expected


@pytest.mark.parametrize(("count", "rate"), [(200, 2), (60, 10), (15, 2)])
def test_the_threshold_gives_about_its_rate(count, rate):
    random = np.random.default_rng(0)
    new = random.gumbel(10, 1, 20_000)
    limits = (threshold_for(np.sort(random.gumbel(10, 1, count)), rate) for _ in range(300))
    assert 100 * np.mean([np.mean(new > limit) for limit in limits]) == pytest.approx(rate, abs=1)


def test_run_scores_what_train_ships_and_test_images_inform_nothing(cli):
    write_parts()
    [result] = lbpbench.run(TASK).results
    model = lbpbench.train({"task": "anomaly", "dataset": {"path": "parts/train/good"}}, "a.model")
    rows = rows_of(cli("table", "--export=predictions"))
    maps = [model.map(Path("parts", row["file"])) for row in rows]
    assert [float(row["score"]) for row in rows] == pytest.approx([m.score for m in maps], rel=1e-4)
    is_defective = [row["label"] != "good" for row in rows]
    assert result.mean == pytest.approx(100 * roc_auc_score(is_defective, [m.score for m in maps]))
    masks = (
        Path("parts", r["file"].replace("test", "ground_truth")[:-4] + "_mask.png") for r in rows
    )
    marks = [np.asarray(Image.open(m)) > 0 if m.exists() else np.zeros((96, 96)) for m in masks]
    expected = 100 * roc_auc_score(np.ravel(marks), np.ravel([m.heat for m in maps]))
    assert result.measure("pixel-auroc") == pytest.approx([expected], abs=0.01)


def test_bad_images_among_the_good_ones_are_named_and_do_no_harm(cli):
    write_parts(train=38)
    for seed in 1, 2:
        save(f"parts/train/good/bad{seed}.png", part(500 + seed, "hole")[0])
    out = " ".join(cli("run", "parts", "--task=anomaly").split())
    assert "bad1.png" in out and "bad2.png" in out and "seemed defective" in out
    assert lbpbench.load_run("parts").results[0].measure("recall") == [100]


def test_too_few_images_for_the_rate_are_pointed_out(cli, caplog):
    write_parts()
    assert "2% needs 49 good training" in " ".join(cli("run", "parts", "--task=anomaly").split())
    cli("train", "parts", "--task=anomaly", "-o", "a.model")
    assert "2% needs 49 good training" in caplog.text
    assert "needs" not in cli("run", "parts", "--task=anomaly", "--reject=20")


def test_class_folders_need_a_normal_class_and_only_that_trains(cli, refusal):
    for kind, seed in [(None, k) for k in range(10)] + [("spot", 20), ("crack", 21)]:
        save(f"parts/{kind or 'ok'}/{seed}.png", part(seed, kind)[0])
    assert ["--set", "dataset.normal=ok"] in remedies(refusal("run", "parts", "--task=anomaly"))
    assert "'ok'" in refusal("run", "parts", "--task=anomaly", "--set=dataset.normal=okk")
    [result] = lbpbench.run(TASK, overrides="dataset.normal=ok").results
    data = result.dataset
    assert {data.classes[data.labels[k]] for s in data.splits for k in s["train"]} == {"ok"}
    assert "annotation" in refusal("table", "--measure=pixel-auroc") and result.mean == 100
    assert "task=anomaly" in refusal("run", "parts/ok")


def test_annotations_beside_the_photos_say_which_are_good_and_groups_stay_apart(refusal):
    for seed in range(16):
        image, marks = part(seed, "crack" if seed % 8 == 0 else None)
        save(f"parts/item{seed // 4}/{seed}.png", image)
        save(f"parts/item{seed // 4}/{seed}_label.bmp", np.uint8(255) * marks)
    remedy = remedies(refusal("run", "parts", "--task=anomaly"))[-1]
    [result] = lbpbench.run(TASK, overrides=[remedy[1], "dataset.group=^(item.)"]).results
    data = result.dataset
    assert np.count_nonzero(data.labels) == 2 and min(result.measure("pixel-auroc")) > 90
    for split in data.splits:
        train, test = ({data.title(k)[:5] for k in split[side]} for side in ("train", "test"))
        assert train.isdisjoint(test)


@pytest.mark.parametrize(
    "method",
    [
        {"descriptor": "mine"},
        {"descriptor": {"join": ["local-extremes", "lbp-riu2"]}},
        {"descriptor": "local-texture", "detector": "nearest"},
    ],
)
def test_other_descriptors_and_detectors_work_in_a_model(method):
    @lbpbench.register("mine")
    class Mine(lbpbench.Pattern):
        def bits(self, g, centre):
            return g > lbpbench.mean(g)

    write_parts()
    lbpbench.train(TASK | method, "a.model")
    image = part(100)[0]
    image[30:70, 30:70] = 128
    heat = lbpbench.load_model("a.model").map(image).heat
    assert heat[40:60, 40:60].min() > heat[:12].max()


def test_the_report_the_paper_and_verify(cli):
    write_parts()
    config(json.dumps(TASK))
    cli("run", "config.yaml")
    cli("report", "config.yaml", "-o", "r.html")
    page = Path("r.html").read_text()
    assert all(title in page for title in ("ROC curves", "Recall by kind", "Worst misses"))
    assert "crack" in cli("table", "--measure=kind-recall")
    cli("paper", "config.yaml", "-o", "paper")
    assert "pixel" in Path("paper/results.tex").read_text()
    assert "identical" in cli("verify", "config.yaml")


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--set=classifier=lda", "takes a detector"),
        ("--set=descriptor=texture-cues", "needs windows"),
        ("--set=protocol=leave-one-out", "a threshold for each image"),
        ("--set=prepare={name: tiles, side: 48}", "a tile of a defective image"),
        ("--reject=0", "above 0"),
    ],
)
def test_what_has_no_meaning_is_refused(option, cause, refusal):
    write_parts(train=4)
    assert cause in refusal("run", "parts", "--task=anomaly", option)


def test_the_demo_finds_its_defects():
    run = lbpbench.run("demo_anomaly", overrides=["descriptor=local-extremes", "protocol.folds=2"])
    assert run.results[0].mean > 99 and np.mean(run.results[0].measure("false-alarms")) <= 5


def test_a_colour_model_refuses_a_grey_file_and_scores_a_blank_frame(trained):
    blank = np.zeros((96, 96, 3), np.uint8)
    refused, *frames = lbpbench.load_model(trained).predict([part(100)[0], blank, blank + 255])
    assert refused.label is None and "is grey" in refused.error
    assert [frame.label for frame in frames] == ["anomaly", "anomaly"]


@pytest.mark.parametrize("detector", ["tails", "nearest"])
def test_a_grey_model_inspects_the_grey_levels_of_a_colour_photo(detector):
    write_parts()
    model = lbpbench.train(TASK | {"detector": detector}, "a.model")
    for kind in None, "hole":
        photo = part(100, kind, colour=True)[0]
        expected = model.map(grey(photo))
        assert model.predict(photo)[0].score == pytest.approx(expected.score, abs=1e-3)
        assert model.map(photo).label == ("anomaly" if kind else "normal")


@pytest.mark.parametrize(("good", "blank"), [(8, 1), (14, 2)])
def test_bad_images_that_are_too_many_to_leave_out_are_named(good, blank, cli, caplog):
    write_parts(train=good)
    assert "could not be left out" not in " ".join(cli("run", "parts", "--task=anomaly").split())
    for number in range(blank):
        save(f"parts/train/good/black{number}.png", np.zeros((96, 96), np.uint8))
    out = " ".join(cli("run", "parts", "--task=anomaly").split())
    assert re.search(r"black\d.png seemed defective, and could not be left out", out)
    cli("train", "parts/train/good", "--task=anomaly", "-o", "a.model")
    assert re.search(r"until you remove them: black\d.png\n", caplog.text)


def test_a_defect_that_is_cropped_away_or_was_never_marked_is_named(cli):
    def notes(*options):
        return " ".join(cli("run", "parts", "--task=anomaly", *options).split())

    write_parts()
    assert "no marked pixel" not in notes()
    assert "and steps: test/crack/204.png, test/crack/205.png, test/spot/206.png, " in notes(
        "--set=prepare={name: crop, top: 85}"
    )
    save("parts/ground_truth/spot/206_mask.png", np.zeros((96, 96), np.uint8))
    assert "and steps: test/spot/206.png: " in notes()


def test_parts_that_look_like_copies_get_a_remedy_that_runs(cli, refusal):
    pattern = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 2)
    for seed in range(1, 9):
        noise = np.random.default_rng(seed).normal(0, 2, pattern.shape)
        save(f"good/{seed}.png", np.uint8(128 + 130 * pattern + noise))
    assert "--set dataset.copies=bytes" in refusal("run", "good", "--task=anomaly")
    assert "8 good" in cli("run", "good", "--task=anomaly", "--set", "dataset.copies=bytes")


def test_two_good_images_are_refused_for_their_number(refusal):
    write_parts(train=2)
    message = refusal("train", "parts/train/good", "--task=anomaly", "-o", "a.model")
    assert message.endswith("or more, and has only 2.")


def test_with_only_good_images_the_best_cell_has_the_fewest_false_alarms():
    for seed in range(12):
        save(f"good/{seed}.png", part(seed)[0])
    settings = {"task": "anomaly", "dataset": {"path": "good"}, "protocol.folds": 2}
    run = lbpbench.run(settings | {"grid": {"degrade": ["none", {"name": "noise", "sigma": 40}]}})
    [best] = Layout([run], Options()).best_of_each_dataset()
    assert best.result.mean == run.results[0].mean < run.results[1].mean
