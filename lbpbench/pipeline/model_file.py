"""The bytes of a model file: its format, a line of JSON, arrays, and the SHA-256 of all these."""

import hashlib
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.core.files import MODEL_START, atomic_write
from lbpbench.errors import UserError

FORMAT = 2
ALIGNMENT = 64  # Each array starts at a multiple of this many bytes.
TYPES = {"b": "|b1", "i": "<i8", "u": "<i8", "f": "<f8"}
SINGLE, HALF = "<f4", "<f2"
MAX_HEADER = 16 << 20
DAMAGED = "is cut short or altered, or is no model. Copy it again, or train again."


def write(path: Path, header: dict[str, Any], state: State) -> None:
    """Write the header and the arrays in the current format."""
    arrays = {name: array.astype(_stored_type(array), "C") for name, array in state.items()}
    listing = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    start = b"%s%d\n%s\n" % (MODEL_START, FORMAT, json.dumps(header | {"arrays": listing}).encode())
    checksum = hashlib.sha256()
    with atomic_write(path) as file:
        for content in start, *(array.tobytes() for array in arrays.values()):
            for piece in content, bytes(-len(content) % ALIGNMENT):
                file.write(piece)
                checksum.update(piece)
        file.write(checksum.digest())


def _stored_type(array: Array) -> str:
    """Return the type in which a file holds an array without any loss."""
    if array.dtype != np.float32:
        return TYPES[array.dtype.kind]
    with np.errstate(over="ignore"):
        return HALF if np.array_equal(array.astype(HALF), array) else SINGLE


def read(path: Path) -> tuple[int, dict[str, Any], State]:
    """Return the format, the header and the arrays.

    No array can hold more numbers than the file does.
    """
    try:
        with path.open("rb") as file:
            first = re.fullmatch(MODEL_START + rb"(\d+)\n", file.readline(32))
            if not first:
                raise UserError(DAMAGED)
            line = file.readline(MAX_HEADER)
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise UserError(f"cannot be read: {error.strerror}.") from error
    if int(first[1]) > FORMAT:
        raise UserError("was written by a later lbpbench. Upgrade to read it.")
    if hashlib.sha256(content[:-32].data).digest() != content[-32:].tobytes():
        raise UserError(DAMAGED)
    header, state, end = json.loads(line), State(), first.end() + len(line)
    for name, (kind, shape) in header.pop("arrays").items():
        if kind not in (*TYPES.values(), SINGLE, HALF) or min(shape, default=0) < 0:
            raise UserError(DAMAGED)
        start = end + -end % ALIGNMENT
        end = start + math.prod(shape) * np.dtype(kind).itemsize
        if end > len(content) - 32:
            raise UserError(f"claims more numbers than it holds: {shape} for '{name}'.")
        array = content[start:end].view(kind).reshape(shape)
        state[name] = array.astype(np.float32) if kind == HALF else array
    return int(first[1]), header, state
