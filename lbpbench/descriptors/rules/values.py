"""Symbolic numbers and bits, which stand for a value at every pixel while a rule is traced.

A `Value` is stored as a sum of terms. The centre therefore cancels from `g[p] - centre`
symbolically and not in float32, where rounding would break ties. A `Value` also stays on the
channel's own scale, so a rule that does not depend on contrast never uses the gain.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from lbpbench.descriptors.rules.points import AcceptsNumpy
from lbpbench.errors import UserError
from lbpbench.images.channel import TIE
from lbpbench.kernels.graph import Graph

ALLOWED = (
    "A rule may use + - * / **, abs, comparisons and & | ^ ~; and from lbpbench, mean, median, "
    "maximum, minimum, variance, sort, kth_largest, dot, sqrt, exp, log, arctan, arctan2, where, "
    "argmax and image_mean. Give a plain list, such as [*g, centre], to these and not to NumPy."
)

GAIN, LIFT = "gain", "lift"
"""The names of two numbers that are given for each image. A grey level is gain * (pixel + lift)."""

Terms = dict[int, float]
"""A linear combination of steps of the graph, as {step number: coefficient}."""


class _Symbolic(AcceptsNumpy):
    def __bool__(self) -> NoReturn:
        raise UserError(
            "a rule serves all pixels at once, so it cannot branch on one of them, as if, and, or, "
            "not, max, min and sorted do"
        )

    def __float__(self) -> NoReturn:
        raise UserError("a rule's values differ from pixel to pixel, so they are no Python numbers")

    __int__ = __index__ = __float__


def _operator(method: Callable[..., Any]) -> Any:
    """Make a binary operator that converts numbers and bits to values before calling `method`.

    For any other operand, the operator returns NotImplemented, so that Python tries that operand.
    """

    def operate(self: Any, other: Any) -> Any:
        if not isinstance(other, Real | np.bool_ | _Symbolic):
            return NotImplemented
        return method(value(self, self.graph), value(other, self.graph))

    return operate


class _Arithmetic(_Symbolic):
    __add__ = __radd__ = _operator(lambda a, b: a.plus(b))
    __sub__ = _operator(lambda a, b: a.plus(b.scaled(-1)))
    __rsub__ = _operator(lambda a, b: b - a)
    __mul__ = __rmul__ = _operator(lambda a, b: a.times(b))
    __truediv__ = _operator(lambda a, b: a.over(b))
    __rtruediv__ = _operator(lambda a, b: b.over(a))
    __ge__ = _operator(lambda a, b: a.compared("ge", b))
    __gt__ = _operator(lambda a, b: a.compared("gt", b))
    __le__ = _operator(lambda a, b: a.compared("le", b))
    __lt__ = _operator(lambda a, b: a.compared("lt", b))
    __eq__ = _operator(lambda a, b: (a >= b) & (a <= b))
    __ne__ = _operator(lambda a, b: ~(a == b))


@dataclass(frozen=True, eq=False, repr=False)
class Bit(_Arithmetic):
    """A symbolic boolean at each pixel, which counts as 1 or 0 in arithmetic."""

    graph: Graph
    step: int

    def _logical(self, operation: str, other: Any) -> Any:
        if not isinstance(other, Bit | bool | np.bool_):
            return NotImplemented
        return Bit(self.graph, self.graph.step(operation, self.step, bit(other, self.graph).step))

    def __and__(self, other: Any) -> Any:
        return self._logical("and", other)

    def __or__(self, other: Any) -> Any:
        return self._logical("or", other)

    def __xor__(self, other: Any) -> Any:
        return self._logical("xor", other)

    def __neg__(self) -> "Value":
        return -value(self, self.graph)

    def __invert__(self) -> "Bit":
        return Bit(self.graph, self.graph.step("not", self.step))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


@dataclass(frozen=True, eq=False, repr=False)
class Value(_Arithmetic):
    """A symbolic number at each pixel, equal to the sum of its terms times ``gain ** degree``.

    Attributes
    ----------
    graph : Graph
        The graph that records the arithmetic.
    terms : dict of int to float
        The coefficient of each step in the sum.
    degree : int
        The power of the gain: 0 for a plain number, 1 for a grey level, 2 for a variance.
    """

    graph: Graph
    terms: Terms
    degree: int

    def __neg__(self) -> "Value":
        return self.scaled(-1)

    def __abs__(self) -> "Value":
        return self.through("abs", self.degree)

    def __pow__(self, power: Any) -> "Value":
        if isinstance(power, _Symbolic) or power not in (0.5, *range(1, 17)):
            raise UserError("a power must be 0.5, or a whole number from 1 to 16")
        if power == 0.5:
            return self.sqrt()
        return self if power == 1 else self.times(self ** (power - 1))

    def sqrt(self) -> "Value":
        """Return the square root of this value."""
        even = self.at_degree(0) if self.degree % 2 else self
        return even.through("sqrt", even.degree // 2)

    def plus(self, other: "Value") -> "Value":
        """Return the sum of two values, dropping the terms that cancel."""
        a, b = to_common_degree([self, other])
        terms = dict(a.terms)
        for step, factor in b.terms.items():
            terms[step] = terms.get(step, 0) + factor
            if abs(terms[step]) <= 1e-12 * abs(factor):
                del terms[step]
        total = Value(a.graph, terms, a.degree)
        return total.gathered() if len(total._parts()[0]) > 2 else total

    def scaled(self, factor: float) -> "Value":
        """Return this value multiplied by a constant."""
        terms = (self if abs(factor) == 1 else self.gathered()).terms
        return Value(self.graph, {k: f * factor for k, f in terms.items() if factor}, self.degree)

    def times(self, other: "Value") -> "Value":
        """Return the product of two values."""
        for a, b in (self, other), (other, self):
            if (number := b._as_constant()) is not None:
                return a.scaled(number)
        return self.through("mul", self.degree + other.degree, other)

    def over(self, other: "Value") -> "Value":
        """Return this value divided by another."""
        if (number := other._as_constant()) is not None:
            return self.scaled(1 / number)
        return self.through("div", self.degree - other.degree, other)

    def compared(self, comparison: str, other: "Value") -> Bit:
        """Compare this value with another. `comparison` is "ge", "gt", "le" or "lt".

        The values count as equal if they differ by no more than rounding could have caused.
        """
        graph, (a, b) = self.graph, to_common_degree([self, other])
        residuals, pixels, uniform = a.plus(-b)._parts()
        side = -1 if comparison in ("ge", "lt") else 1
        left = _sum_step(graph, residuals, pixels)
        tie = graph.constant(side * TIE ** max(a.degree, 1) * max(graph.errors[left] / 3, 1))
        if a.degree == 2:  # (x + tie)^2 = x^2 + 2 x tie + tie^2
            root = abs(a if b.varies else b).sqrt()
            tie = graph.step("add", tie, root.scaled(side * 2 * TIE).step)
        result = graph.step(comparison, left, graph.step("sub", tie, _sum_step(graph, uniform)))
        if comparison in ("ge", "le") and a._may_be_infinite() and b._may_be_infinite():
            # Two equal infinities, such as the logarithms of two black pixels, have no difference.
            result = graph.step("or", result, graph.step(comparison, a.step, b.step))
        return Bit(graph, result)

    def through(self, operation: str, degree: int, *others: "Value") -> "Value":
        """Apply a graph operation to this value and `others`, giving a value of this `degree`."""
        step = self.graph.step(operation, self.step, *(other.step for other in others))
        return Value(self.graph, {step: 1}, degree)

    @property
    def step(self) -> int:
        """The number of the graph step that gives the sum of the terms, without the gain."""
        return _sum_step(self.graph, *self._parts())

    @property
    def varies(self) -> bool:
        """Whether the value differs from pixel to pixel."""
        return any(self.graph.varies[step] for step in self.terms)

    @property
    def level(self) -> "Value":
        """The part of the value that the points around a pixel share: all but the residuals."""
        _, pixels, uniform = self._parts()
        return Value(self.graph, pixels | uniform, self.degree)

    @property
    def uniform(self) -> "Value":
        """The part of the value that is the same at every pixel."""
        return Value(self.graph, self._parts()[2], self.degree)

    def gathered(self) -> "Value":
        """Return an equal value whose residual terms are summed in one step, for later reuse."""
        residuals, pixels, uniform = self._parts()
        if len(residuals) < 2:
            return self
        return Value(
            self.graph, {_sum_step(self.graph, residuals): 1} | pixels | uniform, self.degree
        )

    def at_degree(self, degree: int) -> "Value":
        """Return an equal value that is expressed with another power of the gain."""
        graph, gain = self.graph, self.graph.step("given", detail=GAIN)
        if degree == self.degree or not self.terms:
            return Value(graph, self.terms, degree)
        # A value that is the same at every pixel costs nothing to convert term by term, and its
        # terms can then still cancel.
        terms = {self.step: 1.0} if self.varies else self.terms
        for _ in range(abs(degree - self.degree)):
            operation = "div" if degree > self.degree else "mul"
            terms = {graph.step(operation, step, gain): factor for step, factor in terms.items()}
        return Value(graph, terms, degree)

    def _may_be_infinite(self) -> bool:
        steps = (self.graph.steps[number] for number in self.graph.needed_by(self.terms))
        return any(step.operation in ("exp", "log") for step in steps)

    def _as_constant(self) -> float | None:
        one = self.graph.constant(1)
        return self.terms.get(one, 0) if self.terms.keys() <= {one} and not self.degree else None

    def _parts(self) -> tuple[Terms, Terms, Terms]:
        """Split the terms into small residuals, raw pixels, and terms constant over the image."""
        parts: tuple[Terms, Terms, Terms] = {}, {}, {}
        for step, factor in self.terms.items():
            is_pixel = self.graph.steps[step].operation == "pixel"
            parts[int(is_pixel) if self.graph.varies[step] else 2][step] = factor
        return parts


@dataclass(frozen=True, eq=False, repr=False)
class Index(Value):
    """A whole number from 0 to `count` - 1 at each pixel, which also serves as a code."""

    count: int


def _sum_step(graph: Graph, *groups: Terms) -> int:
    """Return the step that sums all the terms.

    Each group is summed separately first, so that equal terms within a group cancel exactly.
    """
    totals: list[Any] = []
    for terms in filter(None, groups):
        total = None
        for step, factor in terms.items():
            if total is not None and factor == -1:
                total = graph.step("sub", total, step)
                continue
            term = step if factor == 1 else graph.step("mul", step, graph.constant(factor))
            total = term if total is None else graph.step("add", total, term)
        totals.append(total)
    return reduce(partial(graph.step, "add"), totals) if totals else graph.constant(0)


def to_common_degree(values: list[Value]) -> list[Value]:
    """Convert values to a common degree.

    The degree of a value that varies between pixels is preferred, since converting the constant
    values takes no work for each pixel.
    """
    degree = max(values, key=lambda v: (v.varies, bool(v.terms), v.degree != 0)).degree
    return [each.at_degree(degree) for each in values]


def value(given: Any, graph: Graph) -> Value:
    """Convert a number, a `Bit` or a `Value` to a `Value` of this graph, or raise `UserError`."""
    if isinstance(given, Value | Bit) and given.graph is not graph:
        raise UserError("a value that was kept from an earlier call cannot be used again")
    if isinstance(given, Value):
        return given
    if isinstance(given, Bit):
        return Value(graph, {graph.step("where", given.step, *map(graph.constant, (1, 0))): 1}, 0)
    if not isinstance(given, Real | np.bool_) or not np.isfinite(float(given)):
        raise UserError(f"a value or a finite number is needed, not {described(given)}")
    return Value(graph, {graph.constant(1): float(given)} if given else {}, 0)


def bit(given: Any, graph: Graph) -> Bit:
    """Convert a boolean or a `Bit` to a `Bit` of this graph, or raise `UserError`."""
    if isinstance(given, bool | np.bool_):
        return value(given, graph).compared("gt", value(0, graph))
    if not isinstance(given, Bit):
        raise UserError(
            f"a bit is the result of a comparison, such as g[p] >= centre, not {described(given)}"
        )
    value(given, graph)  # This refuses a bit from another graph.
    return given


def described(given: Any) -> str:
    """Return a short description of an object for an error message."""
    return "a value" if isinstance(given, Value) else f"{given!r:.40}"
