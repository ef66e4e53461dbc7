import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the tests already run on every core

import gc
import ipaddress
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings
from textures import write_dataset

from lbpbench import UserError, kernels
from lbpbench.cli import lbpbench
from lbpbench.config import plugins
from lbpbench.core import registry
from lbpbench.core.directories import use_cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

gc.set_threshold(200_000)  # as the command line does

collect_ignore = ["deep", "tutorials"]  # unless they are named

# These tests start other processes, such as a cluster, a browser, LaTeX or pip, and so are slow.
INTEGRATION_FILES = {
    *("test_cluster", "test_hosts", "test_spawned", "test_resilience"),
    *("test_page", "test_print", "test_install"),
}

REAL_DATA = os.environ.get("LBPBENCH_DATA") and Path(os.environ["LBPBENCH_DATA"]).resolve()


def only_loopback(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        assert ipaddress.ip_address(arguments[1][0]).is_loopback, arguments[1]
    if event == "socket.getaddrinfo":
        assert arguments[0] in ("127.0.0.1", "localhost", None), arguments[0]


sys.addaudithook(only_loopback)


def pytest_collection_modifyitems(items):
    for item in items:
        if "real" in item.fixturenames:
            item.add_marker("real")
        if "process" in item.fixturenames or item.path.stem in INTEGRATION_FILES:
            item.add_marker("integration")


@pytest.fixture(scope="session", autouse=True)
def compiled(request):
    """One folder of compiled kernels for all the tests, and for the processes that they start."""
    use_cache(request.config.cache.mkdir("compiled"))
    kernels.start()
    return kernels.folder()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, compiled):
    """Each test works in its own folder, with its own cache, results and plugins."""
    for cache in "cache", "c":  # the second is for a run that must find no features
        (tmp_path / cache).mkdir()
        (tmp_path / cache / "kernels").symlink_to(compiled)
    # The tests already run on every core. Those about workers ask for some, or start a process.
    monkeypatch.setattr("lbpbench.parallel.workers.available_cores", lambda: 1)
    monkeypatch.chdir(tmp_path)
    for name in "data", "cache", "results":
        monkeypatch.setenv(f"LBPBENCH_{name.upper()}", str(tmp_path / name))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(plugins, "loaded", {})
    for kind, entries in registry.ENTRIES.items():
        monkeypatch.setitem(registry.ENTRIES, kind, dict(entries))
    return tmp_path


@pytest.fixture
def real():
    """The folder of a real dataset."""

    def find(name):
        if not REAL_DATA or not (REAL_DATA / name).is_dir():
            pytest.skip(f"needs {name} in the folder that LBPBENCH_DATA names")
        return REAL_DATA / name

    return find


@pytest.fixture
def photos(home):
    """Three easy classes of eight images."""
    return write_dataset(home / "photos")


@pytest.fixture
def cli():
    """Run a command in this process, and return what it prints."""

    def call(*arguments):
        result = CliRunner().invoke(lbpbench, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return call


@pytest.fixture
def refusal(cli):
    """Run a command that must be refused, and return the message."""

    def call(*arguments):
        with pytest.raises(UserError) as caught:
            cli(*arguments)
        return str(caught.value)

    return call


@pytest.fixture
def process():
    """Run a command as a user does. Whatever happens, it may not end in a traceback."""

    def call(*arguments, before=None, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "lbpbench", *map(str, arguments)],
            capture_output=True, stdin=subprocess.DEVNULL, preexec_fn=before, timeout=300,
            env=os.environ | environment,
        )  # fmt: skip
        assert b"Traceback" not in done.stderr, done.stderr.decode()
        return SimpleNamespace(
            status=done.returncode, out=done.stdout.decode(), err=done.stderr.decode()
        )

    return call
