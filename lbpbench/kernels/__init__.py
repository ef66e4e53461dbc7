"""Numba functions from arrays to arrays. They release the GIL and are compiled once per machine.

Each submodule imports Numba, which is slow, so callers reach them as attributes of this package
(`kernels.codes`), imported on first use.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lbpbench.kernels import codes, distances, filters, histograms, sketches, sums  # noqa: F401

_MODULES = ("codes", "distances", "filters", "histograms", "sketches", "sums")

LANES = 32
"""Pixels handled at once. Kernels may touch this many elements past the end of their data."""

store: Path | None = None
"""Where compiled code is kept. A run points this into its cache before the first kernel loads."""


def start() -> None:
    """Have Numba set itself up, which it does on the first call of any kernel."""
    import numpy as np

    for name in _MODULES:
        __getattr__(name)
    __getattr__("histograms").count(np.empty(0, np.uint32), np.empty((4, 0), np.int64))


def __getattr__(name: str) -> ModuleType:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(name)
