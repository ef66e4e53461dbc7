"""The base class of dataset sources, which list a dataset's images with their labels."""

import logging
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, Field

from lbpbench.core.component import Component, Words
from lbpbench.core.dataset import Annotation, Dataset, Input, LabelUse, MaskRule, Sample
from lbpbench.core.directories import Directories
from lbpbench.datasets.files import File, image_files, natural_sort_key, nfc
from lbpbench.datasets.masks import (
    MaskOrientation,
    MaskTemplate,
    MaskValues,
    ReadContents,
    mask_path,
    without_named_masks,
)
from lbpbench.errors import UserError, first_few, suggested_setting
from lbpbench.images.inputs import files_of
from lbpbench.images.legends import Unlabelled
from lbpbench.images.steps import Steps


class ScanOptions(NamedTuple):
    """What a source needs to know, besides its own settings, in order to list its images.

    Attributes
    ----------
    read_contents : ReadContents
        A function that opens files, so that masks can be told from photos.
    labels : LabelUse
        What the task does with each image's label. A class, for example, should repeat.
    videos : bool
        Whether video files are samples, as they are for a descriptor that takes volumes.
    """

    read_contents: ReadContents
    labels: LabelUse = LabelUse.CLASS
    videos: bool = False

    @property
    def has_classes(self) -> bool:
        """Whether the task treats the labels as classes."""
        return self.labels is LabelUse.CLASS

    @property
    def reads_annotations(self) -> bool:
        """Whether the task has a use for annotations."""
        return self.labels not in (LabelUse.CLASS, LabelUse.NUMBER)


class MissingData(UserError):
    """The error for a dataset that is not on disk.

    Parameters
    ----------
    message : str
        The message for the user.
    download : str, optional
        The name under which `fetch` can download the dataset, if a download would help.
    """

    def __init__(self, message: str, download: str | None = None) -> None:
        super().__init__(message)
        self.download = download


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"'{pattern}' is not a regular expression: {error}.") from None
    return nfc(pattern)


Regex = Annotated[str, AfterValidator(_regular_expression)]
"""The type of a parameter that is a regular expression."""


