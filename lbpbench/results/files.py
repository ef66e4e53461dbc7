"""The immutable JSON files under results/<config name>/.

There are three kinds: `data` (images and splits), `cells` (predictions) and `runs` (a manifest of
one run's cells).
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from lbpbench.core.files import atomic_write
from lbpbench.errors import UserError
from lbpbench.results.records import Record

FORMAT = 3


class Damaged(UserError):
    """The error for a stored file that cannot be read or that fails its checksum."""


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, default=vars).encode()).hexdigest()


def write(path: Path, record: Record) -> None:
    """Write a record atomically as JSON, with its format number and a checksum."""
    content = {"format": FORMAT} | vars(record)
    with atomic_write(path, "set --results-dir") as file:
        file.write(json.dumps(content | {"checksum": _checksum(content)}, default=vars).encode())
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> dict[str, Any]:
    """Read a stored file, verify its checksum, and return its fields.

    Raises
    ------
    Damaged
        If the file cannot be read or parsed, or if its checksum is wrong.
    UserError
        If the file has a later format than this release can read.
    """
    try:
        record = json.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise UserError(f"{path} was written by a later lbpbench. Upgrade to read it.")
        if record.pop("checksum") == _checksum(record):
            return dict(record)
    except OSError as error:
        raise Damaged(f"{path} cannot be read: {error.strerror}.") from error
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Damaged(f"{path} is damaged.")
