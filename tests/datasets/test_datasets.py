import shutil
import unicodedata

from textures import (
    QUICK,
    config,
    dataset_of,
    lay_out,
    listing,
    remedies,
    save,
    texture,
    write_dataset,
)

import lbpbench

CLASSES = ["blobs", "noise", "streaks"]


def test_clutter_is_ignored(photos, caplog):
    clean = listing(path="photos")
    clutter = (
        ".DS_Store noise/Thumbs.db noise/._1.png __MACOSX/noise/1.png "
        ".ipynb_checkpoints/1.png README.txt"
    )
    lay_out(photos, *clutter.split())
    assert listing(path="photos") == clean and not caplog.text


def test_no_image_is_dropped_in_silence(photos, caplog, refusal):
    config("no picture", "photos/noise/unnamed")
    (photos / "noise/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    (photos / "noise/gone.png").symlink_to("nowhere")
    message = refusal("run", photos, *QUICK)
    assert (
        "phone.HEIC: is not an image that can be read" in message
        and "gone.png: cannot be opened" in message
    )
    assert "noise/unnamed" in caplog.text


def test_names_in_any_case_script_and_unicode_form(home):
    decomposed = unicodedata.normalize("NFD", "liège")
    lay_out(home / "d", "liège/10.JPG", f"{decomposed}/2.jpeg", "布 2/a b.TIFF", "布 10/é.png")
    assert [name for name, *_ in listing(path="d")] == [
        "liège/2.jpeg",
        "liège/10.JPG",
        "布 2/a b.TIFF",
        "布 10/é.png",
    ]
    assert dataset_of(path="d").classes == ["liège", "布 2", "布 10"]


def test_a_name_that_is_not_unicode_runs(photos, cli):
    (photos / "noise").rename(photos / "caf\udce9")
    assert "caf\\udce9" in cli("run", photos, *QUICK, "--measure", "recall")


def test_wrapping_folders_are_seen_through(home):
    write_dataset(home / "download/set/images", count=2)
    assert dataset_of(path="download").classes == CLASSES


def test_train_and_test_folders_are_a_given_split(home):
    write_dataset(home / "d/wrapper/Train", count=3)
    for kind, name in enumerate(["noise", "blobs", "streaks"]):
        save(home / f"d/wrapper/test/{name}/9.png", texture(kind, 9))
    [result] = lbpbench.run("d").results
    assert result.names["protocol"] == "given" and result.data["classes"] == CLASSES
    assert [result.data["files"][i] for i in result.data["splits"][0]["test"]] == [
        f"wrapper/test/{c}/9.png" for c in CLASSES
    ]
    lay_out(home / "d", "wrapper/val/noise/1.png")
    assert len(dataset_of(path="d", exclude="val").samples) == 12
    assert listing(path="d", exclude="test").count(
        ("wrapper/val/noise/1.png", "noise", None, "test")
    )


def test_links_are_followed_and_loops_are_not(photos, home):
    (home / "linked/noise").mkdir(parents=True)
    (home / "linked/blobs").symlink_to(photos / "blobs")
    (home / "linked/noise/1.png").symlink_to(photos / "noise/1.png")
    for name, target in ("self", "."), ("up", ".."), ("above", "../.."), ("knot", "knot"):
        (home / "linked/noise" / name).symlink_to(target)
    assert [label for _, label, *_ in listing(path="linked")] == ["blobs"] * 8 + ["noise"]


def test_two_levels_are_refused_with_both_patterns(home, refusal):
    lay_out(home / "d", *(f"top/{a}/{b}/1.png" for a in ("cork", "wool") for b in ("a", "b")))
    upper, _, lower = (words[1].partition("=")[2] for words in remedies(refusal("run", "d")))
    assert dataset_of(path="d", label=upper).classes == ["cork", "wool"]
    assert dataset_of(path="d", label=lower).classes == ["a", "b"]


def test_classes_and_groups_from_names(home, refusal):
    lay_out(home / "d", "pitted_surface_12.jpg", "rolled-in_scale_3.jpg")
    assert listing(path="d", label=r"(.+)_\d+", group=r"\d+") == [
        ("pitted_surface_12.jpg", "pitted_surface", "12", None),
        ("rolled-in_scale_3.jpg", "rolled-in_scale", "3", None),
    ]
    assert "finds nothing in rolled-in_scale_3.jpg" in refusal(
        "run", "d", "--set", "dataset.label=(p.*)_"
    )
    assert "not a regular expression" in refusal("run", "d", "--set", "dataset.label=(")
    assert "dataset.label" in refusal("run", "d")


def test_too_little_is_refused_with_the_counts(photos, home, refusal):
    assert "8 images, but no folder for each class" in refusal("run", photos / "noise")
    assert "needs 9 images" in (message := refusal("run", photos, "--set", "protocol.train=8"))
    assert "'blobs' has 8" in message
    (home / "empty").mkdir()
    assert "No images in" in refusal("run", "empty")
    lay_out(photos, "loose.png")
    assert "outside the class folders: loose.png" in refusal("run", photos)


def test_exclusion_by_pattern_is_noted(photos, caplog):
    dataset = dataset_of(path="photos", exclude=["1.png", "noise/[2-4].*", "streaks", "typo"])
    assert len(dataset.samples) == 7 + 4 and "1.png, noise/[2-4].*" in dataset.notes[0]
    assert "'typo' matches no image" in caplog.text
    assert len(dataset_of(path="photos", exclude="s*.png").samples) == 24


def test_identical_files_are_reported(photos, cli, caplog):
    shutil.copy(photos / "noise/1.png", photos / "noise/copy.png")
    shutil.copy(photos / "noise/2.png", photos / "blobs/wrong.png")
    table = cli("run", photos, *QUICK, "--set", "protocol=first")
    for report in caplog.text, cli("check", photos):
        assert "Identical files: noise/1.png, noise/copy.png" in report
        assert "Identical files in different classes: blobs/wrong.png, noise/2.png" in report
    assert "2 test images of a split have an identical file in training" in table


def test_named_datasets_know_their_layouts(home):
    lay_out(home / "data/uiuc", "T01-T05/T01_bark1/T01_01.jpg", "T06-T10/T06_wood3/T06_01.jpg")
    lay_out(
        home / "data/kth-tips2-b",
        "KTH/cork/sample_a/16a-1.png",
        "KTH/wool/sample_b/22b-1.png",
        "README.txt",
    )
    assert dataset_of(name="uiuc").classes == ["T01_bark1", "T06_wood3"]
    assert [row[1:3] for row in listing(name="kth-tips2-b")] == [
        ("cork", "sample_a"),
        ("wool", "sample_b"),
    ]


def test_an_incomplete_copy_says_so_in_every_format(home, cli):
    write_dataset(home / "data/curet/curetgrey", count=24)
    config("dataset: curet\ndescriptor: lbp")
    for form in "text", "markdown", "latex", "csv", "json":
        words = " ".join(cli("run", "config.yaml", "--format", form).split())
        assert (
            "3 of 61 classes, 72 of 5,612 images" in words and "not the published protocol" in words
        )


def test_an_outex_suite(home):
    lay_out(
        home / "suite",
        *(f"images/{n:06}.bmp" for n in range(5)),
        "images/._000000.bmp",
        "001/test.txt~",
    )
    lists = {
        "classes": "2\ncanvas001 0 1\ntile005 1 1",
        "train": "2\n000000.ras 0\n000001.ras 1",
        "test": "2\r\n000002.bmp\t1\r\n000003.bmp 0\r\n",
    }
    for name, text in lists.items():
        config(text, f"suite/001/{name}.txt")
    settings = {"name": "outex", "path": "suite", "problem": 1}
    assert [(name[-5], label, side) for name, label, _, side in listing(**settings)] == [
        ("0", "canvas001", "train"),
        ("3", "canvas001", "test"),
        ("1", "tile005", "train"),
        ("2", "tile005", "test"),
    ]
    assert dataset_of(**settings).notes == ()
    (home / "suite/images/000003.bmp").unlink()
    assert "3 of 4 images" in dataset_of(**settings).notes[0]


def test_missing_data_says_where_it_goes_and_where_to_get_it(process, home):
    done = process("run", "uiuc_slbp_lrc")
    assert done.status == 1 and not (home / "results").exists()
    assert all(
        part in done.err
        for part in (f"{home}/data/uiuc/T01_bark1/T01_01.jpg", "lbpbench fetch uiuc", "https://")
    )


def test_a_damaged_demo_image_is_made_again(home):
    first = [sample.path.read_bytes() for sample in dataset_of(name="demo").samples]
    dataset_of(name="demo").samples[3].path.write_bytes(b"")
    assert [sample.path.read_bytes() for sample in dataset_of(name="demo").samples] == first
