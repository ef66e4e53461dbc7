"""The fields of each kind of stored file. A field with a default is absent from older files."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import Target, name_with_tile
from lbpbench.core.legend import Legend


class Record:
    """The base class of the records, each of which is stored as one JSON object."""

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """Build the record, and ignore any field that a later release added to the same format."""
        known = {each.name for each in fields(cls)}  # type: ignore[arg-type]
        return cls(**{name: value for name, value in stored.items() if name in known})


@dataclass(frozen=True)
class DataRecord(Record):
    """The images of a dataset, their targets, and the splits that a protocol made of them."""

    dataset: str
    task: str
    fingerprint: str  # A digest of the images and their targets.
    notes: list[str]
    classes: list[str]
    files: list[str]
    labels: list[Any]  # Each image's class number or, if there are no classes, its target.
    groups: list[str | None]  # The group that the user named for each image.
    digests: list[str]
    protocol: dict[str, Any]
    splits: list[dict[str, list[int]]]  # The images' numbers, under `train` and `test`.
    units: list[int] | None = None  # The first image of each image's group or set of duplicates.
    masks: list[str | None] | None = None  # The digest of each image's mask.
    prepare: list[dict[str, Any]] = field(default_factory=list)
    tiles: list[list[int]] | None = None  # Each tile's row and column in its file.
    annotations: list[list[str] | None] | None = None  # Each annotation's path and digest.
    legend: dict[str, Any] | None = None  # The fields of a `Legend`.
    normal: list[str] | None = None  # In classification, the classes of good images.

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """Build the record. Formats 1 and 2 store no task, so it is inferred from the protocol."""
        is_retrieval = stored["protocol"]["name"] == "retrieval"
        return super().of({"task": "retrieval" if is_retrieval else "classification"} | stored)

    def title(self, image: int) -> str:
        """Return an image's file, followed by its position if the image is a tile."""
        return name_with_tile(self.files[image], self.tiles[image] if self.tiles else None)

    def target(self, image: int) -> Target:
        """Return the name of an image's class, its annotation, or its target."""
        if self.legend and self.annotations:
            return (self.annotations[image] or [""])[0]
        target: Target = self.classes[self.labels[image]] if self.classes else self.labels[image]
        return target

    @property
    def pixel_classes(self) -> Legend:
        """The classes that the annotations mark."""
        assert self.legend
        return Legend.of(self.legend)

    @property
    def group_numbers(self) -> Array:
        """The group of each image. If no groups are stored, each image is a group of its own."""
        return np.array(self.units or range(len(self.labels)))

    @property
    def tested_groups(self) -> Array:
        """The group of each test image, for one split after another."""
        return np.asarray(self.group_numbers[np.concatenate([s["test"] for s in self.splits])])

    @property
    def is_within_images(self) -> bool:
        """Whether each split trains and tests inside one image."""
        return bool(self.protocol["name"] == "strokes")

    @property
    def leaves_out(self) -> bool:
        """Whether the one split stands for many rounds, in each of which one group is left out."""
        return self.protocol["name"] in ("leave-one-out", "retrieval")


@dataclass(frozen=True)
class CellRecord(Record):
    """One method's predictions for every split, with the versions and code that made them."""

    data: str
    methods: list[dict[str, Any]]
    versions: dict[str, str]
    length: int
    milliseconds: float
    neighbourhoods: list[Any]
    choices: list[dict[str, Any]]
    predictions: list[list[Any]]
    unused: list[str] = field(default_factory=list)  # Ignored traits, such as colour.
    painted: list[int] = field(default_factory=list)  # The images with areas that were left out.
    probabilities: list[list[float] | None] = field(default_factory=list)
    details: dict[str, list[Any]] = field(default_factory=dict)  # More fields of `Predictions`.
    degrade: list[dict[str, Any]] = field(default_factory=list)
    retrieval: dict[str, list[float]] | None = None
    date: str = ""  # When the cell was computed.
    code: dict[str, str] = field(default_factory=dict)  # A digest of each piece of code or file.
    previews: list[dict[str, Any]] = field(default_factory=list)  # See `results.previews`.
    pixel_curves: list[dict[str, Any]] = field(default_factory=list)  # The pixels' ROC curves.


@dataclass(frozen=True)
class ManifestEntry(Record):
    """A cell's place in a run: the names of its files, and its value on each axis."""

    cell: str
    data: str
    names: dict[str, str]
    whole_names: dict[str, str]
    unaffected: list[str]
    published: str | None
    quoted: dict[str, str] = field(default_factory=dict)  # Other papers' scores on the same data.
    reused: bool = False
    source: str = ""  # The dataset's registered name, which is `own` for the user's images.


@dataclass(frozen=True)
class PlannedCell(Record):
    """What a config says about a cell, which is enough to tell whether a table shows the cell."""

    position: int  # The cell's index among all the cells of the config.
    names: dict[str, str]
    unaffected: list[str]
    task: str
    is_degraded: bool


@dataclass(frozen=True)
class Manifest(Record):
    """The record of one run of a config, which lists the run's cells."""

    date: str
    name: str
    origin: str
    version: str
    title: str
    config: Any
    overrides: list[str]
    plugins: list[str]
    axes: list[str]
    labels: dict[str, str]
    citation: str
    roots: dict[str, str]
    cells: list[ManifestEntry]
    lists: dict[str, str] = field(default_factory=dict)  # Each label file, with its digest.
    latex: dict[str, str] = field(default_factory=dict)
    quoted: dict[str, dict[str, str]] = field(default_factory=dict)  # Each row's source and metric.
    folders: dict[str, str] = field(default_factory=dict)  # The `results` and the `shell` folder.
    partial_axes: list[str] = field(default_factory=list)  # Some of the grid's methods lack these.
    omitted: list[PlannedCell] = field(default_factory=list)  # The cells that were not computed.
    plugin_citations: dict[str, str] = field(default_factory=dict)  # By `kind name`.

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        cells = list(map(ManifestEntry.of, stored["cells"]))
        omitted = list(map(PlannedCell.of, stored.get("omitted", [])))
        return super().of(stored | {"cells": cells, "omitted": omitted})

    @property
    def positions(self) -> list[int]:
        """The index of each of `cells` among all the cells of the config."""
        absent = {cell.position for cell in self.omitted}
        return [k for k in range(len(self.cells) + len(absent)) if k not in absent]
