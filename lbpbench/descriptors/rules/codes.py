"""The codes that a rule can return, and the ways to combine several codes.

Wherever a code is expected, a list of bits is a code under the descriptor's mapping, and a single
bit is a code with two bins.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from lbpbench.descriptors.rules.functions import as_values
from lbpbench.descriptors.rules.values import Index
from lbpbench.errors import UserError

MAX_QUANTISED = 4096


@dataclass(frozen=True, eq=False)
class Mapped:
    """A list of bits with the name of its mapping. `mapped` and `binned` return this type."""

    bits: list[Any]
    mapping: str


@dataclass(frozen=True, eq=False)
class Soft:
    """The membership of each bit of a code, with the name of any mapping. `soft` returns this."""

    memberships: list[Any]
    mapping: str | None


@dataclass(frozen=True, eq=False)
class Joint:
    """Several codes that share one joint histogram. `joint` returns this type."""

    codes: tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Weighted:
    """A code with the amount that each pixel adds to its bin. `weighted` returns this type."""

    code: Any
    weight: Any


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Named codes that each have their own histogram. `side_by_side` returns this type."""

    codes: dict[str, Any]


def mapped(bits: Iterable[Any], mapping: str) -> Mapped:
    """Make a code that uses a fixed mapping instead of the descriptor's `mapping` parameter.

    Parameters
    ----------
    bits : iterable of Bit
        The bits of the code, such as ``g >= centre``. Bit p has the weight 2**p.
    mapping : str
        The name of a mapping, such as "none", "u2", "ri", "riu2" or "ones".

    Returns
    -------
    Mapped
        A code that a rule can return or combine with other codes.

    Examples
    --------
    Count the neighbours that are at least as bright as the centre. Here they are 7 and 8.

    >>> import lbpbench
    >>> @lbpbench.register("example-mapped")
    ... class CountBrighter(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.mapped(g >= centre, "ones")
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-mapped", points=4).tolist()
    [[2]]
    """
    return Mapped(list(bits), mapping)


def binned(x: Any, cuts: Iterable[Any]) -> Mapped:
    """Quantise a value into a code by counting the thresholds that it exceeds.

    Parameters
    ----------
    x : Value
        The value at each pixel.
    cuts : iterable of float or Value
        The thresholds. A value that equals a threshold does not exceed it.

    Returns
    -------
    Mapped
        A code with ``len(cuts) + 1`` bins.

    Examples
    --------
    The centre, 6, exceeds two of the three thresholds.

    >>> import lbpbench
    >>> @lbpbench.register("example-binned")
    ... class CentreLevel(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.binned(centre, [2, 4, 7])
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "example-binned", normalise="none").tolist()
    [0.0, 0.0, 1.0, 0.0]
    """
    return Mapped([x > cut for cut in cuts], "ones")


def quantised(x: Any, bins: int, low: float, high: float, wrap: bool = False) -> Index:
    """Quantise a value into equal bins. Unlike in `binned`, more bins take no more time.

    Parameters
    ----------
    x : Value
        The value at each pixel.
    bins : int
        The number of bins.
    low, high : float
        The start of the first bin and the end of the last. Each bin includes its start.
    wrap : bool, default False
        Whether the bins form a circle, as for an angle. Otherwise a value outside the range falls
        into the first or the last bin.

    Returns
    -------
    Index
        A code with `bins` bins, which can also be used as a value.

    Examples
    --------
    The centre, 6, lies in the fourth of five bins from 0 to 10.

    >>> import lbpbench
    >>> @lbpbench.register("example-quantised")
    ... class CentreLevel(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.quantised(centre, 5, 0, 10)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-quantised", normalise="none").tolist()
    [[3]]
    """
    if not (isinstance(bins, Integral) and 1 <= bins <= MAX_QUANTISED and low < high):
        raise UserError(f"quantised takes 1 to {MAX_QUANTISED:,} bins, and low below high")
    # The small shift keeps a value that lies on a bin's start from being rounded below it.
    place = (as_values([x])[0].at_degree(0) - low) * (bins / (high - low)) + 1e-6 * bins
    graph, step = place.graph, place.step
    if not wrap:
        step = graph.step("max", step, graph.constant(0))
        step = graph.step("min", step, graph.constant(bins - 1))
    return Index(graph, {graph.step("floor", step, detail=int(bins)): 1}, 0, int(bins))


def soft(memberships: Iterable[Any], mapping: str | None = None) -> Soft:
    """Make a code whose bits are only partly set, so that a pixel votes for several codes.

    A code gets the product of m over its ones and of 1 - m over its zeros, where m is each bit's
    membership. A pixel's votes add up to 1. A code map shows the code with the largest vote.

    Parameters
    ----------
    memberships : iterable of Value
        How far each bit is set. The values are clipped to the range from 0 to 1. There may be 16,
        or 64 under the mappings u2 and riu2.
    mapping : str, optional
        The name of a fixed mapping. The default is the descriptor's `mapping` parameter.

    Returns
    -------
    Soft
        A code that a rule can return or combine with other codes. A `joint` may hold one.

    Examples
    --------
    The left neighbour is 1 above the centre, so its bit is three quarters set.

    >>> import lbpbench
    >>> @lbpbench.register("example-soft")
    ... class Ramp(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.soft([0.5 + (g[2] - centre) / 4])
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "example-soft", points=4, normalise="none").round(6).tolist()
    [0.25, 0.75]
    """
    return Soft(as_values(memberships), mapping)


