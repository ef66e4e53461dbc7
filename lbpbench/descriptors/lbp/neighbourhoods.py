"""Neighbourhoods, which give the positions of the points around a pixel."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, model_validator

from lbpbench.core import registry
from lbpbench.core.component import Component
from lbpbench.core.user_code import user_code_errors
from lbpbench.descriptors.offsets import MAX_POINTS, Offsets, checked_offsets
from lbpbench.errors import UserError

PointCount = Annotated[
    int, Field(ge=2, le=MAX_POINTS, description="The number of sampling points P.")
]
SCALES = "The circles to sample, each as its number of points and its radius in pixels."
"""The description of `scales`, for a descriptor that declares its own default circles."""


class Neighbourhood(Component):
    """Base class for the shapes on which a pixel's neighbours are sampled.

    To write your own, declare its parameters as annotated class attributes, implement `positions`,
    and name the class with `lbpbench.register`. Any LBP descriptor then accepts that name as its
    `neighbourhood`, together with the shape's parameters.

    Examples
    --------
    Sample only the neighbours to the right and to the left. Only the left one, point 1, is at least
    as bright as the centre, so the code is 2**1.

    >>> import lbpbench
    >>> @lbpbench.register("example-horizontal")
    ... class Horizontal(lbpbench.Neighbourhood):
    ...     arm: float = 1
    ...
    ...     def positions(self):
    ...         return [(0, self.arm), (0, -self.arm)]
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "lbp", neighbourhood="example-horizontal", arm=1).tolist()
    [[2]]
    """

    kind = "neighbourhood"

    @abstractmethod
    def positions(self) -> Sequence[tuple[float, float]]:
        """Return the position of each point relative to the centre.

        Returns
        -------
        sequence of (float, float)
            The (row, column) offset of each of 2 to 64 points, in pixels. Rows increase downwards,
            and a point between pixels is interpolated bilinearly. Point p gives bit p of the code.
        """

    @cached_property
    def rounded(self) -> Offsets:
        """The validated `positions`, as a tuple of (row, column) rounded to 12 decimals."""
        with user_code_errors(self.name, self.positions):
            return checked_offsets(self.positions())

    @model_validator(mode="after")
    def _check(self) -> Self:
        _ = self.rounded
        return self


def _polar(angle: float, horizontal_radius: float, vertical_radius: float) -> tuple[float, float]:
    return -vertical_radius * math.sin(angle), horizontal_radius * math.cos(angle)


class Circle(Neighbourhood):
    """Points spaced evenly around a circle, anticlockwise from the right."""

    points: PointCount = 8
    radius: PositiveFloat = Field(1, description="The radius R, in pixels.")

    def positions(self) -> list[tuple[float, float]]:
        angles = (math.tau * p / self.points for p in range(self.points))
        return [_polar(angle, self.radius, self.radius) for angle in angles]


class Spiral(Neighbourhood):
    """One anticlockwise turn of the Archimedean spiral r = a + b * angle, nearest point first."""

    citation = (
        "Performance Analysis of Spiral Neighbourhood Topology Based Local Binary Patterns in "
        "Texture Recognition, International Journal of Applied Mathematics, Electronics and "
        "Computers"
    )
    points: PointCount = 8
    a: float = Field(0, ge=0, description="The radius at the angle 0, in pixels.")
    b: float = Field(0.3, ge=0, description="The growth of the radius, in pixels per radian.")

    def positions(self) -> list[tuple[float, float]]:
        if self.a == self.b == 0:
            raise UserError("with a = 0 and b = 0, every point lies on the centre.")
        # Start one step after angle 0, which would put a point on the centre when a = 0.
        angles = (math.tau * (p + 1) / self.points for p in range(self.points))
        return [_polar(t, self.a + self.b * t, self.a + self.b * t) for t in angles]


class Square(Neighbourhood):
    """The 8R pixels on a square ring, anticlockwise from the right. R = 1 is the 3x3 operator."""

    radius: int = Field(
        1,
        ge=1,
        le=MAX_POINTS // 8,
        description="The distance R from the centre to each side, in pixels.",
    )

    def positions(self) -> list[tuple[float, float]]:
        span = range(-self.radius, self.radius + 1)
        ring = [(y, x) for y in span for x in span if self.radius in (abs(y), abs(x))]
        return sorted(ring, key=lambda point: math.atan2(-point[0], point[1]) % math.tau)


class Ellipse(Neighbourhood):
    """Points around an ellipse, anticlockwise from the right."""

    points: PointCount = 8
    r1: PositiveFloat = Field(2, description="The horizontal radius, in pixels.")
    r2: PositiveFloat = Field(1, description="The vertical radius, in pixels.")

    def positions(self) -> list[tuple[float, float]]:
        return [_polar(math.tau * p / self.points, self.r1, self.r2) for p in range(self.points)]


class Custom(Neighbourhood):
    """Points whose offsets are listed in the config."""

    offsets: tuple[tuple[float, float], ...] = Field(
        description="The `[row, column]` offset of each point from the centre, in pixels. Rows "
        "increase downwards."
    )

    def positions(self) -> Sequence[tuple[float, float]]:
        return self.offsets


def keys(settings: dict[str, Any]) -> list[str]:
    """Return the keys that a descriptor's settings may have because of their `neighbourhood`.

    These are `scales` and the parameters of each shape that the settings name.
    """
    entries = (
        registry.find("neighbourhood", s.get("name")) for s in _shapes(settings["neighbourhood"])
    )
    return ["scales", *(key for entry in entries for key in entry.load().parameters())]


def from_settings(
    listed: Any, beside: dict[str, Any], defaults: dict[str, Any]
) -> list[Neighbourhood]:
    """Build a descriptor's neighbourhoods, one for each scale.

    Parameters
    ----------
    listed : str, dict, or a list of these
        The descriptor's `neighbourhood` setting, with a name or the settings of each shape.
    beside : dict
        The shape parameters, or `scales`, that were set directly on the descriptor. They take
        precedence over the parameters in `listed`.
    defaults : dict
        The values of the shape parameters, or of `scales`, that the descriptor's class declares.

    Returns
    -------
    list of Neighbourhood
        The shape of each scale.
    """
    shapes = _shapes(listed)
    if not shapes:
        raise UserError("descriptor.neighbourhood: needs a shape.")
    if "scales" in defaults and beside.keys() <= {"points"} and shapes == [{"name": "circle"}]:
        return [Neighbourhood.build(each.spec | beside) for each in circles(defaults["scales"])]
    if "scales" not in beside:
        defaults = {key: value for key, value in defaults.items() if key != "scales"}
        return [Neighbourhood.build(defaults | shape | beside) for shape in shapes]
    if len(beside) == 1 and all(registry.normalised_name(s["name"]) == "circle" for s in shapes):
        return circles(beside["scales"])
    raise UserError(
        "descriptor.scales: lists circles, so it goes with no other shape, points or radius. "
        "For several scales of another shape, write "
        "descriptor.neighbourhood: [{name: spiral, b: 0.3}, {name: spiral, b: 0.6}]"
    )


def _shapes(listed: Any) -> list[dict[str, Any]]:
    shapes = listed if isinstance(listed, list | tuple) else [listed]
    return [shape if isinstance(shape, dict) else {"name": shape} for shape in shapes]


def circles(scales: Any) -> list[Neighbourhood]:
    """Build circles from pairs of points and radius, written as `8,1 + 16,3` or as lists."""
    groups = re.sub(r"[\[\]()'\"]", " ", str(scales)).split("+")
    numbers = [re.split(r"[\s,]+", group.strip(" ,")) for group in groups]
    if any(len(group) % 2 for group in numbers):
        raise UserError(
            f"descriptor.scales: {scales!r} is not pairs of points and radius. Write "
            '"8,1" or "8,1 + 16,3", in quotes inside [ ] or { }, where YAML splits at commas.'
        )
    flat = [number for group in numbers for number in group]
    try:
        return [circle(*pair) for pair in zip(flat[::2], flat[1::2], strict=True)]
    except UserError as error:
        raise UserError(f"descriptor.scales: in {scales!r}, {error}") from None


def circle(points: int | str, radius: float | str) -> Neighbourhood:
    """Build a circular neighbourhood with this number of points and this radius in pixels."""
    return Neighbourhood.build({"name": "circle", "points": points, "radius": radius})
