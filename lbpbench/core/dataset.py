"""Images with their targets, and the splits that divide them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.hashing import digest
from lbpbench.core.legend import Legend

Target = str | float
"""The class or the number to predict. A source gives text, which the task then converts."""


class MaskRule(NamedTuple):
    """How a mask file is read, as the settings `mask_values` and `mask_orientation` say."""

    values: tuple[int, ...] = ()  # The values that are inside. By default, all but 0 are.
    orientation: str | None = None  # The mask was drawn on the `upright` or the `stored` photo.
    revision: int = 2  # Models of format 1 keep revision 1, in which dark values are outside.


@dataclass(frozen=True, slots=True)
class Input:
    """An image file, with everything else that decides the pixels that a descriptor gets."""

    path: Path
    mask: "Input | None" = None
    digest: str = ""  # The file's SHA-256. It is empty until it is known, or if reading fails.
    size: int = 0  # The file's size in bytes.
    steps: tuple[Any, ...] = ()  # The `Step` components that change the decoded image in turn.
    mask_rule: MaskRule = MaskRule()

    @property
    def key(self) -> str:
        """The input's name in the cache. An unreadable file gets a name that is never stored."""
        key = self.digest or digest(str(self.path))
        if self.mask:
            key = digest(key, self.mask.key, self.mask_rule)
        return digest(key, [step.fingerprint for step in self.steps]) if self.steps else key


class Annotation(NamedTuple):
    """The file that marks the class of each of an image's pixels, or the image's defects."""

    file: Input
    # The class number of each value that is a class. With None, any marked pixel has the number 1.
    numbers: tuple[tuple[str, int], ...] | None = None


class LabelUse(Enum):
    """What a task does with a label for a whole image, such as the name of the image's folder."""

    CLASS = auto()
    NUMBER = auto()
    NONE = auto()  # The targets are the annotations.
    OPTIONAL = auto()  # A label may say that an image is good, or give its kind of defect.


@dataclass(frozen=True, slots=True)
class Sample:
    """One image of a dataset, with its target and its group."""

    name: str  # The path from the dataset's folder, in Unicode NFC and written with /.
    input: Input
    target: Target
    group: str | None = None
    sides: tuple[str, ...] = ()  # In each of the dataset's own splits: train, test, val or none.
    tile: tuple[int, int] | None = None  # The row and the column, if it was cut from the file.
    listed_at: tuple[Path, int] | None = None  # The label file and the line that gave the target.
    annotation: Annotation | None = None

    @property
    def title(self) -> str:
        """The name, followed by the tile's position if the sample is a tile."""
        return name_with_tile(self.name, self.tile)

    @property
    def content(self) -> str:
        """A key that is equal for identical files, and for the same tile of identical files."""
        return self.digest and name_with_tile(self.digest, self.tile)

    @property
    def class_name(self) -> str:
        """The target if it is a class, and otherwise an empty string."""
        return self.target if isinstance(self.target, str) else ""

    @property
    def path(self) -> Path:
        """The image's file."""
        return self.input.path

    @property
    def digest(self) -> str:
        """The SHA-256 of the image's file."""
        return self.input.digest


def name_with_tile(file: str, tile: Sequence[int] | None) -> str:
    """Return a name such as `oak.png#2,3` for a tile, and the file's own name otherwise."""
    return "{}#{},{}".format(file, *tile) if tile else file


