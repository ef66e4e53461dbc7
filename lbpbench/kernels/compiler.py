"""The decorators that compile kernels and keep them on disk."""

import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from .. import kernels
from ..provenance import source_digest
from ..storage import default_cache

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _announce() -> None:
    logging.getLogger("lbpbench").info("Compiling kernels for this CPU (once; a few seconds)")


class _Cache(FunctionCache):
    """Numba's disk cache, except that a damaged entry is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
        if compiled is None:
            _announce()
        return compiled


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba misses edits to a function's callees, so the folder is named by all of this package.
    folder = Path(kernels.store or default_cache() / "kernels", source_digest("kernels")[:16])
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        with suppress(OSError):  # with nowhere to write, each process compiles for itself
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            compiled._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = previous
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel, never called from Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))
