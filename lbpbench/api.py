"""The Python functions that run configs, read results and describe single images."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lbpbench.config.experiment import load
from lbpbench.config.plugins import refresh_fingerprints
from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.directories import Directories, PathLike
from lbpbench.core.features import Features
from lbpbench.core.files import is_model
from lbpbench.descriptors.base import CodeMap, Descriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError
from lbpbench.images.inputs import as_image, naming_file
from lbpbench.report.options import Options
from lbpbench.report.tables.render import render
from lbpbench.results.finding import find_run
from lbpbench.results.runs import Run
from lbpbench.runner.workspace import Workspace
from lbpbench.workflows.run import run_experiment

if TYPE_CHECKING:
    from lbpbench.pipeline.model import Model, Prediction

Config = PathLike | Mapping[str, Any]


def run(
    config: Config,
    *,
    overrides: Sequence[str] = (),
    data_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    results_dir: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
) -> Run:
    """Test every cell of a config on its splits, and store the results.

    Parameters
    ----------
    config : str, path or dict
        A YAML file, a folder of images, a label file, the name of a shipped config, or a dict with
        a config's keys.
    overrides : sequence of str, optional
        Settings such as ``"protocol.seed=3"``, as ``--set`` takes them.
    data_dir, cache_dir, results_dir : str or path, optional
        Where the named datasets, the cache and the results are. The defaults are those of the
        command line.
    jobs : int, optional
        The number of workers. The default is the number of available cores.
    scheduler : str, optional
        The address of a Dask scheduler whose workers should do the work.
    fresh : bool, default False
        Whether to compute everything again, without cached features or stored results.

    Returns
    -------
    Run
        The stored run, whose `results` are in the order of the grid.

    Examples
    --------
    >>> import lbpbench
    >>> config = {"dataset": "demo", "descriptor": "lbp-riu2", "classifier": "lrc"}
    >>> [result] = lbpbench.run(config, overrides=["protocol.repeats=2"]).results
    >>> len(result.accuracies)
    2
    """
    experiment = load(config, _as_list(overrides))
    directories = Directories.resolve(data_dir, cache_dir, results_dir)
    with Workspace(directories, jobs, scheduler, is_fresh=fresh) as workspace:
        return run_experiment(experiment, workspace)


def train(
    config: Config,
    output: PathLike,
    *,
    tile: int | None = None,
    recall: float | None = None,
    overrides: Sequence[str] = (),
    data_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    jobs: int | None = None,
) -> "Model":
    """Fit a pipeline on every image of a dataset and save it.

    Parameters
    ----------
    config : str, path or dict
        A config with one dataset and one method, in any form that `run` takes.
    output : str or path
        The model file to write. An existing file is replaced only if it is a model.
    tile : int, optional
        The side in pixels of the tiles from which a classifier learns to map. The default is 64,
        and 0 gives a smaller model that cannot map.
    recall : float, optional
        The percentage of the defective images that a classifier must not call normal. It needs
        ``dataset.normal``, and takes the place of any ``recall`` in the config.
    overrides : sequence of str, optional
        Settings such as ``"classifier=svm"``, as ``--set`` takes them.
    data_dir, cache_dir : str or path, optional
        Where the named datasets and the cache are.
    jobs : int, optional
        The number of workers. The default is the number of available cores.

    Returns
    -------
    Model
        The model that was saved. Its `training` holds the cross-validated figures.

    Examples
    --------
    >>> import lbpbench
    >>> config = {"dataset": "demo", "descriptor": "clbp", "classifier": "lrc"}
    >>> model = lbpbench.train(config, "demo.model", tile=0)
    >>> model.training.accuracy > 80
    True
    """
    from lbpbench.workflows.train import train_and_save

    own = [] if recall is None else [f"recall={recall}"]
    experiment, path = load(config, [*own, *_as_list(overrides)]), Path(output).expanduser()
    if os.path.isfile(path) and path.stat().st_size and not is_model(path):
        raise UserError(f"{output} is not a model, and would be lost. Name another file.")
    with Workspace(Directories.resolve(data_dir, cache_dir), jobs) as workspace:
        return train_and_save(experiment, workspace, path, tile)


def predict(
    config: Config,
    images: Any,
    *,
    reject: float | None = None,
    overrides: Sequence[str] = (),
    data_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    jobs: int | None = None,
) -> list["Prediction"]:
    """Predict the targets of new images, on all the cores.

    Parameters
    ----------
    config : str, path or dict
        A model file, or a config. A config is trained first, and its model is not saved.
    images : array, Pillow image, path, or a list of these
        The images. A folder stands for all the images in it.
    reject : float, optional
        A classifier's target false-rejection rate, in percent. The default is 2, and 0 gives every
        image a label. For an anomaly model, it is the target rate of false alarms, and must be
        above 0.
    overrides : sequence of str, optional
        Settings, as ``--set`` takes them. A saved model accepts only those for masks.
    data_dir, cache_dir : str or path, optional
        Where the named datasets and the cache are.
    jobs : int, optional
        The number of workers. The default is the number of available cores.

    Returns
    -------
    list of Prediction
        One for each image, in order. An image that cannot be used has an `error`.

    Examples
    --------
    >>> import lbpbench
    >>> from skimage import data
    >>> config = {"dataset": "demo", "descriptor": "clbp", "classifier": "lrc"}
    >>> found = lbpbench.predict(config, [data.brick()[:56, :56], "missing.png"], reject=0)
    >>> found[0].label, found[1].label, bool(found[1].error)
    ('brick', None, True)
    """
    from lbpbench.pipeline.lazy_images import as_image_list
    from lbpbench.workflows.predict import new_images, obtain_model, predict_images

    settings = _as_list(overrides)
    with Workspace(Directories.resolve(data_dir, cache_dir), jobs) as workspace:
        model = obtain_model(config, settings, partial(load, config, settings), workspace, reject)
        inputs = new_images(model, [as_image_list(images, model.takes_volumes)])
        batches = predict_images(model, inputs, workspace)
        return [prediction for batch in batches for prediction in batch]


def load_run(name: PathLike, *, results_dir: PathLike | None = None) -> Run:
    """Read a stored run, without computing anything.

    Parameters
    ----------
    name : str or path
        A config or a folder of images, whose latest run is read; or a run's manifest.
    results_dir : str or path, optional
        Where the results are. The default is that of the command line.

    Returns
    -------
    Run
        The stored run.

    Examples
    --------
    >>> import lbpbench
    >>> run = lbpbench.run({"dataset": "demo", "descriptor": "lbp", "classifier": "lrc"})
    >>> lbpbench.load_run(run.path).results[0].mean == run.results[0].mean
    True
    """
    return find_run(name, Directories.resolve(results=results_dir).results)


def table(*runs: Run, format: str = "text", **options: Any) -> str:
    """Lay out the results of one or more runs as one table.

    Parameters
    ----------
    *runs : Run
        What `run` or `load_run` returned.
    format : {"text", "markdown", "latex", "csv", "json"}, default "text"
        The format of the table.
    **options
        The options of ``lbpbench table`` as keywords, such as ``measure="macro-f1"`` or
        ``against="lbp"``. docs/python.md lists them.

    Returns
    -------
    str
        The table.

    Examples
    --------
    >>> import lbpbench
    >>> run = lbpbench.run({"dataset": "demo", "descriptor": "lbp", "classifier": "lrc"})
    >>> lbpbench.table(run, format="csv").split(",")[:6]
    ['dataset', 'protocol', 'descriptor', 'classifier', 'measure', 'mean']
    """
    if not runs or not all(isinstance(run, Run) for run in runs):
        raise UserError("table takes what `run` or `load_run` returns.")
    return render([runs], format, Options.of(options))


def _as_list(given: Any) -> Any:
    """Put a single string or path in a list, so that it is not read as a list of characters."""
    return [given] if isinstance(given, str | Path) else given


def histogram(image: Any, descriptor: str = "lbp", *, mask: Any = None, **parameters: Any) -> Array:
    """Compute the features of one image.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    descriptor : str, default "lbp"
        The name of a built-in or registered descriptor that does not learn.
    mask : array, Pillow image or path, optional
        The pixels to count, which are those that are true or not zero.
    **parameters
        The descriptor's parameters, such as ``radius=2``.

    Returns
    -------
    ndarray of shape (length,) or (views, length)
        The features. A descriptor with views gives a row for each view.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> lbpbench.histogram(np.ones((5, 5)), "lbp-riu2")
    array([0., 0., 0., 0., 0., 0., 0., 0., 1., 0.])
    """
    method = _fixed_descriptor(descriptor, parameters)
    with naming_file(image):
        blocks = method.describe(SharedWork(as_image(image, mask)), {})
    if method.has_views:
        return Features.of([blocks]).matrix()
    return np.concatenate([block.values[0] for block in blocks.values()], dtype=float)


def code_map(image: Any, descriptor: str = "lbp", *, mask: Any = None, **parameters: Any) -> Array:
    """Compute each pixel's histogram bin at the descriptor's first scale.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    descriptor : str, default "lbp"
        The name of a built-in or registered descriptor that does not learn.
    mask : array, Pillow image or path, optional
        The pixels to count, which are those that are true or not zero.
    **parameters
        The descriptor's parameters, such as ``radius=2``.

    Returns
    -------
    ndarray of int
        The bins, without the image's border. Several codes or channels are stacked along a first
        axis. If some pixels are not counted, the result is a masked array.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> bright_right = np.array([[0, 0, 0], [0, 5, 9], [0, 0, 0]])
    >>> lbpbench.code_map(bright_right, "lbp").tolist()
    [[1]]
    """
    first = [
        bins
        for each, bins in _maps(image, descriptor, mask, parameters)
        if each.view == 0 and each.scale == 0
    ]
    return _masked(first[0] if len(first) == 1 else np.stack(first))


def code_maps(
    image: Any, descriptor: str = "lbp", *, mask: Any = None, **parameters: Any
) -> dict[str, Array]:
    """Compute each pixel's histogram bin for every code, scale, channel and view.

    Parameters
    ----------
    image : array, Pillow image or path
        A grey or colour image.
    descriptor : str, default "lbp"
        The name of a built-in or registered descriptor that does not learn.
    mask : array, Pillow image or path, optional
        The pixels to count, which are those that are true or not zero.
    **parameters
        The descriptor's parameters, such as ``radius=2``.

    Returns
    -------
    dict of str to ndarray
        Each map under its name, in the form that `code_map` returns.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> maps = lbpbench.code_maps(np.eye(9), "lbp-riu2", scales="8,1 + 16,2")
    >>> {name: bins.shape for name, bins in maps.items()}
    {'scale 1': (7, 7), 'scale 2': (5, 5)}
    """
    return {each.name: _masked(bins) for each, bins in _maps(image, descriptor, mask, parameters)}


def _maps(
    image: Any, name: str, mask: Any, parameters: dict[str, Any]
) -> list[tuple[CodeMap, Array]]:
    method = _fixed_descriptor(name, parameters)
    with naming_file(image):
        work = SharedWork(as_image(image, mask))
        maps = [(each, each.placed_in(work)) for each in method.code_maps(work, {})]
    if not maps:
        raise UserError(f"{name} has no code map.")
    return maps


def _masked(bins: Array) -> Array:
    return np.ma.masked_less(bins, 0) if bins.min() < 0 else bins


def _fixed_descriptor(name: str, parameters: dict[str, Any]) -> Descriptor:
    """Build a descriptor from its name and parameters, and refuse one that learns."""
    if not isinstance(name, str):
        raise UserError(
            f"The descriptor must be given by its name, not as {name!r:.60}. Name your own with "
            'lbpbench.register("mine"), and give its parameters as keywords.'
        )
    if plugins := registry.plugin_versions():
        refresh_fingerprints(only_if_redefined=True)
        plugins = registry.plugin_versions()
    settings = json.dumps({"name": name} | parameters, default=_json_value)
    descriptor = _built(settings, plugins)
    if descriptor.learns:
        raise UserError(f"{name} learns from training images: fit a DescriptorTransformer.")
    return descriptor


def _json_value(value: Any) -> Any:
    """Convert a parameter that JSON cannot hold, such as a path or an array."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Component):
        return value.spec
    if (array := np.asarray(value)).dtype == object:
        raise UserError(f"A parameter must be a number, a name or a list, not {value!r:.60}.")
    return array.tolist()


@lru_cache(maxsize=64)
def _built(settings: str, plugins: tuple[Any, ...]) -> Descriptor:
    """Build a descriptor once, because that takes about as long as describing an image.

    `plugins` is only part of the cache's key, so that an edited plugin is built again.
    """
    descriptor = Descriptor.build(json.loads(settings))
    descriptor.warm_up()
    return descriptor
