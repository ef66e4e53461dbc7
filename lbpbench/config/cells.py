"""From the settings of one cell to its components."""

import json
import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from .. import registry
from ..classifiers.base import Classifier
from ..component import UnknownParameter
from ..core import Dataset
from ..datasets.base import Source
from ..descriptors.base import Descriptor
from ..errors import UserError
from ..protocols import Protocol

KINDS = ("dataset", "protocol", "descriptor", "classifier")
MAX_CANDIDATES = 1000

Settings = dict[str, Any]
"""Components by kind, and parameters by dotted key."""


@dataclass(frozen=True)
class Method:
    descriptor: Descriptor
    classifier: Classifier
    picks: dict[str, str]  # which of the config's candidates this is


@dataclass(frozen=True)
class Cell:
    source: Source
    protocol: dict[str, Any]  # as given: the dataset supplies the rest
    methods: tuple[Method, ...]  # one, or the candidates to choose from by validation
    given: dict[str, dict[str, Any]]  # each kind's name and parameters, as written
    axes: dict[str, str]  # its value on each axis that is a parameter
    published: str | None = None

    def protocol_for(self, dataset: Dataset) -> Protocol:
        usual = self.source.usual_protocol(dataset)
        same = self.protocol.get("name", usual["name"]) == usual["name"]
        return Protocol.build(usual | self.protocol if same else self.protocol)

    def names(self, protocol: Protocol | None = None, whole: bool = False) -> dict[str, str]:
        """Its place in the table: a text for each kind, and for each axis unless `whole`."""
        given = self.given | ({"protocol": protocol.spec} if protocol else {})
        axes = {} if whole else self.axes
        shown = {
            kind: text(
                {k: v for k, v in given[kind].items() if f"{kind}.{k}".casefold() not in axes}
            )
            for kind in KINDS
        }
        return shown | axes


def text(value: Any) -> str:
    """A component or a parameter as a table shows it: `lbp (scales=8,2)`."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(text, value))}]"
    if not isinstance(value, dict):
        return str(value)
    if "choose" in value:
        return f"best of {text(value['choose'])}"
    name = text(value.get("name", ""))
    rest = ", ".join(f"{key}={text(part)}" for key, part in value.items() if key != "name")
    return f"{name} ({rest})".strip() if rest else name


def absolute(path: Any, folder: Path) -> Any:
    if path == "":
        raise UserError("dataset.path: a value is needed.")
    is_path = isinstance(path, str | os.PathLike)
    return os.path.abspath(folder / os.path.expanduser(path)) if is_path else path


class Builder:
    """Builds cells, and each distinct component only once."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self.built: dict[str, Any] = {}
        self.refusals: dict[str, UnknownParameter] = {}
        self.accepted: set[str] = set()

    def cell(self, point: Settings, axes: Collection[str]) -> Cell:
        """The cell of the config's settings with those of a grid point or an extra on top."""
        given, options = {}, {}
        for kind in KINDS:
            own = {k: v for k, v in point.items() if k.partition(".")[0] == kind}
            key = json.dumps([kind, own], default=str)
            if key not in self.built:
                self.built[key] = self._component(kind, own)
            given[kind], options[kind] = self.built[key]
        pairs = options["descriptor"], options["classifier"]
        _admit(len(pairs[0]) * len(pairs[1]))
        methods = tuple(Method(d, c, one | other) for (d, one), (c, other) in product(*pairs))
        values = {key: text(point[key]) for key in axes if "." in key and key in point}
        return Cell(options["dataset"], given["protocol"], methods, given, values)

    def check_all_used(self) -> None:
        """A parameter set for the whole config goes to the cells that have it, but some must."""
        for key, refusal in self.refusals.items():
            if key not in self.accepted:
                raise refusal

    def _component(self, kind: str, own: Settings) -> tuple[dict[str, Any], Any]:
        shared = {k for k in self.settings if k.startswith(f"{kind}.") and k not in own}
        while True:
            chosen = self.settings | own
            given = _mapping(chosen.get(kind, {}))
            for key in [k for k in chosen if k in shared or ("." in k and k in own)]:
                parameter = key.partition(".")[2]
                given = {k: v for k, v in given.items() if k.casefold() != parameter}
                given[parameter] = chosen[key]
            try:
                built = self._build(kind, given)
            except UnknownParameter as refusal:
                if refusal.key not in shared:
                    raise
                shared.remove(refusal.key)
                self.refusals[refusal.key] = refusal
            else:
                self.accepted |= shared
                return built

    def _build(self, kind: str, given: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        """The settings as a table shows them, and what they build."""
        if kind == "dataset":
            if not given:
                raise UserError("dataset: is missing. Name one, or write dataset: {path: photos}.")
            place = {"path": absolute(given["path"], self.folder)} if "path" in given else {}
            source = Source.build({"name": "own"} | given | place)
            shown = {k: v for k, v in given.items() if k not in ("name", "path", "problem")}
            # A grid may list folders of one name, so there each goes by its path.
            by_path = source.name == "own" and not self.settings.keys() & {
                "dataset",
                "dataset.path",
            }
            return {"name": str(given["path"]) if by_path else source.title} | shown, source
        if kind == "protocol":
            return (
                given | {"name": Protocol.build(given).name} if "name" in given else given
            ), None
        base = Descriptor if kind == "descriptor" else Classifier
        if "choose" not in given:
            name = registry.find(kind, given.get("name", registry.RECIPE[kind])).name
            given = given | {"name": name}
        options = [(base.build(settings), picks) for settings, picks in _candidates(kind, given)]
        spelt = {key.casefold(): key for key in options[0][0].parameters()}
        return {spelt.get(k.casefold(), k): v for k, v in given.items()}, options


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {"name": value}
    return {k.casefold() if k.casefold() in ("name", "path") else k: v for k, v in value.items()}


def _admit(candidates: int) -> None:
    if candidates > MAX_CANDIDATES:
        raise UserError(
            f"choose: {candidates:,} candidates; the limit is {MAX_CANDIDATES:,} a cell."
        )


def _choices(key: str, value: dict[str, Any]) -> list[Any]:
    if not isinstance(value["choose"], list) or not value["choose"]:
        raise UserError(f"{key}: write the candidates as a list, as in {{choose: [0.1, 1, 10]}}.")
    return value["choose"]


def _candidates(
    kind: str, given: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each combination of the values listed under `choose`, for a component or its parameters."""
    if "choose" in given:
        rest = {key: value for key, value in given.items() if key != "choose"}
        _admit(len(_choices(kind, given)))
        for option in given["choose"]:
            for settings, picks in _candidates(kind, _mapping(option) | rest):
                yield settings, {kind: text(option)} | picks
        return
    open_keys = [
        key for key, value in given.items() if isinstance(value, dict) and "choose" in value
    ]
    lists = [_choices(f"{kind}.{key}", given[key]) for key in open_keys]
    _admit(math.prod(map(len, lists)))
    for values in product(*lists):
        picked = dict(zip(open_keys, values, strict=True))
        yield given | picked, {f"{kind}.{key}": text(value) for key, value in picked.items()}
