"""`lbpbench segment`: label every pixel of one image from a few painted strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lbpbench.config.cells import Cell
from lbpbench.config.experiment import load
from lbpbench.config.grid import parse_override
from lbpbench.core.dataset import MaskRule
from lbpbench.core.features import Features
from lbpbench.core.legend import TRANSPARENT, Legend
from lbpbench.descriptors.capabilities import local_features
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError, first_few, suggestion
from lbpbench.images.annotations import Marks, read_marks, with_labels
from lbpbench.images.image import Image
from lbpbench.images.inputs import as_decoded, image_of, naming_file, with_mask
from lbpbench.images.legends import legend_of, unlabelled_values
from lbpbench.images.tiles import find_tiling
from lbpbench.learners.base import Examples
from lbpbench.learners.segmentation.segmenter import describe_fit
from lbpbench.pipeline.fitting import FittedPipeline, Pipeline
from lbpbench.pipeline.image_sets import ImagesInMemory
from lbpbench.pipeline.lazy_images import LazyImage
from lbpbench.pipeline.local_maps import Framed, segmentation_map
from lbpbench.pipeline.maps import Map
from lbpbench.runner.workspace import Workspace

SETTINGS = (
    "descriptor",
    "classifier",
    "window",
    "prepare",
    "dataset.prepare",
    "dataset.mask_values",
    "dataset.mask_orientation",
)


@dataclass(frozen=True)
class Segmented:
    """The outcome of `segment_image`: the map, the picture that it lies on, and the fit."""

    map: Map
    image: Image
    fitted: FittedPipeline

    @property
    def summary(self) -> list[str]:
        """The lines that name the windows and give the accuracy on held-out strokes."""
        return list(describe_fit(self.fitted.learner_state))


def method_of(settings: dict[str, Any], overrides: Sequence[str] = ()) -> Cell:
    """Build the method from a config's keys and from `KEY=VALUE` settings."""
    for override in overrides:
        key = parse_override(override)[0].replace("-", "_")
        if key not in SETTINGS and key.partition(".")[0] not in SETTINGS:
            raise UserError(f"--set {override}: segment takes only {', '.join(SETTINGS)}.")
    others, dataset = dict(settings), {"path": "."}
    for key in settings:
        if f"dataset.{key}" in SETTINGS and key not in SETTINGS:
            dataset[key] = others.pop(key)
        elif key not in SETTINGS:
            names = list(dict.fromkeys(name.removeprefix("dataset.") for name in SETTINGS))
            raise UserError(f"segment has no setting '{key}'. {suggestion(key, names)}")
    config = {"task": "segmentation", "dataset": dataset} | others
    [cell] = load(config, overrides).cells
    if cell.methods[1:] or find_tiling(cell.source.prepare):
        raise UserError(
            "segment takes one method and the whole image, so it cannot use choose or tiles."
        )
    return cell


def segment_image(
    image: Any,
    strokes: Any,
    mask: Any,
    unlabelled: Any,
    cell: Cell,
    workspace: Workspace,
    keeps_probabilities: bool,
) -> Segmented:
    """Fit the cell's method to the strokes of an image, and apply it to that image.

    The image, the strokes and any mask are paths, arrays or Pillow images. `unlabelled` is the
    strokes' value for unpainted pixels, or None for 0 or transparent.
    """
    [method] = cell.methods
    learner = cell.task.model_learner(method.descriptor, method.learner, cell.options)
    workspace.fetch_files([method.descriptor])
    photo, legend = _read(image, strokes, mask, unlabelled, cell.source.mask_rule)
    pipeline = Pipeline((), method.descriptor, learner)
    with naming_file(image):
        framed = Framed.of(photo, cell.source.prepare)
        framed = framed._replace(prepared=_with_thin_strokes(framed.prepared, photo))
        labels = framed.prepared.labels_inside
        if lost := [name for k, name in enumerate(legend.names, 1) if not (labels == k).any()]:
            raise UserError(
                f"has no stroke of {first_few(lost)} left inside its mask and its steps"
            )
        state = ImagesInMemory([LazyImage("", lambda: framed.prepared)]).learn(method.descriptor)
        features = local_features(method.descriptor, SharedWork(framed.prepared), state)
        features.each, features.kept_grids = workspace.part_mapper(), []
        one = np.ones(1, int)
        fitted = pipeline.fit_learner(
            Examples(Features({}, one, local=[("", lambda: features)]), one, one), state
        )
        found = segmentation_map(fitted, framed, legend, keeps_probabilities, features)
        features.kept_grids = None  # A grid refers to its features, so neither would be freed.
    return Segmented(found, framed.shown, fitted)


def _with_thin_strokes(prepared: Image, photo: Image) -> Image:
    """Put back each stroke of the photo that fell between the pixels of a reduced image."""
    from scipy import ndimage

    assert photo.labels is not None and prepared.labels is not None
    if not prepared.placement or prepared.shape == photo.shape:
        return prepared
    labels, kept = prepared.labels.copy(), prepared.placement.restored(prepared.labels, 0)
    for label, box in enumerate(ndimage.find_objects(photo.labels), 1):
        strokes, _ = ndimage.label(photo.labels[box] == label, np.ones((3, 3)))
        rows, columns = np.nonzero(~np.isin(strokes, np.append(strokes[kept[box] == label], 0)))
        lost = prepared.placement.located(
            (rows + box[0].start, columns + box[1].start), labels.shape
        )
        labels[lost] = np.where(labels[lost], labels[lost], label)
    return replace(prepared, labels=labels)


def _read(
    image: Any, strokes: Any, mask: Any, unlabelled: Any, rule: MaskRule
) -> tuple[Image, Legend]:
    """Return the image with its mask and with the strokes as its labels, and their legend."""
    with naming_file(strokes, "strokes"):
        marks = read_marks(strokes)
        blank = _unpainted(marks) if unlabelled is None else unlabelled_values(unlabelled)
        legend = legend_of(marks.names, blank, marks.palette)
        labels = marks.labels({name: k for k, name in enumerate(legend.names, 1)})
        is_turned = marks.is_turned
    del marks  # A large image needs the memory.
    decoded = as_decoded(image)
    with naming_file(mask, "mask"):
        photo = (
            image_of(decoded)
            if mask is None
            else with_mask(decoded, as_decoded(mask, bool(rule.values)), rule)
        )
    with naming_file(strokes, "strokes"):
        return with_labels(photo, decoded, labels, is_turned, rule.orientation), legend


def _unpainted(marks: Marks) -> tuple[str, ...]:
    """Return the value of the unpainted pixels. Raise an error if another value is commoner."""
    commonest = marks.names[marks.counts.argmax()]
    blank = TRANSPARENT if TRANSPARENT in marks.names else "0"
    if commonest != blank:
        raise UserError(
            f"is mostly {commonest}, and unpainted pixels are expected to be 0 or transparent. Say "
            f"which value is unpainted, as in --unlabelled '{commonest}', or --unlabelled none"
        )
    return () if blank == TRANSPARENT else (blank,)
