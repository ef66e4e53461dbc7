"""The docs agree with the code. `dev.py docs` checks their links."""

import json
import re
from dataclasses import fields

import pytest
import reference
import tutorials
from textures import PROJECT

import lbpbench
from lbpbench.core.built_in import BUILT_IN
from lbpbench.pipeline.model import Training
from lbpbench.results.records import CellRecord, DataRecord, Manifest, ManifestEntry
from lbpbench.workflows.listing import introduction, parameters_of


def commands_in(page):
    blocks = (block for block in tutorials.blocks(page) if block.language == "sh")
    return [" ".join(command) for block in blocks for command in block.commands]


def test_the_generated_reference_is_up_to_date():
    stale = [
        path.name for path, text in reference.pages().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "Run python3 dev.py docs."


@pytest.mark.parametrize("kind", sorted(set(BUILT_IN) - {"task"}))
def test_every_component_and_parameter_is_described_in_a_sentence(kind):
    for entry in BUILT_IN[kind]:
        assert introduction(entry).endswith("."), entry.name
        for name, _, description in parameters_of(entry):
            assert description.endswith("."), (entry.name, name)


def test_every_command_of_the_readme_is_run_by_a_test_or_by_ci():
    readme = PROJECT / "README.md"
    run_elsewhere = {command for page in tutorials.PAGES for command in commands_in(page)}
    run_elsewhere |= set((PROJECT / ".ci/run").read_text().splitlines())
    run_elsewhere |= {"pip install .", "lbpbench run demo"}  # tests/test_install.py runs these.
    assert {block.language for block in tutorials.blocks(readme)} == {"sh"}
    assert set(commands_in(readme)) <= run_elsewhere


def test_the_page_of_formats_has_a_row_for_each_key(home):
    page = (PROJECT / "docs/reference/formats.md").read_text("utf-8")
    config = {"dataset": "demo", "descriptor": "lbp", "classifier": "lda"}
    lbpbench.train(config, "demo.model", tile=0)
    header = json.loads((home / "demo.model").read_bytes().split(b"\n")[1])

    def keys(record, prefix=""):
        return {prefix + field.name for field in fields(record)}

    expected = {
        "The manifest": keys(Manifest) | keys(ManifestEntry, "cells."),
        "The data file": keys(DataRecord),
        "The cell file": keys(CellRecord),
        "The model file": set(header) | keys(Training, "training."),
    }
    for heading, names in expected.items():
        section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        assert names <= set(re.findall(r"(?m)^\| `([^`]+)` \|", section)), heading


def test_the_changelog_has_the_current_version():
    assert f"\n## {lbpbench.__version__}\n" in (PROJECT / "CHANGELOG.md").read_text("utf-8")
