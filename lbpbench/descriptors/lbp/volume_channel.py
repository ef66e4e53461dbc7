"""One channel of a volume, which is delivered in blocks of consecutive frames.

A block is one tall image, with its frames one below the other, so that the kernel handles many
small frames in one call. Only one block of a long volume is held at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.scan import apply_filter
from lbpbench.descriptors.levels import levels_from, moments_of
from lbpbench.descriptors.rules.neighbours import Filters
from lbpbench.errors import UserError
from lbpbench.images import colour
from lbpbench.images.channel import Channel, bounds_of, padded
from lbpbench.images.image import Image

BLOCK_PIXELS = 1 << 19
HELD_BYTES = 32 << 20  # A volume of up to this size is decoded only once.


class DecodedVolume:
    """A volume that is cut to its mask. Its frames are kept in memory if they fit."""

    def __init__(self, image: Image) -> None:
        self.first, self._image = replace(image, volume=None).cropped_to_mask(), image
        self._held: list[Array] | None = None

    def frames(self) -> Iterator[Array]:
        """Yield the pixels of each frame."""
        if self._held is not None:
            yield from self._held
            return
        image, held, size = self._image, [], 0
        assert image.volume
        masked = (frame.cropped_to_mask().pixels for frame in image.frames())
        for pixels in image.volume if image.mask is None else masked:
            if (size := size + pixels.nbytes) <= HELD_BYTES:
                held.append(pixels)
            elif held:
                held = []
            yield pixels
        self._held = held or None

    def runs(self, overlap: int) -> Iterator[list[Array]]:
        """Yield lists of consecutive frames, in which neighbouring lists share `overlap` frames."""
        rows, columns = self.first.shape
        length, run = max(BLOCK_PIXELS // (rows * columns), 2 * overlap, 1) + overlap, []
        for pixels in self.frames():
            run.append(pixels)
            if len(run) == length:
                yield run
                run = run[length - overlap :]
        if len(run) > overlap:
            yield run


@dataclass(frozen=True, eq=False)
class FrameBlock:
    """Consecutive frames of one channel, with any filtered versions that have been asked for."""

    source: "VolumeChannel"
    frames: list[Array]
    normalise: str
    _tall: dict[Filters, Channel] = field(default_factory=dict)

    def tall(self, filters: Filters = ()) -> Channel:
        """Return all the frames as one channel. The filters are applied to each frame alone."""
        if filters not in self._tall:
            self._tall[filters] = self._filtered(filters) if filters else self._scaled()
        return self._tall[filters]

    def part(self, filters: Filters, first: int, count: int) -> Channel:
        """Return a view of `count` of the frames, as one channel without a mask."""
        whole, (rows, columns) = self.tall(filters), self.source.volume.first.shape
        pixels = whole.pixels[first * rows * columns :]
        return replace(whole, pixels=pixels, shape=(count * rows, columns), mask=None)

    def _scaled(self) -> Channel:
        model, count = self.source.first, len(self.frames)
        pixels, start = padded(model.size * count), 0
        for levels in self.source.converted(self.frames):
            kernels.filters.rescale(levels, model.middle, 1 / model.range, pixels[start:])
            start += len(levels)
        mask = None if model.mask is None else np.tile(model.mask, (count, 1))
        return replace(
            model, pixels=pixels, shape=(count * model.shape[0], model.shape[1]), mask=mask
        )

    def _filtered(self, filters: Filters) -> Channel:
        def find_levels() -> tuple[float, float]:
            return self.source.levels(self.normalise)

        arrays = []
        for k, colours in enumerate(self.frames):
            frame = replace(self.part(filters[:-1], k, 1), mask=self.source.first.mask)
            arrays.append(
                apply_filter(filters[-1], frame, colours, self.normalise, find_levels).array
            )
        return self.tall().with_pixels(np.vstack(arrays), self.tall().mask)


class VolumeChannel:
    """One channel of a volume, with one scale for all its frames.

    Attributes
    ----------
    first : Channel
        The first frame. It has the shape, the mask and the scale of every frame.
    count : int
        The number of frames.
    """

    def __init__(self, volume: DecodedVolume, convert: colour.Conversion) -> None:
        self.volume, self._convert, self.count = volume, convert, 0
        self._moments: dict[tuple[Filters, str], tuple[float, float]] = {}
        low, high = bounds_of(chain.from_iterable(map(self._counted, volume.runs(0))))
        image, empty = volume.first, padded(0)
        scale = Channel(empty, image.shape, low + (high - low) / 2, (high - low) or 1.0, image.mask)
        self.first = scale.on_same_scale(convert(image.pixels, image.white))

    def converted(self, frames: list[Array]) -> Iterator[Array]:
        """Yield the frames' levels in this channel, as flat arrays of a few frames each."""
        step, white = max(BLOCK_PIXELS // frames[0].size, 1), self.volume.first.white
        for start in range(0, len(frames), step):
            some = frames[start : start + step]
            with np.errstate(all="ignore"):
                levels = self._convert(np.concatenate(some) if some[1:] else some[0], white)
            yield colour.as_kernel_input(levels)

    def blocks(self, reach: int, normalise: str) -> Iterator[FrameBlock]:
        """Yield blocks whose inner frames, all but `reach` at each end, cover the volume once."""
        return (FrameBlock(self, run, normalise) for run in self.volume.runs(2 * reach))

    def inner_count(self, reach: int) -> int:
        """Return the number of frames with `reach` frames on both sides. There must be one."""
        if self.count <= 2 * reach:
            raise UserError(
                f"is too short for the neighbourhood: {self.count} frames, where "
                f"{2 * reach + 1} are needed"
            )
        return self.count - 2 * reach

    def moments(self, filters: Filters = (), normalise: str = "") -> tuple[float, float]:
        """Return the mean and the sample deviation of all the pixels inside the mask."""
        if (key := (filters, normalise if filters else "")) not in self._moments:
            self._moments[key] = moments_of(
                block.tall(filters) for block in self.blocks(0, normalise)
            )
        return self._moments[key]

    def levels(self, normalise: str) -> tuple[float, float]:
        """Return the gain and the offset that normalise the whole volume."""
        return levels_from(self.first, normalise, self.moments)

    def _counted(self, frames: list[Array]) -> Iterator[Array]:
        self.count += len(frames)
        return self.converted(frames)
