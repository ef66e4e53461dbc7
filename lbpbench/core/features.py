"""The features that descriptors produce and that learners consume."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.batches import batches_of
from lbpbench.errors import UserError

if TYPE_CHECKING:
    from lbpbench.images.window_pooling import LocalFeatures

UNEQUAL_LENGTHS = "A descriptor must give vectors of one length, whatever the image."

VALUES_PER_BATCH = 1 << 22

ASSUMED_PIXELS = 100_000
"""A plain vector does not say how many pixels it counted, so `g-test` assumes this many."""

State = dict[str, Array]
"""What a descriptor or a learner learnt from training images, as named arrays."""


class DirectionalWeighting(NamedTuple):
    """How a directional vector weighs a histogram distance (Guo et al., ICIP 2010).

    Two vectors at the distance d multiply the histogram distance by 1 + c1 - c1 exp(-d / c2).
    """

    histogram: str  # The name of the block whose distance is weighed.
    c1: float = 1.0
    c2: float = 1.0
    best_rotation: bool = False


class Role(NamedTuple):
    """What a learner must know about a block in order to use it."""

    cue: str = ""  # The blocks of one cue share one weight in `weighed-cues`.
    is_direct: bool = False  # The block is not a histogram, but detects one thing, such as a hole.
    is_lead: bool = False  # The block belongs to the first cue of a joined descriptor.
    is_signed: bool = False  # The values may be negative.
    sees_colour: bool = False
    weighting: DirectionalWeighting | None = None  # Only a directional vector has one.


@dataclass(frozen=True)
class Block:
    """One part of the features, such as the histogram of one scale.

    Attributes
    ----------
    values : ndarray of shape (rows, bins)
        A row for each view. For a learner that `reads_from_disk`, this may be a `ShardRows`.
    pixels : ndarray of shape (rows,)
        The number of pixels over which each row was counted.
    role : Role
        How a learner should treat the block.
    per_image : bool
        Whether the block has one row for each image, instead of one for each view.
    """

    values: Array
    pixels: Array
    role: Role = Role()
    per_image: bool = False

    @classmethod
    def single(cls, values: Array, pixels: float) -> "Block":
        """Return a block whose only row is this vector."""
        return cls(values[None], np.array([float(pixels)]))

    @classmethod
    def concatenate(cls, blocks: Sequence["Block"]) -> "Block":
        """Stack the rows of blocks that have the same width."""
        if len({block.values.shape[1] for block in blocks}) > 1:
            raise UserError(UNEQUAL_LENGTHS)
        values = np.concatenate([block.values for block in blocks])
        pixels = np.concatenate([block.pixels for block in blocks])
        return replace(blocks[0], values=values, pixels=pixels)

    @property
    def has_negatives(self) -> bool:
        """Whether any value is negative. Values on disk are read a batch at a time."""
        step = max(VALUES_PER_BATCH // max(self.values.shape[1], 1), 1)
        batches = batches_of(self.values, step)
        return any(np.min(np.asarray(batch), initial=0) < 0 for batch in batches)

    def take(self, rows: Array) -> "Block":
        """Return a block of the selected rows."""
        return replace(self, values=self.values[rows], pixels=self.pixels[rows])


Blocks = dict[str, Block]


class Trait(IntEnum):
    """A fact about an image that is recorded beside its features."""

    COLOUR = 0
    TRANSPARENCY = 1
    IGNORED_REGIONS = 2
    FLAT_INTERIOR = 3


class Appearance(NamedTuple):
    """What is known about some images beside their features."""

    traits: Array  # Shape (images, len(Trait)).
    exposures: Array | None = None  # Shape (images, 4), as `images.exposure.exposure` gives them.

    def has(self, trait: Trait) -> Array:
        """Return whether each image has the trait."""
        return self.traits[:, trait]

    def take(self, images: Array) -> "Appearance":
        """Return the appearance of the selected images."""
        return Appearance._make(None if rows is None else rows[images] for rows in self)

    @classmethod
    def concatenate(cls, parts: Sequence["Appearance"]) -> "Appearance":
        """Stack the appearances of several sets of images."""
        fields = zip(*parts, strict=True)
        return cls._make(None if rows[0] is None else np.concatenate(rows) for rows in fields)


@dataclass(frozen=True)
class Features:
    """The named blocks that describe some images.

    An image has one row for each of its views, and those rows are adjacent.

    Attributes
    ----------
    blocks : dict of str to Block
        The parts of the feature vector, in order.
    views : ndarray of shape (images,)
        The number of rows that each image has.
    appearance : Appearance or None
        Further facts about each image, which novelty detection needs.
    local : sequence of (str, callable)
        For a learner that `reads_windows`, there are no blocks. Each image instead has its name,
        and a function that opens the image and returns its `LocalFeatures`.

    Examples
    --------
    >>> first = {"histogram": Block(np.array([[1.0, 0.0], [0.5, 0.5]]), np.array([64, 32]))}
    >>> second = {"histogram": Block.single(np.array([0.0, 1.0]), 64)}
    >>> features = Features.of([first, second])
    >>> features.views
    array([2, 1])
    >>> features.mean_over_views(features.matrix())
    array([[0.75, 0.25],
           [0.  , 1.  ]])
    """

    blocks: Blocks
    views: Array
    appearance: Appearance | None = None
    local: Sequence[tuple[str, Callable[[], "LocalFeatures"]]] = ()

    @classmethod
    def of(cls, images: Sequence[Blocks]) -> "Features":
        """Gather the blocks of single images."""
        views = np.array([max(len(block.values) for block in blocks.values()) for blocks in images])
        names = images[0]
        return cls({n: Block.concatenate([blocks[n] for blocks in images]) for n in names}, views)

    @classmethod
    def concatenate(cls, parts: Sequence["Features"]) -> "Features":
        """Stack the features of several sets of images."""
        blocks = {n: Block.concatenate([part.blocks[n] for part in parts]) for n in parts[0].blocks}
        appearances = [part.appearance for part in parts if part.appearance]
        appearance = Appearance.concatenate(appearances) if appearances else None
        return cls(blocks, np.concatenate([part.views for part in parts]), appearance)

    @cached_property
    def starts(self) -> Array:
        """The first row of each image."""
        return np.cumsum(self.views) - self.views

    @property
    def length(self) -> int:
        """The number of features that describe one view."""
        return sum(block.values.shape[1] for block in self.blocks.values())

    @property
    def cues(self) -> list[str]:
        """The names of the cues, in order. Blocks that name no cue form one cue together."""
        return list(dict.fromkeys(block.role.cue for block in self.blocks.values()))

    def of_cue(self, cue: str) -> "Features":
        """Return only the blocks of one cue."""
        return replace(self, blocks={n: b for n, b in self.blocks.items() if b.role.cue == cue})

    def with_roles(self, role_of: Callable[[str], Role]) -> "Features":
        """Give each block the role that `role_of` returns for the block's name."""
        return replace(
            self, blocks={n: replace(b, role=role_of(n)) for n, b in self.blocks.items()}
        )

    def by_view(self) -> Blocks:
        """Return the blocks, with each per-image row repeated for every view of its image."""
        images = np.repeat(np.arange(len(self.views)), self.views)
        return {
            name: replace(block.take(images), per_image=False) if block.per_image else block
            for name, block in self.blocks.items()
        }

    def matrix(self) -> Array:
        """Return the blocks side by side, in an array of shape (rows, length)."""
        return np.hstack([block.values for block in self.by_view().values()], dtype=float)

    def rows(self, images: Array) -> Array:
        """Return the numbers of the rows that belong to the selected images."""
        views = self.views[images]
        offsets = self.starts[images] - (np.cumsum(views) - views)
        return np.repeat(offsets, views) + np.arange(views.sum())

    def take(self, images: Array) -> "Features":
        """Return the features of the selected images, with all their views."""
        rows = self.rows(images)
        blocks = {n: b.take(images if b.per_image else rows) for n, b in self.blocks.items()}
        local = [self.local[k] for k in images] if self.local else ()
        appearance = self.appearance and self.appearance.take(images)
        return Features(blocks, self.views[images], appearance, local)

    def batches(self, rows: int) -> list[Array]:
        """Divide the images into batches of at most `rows` rows, but at least one image."""
        return batches_of(np.arange(len(self.views)), max(rows // int(self.views.max()), 1))

    def in_memory(self) -> "Features":
        """Return the features with any values that were on disk read into arrays."""
        blocks = {name: replace(b, values=np.asarray(b.values)) for name, b in self.blocks.items()}
        return replace(self, blocks=blocks)

    def mean_over_views(self, rows: Array) -> Array:
        """Average an array that has a row for each view into one with a row for each image."""
        return np.add.reduceat(rows, self.starts) / self.views[:, None]


def with_prefix(prefix: str, state: State) -> State:
    """Put a prefix before the name of each array, so that several states can be merged."""
    return {f"{prefix}: {name}": array for name, array in state.items()}


def select_prefix(prefix: str, state: State) -> State:
    """Return the arrays that `with_prefix` gave this prefix, under their original names."""
    names = (name for name in state if name.startswith(f"{prefix}: "))
    return {name.removeprefix(f"{prefix}: "): state[name] for name in names}
