"""Finding stored runs from what a user names."""

from collections.abc import Sequence
from pathlib import Path

from .config.locate import locate, results_name
from .errors import UserError
from .results import Run, latest
from .storage import PathLike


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
