"""The small descriptors from which the default recipe is built. docs/recipe.md explains them."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, Features, Role, State, Trait
from lbpbench.descriptors import tones
from lbpbench.descriptors.base import CodeMap, Descriptor
from lbpbench.descriptors.lbp.encoding import Encoding
from lbpbench.descriptors.lbp.mappings import Mapping
from lbpbench.descriptors.lbp.multiview import BINS, RADII, MultiviewPattern, shading
from lbpbench.descriptors.lbp.neighbourhoods import circle
from lbpbench.descriptors.lbp.pattern import block_name
from lbpbench.descriptors.lbp.scan import Scan
from lbpbench.descriptors.levels import pixel_count
from lbpbench.descriptors.local_extremes import peak_ratios
from lbpbench.descriptors.rules.codes import binned, joint, mapped, side_by_side, weighted
from lbpbench.descriptors.rules.functions import image_mean, maximum, mean
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.channel import Channel
from lbpbench.images.cleaning import cleaned
from lbpbench.images.colour import CHANNELS
from lbpbench.images.image import Image
from lbpbench.images.pyramid import ViewsParameter, pyramid

TEXTURE_PIXELS, OTHER_PIXELS = 75_000, 41_000
"""The size of a view above which rows are skipped, for the texture cue and for the others."""

CONTRAST_CUTS = 2.0 ** np.arange(-7.5, 0, 0.6)  # As shares of the local brightness.
LAYOUT_GRIDS = {1: (4, 4), 3: (6, 3)}  # The regions at each radius.
LAYOUT_PIXELS = 30_000  # The layout is taken from the first reduced view below this size.
DEFECT_PIXELS = 200_000  # Defects are sought in the first view below this size.
USUAL_PEAK = 1.2  # Flawless surfaces reach this logarithm of the ratio of a peak to its mean.


def side_for_regions(regions: int) -> int:
    """Return the side of the smallest view that has room for a border and this many regions."""
    return 2 * max(RADII) + regions


class Cue(Descriptor):
    """One of the recipe's own descriptors. `weighed-cues` knows it by the name in `cue`."""

    cue: ClassVar[str]

    @property
    def block_names(self) -> list[str]:
        """The names of the blocks that `describe` returns."""
        return [self.cue]

    @property
    def pyramid_settings(self) -> tuple[int, int]:
        """The largest number of views, and the number of regions that must fit along a side."""
        return 1, 1

    def _role_of(self, block: str) -> Role:
        return super()._role_of(block)._replace(cue=self.cue)


class TextureCue(Cue, MultiviewPattern):
    """The default recipe's texture cue: `multiview-clbp`, starting at the full resolution.

    In a large pyramid level, only some of the rows are counted.
    """

    not_parameters = MultiviewPattern.not_parameters
    cue = "texture"

    def describe(self, work: SharedWork, state: State) -> Blocks:
        settings = TextureCue, self.views, self.regions, self.weights, self.channels
        return work.once(settings, lambda: MultiviewPattern.describe(self, work, state))

    @property
    def block_names(self) -> list[str]:
        return [block_name(name, k) for name in CHANNELS[self.channels] for k in range(len(RADII))]

    @property
    def pyramid_settings(self) -> tuple[int, int]:
        return self.views, max(self.regions)

    def _pyramid(self, work: SharedWork, channel: Channel) -> Iterable[Channel]:
        return _shared_pyramid(work, channel, *self.pyramid_settings)

    def _thinning(self, view: Channel) -> int:
        return _row_step(view, TEXTURE_PIXELS)


