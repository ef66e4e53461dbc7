"""Measuring the cache, keeping it within its size limit, and clearing it.

Each run holds a shared lock, and entries are evicted only under an exclusive lock. The locks are
SQLite's locks on an empty file, because those work on every platform and are released when their
process ends.
"""

import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from lbpbench.core.files import FILE_PREFIX, atomic_write
from lbpbench.errors import UserError
from lbpbench.features.cache import GROWN

LIMITED = ("features", "states")
SECTIONS = (*LIMITED, "kernels", "demo")
LOCK, LIMIT = f"{FILE_PREFIX}lock", f"{FILE_PREFIX}limit"
DEFAULT_GB = 20.0
WAIT_SECONDS = 300  # How long a run waits for another run to finish evicting entries.


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Hold a shared lock on the cache, so that no entry is evicted during the `with` block.

    The last run to finish trims the cache to its limit, but keeps the entries that it used itself.
    """
    connection, start = None, 0.0
    # On a file system without locks, nothing is ever evicted.
    with suppress(OSError, sqlite3.Error):
        folder.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(_lock_file(folder), WAIT_SECONDS, check_same_thread=False)
        connection.execute("BEGIN")
        connection.execute("SELECT * FROM sqlite_master").fetchall()
        os.utime(folder / LOCK)
        start = (folder / LOCK).stat().st_mtime  # Use the same clock as the entries' timestamps.
    try:
        yield
    finally:
        if connection:
            connection.close()
        if start and (folder / GROWN).exists():
            trim(folder, keep_since=start)


def trim(folder: Path, keep_since: float = float("inf")) -> bool:
    """Evict the least recently used entries until the cache is within its limit.

    Parameters
    ----------
    folder : Path
        The cache's folder.
    keep_since : float, optional
        A timestamp. Entries that were used at or after this time are kept, even beyond the limit.

    Returns
    -------
    bool
        Whether the cache could be locked. Nothing is evicted if a run is using the cache, or if
        the file system has no locks.
    """
    with suppress(OSError, UserError), _exclusive_lock(folder) as is_locked:
        if is_locked and _drop_oldest(folder, keep_since):
            (folder / GROWN).unlink(missing_ok=True)
        elif is_locked:
            logging.getLogger("lbpbench").warning(
                "This run's features alone exceed the cache's limit of %g GB, so the next run may "
                "drop them. To raise it: lbpbench cache --limit GB",
                limit(folder),
            )
        return is_locked
    return False


def limit(folder: Path) -> float:
    """Return the cache's size limit in gigabytes."""
    try:
        return float((folder / LIMIT).read_bytes())
    except (OSError, ValueError):
        return DEFAULT_GB


def set_limit(folder: Path, gigabytes: float) -> None:
    """Store a size limit in the cache itself, so that it applies to all who share the cache."""
    for name, content in (LIMIT, repr(gigabytes)), (GROWN, ""):
        with atomic_write(folder / name, "set --cache-dir") as file:
            file.write(content.encode())


def size(folder: Path) -> int:
    """Return the total size of the cache's entries in bytes."""
    return sum(status.st_size for _, status in _files(folder, SECTIONS))


def clear(folder: Path) -> None:
    """Remove all the cache's entries, and leave any other files in the folder alone.

    Raises
    ------
    UserError
        If a run is using the cache, or if the lock file or an entry is not writable.
    """
    try:
        with _exclusive_lock(folder):
            for entry in *_entries(folder, SECTIONS), folder / GROWN:
                if entry.is_dir():
                    shutil.rmtree(entry)
                else:
                    entry.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot clear {error.filename}: {error.strerror}.") from error


@contextmanager
def _exclusive_lock(folder: Path) -> Iterator[bool]:
    """Take the exclusive lock, and provide False if the file system has no locks.

    Raise a `UserError` if a run is using the cache, or if this account cannot write the lock file.
    """
    lock_file = _lock_file(folder)
    if lock_file.exists() and not _can_write(lock_file):
        # SQLite would open the file read-only, and then grant a lock that excludes nobody.
        raise UserError(
            f"{lock_file} belongs to another account, so this one cannot tell whether the cache "
            "is in use. Have its owner make it writable for you."
        )
    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(sqlite3.connect(lock_file, 0)))
            is_locked = bool(lock.execute("BEGIN EXCLUSIVE"))
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise UserError(f"A run is using the cache at {folder}. Let it end.") from None
            is_locked = False
        yield is_locked


def _lock_file(folder: Path) -> Path:
    """Return the path of the lock file, and create the file if necessary.

    The file is empty, and is made writable for everyone because every account must lock it.
    """
    path = folder / LOCK
    with suppress(OSError):
        path.touch(exist_ok=False)
    with suppress(OSError):
        path.chmod(0o666)
    return path


def _can_write(path: Path) -> bool:
    return os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)


def _drop_oldest(folder: Path, keep_since: float) -> bool:
    """Remove the least recently used files, and say whether the rest are within the limit."""
    files = sorted(_files(folder, LIMITED), key=lambda file: file[1].st_mtime)
    excess = sum(status.st_size for _, status in files) - 1e9 * limit(folder)
    for path, status in files:
        if excess <= 0 or status.st_mtime >= keep_since:
            break
        # The file may belong to another user, or its folder may still hold other files.
        with suppress(OSError):
            os.unlink(path)
            excess -= status.st_size
            os.rmdir(os.path.dirname(path))
    return excess <= 0


def _entries(folder: Path, sections: tuple[str, ...]) -> list[Path]:
    """Return the entries whose names have the cache's mark. Other files may be the user's own."""
    found = (entry for section in sections for entry in (folder / section).glob("*"))
    marked = rf"\.?{FILE_PREFIX}[0-9a-f]{{16,}}(\.\w+)?"
    return [e for e in found if re.fullmatch(marked, e.name) and not e.is_symlink()]


def _files(folder: Path, sections: tuple[str, ...]) -> Iterator[tuple[str, os.stat_result]]:
    for entry in _entries(folder, sections):
        below = [os.path.join(top, name) for top, _, names in os.walk(entry) for name in names]
        for path in [str(entry)] if entry.is_file() else below:
            with suppress(FileNotFoundError):
                yield path, os.lstat(path)
