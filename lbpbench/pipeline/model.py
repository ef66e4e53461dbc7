"""A trained pipeline that needs no dataset, as `lbpbench.load_model` returns it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from lbpbench.config.task_options import TaskOptions
from lbpbench.core.batches import batches_of
from lbpbench.core.legend import Legend
from lbpbench.descriptors.capabilities import local_features
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError, error_context
from lbpbench.images.image import Image
from lbpbench.images.steps import apply_steps
from lbpbench.images.tiles import find_tiling, split_at_tiling
from lbpbench.images.window_pooling import PartMapper, one_by_one
from lbpbench.pipeline.defect_maps import DefectMap
from lbpbench.pipeline.fitting import FittedPipeline
from lbpbench.pipeline.lazy_images import LazyImage, as_image_list, batches, cause_of, lazy_images
from lbpbench.pipeline.local_maps import Framed, defect_map, segmentation_map
from lbpbench.pipeline.maps import TILES_PER_BATCH, Map, can_tell_classes, map_image
from lbpbench.pipeline.masking import Masking

if TYPE_CHECKING:
    from lbpbench.tasks.base import Task


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one image. Fields that the model's task does not fill are None.

    Attributes
    ----------
    file : str
        The image as it was named, or an array's position in the list.
    label : str or None
        The class, or None if the image is unknown. An anomaly model says `normal` or `anomaly`.
    score : float or None
        The classifier's own score for the best class. Scores only rank the classes.
        In anomaly detection it is the image's score, on which the default threshold is 1.
    runner_up : str or None
        The second-best class.
    runner_up_score : float or None
        The classifier's score for the second-best class.
    probability : float or None
        The probability that `nearest` is right, if the image is of any known class.
    nearest : str or None
        The best class, even for an unknown image. If the model was trained for a `recall`, it is
        the best class on the image's side of the threshold.
    error : str or None
        Why the image could not be used. No other field but `file` is then filled.
    reason : str or None
        Why the image is unknown.
    value : float or None
        In regression, the predicted number.
    low, high : float or None
        The ends of the 95% prediction interval for `value`.
    shares : dict of str to float, or None
        In segmentation, each class's percentage of the area. `label` is the largest class.
    probabilities : dict of str to float, or None
        In classification, the probability of each class, if the image is of any known class. They
        sum to 1, and that of `nearest` is `probability` with more digits.

    Examples
    --------
    >>> found = Prediction("new/1.png", nearest="oak", reason="blank")
    >>> found.label or f"unknown ({found.reason})"
    'unknown (blank)'
    """

    file: str
    label: str | None = None
    score: float | None = None
    runner_up: str | None = None
    runner_up_score: float | None = None
    probability: float | None = None
    nearest: str | None = None
    error: str | None = None
    reason: str | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    shares: dict[str, float] | None = None
    # The last digits depend on the CPU and on the other images in a batch.
    probabilities: dict[str, float] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Training:
    """Where a model came from, and how it did on held-out images. A model's file has these keys."""

    dataset: str
    images: int
    date: str
    versions: dict[str, str]
    notes: list[str] = field(default_factory=list)
    accuracy: float | None = None  # In percent.
    interval: list[float] | None = None  # The 95% interval of the accuracy on new images.
    tile_accuracy: float | None = None
    r2: float | None = None
    mae: float | None = None
    iou: float | None = None
    auroc: float | None = None
    recall: float | None = None
    false_alarms: float | None = None
    fingerprint: str | None = None  # The dataset's, by which `show` knows the training images.


