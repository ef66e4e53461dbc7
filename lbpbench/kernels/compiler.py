"""The decorators that compile kernels and keep them on disk."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from lbpbench import kernels
from lbpbench.core.files import MARK
from lbpbench.core.hashing import digest, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


_FIRST_PROCESS = os.getpid()  # which alone tells the user; forked workers inherit the number


@cache
def _announce() -> None:
    if os.getpid() == _FIRST_PROCESS:
        logging.getLogger("lbpbench").info("Compiling kernels for this CPU (once; a few seconds)")


class _Cache(FunctionCache):
    """Numba's disk cache, except that a damaged entry is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = None
        try:
            compiled = super().load_overload(signature, context)
        except OSError:  # which says nothing against the entry
            pass
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
        # Two processes that save different signatures at once can mix up their files.
        if compiled is not None and compiled.signature.args == tuple(signature):
            return compiled
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only another compilation
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first call, without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba misses edits to a function's callees, so the folder is named by all of this package;
    # and by the CPU, since the machines of a cluster share it.
    cpu = numba.config.CPU_NAME or binding.get_host_cpu_name()
    name = MARK + digest(source_digest("kernels"), cpu, numba.__version__)[:16]
    folder = kernels.folder() / name
    with suppress(OSError):  # with nowhere to write, each process compiles for itself
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        with global_compiler_lock:  # the setting is the whole process's
            previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                compiled._cache = _Cache(function)
            finally:
                numba.config.CACHE_DIR = previous
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel, never called from Python."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", **options)(function))
