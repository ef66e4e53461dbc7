"""The dataset source for the user's own images."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from lbpbench.core.dataset import Annotation, Input, LabelUse, Sample
from lbpbench.datasets import defects, folders
from lbpbench.datasets.base import Regex, ScanOptions, Source, extract_from_names
from lbpbench.datasets.columns import ROLES, Columns
from lbpbench.datasets.files import nfc
from lbpbench.datasets.labelfile import read_label_file
from lbpbench.datasets.masks import without_masks
from lbpbench.datasets.sides import with_test_side
from lbpbench.errors import UserError, first_few

# The label files that Roboflow and Hugging Face put beside the images.
_METADATA_FILES = ("_classes.csv", "metadata.csv", "metadata.jsonl")


class OwnImages(Source):
    """Your own images, labelled by their folders, their file names or a label file.

    A config selects this source when it gives the dataset a `path` and no `name`.
    """

    is_own = True

    path: str = Field(
        description="The folder that holds the images, or a label file that lists them."
    )
    label: Regex | None = Field(
        None,
        description="A regular expression that finds each image's label in the image's relative "
        "path. The label is the text inside the first parentheses, or else the whole "
        "match.",
    )
    columns: Columns | None = Field(
        None,
        description="The roles of a label file's columns, such as {file: ID, label: 3}. Give each "
        "column by its heading, or by its number counted from 1.",
    )
    copies: Literal["surfaces", "pictures", "bytes"] = Field(
        "surfaces",
        description="Which duplicates stay on the same side of a split. `bytes` means identical "
        "files, `pictures` adds resaved, resized or rotated copies, and `surfaces` "
        "also adds repeated shots of one surface.",
    )

    @property
    def title(self) -> str:
        path = Path(self.path)
        return nfc(path.stem if path.is_file() else path.name)

    @property
    def seeks_copies(self) -> bool:
        return self.copies != "bytes"

    @property
    def seeks_surfaces(self) -> bool:
        return self.copies == "surfaces"

    @classmethod
    def setting_names(cls, given: dict[str, Any]) -> list[str]:
        return [*cls.parameters(), *(f"columns.{role}" for role in ROLES)]

    @classmethod
    def normalise_settings(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Accept a single column's setting, such as `columns.label`, beside the mapping."""
        single = {k.partition(".")[2]: v for k, v in given.items() if k.startswith("columns.")}
        settings = {key: value for key, value in given.items() if not key.startswith("columns.")}
        if single and isinstance(whole := settings.get("columns") or {}, dict):
            settings["columns"] = whole | single
        return super().normalise_settings(name, settings)

    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        """List the images in a folder or in a label file, with their labels and any split.

        If the split has no test images, its validation images are used for testing.
        """
        if self.label and listing.labels is LabelUse.NONE:
            raise UserError("dataset.label: this task takes its classes from the annotations.")
        if root.is_dir():
            samples, notes = self._from_folder(root, listing)
        elif self.label:
            raise UserError("dataset.label: cannot be used with a label file, which has labels.")
        else:
            samples, notes = read_label_file(root, root.parent, self, self.columns, listing)
            if samples and not samples[0].sides:  # The images' folders may give a split.
                sides = folders.sides_of([sample.name for sample in samples])[1]
                if all(sides):
                    samples = [
                        replace(s, sides=(side,))
                        for s, side in zip(samples, sides, strict=True)
                        if side
                    ]
        if listing.has_classes:
            self._refuse_unlabelled_tests(samples)
        return with_test_side(samples), notes

    def _refuse_unlabelled_tests(self, samples: list[Sample]) -> None:
        """Raise a `UserError` if all the test images share a label that no other image has.

        Competitions and data loaders put unlabelled test images under one dummy label.
        """
        tests = [sample for sample in samples if sample.sides == ("test",)]
        others = [sample for sample in samples if sample.sides != ("test",)]
        labels, known = {sample.target for sample in tests}, {sample.target for sample in others}
        if len(labels) != 1 or len(known) < 2 or labels & known:
            return
        problem = (
            f"All {len(tests):,} test images have the label '{tests[0].target}', which no other "
            "image has, so they seem to be unlabelled."
        )
        tops = {sample.name.partition("/")[0] for sample in tests}
        if not tops.isdisjoint(sample.name.partition("/")[0] for sample in others):
            tops = {sample.name.rpartition("/")[0] for sample in tests}
        if not tops.isdisjoint(sample.name.rpartition("/")[0] for sample in others):
            raise UserError(f"{problem} Remove their rows from the label file.")
        raise UserError(f"{problem} To leave them out:{self.exclude_option(sorted(tops))}")

    def _from_folder(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        """List a folder's images, labelled by `label`, by label files or by class folders."""
        files, annotations = self.images(root, listing.videos), dict[str, Annotation]()
        is_inspection = listing.labels is LabelUse.OPTIONAL
        if is_inspection and defects.is_mvtec(root):
            files, annotations = defects.mvtec_masks(files)
        elif is_inspection:
            defects.refuse_several_categories(root)
        files, notes = without_masks(files, listing.read_contents)
        if not files:
            return [], []
        names = [name for name, _ in files]
        sides, rest = folders.sides_and_rest(self, names)
        samples = [
            Sample(
                name,
                Input(path),
                "",
                sides=(side,) if side else (),
                annotation=annotations.get(name),
            )
            for (name, path), side in zip(files, sides, strict=True)
        ]
        if listing.labels is LabelUse.NONE and not self.columns:
            return samples, notes
        if not self.label and (tables := _find_label_files(root, samples, in_classes=any(rest))):
            return self._from_label_files(root, tables, samples, listing)
        if self.columns:
            raise UserError("dataset.columns: is for a label file, and dataset.path is a folder.")
        if self.label:
            labels = extract_from_names("label", self.label, names)
        elif is_inspection and self.annotation and not (self.normal or defects.is_mvtec(root)):
            labels = [""] * len(names)  # The annotations decide, and the folders may be groups.
        elif is_inspection and not any(rest):
            labels = [self._only_class(root, names)] * len(names)
        elif is_inspection and defects.ALL in self.normal:
            labels = [defects.NORMAL] * len(names)
        else:
            labels = folders.classes(self, root, names, rest)
        return [replace(s, target=label) for s, label in zip(samples, labels, strict=True)], notes

    def _only_class(self, root: Path, names: list[str]) -> str:
        """Return the class of images that have no class folders, and so are all good."""
        around = {root.name, *names[0].split("/")[:-1]}
        good = [*self.normal, *([defects.MVTEC_GOOD] if defects.is_mvtec(root) else [])]
        return next((name for name in good if name in around), defects.NORMAL)

    def _from_label_files(
        self, root: Path, tables: list[Path], images: list[Sample], listing: ScanOptions
    ) -> tuple[list[Sample], list[str]]:
        """Label a folder's images from the label files that were found among the images."""
        sides = {s.name: s.sides for s in images}
        everything = self.model_copy(update={"exclude": ()})
        samples = []
        notes = [f"Labels from {first_few(t.relative_to(root).as_posix() for t in tables)}."]
        for table in tables:
            listed, remarks = read_label_file(table, root, everything, self.columns, listing)
            usual = next(s.sides for s in images if s.path.is_relative_to(table.parent))
            kept = (s for s in listed if s.name in sides or not s.path.exists())
            samples += [replace(s, sides=sides.get(s.name, usual) or s.sides) for s in kept]
            notes += remarks
        return samples, notes


def _find_label_files(root: Path, images: list[Sample], in_classes: bool) -> list[Path]:
    """Return the nearest label file in or above each folder of images.

    Return an empty list if any folder has none. `in_classes` says whether there are class folders.
    """

    def labels_images(table: Path) -> bool:
        if not table.is_file() or not in_classes:
            return table.is_file()
        # If there are class folders, this file may describe something else, so check its header.
        with table.open("rb") as file:
            words = re.findall(rb"\w+", file.readline())
        return {b"file_name", b"label"} <= set(words)

    tables: dict[Path, None] = {}
    for folder in dict.fromkeys(image.path.parent for image in images):
        above = (f for f in (folder, *folder.parents) if f.is_relative_to(root))
        candidates = (place / name for place in above for name in _METADATA_FILES)
        if not (table := next(filter(labels_images, candidates), None)):
            return []
        tables[table] = None
    return list(tables)
