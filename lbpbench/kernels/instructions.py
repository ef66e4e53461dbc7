"""The LLVM instructions for each operation of a graph, on a scalar or on a vector of WIDTH lanes.

LLVM splits each vector operation over the registers that the CPU has. No operation is reordered or
fused, so the rounding is the same on every CPU.
"""

from typing import Any

from llvmlite import ir

from lbpbench.kernels import WIDTH, elementary
from lbpbench.kernels.elementary import each
from lbpbench.kernels.graph import GRADES, GROUP

FLOAT, DOUBLE = ir.FloatType(), ir.DoubleType()
BYTE, WORD, LONG = ir.IntType(8), ir.IntType(32), ir.IntType(64)

_PLAIN = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "where": "select"}
_PLAIN |= {"and": "and_", "or": "or_", "xor": "xor", "not": "not_"}


def lanes(element: ir.Type, count: int = WIDTH) -> ir.VectorType:
    """Return the LLVM type of a vector with `count` lanes of the type `element`."""
    return ir.VectorType(element, count)


def word_at(builder: Any, address: Any, place: int) -> Any:
    """Emit a load of the 64-bit word with the index `place`, counted from an integer address."""
    pointer = builder.inttoptr(address, LONG.as_pointer())
    return builder.load(builder.gep(pointer, [LONG(place)]), align=1)


