"""Decorators that turn Python functions into compiled kernels."""

import struct
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np

from lbpbench.kernels import machine

Function = TypeVar("Function", bound=Callable[..., Any])

Kind = tuple[np.dtype[Any], int, bool] | str
"""An argument's type: (dtype, ndim, is contiguous) for an array, or a number's `struct` format."""

INLINED: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    """Compile a function on first use, once for each combination of argument types.

    The function takes only arrays and numbers, by position. It must not allocate memory or return a
    value, so it writes its results into arrays that the caller provides.
    """

    @cache
    def compiled(*kinds: Kind) -> tuple[Any, Callable[..., bytes]]:
        def build_module() -> Any:
            from lbpbench.kernels.compiler import module  # Numba is slow to import

            return module(function, kinds)

        words = struct.Struct("".join(kind if isinstance(kind, str) else "q" for kind in kinds))
        name = f"{function.__module__}.{function.__name__}{kinds}"
        return machine.function(name, 1, build_module), words.pack

    @wraps(function)
    def call(*arguments: Any) -> None:
        kinds, words = list[Kind](), []
        for each in arguments:
            if isinstance(each, np.ndarray):
                kinds.append((each.dtype, each.ndim, each.flags.c_contiguous))
                words.append(id(each))
            else:
                kinds.append("d" if isinstance(each, float) else "q")
                words.append(each)
        entry, pack = compiled(*kinds)
        entry(pack(*words))

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """Mark a function that is inlined into kernels and is never called from Python."""
    INLINED.append(function)
    return function
