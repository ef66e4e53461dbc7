"""An installed copy, away from the checkout. Its dependencies come from this environment."""

import os
import shutil
import subprocess
import sys

import pytest
from textures import PROJECT


def call(*command, folder=None, **environment):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, cwd=folder, env=os.environ | environment
    )
    assert not done.returncode, done.stderr
    return done.stdout.decode()


def install(target, home):
    """Install a copy in `home`, and return a function that runs its command."""
    site = home / "site"
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--target", site
    call(sys.executable, "-m", "pip", "install", *offline, target, folder=PROJECT)
    settings = {"PYTHONPATH": str(site), "PYTHONIOENCODING": "utf-8"}
    place = call(sys.executable, "-c", "import lbpbench; print(lbpbench.__file__)", **settings)
    assert place.startswith(str(site))
    return lambda *arguments: call(site / "bin/lbpbench", *arguments, **settings)


@pytest.mark.parametrize("source", ["folder", "git"])
def test_an_installed_copy_runs_the_demo(source, home):
    if source == "git" and not (shutil.which("git") and (PROJECT / ".git").exists()):
        pytest.skip("needs a git checkout")
    lbpbench = install("." if source == "folder" else f"git+{PROJECT.as_uri()}", home)
    assert "not a paper's result" in lbpbench("run", "demo")


@pytest.mark.parametrize("kind", ["*.tar.gz", "*.whl"])
def test_the_source_archive_and_the_wheel_run_the_main_job(kind, home, real):
    data = real("uiuc").parent
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", PROJECT)
    [built] = (home / "dist").glob(kind)
    lbpbench = install(built, home)
    assert "87.12±1.68" in lbpbench("run", "uiuc_slbp_lrc", "--data-dir", data)
    assert "report.html" in lbpbench("report")  # The page's template is installed too.
