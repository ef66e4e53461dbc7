"""Compiling LLVM modules to machine code for this CPU, and keeping the code in the cache.

Loading cached code needs no compilation, so it is quick.
"""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding

from lbpbench import kernels
from lbpbench.core.code_digests import module_digest
from lbpbench.core.files import FILE_PREFIX, atomic_write
from lbpbench.core.hashing import digest
from lbpbench.errors import UserError

ENTRY = "entry"
"""The name of the one function in a module that is called from Python."""

# Each loaded function is kept with its execution engine, which owns the function's memory.
_loaded: dict[str, tuple[Any, Any]] = {}
_loading = threading.Lock()


def function(name: str, pointers: int, write: Callable[[], Any]) -> Any:
    """Return a compiled function, and compile it only if it is not in the cache.

    Parameters
    ----------
    name : str
        The name under which the code is cached. Different code must have a different name.
    pointers : int
        The number of arguments, all of which are pointers.
    write : callable
        A function that returns the LLVM module. It is called only if compilation is needed.

    Returns
    -------
    callable
        The module's `ENTRY` function, as a `ctypes` function that returns nothing.
    """
    with _loading:
        if name not in _loaded:
            engine = binding.create_mcjit_compiler(parsed(""), target())
            engine.add_object_file(binding.ObjectFileRef.from_data(_object_code(name, write)))
            engine.finalize_object()
            prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * pointers)
            _loaded[name] = prototype(engine.get_function_address(ENTRY)), engine
        return _loaded[name][0]


def target() -> Any:
    """Return an LLVM target machine for this CPU."""
    name, features = _cpu()
    triple = binding.Target.from_triple(binding.get_process_triple())
    return triple.create_target_machine(name, features, opt=2, codemodel="jitdefault", jit=True)


def has_mask_registers() -> bool:
    """Say whether this CPU keeps the results of comparisons in registers of their own."""
    return "+avx512f" in _cpu()[1].split(",")


def parsed(text: str) -> Any:
    """Parse and verify LLVM assembly, and return it as a module for this platform."""
    module = binding.parse_assembly(text, _context())
    module.triple = binding.get_process_triple()
    module.verify()
    return module


@cache
def _context() -> Any:
    """Return the LLVM context of all our modules, which is never freed.

    Freeing a context frees its modules too. The garbage collector may finalise a context before
    its module, and the process would then crash when the module was freed a second time.
    """
    return binding.create_context()


def _object_code(name: str, write: Callable[[], Any]) -> bytes:
    """Return a function's object code, from the cache if possible.

    A cached file starts with the SHA-256 checksum of its code. If the checksum is wrong, the code
    is compiled again.
    """
    path = kernels.folder() / _build_name() / f"{digest(name)[:32]}.o"
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    code: bytes = target().emit_object(write())
    # If the file cannot be written, as on a full disk, the only cost is another compilation.
    with suppress(UserError), atomic_write(path) as file:
        file.write(hashlib.sha256(code).digest() + code)
    return code


@cache
def _build_name() -> str:
    """Return the name of the cache's folder for this CPU, this llvmlite and this kernel source.

    The machines of a cluster share the cache, and their CPUs may differ.
    """
    machine = binding.get_process_triple(), _cpu(), llvmlite.__version__
    return FILE_PREFIX + digest(module_digest("lbpbench.kernels"), machine)[:16]


@cache
def _cpu() -> tuple[str, str]:
    """Return the name and features of this CPU, or of the CPU that Numba is told to compile for."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name else binding.get_host_cpu_features().flatten()
    return name or binding.get_host_cpu_name(), features
