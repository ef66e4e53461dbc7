"""Generating the LLVM code of the pixel loop around a `Program`.

The code is written directly in LLVM IR, because Numba would take seconds to compile it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from llvmlite import ir

from lbpbench.kernels import COPIES, WIDTH, machine
from lbpbench.kernels.elementary import each
from lbpbench.kernels.graph import Program
from lbpbench.kernels.instructions import (
    BYTE,
    DOUBLE,
    FLOAT,
    LONG,
    WORD,
    Builder,
    array_fields,
    lanes,
)


def module(program: Program, counts_bins: bool = False) -> Any:
    """Return the LLVM module that runs a program over an area of an image.

    With `counts_bins`, the loop accumulates histograms for `loop.count`. Otherwise it stores the
    outputs for `loop.run`.
    """
    ir_module = ir.Module()
    arguments = [element.as_pointer() for element in (LONG, DOUBLE, BYTE)]
    function = ir.Function(ir_module, ir.FunctionType(ir.VoidType(), arguments), machine.ENTRY)
    (_CountingLoop if counts_bins else _StoringLoop)(program, function).write()
    return machine.parsed(str(ir_module))


class _Loop:
    """Base class that writes the loop's function.

    The function's arguments are the `words`, `numbers` and `weights` that `loop._call` prepares.
    """

    def __init__(self, program: Program, function: ir.Function) -> None:
        self.program = program
        self.b = Builder(function.append_basic_block(), machine.has_mask_registers())
        self.values: dict[int, Any] = {}
        words, self.numbers, self.weights = function.args
        self._words = (self.b.load(self.b.gep(words, [LONG(k)]), align=1) for k in count())
        self.rows, self.width, self.line, self.step, self.weights_line, first = (
            next(self._words) for _ in range(6)
        )
        self.images = [self.b.gep(self._next_array(FLOAT), [first]) for _ in program.images]
        self.tables = [self._next_array(WORD) for _ in program.tables]

    def write(self) -> None:
        """Emit the whole function: the per-image steps, then the loops over rows and columns."""
        self._whole_image_steps()
        self._begin()
        self.values = {k: self.b.splat(value) for k, value in self.values.items()}
        with self._for_range(self.rows, 1) as y:
            starts = self._row_starts(y)
            with self._for_range(self.width, WIDTH) as x:
                self._pixel_steps(starts, x, y)
        self._end()
        self.b.ret_void()

    def _begin(self) -> None:
        """Emit the code that reads the addresses of the output arrays."""

    def _emit_output(self, output: int, value: Any, place: Any, counted: Any) -> None:
        """Emit the code that handles one vector of an output.

        `place` is the index of the vector's first pixel in an output map. `counted` is true in the
        lanes that lie inside the area and the mask.
        """

    def _end(self) -> None:
        pass

    def _next_array(self, element: ir.Type) -> Any:
        data, *_ = array_fields(self.b, next(self._words))
        return self.b.inttoptr(data, element.as_pointer())

    def _whole_image_steps(self) -> None:
        b, values = self.b, self.values
        for k, (operation, inputs, detail) in enumerate(self.program.steps):
            if operation == "given":
                values[k] = b.load(b.gep(self.numbers, [LONG(detail)]), align=1)
            elif not self.program.varies[k]:
                values[k] = b.perform(operation, [values[i] for i in inputs], detail)

    def _row_starts(self, y: Any) -> dict[tuple[int, int], Any]:
        b, starts = self.b, {}
        for step in self.program.steps:
            if step.operation == "pixel" and step.detail[:2] not in starts:
                image, down, _ = step.detail
                row = b.add(b.mul(y, self.step), LONG(down))
                starts[image, down] = b.gep(self.images[image], [b.mul(row, self.line)])
        return starts

    def _pixel_steps(self, starts: dict[tuple[int, int], Any], x: Any, y: Any) -> None:
        b, program, values = self.b, self.program, self.values
        place = b.add(b.mul(y, self.width), x)
        weights = b.load(b.at(self.weights, b.add(b.mul(y, self.weights_line), x)), align=1)
        counted = b.icmp_unsigned("!=", weights, each(weights, 0))
        outputs_of_step: dict[int, list[int]] = {}
        for output, (_, k) in enumerate(program.outputs):
            outputs_of_step.setdefault(k, []).append(output)
        for k, (operation, inputs, detail) in enumerate(program.steps):
            if operation == "pixel":
                values[k] = b.load(b.at(starts[detail[:2]], b.add(x, LONG(detail[2]))), align=4)
            elif operation == "lookup":
                values[k] = b.lookup(self.tables[detail], values[inputs[0]])
            elif operation == "sub" and all(program.steps[i].operation == "pixel" for i in inputs):
                values[k] = b.difference(*(values[i] for i in inputs))
            elif program.varies[k]:
                values[k] = b.perform(operation, [values[i] for i in inputs], detail)
            for output in outputs_of_step.get(k, ()):
                self._emit_output(output, values[k], place, counted)

    @contextmanager
    def _for_range(self, stop: Any, step: int) -> Iterator[Any]:
        """Emit the loop ``for index in range(0, stop, step)``, and yield its index."""
        b, before = self.b, self.b.block
        body, after = b.append_basic_block(), b.append_basic_block()
        b.cbranch(b.icmp_signed(">", stop, LONG(0)), body, after)
        b.position_at_end(body)
        index = b.phi(LONG)
        index.add_incoming(LONG(0), before)
        yield index
        following = b.add(index, LONG(step))
        index.add_incoming(following, b.block)
        b.cbranch(b.icmp_signed("<", following, stop), body, after)
        b.position_at_end(after)


class _StoringLoop(_Loop):
    """The loop for `loop.run`, which stores maps, sums and single numbers."""

    def _begin(self) -> None:
        b, program = self.b, self.program
        maps, totals = self._next_array(WORD), self._next_array(DOUBLE)
        size = b.mul(self.rows, self.width)
        others = len(program.outputs) - program.maps
        self.kept = [b.gep(maps, [b.mul(size, LONG(k))]) for k in range(program.maps)]
        self.kept += [b.gep(totals, [LONG(k * WIDTH // 2)]) for k in range(others)]
        for (kind, k), kept in zip(program.outputs, self.kept, strict=True):
            if kind == "number":
                b.store(self.values[k], kept)

    def _emit_output(self, output: int, value: Any, place: Any, counted: Any) -> None:
        b, kind, kept = self.b, self.program.outputs[output][0], self.kept[output]
        if kind == "sum":  # lane by lane, so that every CPU adds in the same order
            total = b.at(kept, LONG(0), WIDTH // 2)
            added = b.halved(b.select(counted, value, each(value, 0)))
            b.store(b.fadd(b.load(total, align=8), added), total, align=8)
        elif kind != "number":
            b.store(b.bitcast(value, lanes(WORD)), b.at(kept, place), align=4)


class _CountingLoop(_Loop):
    """The loop for `loop.count`, which accumulates histograms.

    Each vector of bins is counted one iteration late, so that the arithmetic never has to wait for
    the counters.
    """

    def _begin(self) -> None:
        b, outputs = self.b, len(self.program.outputs)
        self.counts, starts = self._next_array(WORD), self._next_array(WORD)
        *firsts, spare = (b.splat(b.load(b.gep(starts, [LONG(k)]))) for k in range(outputs + 1))
        copy = lanes(WORD)([lane % COPIES for lane in range(WIDTH)])
        copy_starts = b.mul(copy, b.add(spare, each(spare, 1)))
        self.firsts = [b.add(copy_starts, first) for first in firsts]
        self.spare = b.add(copy_starts, spare)
        self.waiting = [b.alloca(lanes(WORD)) for _ in firsts]
        for waiting in self.waiting:
            b.store(self.spare, waiting)

    def _emit_output(self, output: int, value: Any, place: Any, counted: Any) -> None:
        b = self.b
        self._flush_pending(output)
        places = b.select(counted, b.add(value, self.firsts[output]), self.spare)
        b.store(places, self.waiting[output])

    def _end(self) -> None:
        for output in range(len(self.waiting)):
            self._flush_pending(output)

    def _flush_pending(self, output: int) -> None:
        b = self.b
        places = b.bitcast(self.waiting[output], WORD.as_pointer())
        for lane in range(WIDTH):
            counter = b.gep(self.counts, [b.zext(b.load(b.gep(places, [LONG(lane)])), LONG)])
            b.store(b.add(b.load(counter), WORD(1)), counter)
