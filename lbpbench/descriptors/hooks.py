"""Calling the methods that a user writes, and checking what they return.

A method declares what it needs through the names of its parameters.
"""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.errors import UserError


def takes_parameter(method: Any, name: str) -> bool:
    """Say whether a method asks for the optional input of this name."""
    return name in _optional_parameters(getattr(method, "__func__", method))


@lru_cache(maxsize=256)
def _optional_parameters(function: Any) -> frozenset[str]:
    """Return the parameters whose default is None or absent, without `self` and the next one."""
    others = list(inspect.signature(function).parameters.values())[2:]
    return frozenset(p.name for p in others if p.default is None or p.default is p.empty)


def call(method: Any, *arguments: Any, **offers: Callable[[], Any]) -> Any:
    """Call a method with the arguments, and with each offered input that it asks for."""
    wanted = {name: make() for name, make in offers.items() if takes_parameter(method, name)}
    return method(*arguments, **wanted)


def takes_labels(learn: Any) -> bool:
    """Say whether a `learn` method is supervised: it is if it has a parameter for the labels."""
    parameters = list(inspect.signature(learn).parameters.values())
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return True
    return len(parameters) > 1 and parameters[1].name != "pixels"


def call_learn(learn: Any, samples: Any, labels: Array, pixels: Array) -> State:
    """Call a `learn` method with the inputs that it asks for, and check what it returns."""
    arguments = (samples, labels.copy()) if takes_labels(learn) else (samples,)
    returned = call(learn, *arguments, pixels=pixels.copy)
    if not isinstance(returned, dict) or not returned:
        raise UserError("learn must return a dict of named arrays")
    state = {str(name): np.array(array) for name, array in returned.items()}
    for name, array in state.items():
        if array.dtype.kind not in "buif":
            raise UserError(f"what is learnt must be arrays of numbers, and '{name}' is not")
    return state


def copied(state: State) -> State:
    """Copy a state, so that a method that writes to it changes nothing for the next image.

    An array with no dimensions comes back as a number.
    """
    return {name: array.copy()[()] for name, array in state.items()}


def checked_vector(returned: Any, dimensions: tuple[int, ...] = (1,)) -> Array:
    """Return a method's result as an array of finite floats, or refuse it."""
    values = np.array(returned, float)
    if values.ndim not in dimensions or not values.size or not np.isfinite(values).all():
        raise UserError(f"it gives no flat, finite vector (shape {values.shape})")
    return values
