"""`lbpbench verify`: recompute a stored run from scratch, and compare the results."""

import os
from collections.abc import Mapping, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lbpbench.config import plugins
from lbpbench.config.experiment import Experiment, as_written, expand
from lbpbench.config.settings import without_presentation
from lbpbench.datasets.base import Source
from lbpbench.errors import UserError, error_context
from lbpbench.report.layout import Layout
from lbpbench.report.options import Options
from lbpbench.results.differences import Differences
from lbpbench.results.runs import Run
from lbpbench.runner.recording import planned_cell
from lbpbench.runner.workspace import Workspace
from lbpbench.workflows.run import run_experiment


def verify_run(
    run: Run,
    overrides: Sequence[str],
    moves: Mapping[Path, Path],
    workspace: Workspace,
    only: Sequence[str] = (),
) -> list[tuple[str, Differences]]:
    """Recompute a run, and compare each cell with the stored one. No result is stored.

    Parameters
    ----------
    run : Run
        The stored run.
    overrides : sequence of str
        Settings of `descriptor.path` or `descriptor.model`, for files that have moved.
    moves : mapping of Path to Path
        The new location of each folder of images that has moved, by its old location.
    workspace : Workspace
        A fresh workspace, which reuses no cached features.
    only : sequence of str, optional
        Names that select the cells, as a table's `--only` does. The default is every cell.

    Returns
    -------
    list of (str, Differences)
        The name of each cell, and what differs in that cell.
    """
    assert workspace.is_fresh
    manifest, layout, found = run.manifest, Layout([run], Options()), []
    with error_context(manifest.name), TemporaryDirectory() as folder:
        chosen = {id(entry.result.entry) for entry in Layout([run], Options(only=only)).entries}
        cells = {
            k: e for k, e in zip(manifest.positions, manifest.cells, strict=True) if id(e) in chosen
        }
        experiment = stored_experiment(run, overrides, moves)
        has_same_cells = len(experiment.cells) == len(manifest.cells) + len(manifest.omitted)
        others = (pair for pair in enumerate(experiment.cells) if pair[0] not in cells)
        omitted = [planned_cell(*pair) for pair in others] if has_same_cells else []
        again = run_experiment(experiment, workspace, Path(folder), omitted)
    if has_same_cells:
        new = dict(zip(map(id, cells.values()), again.results, strict=True))
    else:
        named = {str(result.entry.whole_names): result for result in again.results}
        new = {id(e): named[key] for e in cells.values() if (key := str(e.whole_names)) in named}
    for entry in (entry for entry in layout.entries if id(entry.result.entry) in chosen):
        differences = Differences(["the config no longer gives this cell"], [])
        if result := new.get(id(entry.result.entry)):
            differences = Differences.between(entry.result, result)
        found.append((layout.describe(entry), differences))
    return found


def stored_experiment(run: Run, overrides: Sequence[str], moves: Mapping[Path, Path]) -> Experiment:
    """Rebuild the experiment from the config that the run stored.

    Stored results are data, so a plugin that they name is never loaded automatically.
    """
    manifest, config = run.manifest, config_file(run)
    shell = _current_path(run, Path(manifest.folders.get("shell", Path.cwd()))) or Path.cwd()
    if config:
        folder = config.parent
    else:
        folder = _current_path(run, (shell / manifest.origin).parent) or Path.cwd()
    settings = [*manifest.overrides, *map(_checked_override, overrides)]
    try:
        with chdir(shell):
            experiment = expand(manifest.name, manifest.origin, manifest.config, folder, settings)
    except UserError as error:
        if lacking := set(manifest.plugins) - {path.name for path in plugins.loaded}:
            options = " ".join(f"--plugin {name}" for name in sorted(lacking))
            raise UserError(
                f"The run used {options}. Pass that again. Without it: {error}"
            ) from error
        raise
    sources = {
        source: _moved(run, source, moves) for source in {c.source for c in experiment.cells}
    }
    return replace(
        experiment, cells=[replace(c, source=sources[c.source]) for c in experiment.cells]
    )


def config_file(run: Run) -> Path | None:
    """Return the current path of a run's config, or None if it is gone or was never a file."""
    origin = Path(run.manifest.origin)
    return _current_path(run, origin) if origin.is_absolute() else None


def is_edited(run: Run, config: Path) -> bool:
    """Say whether the config file has changed since the run, other than in its display settings."""
    return without_presentation(as_written(config)) != without_presentation(run.manifest.config)


def _moved(run: Run, source: Source, moves: Mapping[Path, Path]) -> Source:
    """Return the source with its path updated, if its images have moved.

    The moves that the user names come first. Otherwise, an absolute path into the project is
    assumed to have moved together with the results.
    """
    if not source.path:
        return source
    path, results = Path(source.path), run.manifest.folders.get("results")
    found = (new / path.relative_to(old) for old, new in moves.items() if path.is_relative_to(old))
    was_read = results and str(path) in (*run.manifest.roots.values(), *run.manifest.lists)
    place = next(found, None) or (_current_path(run, path) if was_read else None) or path
    return Source.build(source.spec | {"path": str(place)})


def _checked_override(override: str) -> str:
    """Check that `verify` allows an override, and make the path in it absolute."""
    key, _, value = override.partition("=")
    if key.strip().casefold() not in ("descriptor.path", "descriptor.model"):
        raise UserError(
            f"--set {override}: verify runs the stored config, and takes only descriptor.path "
            "or descriptor.model. For images that are elsewhere now, use --moved OLD=NEW."
        )
    return f"{key}={os.path.abspath(os.path.expanduser(value))}"


def _current_path(run: Run, path: Path) -> Path | None:
    """Return the current location of a path that the run used, or None if it cannot be found.

    The path is tried first relative to the results folder, which may have moved, then relative to
    the current folder, and last as it was.
    """
    folders, results = run.manifest.folders, run.path.absolute().parents[2]
    then = folders.get("shell", Path(run.manifest.origin).parent)
    moves = [(folders["results"], results)] if folders else []
    for old, new in [*moves, (then, Path.cwd())]:
        moved = Path(os.path.normpath(new / os.path.relpath(path, old)))
        if moved.exists():
            return moved
    return path if path.exists() else None
