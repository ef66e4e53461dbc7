"""The one loop over an image's pixels, compiled around any `Program`.

It goes straight to LLVM, which takes hundredths of a second where Numba would take seconds.
"""

import ctypes
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import config

from lbpbench.core.arrays import Array
from lbpbench.kernels.graph import Program
from lbpbench.kernels.instructions import (
    BYTE,
    DOUBLE,
    FLOAT,
    LONG,
    WIDTH,
    WORD,
    Builder,
    each,
    lanes,
)

_compiled: dict[str, tuple[Any, Any]] = {}  # the function, and the engine that holds its memory
_compiling = threading.Lock()


class Area(NamedTuple):
    """The pixels to visit, in flat images whose rows are `line` long."""

    first: int
    line: int
    rows: int
    columns: int
    step: int = 1  # from one visited row to the next


def run(
    program: Program,
    area: Area,
    images: Sequence[Array],
    numbers: Array,
    counted: Array | None = None,
) -> tuple[Array, Array]:
    """Its outputs: maps x rows x columns, and its sums or numbers.

    The maps are uint32, in which `values` are float32's bits, and their rows run on past the area.
    The images are float32, with LANES to spare. Sums skip the pixels that are not `counted`.
    """
    first, line, rows, columns, step = area
    width, margin = -(-columns // WIDTH) * WIDTH, program.reach * (line + 1)
    end = first + (rows - 1) * step * line + width + margin
    if rows and images and (first < margin or end > min(map(len, images))):
        raise IndexError("the area lies outside the image")
    maps = np.empty((program.maps, rows, width), np.uint32)
    totals = np.zeros((len(program.outputs) - program.maps, WIDTH // 2))
    if counted is None:
        weights = b"\1" * columns + b"\0" * WIDTH
    else:
        weights = np.pad(counted, ((0, 0), (0, width - columns))).tobytes()
    words = [rows, width, line, step, 0 if counted is None else width]
    words += [image.ctypes.data + 4 * first for image in images]
    arrays: list[Array] = [maps, totals, *program.tables]
    words += [array.ctypes.data if array.size else 0 for array in arrays]
    compiled(program)(struct.pack(f"{len(words)}q", *words), numbers.tobytes(), weights)
    return maps, totals.sum(axis=1) if len(totals) else totals


def compiled(program: Program) -> Any:
    with _compiling:
        if program.code not in _compiled:
            engine = binding.create_mcjit_compiler(module(program), machine())
            engine.finalize_object()
            function = ctypes.CFUNCTYPE(None, *[ctypes.c_char_p] * 3)(
                engine.get_function_address("loop")
            )
            _compiled[program.code] = function, engine
        return _compiled[program.code][0]


def machine() -> Any:
    """This CPU, or the one that Numba is told to compile for."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = config.CPU_FEATURES
    if features is None:
        features = "" if config.CPU_NAME else binding.get_host_cpu_features().flatten()
    target = binding.Target.from_triple(binding.get_process_triple())
    name = config.CPU_NAME or binding.get_host_cpu_name()
    return target.create_target_machine(name, features, opt=2, codemodel="jitdefault", jit=True)


def module(program: Program) -> Any:
    text = ir.Module()
    text.triple = binding.get_process_triple()
    arguments = [element.as_pointer() for element in (LONG, DOUBLE, BYTE)]
    _Loop(program, ir.Function(text, ir.FunctionType(ir.VoidType(), arguments), "loop"))
    parsed = binding.parse_assembly(str(text), binding.create_context())
    parsed.verify()
    return parsed


class _Loop:
    """Writes the function. Its arguments are the `words`, `numbers` and `weights` of `run`."""

    def __init__(self, program: Program, function: ir.Function) -> None:
        self.program, self.b = program, Builder(function.append_basic_block())
        self.values: dict[int, Any] = {}
        words, self.numbers, self.counted = function.args
        self._unpack(words)
        spread = self._whole_image_steps()
        with self._counting(self.rows, 1) as y:
            starts = self._row_starts(y)
            with self._counting(self.width, WIDTH) as x:
                self.values |= spread
                self._pixel_steps(starts, x, y)
        self.b.ret_void()

    def _unpack(self, words: Any) -> None:
        b, program, numbers = self.b, self.program, count()

        def word() -> Any:
            return b.load(b.gep(words, [LONG(next(numbers))]), align=1)

        def array(element: ir.Type) -> Any:
            return b.inttoptr(word(), element.as_pointer())

        self.rows, self.width, self.line, self.step, self.counted_line = (word() for _ in range(5))
        self.images = [array(FLOAT) for _ in program.images]
        maps, totals = array(WORD), array(DOUBLE)
        self.tables = [array(WORD) for _ in program.tables]
        size = b.mul(self.rows, self.width)
        self.kept = [b.gep(maps, [b.mul(size, LONG(k))]) for k in range(program.maps)]
        others = range(len(program.outputs) - program.maps)
        self.kept += [b.gep(totals, [LONG(k * WIDTH // 2)]) for k in others]

    def _whole_image_steps(self) -> dict[int, Any]:
        """Work them out once, and give them spread over the lanes."""
        b, program, values = self.b, self.program, self.values
        for k, (operation, inputs, detail) in enumerate(program.steps):
            if operation == "given":
                values[k] = b.load(b.gep(self.numbers, [LONG(detail)]), align=1)
            elif not program.varies[k]:
                values[k] = b.perform(operation, [values[i] for i in inputs], detail)
        for (kind, k), kept in zip(program.outputs, self.kept, strict=True):
            if kind == "number":
                b.store(values[k], kept)
        return {k: b.splat(value) for k, value in values.items()}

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
        if any(kind == "sum" for kind, _ in program.outputs):
            weights = b.load(b.at(self.counted, b.add(b.mul(y, self.counted_line), x)), align=1)
            counted = b.icmp_unsigned("!=", weights, each(weights, 0))
        due: dict[int, list[tuple[str, Any]]] = {}
        for (kind, k), kept in zip(program.outputs, self.kept, strict=True):
            due.setdefault(k, []).append((kind, kept))
        for k, (operation, inputs, detail) in enumerate(program.steps):
            if operation == "pixel":
                values[k] = b.load(b.at(starts[detail[:2]], b.add(x, LONG(detail[2]))), align=4)
            elif operation == "lookup":
                values[k] = b.lookup(self.tables[detail], values[inputs[0]])
            elif program.varies[k]:
                values[k] = b.perform(operation, [values[i] for i in inputs], detail)
            for kind, kept in due.get(k, ()):
                if kind == "sum":  # lane by lane, so that every CPU adds in the same order
                    total = b.at(kept, LONG(0), WIDTH // 2)
                    added = b.halved(b.select(counted, values[k], each(values[k], 0)))
                    b.store(b.fadd(b.load(total, align=8), added), total, align=8)
                elif kind != "number":
                    b.store(b.bitcast(values[k], lanes(WORD)), b.at(kept, place), align=4)

    @contextmanager
    def _counting(self, stop: Any, step: int) -> Iterator[Any]:
        """for index in range(0, stop, step)"""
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
