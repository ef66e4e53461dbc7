"""Finding the stored run that matches a config whose images are not available."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lbpbench.config.experiment import Experiment
from lbpbench.config.grid import parse_override
from lbpbench.config.settings import PRESENTATION_KEYS, without_presentation
from lbpbench.errors import UserError, first_few
from lbpbench.results.files import Damaged, read
from lbpbench.results.records import Manifest
from lbpbench.results.runs import Run


def manifests(folder: Path) -> Iterator[tuple[Path, Manifest]]:
    """Yield each intact manifest in a config's folder of results with its path, newest first."""
    for path in sorted((folder / "runs").glob("*.json"), reverse=True):
        try:
            yield path, Manifest.of(read(path))
        except Damaged:
            continue


def matching_run(experiment: Experiment, results: Path) -> Run | None:
    """Return the latest run that asked for the same cells as a config, or None if there is none.

    The run gets the config's present title, labels and figures from papers. A run of a config in
    another place counts only if that config is gone or the results were copied here, because two
    configs with the same text may lie beside different images. If runs from several such places
    match, raise a `UserError`.
    """
    wanted, latest = _cell_settings(experiment.config, experiment.overrides), dict[str, Path]()
    for path, manifest in manifests(results / experiment.name):
        is_namesake = (
            manifest.origin != experiment.origin
            and Path(manifest.origin).exists()
            and manifest.folders.get("results") == str(results)
        )
        if _cell_settings(manifest.config, manifest.overrides) == wanted and not is_namesake:
            latest.setdefault(manifest.origin, path)
    if experiment.origin in latest:
        return _presented_as(Run.load(latest[experiment.origin]), experiment)
    if len(latest) > 1:
        choices = first_few(f"{path} for {origin}" for origin, path in latest.items())
        raise UserError(f"Several runs match this config. Name the manifest of one: {choices}.")
    return next((_presented_as(Run.load(path), experiment) for path in latest.values()), None)


def _cell_settings(config: Any, overrides: Sequence[str]) -> str:
    """Return a text that is equal for two configs if they have the same cells in the same order."""
    settings = [each for each in map(parse_override, overrides) if each[0] not in PRESENTATION_KEYS]
    return json.dumps([sorted(without_presentation(config).items()), settings], default=str)


def _presented_as(run: Run, experiment: Experiment) -> Run | None:
    """Return the run with a config's presentation, or None if its cells are not the config's."""
    manifest, entries = run.manifest, {}
    if len(manifest.cells) + len(manifest.omitted) != len(experiment.cells):
        return None
    for entry, position in zip(manifest.cells, manifest.positions, strict=True):
        cell = experiment.cells[position]
        if without_protocol(cell.names()) != without_protocol(entry.names):
            return None
        entries[id(entry)] = replace(entry, published=cell.published, quoted=cell.quoted)
    keys = "title", "labels", "latex", "citation", "quoted"
    presentation = {key: getattr(experiment, key) for key in keys}
    return replace(
        run,
        manifest=replace(manifest, cells=list(entries.values()), **presentation),
        results=[replace(result, entry=entries[id(result.entry)]) for result in run.results],
    )


def without_protocol(names: dict[str, str]) -> dict[str, str]:
    """Return a cell's names without its protocol, whose full name depends on the dataset."""
    return {axis: name for axis, name in names.items() if axis != "protocol"}
