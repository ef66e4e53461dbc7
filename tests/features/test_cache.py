import errno
import hashlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from textures import QUICK, config

import lbpbench
from lbpbench import UserError
from lbpbench.core.features import Appearance, Block, Features
from lbpbench.features import archives, eviction
from lbpbench.features.cache import Cache, CachedFeatures
from lbpbench.features.shard_rows import ShardRows

KEY = "0" * 32


def name_of(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def put(cache, numbers, key=KEY):
    """Image n has n % 3 + 1 views. Its values are n, and the view's number."""
    images = [
        {
            "views": Block(np.array([[n, v] for v in range(n % 3 + 1)]), np.ones(n % 3 + 1)),
            "whole": Block(np.full((1, 50), n, np.float32), np.ones(1), per_image=True),
        }
        for n in numbers
    ]
    traits = np.zeros((len(images), 4), bool)
    features = replace(Features.of(images), appearance=Appearance(traits))
    cache.put(key, list(map(name_of, numbers)), CachedFeatures(features, np.zeros(len(images))))


def test_clearing_removes_all_that_the_cache_made_and_nothing_else(photos, cli, home):
    cli("run", "demo", "--set", "descriptor=var", "--set", "classifier=lrc", "--cache-dir", "proj")
    md5 = hashlib.md5(b"mine").hexdigest()
    mine = {
        f"proj/{s}/{name}"
        for s in ("features", "states", "demo")
        for name in (f"{md5}.npz", f"{md5}/1.npz")
    }
    for name in mine:
        Path(name).parent.mkdir(exist_ok=True)
        config("my own", name)
    assert cli("cache", "--clear", "--cache-dir", "proj").startswith("0.0 MB")
    mine.add("proj/lbpbench-lock")
    assert {path.as_posix() for path in Path("proj").rglob("*") if path.is_file()} == mine


def test_a_failed_read_deletes_no_sound_entry(photos, cli, monkeypatch):
    cli("extract", photos, *QUICK)
    entries = sorted(Path("cache").glob("[fs]*/**/*.npy"))

    def failing(*arguments, **options):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(np.lib.format, "open_memmap", failing)
    with pytest.raises(lbpbench.UserError, match="Too many open files"):
        cli("extract", photos, *QUICK)
    assert entries and sorted(Path("cache").glob("[fs]*/**/*.npy")) == entries


def test_no_damaged_byte_of_a_cache_file_changes_what_is_read(home):
    arrays, path = [np.arange(6.0).reshape(2, 3), np.array(["oak"]), np.empty(0)], home / "a.npy"
    archives.write(path, arrays)
    sound = path.read_bytes()
    np.testing.assert_equal(archives.read(path), arrays)
    for position in range(len(sound)):
        damaged = bytearray(sound)
        damaged[position] ^= 1
        path.write_bytes(damaged)
        if found := archives.read(path):  # A flipped bit of padding is harmless.
            np.testing.assert_equal(found, arrays)
        assert path.exists() == bool(found)


def test_a_look_up_opens_only_the_shard_that_it_needs(home, monkeypatch):
    cache, opened, read = Cache(home / "cache"), [], archives.read
    for first in range(0, 200, 5):
        put(cache, range(first, first + 5))
    assert cache.missing(KEY, map(name_of, [7, 999])) == {name_of(999)}
    put(cache, [999])  # which the catalogue does not list yet
    monkeypatch.setattr(archives, "read", lambda *given: opened.append(given[0]) or read(*given))
    assert not cache.missing(KEY, map(name_of, [107, 999]))
    assert cache.load(KEY, [name_of(107)]).features.matrix()[:, 0].tolist() == [107] * 3
    assert len(set(opened)) == 3


def test_a_stale_or_damaged_catalogue_misleads_no_look_up(home):
    cache, everyone = Cache(home / "cache"), list(map(name_of, range(30)))
    for number in range(30):
        put(cache, [number])
    assert not cache.missing(KEY, everyone)
    next(home.glob("cache/features/*/*.npy")).unlink()
    assert len(lost := cache.missing(KEY, everyone)) == 1
    next(home.glob("cache/features/*/*catalogue")).write_bytes(b"PK")
    assert cache.missing(KEY, everyone) == lost


def test_features_that_stay_on_disk_are_those_that_would_be_loaded(home, monkeypatch):
    cache, order = Cache(home / "cache"), [9, 2, 2, 14, 0, 7, 8]
    for numbers in range(10), range(5, 15):
        put(cache, numbers)
    monkeypatch.setattr("lbpbench.features.cache.HELD_BYTES", 0)
    held, lazy = (cache.load(KEY, list(map(name_of, order)), flag)[0] for flag in (False, True))
    assert all(isinstance(block.values, ShardRows) for block in lazy.blocks.values())
    assert held.matrix()[:5, :3].tolist() == [[9, 0, 9], [2, 0, 2], [2, 1, 2], [2, 2, 2], [2, 0, 2]]
    some = np.array([6, 1, 3])
    assert np.array_equal(lazy.take(some).in_memory().matrix(), held.take(some).matrix())


@pytest.fixture
def three_entries(home):
    """Under the keys aaa…, bbb… and ccc…, in the order of their age. The limit holds two."""
    cache = Cache(home / "cache")
    for age, letter in enumerate("abc", 1):
        put(cache, [1], letter * 32)
        [shard] = home.glob(f"cache/features/*{letter * 32}/*")
        os.utime(shard, (age, age))
    eviction.set_limit(cache.folder, 2.5 * shard.stat().st_size / 1e9)
    return cache


def kept(cache):
    return "".join(sorted(path.name[-1] for path in cache.folder.glob("features/*")))


def test_the_least_recently_used_entry_is_dropped(three_entries):
    with eviction.in_use(three_entries.folder):
        assert not three_entries.missing("a" * 32, [name_of(1)])
    assert kept(three_entries) == "ac"


def test_nothing_is_dropped_until_the_last_run_ends(three_entries, process, home):
    mine = config("my own", "cache/features/notes.npz")
    with eviction.in_use(three_entries.folder):
        with eviction.in_use(three_entries.folder):
            pass
        assert "The cache is in use" in process("cache", "--limit", "0").out
        assert "A run is using the cache" in process("cache", "--clear").err
        assert kept(three_entries) == "abcz"
    assert kept(three_entries) == "z" and Path(mine).read_text() == "my own"


def test_a_run_keeps_its_own_features_and_says_that_they_pass_the_limit(
    three_entries, photos, cli, caplog
):
    assert "Limit: 1e-06 GB" in cli("cache", "--limit", "1e-6")
    cli("extract", photos, *QUICK)
    assert "alone exceed the cache's limit" in caplog.text
    shards = sorted(Path("cache/features").glob("*/*"))
    cli("run", photos, *QUICK)
    assert shards and set(Path("cache/features").glob("*/*")) <= set(shards)


def test_an_account_that_cannot_lock_the_cache_drops_nothing(three_entries, monkeypatch):
    with eviction.in_use(three_entries.folder):
        mode = (three_entries.folder / eviction.LOCK).stat().st_mode
    assert mode & 0o666 == 0o666
    eviction.set_limit(three_entries.folder, 0)
    monkeypatch.setattr(os, "access", lambda *_, **__: False)
    assert not eviction.trim(three_entries.folder)
    with pytest.raises(UserError, match="another account"):
        eviction.clear(three_entries.folder)
    assert kept(three_entries) == "bc"
