"""The functions that a rule may call on its values."""

import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from lbpbench.descriptors.rules.points import at_each_point
from lbpbench.descriptors.rules.values import Bit, Value, alike, bit, value
from lbpbench.errors import UserError
from lbpbench.kernels.networks import median_network


@at_each_point
def where(condition: Bit, yes: Any, no: Any) -> Value:
    """`yes` at the pixels where the condition holds, and `no` at the others."""
    graph = _values([condition, yes, no])[0].graph
    a, b = alike([value(yes, graph), value(no, graph)])
    step = graph.step("where", bit(condition, graph).step, a.step, b.step)
    return Value(graph, {step: 1}, a.degree)


@at_each_point
def sqrt(x: Any) -> Value:
    return _values([x])[0].sqrt()


def mean(values: Iterable[Any]) -> Value:
    """Of several values at one pixel, such as its neighbours."""
    listed = _values(values)
    return reduce(Value.plus, listed).scaled(1 / len(listed))


def variance(values: Iterable[Any]) -> Any:
    """The population variance; 0 where the values all tie."""
    first, *others = _values(values)
    # From the first, which keeps the squares small.
    gaps = [(x - first).gathered() for x in others]
    total, count = sum(gaps, first * 0).gathered(), len(others) + 1
    spread = (sum(gap * gap for gap in gaps) - total * total / count) / count
    return where(spread > 0, spread, 0)


def maximum(*values: Any) -> Any:
    """Of a list's values at one pixel; or, as `numpy.maximum`, of several arguments."""
    return at_each_point(_extreme)(1, *(values[0] if len(values) == 1 else values))


def minimum(*values: Any) -> Any:
    return at_each_point(_extreme)(0, *(values[0] if len(values) == 1 else values))


def _extreme(end: int, *values: Any) -> Value:
    level, details = _details(values)
    return level.plus(reduce(lambda a, b: _ordered(a, b)[end], details))


def median(values: Iterable[Any]) -> Value:
    level, details = _details(values)
    for low, high in median_network(count := len(details)):
        details[low], details[high] = _ordered(details[low], details[high])
    return level.plus(mean([details[(count - 1) // 2], details[count // 2]]))


@at_each_point
def image_mean(x: Any) -> Value:
    """The mean of a value over all the pixels that are counted."""
    [whole] = _values([x])
    varying = whole.plus(-whole.uniform)
    return varying.through("mean", whole.degree).plus(whole.uniform) if varying.terms else whole


def _values(given: Iterable[Any]) -> list[Value]:
    listed = list(given)
    graphs = [x.graph for x in listed if isinstance(x, Value | Bit)]
    if not graphs:
        raise UserError("this function takes a rule's values, such as g or g[p] - centre")
    return [value(x, graphs[0]) for x in listed]


def _details(given: Iterable[Any]) -> tuple[Value, list[Value]]:
    """What the values share, which would only round them, and the rest of each."""
    values = alike(_values(given))
    level = values[0].level
    if any(x.level.terms != level.terms for x in values):
        level = level * 0
    return level, [x.plus(-level) for x in values]


def _ordered(a: Value, b: Value) -> tuple[Any, Any]:
    swapped = Bit(a.graph, a.graph.step("gt", a.step, b.step))
    return where(swapped, b, a), where(swapped, a, b)


NUMPY: dict[Any, Any] = {
    np.mean: mean, np.median: median, np.var: variance, np.std: lambda g: sqrt(variance(g)),
    np.max: maximum, np.maximum: maximum, np.min: minimum, np.minimum: minimum,
    np.sum: sum, np.roll: lambda g, shift: g.roll(shift), np.abs: abs, np.sqrt: sqrt,
    np.where: where,
} | {
    getattr(np, name): at_each_point(getattr(operator, short))
    for name, short in {
        "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv",
        "greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le",
    }.items()
}  # fmt: skip
"""What NumPy's own functions do to a list of points."""
