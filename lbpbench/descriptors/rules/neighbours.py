"""The `g` argument of a rule, which holds the grey levels of a pixel's neighbours."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from functools import partial, reduce
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.descriptors.offsets import MAX_FRAME_REACH, MAX_POINTS, Offsets, checked_offsets
from lbpbench.descriptors.rules.points import Points
from lbpbench.descriptors.rules.values import LIFT, Value
from lbpbench.errors import UserError
from lbpbench.images.colour import CHANNELS
from lbpbench.kernels.graph import Graph

MAX_MEDIAN, MAX_MASK = 31, 15


@dataclass(frozen=True)
class Filter:
    """One operation that is applied to a channel before a rule samples it.

    Attributes
    ----------
    kind : {"median", "primary", "levels", "pixels", "frame"}
        The type of the operation. "frame" selects another frame of a volume, and comes last.
    how : int, str or callable
        The window's width for "median", the colour's name for "primary", and the number of frames
        to go ahead for "frame". For the other kinds, a function that receives the grey levels
        ("levels") or the channel's float32 pixels ("pixels").
    """

    kind: str
    how: Any


Filters = tuple[Filter, ...]


class Plane(Enum):
    """A plane through a volume. The directions are those of Zhao and Pietikäinen's LBP-TOP."""

    XY, XT, YT = "XY", "XT", "YT"

    def place(self, row: int, column: int) -> tuple[int, int, int]:
        """Return the (frame, row, column) in the volume of an offset within the plane."""
        if self is Plane.XY:
            return 0, row, column
        return (-row, 0, column) if self is Plane.XT else (column, row, 0)


@dataclass(frozen=True)
class Band:
    """A key for the mean of the counted pixels between the quantiles `low` and `high`."""

    filters: Filters
    low: float
    high: float


