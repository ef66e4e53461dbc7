"""Finding the stored runs that belong to a config, a folder or a manifest.

Runs are stored under their config's name alone, so one folder may hold several experiments. Each
manifest's `origin`, which is the path of its config, tells the experiments apart.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lbpbench.config.locate import locate, results_name, shipped
from lbpbench.core.directories import PathLike
from lbpbench.core.hashing import file_digest
from lbpbench.datasets import files
from lbpbench.errors import UserError, first_few, shell_quoted
from lbpbench.images.formats import named_like_video
from lbpbench.results.files import read
from lbpbench.results.runs import Run

Found = tuple[list[Run], list[str]]
"""The runs that were found, and a message for each damaged file."""


def find_runs(names: Sequence[PathLike], root: Path) -> Found:
    """Find the stored runs that the user names.

    Parameters
    ----------
    names : sequence of path-like
        A config selects its latest run, a folder of results selects the latest run of each
        experiment in it, and a manifest selects its own run. With no names, `root` is used.
    root : Path
        The results directory.

    Returns
    -------
    runs : list of Run
        The runs that were found.
    damage : list of str
        A message for each damaged file.

    Raises
    ------
    UserError
        If a name has no results.
    """
    runs, damage = [], []
    for name in names or [root]:
        found, passed_over = _find(Path(name).expanduser(), root)
        if not found and not passed_over:
            what = f"for {name} " if names else ""
            raise UserError(f"No results {what}in {root}. `lbpbench run CONFIG` makes them.")
        runs += found
        damage += passed_over + [line for run in found for line in run.damage]
    return _with_origin_hints(runs), damage


def find_run(name: PathLike, root: Path) -> Run:
    """Return the run that a name selects, or raise a `UserError` if it is damaged or ambiguous."""
    runs, damage = find_runs([name], root)
    if damage or len(runs) != 1:
        origins = first_few(run.manifest.origin for run in runs)
        raise UserError("\n".join(damage) or f"{name} has results of {origins}. Name one.")
    return runs[0]


def is_results(path: Path) -> bool:
    """Say whether a path is a run's manifest or a folder of results, and not a config or images."""
    is_manifest = path.suffix == ".json" and path.absolute().parent.name == "runs"
    return is_manifest or ((path / "cells").is_dir() and any(path.glob("runs/*.json")))


def _find(path: Path, root: Path) -> Found:
    """Find the runs for one name, which may be a manifest, a folder of results or a config."""
    if path.suffix == ".json" and path.is_file():
        return [Run.load(path.absolute())], []
    manifests = [*path.glob("*/runs/*.json"), *path.glob("runs/*.json")]
    if manifests:
        found = [_each_experiment(f) for f in sorted({file.parent.parent for file in manifests})]
        runs = [run for own, _ in found for run in own]
        return runs, [line for _, damage in found for line in damage]
    if path.exists():
        config = locate(path)
        return _of_config(root / results_name(config), config)
    stored = (name for name in (path.name, path.stem) if (root / name).is_dir())
    folder = root / next(stored, path.stem.lower())
    is_path = path.parent != Path() or (path.suffix and folder.name != path.name)
    if is_path:  # The config or the folder of images no longer exists.
        return _of_config(folder, path.parent.resolve() / path.name)
    latest, damage = _latest(folder)
    for origin in shipped().get(path.name.casefold()), Path.cwd() / path.name:
        if str(origin) in latest:
            return [Run.load(latest[str(origin)])], damage
    return _each_experiment(folder)


def _latest(folder: Path) -> tuple[dict[str, Path], list[str]]:
    """Return the latest readable manifest of each origin, newest first, and damage messages.

    A damaged manifest is reported only if it could be a later run than one that is returned, or if
    no manifest is readable.
    """
    latest, damage = dict[str, Path](), list[str]()
    later: list[str] = []
    for path in sorted((folder / "runs").glob("*.json"), reverse=True):
        try:
            origin = read(path)["origin"]
        except UserError as error:
            later.append(f"{error} It is passed over for an earlier run, if there is one.")
            continue
        if latest.setdefault(origin, path) == path:
            damage, later = damage + later, []
    return latest, damage if latest else later


