"""Set up .venv from this checkout, then run one thing in it.

python3 dev.py demo          print the demo table
python3 dev.py test [ARGS]   run the main tests; ARGS go to pytest
python3 dev.py integration   run the tests that start other processes, such as a cluster or LaTeX
python3 dev.py tutorials     follow each tutorial, and compare its output with its page
python3 dev.py figures       run the tests that need public datasets, from LBPBENCH_DATA
python3 dev.py deep          install PyTorch, download two networks, and test `network`
python3 dev.py lint          run ruff, mypy and import-linter
python3 dev.py docs          generate the reference, and build the site in build/site
"""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROGRAMS = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTEST = "pytest -n auto --maxprocesses 4 --dist worksteal"
TASKS = {
    "demo": (".", ["lbpbench run demo"]),
    "test": (".[test]", [f"{PYTEST} -m 'not real and not integration'"]),
    "integration": (".[test]", [f"{PYTEST} -m 'integration and not real'"]),
    "tutorials": (".[test]", [f"{PYTEST} tests/tutorials"]),
    "figures": (".[test]", [f"{PYTEST} -m real"]),
    "deep": (
        ".[test,deep]",
        [
            "lbpbench check demo --download --set descriptor=network --set classifier=lda",
            "lbpbench check demo --download --set descriptor=network --set classifier=lda"
            " --set descriptor.model=microsoft/resnet-50",
            "pytest tests/deep",
        ],
    ),
    "docs": (
        ".[docs]",
        [
            "python docs/tools/reference.py",
            "sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs"
            " --doctree-dir build/doctrees . build/site",
        ],
    ),
    "lint": (".[test,lint]", ["ruff check", "ruff format --check", "mypy", "lint-imports"]),
}


def call(program: str, *arguments: str) -> None:
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, commands = TASKS[sys.argv[1]]
    if not any(PROGRAMS.glob("pip*")):
        venv.create(PROGRAMS.parent, with_pip=True)
    print("Installing into .venv; the first time takes a minute or two.", file=sys.stderr)
    call("python", "-m", "pip", "install", "--quiet", "--editable", requirement)
    call("python", "-m", "compileall", "-q", "lbpbench")  # as pip does for a normal install
    for command in commands:
        call(*shlex.split(command), *sys.argv[2:])