class Neighbours(Points):
    """The grey level at each point of a neighbourhood, which a rule receives as `g`.

    Like a one-dimensional NumPy array, it can be indexed and sliced, and operators apply to every
    point. It lacks an array's methods, so write ``mean(g)`` and not ``g.mean()``. A point between
    pixels is interpolated bilinearly.
    The methods give access to other points and to filtered versions of the image.

    Parameters
    ----------
    graph : Graph
        The graph that records the rule's arithmetic.
    offsets : tuple of (float, float)
        The (row, column) offset of each point from the centre, in pixels.
    filters : tuple of Filter
        The filters that are applied to the channel before it is sampled, in order.
    origin : tuple of int
        The (row, column) offset of the centre from the pixel that is being coded.
    plane : Plane
        In a volume, the plane in which the rows and the columns are counted.
    frame : int
        In a volume, the number of frames by which the centre lies ahead of the coded pixel.

    Attributes
    ----------
    centre : Value
        The grey level at the centre, in the same filtered image as the points.
    offsets : tuple of (float, float)
        The offset of each point from the centre.
    """

    def __init__(
        self,
        graph: Graph,
        offsets: Offsets,
        filters: Filters = (),
        origin: tuple[int, int] = (0, 0),
        plane: Plane = Plane.XY,
        frame: int = 0,
    ) -> None:
        self._plane, self._frame = plane, frame
        self.offsets, self._graph, self._filters, self._origin = offsets, graph, filters, origin
        self.centre = self._level(self._pixel(0, 0))
        super().__init__(self.centre + self._difference(*offset) for offset in offsets)

    @property
    def radius(self) -> float:
        """The distance from the centre to the farthest point, in pixels."""
        return round(max(math.hypot(*offset) for offset in self.offsets), 9)

    @property
    def mean_level(self) -> Value:
        """The mean grey level of the whole image, including its border, inside any mask."""
        return self._level(self._graph.step("given", detail=self._filters))

    def mean_between(self, low: float, high: float) -> Value:
        """Return the mean grey level of the counted pixels between two quantiles.

        Parameters
        ----------
        low, high : float
            The quantiles, with ``0 <= low < high <= 1``. For example, 0 and 0.5 select the darker
            half of the pixels.

        Returns
        -------
        Value
            The mean, which is the same at every pixel.
        """
        if not 0 <= low < high <= 1:
            raise UserError("mean_between takes two shares from 0 to 1, the lower first")
        return self._level(self._graph.step("given", detail=Band(self._filters, low, high)))

    def at(self, offsets: Iterable[Any]) -> "Neighbours":
        """Sample other points around the same centre.

        Parameters
        ----------
        offsets : iterable of (float, float)
            The (row, column) offset of each point from the centre, in pixels. Rows increase
            downwards. There may be 1 to 256 points.

        Returns
        -------
        Neighbours
            The grey levels at the new points.
        """
        checked = checked_offsets(offsets, 1, 4 * MAX_POINTS)
        return self._changed(offsets=checked)

    def correlate(self, mask: Any) -> Value:
        """Return the sum of the pixels around the centre, each multiplied by its entry in a mask.

        Parameters
        ----------
        mask : array-like of shape (rows, columns)
            The weights, laid out as they lie on the image. Each side is odd, and at most 15.

        Returns
        -------
        Value
            What `scipy.ndimage.correlate` gives at the centre.
        """
        weights = np.asarray(mask, float)
        if weights.ndim != 2 or any(
            side not in range(1, MAX_MASK + 1, 2) for side in weights.shape
        ):
            raise UserError(f"a mask has odd sides of up to {MAX_MASK}, not {weights.shape}")
        offsets = np.argwhere(np.ones_like(weights)) - np.array(weights.shape) // 2
        response: Value = self.at(offsets) @ weights.ravel().tolist()
        return response

    def convolve(self, mask: Any) -> Value:
        """Return what `correlate` gives for the mask rotated by 180 degrees.

        Parameters
        ----------
        mask : array-like of shape (rows, columns)
            The convolution's kernel. Each side is odd, and at most 15.

        Returns
        -------
        Value
            What `scipy.ndimage.convolve` gives at the centre.
        """
        return self.correlate(np.flip(mask))

    def moved(self, rows: int, columns: int) -> "Neighbours":
        """Sample the same points around another pixel.

        Parameters
        ----------
        rows : int
            How many pixels to move down. A negative number moves up.
        columns : int
            How many pixels to move right. A negative number moves left.

        Returns
        -------
        Neighbours
            The grey levels at the moved points. Its `centre` is the other pixel.
        """
        [(y, x)] = checked_offsets([np.add(self._origin, (rows, columns))], 1)
        if y % 1 or x % 1:
            raise UserError("moved takes whole numbers of pixels")
        return self._changed(origin=(int(y), int(x)))

    def in_frame(self, frames: int) -> "Neighbours":
        """Sample the same points in another frame. A rule that does so describes only volumes.

        Parameters
        ----------
        frames : int
            How many frames to go ahead. A negative number goes back.

        Returns
        -------
        Neighbours
            The grey levels of the points and of the `centre` in that frame.
        """
        if frames % 1:
            raise UserError("in_frame takes a whole number of frames")
        return self._changed(frame=self._frame + int(frames))

    def primary(self, name: str) -> "Neighbours":
        """Sample the same points in the red, green or blue channel.

        Call this method before any method that filters the image.

        Parameters
        ----------
        name : {"red", "green", "blue"}
            The channel to sample.

        Returns
        -------
        Neighbours
            The levels of the points and of the `centre` in that channel. They are on the grey
            image's scale, so different channels can be compared.
        """
        if name not in CHANNELS["rgb"] or self._filters:
            raise UserError("primary takes red, green or blue, and comes before any filter")
        return self._with_filter(Filter("primary", name))

    def scaled(self, factor: float) -> "Neighbours":
        """Sample a second ring, with the same directions at another distance.

        Parameters
        ----------
        factor : float
            The factor by which every offset is multiplied.

        Returns
        -------
        Neighbours
            The grey levels at the scaled offsets.
        """
        return self.at((y * factor, x * factor) for y, x in self.offsets)

    def median_filtered(self, width: int) -> "Neighbours":
        """Sample the same points in a median-filtered version of the image.

        Parameters
        ----------
        width : int
            The side of the filter's square window, in pixels. It must be odd, from 1 to 31.

        Returns
        -------
        Neighbours
            The levels of the points and of the `centre` in the filtered image.
        """
        if width not in range(1, MAX_MEDIAN + 1, 2):
            raise UserError(f"a median's width must be odd, from 1 to {MAX_MEDIAN}, not {width!r}")
        return self._with_filter(Filter("median", int(width)))

    def filtered(
        self, function: Callable[[Array], Array], scale_free: bool = False
    ) -> "Neighbours":
        """Sample the same points in a version of the image that a function has filtered.

        Parameters
        ----------
        function : callable
            Takes the grey levels as an array of the shape (rows, columns), and returns a finite
            array of the same shape. Keep the result on the image's scale, because that scale sets
            the tolerance for ties.
        scale_free : bool, default False
            Set this if ``function(a * image + b)`` equals ``a * function(image) + b``, as it does
            for a blur. The function then receives read-only float32 pixels on an arbitrary scale
            instead of float64 grey levels, which is faster.

        Returns
        -------
        Neighbours
            The levels of the points and of the `centre` in the filtered image.
        """
        if not callable(function):
            raise UserError("filtered takes a function from an image to an image")
        return self._with_filter(Filter("pixels" if scale_free else "levels", function))

    def _select(self, indices: Iterable[int]) -> "Neighbours":
        return self.at(self.offsets[p] for p in indices)

    def _with_filter(self, step: Filter) -> "Neighbours":
        return self._changed(filters=(*self._filters, step))

    def _changed(self, **changes: Any) -> "Neighbours":
        settings: dict[str, Any] = {
            "offsets": self.offsets,
            "filters": self._filters,
            "origin": self._origin,
            "plane": self._plane,
            "frame": self._frame,
        }
        return Neighbours(self._graph, **settings | changes)

    def _pixel(self, row: int, column: int) -> int:
        frame, *place = self._plane.place(row + self._origin[0], column + self._origin[1])
        if abs(frame := frame + self._frame) > MAX_FRAME_REACH:
            raise UserError(f"it reaches further than the limit of {MAX_FRAME_REACH} frames")
        filters = (*self._filters, Filter("frame", frame)) if frame else self._filters
        return self._graph.step("pixel", detail=(filters, *place))

    def _level(self, step: int) -> Value:
        return Value(self._graph, {step: 1, self._graph.step("given", detail=LIFT): 1}, 1)

    def _difference(self, row: float, column: float) -> Value:
        """Return d_p, the bilinear interpolation of (pixel - centre) at an offset."""
        graph, terms = self._graph, []
        for weight, y, x in _corners(row, column):
            gap = graph.step("sub", self._pixel(y, x), self._pixel(0, 0))
            terms.append(gap if weight == 1 else graph.step("mul", gap, graph.constant(weight)))
        # Rotating the image by 90 degrees may swap terms 1 and 2. Adding these two to each other
        # first keeps the rounding the same.
        if len(terms) > 2:
            terms = [terms[0], *terms[3:], graph.step("add", terms[1], terms[2])]
        total = reduce(partial(graph.step, "add"), terms) if terms else None
        return Value(graph, {} if total is None else {total: 1}, 1)


def _corners(row: float, column: float) -> list[tuple[float, int, int]]:
    """Return the (weight, row, column) of each pixel that contributes to an interpolated point.

    Pixels with the weight 0 are omitted. So is the centre, whose difference from itself is 0.
    """
    top, left = math.floor(row), math.floor(column)
    down, right = row - top, column - left
    heaviest, *middle, lightest = sorted(
        (
            (vertical * horizontal, y, x)
            for vertical, y in ((1 - down, top), (down, math.ceil(row)))
            for horizontal, x in ((1 - right, left), (right, math.ceil(column)))
        ),
        reverse=True,
    )
    # Two corners of equal weight must stay second and third, where `_difference` pairs them.
    ends = (lightest, heaviest) if heaviest[1:] == (0, 0) else (heaviest, lightest)
    corners = ends[0], *middle, ends[1]
    return [(float(np.float32(w)), y, x) for w, y, x in corners if w and (y or x)]
