"""`lbpbench predict`: apply a model, or a config that is trained first, to new images."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbpbench.config.task_options import TaskOptions
from lbpbench.core.directories import PathLike
from lbpbench.core.files import is_model
from lbpbench.core.predictions import NOTE
from lbpbench.datasets.base import Source
from lbpbench.datasets.masks import checked_template
from lbpbench.errors import UserError
from lbpbench.pipeline.defect_maps import DefectMap
from lbpbench.pipeline.lazy_images import LazyImage, batches, cause_of, lazy_images
from lbpbench.pipeline.masking import Masking
from lbpbench.pipeline.model import Model, Prediction, check_mapping, map_new_image, predict_batch
from lbpbench.pipeline.saving import load_model
from lbpbench.runner.workspace import Workspace

if TYPE_CHECKING:
    from lbpbench.config.experiment import Experiment
    from lbpbench.report.map_files import Finding, Share


def obtain_model(
    source: PathLike | Mapping[str, Any],
    overrides: Sequence[str],
    load_config: Callable[[], "Experiment"],
    workspace: Workspace,
    reject: float | None = None,
    tile: int | None = 0,
    probabilities: bool = False,
) -> Model:
    """Load the model that `source` names, or train one if `source` is a config.

    Parameters
    ----------
    source : path-like or mapping
        A model file or a config.
    overrides : sequence of str
        The `KEY=VALUE` settings to apply to a saved model. Only the mask settings are allowed.
    load_config : callable
        A function that loads `source`, with the overrides. It is called only for a config.
    workspace : Workspace
        The cache and the workers.
    reject : float, optional
        The target false-rejection rate, in percent. The default is the model's own rate.
    tile : int or None, default 0
        The side of a map's tiles in pixels. With 0, no map is wanted. None selects the saved
        model's side, or the default side for a config.
    probabilities : bool, default False
        Whether to refuse a model that cannot give each class's probability.

    Returns
    -------
    Model
        The model, ready to predict.
    """
    if not isinstance(source, Mapping) and _names_a_model(source):
        model = load_model(source, workspace.may_download)
        for override in overrides:
            model = replace(model, masking=_overridden(model.masking, override))
    else:
        from lbpbench.workflows.train import train_unsaved

        experiment = load_config()
        method, task = experiment.cells[0].methods[0], experiment.cells[0].task
        # Refuse a wrong option before the training.
        task.model_learner(method.descriptor, method.learner, TaskOptions(reject))
        if probabilities and tile == 0:
            task.check_probabilities()
        model = train_unsaved(experiment, workspace, tile)
    if tile != 0:
        check_mapping(model, probabilities)  # Refuse before any image is read.
    elif probabilities:
        model.task.check_probabilities(model)
    if tile and model.task.reads_windows:
        raise UserError(f"--tile: the task {model.task.name} makes no maps from tiles.")
    if tile and tile != model.tile:
        raise UserError(
            f"--tile: {source} learnt tiles of {model.tile}. Train it with --tile {tile}."
        )
    model = model.with_reject(reject)
    if reject is not None and (note := model.fitted.choices.get(NOTE)):
        logging.getLogger("lbpbench").warning("%s.", note)
    return model


def new_images(model: Model, deliveries: Iterable[Iterable[Any]]) -> Iterator[list[LazyImage]]:
    """Return an iterator over the images of each delivery, without reading their pixels.

    A delivery is a list of inputs that arrived together, such as paths from a pipe. A warning is
    logged if the training images had masks and the new images have none.
    """
    warn_of_missing_masks(model, "Set dataset.mask.")
    return (lazy_images(inputs, model.masking, model.takes_volumes) for inputs in deliveries)


def warn_of_missing_masks(model: Model, remedy: str) -> None:
    """Log a warning if the training images had masks, and the model cannot find a new image's."""
    if model.masking.used and not model.masking.template:
        message = "The training images have masks, but the new images have none. %s"
        logging.getLogger("lbpbench").warning(message, remedy)


def predict_images(
    model: Model, deliveries: Iterable[list[LazyImage]], workspace: Workspace
) -> Iterator[list[Prediction]]:
    """Yield the predictions in order, a few at a time. No feature is cached."""
    work = (batch for images in deliveries for batch in batches(images))
    uses = [model.fitted.pipeline.descriptor]
    return workspace.workers.stream(partial(predict_batch, model), work, uses)


def map_images(
    model: Model,
    deliveries: Iterable[list[LazyImage]],
    folder: Path,
    workspace: Workspace,
    probabilities: bool = False,
) -> Iterator[Sequence["Share | Finding"]]:
    """Map each image, write its map to the folder, and yield its table rows.

    The model must have passed `check_mapping`, as one from `obtain_model` has.
    """
    from lbpbench.report.map_files import Finding, Share, write_defect_map, write_map

    each = workspace.part_mapper(
        [] if model.task.reads_windows else [model.fitted.pipeline.descriptor]
    )
    for image in (image for images in deliveries for image in images):
        try:
            shown, found = map_new_image(model, image, probabilities, each)
        except (UserError, MemoryError) as error:
            row = Finding if model.finds_defects else Share
            yield [row(image.name, error=cause_of(error))]
            continue
        if isinstance(found, DefectMap):
            yield write_defect_map(image.name, shown, found, folder)
        else:
            yield write_map(image.name, shown, found, folder)


def _names_a_model(source: PathLike) -> bool:
    """Say whether the source is a model file, or a missing file whose name ends in `.model`."""
    path = Path(source).expanduser()
    return is_model(path) or (path.suffix.lower() == ".model" and not path.exists())


def _overridden(masking: Masking, override: str) -> Masking:
    """Return the masking with one `--set` override applied.

    A template that the user names here is allowed to lead to the mask of a training image.
    """
    from lbpbench.config.grid import parse_override  # It imports YAML, which is slow to load.

    key, value = parse_override(override)
    kind, _, name = key.replace("-", "_").partition(".")
    if kind != "dataset" or name not in ("mask", "mask_values", "mask_orientation"):
        raise UserError(
            f"--set {override}: the model is already trained, so only dataset.mask, "
            "dataset.mask_values and dataset.mask_orientation can be set."
        )
    if name == "mask":
        return Masking(checked_template(value) if value else None, masking.rule, masking.used)
    if name == "mask_values" and masking.fixed is not None:
        raise UserError(
            f"--set {override}: this model holds its mask. Set dataset.mask too, first."
        )
    settings = {"mask_values": masking.rule.values, "mask_orientation": masking.rule.orientation}
    settings = {key: each for key, each in (settings | {name: value}).items() if each}
    rule = Source.build({"name": "own", "path": "."} | settings).mask_rule
    return replace(masking, rule=rule._replace(revision=masking.rule.revision))
