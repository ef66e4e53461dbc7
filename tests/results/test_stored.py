import shutil

import pytest
from textures import PROJECT, QUICK, config, write_dataset

import lbpbench


def test_no_run_destroys_anothers_results(photos, cli, home):
    cli("run", photos, *QUICK)
    before = {path: path.read_bytes() for path in home.glob("results/*/*/*")}
    cli("run", photos, *QUICK, "--set", "protocol.seed=1")
    cli("cache", "--clear", "--cache-dir", "results")
    shutil.rmtree(photos)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert "seed=1" in cli("table", "photos") and "seed=0" in cli(
        "table", min(home.glob("results/*/runs/*"))
    )


def test_configs_of_one_name_keep_their_own_tables(home, cli, refusal):
    for folder, count in ("one", 4), ("two", 5):
        cli("run", write_dataset(home / folder / "images", count=count), *QUICK)
    assert "12 images" in cli("table", "one/images") and "15 images" in cli("table", "two/images")
    assert "No results" in refusal("table", write_dataset(home / "three/images"))


def test_results_in_format_1_open_whole():
    run = lbpbench.load_run(PROJECT / "tests/results/format-1")
    assert [round(result.mean, 2) for result in run.results] == [85.0, 84.44]
    assert run.results[0].data["files"][0] == "brick/01.png" and "Demo" in lbpbench.table(
        run, published=True
    )


def test_results_in_format_2_give_the_figures_that_their_release_printed(cli):
    stored = PROJECT / "tests/results/format-2"
    printed = (PROJECT / "tests/results/format-2-table.csv").read_text()
    assert cli("table", stored, "--format=csv") == printed
    exported = cli("table", stored, "--export=predictions", "--format=csv").splitlines()
    assert exported[1].endswith("brick/01.png,brick,brick,0.7443,") and len(exported) == 685
    tasks = [result.task.name for result in lbpbench.load_run(stored).results]
    assert tasks == ["classification"] * 2 + ["retrieval"] * 2
    assert "report.html" in cli("report", stored)


@pytest.mark.parametrize("task", ["classification", "regression", "segmentation", "anomaly"])
def test_results_in_format_3_give_the_figures_that_their_release_printed(task, cli):
    stored = PROJECT / "tests/results/format-3" / task
    printed = stored.with_name(f"{task}-table.csv").read_text("utf-8")
    assert cli("table", stored, "--format=csv") == printed
    assert "report.html" in cli("report", stored)


def test_results_of_a_later_format_ask_for_an_upgrade(photos, cli, refusal, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("lbpbench.results.files.FORMAT", 99)
        cli("run", photos, *QUICK)
    assert "later lbpbench" in refusal("table")


def test_a_namesake_that_never_ran_gets_no_figure(home, cli, refusal):
    for month, first in ("jan", 0), ("mar", 3):
        write_dataset(home / month / "photos", first=first)
        config("dataset: {path: photos}\ndescriptor: lbp", f"{month}/mine.yaml")
    cli("run", "jan/photos", *QUICK), cli("run", "jan/mine.yaml")
    (home / "jan").rename("old")
    for name in "photos", "mine.yaml":
        assert "100.00" in cli("table", f"old/{name}") and "100.00" in cli("table", f"jan/{name}")
        for other in "mar", "typo":
            assert "No results" in (message := refusal("table", f"{other}/{name}"))
        assert "100.00" in cli(*message.splitlines()[-1].split()[1:3])


def test_a_moved_label_file_must_have_the_same_labels(photos, home, cli, refusal):
    text = "".join(f"{path},{path.parent.name}\n" for path in photos.glob("*/*"))
    for month, labels in ("jan", text), ("mar", text.replace(",noise", ",blobs")):
        (home / month).mkdir()
        config(labels, f"{month}/labels.csv")
    cli("run", "jan/labels.csv", *QUICK)
    (home / "jan").rename("old")
    assert "100.00" in cli("table", "old/labels.csv")
    assert "No results" in refusal("table", "mar/labels.csv")


def test_a_bare_table_shows_each_of_two_namesakes(home, cli):
    for folder, count in ("one", 4), ("two", 5), ("one", 6):
        cli("run", write_dataset(home / folder / "images", count=count), *QUICK)
    shown = cli("table")
    assert all(part in shown for part in ("(one/images)", "(two/images)", "18 images", "15 images"))
    assert "12 images" not in shown
    with pytest.raises(lbpbench.UserError, match="Name one"):
        lbpbench.load_run("images")


def test_other_images_in_the_same_place_get_no_figure_but_a_copied_project_does(home, cli, refusal):
    cli("run", write_dataset(home / "jan/photos"), *QUICK)
    shutil.copytree("jan", "copy")
    assert "100.00" in cli("table", "copy/photos") and "No results" in refusal(
        "table", "photos.yaml"
    )
    write_dataset(home / "jan/photos", first=3)
    assert "No results" in refusal("table", "jan/photos")