@dataclass(frozen=True, eq=False)
class Model:
    """A trained pipeline, as `train` and `load_model` return it.

    Attributes
    ----------
    classes : list of str
        The names of the classes. The list is empty if the task has no classes.
    training : Training
        The `dataset`, the number of `images`, the `date`, the library `versions`, any `notes`, and
        the figures on held-out images, such as `accuracy` and its `interval`.
    tile : int
        The side of a map's tiles in pixels, or 0 if the model has learnt no tiles.

    Examples
    --------
    >>> import lbpbench
    >>> from skimage import data
    >>> config = {"dataset": "demo", "descriptor": "clbp", "classifier": "lrc"}
    >>> model = lbpbench.train(config, "demo.model", tile=0)
    >>> model.classes
    ['brick', 'grass', 'gravel']
    >>> model.predict(data.brick()[:56, :56])[0].nearest
    'brick'
    """

    task: "Task" = field(repr=False)
    classes: list[str]
    fitted: FittedPipeline = field(repr=False)
    masking: Masking = field(repr=False)
    training: Training
    tile: int = 0
    fitted_to_tiles: FittedPipeline | None = field(default=None, repr=False)
    # Models of format 1 learnt from images whose white was that of their data type.
    uses_declared_depth: bool = field(default=True, repr=False)
    legend: Legend | None = field(default=None, repr=False)

    @property
    def takes_volumes(self) -> bool:
        """Whether the model's inputs are videos and stacks, instead of single pictures."""
        return self.fitted.pipeline.descriptor.takes_volumes

    @property
    def finds_defects(self) -> bool:
        """Whether the model's maps are heat maps of defects, instead of maps of classes."""
        return self.task.reads_windows and not self.legend

    def predict(self, images: Any, reject: float | None = None) -> list[Prediction]:
        """Predict the target of each image, on one core.

        Parameters
        ----------
        images : array, Pillow image, path, or a list of these
            The images. A folder stands for the photos in it. To give an array a mask, pass a NumPy
            masked array, whose mask is true outside.
        reject : float, optional
            A classifier's target false-rejection rate, in percent. The default is 2, and 0 gives
            every image a label. For an anomaly model, it is the target rate of false alarms, and
            must be above 0.

        Returns
        -------
        list of Prediction
            One for each image in order, or one for each tile if the model's steps cut tiles. An
            image that cannot be used has an `error`, and nothing is raised for it.
        """
        model, volumes = self.with_reject(reject), self.takes_volumes
        found = lazy_images(as_image_list(images, volumes), self.masking, volumes)
        return [row for batch in batches(found) for row in predict_batch(model, batch)]

    def map(
        self, image: Any, reject: float | None = None, probabilities: bool = False
    ) -> Map | DefectMap:
        """Find where each class or each defect lies in one image. A classifier maps by tiles.

        Parameters
        ----------
        image : array, Pillow image or path
            The image.
        reject : float, optional
            The target false-rejection rate for tiles or, for an anomaly model, the target rate of
            false alarms. It is in percent, and the default is 2.
        probabilities : bool, default False
            Whether a segmentation's map should also have the `probabilities` of every class.

        Returns
        -------
        Map or DefectMap
            The class of each pixel in `labels`, and each class's part of the area in `shares`. An
            anomaly model gives the `heat`, the `mask` and the `defects` instead.
        """
        found = lazy_images([image], self.masking)
        if len(found) != 1:
            raise UserError("map takes one image.")
        check_mapping(model := self.with_reject(reject), probabilities)
        with error_context(found[0].name):
            return map_new_image(model, found[0], probabilities)[1]

    def with_reject(self, reject: float | None) -> "Model":
        """Return the same model with another target false-rejection rate.

        Parameters
        ----------
        reject : float or None
            The rate in percent, from 0 to 50. None leaves the model as it is.

        Returns
        -------
        Model
            A model that shares everything that this one has learnt.
        """
        if reject is None:
            return self
        pipeline = self.fitted.pipeline
        learner = self.task.model_learner(
            pipeline.descriptor, pipeline.learner.base, TaskOptions(reject)
        )
        tiles = self.fitted_to_tiles and self.fitted_to_tiles.with_learner(learner)
        return replace(self, fitted=self.fitted.with_learner(learner), fitted_to_tiles=tiles)


