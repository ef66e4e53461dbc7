"""Compiled functions from arrays to arrays. They release the GIL, and check no index.

`loop` compiles a `graph` of arithmetic on pixels; the other modules are Python for Numba. They all
need LLVM, which is slow to import, so callers reach them as attributes of this package
(`kernels.filters`), imported on first use.
"""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import lazy_loader

from lbpbench.core.directories import current_cache

if TYPE_CHECKING:
    from lbpbench.kernels import (  # noqa: F401
        distances,
        filters,
        histograms,
        loop,
        sketches,
        voting,
        windows,
    )

_MODULES = ("distances", "filters", "histograms", "loop", "sketches", "voting", "windows")
__getattr__, _, _ = lazy_loader.attach(__name__, _MODULES)

WIDTH = 16
"""Pixels handled at once. Kernels may touch this many elements past the end of their data."""

COPIES = 4
"""The number of copies of a histogram. They take turns, so equal bins do not share a counter."""

FIRST_PROCESS = os.getpid()  # Only this process reports compiling. Forked workers stay silent.


def folder() -> Path:
    """Return the folder in which compiled kernels are kept."""
    return current_cache() / "kernels"


@cache
def start() -> None:
    """Load the kernels once, so that forked workers need not each do so."""
    import numpy as np

    # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise it
    # returns each image's arrays to the system, and faulting them in costs more than the kernels.
    np.empty(30 << 20, np.uint8)
    for name in _MODULES:
        import_module(f"{__name__}.{name}")
    none = np.zeros(0, np.int64)
    __getattr__("histograms").count(
        np.empty((0, 0, 0), np.uint32), none, none, np.empty((0, 0, COPIES, 0), np.uint32)
    )
