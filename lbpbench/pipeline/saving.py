"""Converting a model to the header and the arrays of its file, and back."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lbpbench.config.task_options import TaskOptions
from lbpbench.core import registry
from lbpbench.core.component import build_component
from lbpbench.core.directories import PathLike
from lbpbench.core.features import State, select_prefix, with_prefix
from lbpbench.core.legend import Legend
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import fetch_files
from lbpbench.errors import UserError, error_context
from lbpbench.images.steps import Step
from lbpbench.learners.base import ConfiguredLearner
from lbpbench.pipeline import model_file, self_check
from lbpbench.pipeline.fitting import FittedPipeline, Pipeline
from lbpbench.pipeline.masking import Masking
from lbpbench.pipeline.migration import from_format_1
from lbpbench.pipeline.model import Model, Training


def check_saving(learner: ConfiguredLearner) -> None:
    """Refuse a learner whose state a model file cannot hold."""
    if not learner.can_be_saved:
        raise UserError(
            f"The {learner.kind} {learner.name} cannot be saved: only a pickle could hold a "
            f"scikit-learn estimator, and a model holds no code. Use a built-in {learner.kind}, or "
            "give `predict` the config."
        )


def save_model(model: Model, path: Path, usual_shape: tuple[int, int]) -> None:
    """Write a model's file. `usual_shape` is the shape of a training image, for the self-check."""
    pipeline, learner = model.fitted.pipeline, model.fitted.pipeline.learner.base
    check_saving(learner)
    probe_shape, probe_results = self_check.record(model, usual_shape)
    plugins = registry.plugins_in([pipeline.descriptor, *pipeline.steps])
    header = {
        "task": model.task.name,
        "classes": model.classes,
        "prepare": [step.spec for step in pipeline.steps],
        "descriptor": pipeline.descriptor.spec,
        learner.kind: learner.spec,
        "plugins": [(kind, entry.name, entry.origin) for kind, entry in plugins],
        "masking": model.masking.header,
        "declared_depth": model.uses_declared_depth,
        "tile": model.tile,
        "legend": model.legend and asdict(model.legend),
        "training": asdict(model.training),
        "probe": probe_shape,
    }
    states = {
        "descriptor": model.fitted.descriptor_state,
        "images": model.fitted.learner_state,
        "masking": model.masking.state,
        "tiles": model.fitted_to_tiles.learner_state if model.fitted_to_tiles else {},
        "probe": probe_results,
    }
    arrays = State()
    for prefix, state in states.items():
        arrays |= with_prefix(prefix, state)
    model_file.write(path, header, arrays)


def load_model(path: PathLike, may_download: Callable[[str], bool] = lambda _: False) -> Model:
    """Read a model that `train` wrote, and check that it still computes what it did then.

    Parameters
    ----------
    path : str or path
        The model's file. Reading it never runs any code from the file.
    may_download : callable, optional
        A function that gets a question, and says whether a missing network may be downloaded.
        By default nothing is downloaded.

    Returns
    -------
    Model
        The trained model.

    Raises
    ------
    UserError
        If the file is damaged, needs a plugin that is not registered, or gives other results than
        it gave in training.

    Examples
    --------
    >>> import lbpbench
    >>> _ = lbpbench.train({"dataset": "demo", "descriptor": "lbp-riu2"}, "demo.model", tile=0)
    >>> lbpbench.load_model("demo.model").training.images
    120
    """
    with error_context(path):
        try:
            file_format, header, state = model_file.read(Path(path).expanduser())
            if file_format == 1:
                header, state = from_format_1(header, state)
            model = _build_model(header, state)
            fetch_files(model.fitted.pipeline.descriptor, may_download)
            _check_results(model, header, select_prefix("probe", state))
            return model
        except (UserError, MemoryError):
            raise
        except Exception as error:  # Parts that do not fit together give errors of every type.
            raise UserError(model_file.DAMAGED) from error


def _build_model(header: dict[str, Any], state: State) -> Model:
    for kind, name, origin in header["plugins"]:
        if name not in registry.ENTRIES[kind] and name not in registry.names(kind):
            remedy = f"Give it with --plugin {origin}" if origin.endswith(".py") else "Install it"
            raise UserError(f"needs the {kind} '{name}' of the plugin {origin}. {remedy}.")
    task, descriptor = registry.task(header["task"]), Descriptor.build(header["descriptor"])
    learner = build_component(task.learner_kind, header[task.learner_kind])
    steps = tuple(map(Step.build, header["prepare"]))
    pipeline = Pipeline(steps, descriptor, task.model_learner(descriptor, learner, TaskOptions()))
    probe_features = select_prefix("features", select_prefix("probe", state))
    blocks = () if task.reads_windows else probe_features.values()
    feature_count = sum(values.shape[1] for values in blocks)

    def fitted(learner_state: State) -> FittedPipeline:
        return FittedPipeline(
            pipeline, select_prefix("descriptor", state), learner_state, feature_count
        )

    tile_state = select_prefix("tiles", state)
    return Model(
        task=task,
        classes=list(map(str, header["classes"])),
        fitted=fitted(select_prefix("images", state)),
        masking=Masking.restore(header["masking"], select_prefix("masking", state)),
        training=Training(**header["training"]),
        tile=header["tile"],
        fitted_to_tiles=fitted(tile_state) if tile_state else None,
        uses_declared_depth=header["declared_depth"],
        legend=Legend.of(header["legend"]) if header.get("legend") else None,
    )


def _check_results(model: Model, header: dict[str, Any], stored: State) -> None:
    pipeline, features = model.fitted.pipeline, self_check.features_of(model, header["probe"])
    values, tolerance = self_check.values_of(features), self_check.FEATURE_TOLERANCE
    if not self_check.agree(values, select_prefix("features", stored), tolerance):
        raise UserError(_changed(pipeline.descriptor.name, "features", header))
    scores, tolerance = self_check.scores_of(model, features), self_check.SCORE_TOLERANCE
    if not self_check.agree(scores, select_prefix("scores", stored), tolerance):
        raise UserError(_changed(pipeline.learner.base.name, "scores", header))


def _changed(name: str, what: str, header: dict[str, Any]) -> str:
    origins = dict.fromkeys(origin for _, _, origin in header["plugins"])
    versions = ", ".join(map(" ".join, header["training"]["versions"].items()))
    before = f"{' and '.join(origins)} as it was" if origins else versions
    return (
        f"{name} no longer gives the {what} that it gave in training, so the predictions would be "
        f"wrong. Train again, or go back to {before}."
    )
