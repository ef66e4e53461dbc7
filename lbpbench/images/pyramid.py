"""Gaussian pyramids, which show an image as if from several distances."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from lbpbench.images import masks
from lbpbench.images.channel import Channel
from lbpbench.images.resampling import resample

SMALLEST_SIDE = 20  # the minimum side of a reduced level, in pixels
LARGEST_LEVEL = 2_000_000  # in pixels; a larger level is skipped unless `finest` is set
FEWEST_COUNTED = 100  # the minimum number of countable pixels inside a reduced level's mask

ViewsParameter = Annotated[
    int,
    Field(
        ge=1,
        le=16,
        description="The maximum number of pyramid levels. Each level's sides are √2 times "
        "shorter than the last one's. A small image gets fewer.",
    ),
]
"""The type of a `views` parameter."""


def pyramid(
    channel: Channel, most: int, border: int, regions: int = 1, finest: bool = False
) -> Iterator[Channel]:
    """Yield the levels of a Gaussian pyramid, each smaller than the last by a factor of √2.

    The pyramid ends early if a level has no room for the border and the regions.

    Parameters
    ----------
    channel : Channel
        The full-size channel, which is level 0.
    most : int
        The maximum number of levels, counted from the first with at most `LARGEST_LEVEL` pixels.
    border : int
        How many pixels the descriptor leaves out on each side.
    regions : int
        The number of regions along a side. Each needs at least one pixel inside the border.
    finest : bool
        Whether to yield the levels larger than `LARGEST_LEVEL` too, in addition to `most`.

    Yields
    ------
    Channel
        The levels, from the largest to the smallest.
    """

    def shape(level: int) -> tuple[int, int]:
        rows, columns = (round(side / 2 ** (level / 2)) for side in channel.shape)
        return rows, columns

    channel.counted(border)  # This refuses an image or a mask that is too small for the border.
    min_side = max(SMALLEST_SIDE, 2 * border + regions)
    levels = [k for k in range(32) if k == 0 or min(shape(k)) >= min_side]
    small = [k for k in levels if channel.size >> k <= LARGEST_LEVEL] or levels[-1:]
    wanted = [k for k in levels if finest and k < small[0]] + small[:most]
    for level in wanted:
        blur, mask = 2 ** (level / 2) / 2, None
        if level and channel.mask is not None:
            mask = resample(channel.mask.astype(np.float32), shape(level), blur) > 0.9
            if masks.eroded(mask, border).sum() < FEWEST_COUNTED:
                if level == wanted[0]:  # the mask of a large photo is too thin for any reduction
                    yield channel
                return
        if level:
            yield channel.with_pixels(resample(channel.array, shape(level), blur), mask)
        else:
            yield channel
