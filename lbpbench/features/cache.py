"""Features on disk, found by the digest of an image's bytes.

A key's folder holds immutable shards, each with the features of up to a few hundred images.
Shards are .npz files, whose checksums reveal damage, and hold no pickles.
"""

import errno
import io
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import UNEVEN, Block, Features
from lbpbench.core.files import MARK, writing
from lbpbench.errors import UserError

SECTIONS = ("features", "states", "kernels", "demo")


@dataclass(frozen=True)
class Cache:
    folder: Path

    def put(self, key: str, digests: Sequence[str], features: Features, seconds: Array) -> None:
        arrays = [array for block in features.blocks for array in block.arrays]
        path = self._entry("features", key) / f"{MARK}{os.urandom(12).hex()}.npz"
        _write(path, [np.array(digests, "S64"), features.views, seconds, *arrays])

    def missing(self, key: str, digests: Sequence[str]) -> set[str]:
        """The images with no sound entry."""
        wanted = set(digests)
        for path, held, _ in self._index(key):
            if not wanted.isdisjoint(held) and _read(path):
                wanted.difference_update(held)
        return wanted

    def load(self, key: str, digests: Sequence[str]) -> tuple[Features, Array]:
        """These images' features, and the seconds that each took."""
        wanted: dict[str, list[int]] = {}
        for image, digest in enumerate(digests):
            wanted.setdefault(digest, []).append(image)
        views, seconds, shards = np.zeros(len(digests), int), np.zeros(len(digests)), []
        for path, held, held_views in self._index(key):
            if pairs := [(k, i) for k, digest in enumerate(held) for i in wanted.pop(digest, ())]:
                there, here = np.array(pairs).T
                views[here] = held_views[there]
                shards.append((path, there, here))
        whole, layout = list[Array](), Features((), views)
        for path, there, here in shards:
            if wanted or not (shard := _read(path)):
                raise self.vanished()
            _, shard_views, shard_seconds, *arrays = shard
            whole = whole or [np.empty((views.sum(), *a.shape[1:]), a.dtype) for a in arrays]
            if [a.shape[1:] for a in arrays] != [a.shape[1:] for a in whole]:
                raise UserError(UNEVEN)
            rows, shard_rows = layout.rows(here), Features((), shard_views).rows(there)
            for target, array in zip(whole, arrays, strict=True):
                target[rows] = array[shard_rows]
            seconds[here] = shard_seconds[there]
        if not whole:
            raise self.vanished()
        return Features(
            tuple(Block(*whole[k : k + 3]) for k in range(0, len(whole), 3)), views
        ), seconds

    def put_state(self, key: str, state: Sequence[Array]) -> None:
        _write(self._entry("states", f"{key}.npz"), state)

    def state(self, key: str) -> list[Array]:
        """Empty if it is absent or damaged."""
        return _read(self._entry("states", f"{key}.npz"))

    def size(self) -> int:
        files = (file for entry in self._entries() for file in (entry, *entry.rglob("*")))
        return sum(file.stat().st_size for file in files if file.is_file())

    def clear(self) -> None:
        try:
            for entry in self._entries():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        except OSError as error:
            raise UserError(f"Cannot clear {error.filename}: {error.strerror}.") from error

    def _entry(self, section: str, name: str) -> Path:
        return self.folder / section / f"{MARK}{name}"

    def _entries(self) -> list[Path]:
        """Only what bears the cache's mark: the folder may also hold the user's files."""
        found = (entry for section in SECTIONS for entry in (self.folder / section).glob("*"))
        marked = rf"\.?{MARK}[0-9a-f]{{16,}}(\.npz|\.part)?"
        return [e for e in found if re.fullmatch(marked, e.name) and not e.is_symlink()]

    def _index(self, key: str) -> Iterator[tuple[Path, list[str], Array]]:
        for path in sorted(self._entry("features", key).glob(f"{MARK}*.npz")):
            if head := _read(path, 2):
                yield path, head[0].astype(str).tolist(), head[1]

    def vanished(self) -> UserError:
        return UserError(f"The cache at {self.folder} lost entries during the run. Run it again.")


def _write(path: Path, arrays: Sequence[Array]) -> None:
    with writing(path, "keep the cache elsewhere with --cache-dir") as file:
        np.savez(file, np.array(len(arrays)), *arrays, allow_pickle=False)


def _read(path: Path, count: int | None = None) -> list[Array]:
    """The first `count` arrays, or all. None at all from a damaged file, which is removed."""
    try:
        # zipfile reports some failed reads as damage, so only bytes in hand can prove it.
        arrays = _members(path, count) or _members(io.BytesIO(path.read_bytes()), count)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Run it again.") from error
    if not arrays:
        with suppress(OSError):
            path.unlink()
    return arrays


def _members(file: Path | io.BytesIO, count: int | None) -> list[Array]:
    try:
        with zipfile.ZipFile(file) as archive:

            def member(k: int) -> Array:
                # Read to the end, or its checksum is never compared.
                return np.asarray(np.load(io.BytesIO(archive.read(f"arr_{k}.npy"))))

            return [member(k + 1) for k in range(count or int(member(0)))]
    except MemoryError:
        raise
    except Exception as error:  # zipfile and NumPy meet bad bytes with errors of every type
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        return []
