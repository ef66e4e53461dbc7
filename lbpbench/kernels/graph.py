"""A computation graph of per-pixel arithmetic, and the programs that `loop` compiles from it.

Each step of the graph has an operation, input steps and a constant called `detail`.

| Operation | Result |
|---|---|
| pixel | The pixel of the image `detail[0]` at the (row, column) offset `detail[1:]` |
| given | One number for the whole image, which `detail` holds or names |
| mean | The mean of the input over the image |
| add, sub, mul, div, abs, sqrt, exp, log, arctan2, min, max, where | The same as in NumPy |
| ge, gt, le, lt, and, or, xor, not | A bit. `and`, `or` and `xor` also work on whole codes |
| zero | A code of `detail` bits that are all 0 |
| push | The input group of bits with one more, which will be bit `detail` of a code |
| set | The input code, with a group of `detail[1]` bits set from bit `detail[0]` on |
| flip | The input code with its `detail` bits inverted |
| tally | The input count, plus 1 if the input bit is true |
| wrap | The integer part of the input, modulo `detail` |
| floor | The input rounded down, modulo `detail` |
| index | The integer part of the input, clipped to one of `detail` bins |
| shift | The input code without its lowest `detail` bits |
| rank | A code's place in a set of `detail` codes. See `Graph.rank` |
| turn | A code of `detail` bits, rotated right by the number of places in the second input |
| least | The smallest rotation of a code of `detail` bits |
| bit | Bit `detail[0]` of a code of `detail[1]` bits |
| riu2, graded, run, lookup, join | A histogram bin computed from codes. See `instructions` |
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array

MAX_STEPS = 20_000
GROUP = 16  # the largest number of bits that are pushed together
GRADES = 5  # the number of bins that `graded` has for non-uniform codes
_ERRORS = {"pixel": 0.5, "given": 0, "exp": 12, "log": 12, "arctan2": 12}

Output = tuple[str, int]
"""A program's output, as (kind, step number).

The kinds `bins` and `values` give a map with an element for each pixel, `sum` gives the sum over
the pixels, and `number` gives a value that is the same for the whole image.
"""


class Step(NamedTuple):
    """One node of a graph: an operation, the numbers of its input steps, and a constant."""

    operation: str
    inputs: tuple[int, ...]
    detail: Any = None


class Graph:
    """A computation graph that stores each distinct step once and refers to it by number.

    Attributes
    ----------
    steps : list of Step
        The steps. A step's number is its index in this list.
    varies : list of bool
        Whether each step's value differs from pixel to pixel.
    passes : list of int
        How many passes over the image must finish before each step can be computed.
    bins : dict of int to int
        The number of possible values of each step that gives a code or a bin.
    errors : list of float
        Each step's estimated rounding error, in units of the error of one pixel difference.
    tables : list of ndarray
        The tables of the `lookup` steps.
    """

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.varies: list[bool] = []
        self.passes: list[int] = []
        self.bins: dict[int, int] = {}
        self.errors: list[float] = []
        self.tables: list[Array] = []
        self._numbers: dict[Step, int] = {}

    def step(self, operation: str, *inputs: int, detail: Any = None) -> int:
        """Add a step unless an identical one exists, and return the step's number."""
        step = Step(operation, inputs, detail)
        if step not in self._numbers:
            if len(self.steps) == MAX_STEPS:
                raise ValueError(f"the rule takes more than the limit of {MAX_STEPS:,} steps")
            is_mean = operation == "mean"
            varies = operation in ("pixel", "zero", "index", "floor") or any(
                self.varies[k] for k in inputs
            )
            self._numbers[step] = len(self.steps)
            self.errors.append(self._error(step))
            if bins := self._bins(step):
                self.bins[len(self.steps)] = bins
            self.steps.append(step)
            self.varies.append(varies and not is_mean)
            self.passes.append(max((self.passes[k] for k in inputs), default=0) + is_mean)
        return self._numbers[step]

    def constant(self, number: float) -> int:
        """Return the number of the step that gives a constant."""
        return self.step("given", detail=float(number))

    def lookup(self, code: int, table: Array) -> int:
        """Add a step that looks up the step `code` in a uint32 table, and return its number."""
        if table.shape != (self.bins[code],) or table.dtype != np.uint32:
            raise ValueError("a table needs a uint32 for every value that its code can take")
        self.tables.append(table.copy())
        return self.step("lookup", code, detail=len(self.tables) - 1)

    def rank(self, code: int, members: Array) -> int:
        """Add steps that give a code's place among the sorted `members`, of which it must be one.

        A plain table would have an entry for each of millions of codes. Here each run of 32 codes
        has a bitmap of its members, and a count of the members before it.
        """
        run = self.step("shift", code, detail=5)
        bitmaps = np.zeros(self.bins[run], np.uint32)
        np.bitwise_or.at(bitmaps, members >> 5, np.uint32(1) << (members & 31))
        before = np.searchsorted(members, 32 * np.arange(len(bitmaps))).astype(np.uint32)
        parts = self.lookup(run, before), self.lookup(run, bitmaps)
        return self.step("rank", *parts, code, detail=len(members))

    def _bins(self, step: Step) -> int | None:
        """Return how many values a step can take, or None if it gives neither a code nor a bin.

        Every array that a code indexes is sized by this count, so no index can be out of bounds.
        """
        operation, inputs, detail = step
        first = self.bins.get(inputs[0], 0) if inputs else 0
        match operation:
            case "zero":
                return 1
            case "set":
                return max(first, 1 << sum(detail))
            case "flip":
                return max(first, 1 << detail)
            case "and" | "or" | "xor":
                return first and max(first, self.bins[inputs[1]])
            case "index" | "rank":
                return int(detail)
            case "shift":
                return int(-(-first >> detail))
            case "turn" | "least":
                return int(1 << detail)
            case "graded":
                return int(detail + 1 + GRADES)
            case "tally":
                return first + 1
            case "riu2" | "run":
                return int(detail + 2 if operation == "riu2" else (detail + 1) * detail + 1)
            case "lookup":
                return int(self.tables[detail].max()) + 1
            case "join":
                return int((first - 1) * detail + self.bins[inputs[1]])
        return None

    def _error(self, step: Step) -> float:
        errors = [self.errors[k] for k in step.inputs]
        factor = self.steps[step.inputs[-1]].detail if step.operation == "mul" else None
        if isinstance(factor, float):
            return errors[0] * abs(factor)
        if step.operation in ("add", "sub", "abs"):
            return sum(errors)
        if step.operation == "where":
            return max(errors[1:])
        return _ERRORS.get(step.operation, 1)

    def needed_by(self, roots: Iterable[int], through_means: bool = False) -> Iterator[int]:
        """Yield the `roots` and all the steps that they depend on, each just before its first use.

        The inputs of a `mean` step belong to an earlier pass, and are included only if
        `through_means` is true.
        """
        seen, stack = set(), [(root, False) for root in reversed(list(roots))]
        while stack:
            number, ready = stack.pop()
            if ready:
                yield number
            elif number not in seen:
                seen.add(number)
                stack.append((number, True))
                if through_means or self.steps[number].operation != "mean":
                    stack += [(k, False) for k in reversed(self.steps[number].inputs)]


