"""A Numba type for LANES numbers that move through the processor's vector registers together.

LLVM splits each operation over whatever registers the CPU has. Nothing is reordered or fused, so
every CPU gives the same.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import lower_builtin, models, register_model, type_callable

from lbpbench.kernels import LANES


class Lanes(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def load(array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]`, unchecked."""


def store(array: Any, index: Any, lanes: Any) -> None:
    """`array.flat[index : index + LANES] = lanes`, unchecked."""


def where(mask: Any, yes: Any, no: Any) -> Any:
    """As `numpy.where`."""


def _define(function: Any, arguments: tuple, result: Callable, emit: Callable) -> None:
    """Teach Numba `function`: `result` gives its type and `emit` writes its instructions."""

    def typer(*given: types.Type) -> types.Type | None:
        return result(*given) if all(map(isinstance, given, arguments)) else None

    # Numba reads the number of arguments from the typer's signature.
    typers = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b), 3: lambda a, b, c: typer(a, b, c)}
    type_callable(function)(lambda _: typers[len(arguments)])
    lower_builtin(function, *arguments)(emit)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    vector = context.get_value_type(Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=1)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=1)
    return context.get_dummy_value()


_define(load, (types.Array, types.Integer), lambda array, _: Lanes(array.dtype), _load)
_define(store, (types.Array, types.Integer, Lanes), lambda *_: types.none, _store)
_define(where, (Lanes,) * 3, lambda _, yes, no: yes, lambda c, b, s, v: b.select(*v))
_define(
    operator.ge,
    (Lanes, Lanes),
    lambda *_: Lanes(types.boolean),
    lambda c, b, s, v: b.fcmp_ordered(">=", *v),
)
