"""Outex suites, which bring their own lists."""

from pathlib import Path

from pydantic import Field

from lbpbench.core.dataset import Sample
from lbpbench.datasets.labelfile import read_text
from lbpbench.datasets.public import PublicDataset, completeness
from lbpbench.errors import UserError


class Outex(PublicDataset):
    """An Outex classification suite, such as TC10 (Ojala et al., ICPR 2002)."""

    protocol = {"name": "given"}
    example = "000/train.txt"
    origin = "the University of Oulu's Outex site"

    problem: int = Field(0, ge=0, description="Which of the suite's problems: 0 is folder 000")

    @property
    def title(self) -> str:
        suite = Path(self.path).name if self.path else self.name
        return f"{suite} problem {self.problem}" if self.problem else suite

    def find(self, root: Path) -> tuple[list[Sample], list[str]]:
        folders = [
            images.parent
            for images in (root / "images", *root.glob("[!._]*/images"))
            if images.is_dir()
        ]
        if len(folders) > 1:
            raise UserError(f"{root} holds several suites. Name one of them in dataset.path.")
        if not folders:
            return [], []
        problem = folders[0] / f"{self.problem:03}"
        if not problem.is_dir():
            raise UserError(f"dataset.problem: {problem} does not exist.")
        classes = {int(row[1]): row[0] for row in _read_list(problem / "classes.txt")[1]}
        files = {path.name: (name, path) for name, path in self.images(root)}
        samples, expected = [], 0
        for side in "train", "test":
            count, rows = _read_list(problem / f"{side}.txt")
            expected += max(count, len(rows))
            for file, number, *_ in rows:
                if int(number) not in classes:
                    raise UserError(f"{problem / side}.txt: class {number} is not in classes.txt.")
                # Copies converted to BMP often keep the lists of Sun raster files.
                if found := files.get(file) or files.get(str(Path(file).with_suffix(".bmp"))):
                    samples.append(Sample(*found, classes[int(number)], side=side))
        return samples, completeness(samples, len(classes), expected)


def _read_list(path: Path) -> tuple[int, list[list[str]]]:
    """The count on the first line, and the rows that follow."""
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if (
        not rows
        or not rows[0][0].isdecimal()
        or not all(r[1:] and r[1].isdecimal() for r in rows[1:])
    ):
        raise UserError(f"{path} must have a count, then a name and a class number on each line.")
    return int(rows[0][0]), rows[1:]