class Program:
    """The steps of a graph that compute some outputs in one pass over an image.

    Numbers, images and tables are run-time arguments, so programs that differ only in these share
    their machine code.

    Parameters
    ----------
    graph : Graph
        The graph to take the steps from.
    outputs : sequence of Output
        The (kind, step number) of each output. Outputs that give maps must come first.

    Attributes
    ----------
    steps : tuple of Step
        The steps in the order of execution, renumbered from 0.
    given : list of int
        The graph's steps whose values the caller must supply, in order.
    constants : ndarray of float64
        The values of the `given` steps, with 0 in place of each one that depends on the image.
    variables : list of tuple
        The (index in `constants`, graph step) of each value that depends on the image.
    images : list
        The keys of the images that the program reads, in the order in which it takes them.
    sizes : list of int
        The number of bins of each `bins` output.
    starts : ndarray of uint32
        The first bin of each `bins` output in the concatenated histogram, then the total.
    maps : int
        The number of outputs that give a map.
    """

    def __init__(self, graph: Graph, outputs: Sequence[Output]) -> None:
        self.graph, self._roots = graph, [number for _, number in outputs]
        self.given: list[int] = []
        self.images: list[Any] = []
        self.tables: list[Array] = []
        # Compute bit p of every code together, while point p is still in a register.
        bits = [k for k in graph.needed_by(self._roots) if graph.steps[k].operation == "push"]
        order = list(
            graph.needed_by([*sorted(bits, key=lambda k: graph.steps[k].detail), *self._roots])
        )
        position = {number: k for k, number in enumerate(order)}
        self.steps = tuple(self._renumbered_step(number, position) for number in order)
        self.varies = tuple(graph.varies[number] for number in order)
        names = [graph.steps[number].detail for number in self.given]
        self.constants = np.array([name if isinstance(name, float) else 0.0 for name in names])
        self.variables = [
            (k, self.given[k]) for k, n in enumerate(names) if not isinstance(n, float)
        ]
        self.sizes = [graph.bins[number] for kind, number in outputs if kind == "bins"]
        self.maps = sum(kind in ("bins", "values") for kind, _ in outputs)
        self.starts = np.cumsum([0, *self.sizes], dtype=np.uint32)
        self.gives_only_bins = len(self.sizes) == len(outputs)
        self.outputs = tuple((kind, position[number]) for kind, number in outputs)

    def _renumbered_step(self, number: int, position: dict[int, int]) -> Step:
        operation, inputs, detail = self.graph.steps[number]
        if operation in ("given", "mean"):
            self.given.append(number)
            return Step("given", (), len(self.given) - 1)
        if operation == "pixel":
            if detail[0] not in self.images:
                self.images.append(detail[0])
            detail = self.images.index(detail[0]), *detail[1:]
        if operation == "lookup":
            self.tables.append(self.graph.tables[detail])
            detail = len(self.tables) - 1
        return Step(operation, tuple(position[k] for k in inputs), detail)

    @cached_property
    def code(self) -> str:
        """A digest that is equal for programs that compile to the same machine code."""
        return hashlib.sha256(repr((self.steps, self.outputs)).encode()).hexdigest()

    @cached_property
    def identity(self) -> tuple[Any, ...]:
        """A key that is equal for programs that give the same results from the same numbers."""
        tables = hashlib.sha256(b"".join(table.tobytes() for table in self.tables)).hexdigest()
        return self.code, tables, *self.images

    @cached_property
    def earlier(self) -> list[tuple[list[int], "Program"]]:
        """The passes that must run first, each as (its `mean` steps, a program for their sums)."""
        graph, by_pass = self.graph, dict[int, list[int]]()
        for number in sorted(graph.needed_by(self._roots, through_means=True)):
            if graph.steps[number].operation == "mean":
                by_pass.setdefault(graph.passes[number], []).append(number)
        return [
            (means, Program(graph, [("sum", graph.steps[k].inputs[0]) for k in means]))
            for _, means in sorted(by_pass.items())
        ]

    @cached_property
    def reach(self) -> int:
        """The largest row or column offset that this pass reads, in pixels."""
        offsets = (step.detail[1:] for step in self.steps if step.operation == "pixel")
        return max((abs(part) for offset in offsets for part in offset), default=0)
