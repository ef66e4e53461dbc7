import errno
import hashlib
import zipfile
from pathlib import Path

import pytest
from textures import QUICK, config

import lbpbench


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
    assert {path.as_posix() for path in Path("proj").rglob("*") if path.is_file()} == mine


@pytest.mark.parametrize(
    "failure", [OSError(errno.EMFILE, "Too many open files"), zipfile.BadZipFile()]
)
def test_a_failed_read_deletes_no_sound_entry(failure, photos, cli, monkeypatch):
    cli("extract", photos, *QUICK)
    entries, opened = sorted(Path("cache").glob("[fs]*/**/*.npz")), zipfile.ZipFile

    def failing(file, *arguments, **options):  # zipfile turns some failed reads into BadZipFile
        if isinstance(file, Path):
            raise failure
        return opened(file, *arguments, **options)

    monkeypatch.setattr(zipfile, "ZipFile", failing)
    if isinstance(failure, OSError):
        with pytest.raises(lbpbench.UserError, match="Too many open files"):
            cli("extract", photos, *QUICK)
    else:
        cli("extract", photos, *QUICK)
    assert sorted(Path("cache").glob("[fs]*/**/*.npz")) == entries