def array_fields(builder: Any, address: Any) -> list[Any]:
    """Emit loads of the data pointer, ndim, shape pointer and strides pointer of a NumPy array.

    `address` is the address of the array object, whose layout NumPy's binary interface fixes.
    """
    return [word_at(builder, address, object.__basicsize__ // 8 + k) for k in range(4)]


class Builder(ir.IRBuilder):
    """An LLVM IR builder that can emit the operations of a graph."""

    def __init__(self, block: Any, has_masks: bool) -> None:
        super().__init__(block)
        self.has_masks = has_masks  # Whether the CPU has mask registers, as with AVX-512.

    def difference(self, pixel: Any, other: Any) -> Any:
        """Emit ``pixel - other`` as a sum, which rounds alike and can read `pixel` from memory."""
        return self.fadd(pixel, self.fsub(each(other, 0), other))

    def perform(self, operation: str, inputs: list[Any], detail: Any) -> Any:
        """Emit one operation of a graph on the given LLVM values, and return its result."""
        match operation:
            case "abs":
                return self.intrinsic("fabs", *inputs)
            case "sqrt":
                return self.intrinsic("sqrt", *inputs)
            case "exp" | "log" | "arctan2":
                return self._elementary(operation, inputs)
            case "floor":
                return self._wrapped(inputs[0], detail, rounds_down=True)
            case "index":
                return self._index(inputs[0], detail)
            case "shift":
                return self.lshr(inputs[0], each(inputs[0], detail))
            case "rank":
                before, present, code = inputs
                own = self.shl(each(code, 1), self.and_(code, each(code, 31)))
                lower = self.and_(present, self.sub(own, each(code, 1)))
                return self.add(before, self.intrinsic("ctpop", lower))
            case "ge" | "gt" | "le" | "lt":
                return self.fcmp_ordered(f"o{operation}", *inputs)
            case "min" | "max":
                order = "olt" if operation == "min" else "ogt"
                return self.select(self.fcmp_ordered(order, *inputs), *inputs)
            case "flip":
                return self.xor(inputs[0], each(inputs[0], (1 << detail) - 1))
            case "zero":
                return lanes(WORD if detail <= 32 else LONG)(None)
            case "push":
                return self._pushed(inputs[0], inputs[1], detail % GROUP)
            case "set":
                (code, group), (first, count) = inputs, detail
                bits = group if self.has_masks else self.lshr(group, each(group, 32 - count))
                bits = self._resized(bits, code.type.element.width)
                return self.or_(code, self.shl(bits, each(code, first)))
            case "tally":
                count, bit = inputs
                return self.sub(count, self.sext(bit, count.type))  # a true bit extends to -1
            case "bit":
                own = self.and_(inputs[0], each(inputs[0], 1 << detail[0]))
                return self.icmp_unsigned("!=", own, each(own, 0))
            case "turn":
                code, places = inputs
                return self._rotated(code, self.fptosi(places, code.type), detail)
            case "wrap":
                return self._wrapped(inputs[0], detail)
            case "least":
                return self._smallest_rotation(inputs[0], detail)
            case "riu2" | "graded":
                return self._riu2(inputs[0], detail, GRADES if operation == "graded" else 1)
            case "run":
                return self._run(inputs[0], detail)
            case "join":  # the bin in a joint histogram, whose last part has `detail` bins
                first, last = inputs
                return self.add(self.mul(first, each(first, detail)), last)
        return getattr(self, _PLAIN[operation])(*inputs)

    def intrinsic(self, name: str, value: Any) -> Any:
        """Emit a call to a one-argument LLVM intrinsic, such as `sqrt`, on a scalar or a vector."""
        kind = value.type
        suffix = (
            f"v{kind.count}{kind.element.intrinsic_name}"
            if hasattr(kind, "count")
            else kind.intrinsic_name
        )
        name = f"llvm.{name}.{suffix}"
        known = self.module.globals.get(name)
        return self.call(
            known or ir.Function(self.module, ir.FunctionType(kind, [kind]), name), [value]
        )

    def splat(self, number: Any) -> Any:
        """Broadcast a scalar to every lane. A float64 scalar is first rounded to float32."""
        number = self.fptrunc(number, FLOAT) if number.type == DOUBLE else number
        blank = lanes(number.type)(ir.Undefined)
        first = self.insert_element(blank, number, WORD(0))
        return self.shuffle_vector(first, blank, lanes(WORD)(None))

    def at(self, pointer: Any, index: Any, count: int = WIDTH) -> Any:
        """Return a pointer to the vector of `count` elements that starts at ``pointer[index]``."""
        return self.bitcast(
            self.gep(pointer, [index]), lanes(pointer.type.pointee, count).as_pointer()
        )

    def lookup(self, table: Any, codes: Any) -> Any:
        """Emit ``table[code]`` for the code in each lane."""
        bins = codes
        for lane in map(WORD, range(WIDTH)):
            entry = self.gep(table, [self.zext(self.extract_element(codes, lane), LONG)])
            bins = self.insert_element(bins, self.load(entry), lane)
        return bins

    def halved(self, values: Any) -> Any:
        """Add the first half of the lanes to the second half, and convert the sums to float64."""
        half = WIDTH // 2
        parts = (lanes(WORD, half)(list(range(k, k + half))) for k in (0, half))
        total = self.fadd(*(self.shuffle_vector(values, values, part) for part in parts))
        return self.fpext(total, lanes(DOUBLE, half))

    def _pushed(self, group: Any, bit: Any, place: int) -> Any:
        """Add a bit to a group, in what is a single instruction on this CPU.

        Without mask registers, a true bit is a lane of ones. The rounded mean of that and a 16-bit
        number is the number shifted right, with the bit on top. So the group fills from the top.
        """
        if self.has_masks:
            return self.or_(group, self.select(bit, each(group, 1 << place), each(group, 0)))
        halves, wide = lanes(ir.IntType(GROUP), 2 * WIDTH), lanes(WORD, 2 * WIDTH)
        parts = group, self.sext(bit, group.type)
        total = self.add(*(self.zext(self.bitcast(part, halves), wide) for part in parts))
        mean = self.lshr(self.add(total, each(total, 1)), each(total, 1))
        return self.bitcast(self.trunc(mean, halves), group.type)

    def _resized(self, codes: Any, bits: int) -> Any:
        """Convert codes to integers of this many bits. More narrow lanes fit in one register."""
        resize = self.trunc if bits < codes.type.element.width else self.zext
        return resize(codes, lanes(ir.IntType(bits)))

    def _elementary(self, name: str, inputs: list[Any]) -> Any:
        """Emit a function of the module `elementary`. A scalar gets what a pixel would get."""
        if inputs[0].type != DOUBLE:
            return getattr(elementary, name)(self, *inputs)
        vector = self._elementary(name, list(map(self.splat, inputs)))
        return self.fpext(self.extract_element(vector, WORD(0)), DOUBLE)

    def _index(self, number: Any, count: int) -> Any:
        """Return the integer part of `number`, clipped to 0 ... count - 1. NaN gives 0."""
        clipped = self.perform("max", [number, each(number, 0)], None)
        clipped = self.perform("min", [clipped, each(number, count - 1)], None)
        return self.fptosi(clipped, lanes(WORD))

    def _wrapped(self, number: Any, count: int, rounds_down: bool = False) -> Any:
        """Return the integer part of `number` modulo `count`, or 0 if it is NaN or too large."""
        fits = self.fcmp_ordered("olt", self.intrinsic("fabs", number), each(number, 2.0**24))
        whole = self.fptosi(self.select(fits, number, each(number, 0)), lanes(WORD))
        if rounds_down:  # Truncation has rounded a negative number up, and true extends to -1.
            is_above = self.fcmp_ordered("olt", number, self.sitofp(whole, number.type))
            whole = self.add(whole, self.sext(self.and_(fits, is_above), whole.type))
        lifted = self.add(whole, each(whole, (2**24 // count + 1) * count))
        return self.sitofp(self.urem(lifted, each(whole, count)), number.type)

    def _rotated(self, code: Any, places: Any, points: int) -> Any:
        """Rotate a code so that bit p takes the value of bit (p + places) modulo P.

        `places` runs from 0 to P - 1. The left shift is split in two, because a shift by the full
        width of the type is undefined in LLVM.
        """
        limit = each(code, points - 1)
        wrapped = self.shl(self.shl(code, self.sub(limit, places)), each(code, 1))
        return self.and_(self.or_(self.lshr(code, places), wrapped), each(code, (1 << points) - 1))

    def _smallest_rotation(self, code: Any, points: int) -> Any:
        smallest = code
        for places in range(1, points):
            wrapped = self.shl(code, each(code, points - places))
            rotated = self.or_(self.lshr(code, each(code, places)), wrapped)
            smallest = self._smaller(smallest, self.and_(rotated, each(code, (1 << points) - 1)))
        return smallest

    def _smaller(self, one: Any, other: Any) -> Any:
        return self.select(self.icmp_unsigned("<", one, other), one, other)

    def _run_starts(self, code: Any, points: int) -> tuple[Any, Any]:
        """Return the bits that start a run of ones, and whether the code is uniform.

        A code is uniform if it has at most one such bit.
        """
        rotated = self.or_(self.shl(code, each(code, 1)), self.lshr(code, each(code, points - 1)))
        rises = self.and_(code, self.not_(rotated))
        rest = self.and_(rises, self.sub(rises, each(code, 1)))
        return rises, self.icmp_unsigned("==", rest, each(code, 0))

    def _riu2(self, code: Any, points: int, grades: int) -> Any:
        """Return the number of ones for a uniform code, and P + 1 or more for any other code.

        Non-uniform codes are divided among `grades` bins by their number of runs of ones.
        """
        code = self._resized(code, next(bits for bits in (8, 16, 32, 64) if bits >= points))
        rises, uniform = self._run_starts(code, points)
        rest = each(code, points + 1)
        if grades > 1:
            runs = self._smaller(self.intrinsic("ctpop", rises), each(code, grades + 1))
            rest = self.add(runs, each(code, points - 1))
        bins = self.select(uniform, self.intrinsic("ctpop", code), rest)
        return self._resized(bins, 32)

    def _run(self, code: Any, points: int) -> Any:
        """Return n * P + k for a run of n ones from bit k, or (P + 1) * P if not uniform."""
        rises, uniform = self._run_starts(code, points)
        flat = self.icmp_unsigned("==", rises, each(code, 0))
        start = self.select(flat, rises, self.intrinsic("ctpop", self.sub(rises, each(code, 1))))
        key = self.add(self.mul(self.intrinsic("ctpop", code), each(code, points)), start)
        return self._resized(self.select(uniform, key, each(code, (points + 1) * points)), 32)
