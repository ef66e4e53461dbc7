"""Adding a run's files to a folder of results."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path

from lbpbench.results import files
from lbpbench.results.records import CellRecord, DataRecord, Manifest


class Store:
    """The folder that holds the results of all configs of one name.

    Attributes
    ----------
    folder : Path
        The folder, which contains `data`, `cells` and `runs`.
    names : dict of str to str
        For each cell's key, the name of its latest file, without the extension.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        stems = sorted(path.stem for path in (folder / "cells").glob("[!.]*.json"))
        self.names = {stem.partition("-")[0]: stem for stem in stems}

    def has_cell(self, key: str) -> bool:
        """Say whether an intact file holds this cell, and log a warning if the file is damaged."""
        return key in self.names and _is_intact(self._cell(key), warn=True)

    def put_cell(self, key: str, record: CellRecord) -> None:
        """Store a cell. An intact file of the same key is kept, because earlier runs use it."""
        self.names.setdefault(key, key)
        if _is_intact(self._cell(key)):
            self.names[key] = f"{key}-{_stamp()}"
        files.write(self._cell(key), record)

    def put_data(self, key: str, record: DataRecord) -> None:
        """Store a dataset's record, unless an intact file already holds it."""
        if not _is_intact(path := self.folder / "data" / f"{key}.json", warn=True):
            files.write(path, record)

    def put_manifest(self, manifest: Manifest) -> Path:
        """Store a run's manifest in a new file, and return the file's path."""
        files.write(path := self.folder / "runs" / f"{_stamp()}.json", manifest)
        return path

    def _cell(self, key: str) -> Path:
        return self.folder / "cells" / f"{self.names[key]}.json"


def _stamp() -> str:
    """Return a name that sorts by time, with a random suffix so that no two runs collide."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{os.urandom(3).hex()}"


def _is_intact(path: Path, warn: bool = False) -> bool:
    """Say whether a file exists and is intact. With `warn`, log a warning if it is damaged."""
    try:
        return path.exists() and bool(files.read(path))
    except files.Damaged as damage:
        if warn:
            logging.getLogger("lbpbench").warning("%s Computing it again.", damage)
        return False
