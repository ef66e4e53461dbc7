"""`check` leaves its features in the cache, and says the same when it finds them there."""

import pytest
from textures import config, save, texture

from lbpbench.features import jobs


@pytest.fixture
def reads(monkeypatch):
    """The name of each file that is decoded for its features."""
    names, run = [], jobs._run_on_image

    def noted(work, sample, *others):
        names.append(sample.name)
        run(work, sample, *others)

    monkeypatch.setattr(jobs, "_run_on_image", noted)
    return names


@pytest.mark.parametrize("descriptor", ["texture-cues", "{join: [lbp, clbp]}"])
def test_check_and_run_read_each_image_once(descriptor, photos, cli, reads):
    config(f"dataset: {{path: photos}}\ndescriptor: {descriptor}\nprotocol: first")
    first = cli("check", "config.yaml")
    assert "32x32 (24)" in first and cli("check", "config.yaml") == first
    cli("run", "config.yaml")
    assert len(reads) == len(set(reads)) == 24


def test_sizes_are_those_of_the_prepared_tiles(photos, cli):
    config("dataset: {path: photos}\nprepare: {name: tiles, side: 16}\ndescriptor: lbp-var")
    assert "16x16 (96)" in cli("check", "config.yaml")


@pytest.mark.parametrize("descriptor", ["lbp", "lbp-var"])
def test_a_bad_image_is_named_again_by_a_second_check(descriptor, photos, process):
    save(photos / "noise" / "tiny.png", texture(0, 0)[:2, :2])
    first, second = (process("check", photos, "--set", f"descriptor={descriptor}") for _ in "ab")
    assert first.status == second.status == 1 and first.out == second.out
    assert "tiny.png: is too small" in second.err + second.out and "32x32 (24)" in second.out