@dataclass(frozen=True)
class Dataset:
    """Samples in a fixed order: by class if they have classes, and then by path."""

    name: str
    root: Path
    samples: tuple[Sample, ...]
    notes: tuple[str, ...] = ()  # What a reader of any table on this dataset must know.
    own: bool = False  # These are the user's images, and not a published benchmark.
    copies: tuple[tuple[int, ...], ...] = ()  # The sets of images that show one picture.
    surfaces: tuple[tuple[int, ...], ...] = ()  # The sets of different shots of one surface.
    legend: Legend | None = None  # The classes that the annotations mark.
    normal: tuple[str, ...] = ()  # In classification, the classes that are not defects.

    def take(self, images: Array) -> list[Sample]:
        """Return the samples with these numbers."""
        return [self.samples[i] for i in images.tolist()]

    @cached_property
    def classes(self) -> list[str]:
        """The names of the classes, in order. The list is empty if the targets are not classes."""
        return list(filter(None, dict.fromkeys(sample.class_name for sample in self.samples)))

    @property
    def fingerprint(self) -> str:
        """A digest of the images' files, masks and targets. Their names and order do not count."""
        inputs = (sample.input for sample in self.samples)
        masks = (each.mask and (each.mask.digest, each.mask_rule[:2]) for each in inputs)
        pairs = zip(self.samples, masks, strict=True)
        return digest(sorted(digest(s.content, s.target, mask) for s, mask in pairs))

    @property
    def is_normal(self) -> Array | None:
        """Whether each class is among the `normal` ones, or None if no class is normal."""
        return np.array([name in self.normal for name in self.classes]) if self.normal else None

    @cached_property
    def labels(self) -> Array:
        """Each image's class number, by which splits are stratified. Without classes it is 0."""
        return class_numbers(self.samples)

    @cached_property
    def targets(self) -> Array:
        """Each image's target as a learner takes it: a class number, or the target itself."""
        return self.labels if self.classes else np.array([s.target for s in self.samples])

    @cached_property
    def copy_groups(self) -> Array:
        """For each image, the first image that is the same file or the same picture."""
        return connected_components(len(self.samples), self._copy_links)

    @cached_property
    def duplicate_groups(self) -> Array:
        """For each image, the first image that is the same file, picture or surface."""
        return connected_components(len(self.samples), [*self._copy_links, *self.surfaces])

    @cached_property
    def groups(self) -> Array:
        """For each image, the first image that must stay on the same side of a split.

        Such images share a named group, or are duplicates, or are linked by a chain of the two.
        """
        named = _equal_items(sample.group for sample in self.samples)
        return connected_components(len(self.samples), [*named, *self._copy_links, *self.surfaces])

    @cached_property
    def surface_listing(self) -> list[str]:
        """A line of text for each surface that was shot several times."""
        shots = ([self.samples[i] for i in images] for images in self.surfaces)
        return [_listing("One surface", samples) for samples in shots]

    @cached_property
    def copy_listing(self) -> list[str]:
        """A line of text for each set of copies."""
        members: dict[int, list[Sample]] = {}
        for sample, group in zip(self.samples, self.copy_groups.tolist(), strict=True):
            members.setdefault(group, []).append(sample)
        lines = []
        for same in (same for same in members.values() if len({s.name for s in same}) > 1):
            heading = "Identical files" if len({s.digest for s in same}) == 1 else "Copies"
            lines.append(_listing(heading, same))
        return list(dict.fromkeys(lines))

    @property
    def _copy_links(self) -> list[Sequence[int]]:
        return [*_equal_items(sample.content for sample in self.samples), *self.copies]


def class_numbers(samples: Sequence[Sample]) -> Array:
    """Number the samples' classes from 0, in the order in which the classes first occur."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(s.class_name, len(numbers)) for s in samples], int)


def _equal_items(values: Iterable[str | None]) -> list[list[int]]:
    """Return the positions of each value that occurs more than once and is not empty."""
    positions: dict[str, list[int]] = {}
    for position, value in enumerate(values):
        if value:
            positions.setdefault(value, []).append(position)
    return [same for same in positions.values() if len(same) > 1]


def _listing(heading: str, samples: Sequence[Sample]) -> str:
    if len({sample.target for sample in samples}) > 1:
        heading += " in different classes" if samples[0].class_name else " with different targets"
    return f"{heading}: {', '.join(dict.fromkeys(sample.name for sample in samples))}"


def connected_components(count: int, links: Iterable[Sequence[int]]) -> Array:
    """Return, for each of `count` items, the first item to which a chain of links joins it.

    Examples
    --------
    >>> connected_components(5, [(1, 3), (3, 4)])
    array([0, 1, 2, 1, 1])
    """
    parent = list(range(count))

    def root(i: int) -> int:
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    for first, *others in links:
        for other in others:
            low, high = sorted((root(first), root(other)))
            parent[high] = low
    return np.array([root(i) for i in range(count)], int)


@dataclass(frozen=True)
class Split:
    """The numbers of the training images and of the test images, each in rising order."""

    train: Array
    test: Array
    groups: Array | None = None  # If given, a test image's own group is left out of the training.
    # If given, only the strokes that this draws from an image's labels and its name may train.
    draw_strokes: Callable[[Array, str], Array] | None = None

    def rounds(self) -> Iterator["Split"]:
        """Yield an ordinary split for each group that a leave-one-out split tests."""
        assert self.groups is not None
        for group in np.unique(self.groups[self.test]):
            is_out = self.groups == group
            yield Split(self.train[~is_out[self.train]], self.test[is_out[self.test]])
