"""Compiling a Python kernel with Numba to an LLVM module that runs without Python or Numba."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import populate_array

from lbpbench import kernels
from lbpbench.kernels import machine
from lbpbench.kernels.calling import INLINED, Kind
from lbpbench.kernels.instructions import DOUBLE, LONG, array_fields, word_at

_OPTIONS = {"error_model": "numpy", "_nrt": False}  # no exceptions, and no reference counts


def module(function: Callable[..., Any], kinds: Sequence[Kind]) -> Any:
    """Compile a kernel for the given argument types, and return its LLVM module.

    The module's entry function takes a pointer to one 64-bit word for each argument. A word holds
    either a number or the address of a NumPy array object.
    """
    _announce()
    for part in function, *INLINED:
        _register(part)
    types = numba.types.Tuple(list(map(_numba_type, kinds)))

    @intrinsic
    def arguments(_: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, given: Any) -> Any:
            values = (
                _unpack_argument(context, builder, given[0], *each) for each in enumerate(types)
            )
            return context.make_tuple(builder, types, list(values))

        return types(words), emit

    signature = numba.void(numba.types.CPointer(numba.int64))
    with _compiling_enabled():
        compiled = numba.cfunc(signature, **_OPTIONS)(lambda words: function(*arguments(words)))
    parsed = machine.parsed(compiled.inspect_llvm())
    # Such code would work now, and crash when it is loaded from the cache without Numba.
    if any(each.name.startswith("numba_") and each.is_declaration for each in parsed.functions):
        raise TypeError(f"The kernel {function.__name__} may raise an exception, and must not.")
    parsed.get_function(compiled.native_name).name = machine.ENTRY
    return parsed


@contextmanager
def _compiling_enabled() -> Iterator[None]:
    """Override NUMBA_DISABLE_JIT, since kernels can run only as machine code.

    Users set that variable to debug their own Numba code.
    """
    setting, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = setting


@cache
def _announce() -> None:
    if os.getpid() == kernels.FIRST_PROCESS:
        logging.getLogger("lbpbench").info("Compiling kernels for this CPU (once for each method)")


@cache
def _register(function: Callable[..., Any]) -> None:
    register_jitable(forceinline=True, **_OPTIONS)(function)


def _numba_type(kind: Kind) -> Any:
    if isinstance(kind, str):
        return numba.float64 if kind == "d" else numba.int64
    dtype, dimensions, is_contiguous = kind
    return numba.types.Array(numba.from_dtype(dtype), dimensions, "C" if is_contiguous else "A")


def _unpack_argument(context: Any, builder: Any, words: Any, index: int, kind: Any) -> Any:
    word = word_at(builder, builder.ptrtoint(words, LONG), index)
    if not isinstance(kind, numba.types.Array):
        return builder.bitcast(word, DOUBLE) if kind == numba.float64 else word
    data, _, shape, strides = array_fields(builder, word)
    array = context.make_array(kind)(context, builder)
    element = context.get_data_type(kind.dtype)
    populate_array(
        array,
        data=builder.inttoptr(data, ir.PointerType(element)),
        shape=[word_at(builder, shape, axis) for axis in range(kind.ndim)],
        strides=[word_at(builder, strides, axis) for axis in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(element),
        meminfo=None,
    )
    return array._getvalue()