class GrainCue(TextureCue):
    """The default recipe's grain cue, which depends on the size of the texture.

    It puts the texture cue's histograms of the first and the third pyramid level side by side.
    """

    cue = "grain"

    def describe(self, work: SharedWork, state: State) -> Blocks:
        rows = Features.of([super().describe(work, state)]).matrix()
        completed = rows[[0, min(2, len(rows) - 1)]].reshape(2, -1, BINS)[:, :, : BINS // 2]
        without_centre_bit = completed.reshape(-1, 2).sum(axis=1)
        return {self.cue: _single_row(without_centre_bit, work)}

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        """Yield nothing, since the codes are those of the texture cue."""
        return iter(())

    @property
    def has_views(self) -> bool:
        return False

    @property
    def block_names(self) -> list[str]:
        return [self.cue]


class _PyramidCue(Cue):
    """A cue of one block, which is computed from the views of the grey image."""

    views: ViewsParameter = 5
    min_side: int = Field(
        side_for_regions(1),
        ge=side_for_regions(1),
        description="The shortest side that a pyramid level may have, in pixels.",
    )

    @abstractmethod
    def _block(self, work: SharedWork, views: list[Channel]) -> Block: ...

    @property
    def pyramid_settings(self) -> tuple[int, int]:
        return self.views, self.min_side - side_for_regions(0)

    def describe(self, work: SharedWork, state: State) -> Blocks:
        views = _shared_pyramid(work, work.grey, *self.pyramid_settings)
        return {self.cue: self._block(work, views)}


class _LocalCue(_PyramidCue):
    """A cue that counts codes at radii 1 and 3 in every view. All such cues share one scan."""

    histograms: ClassVar[tuple[str, ...]]  # The names that `_local_codes` gives to its codes.

    @property
    def has_views(self) -> bool:
        return True

    def _block(self, work: SharedWork, views: list[Channel]) -> Block:
        rows = []
        for view in views:
            by_radius = (_local_histograms(work, view, radius) for radius in (1, 3))
            rows.append(np.concatenate([h[name] for h in by_radius for name in self.histograms]))
        return Block(np.array(rows, np.float32), np.array(list(map(pixel_count, views)), float))


class DirectionCue(_LocalCue):
    """The default recipe's direction cue, which changes when the image is rotated.

    It counts uniform (`u2`) codes of the signs and of the magnitudes of local differences.
    """

    cue, histograms = "direction", ("signs", "magnitudes")


class ContrastCue(_LocalCue):
    """The default recipe's contrast cue: LBP codes jointly with the local contrast.

    The contrast is the mean absolute difference from the centre, divided by the local brightness.
    """

    cue, histograms = "contrast", ("contrast",)


class SpotsCue(_LocalCue):
    """The default recipe's spots cue, in which a small spot outweighs an even surface.

    Each pixel's pattern is weighted by the sixth power of the difference between the pixel and the
    mean of its neighbours.
    """

    cue, histograms = "spots", ("spots",)


class LayoutCue(_PyramidCue):
    """The default recipe's layout cue, which shows where each texture lies.

    It counts uniform (`u2`) codes in a grid of regions of a reduced image.
    """

    cue = "layout"

    def _block(self, work: SharedWork, views: list[Channel]) -> Block:
        view = next((view for view in views[1:] if view.size < LAYOUT_PIXELS), views[-1])
        parts = []
        for radius, grid in LAYOUT_GRIDS.items():
            scan = _scan(work, view, _uniform_signs, radius)
            fits = min(stop - start for start, stop in scan.codes().box) >= max(grid)
            counts = scan.counts(grid) if fits else scan.counts((1, 1)).repeat(grid[0] * grid[1], 0)
            parts.append(_shares(counts.ravel()))
        return _single_row(np.concatenate(parts), work)


class ToneCue(_PyramidCue):
    """The default recipe's tone cue: a histogram of grey levels relative to their mean.

    A change of exposure does not affect it.
    """

    cue = "tone"

    def _block(self, work: SharedWork, views: list[Channel]) -> Block:
        view = _half_size(views)
        both = work.once((ToneCue, view), lambda: tones.brightness(view, work.image.white))
        return _single_row(both[self.cue], work)


class BrightnessCue(ToneCue):
    """The default recipe's brightness cue: a histogram of grey levels relative to white."""

    cue = "brightness"


class ColourCue(_PyramidCue):
    """The default recipe's colour cue: a joint histogram of two colour ratios.

    The ratios are those of red to green and of blue to both, on a logarithmic scale.
    """

    cue = "colour"

    @property
    def ignored_traits(self) -> set[Trait]:
        return set()

    def _block(self, work: SharedWork, views: list[Channel]) -> Block:
        return _single_row(tones.chromaticity(work.image, _half_size(views)), work)


class DefectsCue(_PyramidCue):
    """The default recipe's defects cue: how far the strongest line, edge or spot stands out.

    Each filter of `local-extremes` is compared, in its strongest cell, with its mean over the
    image. The cells near the image's edges are left out.
    """

    cue = "defects"

    def _block(self, work: SharedWork, views: list[Channel]) -> Block:
        view = next((view for view in views if view.size < DEFECT_PIXELS), views[-1])
        ratios = peak_ratios(Image(view.array * view.range + view.middle, view.mask))
        return _single_row(np.append((np.log(ratios) - USUAL_PEAK).clip(0), 0.1), work)

    def _role_of(self, block: str) -> Role:
        return Role(cue=self.cue, is_direct=True, is_signed=True)


class HolesCue(Cue):
    """The default recipe's holes cue: whether a flat area, such as a hole, lies in the image."""

    cue = "holes"

    def describe(self, work: SharedWork, state: State) -> Blocks:
        found = cleaned(work.whole, work.grey)
        return self.describe_finding(work, found.has_flat_interior)

    def describe_finding(self, work: SharedWork, has_hole: bool) -> Blocks:
        """Return the features of an image that has already been searched for flat areas."""
        return {self.cue: _single_row(np.array([not has_hole, has_hole]), work)}

    def _role_of(self, block: str) -> Role:
        return Role(cue=self.cue, is_direct=True)


def _local_codes(g: Any, centre: Any) -> Any:
    """Return the codes of the direction, contrast and spots cues."""
    signs, sizes = g >= centre, abs(g - centre)
    light = maximum(g.filtered(shading, scale_free=True).centre, 1e-9)
    wide = g.scaled(5 / 3)
    spot = (centre - mean(wide)) ** 2
    shape = joint(wide >= centre, abs(wide - centre) >= mean(abs(wide - centre)))
    return side_by_side(
        signs=mapped(signs, "u2"),
        magnitudes=mapped(sizes >= image_mean(mean(sizes)), "u2"),
        contrast=joint(signs, binned(mean(sizes) / light, CONTRAST_CUTS)),
        spots=weighted(shape, (spot / maximum(image_mean(spot), 1e-30)) ** 3),
    )


def _uniform_signs(g: Any, centre: Any) -> Any:
    return mapped(g >= centre, "u2")


def _local_histograms(work: SharedWork, view: Channel, radius: int) -> dict[str, Array]:
    def count() -> dict[str, Array]:
        scan = _scan(work, view, _local_codes, radius)
        histograms = scan.encoding.histograms
        edges = np.cumsum([histogram.size for histogram in histograms])[:-1]
        counts = np.split(scan.counts((1, 1))[0], edges)
        return {each.name: _shares(part) for each, part in zip(histograms, counts, strict=True)}

    return work.once((_local_codes, view, radius), count)


def _shared_pyramid(work: SharedWork, channel: Channel, views: int, regions: int) -> list[Channel]:
    settings = views, max(RADII), regions
    return work.once((channel, *settings), lambda: list(pyramid(channel, *settings, finest=True)))


def _half_size(views: list[Channel]) -> Channel:
    return views[min(2, len(views) - 1)]


def _single_row(values: Array, work: SharedWork) -> Block:
    grey = work.grey
    pixels = work.once((pixel_count, grey), lambda: pixel_count(grey))
    return Block.single(np.asarray(values, np.float32), pixels)


def _scan(work: SharedWork, view: Channel, rule: Any, radius: int) -> Scan:
    return Scan(work, view, _encoding(rule, radius), "none", step=_row_step(view, OTHER_PIXELS))


def _row_step(view: Channel, enough_pixels: int) -> int:
    """Return the distance between the rows to count, which is 1, 2, 3 or 7.

    A round number such as 4 or 8 would keep meeting the same rows of a periodic pattern.
    """
    least = view.size // enough_pixels + 1 if view.mask is None else 1
    return least if least <= 3 else 7


@cache
def _encoding(rule: Any, radius: int) -> Encoding:
    encoding = Encoding(circle(8, radius).rounded, lambda name: Mapping.build(name or "riu2"))
    encoding.keep_codes(rule(encoding.g, encoding.g.centre))
    return encoding


def _shares(counts: Array) -> Array:
    return np.asarray(counts / (counts.sum() or 1))
