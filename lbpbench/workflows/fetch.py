"""Downloading a public dataset. It appears whole or not at all."""

import logging
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import pooch

from lbpbench.core.registry import plain
from lbpbench.datasets.downloads import DOWNLOADS, Download
from lbpbench.errors import UserError, suggestion
from lbpbench.parallel.progress import on_terminal, progress

RETRIES = 2
log = logging.getLogger("lbpbench")


class _Unavailable(UserError):
    pass


def fetch(name: str, data: Path, mirror: str | None = None, archives: Sequence[Path] = ()) -> Path:
    """Put the dataset in `data`/`name`: from archives on disk, else from the network."""
    name = plain(name)
    if name not in DOWNLOADS:
        raise UserError(f"'{name}' cannot be fetched. {suggestion(name, DOWNLOADS)}")
    download, target = DOWNLOADS[name], data / name
    if target.is_dir() and any(target.iterdir()):
        log.info("%s is already there. Remove it to fetch it again.", target)
        return target
    pooch.get_logger().setLevel(logging.ERROR)
    kept = data / f".{name}-download"  # verified files wait here, so a second try resumes
    try:
        kept.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept) as temporary:
            whole = Path(temporary, name)
            whole.mkdir()
            if archives:
                _unpack(_identified(download, archives), whole)
            else:
                _download(download, mirror, kept, whole)
            whole.replace(target)
    except OSError as error:
        raise UserError(f"Cannot put {name} in {data}: {error}. Set --data-dir.") from error
    shutil.rmtree(kept, ignore_errors=True)
    return target


def _download(download: Download, mirror: str | None, kept: Path, whole: Path) -> None:
    address = mirror or download.address
    try:
        archives = [_get(address, *item, kept, on_terminal()) for item in download.archives.items()]
    except _Unavailable as error:
        if not (download.fallback and download.listing):
            raise
        address = mirror or download.fallback
        log.warning("%s\nTrying single files from %s", error, address)
        lines = download.listing.read_text().splitlines()
        with progress("Downloading", len(lines), "file") as advance:
            for name, checksum in map(str.split, lines):
                (whole / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(_get(address, name, checksum, kept), whole / name)
                advance(1)
    else:
        _unpack(archives, whole)


def _get(address: str, name: str, checksum: str, kept: Path, bar: bool = False) -> Path:
    from requests import RequestException

    store = pooch.create(kept, address, registry={name: checksum}, retry_if_failed=RETRIES)
    try:
        return Path(store.fetch(name, downloader=pooch.HTTPDownloader(progressbar=bar, timeout=30)))
    except (RequestException, ValueError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else error
        raise _Unavailable(
            f"Cannot download {store.get_url(name)}: {cause}. "
            "Give another address with --mirror, or a file on disk with --archive."
        ) from error


def _identified(download: Download, given: Sequence[Path]) -> list[Path]:
    """The dataset's archives, known by their checksums and not by their names."""
    files = [f for path in given for f in (sorted(path.iterdir()) if path.is_dir() else [path])]
    algorithm = next(iter(download.archives.values())).partition(":")[0]
    found = {f"{algorithm}:{pooch.file_hash(str(f), algorithm)}": f for f in files if f.is_file()}
    for name, checksum in download.archives.items():
        if checksum not in found:
            raise UserError(f"--archive: no file given is {name}, whose checksum is {checksum}.")
    return [found[checksum] for checksum in download.archives.values()]


def _unpack(archives: Sequence[Path], folder: Path) -> None:
    # Not `extractall`: before Python 3.11.4, tarfile has no filter against paths that lead out.
    for archive in archives:
        for name, content in _members(archive):
            parts = PureWindowsPath(name)  # which knows both kinds of slash, and drives
            if parts.anchor or ".." in parts.parts:
                raise UserError(f"{archive.name} would write outside its folder: {name}.")
            path = folder.joinpath(*parts.parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def _members(archive: Path) -> Iterator[tuple[str, bytes]]:
    """The regular files: no links or devices."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, file.read()
    else:
        with zipfile.ZipFile(archive) as zipped:
            yield from ((i.filename, zipped.read(i)) for i in zipped.infolist() if not i.is_dir())
