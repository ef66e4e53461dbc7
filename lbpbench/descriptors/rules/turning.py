"""Packing bits into a code, and rotating a list of points by a different amount at each pixel."""

from collections.abc import Iterable, Sequence
from typing import Any

from lbpbench.descriptors.rules.functions import where
from lbpbench.descriptors.rules.points import Points
from lbpbench.descriptors.rules.values import Bit, Index, Value, value
from lbpbench.errors import UserError
from lbpbench.kernels.graph import GROUP, Graph

MAX_BITS = 64


def code_of(graph: Graph, bits: Sequence[int], depth: int = 3) -> int:
    """Pack bits into an integer code, in which bit p has the weight 2**p.

    Parameters
    ----------
    graph : Graph
        The graph to add the steps to.
    bits : sequence of int
        The number of the step that gives each bit.
    depth : int
        How many nested logical operations may be applied to whole codes instead of to each bit.

    Returns
    -------
    int
        The number of the step that gives the code.
    """
    if len(bits) > MAX_BITS:
        raise UserError(f"a code has {len(bits)} bits, and the limit is {MAX_BITS}")
    steps = [graph.steps[bit] for bit in bits]
    in_order = [step.detail for step in steps] == [(p, len(bits)) for p in range(len(bits))]
    if in_order and len({step.inputs for step in steps}) == 1:
        return steps[0].inputs[0]  # the bits were unpacked from this code
    # A logical operation that every bit shares is applied once to whole codes, which the rule may
    # need anyway.
    operations = {step.operation for step in steps}
    if depth and operations in ({"and"}, {"or"}, {"xor"}, {"not"}):
        codes = [
            code_of(graph, side, depth - 1) for side in zip(*(s.inputs for s in steps), strict=True)
        ]
        if operations == {"not"}:
            return graph.step("flip", *codes, detail=len(bits))
        return graph.step(operations.pop(), *codes)
    code = graph.step("zero", detail=len(bits))
    for first in range(0, len(bits), GROUP):
        group, own = graph.step("zero", detail=GROUP), bits[first : first + GROUP]
        for p, bit in enumerate(own, first):
            group = graph.step("push", group, bit, detail=p)
        code = graph.step("set", code, group, detail=(first, len(own)))
    return code


def argmax(values: Iterable[Any]) -> Index:
    """Return the index of the largest of several values at each pixel.

    Parameters
    ----------
    values : iterable of Value
        One value for each point, such as ``abs(g - centre)``.

    Returns
    -------
    Index
        The index of the largest value, counted from 0. If several values tie, the first one wins.
        It is a value, and also a code with a bin for each index.

    Examples
    --------
    The neighbours are 1, 5, 7 and 8, anticlockwise from the right, so point 3 is the brightest.

    >>> import lbpbench
    >>> @lbpbench.register("example-argmax")
    ... class BrightestDirection(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.argmax(g)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-argmax", points=4).tolist()
    [[3]]
    """
    best, *others = list(values)
    if not isinstance(best, Value | Bit):
        raise UserError("argmax takes a rule's values, such as abs(g - centre)")
    index = value(0, best.graph)
    for p, other in enumerate(others, 1):
        is_larger = other > best
        best = where(is_larger, other, best)
        index = where(is_larger, p, index)
    return Index(index.graph, index.terms, 0, len(others) + 1)


def starting_at(points: Iterable[Any], first: Value) -> Points:
    """Rotate a list of values or bits at each pixel, so that a chosen point comes first.

    For a rotation that is the same at every pixel, use ``g.roll``.

    Parameters
    ----------
    points : iterable of Value or of Bit
        One value or bit for each point.
    first : Value
        The index of the point that becomes point 0, usually from `argmax`. It is taken modulo the
        number of points.

    Returns
    -------
    Points
        The rotated list, whose item p is the original item ``(first + p) % len(points)``.

    Examples
    --------
    The neighbours 1, 5, 7 and 8 give the bits 0, 0, 1, 1. Starting at the brightest neighbour, the
    bits are 1, 0, 0, 1, which is the code 9.

    >>> import lbpbench
    >>> @lbpbench.register("example-starting-at")
    ... class FromBrightest(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.starting_at(g >= centre, lbpbench.argmax(g))
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-starting-at", points=4).tolist()
    [[9]]
    """
    items = list(points)
    if not isinstance(first, Value) or not first.varies:
        raise UserError(
            "starting_at takes a point's number from argmax. For a fixed turn, use roll"
        )
    step = first.graph.step("wrap", first.at_degree(0).step, detail=len(items))
    first = Value(first.graph, {step: 1}, 0)
    if all(isinstance(item, Bit) for item in items):
        return _apply_to_code("turn", items, step)
    for places in (1 << k for k in reversed(range((len(items) - 1).bit_length()))):
        needs_shift = first > places - 0.5
        items = list(where(needs_shift, items[places:] + items[:places], items))
        first = first - where(needs_shift, places, 0)
    return Points(items)


def smallest_turn(bits: Iterable[Any]) -> Points:
    """Rotate a list of bits at each pixel to the position that gives the smallest code.

    This gives the rotation invariance of the mapping "ri" without a lookup table.

    Parameters
    ----------
    bits : iterable of Bit
        The bits of a code, such as ``g >= centre``. Bit p has the weight 2**p.

    Returns
    -------
    Points
        The rotated bits.

    Examples
    --------
    The neighbours 1, 5, 7 and 8 give the bits 0, 0, 1, 1, or the code 12. The smallest rotation is
    1, 1, 0, 0, or the code 3.

    >>> import lbpbench
    >>> @lbpbench.register("example-smallest-turn")
    ... class RotationInvariant(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.smallest_turn(g >= centre)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-smallest-turn", points=4).tolist()
    [[3]]
    """
    return _apply_to_code("least", list(bits))


def _apply_to_code(operation: str, bits: list[Bit], *inputs: int) -> Points:
    """Pack bits into a code, apply a graph operation to the code, and unpack the result."""
    if not bits or not all(isinstance(each, Bit) for each in bits):
        raise UserError("smallest_turn takes bits, such as g >= centre")
    graph, count = bits[0].graph, len(bits)
    code = graph.step(operation, code_of(graph, [b.step for b in bits]), *inputs, detail=count)
    return Points(Bit(graph, graph.step("bit", code, detail=(p, count))) for p in range(count))
