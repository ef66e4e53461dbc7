"""The Outex test suites, which come with their own lists of training and test images."""

from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt

from lbpbench.core.dataset import Input, Sample
from lbpbench.core.directories import Directories
from lbpbench.datasets.base import ScanOptions
from lbpbench.datasets.files import File
from lbpbench.datasets.masks import MaskTemplate
from lbpbench.datasets.public import PublicDataset, completeness_notes
from lbpbench.errors import UserError, first_few, suggested_setting
from lbpbench.images.legends import Unlabelled
from lbpbench.spreadsheets import read_text


class Outex(PublicDataset):
    """An Outex classification suite, such as TC10 (Ojala et al., ICPR 2002).

    By default, the suite's own lists divide the images into training and test images.
    """

    protocol = {"name": "given"}
    example = "000/train.txt"
    origin = "the University of Oulu's Outex site"

    problem: NonNegativeInt | Literal["all"] = Field(
        0,
        description="The number of the suite's problem to use, where 0 means the folder 000. With "
        "`all`, each problem is one split.",
    )

    @property
    def title(self) -> str:
        """The suite's name, followed by the problem unless that is problem 0."""
        suite = Path(self.path).name if self.path else self.name
        if self.problem == "all":
            return f"{suite}, all problems"
        return f"{suite} problem {self.problem}" if self.problem else suite

    def lists(self, directories: Directories) -> list[Path]:
        root = self.root(directories)
        return [*root.glob("[0-9]*/*.txt"), *root.glob("*/[0-9]*/*.txt")]

    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        """List the images of the selected problems, each with its side in every problem."""
        suites = [f.parent for f in (root / "images", *root.glob("[!._]*/images")) if f.is_dir()]
        if len(suites) > 1:
            choices = "".join(
                suggested_setting("dataset.path", suite) for suite in sorted(suites)[:10]
            )
            raise UserError(f"{root} holds several suites. Name one of them:{choices}")
        if not suites:
            return [], []
        # The problems are found from the folders, because problems.txt is wrong in some copies.
        present = sorted(f for f in suites[0].glob("[0-9][0-9][0-9]") if f.is_dir())
        wanted = [f for f in present if self.problem in ("all", int(f.name))]
        if not wanted:
            held = first_few(folder.name for folder in present) or "none"
            raise UserError(f"dataset.problem: {suites[0]} has no such problem. It has {held}.")
        files = {path.name: (name, path) for name, path in self.images(root)}
        problems = [_read_problem(folder, files) for folder in wanted]
        notes = list(dict.fromkeys(note for _, remarks in problems for note in remarks))[:1]
        if len(wanted) < len(present):
            notes.append(
                f"Only problem {wanted[0].name} of this suite's {len(present):,}. "
                "dataset.problem=all gives their mean."
            )
        return _merged([samples for samples, _ in problems]), notes


def _read_problem(folder: Path, files: dict[str, File]) -> tuple[list[Sample], list[str]]:
    """Return the samples that one problem lists, and a note if any of its images are missing."""
    classes = {int(row[1]): row[0] for row in _read_list(folder / "classes.txt")[1]}
    samples, expected = [], 0
    for side in "train", "test":
        count, rows = _read_list(folder / f"{side}.txt")
        expected += max(count, len(rows))
        for file, number, *_ in rows:
            if int(number) not in classes:
                raise UserError(f"{folder / side}.txt: class {number} is not in classes.txt.")
            # In copies that were converted to BMP, the lists often still name Sun raster files.
            if found := files.get(file) or files.get(f"{file.rpartition('.')[0]}.bmp"):
                samples.append(
                    Sample(found[0], Input(found[1]), classes[int(number)], sides=(side,))
                )
    return samples, completeness_notes(samples, len(classes), expected)


def _merged(problems: list[list[Sample]]) -> list[Sample]:
    """Merge the problems into one list of samples, each with its side in every problem.

    An image appears once, unless a single problem lists the image more than once.
    """
    sides: dict[tuple[str, Input, str, int], list[str]] = {}
    for number, samples in enumerate(problems):
        seen = Counter[str]()
        for sample in samples:
            seen[sample.name] += 1
            key = sample.name, sample.input, sample.class_name, seen[sample.name]
            sides.setdefault(key, ["none"] * len(problems))[number] = sample.sides[0]
    return [Sample(*key[:3], sides=tuple(listed)) for key, listed in sides.items()]


def _read_list(path: Path) -> tuple[int, list[list[str]]]:
    """Return the count on the first line of an Outex list, and the rows that follow."""
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if (
        not rows
        or not rows[0][0].isdecimal()
        or not all(r[1:] and r[1].isdecimal() for r in rows[1:])
    ):
        raise UserError(f"{path} must have a count, then a name and a class number on each line.")
    return int(rows[0][0]), rows[1:]


class OutexMosaics(PublicDataset):
    """The Outex_US_00000 suite for segmentation: 100 mosaics, each of five textures.

    All the mosaics have the same layout of regions (Ojala et al., ICPR 2002).
    """

    protocol = {"name": "strokes"}
    example = "000.png and gt.png"
    origin = Outex.origin

    annotation: MaskTemplate | None = Field(
        "{root}/gt.png",
        description="The path of the picture that marks the regions. By default, one file serves "
        "all the mosaics.",
    )
    unlabelled: Unlabelled = Field(
        ("none",),
        description="The values in the annotation that mean no class. By default, every value is "
        "a region.",
    )

    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        samples = [Sample(name, Input(path), "") for name, path in self.images(root)]
        note = f"This copy has {len(samples):,} mosaics, and the published suite has 100."
        return samples, [] if len(samples) == 100 else [note]
