"""Completed patterns on a Gaussian pyramid. docs/recipe.md gives the reason for each part."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, State
from lbpbench.descriptors.base import CodeMap
from lbpbench.descriptors.lbp.neighbourhoods import circle
from lbpbench.descriptors.lbp.pattern import Pattern, block_name
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.rules.codes import joint, side_by_side
from lbpbench.descriptors.rules.functions import image_mean, mean
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.channel import Channel
from lbpbench.images.pyramid import ViewsParameter, pyramid
from lbpbench.images.resampling import resample

RADII = (1, 2, 3, 5)
BINS = 400  # at each radius
SHADING = 24  # the Gaussian's sigma, in pixels, for the local mean that a centre is compared with
SHARED_ABOVE = 100_000  # pixels; in a larger view, each turn of a circle takes every other row
MEAN_PIXELS = 40_000  # the mean magnitude is estimated from at most about this many pixels


class MultiviewPattern(Pattern):
    """Completed and ternary patterns at four radii, on each level of a Gaussian pyramid.

    Each level gives its own row of features, called a view, so that textures can be matched across
    scales.
    """

    not_parameters = ("neighbourhood", "mapping", "normalise")

    mapping: str = "riu2"
    views: ViewsParameter = 5

    @property
    def has_views(self) -> bool:
        return True

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        return [circle(16, radius).rounded for radius in RADII]

    def bits(self, g: Any, centre: Any) -> Any:
        """Code the even and the odd points as two *turns* of eight, which evens out rotations."""
        bright = centre >= g.filtered(shading, scale_free=True).centre
        codes = {}
        for number, turn in enumerate([g[0::2], g[1::2]] if len(g) == 16 else [g]):
            signs, sizes = turn >= centre, abs(turn - centre)
            large = sizes >= image_mean(mean(sizes))
            codes[f"completed {number}"] = joint(signs, large, bright)
            codes[f"ternary {number}"] = joint(large & signs, large & ~signs, bright)
        return side_by_side(**codes)

    def describe(self, work: SharedWork, state: State) -> Blocks:
        rows: dict[str, list[Block]] = {}
        for _, name, _, scans in self._views(work):
            counts = self._merged(np.hstack([scan.counts(self.regions) for scan in scans]))
            shares = self.apply_weights(counts / counts.sum()).astype(np.float32)
            rows.setdefault(name, []).append(Block.single(shares, counts.sum()))
        return {name: Block.concatenate(views) for name, views in rows.items()}

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        for view, name, scale, scans in self._views(work):
            maps = [(scan, bins) for scan in scans for bins in scan.codes().maps()]
            labels = product(("turn 1", "turn 2"), ("completed", "ternary"))
            for (scan, bins), label in zip(maps, labels, strict=True):
                every_row = np.full(scan.channel.inner_shape(RADII[scale]), -1, np.int32)
                every_row[scan.top :: scan.step] = np.where(bins >= BINS, bins - BINS, bins)
                whole_name = ", ".join([f"view {view + 1}", name, *label])
                yield CodeMap(view, scale, whole_name, every_row, RADII[scale])

    def _merged(self, counts: Array) -> Array:
        """Add up the histograms of the two turns."""
        return np.asarray(counts[:, :BINS] + counts[:, BINS:])

    def _pyramid(self, work: SharedWork, channel: Channel) -> Iterable[Channel]:
        return pyramid(channel, self.views, max(RADII), max(self.regions))

    def _views(self, work: SharedWork) -> Iterator[tuple[int, str, int, list[Scan]]]:
        """Yield the view's number, the block's name and scale, and the scans, for every block."""
        for colour, channel in work.channels(self.channels).items():
            for number, view in enumerate(self._pyramid(work, channel)):
                for scale, offsets in enumerate(self.sampling_points):
                    turns = (
                        [offsets] if view.size <= SHARED_ABOVE else [offsets[0::2], offsets[1::2]]
                    )
                    step = len(turns) * self._thinning(view)
                    scans = [
                        self._scan(work, view, turn, top, step) for top, turn in enumerate(turns)
                    ]
                    yield number, block_name(colour, scale), scale, scans

    def _thinning(self, view: Channel) -> int:
        """Return the distance between the rows of the view that are counted."""
        return 1

    def _scan(self, work: SharedWork, view: Channel, offsets: Offsets, top: int, step: int) -> Scan:
        encoding = self.encoding(offsets)
        rows, columns = view.inner_shape(encoding.border)
        pixels = len(range(top, rows, step)) * columns
        mean_step = 1 + pixels // MEAN_PIXELS if view.mask is None and step <= 2 else 1
        return Scan(work, view, encoding, self.normalise, top, step, mean_step)


def shading(image: Array) -> Array:
    """Return the local mean around each pixel. Uneven light changes it together with the pixel."""
    rows, columns = image.shape
    coarse = -(-rows // 8), -(-columns // 8)
    return resample(resample(resample(image, coarse, 4), coarse, SHADING / 8), (rows, columns), 0.6)
