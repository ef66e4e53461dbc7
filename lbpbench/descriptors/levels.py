"""The `normalise` parameter, which defines the grey levels that a descriptor sees."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from lbpbench import kernels
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.channel import Channel
from lbpbench.kernels.graph import Graph, Program


def parse_normalise(given: Any) -> str:
    """Return a `normalise` setting in its canonical form, such as `128/20`, `range` or `none`."""
    parts = given.casefold().replace(",", "/").split("/") if isinstance(given, str) else given
    if parts in (None, False, ["none"], ["no"], ["false"], ["off"]):
        return "none"
    if parts == ["range"]:
        return "range"
    try:
        mean, deviation = map(float, parts)
        if deviation > 0 and math.isfinite(mean + deviation):
            return "/".join(repr(number).removesuffix(".0") for number in (mean, deviation))
    except (TypeError, ValueError):
        pass
    raise ValueError("write a mean and a positive deviation, as in 128/20; or range; or none.")


def levels(work: SharedWork, channel: Channel, normalise: str) -> tuple[float, float]:
    """Return the gain and offset that convert a channel's pixels to normalised grey levels."""
    return levels_from(channel, normalise, lambda: moments(work, channel))


def levels_from(
    channel: Channel, normalise: str, find_moments: Callable[[], tuple[float, float]]
) -> tuple[float, float]:
    """Return what `levels` does, given a function for the pixels' mean and deviation."""
    if normalise == "none":
        return channel.range, channel.middle
    if normalise == "range":
        return 1.0, 0.5
    wanted_mean, wanted_deviation = map(float, normalise.split("/"))
    mean, deviation = find_moments()
    gain = wanted_deviation / deviation if deviation else 1.0
    return gain, wanted_mean - gain * mean


def moments(work: SharedWork, channel: Channel) -> tuple[float, float]:
    """Return the mean and the sample standard deviation (n - 1) of the pixels inside the mask."""
    return work.once(("moments", channel), lambda: moments_of([channel]))


def moments_of(parts: Iterable[Channel]) -> tuple[float, float]:
    """Return the `moments` of several channels on one scale, taken together."""
    origin, sums, count = None, np.zeros(2), 0
    for channel in parts:
        origin = float(channel.pixels[0]) if origin is None else origin
        area = kernels.loop.Area(0, channel.shape[1], *channel.shape)
        _, own = kernels.loop.run(_sums(), area, [channel.pixels], np.array([origin]), channel.mask)
        sums += own
        count += pixel_count(channel)
    total, squares = sums.tolist()
    variance = max(squares - total**2 / count, 0) / max(count - 1, 1)
    return (origin or 0) + total / count, math.sqrt(variance)


def pixel_count(channel: Channel) -> int:
    """Return the number of pixels inside the channel's mask."""
    return channel.size if channel.mask is None else int(channel.mask.sum())


@cache
def _sums() -> Program:
    """Return a program that sums (pixel - origin) and its square.

    Subtracting the origin, which the caller gives, keeps the sums and their rounding errors small.
    """
    graph = Graph()
    gap = graph.step("sub", graph.step("pixel", detail=((), 0, 0)), graph.step("given"))
    return Program(graph, [("sum", gap), ("sum", graph.step("mul", gap, gap))])
