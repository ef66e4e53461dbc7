"""Mapping where each class lies in an image, with a classifier that was fitted to tiles.

Each tile is described as an image of its own. A code such as CLBP's compares with the means of the
whole image, and in a mixed image those means belong to no class.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.core.dataset import Dataset, Input
from lbpbench.core.features import Features, State
from lbpbench.core.legend import Legend
from lbpbench.core.predictions import Predictions
from lbpbench.core.progress import progress
from lbpbench.descriptors.base import Descriptor
from lbpbench.errors import UserError
from lbpbench.images import masks
from lbpbench.images.exposure import spread_indices
from lbpbench.images.image import Image
from lbpbench.images.inputs import open_input
from lbpbench.images.tiles import Box, Position, TileGrid, crop_to
from lbpbench.images.window_pooling import PartMapper, one_by_one
from lbpbench.images.windows import dilated
from lbpbench.learners.appearance import AppearanceReason
from lbpbench.learners.base import Examples
from lbpbench.learners.calibration import softmax
from lbpbench.parallel.workers import Workers
from lbpbench.pipeline.fitting import FittedPipeline
from lbpbench.pipeline.image_sets import describe_each
from lbpbench.pipeline.lazy_images import LazyImage, cause_of

DEFAULT_TILE = 64
TILES_PER_CLASS = 100  # At most this many tiles of each class train.
TILES_PER_BATCH = 64
OUTSIDE = -1
NEIGHBOUR_LOG_ODDS = 2  # What a neighbour that is sure of a class adds to that class's log odds.


@dataclass(frozen=True, eq=False)
class Map:
    """Where each class lies in an image.

    Attributes
    ----------
    labels : ndarray of shape (rows, columns)
        Each pixel's class, numbered from 1. It is 0 if unknown, and -1 outside the mask.
    classes : list of str
        The names of the classes, in the order of their numbers.
    legend : Legend or None
        In segmentation, the values or colours that the annotations gave the classes.
    levels : list of ndarray, or None
        Each class's probability from 0 to 255, if that was asked for.
    """

    labels: Array
    classes: list[str]
    legend: Legend | None = None
    levels: list[Array] | None = None

    @property
    def probabilities(self) -> Array | None:
        """The `levels` as an array (rows, columns, classes) that sums to 1 inside the mask."""
        if self.levels is None:
            return None
        stacked = np.stack(self.levels, axis=2, dtype=np.float32)
        return np.asarray(stacked / stacked.sum(axis=2, keepdims=True).clip(1))

    @cached_property
    def shares(self) -> dict[str | None, float]:
        """Each class's percentage of the area inside the mask, largest first. None is unknown."""
        names = [None, *self.classes]
        counts = sum(np.bincount(row[row >= 0], minlength=len(names)) for row in self.labels)
        shares = 100 * np.asarray(counts) / np.sum(counts)
        return {names[k]: float(shares[k]) for k in np.argsort(-shares, kind="stable") if shares[k]}


def can_tell_classes(accuracy: float | None, classes: int) -> bool:
    """Say whether a validated accuracy of tiles, in percent, is halfway from chance to 100."""
    return accuracy is None or accuracy >= (100 + 100 / classes) / 2


def map_image(
    classifier: FittedPipeline,
    image: Image,
    side: int,
    classes: list[str],
    each: PartMapper = one_by_one,
) -> Map:
    """Classify the tiles of a prepared image, and let neighbouring tiles settle doubtful ones."""
    grid = TileGrid.covering(image.shape, side)
    boxes = list(grid.boxes(image.mask).items())
    batches = [dict(batch) for batch in batches_of(boxes, TILES_PER_BATCH)]
    is_tried, is_described, is_known, looks_wrong = np.zeros((4, *grid.shape), bool)
    log_odds, causes = np.zeros((*grid.shape, len(classes)), np.float32), list[str]()
    for positions, found, failures in each(
        partial(_classify_tiles, classifier, image), batches, "Mapping"
    ):
        causes += failures
        if positions:
            at = tuple(np.transpose(positions))
            is_described[at], is_known[at] = True, found.unknown == ""
            looks_wrong[at] = np.isin(found.unknown, list(map(str, AppearanceReason)))
            # Without probabilities, a tile's best class stands whatever its neighbours say.
            is_calibrated = found.probabilities is not None
            log_odds[at] = (
                found.logits if is_calibrated else 1e3 * np.eye(len(classes))[found.values]
            )
    if not is_described.any():
        raise UserError(causes[0] if causes else "has no tile that is half inside its mask")
    labels = keep_known(smooth_labels(log_odds, is_described), is_known, looks_wrong)
    is_tried[tuple(np.transpose([position for position, _ in boxes]))] = True
    labels = masks.filled(labels, is_tried)  # Tiles mostly outside the mask copy the nearest.
    pixels = grid.to_pixels(labels.astype(np.int16 if len(classes) < 2**15 else np.int32))
    if image.mask is not None:
        pixels[~image.mask] = OUTSIDE
    return Map(pixels, classes)


