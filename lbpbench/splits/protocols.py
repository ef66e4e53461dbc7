"""Which images train and which test. Once released, a protocol's splits never change."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.dataset import Dataset, Sample, Split
from lbpbench.errors import UserError, first_few, suggested_setting
from lbpbench.splits.strokes import draw_strokes
from lbpbench.splits.validation import assign_folds, class_counts

MAX_SPLITS = 1000
MOST_RETRIEVED = 1000  # Precision and recall are stored for up to this many retrieved images.


def _count_or_fraction(value: Any) -> int | float:
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 < number < 1:
            return float(number)
        if 1 <= number < 10**9 and number == int(number) and text not in ("1.0", "100%"):
            return int(number)
    except ArithmeticError:
        pass
    raise ValueError(f"write a count of images, such as 30, or a fraction below 1, not {value!r}.")


Train = Annotated[
    int | float,
    BeforeValidator(_count_or_fraction),
    Field(
        description=(
            "The training images of each class, as a count such as 30 or as a fraction "
            "such as 0.75. A fraction is rounded down, to at least one image."
        )
    ),
]
Seed = Annotated[
    int, Field(ge=0, description="The random seed. The same seed always gives the same splits.")
]


class TooFewGroups(UserError):
    """A protocol cannot split the dataset, because too many of its images must stay together."""


class Protocol(Component):
    """A rule that divides a dataset into training and test images, once or several times."""

    kind = "protocol"

    leaves_out: ClassVar[bool] = False  # Its one split stands for a round for each group.
    keeps_groups: ClassVar[bool] = False  # No group lies on both sides of a split.
    is_within_images: ClassVar[bool] = False  # Each split trains and tests inside one image.
    task: ClassVar[str | None] = None  # The task that naming this protocol selects, if any.

    @abstractmethod
    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        """Yield a mask of the training images of each split. The rest test, unless `unused`."""

    def unused(self, dataset: Dataset, number: int) -> Array:
        """Return a mask of the images that neither train nor test in one split."""
        return np.zeros(len(dataset.samples), bool)

    def splits(self, dataset: Dataset) -> list[Split]:
        """Return the splits, or refuse a dataset that this protocol cannot split."""
        splits = []
        for number, trains in enumerate(self.training_masks(dataset)):
            tests = ~trains & ~self.unused(dataset, number)
            split = Split(np.flatnonzero(trains), np.flatnonzero(tests))
            self._check_split(dataset, split, f"split {number + 1} of {self.name}")
            splits.append(split)
        return splits

    def _check_split(self, dataset: Dataset, split: Split, which: str) -> None:
        trained = np.bincount(dataset.labels[split.train], minlength=len(dataset.classes))
        if not len(split.train) and not dataset.classes:
            raise TooFewGroups(f"protocol: {which} has no training image.")
        if not trained.all():
            absent = first_few(dataset.classes[k] for k in np.flatnonzero(trained == 0))
            problem = f"protocol: {which} has no training image of {absent}."
            alone = ""
            if np.count_nonzero(trained) == 1:
                only = dataset.classes[trained.argmax()]
                problem += f" Training has one class, '{only}', and two are needed."
                alone = f"\nTo find defects from {only} alone:"
                alone += suggested_setting("task", "anomaly")
            if isinstance(self, Given):
                remedy = "If that is a real class, pool the sides and draw new splits:"
                remedy += suggested_setting("protocol", "random")
                raise UserError(f"{problem} {remedy}{alone}")
            remedy = "Every class needs images on the training side, so in two groups or more."
            raise TooFewGroups(f"{problem} {remedy}{alone}")
        if not len(split.test):
            raise UserError(f"protocol: {which} has no test image.")


def _shuffled_groups(dataset: Dataset, seed: int, repeat: int) -> list[int]:
    """Shuffle the groups by the SHA-256 of their names, which no library version can change."""
    names = [sample.group or _shuffling_name(sample) for sample in dataset.samples]
    texts = (f"{seed}:{repeat}:{name}".encode(errors="surrogateescape") for name in names)
    keys = [hashlib.sha256(text).digest() for text in texts]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return list(dict.fromkeys(dataset.groups[order].tolist()))


def _shuffling_name(sample: Sample) -> str:
    file = sample.title.rpartition("/")[2]
    return f"{sample.class_name}/{file}" if sample.class_name else sample.title


def _stratum_names(dataset: Dataset) -> list[str]:
    """Return the names of the classes. A dataset without classes is one stratum."""
    return dataset.classes or [dataset.name]


def _check_class_sizes(dataset: Dataset, least: int, why: str) -> None:
    sizes = np.bincount(dataset.labels)
    if not dataset.classes and sizes[0] < least:
        raise UserError(f"protocol: needs {least} images ({why}), but there are {sizes[0]}.")
    short = [f"'{dataset.classes[k]}' has {sizes[k]}" for k in np.flatnonzero(sizes < least)]
    if short:
        raise UserError(
            f"protocol: each class needs {least} images ({why}), but {first_few(short)}."
        )


def _quotas(dataset: Dataset, train: float) -> list[int]:
    if train >= 1:
        _check_class_sizes(dataset, int(train) + 1, f"train: {train}, and one to test")
        return [int(train)] * len(_stratum_names(dataset))
    _check_class_sizes(dataset, 2, "one to train and one to test")
    return [max(int(Decimal(str(train)) * n), 1) for n in np.bincount(dataset.labels).tolist()]


class Random(Protocol):
    """Repeated random splits of each class into training and test images.

    The images of one group, and copies of one picture, stay on the same side.
    """

    keeps_groups = True
    train: Train = 0.75
    repeats: int = Field(10, ge=1, le=MAX_SPLITS, description="The number of random splits.")
    seed: Seed = 0

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        quotas = _quotas(dataset, self.train)
        sizes = np.bincount(dataset.labels).tolist()
        counts = class_counts(dataset.labels, dataset.groups)
        self._check(dataset, counts)
        for repeat in range(self.repeats):
            taken, chosen = [0] * len(sizes), []
            for group in _shuffled_groups(dataset, self.seed, repeat):
                fits, needed, leaves_some = True, False, True
                for k, n in counts[group].items():
                    fits &= taken[k] + n <= quotas[k]
                    needed |= not taken[k]
                    leaves_some &= taken[k] + n < sizes[k]
                if fits or (needed and leaves_some):
                    chosen.append(group)
                    for k, n in counts[group].items():
                        taken[k] += n
            trains = np.zeros(len(dataset.samples), bool)
            trains[chosen] = True
            yield trains[dataset.groups]

    def _check(self, dataset: Dataset, counts: dict[int, dict[int, int]]) -> None:
        parts: list[list[int]] = [[] for _ in _stratum_names(dataset)]
        for held in counts.values():
            for k, n in held.items():
                parts[k].append(n)
        for label, sizes in zip(_stratum_names(dataset), parts, strict=True):
            if len(sizes) < 2:
                problem = (
                    f"protocol: the {sizes[0]} images of '{label}' must stay together, as one "
                    "group, picture or surface, so they cannot both train and test."
                )
                if (dataset.copies or dataset.surfaces) and not dataset.samples[0].group:
                    problem += (
                        f" If they only look alike:{suggested_setting('dataset.copies', 'bytes')}"
                    )
                raise TooFewGroups(problem)
            if dataset.samples[0].group and 1 <= self.train < min(sizes):
                raise TooFewGroups(
                    f"protocol.train: counts images, not groups, and the smallest group of "
                    f"'{label}' has {min(sizes)}. Raise it, or give a fraction."
                )


class First(Protocol):
    """One split, in which the first images of each class train and the others test."""

    train: Train = 0.75

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        labels = dataset.labels
        places = np.arange(len(labels)) - np.searchsorted(labels, labels)
        yield places < np.array(_quotas(dataset, self.train))[labels]


class KFold(Protocol):
    """Stratified k-fold cross-validation, which tests each image once.

    The images of one group, and copies of one picture, stay on the same side.
    """

    keeps_groups = True
    folds: int = Field(5, ge=2, le=MAX_SPLITS, description="The number of folds.")
    seed: Seed = 0

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        return self._one_round(dataset, 0)

    def _one_round(self, dataset: Dataset, repeat: int) -> Iterator[Array]:
        _check_class_sizes(dataset, self.folds, "one for each fold")
        order = _shuffled_groups(dataset, self.seed, repeat)
        if len(order) < self.folds:
            raise TooFewGroups(f"protocol.folds: {self.folds} folds, but only {len(order)} groups.")
        fold_of = assign_folds(order, dataset.labels, dataset.groups, self.folds)
        return (fold_of != fold for fold in range(self.folds))


class RepeatedKFold(KFold):
    """Stratified k-fold cross-validation that is repeated with new shuffles.

    The repeats make a small dataset's figure depend less on the seed. The images of one group, and
    copies of one picture, stay on the same side.
    """

    repeats: int = Field(
        4,
        ge=1,
        le=MAX_SPLITS,
        description="The number of times that the images are shuffled and divided into folds.",
    )

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        if self.folds * self.repeats > MAX_SPLITS:
            raise UserError(f"protocol: folds times repeats may be at most {MAX_SPLITS:,}.")
        return (mask for k in range(self.repeats) for mask in self._one_round(dataset, k))


class LeaveOneOut(Protocol):
    """Leave-one-out cross-validation, which tests each image after training on the others.

    The images of its own group, and any copies of it, are left out with it.
    """

    leaves_out = keeps_groups = True

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        yield np.ones(len(dataset.samples), bool)

    def splits(self, dataset: Dataset) -> list[Split]:
        groups = _groups_in_each_class(dataset)
        if lonely := [_stratum_names(dataset)[k] for k in np.flatnonzero(groups < 2)]:
            raise TooFewGroups(
                f"protocol: leave-one-out needs two images or groups in each class, and "
                f"{first_few(lonely)} has one."
            )
        everyone = np.flatnonzero(next(self.training_masks(dataset)))
        return [Split(everyone, everyone, dataset.groups)]


class Retrieval(LeaveOneOut):
    """Image retrieval, in which each image is a query that searches the other images.

    The images of the query's own group, and any copies of it, are not searched.
    """

    task = "retrieval"
    k: int = Field(
        10,
        ge=1,
        le=MOST_RETRIEVED,
        description="The number of retrieved images at which precision and recall are measured.",
    )

    def splits(self, dataset: Dataset) -> list[Split]:
        """Return one split. An image with nothing to find is no query, but can still be found."""
        everyone = np.arange(len(dataset.samples))
        queries = everyone[_groups_in_each_class(dataset)[dataset.labels] > 1]
        if not len(queries):
            raise TooFewGroups("protocol: retrieval needs a class with two images or groups.")
        fewest = len(everyone) - np.bincount(dataset.groups)[dataset.groups[queries]].max()
        if self.k > fewest:
            raise UserError(
                f"protocol.k: is {self.k}, and some queries have only {fewest} images to search."
            )
        return [Split(everyone, queries, dataset.groups)]


def _groups_in_each_class(dataset: Dataset) -> Array:
    counts = class_counts(dataset.labels, dataset.groups).values()
    return np.bincount([label for held in counts for label in held])


class Groups(Protocol):
    """One split for each group, which by default is tested while the other groups train.

    The groups come from `dataset.group`, or from the group column of a label file.
    """

    each: Literal["test", "train"] = Field(
        "test",
        description=(
            "With test, each group in turn is tested and the others train. With train, "
            "each group in turn trains and the others are tested."
        ),
    )

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        groups = np.array([sample.group or "" for sample in dataset.samples])
        names = list(dict.fromkeys(groups.tolist()))
        if not 2 <= len(names) <= MAX_SPLITS:
            raise TooFewGroups(
                f"protocol: groups needs 2 to {MAX_SPLITS} groups, and the dataset has "
                f"{sum(map(bool, names))}. They come from dataset.group, or a group column."
            )
        return ((groups == name) == (self.each == "train") for name in names)


class Given(Protocol):
    """The split that comes with the dataset.

    It is read from train/ and test/ folders, from the split column of a label file, or from the
    lists of an Outex suite.
    """

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        if not dataset.samples[0].sides:
            raise UserError(
                "protocol: given needs train/ and test/ folders or a split column, "
                "and this dataset has neither."
            )
        for number in range(len(dataset.samples[0].sides)):
            yield np.array([sample.sides[number] == "train" for sample in dataset.samples])

    def unused(self, dataset: Dataset, number: int) -> Array:
        return np.array([sample.sides[number] in ("val", "none") for sample in dataset.samples])


class Strokes(Protocol):
    """Segmentation from a few brush strokes, with one split for each image.

    Random strokes are drawn inside each class of the image's annotation. The pixels under the
    strokes train, and all the labelled pixels of the same image are tested.
    """

    is_within_images = True
    task = "segmentation"
    count: int = Field(
        4, ge=1, le=1000, description="The number of strokes in each class of an image."
    )
    length: int = Field(80, ge=1, le=10_000, description="The length of each stroke, in pixels.")
    seed: Seed = 0

    def training_masks(self, dataset: Dataset) -> Iterator[Array]:
        for image, sample in enumerate(dataset.samples):
            if sample.annotation and len(sample.annotation.numbers or ()) > 1:
                yield np.arange(len(dataset.samples)) == image

    def splits(self, dataset: Dataset) -> list[Split]:
        """Return a split for each image that has two classes or more."""
        if len(dataset.samples) > MAX_SPLITS:
            raise UserError(f"protocol: strokes takes at most {MAX_SPLITS:,} images.")
        images = list(map(np.flatnonzero, self.training_masks(dataset)))
        if not images:
            raise UserError("protocol: strokes needs an image with two classes or more.")
        return [Split(image, image, draw_strokes=self.draw) for image in images]

    def draw(self, labels: Array, name: str) -> Array:
        """Draw the strokes of one image. They depend only on its labels, its name and the seed."""
        key = hashlib.sha256(f"{self.seed}:{name}".encode(errors="surrogateescape")).digest()
        random = np.random.RandomState(np.frombuffer(key, "<u4"))
        return draw_strokes(labels, self.count, self.length, random)