class Source(Component):
    """The component that a config's `dataset` key names. It finds the images on disk.

    A subclass must implement `find`. The method `scan` calls `find`, and then applies the settings
    that all sources share: masks, preparation steps and groups.

    Attributes
    ----------
    is_own : bool
        Whether the images are the user's own, and not a published benchmark.
    """

    kind = "dataset"
    is_own: ClassVar[bool] = False

    path: str | None = Field(
        None,
        description="The dataset's folder. The default is the folder with the dataset's name in "
        "the data directory.",
    )
    group: Regex | None = Field(
        None,
        description="A regular expression that finds each image's group, such as its specimen, in "
        "the image's relative path. The group is the text inside the first "
        "parentheses, or else the whole match.",
    )
    mask: MaskTemplate | None = Field(
        None,
        description="The path of each image's mask, relative to the image's folder, such as "
        "'../masks/{stem}.png'. It may contain {stem}, {name}, {parent}, {folder} and "
        "{root}.",
    )
    mask_values: MaskValues = Field(
        (),
        description="The values in a mask file that mark the pixels to use. By default, all "
        "values except 0 do.",
    )
    mask_orientation: MaskOrientation | None = Field(
        None,
        description="Whether masks and annotations were drawn on the `upright` photo or on its "
        "`stored` pixels. This matters only for a photo that has an orientation tag.",
    )
    annotation: MaskTemplate | None = Field(
        None,
        description="The path of each image's annotation, which is a picture that marks its "
        "regions or its defects. Write it in the same way as `mask`.",
    )
    unlabelled: Unlabelled = Field(
        (),
        description="The values or colours in the annotations that mean no class, such as 0. "
        "Write `none` if every value is a class.",
    )
    normal: Words = Field(
        (),
        description="The class of the good images, or a list of such classes. Every other class "
        "is a kind of defect.",
    )
    exclude: Words = Field(
        (),
        description="The files or folders to leave out. A name may contain the wildcards * and ?.",
    )

    prepare: Steps = Field(
        (),
        description="The steps that are applied to every image before its features are computed, "
        "such as [{name: crop, top: 9}].",
    )

    @abstractmethod
    def find(self, root: Path, listing: ScanOptions) -> tuple[list[Sample], list[str]]:
        """List the images that are not excluded, with their labels.

        Parameters
        ----------
        root : Path
            The dataset's folder or label file, which exists.
        listing : ScanOptions
            A way to inspect files, and whether the labels are classes.

        Returns
        -------
        samples : list of Sample
            The images in any order, each with its label as text.
        notes : list of str
            Sentences that the reader of a results table should see.
        """

    @property
    def title(self) -> str:
        """The dataset's name in tables and messages."""
        return self.name

    @property
    def seeks_copies(self) -> bool:
        """Whether to search for copies of one picture, and keep them on one side of a split.

        This is false for a published dataset, so that its published splits stay unchanged.
        """
        return False

    @property
    def seeks_surfaces(self) -> bool:
        """Whether the search for copies also looks for repeated shots of one surface."""
        return False

    @property
    def mask_rule(self) -> MaskRule:
        """How mask files are read, according to `mask_values` and `mask_orientation`."""
        return MaskRule(self.mask_values, self.mask_orientation)

    def root(self, directories: Directories) -> Path:
        """Return the dataset's folder or label file. By default it is in the data directory."""
        return Path(self.path) if self.path else directories.data / self.name

    def default_protocol(self, dataset: Dataset) -> dict[str, Any]:
        """Return the settings of the protocol to use if the config names none.

        This is the dataset's own split if it has one, and random splits otherwise.
        """
        return {"name": "given" if dataset.samples[0].sides else "random"}

    def missing(self, root: Path) -> UserError:
        """Return the error to raise when no images are found at `root`."""
        if root.exists():
            return UserError(f"No images in {root}. It needs a folder of images for each class.")
        return MissingData(f"dataset.path: {root} does not exist.")

    def scan(self, directories: Directories, listing: ScanOptions) -> Dataset:
        """List the images, and give each its mask, its preparation steps and its group.

        Parameters
        ----------
        directories : Directories
            The directories in which to look for a dataset that has no `path`.
        listing : ScanOptions
            A way to inspect files, and whether the labels are classes.

        Returns
        -------
        Dataset
            The images in the natural order of their names, each with its label as text.

        Raises
        ------
        UserError
            If there are no images, or if the settings do not fit the files. The error is a
            `MissingData` if the dataset is not on disk.
        """
        root = self.root(directories)
        folder = root if root.is_dir() else root.parent
        if (self.annotation or self.unlabelled) and not listing.reads_annotations:
            remedy = suggested_setting("task", "segmentation")
            raise UserError(f"dataset.annotation: this task has no use for annotations.{remedy}")
        if self.normal and listing.labels not in (LabelUse.OPTIONAL, LabelUse.CLASS):
            remedy = suggested_setting("task", "anomaly")
            raise UserError(f"dataset.normal: this task has no use for it.{remedy}")
        samples, notes = self.find(root, listing) if root.exists() else ([], [])
        if not samples:
            raise self.missing(root)
        if self.mask:
            samples = [_with_mask(sample, self.mask, folder) for sample in samples]
        if self.annotation:
            samples = [_with_annotation(sample, self.annotation, folder) for sample in samples]
        if self.mask_rule != MaskRule():
            if not any(s.input.mask or (s.annotation and not self.mask_values) for s in samples):
                raise UserError(
                    "dataset.mask_values and mask_orientation say how masks are read, and there "
                    "are none. Name them with dataset.mask, or in a label file's mask column."
                )
            samples = [
                replace(s, input=replace(s.input, mask_rule=self.mask_rule)) for s in samples
            ]
        if self.prepare:
            samples = [replace(s, input=replace(s.input, steps=self.prepare)) for s in samples]
        if self.group:
            groups = extract_from_names("group", self.group, [sample.name for sample in samples])
            samples = [replace(s, group=group) for s, group in zip(samples, groups, strict=True)]
        samples.sort(key=lambda sample: (natural_sort_key(sample.name), files_of(sample.input)))
        notes += lookalike_notes("groups", {sample.group for sample in samples if sample.group})
        if self.exclude:
            notes.append(f"Without the files that match {', '.join(self.exclude)}.")
        normal = tuple(map(nfc, self.normal)) if listing.has_classes else ()
        return Dataset(self.title, folder, tuple(samples), tuple(notes), self.is_own, normal=normal)

    def lists(self, directories: Directories) -> list[Path]:
        """Return the files other than images that the source reads, such as a label file."""
        return [Path(self.path)] if self.path and os.path.isfile(self.path) else []

    def without_excluded(self, files: Sequence[File]) -> list[File]:
        """Return the files that match no `exclude` pattern, and warn of any unused pattern.

        A pattern may match at any depth, unless it starts with `./`, which anchors it at the root.
        """
        out: set[str] = set()
        for given in self.exclude:
            pattern = nfc(given).replace("\\", "/")
            wanted = pattern.removeprefix("./").strip("/").split("/")
            hits = {
                name
                for name, path in files
                if given == str(path) or _matches(name.split("/"), wanted, pattern[:2] == "./")
            }
            if not hits:
                message = "dataset.exclude: '%s' matches no image"
                logging.getLogger("lbpbench").warning(message, given)
            out |= hits
        return [file for file in files if file[0] not in out]

    def images(self, root: Path, videos: bool = False) -> list[File]:
        """Return the image files below `root`, except excluded files, masks and annotations."""
        files = self.without_excluded(image_files(root, videos=videos))
        layers = {"mask": self.mask, "annotation": self.annotation}
        return without_named_masks(files, {key: t for key, t in layers.items() if t}, root)

    def exclude_option(self, names: Iterable[str]) -> str:
        """Return a `--set` option that adds these files or folders to `exclude`.

        Each name is anchored at the dataset's root, so that files of the same name elsewhere stay
        in. If there are more than five names, file names are replaced with wildcards such as
        `*.png`.
        """
        listed = dict.fromkeys(names)
        if len(listed) > 5:
            listed = dict.fromkeys(re.sub(r"[^/]*(\.\w+)$", r"*\1", name) for name in listed)
        return suggested_setting(
            "dataset.exclude", [*self.exclude, *(f"./{name}" for name in listed)]
        )


