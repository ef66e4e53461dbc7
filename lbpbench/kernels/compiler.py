"""The decorators that compile kernels and keep them on disk."""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache

from lbpbench import kernels
from lbpbench.core.files import MARK
from lbpbench.core.hashing import digest, source_digest
from lbpbench.core.places import default_cache

Function = TypeVar("Function", bound=Callable[..., Any])


# One byte in a pipe: whichever process reads it, the parent or a forked worker, tells the user.
_UNTOLD, _sender = os.pipe()
os.write(_sender, b"1")
os.close(_sender)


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
        if os.read(_UNTOLD, 1):
            logging.getLogger("lbpbench").info(
                "Compiling kernels for this CPU (once; a few seconds)"
            )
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
    folder = Path(kernels.store or default_cache() / "kernels", name)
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
