"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lbpbench.errors import UserError

_unfinished: set[Path] = set()


@contextmanager
def writing(path: Path, remedy: str = "choose another place") -> Iterator[BinaryIO]:
    """Write beside `path`, then rename over it. A pipe or a device is written to directly."""
    if os.path.exists(path) and not os.path.isfile(path):
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    temporary = path.with_name(f".{os.urandom(8).hex()}.part")
    _unfinished.add(temporary)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
        temporary.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. "
            f"Free some space, check the folder's permissions, or {remedy}."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
        _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Remove what other threads are writing, before the process ends without waiting for them."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()