def predict_batch(model: Model, batch: Sequence[LazyImage]) -> list[Prediction]:
    """Return the rows for a few new images, with an `error` for each that cannot be used."""
    return [row for images in _prepared_batches(model, batch) for row in _rows(model, images)]


def prepare(model: Model, image: LazyImage) -> list[LazyImage]:
    """Return a new image as the model's steps leave it, or its tiles if a step cuts any."""
    return model.fitted.pipeline.prepare(_as_in_training(model, image))


def _prepared_batches(model: Model, batch: Sequence[LazyImage]) -> Iterator[list[LazyImage]]:
    """Yield the prepared images. A photo's tiles come by themselves, so one photo is held."""
    pipeline = model.fitted.pipeline
    prepared = (prepare(model, image) for image in batch)
    if not find_tiling(pipeline.steps):
        yield [image for [image] in prepared]
        return
    for tiles in prepared:
        yield from batches_of(tiles, TILES_PER_BATCH)


def _rows(model: Model, images: Sequence[LazyImage]) -> Iterator[Prediction]:
    predictions, errors = model.fitted.predict_each(images)
    answers = (model.task.answer(predictions, k, model.classes) for k in range(len(predictions)))
    for position, image in enumerate(images):
        if position in errors:
            yield Prediction(image.name, error=cause_of(errors[position]))
        else:
            yield Prediction(image.name, **next(answers))


def _as_in_training(model: Model, image: LazyImage) -> LazyImage:
    if model.uses_declared_depth:
        return image
    return LazyImage(image.name, partial(_without_declared_depth, image))


def open_prepared(model: Model, image: LazyImage) -> Image:
    """Decode a new image, and apply the model's steps to the whole of it."""
    return apply_steps(model.fitted.pipeline.steps, _as_in_training(model, image).open())


def map_new_image(
    model: Model, image: LazyImage, probabilities: bool, each: PartMapper = one_by_one
) -> tuple[Image, Map | DefectMap]:
    """Return the picture on which an image's map lies, and the map. Call `check_mapping` first."""
    if model.fitted_to_tiles:
        prepared = open_prepared(model, image)
        return prepared, map_image(model.fitted_to_tiles, prepared, model.tile, model.classes, each)
    fitted, framed = model.fitted, Framed.of(image.open(), model.fitted.pipeline.steps)
    descriptor, work = fitted.pipeline.descriptor, SharedWork(framed.prepared)
    features = local_features(descriptor, work, fitted.descriptor_state)
    features.each = each
    if model.legend:
        return framed.shown, segmentation_map(fitted, framed, model.legend, probabilities, features)
    return framed.shown, defect_map(fitted, framed, features)


def check_mapping(model: Model, probabilities: bool = False) -> None:
    """Refuse a model that cannot make maps, or maps with probabilities, and say why."""
    if not model.task.can_map:
        raise UserError(f"This model is for {model.task.name}, which has no maps.")
    if model.takes_volumes:
        raise UserError("This model is for videos and volumes, which have no maps.")
    if split_at_tiling(model.fitted.pipeline.steps)[1]:
        raise UserError("This model prepares each tile on its own, and so cannot map.")
    if probabilities and not model.legend:
        raise UserError("Only the maps of a segmentation have probabilities.")
    if model.task.reads_windows:
        return
    if not can_tell_classes(model.training.tile_accuracy, len(model.classes)):
        raise UserError(
            f"This model cannot map. In validation only {model.training.tile_accuracy:.1f}% of "
            f"its {model.tile}-pixel tiles got their image's class, so a tile does not show "
            "the class, as with a small defect. A larger --tile may help."
        )
    if not model.fitted_to_tiles:
        raise UserError("This model has learnt no tiles, and so cannot map. Train with --tile.")


def _without_declared_depth(image: LazyImage) -> Image:
    return replace(image.open(), level_of_white=None)
