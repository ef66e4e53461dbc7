"""Finding a dataset's annotations, and reading which classes they mark."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from lbpbench.core.dataset import Annotation, Dataset, Input, Sample
from lbpbench.core.legend import TRANSPARENT
from lbpbench.datasets.files import image_files
from lbpbench.datasets.masks import mask_path
from lbpbench.errors import UserError, error_context, suggested_setting
from lbpbench.features.extraction import BadImages
from lbpbench.images.annotations import read_marks
from lbpbench.images.inputs import hashed
from lbpbench.images.legends import legend_of
from lbpbench.parallel.workers import Workers

T = TypeVar("T")

Values = dict[str, str]
"""The values in one annotation, each with its colour in the palette, or an empty string."""


def read_each(
    samples: Sequence[Sample], read: Callable[[Input], T], workers: Workers
) -> dict[Path, tuple[Input, T]]:
    """Hash and read each distinct annotation. Report all the unusable ones in a single error."""
    files = list(
        {s.annotation.file.path: s.annotation.file for s in samples if s.annotation}.values()
    )

    def attempt(file: Input) -> tuple[Input, T] | str:
        try:
            return (file := hashed(file)), read(file)
        except UserError as error:
            return str(error)

    outcomes = workers.map_in_order(attempt, files, "Reading annotations", "file")
    found, problems = {}, []
    for file, outcome in zip(files, outcomes, strict=True):
        if isinstance(outcome, str):
            problems.append((Sample("", file, ""), outcome))
        else:
            found[file.path] = outcome
    if problems:
        remedy = "Repair these annotations, or list their images under dataset.exclude."
        raise BadImages(problems, remedy)
    return found


def with_classes(dataset: Dataset, unlabelled: tuple[str, ...], workers: Workers) -> Dataset:
    """Read every sample's annotation, and number the classes that the annotations mark."""
    found = read_each(dataset.samples, _values_in, workers)
    by_file = {path: values for path, (_, values) in found.items()}
    with_zero = next((path for path, values in by_file.items() if "0" in values), None)
    if with_zero and not unlabelled:
        raise UserError(
            f"{with_zero} has the value 0, which may be a class or may mean unlabelled.\nIf it "
            f"means unlabelled, as around strokes:{suggested_setting('dataset.unlabelled', 0)}\n"
            f"If it is a class:{suggested_setting('dataset.unlabelled', 'none')}"
        )
    palette, first = _common_palette(by_file, unlabelled), next(iter(found))
    with error_context(f"{first}, with the other annotations" if len(found) > 1 else first):
        legend = legend_of((v for values in by_file.values() for v in values), unlabelled, palette)
    numbers = {name: k for k, name in enumerate(legend.names, 1)}
    annotations = {
        path: Annotation(file, tuple((name, numbers[name]) for name in values if name in numbers))
        for path, (file, values) in found.items()
    }
    samples = (
        replace(s, annotation=s.annotation and annotations[s.annotation.file.path])
        for s in dataset.samples
    )
    return replace(dataset, samples=tuple(samples), legend=legend)


def _values_in(file: Input) -> Values:
    marks = read_marks(file)
    return {name: marks.palette.get(name, "") for name in marks.names}


def _common_palette(by_file: dict[Path, Values], unlabelled: tuple[str, ...]) -> dict[str, str]:
    """Return the colour of each palette index, or nothing if some class is not in a palette."""
    first: dict[str, tuple[str, Path]] = {}
    for path, values in by_file.items():
        for name, colour in values.items():
            is_indexed_class = colour and name not in (TRANSPARENT, *unlabelled)
            if is_indexed_class and (known := first.setdefault(name, (colour, path)))[0] != colour:
                raise UserError(
                    f"The palette index {name} is {known[0]} in {known[1]}, and {colour} in "
                    f"{path}. Save the annotations as RGB, or with one palette."
                )
    names = {name for values in by_file.values() for name in values} - {TRANSPARENT, *unlabelled}
    if first and any(name.startswith("#") for name in names):
        example = next(iter(first.values()))[1]
        raise UserError(f"{example} has a palette, and other annotations are RGB. Save them alike.")
    return {name: colour for name, (colour, _) in first.items()} if names <= first.keys() else {}


def missing_annotations_message(dataset: Dataset) -> str:
    """Say how to name the annotations, with any templates that find a file for every image."""
    lacking = [sample for sample in dataset.samples if not sample.annotation]
    if lacking[0].listed_at:
        path, line = lacking[0].listed_at
        return (
            f"{path}, line {line}: there is no annotation. Head its column `annotation`, or name "
            f"that column, as in:{suggested_setting('dataset.columns.annotation', 'labels')}"
        )
    templates = _likely_templates(dataset)
    choices = "".join(suggested_setting("dataset.annotation", each) for each in templates)
    return (
        f"{dataset.root}: each image, such as {lacking[0].name}, needs an "
        "annotation. Give its path from the image's folder"
        + (f":{choices}" if choices else ", as in dataset.annotation: '../labels/{stem}.png'.")
    )


def template_for(photo: Path, annotation: Path) -> str:
    """Return the template that leads from a photo to a file whose name starts with its stem.

    Examples
    --------
    >>> template_for(Path("photos/7.jpg"), Path("labels/7_gt.png"))
    '../labels/{stem}_gt.png'
    """
    folder = Path(os.path.relpath(annotation.parent, photo.parent))
    return (folder / ("{stem}" + annotation.name.removeprefix(photo.stem))).as_posix()


def _likely_templates(dataset: Dataset) -> list[str]:
    """Return up to three templates that find another file for the first image and most others."""
    photos = [sample.path for sample in dataset.samples]
    first, listed = photos[0], set(photos)
    templates = [
        template_for(first, other)
        for _, other in image_files(dataset.root, warn=False)
        if other != first and other.name.startswith(first.stem)
    ]

    def finds_most(template: str) -> bool:
        try:
            named = (mask_path(template, photo, dataset.root) for photo in photos)
            return 2 * sum(path.is_file() and path not in listed for path in named) > len(photos)
        except (LookupError, ValueError):  # A file's name has braces.
            return False

    return list(filter(finds_most, templates[:20]))[:3]
