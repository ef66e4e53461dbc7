"""What `import lbpbench` offers, apart from plugins and the scikit-learn estimators."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.config.experiment import load
from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.features import Features
from lbpbench.core.places import PathLike, Places
from lbpbench.descriptors.base import Descriptor, Learner
from lbpbench.descriptors.plane import Plane
from lbpbench.errors import UserError, naming, some, suggestion
from lbpbench.images.reading import from_pillow, read_image
from lbpbench.report.layout import Options
from lbpbench.report.tables.render import render
from lbpbench.results.finding import find_runs
from lbpbench.results.runs import Run
from lbpbench.workflows.predict import Prediction, label_images
from lbpbench.workflows.run import run_experiment
from lbpbench.workflows.workspace import Workspace

Config = PathLike | Mapping[str, Any]
Image = Array | PathLike


def run(
    config: Config,
    *,
    overrides: Sequence[str] = (),
    data_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    results_dir: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Run:
    """As `lbpbench run`. A config is a file, a folder, a shipped name or a dict."""
    experiment = load(config, _several(overrides))
    with Workspace(Places.resolve(data_dir, cache_dir, results_dir), jobs, scheduler) as workspace:
        return run_experiment(experiment, workspace)


def predict(
    config: Config,
    images: PathLike | Sequence[PathLike],
    *,
    overrides: Sequence[str] = (),
    data_dir: PathLike | None = None,
    cache_dir: PathLike | None = None,
    jobs: int | None = None,
) -> list[Prediction]:
    """As `lbpbench predict`."""
    with Workspace(Places.resolve(data_dir, cache_dir), jobs) as workspace:
        return label_images(load(config, _several(overrides)), _several(images), workspace)


def load_run(name: PathLike, *, results_dir: PathLike | None = None) -> Run:
    """The latest stored run of a config, or the run of a manifest."""
    runs, damage = find_runs([name], Places.resolve(results=results_dir).results)
    if damage or len(runs) != 1:
        origins = some(run.manifest["origin"] for run in runs)
        raise UserError("\n".join(damage) or f"{name} has results of {origins}. Name one.")
    return runs[0]


def table(*runs: Run, format: str = "text", **options: Any) -> str:
    """As `lbpbench table --combine`, with its options as keywords."""
    if not runs or not all(isinstance(run, Run) for run in runs):
        raise UserError("table takes what `run` or `load_run` returns.")
    for key in options.keys() - set(valid := [field.name for field in fields(Options)]):
        raise UserError(f"'{key}' is not an option of table. {suggestion(key, valid)}")
    for key in options.keys() & {"rows", "columns", "against"}:
        options[key] = _several(options[key])
    return render([runs], format, Options(**options))


def _several(given: Any) -> Any:
    """One string or path is one item, not its letters."""
    return [given] if isinstance(given, str | Path) else given


def plane_of(image: Image) -> Plane:
    if hasattr(image, "getexif"):
        return Plane.of(from_pillow(image))
    if np.ma.is_masked(image):
        raise UserError("A masked array's mask cannot be applied. Crop the image instead.")
    if not isinstance(image, str | os.PathLike):
        return Plane.of(image)
    with naming(image):
        return Plane.of(read_image(Path(image)))


def histogram(image: Image, descriptor: str = "lbp", **parameters: Any) -> Array:
    """An image's features: one vector, or a row for each view if the descriptor has views."""
    method = _fixed(descriptor, parameters)
    rows = Features.of([method.describe(plane_of(image), [])]).matrix()
    return rows if method.has_views else rows[0]


def code_map(image: Image, descriptor: str = "lbp", **parameters: Any) -> Array:
    """The bin of each counted pixel, at the first scale. The border is left out."""
    return _fixed(descriptor, parameters).code_map(plane_of(image), [])


def _fixed(name: str, parameters: dict[str, Any]) -> Descriptor:
    plugins = tuple(e.fingerprint for kind in registry.ENTRIES.values() for e in kind.values())
    descriptor = _built(json.dumps({"name": name} | parameters, default=_listed), plugins)
    if isinstance(descriptor, Learner):
        raise UserError(f"{name} learns from training images: fit a DescriptorTransformer.")
    return descriptor


def _listed(value: Any) -> Any:
    return np.asarray(value).tolist()


@lru_cache(maxsize=64)
def _built(settings: str, plugins: tuple[str, ...]) -> Descriptor:
    """Validating parameters takes about as long as describing an image."""
    return Descriptor.build(json.loads(settings))
