"""The user's own images."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from lbpbench.core.dataset import Input, Sample
from lbpbench.datasets import folders
from lbpbench.datasets.base import Pattern, Source, search
from lbpbench.datasets.columns import Columns
from lbpbench.datasets.files import nfc
from lbpbench.datasets.labelfile import read_label_file
from lbpbench.datasets.masks import TwoLevel, without_masks
from lbpbench.datasets.sides import with_test_side
from lbpbench.errors import UserError

# What Roboflow and Hugging Face put beside the images.
_BESIDE = ("_classes.csv", "metadata.csv", "metadata.jsonl")


class OwnImages(Source):
    """Class folders, classes in the files' names, or a label file: any `path` with no name."""

    is_own = True

    path: str = Field(description="A folder, or a label file")
    label: Pattern | None = Field(None, description="A pattern that finds the class in a path")
    columns: Columns | None = Field(
        None, description="A label file's columns, by name or number: {file: ID, label: 3}"
    )
    copies: Literal["pictures", "bytes"] = Field(
        "pictures", description="What stays on one side of a split: one picture, or equal bytes"
    )

    @property
    def title(self) -> str:
        path = Path(self.path)
        return nfc(path.stem if path.is_file() else path.name)

    @property
    def seeks_copies(self) -> bool:
        return self.copies == "pictures"

    def find(self, root: Path, two_level: TwoLevel) -> tuple[list[Sample], list[str]]:
        if root.is_dir():
            samples, notes = self._in_folder(root, two_level)
        elif self.label:
            raise UserError("dataset.label: a label file brings its own labels.")
        else:
            samples, notes = read_label_file(root, root.parent, self, self.columns, two_level), []
        return with_test_side(samples), notes

    def _in_folder(self, root: Path, two_level: TwoLevel) -> tuple[list[Sample], list[str]]:
        files, notes = without_masks(self.images(root), two_level)
        if not files:
            return [], []
        names = [name for name, _ in files]
        sides, rest = folders.sides_and_rest(self, names)
        samples = [
            Sample(name, Input(path), "", sides=(side,) if side else ())
            for (name, path), side in zip(files, sides, strict=True)
        ]
        if not self.label and not any(rest) and (listed := self._listed(root, samples, two_level)):
            return listed, notes
        if self.columns:
            raise UserError("dataset.columns: is for a label file, and dataset.path is a folder.")
        if self.label:
            labels = search("label", self.label, names)
        else:
            labels = folders.classes(self, root, names, rest)
        return [replace(s, label=label) for s, label in zip(samples, labels, strict=True)], notes

    def _listed(self, root: Path, images: list[Sample], two_level: TwoLevel) -> list[Sample]:
        """By the label file in each folder of images, if each has one."""
        sides = {image.path.parent: image.sides for image in images}
        tables = [[f / name for name in _BESIDE if (f / name).is_file()] for f in sides]
        if any(len(found) != 1 for found in tables):
            return []
        kept, everything = {image.name for image in images}, self.model_copy(update={"exclude": ()})
        return [
            replace(sample, sides=sides[table.parent] or sample.sides)
            for [table] in tables
            for sample in read_label_file(table, root, everything, self.columns, two_level)
            if sample.name in kept or not sample.path.exists()
        ]
