"""The cache's files, each of which holds several arrays with their checksums.

A file is an ordinary `.npy` file of one record, whose fields are the arrays. NumPy can therefore
map it into memory, and it holds no pickle.
"""

import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.files import atomic_write
from lbpbench.errors import UserError

SUFFIX = ".npy"
MAX_HEADER_BYTES = 1 << 24


def write(path: Path, arrays: Sequence[Array]) -> None:
    """Write the arrays to one file, which appears whole or not at all."""
    fields = [np.array(list(map(_checksum, arrays)), np.uint32), *arrays]
    layout = [(f"f{k}", array.dtype, array.shape) for k, array in enumerate(fields)]
    record = np.zeros((), np.dtype(layout, align=True))
    for (name, *_), array in zip(layout, fields, strict=True):
        record[name] = array
    with atomic_write(path, "keep the cache elsewhere with --cache-dir") as file:
        np.lib.format.write_array(file, record, (2, 0), allow_pickle=False)


def read(path: Path, count: int | None = None) -> list[Array]:
    """Return a file's first `count` arrays, or all of them.

    A missing file gives an empty list. So does a damaged file, which is removed.
    """
    try:
        arrays = _checked_arrays(path, count)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Run it again.") from error
    if not arrays:
        with suppress(OSError):
            path.unlink()
    return arrays


def mapped(path: Path, number: int) -> Array:
    """Return one of a file's arrays, mapped into memory and without a check of its checksum."""
    return _record(path)[f"f{number + 1}"]


def note_use(path: Path) -> None:
    """Mark a file as just used, because the least recently used files are dropped first."""
    with suppress(OSError):
        os.utime(path)


def _record(path: Path) -> Array:
    return np.asarray(np.lib.format.open_memmap(path, "r", max_header_size=MAX_HEADER_BYTES))


def _checked_arrays(path: Path, count: int | None) -> list[Array]:
    try:
        record = _record(path)
        checksums = record["f0"].tolist()[:count]
        arrays = [np.array(record[f"f{k + 1}"]) for k in range(len(checksums))]
    except (OSError, MemoryError):
        raise
    except Exception:  # NumPy raises errors of many types for a damaged header.
        return []
    is_whole = len(record["f0"]) + 1 == len(record.dtype.names or ())
    return arrays if is_whole and list(map(_checksum, arrays)) == checksums else []


def _checksum(array: Array) -> int:
    description = repr((array.dtype.str, array.shape)).encode()
    return zlib.crc32(np.ravel(array).view(np.uint8).data, zlib.crc32(description))
