"""Finding stored runs from what a user names."""

import os
from collections.abc import Sequence
from pathlib import Path

from lbpbench.config.locate import locate, results_name
from lbpbench.core.places import PathLike
from lbpbench.errors import UserError
from lbpbench.results.files import read
from lbpbench.results.runs import Run


def find_runs(names: Sequence[PathLike], root: Path) -> tuple[list[Run], list[str]]:
    """The latest run of each config, folder of results or manifest; and all the damage met."""
    runs, damage = [], []
    for name in names or [root]:
        path = Path(name).expanduser()
        if path.suffix == ".json" and path.is_file():
            found: list[tuple[Run | None, list[str]]] = [(Run.load(path.absolute()), [])]
        else:
            found = [latest(*place) for place in _folders(path, root)]
        if not any(run or passed_over for run, passed_over in found):
            what = f"for {name} " if names else ""
            raise UserError(f"No results {what}in {root}. `lbpbench run CONFIG` makes them.")
        for run, passed_over in found:
            runs += [run] if run else []
            damage += passed_over + (run.damage if run else [])
    return runs, damage


def _folders(path: Path, root: Path) -> list[tuple[Path, str | None]]:
    """Folders of results, each with the config whose runs come first."""
    if folders := sorted({runs.parent.parent for runs in path.glob("*/runs/*.json")}):
        return [(folder, None) for folder in folders]
    if any(path.glob("runs/*.json")):
        return [(path, None)]
    if not path.exists():  # a shipped config's name; or the config or the images are gone
        stored = (name for name in (path.name, path.stem) if (root / name).is_dir())
        return [(root / next(stored, path.stem.lower()), None)]
    config = locate(path)
    return [(root / results_name(config), str(config))]


def latest(folder: Path, origin: str | None = None) -> tuple[Run | None, list[str]]:
    """The last readable run; and the damage met on the way.

    Given an `origin`, only a run of that config, or failing that of one that is no longer where
    it was: a namesake elsewhere is another experiment.
    """
    damage, moved = list[str](), None
    for path in sorted((folder / "runs").glob("*.json"), reverse=True):
        try:
            if origin in (None, found := read(path)["origin"]):
                return Run.load(path), damage
            moved = moved or (None if os.path.exists(found) else path)
        except UserError as error:
            damage.append(f"{error} It is passed over for an earlier run, if there is one.")
    return Run.load(moved) if moved else None, damage
