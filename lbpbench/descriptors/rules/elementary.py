"""Elementary functions and dot products of a rule's values.

The functions are accurate to a few units in float32's last digit, and give the same on every CPU.
"""

from collections.abc import Iterable
from typing import Any

from lbpbench.descriptors.rules.functions import as_values, where
from lbpbench.descriptors.rules.points import Points, at_each_point, matrix_product
from lbpbench.descriptors.rules.values import Value, to_common_degree


@at_each_point
def exp(x: Any) -> Value:
    """Return e to the power of a value at each pixel.

    Parameters
    ----------
    x : Value or list of Value
        The exponent. Pass it by position.

    Returns
    -------
    Value or Points
        The power, which is 0 for an exponent below -87, and infinite above 87.

    Examples
    --------
    The left neighbour is 1 above the centre, and e exceeds one of the thresholds.

    >>> import lbpbench
    >>> @lbpbench.register("example-exp")
    ... class Example(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.binned(lbpbench.exp(g[2] - centre), [2.7, 2.8])
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-exp", points=4, normalise="none").tolist()
    [[1]]
    """
    return as_values([x])[0].at_degree(0).through("exp", 0)


@at_each_point
def log(x: Any) -> Value:
    """Return the natural logarithm of a value at each pixel.

    Parameters
    ----------
    x : Value or list of Value
        A positive value. Add a constant if the value can be 0, as black is. Pass it by position.

    Returns
    -------
    Value or Points
        The logarithm.

    Examples
    --------
    The logarithm of 6 + 1 is 1.95, which exceeds one of the thresholds.

    >>> import lbpbench
    >>> @lbpbench.register("example-log")
    ... class Example(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.binned(lbpbench.log(centre + 1), [1.9, 2.0])
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-log", points=4, normalise="none").tolist()
    [[1]]
    """
    return _zero_if_tied(as_values([x])[0]).at_degree(0).through("log", 0)


@at_each_point
def arctan(x: Any) -> Value:
    """Return the arctangent of a value at each pixel.

    Parameters
    ----------
    x : Value or list of Value
        The tangent. For a ratio, `arctan2` allows a zero divisor. Pass it by position.

    Returns
    -------
    Value or Points
        The angle in radians, from -π/2 to π/2.

    Examples
    --------
    The left neighbour is 1 above the centre, and π/4 exceeds one of the thresholds.

    >>> import lbpbench
    >>> @lbpbench.register("example-arctan")
    ... class Example(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.binned(lbpbench.arctan(g[2] - centre), [0.78, 0.79])
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-arctan", points=4, normalise="none").tolist()
    [[1]]
    """
    tangent, one = as_values([x, 1])
    return tangent.at_degree(0).through("arctan2", 0, one)


@at_each_point
def arctan2(y: Any, x: Any) -> Value:
    """Return the angle of the point (x, y) at each pixel, like `numpy.arctan2`.

    Parameters
    ----------
    y, x : Value, float, or a list of these
        The coordinates, by position. One that ties with 0 is taken as 0, so that rounding cannot
        give a flat area a direction.

    Returns
    -------
    Value or Points
        The angle in radians, above -π and up to π. The angle of (0, 0) is 0.

    Examples
    --------
    The image gets brighter to the left and downwards, which is the third quadrant.

    >>> import lbpbench
    >>> from math import pi
    >>> @lbpbench.register("example-arctan2")
    ... class Quadrant(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         angle = lbpbench.arctan2(g[1] - g[3], g[0] - g[2])
    ...         return lbpbench.quantised(angle, 4, 0, 2 * pi, wrap=True)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-arctan2", points=4).tolist()
    [[2]]
    """
    rise, run = map(_zero_if_tied, to_common_degree(as_values([y, x])))
    return rise.through("arctan2", 0, run)


def dot(first: Iterable[Any], second: Iterable[Any]) -> Value | Points:
    """Return the dot product of two lists at each pixel. `g @ weights` means the same.

    For a mask of rows and columns, use ``g.correlate`` or ``g.convolve``.

    Parameters
    ----------
    first, second : iterable of Value or of float
        Lists of one length, such as ``g`` and a weight for each point. One of the two may be a
        matrix, as in `numpy.dot`.

    Returns
    -------
    Value or Points
        The sum of the products. If `first` is a matrix, there is a sum for each of its rows. If
        `second` is a matrix, there is a sum for each of its columns.

    Examples
    --------
    The neighbours are 1, 5, 7 and 8, so the product is 2 * 1 - 7, and the bit is 0.

    >>> import lbpbench
    >>> @lbpbench.register("example-dot")
    ... class Weighted(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.dot(g, [2, 0, -1, 0]) >= 0
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-dot", points=4).tolist()
    [[0]]
    """
    product = matrix_product(first, second)
    return Points(as_values(product)) if isinstance(product, Points) else as_values([product])[0]


def _zero_if_tied(x: Value) -> Value:
    return where(x == 0, 0, x) if x.varies else x
