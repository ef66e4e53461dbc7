"""The cache of features, in which an image is found by the key of its `Input`.

Each job has a folder of immutable shards, and each shard holds up to a few hundred images.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import UNEQUAL_LENGTHS, Appearance, Block, Features, State
from lbpbench.core.files import FILE_PREFIX
from lbpbench.errors import UserError
from lbpbench.features import archives
from lbpbench.features.catalogue import likely_shards
from lbpbench.features.shard_rows import ShardRows, by_shard

GROWN = f"{FILE_PREFIX}grown"
"""The name of an empty file whose presence means that the cache may exceed its size limit."""

HELD_BYTES = 256 << 20
"""Larger features stay on disk, if the learner can read them from there."""

HEAD = 4
"""A shard starts with four arrays: input keys, views, block names and `per_image` flags.

The seconds and the traits follow, and then the values and the pixels of each block.
"""


class CachedFeatures(NamedTuple):
    """The features of some images, with the time that each image's features took."""

    features: Features
    seconds: Array


class _Locations(NamedTuple):
    """Where each of some images lies in the cache."""

    paths: list[Path]
    shards: Array  # The number of each image's shard among the paths.
    positions: Array  # Each image's number within its shard.
    views: Array


@dataclass(frozen=True)
class Cache:
    """The folder that holds features and learnt states. It can be emptied at any time."""

    folder: Path

    def put(self, key: str, inputs: Sequence[str], cached: CachedFeatures) -> None:
        """Store the features of these inputs as a new shard of the job with this key."""
        features, blocks = cached.features, cached.features.blocks
        assert features.appearance
        per_image = np.array([block.per_image for block in blocks.values()])
        head = np.array(inputs, "S64"), features.views, np.array(list(blocks)), per_image
        arrays = [array for block in blocks.values() for array in (block.values, block.pixels)]
        path = (
            self._entry("features", key) / f"{FILE_PREFIX}{os.urandom(12).hex()}{archives.SUFFIX}"
        )
        self._write(path, [*head, cached.seconds, features.appearance.traits, *arrays])

    def missing(self, key: str, inputs: Iterable[str]) -> set[str]:
        """Return the keys of those inputs for which the job has no undamaged entry."""
        wanted = set(inputs)
        for path in likely_shards(self._entry("features", key), wanted):
            shard = archives.read(path) if wanted else []
            if shard and not wanted.isdisjoint(held := shard[0].astype(str).tolist()):
                wanted.difference_update(held)
                archives.note_use(path)
        return wanted

    def load(self, key: str, inputs: Sequence[str], on_disk: bool = False) -> CachedFeatures:
        """Return a job's features of these inputs. With `on_disk`, large values are `ShardRows`."""
        found, gathered = self._locate(key, inputs), list[Any]()
        on_disk = on_disk and sum(path.stat().st_size for path in found.paths) > HELD_BYTES
        layout, row_count = Features({}, found.views), int(found.views.sum())
        for number, here in by_shard(found.shards):
            if not (shard := archives.read(found.paths[number])):
                raise self.vanished()
            _, views, names, per_image, *arrays = shard
            there = found.positions[here]
            # For each array: its total number of rows, the rows to fill, and the rows to copy.
            by_image = len(inputs), here, there
            by_view = row_count, layout.rows(here), Features({}, views).rows(there)
            copies = [
                by_image,
                by_image,
                *(by_image if p else by_view for p in per_image.repeat(2)),
            ]
            for k, (part, (size, to, source)) in enumerate(zip(arrays, copies, strict=True)):
                if k == len(gathered) and on_disk and k >= 2 and part.ndim == 2:
                    gathered.append(ShardRows.like(part, size, found.paths, HEAD + k))
                elif k == len(gathered):
                    gathered.append(np.empty((size, *part.shape[1:]), part.dtype))
                if part.shape[1:] != gathered[k].shape[1:]:
                    raise UserError(UNEQUAL_LENGTHS)
                if isinstance(gathered[k], ShardRows):
                    gathered[k].point(to, number, source)
                else:
                    gathered[k][to] = part[source]
        seconds, traits, *arrays = gathered
        blocks = {
            name: Block(arrays[2 * k], arrays[2 * k + 1], per_image=bool(per_image[k]))
            for k, name in enumerate(names.tolist())
        }
        return CachedFeatures(Features(blocks, found.views, Appearance(traits)), seconds)

    def _locate(self, key: str, inputs: Sequence[str]) -> _Locations:
        distinct, which = np.unique(np.array(inputs, "S64"), return_inverse=True)
        paths = list[Path]()
        shards, positions, views = np.full((3, len(distinct)), -1)
        for path in likely_shards(self._entry("features", key), inputs):
            if not (head := archives.read(path, 2)):
                continue
            at = np.searchsorted(distinct, head[0]).clip(max=len(distinct) - 1)
            if len(new := np.flatnonzero((distinct[at] == head[0]) & (shards[at] < 0))):
                shards[at[new]], positions[at[new]], views[at[new]] = len(paths), new, head[1][new]
                paths.append(path)
        if not paths or shards.min() < 0:
            raise self.vanished()
        return _Locations(paths, shards[which], positions[which], views[which])

    def put_state(self, key: str, state: State) -> None:
        """Store named arrays, such as what a descriptor has learnt."""
        self._write(self._state_file(key), [np.array(list(state)), *state.values()])

    def state(self, key: str) -> State:
        """Return the named arrays under a key, or an empty dict if they are absent or damaged."""
        archives.note_use(path := self._state_file(key))
        arrays = archives.read(path)
        return dict(zip(arrays[0].tolist(), arrays[1:], strict=True)) if arrays else {}

    def new_empty_cache(self) -> "Cache":
        """Return an empty cache inside this one, where cluster workers and `clear` can find it."""
        return Cache(self._entry("features", os.urandom(16).hex()))

    def vanished(self) -> UserError:
        """Return the error for entries that disappeared while a run needed them."""
        return UserError(f"The cache at {self.folder} lost entries during the run. Run it again.")

    def _state_file(self, key: str) -> Path:
        return self._entry("states", key + archives.SUFFIX)

    def _entry(self, section: str, name: str) -> Path:
        return self.folder / section / f"{FILE_PREFIX}{name}"

    def _write(self, path: Path, arrays: Sequence[Array]) -> None:
        archives.write(path, arrays)
        with suppress(OSError):
            (self.folder / GROWN).touch()