def _each_experiment(folder: Path) -> Found:
    """Return the latest run of each experiment in a folder.

    An experiment that was moved and then run again with the same cells is returned only once.
    """
    latest, damage = _latest(folder)
    distinct: dict[str, Run] = {}
    for run in map(Run.load, latest.values()):
        distinct.setdefault(str(run.manifest.cells), run)
    return list(reversed(distinct.values())), damage


def _of_config(folder: Path, config: Path) -> Found:
    """Return the latest run of a config, even if the config has moved since that run."""
    latest, damage = _latest(folder)
    if str(config) in latest and not _is_replaced(run := Run.load(latest[str(config)])):
        return [run], damage
    for path in latest.values():
        if _has_moved(run := Run.load(path), config):
            return [run], damage
    if latest:
        commands = "".join(
            f"\nFor {origin}:\n  lbpbench table {shell_quoted(str(path))}"
            for origin, path in list(latest.items())[:5]
        )
        raise UserError(f"No results for {config}. Only other data of that name has run:{commands}")
    return [], damage


def _is_replaced(run: Run) -> bool:
    """Say whether the run's images have been replaced by others, judging from a small sample."""
    for result in {result.entry.data: result for result in run.results}.values():
        root, data = Path(run.manifest.roots[result.entry.data]), result.dataset
        sample = list(zip(data.files, data.digests, strict=True))[:: len(data.files) // 16 + 1]
        if (
            _may_give_path(run)
            and root.is_dir()
            and not any(_has_files(root, [file]) for file in sample)
        ):
            return bool(files.image_files(root, warn=False, videos=True))
    return False


def _has_moved(run: Run, config: Path) -> bool:
    """Say whether a config in a new location is the one that ran, on exactly the same images."""
    from lbpbench.config.experiment import as_written

    old = Path(run.manifest.origin)
    if not config.exists() or as_written(config) != run.manifest.config:
        return False
    lists = run.manifest.lists
    listed = [(_present_path(Path(file), old, config), digest) for file, digest in lists.items()]
    if any(file_digest(file) != digest for file, digest in listed):
        return False
    if not _may_give_path(run):
        return True  # A named dataset is the same wherever its config is.
    for key, data in {r.entry.data: r.dataset for r in run.results}.items():
        root = Path(run.manifest.roots[key])
        root = _present_path(root, old, config)
        if not _has_files(root, zip(data.files, data.digests, strict=True)):
            return False
        videos = any(map(named_like_video, data.files))
        took_all = not (lists or data.notes or data.masks)
        if took_all and len(files.image_files(root, False, videos)) > len(data.files):
            return False
    return bool(run.results)


def _present_path(path: Path, old: Path, config: Path) -> Path:
    """Return a file's new path if it moved together with its config, or else its old path."""
    beside = Path(os.path.normpath(config.parent / os.path.relpath(path, old.parent)))
    return beside if beside.exists() else path


def _has_files(root: Path, digests: Iterable[tuple[str, str]]) -> bool:
    """Say whether all these files exist under `root` and still have these digests."""
    return all(file_digest(files.locate(root, name)) == digest for name, digest in digests)


def _with_origin_hints(runs: list[Run]) -> list[Run]:
    """Give runs that share a name an `origin_hint`: the shortest distinct end of their origin."""
    origins: dict[str, set[Path]] = {}
    for run in runs:
        origins.setdefault(run.manifest.name, set()).add(Path(run.manifest.origin))

    def named(run: Run) -> Run:
        own, same_name = Path(run.manifest.origin), origins[run.manifest.name]
        if len(same_name) == 1:
            return run
        others = same_name - {own}
        depths = range(1, len(own.parts))
        distinct = (n for n in depths if all(o.parts[-n:] != own.parts[-n:] for o in others))
        depth = next(distinct, len(own.parts))
        return replace(run, origin_hint=Path(*own.parts[-depth:]).as_posix())

    return list(map(named, runs))


def _may_give_path(run: Run) -> bool:
    """Say whether the run's config or overrides may give a path to the images."""
    return "path" in str([run.manifest.config, run.manifest.overrides]).casefold()
