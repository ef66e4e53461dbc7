"""Running traced rules over a volume, a block of frames at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.encoding import Encoding
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.descriptors.lbp.volume_channel import DecodedVolume, FrameBlock, VolumeChannel
from lbpbench.descriptors.pooling import Codes, Grid
from lbpbench.descriptors.rules.neighbours import Band, Filters
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import MethodError
from lbpbench.images.channel import Channel
from lbpbench.images.colour import CHANNELS, Space
from lbpbench.kernels.graph import Program

LARGE_FRAME = 1 << 16  # A frame of more pixels is worth a call of the kernel by itself.


def volume_scans(
    work: SharedWork, space: Space, channel: str, encodings: Sequence[Encoding], normalise: str
) -> list["VolumeScan"]:
    """Return a scan of one channel for each encoding. All count the same pixels, in one pass."""
    volume = work.once(DecodedVolume, lambda: DecodedVolume(work.volume))
    convert = CHANNELS[space][channel]
    source = work.once((VolumeChannel, convert), partial(VolumeChannel, volume, convert))
    scans: list[VolumeScan] = []
    border = max(encoding.border for encoding in encodings)
    reach = max(encoding.frame_reach for encoding in encodings)
    scans += [VolumeScan(work, source, each, normalise, border, reach, scans) for each in encodings]
    return scans


class VolumeScan(Scan):
    """One traced rule applied to one channel of a volume.

    A mean over the image becomes a mean over the volume. `shape` and `counted` are those of one
    frame, and `pixels` counts all the frames.

    Parameters
    ----------
    border, reach : int
        The numbers of pixels to leave out at each side, and of frames at each end.
    siblings : list of VolumeScan
        The scans, with this one among them, whose histograms are counted in the same pass.
    """

    def __init__(
        self, work: SharedWork, source: VolumeChannel, encoding: Encoding, normalise: str,
        border: int, reach: int, siblings: list["VolumeScan"],
    ) -> None:  # fmt: skip
        super().__init__(work, source.first, encoding, normalise, border=border)
        self.source, self.reach, self.siblings = source, reach, siblings
        self.pixels *= source.inner_count(reach)
        self._counts: dict[Grid, Array] = {}

    def counts(self, grid: Grid) -> Array:
        if grid not in self._counts:
            totals: dict[VolumeScan, Any] = dict.fromkeys(self.siblings, 0)
            for block in self._blocks():
                for scan in self.siblings:
                    parts = scan._parts(block, singly=grid != (1, 1))
                    totals[scan] += sum(part.counts(grid) for part in parts)
            for scan, total in totals.items():
                scan._counts[grid] = total
        return self._counts[grid].copy()

    def codes(self) -> Codes:
        """Return the code maps of the first frame that is counted."""
        return next(self._parts(next(self._blocks()), singly=True)).codes()

    def sampled(self) -> Iterator[Array]:
        return (values for part in self._all_parts() for values in part.sampled())

    def _blocks(self) -> Iterator[FrameBlock]:
        return self.source.blocks(self.reach, self.normalise)

    def _all_parts(self) -> Iterator["_BlockScan"]:
        return (part for block in self._blocks() for part in self._parts(block, singly=False))

    def _parts(self, block: FrameBlock, singly: bool) -> Iterator["_BlockScan"]:
        """Yield one scan of all a block's inner frames, or one for each frame if `singly`."""
        inner = len(block.frames) - 2 * self.reach
        step = 1 if singly or self.channel.size > LARGE_FRAME else inner
        return (_BlockScan(self, block, self.reach + k, step) for k in range(0, inner, step))

    def _sums(self, program: Program, numbers: Array) -> tuple[Array, int]:
        total = sum(part._sums(program, numbers)[0] for part in self._all_parts())
        return np.asarray(total), self.pixels

    def _key(self, program: Program, numbers: Array) -> tuple[Any, ...]:
        return (*super()._key(program, numbers), self.reach)

    def _levels(self) -> tuple[float, float]:
        return self.source.levels(self.normalise)

    def _mean_level(self, filters: Filters) -> float:
        return self.source.moments(filters, self.normalise)[0]

    def _band_mean(self, band: Band) -> float:
        raise MethodError("g.mean_between does not apply to volumes: it would sort every frame.")


class _BlockScan(Scan):
    """A volume's scan on some frames of a block, with the numbers of the whole volume."""

    def __init__(self, whole: VolumeScan, block: FrameBlock, first: int, count: int) -> None:
        self.whole, self.block, self.first, self.count = whole, block, first, count
        work, channel = SharedWork(whole.source.volume.first), self._filtered(())
        super().__init__(work, channel, whole.encoding, whole.normalise, border=whole.border)
        self.counted = whole.counted
        if count > 1:  # The rows between two frames are their borders, and are not counted.
            rows, columns = whole.shape
            counted = np.zeros((count, rows + 2 * whole.border, columns), bool)
            counted[:, :rows] = True if whole.counted is None else whole.counted
            self.counted = counted.reshape(-1, columns)[: self.shape[0]]

    def _numbers(self, program: Program) -> Array:
        return self.whole._numbers(program)

    def _filtered(self, filters: Filters) -> Channel:
        ahead = filters[-1].how if filters and filters[-1].kind == "frame" else 0
        return self.block.part(filters[:-1] if ahead else filters, self.first + ahead, self.count)