def joint(*codes: Any) -> Joint:
    """Combine codes into one joint histogram, with a bin for every combination.

    Parameters
    ----------
    *codes : code
        Each code is a list of bits, a single bit, or a result of `mapped`, `binned`, `quantised`,
        `argmax`, `soft` or `joint`.

    Returns
    -------
    Joint
        A code whose number of bins is the product of the codes' numbers of bins. The last code
        varies fastest.

    Examples
    --------
    The LBP code is 12, and the centre is brighter than the image's mean, so the bin is 12 * 2 + 1.

    >>> import lbpbench
    >>> @lbpbench.register("example-joint")
    ... class SignsAndCentre(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.joint(g >= centre, centre >= g.mean_level)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.code_map(image, "example-joint", points=4).tolist()
    [[25]]
    """
    return Joint(codes)


def weighted(code: Any, weight: Any) -> Weighted:
    """Make a histogram in which each pixel adds a weight to its bin, instead of 1.

    Parameters
    ----------
    code : code
        Any code that `joint` takes.
    weight : Value or float
        The amount that each pixel adds. The sums are divided by the number of pixels, not by the
        total weight.

    Returns
    -------
    Weighted
        A code that a rule can return or pass to `side_by_side`, but not to `joint`.

    Examples
    --------
    The right-hand neighbour is darker than the centre by 5, so the pixel adds 5 to bin 0.

    >>> import lbpbench
    >>> @lbpbench.register("example-weighted")
    ... class RightStep(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.weighted(g[0] >= centre, abs(g[0] - centre))
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "example-weighted", normalise="none").tolist()
    [5.0, 0.0]
    """
    return Weighted(code, weight)


def side_by_side(*codes: Any, **named: Any) -> SideBySide:
    """Give each code its own histogram, and concatenate the histograms.

    Parameters
    ----------
    *codes : code
        Codes without names, which are called "code 1", "code 2" and so on. Each is anything that a
        rule may return.
    **named : code
        Codes with names, which follow the others. The names label the code maps.

    Returns
    -------
    SideBySide
        The codes, for a rule to return. The result cannot be passed to `joint` or `weighted`.

    Examples
    --------
    Each of these single bits has two bins. The left neighbour is brighter than the centre, and the
    right one is not. The concatenated histogram sums to 1.

    >>> import lbpbench
    >>> @lbpbench.register("example-side-by-side")
    ... class LeftAndRight(lbpbench.Pattern):
    ...     def bits(self, g, centre):
    ...         return lbpbench.side_by_side(left=g[2] > centre, right=g[0] > centre)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "example-side-by-side", points=4).tolist()
    [0.0, 0.5, 0.5, 0.0]
    """
    flat: dict[str, Any] = {}
    for name, code in ({f"code {k}": code for k, code in enumerate(codes, 1)} | named).items():
        inner = code.codes if isinstance(code, SideBySide) else {"": code}
        flat |= {f"{name} {inner_name}".strip(): each for inner_name, each in inner.items()}
    return SideBySide(flat)


def by_parts(notation: str, **parts: Any) -> Any:
    """Combine named codes as described by a string in the notation of the CLBP paper.

    Parameters
    ----------
    notation : str
        Names of codes, with "/" between codes that share a joint histogram and "_" between
        histograms that are concatenated. "S_M/C" is the histogram of S followed by the joint
        histogram of M and C.
    **parts : code
        The codes, by name. A code that the notation does not mention is left out.

    Returns
    -------
    code
        The combined codes, for a rule to return.

    Raises
    ------
    UserError
        If the notation has an unknown name, repeats a name within a histogram, or repeats a
        histogram.

    Examples
    --------
    With four points, S and M have 16 bins each and C has 2, so "S_M/C" has 16 + 16 * 2 bins.

    >>> import lbpbench
    >>> @lbpbench.register("example-by-parts")
    ... class Completed(lbpbench.Pattern):
    ...     parts: str = "S_M/C"
    ...
    ...     def bits(self, g, centre):
    ...         signs, large = g >= centre, abs(g - centre) >= 0.2
    ...         return lbpbench.by_parts(self.parts, S=signs, M=large, C=centre >= g.mean_level)
    >>> image = [[0, 5, 0],
    ...          [7, 6, 1],
    ...          [0, 8, 0]]
    >>> lbpbench.histogram(image, "example-by-parts", points=4).shape
    (48,)
    >>> lbpbench.histogram(image, "example-by-parts", points=4, parts="S/M").shape
    (256,)
    """
    groups = [group.split("/") for group in notation.split("_")]
    is_valid = all(len(set(names)) == len(names) and parts.keys() >= set(names) for names in groups)
    if not is_valid or len(set(map(frozenset, groups))) < len(groups):
        raise UserError(
            f"parts: '{notation}' is not valid. Use {', '.join(parts)}, with / between those that "
            f"are joint and _ between those side by side, as in {'/'.join(parts)}"
        )
    codes = {"/".join(g): joint(*map(parts.get, g)) if g[1:] else parts[g[0]] for g in groups}
    return side_by_side(**codes) if groups[1:] else codes[notation]