def _with_mask(sample: Sample, template: str, root: Path) -> Sample:
    """Give a sample the mask that the template names, unless a label file gave it one."""
    if sample.input.mask:
        return sample
    mask = Input(mask_path(template, sample.path, root))
    return replace(sample, input=replace(sample.input, mask=mask))


def _with_annotation(sample: Sample, template: str, root: Path) -> Sample:
    """Give a sample the annotation that the template names, unless a label file gave it one."""
    if sample.annotation:
        return sample
    return replace(sample, annotation=Annotation(Input(mask_path(template, sample.path, root))))


def _matches(parts: list[str], wanted: list[str], from_top: bool) -> bool:
    """Return whether consecutive parts of a path match the parts of a pattern.

    A `*` matches within one part only. With `from_top`, the match must start at the first part.
    """
    starts = range(len(parts) - len(wanted) + 1)
    return any(
        all(p == w or fnmatch(p, w) for p, w in zip(parts[k:], wanted, strict=False))
        for k in (starts[:1] if from_top else starts)
    )


def lookalike_notes(what: str, names: Iterable[str]) -> list[str]:
    """Return a note about names that differ only in case, outer spaces or a trailing `.0`.

    Such a difference is often a typing error that has split one class or group in two.

    Parameters
    ----------
    what : str
        The plural noun for the names, such as "groups".
    names : iterable of str
        The distinct names.

    Returns
    -------
    list of str
        One note, or an empty list if no names look alike.

    Examples
    --------
    >>> lookalike_notes("groups", ["Oak", "oak", "elm"])
    ["Taken as different groups, though spelt alike: 'Oak' and 'oak'."]
    """
    spellings: dict[str, list[str]] = {}
    for name in sorted(names):
        loose = re.sub(r"(?<=\d)\.0+$", "", name.casefold().strip())
        spellings.setdefault(loose, []).append(f"'{name}'")
    clashes = [" and ".join(same) for same in spellings.values() if len(same) > 1]
    return (
        [f"Taken as different {what}, though spelt alike: {first_few(clashes)}."] if clashes else []
    )


def extract_from_names(key: str, pattern: str, names: Sequence[str]) -> list[str]:
    """Extract a label or a group from each image's name with a regular expression.

    Parameters
    ----------
    key : str
        The dataset setting that holds the pattern, for the error message.
    pattern : str
        The regular expression.
    names : sequence of str
        The images' paths, relative to the dataset's folder.

    Returns
    -------
    list of str
        For each name, the text of the first capture group, or the whole match if there is no group.

    Raises
    ------
    UserError
        If the pattern finds nothing in one of the names.

    Examples
    --------
    >>> extract_from_names("label", "([a-z]+)_", ["cork_1.png", "oak_2.png"])
    ['cork', 'oak']
    """
    group = 1 if re.compile(pattern).groups else 0
    matches = [re.search(pattern, name) for name in names]
    found = [(match[group] or "") if match else "" for match in matches]
    if not all(found):
        misses = first_few(
            sorted(name for name, text in zip(names, found, strict=True) if not text)
        )
        raise UserError(
            f"dataset.{key}: '{pattern}' finds nothing in {misses}. "
            "Change it, or list those files under dataset.exclude."
        )
    return found
