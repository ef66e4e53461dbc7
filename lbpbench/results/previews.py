"""Small copies of a few maps, which a result keeps so that its report needs no model."""

import base64
import zlib
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array

LONGEST_SIDE = 320

Preview = dict[str, Any]
"""The `shape` of some small 8-bit layers, and each layer's compressed bytes under its name."""


def preview_step(shape: tuple[int, ...]) -> int:
    """Return the step between the rows, and between the columns, that a preview keeps."""
    return -(-max(shape[:2]) // LONGEST_SIDE)


def packed(**layers: Array) -> Preview:
    """Compress small 8-bit layers of one shape into text.

    Examples
    --------
    >>> unpacked(packed(truth=np.eye(2)), "truth").tolist()
    [[1, 0], [0, 1]]
    """
    preview: Preview = {}
    for name, layer in layers.items():
        content = zlib.compress(layer.astype(np.uint8).tobytes())
        preview |= {"shape": list(layer.shape), name: base64.b64encode(content).decode()}
    return preview


def unpacked(preview: Preview, name: str) -> Array:
    """Return one layer of a preview."""
    content = zlib.decompressobj().decompress(base64.b64decode(preview[name]), LONGEST_SIDE**2)
    return np.frombuffer(content, np.uint8).reshape(preview["shape"])
