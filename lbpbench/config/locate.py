"""Finding the file or the folder that a CONFIG argument refers to."""

from pathlib import Path

from lbpbench.core.directories import PathLike
from lbpbench.core.hashing import PACKAGE
from lbpbench.errors import UserError, suggestion


def shipped() -> dict[str, Path]:
    """Return the path of each config that comes with lbpbench, by name.

    The configs are inside the package once it is installed, and beside it in a source checkout.
    """
    folder = PACKAGE / "configs" if (PACKAGE / "configs").is_dir() else PACKAGE.parent / "configs"
    return {path.stem: path for path in in_folder(folder)}


def in_folder(folder: Path) -> list[Path]:
    """Return the YAML files directly in a folder, in sorted order and without hidden files."""
    files = (path for path in folder.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
    return sorted(files)


def locate(given: PathLike) -> Path:
    """Return the absolute path that a CONFIG argument refers to.

    Parameters
    ----------
    given : path-like
        A config file, a folder of images, a label file, or the name of a shipped config. An
        existing path takes precedence over a shipped config.

    Raises
    ------
    UserError
        If there is no such path and no such shipped config.
    """
    path = Path(given).expanduser()
    if path.exists():
        return path.parent.resolve() / path.name if path.name not in ("", "..") else path.resolve()
    configs = shipped()
    if config := configs.get(str(given).casefold()):
        return config
    raise UserError(
        f"{given} is not a file, a folder or a shipped config. {suggestion(path.stem, configs)}"
    )


def results_name(path: Path) -> str:
    """Return the name of a config's results folder: a folder's name, or a file's stem."""
    return path.name if path.is_dir() else path.stem
