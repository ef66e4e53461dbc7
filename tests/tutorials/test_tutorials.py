"""Each tutorial works in an empty folder, and prints what its page shows."""

import re

import pytest
import tutorials
from conftest import REAL_DATA

DATE = re.compile(r"\d{4}-\d\d-\d\d\s+\d\d:\d\d(\s+to\s+\d\d:\d\d)?")
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")


def words_and_numbers(output):
    text = re.sub(r"--+", "--", DATE.sub("DATE", output))
    return NUMBER.sub("#", text).split(), [float(number) for number in NUMBER.findall(text)]


@pytest.mark.parametrize("page", tutorials.PAGES, ids=lambda page: page.stem)
def test_a_tutorial_prints_and_draws_what_its_page_shows(page, home, monkeypatch):
    if REAL_DATA:
        monkeypatch.setenv("LBPBENCH_DATA", str(REAL_DATA))
    (folder := home / "empty").mkdir()
    outputs = list(tutorials.follow(page, folder))
    assert len(outputs) >= 2 and tutorials.pictures(page, folder)
    for block, printed in outputs:
        (words, numbers), (shown_words, shown_numbers) = map(
            words_and_numbers, (printed, block.text)
        )
        assert words == shown_words, printed
        # Another CPU or library version may round a fit differently.
        assert numbers == pytest.approx(shown_numbers, rel=0.02, abs=0.01), printed