def smooth_labels(log_odds: Array, is_described: Array) -> Array:
    """Return each tile's class number from 1, by the mean field of a Potts model."""

    def beliefs_from(odds: Array) -> Array:
        return np.asarray(is_described[:, :, None] * softmax(odds))

    beliefs = beliefs_from(log_odds)
    for _ in range(6):
        around = np.pad(beliefs, ((1, 1), (1, 1), (0, 0)))
        votes = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
        beliefs = (beliefs + beliefs_from(log_odds + NEIGHBOUR_LOG_ODDS * votes)) / 2
    return np.where(is_described, beliefs.argmax(axis=2) + 1, 0)


def keep_known(nearest: Array, is_known: Array, looks_wrong: Array) -> Array:
    """Set the class number of each unknown tile to 0, unless the tile lies on a boundary.

    A tile on a boundary is like neither side. An unknown tile therefore keeps its nearest class if
    it touches known tiles of that class and of another, unless its appearance rules that out.
    """
    touches_own, classes_touched = np.zeros(is_known.shape, bool), np.zeros(is_known.shape, int)
    for number in np.unique(nearest[is_known]):
        touches = dilated(is_known & (nearest == number), 1)
        touches_own |= touches & (nearest == number)
        classes_touched += touches
    return np.where(is_known | (touches_own & (classes_touched > 1) & ~looks_wrong), nearest, 0)


def tile_examples(
    dataset: Dataset, descriptor: Descriptor, state: State, side: int, workers: Workers
) -> Examples | None:
    """Describe a sample of each class's tiles, which keep their image's class and group."""
    counts = {}
    for label in range(len(dataset.classes)):
        own = np.flatnonzero(dataset.labels == label)
        for image in own[np.arange(TILES_PER_CLASS) * len(own) // TILES_PER_CLASS].tolist():
            counts[image] = max(TILES_PER_CLASS // len(own), 1)
    images, found = list(counts), dict[int, list[Features]]()
    calls = [(descriptor, state, dataset.samples[i].input, side, counts[i], i) for i in images]
    with progress("Cutting tiles", len(calls), "image") as advance:
        for k, described in workers.map(_sample_tiles, calls, [descriptor]):
            found[images[k]] = described
            advance(1)
    if not (tiles := [tile for image in images for tile in found[image]]):
        return None
    sources = np.array([image for image in images for _ in found[image]])
    columns = dataset.labels, dataset.groups, dataset.duplicate_groups
    return Examples(Features.concatenate(tiles), *(column[sources] for column in columns))


def _sample_tiles(
    descriptor: Descriptor, state: State, given: Input, side: int, count: int, offset: int
) -> list[Features]:
    """Describe up to `count` tiles of one image. Another `offset` takes them from other places."""
    image = open_input(given)
    boxes = list(TileGrid.covering(image.shape, side).boxes(image.mask).values())
    order = (
        dict.fromkeys((spread_indices(4 * count, len(boxes)) + offset).tolist()) if boxes else {}
    )
    tiles = _tiles(image, (boxes[k % len(boxes)] for k in list(order)[:count]))
    described = describe_each(descriptor, state, tiles, with_exposures=True)
    return [features for features in described if isinstance(features, Features)]


def _classify_tiles(
    classifier: FittedPipeline, image: Image, boxes: dict[Position, Box]
) -> tuple[list[Position], Predictions, list[str]]:
    """Return the tiles that could be classified, their predictions, and why the others failed."""
    found, errors = classifier.predict_each(_tiles(image, boxes.values()))
    positions = [position for k, position in enumerate(boxes) if k not in errors]
    return positions, found, list(map(cause_of, errors.values()))


def _tiles(image: Image, boxes: Iterable[Box]) -> list[LazyImage]:
    return [LazyImage("", partial(crop_to(image.shape, box).apply, image)) for box in boxes]
