"""Which labels classification accepts."""

import pytest
from textures import QUICK, config, save, texture


def write_labels(label_of, heading="file,label"):
    rows = (f"{save(f'd/{k}.png', texture(k % 3, k))},{label_of(k)}\n" for k in range(24))
    return config(f"{heading}\n" + "".join(rows), "labels.csv")


@pytest.mark.parametrize("command", ["run", "check", "train -o a.model"])
def test_labels_that_are_mostly_distinct_numbers_point_to_regression(command, refusal):
    labels = write_labels(lambda k: min(k, 18) / 4)
    assert "--set task=regression" in refusal(*command.split(), labels, *QUICK)


@pytest.mark.parametrize("label_of", [lambda k: k // 2, lambda k: f"part {k}"])
def test_numbered_classes_and_classes_of_one_image_still_train(label_of, cli):
    assert "classes" in cli("train", write_labels(label_of), *QUICK, "-o", "a.model")


@pytest.mark.parametrize(("prefix", "is_suggested"), [("", True), ("-", True), ("part ", False)])
def test_numbers_of_one_specimen_each_point_to_regression(prefix, is_suggested, refusal):
    labels = write_labels(lambda k: f"{prefix}{k // 4 / 4},specimen {k // 4}", "file,label,group")
    assert ("--set task=regression" in refusal("run", labels, *QUICK)) == is_suggested
