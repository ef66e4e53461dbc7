"""The `Volume` type: the frames of a video or the slices of a stack, read one at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images import masks
from lbpbench.images.limits import check_volume_size


@dataclass(frozen=True, eq=False)
class Volume:
    """Frames of one size, which are decoded anew each time that they are iterated.

    Attributes
    ----------
    read : callable
        A function that returns the frames in order, each with the shape (rows, columns) or
        (rows, columns, channels).

    Examples
    --------
    >>> [frame.shape for frame in Volume.of(np.zeros((2, 5, 6)))]
    [(5, 6), (5, 6)]
    """

    read: Callable[[], Iterable[Array]]

    @classmethod
    def of(cls, array: Any) -> "Volume":
        """Wrap an array whose first axis is time or depth."""
        check_volume_size(len(array), array.shape[1] * array.shape[2])
        return cls(lambda: array)

    def __iter__(self) -> Iterator[Array]:
        """Yield each frame as grey or RGB, after checking that it matches the first frame."""
        first_shape: Any = None
        first_hidden: Any = None
        for number, frame in enumerate(self.read(), 1):
            pixels, hidden = _without_hidden(frame)
            if first_shape is None:
                first_shape, first_hidden = pixels.shape, hidden
            if pixels.shape != first_shape:
                raise UserError(f"has frames of different sizes or colours: see frame {number:,}")
            if hidden is not first_hidden and not np.array_equal(hidden, first_hidden):
                raise UserError(
                    f"has transparent or no-data pixels that move, in frame {number:,}. One mask "
                    "must serve all the frames"
                )
            check_volume_size(number, first_shape[0] * first_shape[1])
            yield pixels


def is_volume_shape(shape: tuple[int, ...]) -> bool:
    """Say whether an array of this shape holds frames. Up to four in the last axis are channels.

    Examples
    --------
    >>> is_volume_shape((9, 64, 64)), is_volume_shape((9, 64, 64, 3)), is_volume_shape((64, 64, 3))
    (True, True, False)
    """
    return (len(shape) == 3 and shape[2] > 4) or (len(shape) == 4 and shape[3] <= 4)


def _without_hidden(frame: Array) -> tuple[Array, Any]:
    """Return a frame's grey or RGB pixels, and which of them are hidden, or None if none is."""
    pixels, opaque = masks.without_alpha(np.asarray(frame))
    hidden: Any = None if opaque is None else ~opaque
    if np.ma.is_masked(frame):
        masked = masks.masked_pixels(frame)
        hidden = masked if hidden is None else hidden | masked
    return pixels, hidden
