"""The immutable JSON files under results/<config name>/.

There are three kinds: `data` (images and splits), `cells` (predictions) and `runs` (a manifest of
one run's cells).
"""

import hashlib
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from lbpbench.core.files import writing
from lbpbench.errors import UserError

FORMAT = 1

Record = dict[str, Any]


class Damaged(UserError):
    pass


def _checksum(record: Record) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()


def write(path: Path, record: Record) -> None:
    content = {"format": FORMAT} | record
    with writing(path, "set --results-dir") as file:
        file.write(json.dumps(content | {"checksum": _checksum(content)}).encode())
        file.flush()
        os.fsync(file.fileno())


def read(path: Path) -> Record:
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


def write_manifest(folder: Path, manifest: Record) -> Path:
    """Named so that the latest sorts last, and no two runs collide."""
    now = datetime.now(UTC)
    path = folder / "runs" / f"{now:%Y%m%dT%H%M%S.%f}-{os.urandom(3).hex()}.json"
    write(path, {"date": f"{now:%Y-%m-%d %H:%M} UTC"} | manifest)
    return path
