"""Building the components of a cell from a config's settings."""

import json
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lbpbench.config.candidates import candidates, check_candidate_count
from lbpbench.config.cells import Cell, Method, display_text
from lbpbench.config.settings import (
    Settings,
    absolute,
    as_mapping,
    is_none,
    parameters,
    without_alias,
)
from lbpbench.config.task_options import task_options
from lbpbench.core import registry
from lbpbench.core.component import build_component, has_parameter
from lbpbench.core.registry import DATA_KINDS, METHOD_KINDS
from lbpbench.datasets.base import Source
from lbpbench.errors import UserError, error_context
from lbpbench.images.steps import Step
from lbpbench.images.tiles import find_tiling
from lbpbench.splits.protocols import Protocol

if TYPE_CHECKING:
    from lbpbench.tasks.base import Task


class Builder:
    """Builds the cells of one config. Cells with the same settings share a component.

    A dotted parameter at the top of a config, such as `descriptor.scales`, is shared: it applies to
    every cell whose component has that parameter, and is optional for the other cells.

    Parameters
    ----------
    settings : Settings
        The settings at the top level of the config, after the overrides.
    grid : Settings
        The list of values for each axis.
    forced : set of str
        The keys that were given with `--set`. They override even a cell's own parameters.
    folder : Path
        The folder at which the config's relative paths start.

    Attributes
    ----------
    task : Task
        The config's task. A cell's protocol may replace it with another.
    options : TaskOptions
        The settings that belong to the task.
    built : dict
        The components that have been built so far, each with the settings that a table shows.
    lacking : dict
        For each shared parameter that a component lacked, that component's kind and settings.
    accepted : set of str
        The shared parameters that at least one component has accepted.
    """

    def __init__(self, settings: Settings, grid: Settings, forced: set[str], folder: Path) -> None:
        self.task = registry.task(settings.get("task", registry.DEFAULT_TASK))
        self.options = task_options(settings)
        self.settings, self.grid, self.forced, self.folder = settings, grid, forced, folder
        self.built: dict[str, Any] = {}
        self.lacking: dict[str, tuple[str, Settings]] = {}
        self.accepted: set[str] = set()

    def cell(self, point: Settings) -> Cell:
        """Build the cell for a grid point or an extra cell.

        Parameters
        ----------
        point : Settings
            The cell's own settings, which are applied on top of the config's settings.

        Raises
        ------
        UserError
            If a component or a parameter is not valid.
        """
        point = self._with_own_protocol(point)
        task = self._task(point)
        kinds = *DATA_KINDS, "descriptor", task.learner_kind, "degrade"
        built = {kind: self._component(kind, point) for kind in kinds}
        given = {kind: shown for kind, (shown, _) in built.items()}
        pairs = built["descriptor"][1], built[task.learner_kind][1]
        check_candidate_count(len(pairs[0]) * len(pairs[1]))
        methods = tuple(Method(d, c, one | other) for (d, one), (c, other) in product(*pairs))
        values = {
            axis: display_text(point[axis]) for axis in self.grid if "." in axis and axis in point
        }
        if not built["degrade"][1]:  # A result on clean images must not appear under a level.
            values |= {axis: "none" for axis in self.grid if axis.startswith("degrade.")}
        unaffected = [a for a in self.grid if a not in point | values and self._lacks(point, a)]
        source, protocol, degrade = (built[kind][1] for kind in ("dataset", "protocol", "degrade"))
        return Cell(
            task, source, protocol, methods, given, values, unaffected, degrade, self.options
        )

    def lacking_axes(self, point: Settings) -> set[str]:
        """Return the swept parameters of a grid point that its descriptor or its learner lacks."""
        lacking = set[str]()
        for kind in METHOD_KINDS:
            own = _keys_of(kind, point)
            if swept := parameters(kind, own).keys() - {"name", "choose"}:
                given, _ = self._merged_settings(kind, (self.settings | own).get(kind, {}), own)
                if "choose" not in given:
                    given = {"name": self._default(kind, point)} | given
                options = [settings for settings, _ in candidates(kind, given)]
                had = {key for key in swept for each in options if has_parameter(kind, each, key)}
                lacking.update(f"{kind}.{key}" for key in swept - had)
        return lacking

    def _with_own_protocol(self, point: Settings) -> Settings:
        """Return the point with the protocol that its dataset entry gives, if there is one.

        That protocol is merged into the config's protocol, or replaces it if the names differ.
        """
        dataset = as_mapping((self.settings | point).get("dataset", {}))
        own = _written_settings("protocol", dataset)
        if not own or "protocol" in self.forced:
            return point
        if "protocol" in point:
            raise UserError(
                f"protocol: {display_text(dataset)} has its own protocol, and its cell gives "
                "another. Keep one."
            )
        dotted = parameters("protocol", self.settings)  # These override the `protocol` entry.
        usual = as_mapping(self.settings.get("protocol", {}))
        usual = {key: value for key, value in usual.items() if key.casefold() not in dotted}
        names = {
            registry.normalised_name(str(each["name"])) for each in (own, usual) if "name" in each
        }
        return point | {"protocol": usual | own if len(names) < 2 else own}

    def check_all_used(self) -> None:
        """Raise a `UserError` if no cell has accepted one of the shared parameters.

        Call this after all the cells have been built.
        """
        for key in self.lacking.keys() - self.accepted:
            build_component(*self.lacking[key])  # This raises the error, with a suggested spelling.

    def _lacks(self, point: Settings, axis: str) -> bool:
        """Return whether a cell's component lacks the parameter that an axis varies."""
        kind, _, parameter = axis.partition(".")
        _, built = self._component(kind, point)
        if kind == "dataset":
            return not has_parameter(kind, built.spec, parameter)
        if kind == "protocol":
            return "name" in built and not has_parameter(kind, built, parameter)
        if kind == "degrade":  # A different degradation gets a column of its own.
            return False
        return not any(has_parameter(kind, component.spec, parameter) for component, _ in built)

    def _component(self, kind: str, point: Settings) -> tuple[dict[str, Any], Any]:
        """Return the settings that a table shows for one kind, and what they build."""
        own = _keys_of(kind, point)
        default = self._default(kind, point)
        memo = json.dumps([kind, own, default], default=str)
        if memo not in self.built:
            shown, component = self._build(kind, own, default)
            written = as_mapping((self.settings | own).get(kind, {}))
            if (alias := written.get("as")) and (component != () or is_none(written.get("name"))):
                forced = {k: v for k, v in shown.items() if f"{kind}.{k}".casefold() in self.forced}
                shown = forced | parameters(kind, own) | {"name": alias}
            self.built[memo] = shown, component
        shown, component = self.built[memo]
        return shown, component

    def _merged_settings(self, kind: str, value: Any, own: Settings) -> tuple[Settings, set[str]]:
        """Merge the dotted parameters into a component's settings.

        Return the merged settings, and the names of the shared parameters, which the component is
        allowed to lack.
        """
        written = without_alias(as_mapping(value))
        kept = {key.casefold() for key in written} if kind in own else set()
        shared = {
            parameter: value
            for parameter, value in parameters(kind, self.settings).items()
            if parameter not in kept or f"{kind}.{parameter}" in self.forced
        }
        dotted = shared | parameters(kind, own)
        given = {k: v for k, v in written.items() if k.casefold() not in dotted} | dotted
        return given, shared.keys() - parameters(kind, own).keys()

    def _build(self, kind: str, own: Settings, default: str) -> tuple[Settings, Any]:
        """Build one kind of component, and return its shown settings and the built value."""
        if kind == "degrade":
            return self._degrade(own)
        given, optional = self._merged_settings(kind, (self.settings | own).get(kind, {}), own)
        if kind == "dataset":
            given = {k: v for k, v in given.items() if k.partition(".")[0] != "protocol"}
            return self._dataset(given, optional, own)
        if kind == "protocol":
            return (used := self._protocol(given, optional)), used
        return self._methods(kind, given, optional, default)

    def _degrade(self, own: Settings) -> tuple[Settings, tuple[Step, ...]]:
        """Return the shown settings and the steps of a degradation, which is one step or a list.

        A dotted parameter with the value `none` removes its step.
        """
        value = (self.settings | own).get("degrade")
        levels = parameters("degrade", self.settings | own)
        if value is None and levels:
            raise UserError(f"degrade.{next(iter(levels))}: needs a step, as in degrade: noise.")
        listed = [as_mapping(each) for each in (value if isinstance(value, list) else [value])]
        listed = [each for each in listed if not is_none(each.get("name", ""))]
        shown, steps = [], []
        with error_context("degrade"):
            for written, given in zip(listed, self._with_levels(listed, levels, own), strict=True):
                if not any(is_none(given.get(key, "")) for key in levels.keys() - {"seed"}):
                    steps.append(Step.build(given))
                    shown.append(given | {"name": steps[-1].name} if len(listed) == 1 else written)
        if find_tiling(steps):
            raise UserError("degrade: tiles belongs under prepare.")
        if not steps:
            return {"name": "none"}, ()
        if len(listed) == 1:
            return shown[0], tuple(steps)
        return {"name": " + ".join(map(display_text, shown))} | levels, tuple(steps)

    def _with_levels(
        self, listed: list[Settings], levels: Settings, own: Settings
    ) -> list[Settings]:
        """Give each dotted `degrade` parameter to the step that it belongs to.

        In a list of steps, exactly one step must have the parameter and leave it unset. The
        exception is `seed`, which goes to every step that has a seed.
        """
        if len(listed) < 2:
            return [
                self._applicable_settings("step", *self._merged_settings("degrade", each, own))
                for each in listed
            ]
        steps = list(map(without_alias, listed))
        for key, value in levels.items():
            takers = [step for step in steps if has_parameter("step", step, key)]
            takers = takers if key == "seed" else [step for step in takers if key not in step]
            if not takers or (takers[1:] and key != "seed"):
                names = " and ".join(step["name"] for step in takers) or "none of them"
                raise UserError(f"one step must have {key} and leave it open, and {names} do.")
            for step in takers:
                step[key] = value
        return steps

    def _task(self, point: Settings) -> "Task":
        """Return the config's task, unless the cell's protocol brings a task of its own."""
        settings = self.settings | point
        for key in settings:
            self._check_learner_kind(key)
        name = _written_settings("protocol", settings).get("name")
        own = name is not None and registry.find("protocol", name).load().task
        if not own:
            return self.task
        if self.task.name not in (registry.DEFAULT_TASK, own):
            raise UserError(f"protocol: {name} does not go with task: {self.task.name}.")
        return registry.task(own)

    def _check_learner_kind(self, key: str) -> None:
        """Raise a `UserError` if a key names a kind of learner that the task does not use."""
        kind = key.partition(".")[0]
        if kind in registry.LEARNER_KINDS and kind != self.task.learner_kind:
            fitting = next(task.name for task in registry.tasks() if task.learner_kind == kind)
            raise UserError(
                f"{key}: the task is {self.task.name}, which takes a {self.task.learner_kind}. "
                f"A {kind} goes with task: {fitting}."
            )

    def _default(self, kind: str, point: Settings) -> str:
        """Return the name of the descriptor or the learner for a config that names none."""
        if kind not in METHOD_KINDS:
            return ""
        other = self.task.learner_kind if kind == "descriptor" else "descriptor"
        partner = _written_settings(other, self.settings | point)
        return self._task(point).default_for(kind, partner)

    def _dataset(
        self, given: Settings, optional: set[str], own: Settings
    ) -> tuple[Settings, Source]:
        """Return the settings that a table shows for a dataset, and the dataset's source."""
        if not given:
            raise UserError("dataset: is missing. Name one, or write dataset: {path: photos}.")
        place = {"path": absolute(given["path"], self.folder)} if "path" in given else {}
        used = self._applicable_settings("dataset", {"name": "own"} | given | place, optional)
        source = Source.build(used)
        # A grid may list several folders of the same name, so a table shows them by their paths.
        hidden = {"name", "problem"}
        if own.keys() <= {"dataset.prepare"}:
            hidden |= {"path", "columns"}
        shown = {key: given[key] for key in used if key not in hidden}
        by_path = source.name == "own" and "dataset.path" not in own and "path" in shown
        return {"name": str(shown.pop("path")) if by_path else source.title} | shown, source

    def _protocol(self, given: Settings, optional: set[str]) -> Settings:
        """Return the protocol's settings, which are validated here if they name a protocol."""
        if "name" not in given:  # The dataset's default protocol will be used.
            self.accepted.update(f"protocol.{key}" for key in optional)
            return given
        used = self._applicable_settings("protocol", given, optional)
        return used | {"name": Protocol.build(used).name}

    def _methods(
        self, kind: str, given: Settings, optional: set[str], default: str
    ) -> tuple[Settings, list[Any]]:
        """Return the shown settings of a descriptor or a learner, and its candidates.

        Each candidate is a component with its picks. Without `choose`, there is one candidate.
        """
        if "choose" not in given:
            given |= {"name": registry.find(kind, given.get("name", default)).name}
        options, unused = [], set(optional)
        for settings, picks in candidates(kind, given):
            used = self._applicable_settings(kind, settings, optional)
            component_class = registry.find(kind, used.get("name")).load()
            anchored = component_class.resolve_paths(used, self._base_folder(kind))
            options.append((build_component(kind, anchored), picks))
            unused -= used.keys()
        spelt = {key.casefold(): key for key in options[0][0].parameters()}
        return {spelt.get(k.casefold(), k): v for k, v in given.items() if k not in unused}, options

    def _base_folder(self, kind: str) -> Path:
        """Return the base of relative paths, which is the working directory for `--set`."""
        typed = {kind, f"{kind}.path", f"{kind}.model", f"{kind}.join"} & self.forced
        return Path.cwd() if typed else self.folder

    def _applicable_settings(self, kind: str, given: Settings, optional: set[str]) -> Settings:
        """Drop the optional parameters that the component lacks, and record which were used."""
        lacking = {key for key in optional & given.keys() if not has_parameter(kind, given, key)}
        used = {key: value for key, value in given.items() if key not in lacking}
        self.lacking |= {f"{kind}.{key}": (kind, used | {key: given[key]}) for key in lacking}
        self.accepted.update(f"{kind}.{key}" for key in optional & used.keys())
        return used


def _keys_of(kind: str, settings: Settings) -> Settings:
    """Return the entry for one kind of component, and that kind's dotted parameters."""
    return {key: value for key, value in settings.items() if key.partition(".")[0] == kind}


def _written_settings(kind: str, settings: Settings) -> Settings:
    """Return a component's entry as a dict, with its dotted parameters applied."""
    return as_mapping(settings.get(kind, {})) | parameters(kind, settings)
