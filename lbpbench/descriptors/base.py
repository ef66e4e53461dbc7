"""The base class of descriptors, which turn an image into features."""

from abc import abstractmethod
from collections.abc import Iterator, Set
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.features import Blocks, Features, Role, State, Trait
from lbpbench.core.hashing import digest
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError

MAX_LENGTH = 1 << 20


def check_length(length: int) -> None:
    """Refuse a feature vector that is longer than the stated limit."""
    if length > MAX_LENGTH:
        raise UserError(
            f"gives {length:,} features, and the limit is {MAX_LENGTH:,}. "
            "Use fewer points or regions, or a shorter mapping such as u2 or riu2."
        )


class CodeMap(NamedTuple):
    """The histogram bin of each pixel, for one code at one scale in one view."""

    view: int
    scale: int
    name: str
    bins: Array  # Each pixel's bin in its scale's histogram, or -1 if it is not counted.
    border: int  # The number of pixels that are left out on each side.

    def placed_in(self, work: SharedWork) -> Array:
        """Pad the map from the mask's bounding box to the whole image, unless it is reduced."""
        work = work.first_frame
        unreduced = tuple(side - 2 * self.border for side in work.image.shape)
        if work.whole.mask is None or self.bins.shape != unreduced:
            return self.bins
        padding = [
            (span.start, side - span.stop)
            for span, side in zip(work.whole.box, work.whole.shape, strict=True)
        ]
        return np.pad(self.bins, padding, constant_values=-1)


class Descriptor(Component):
    """A method that turns an image into named blocks of features.

    A subclass must write `describe`. A descriptor that learns from training images also sets
    `learns`, and writes `take_sample` and `learn_state`. The module `capabilities` has further base
    classes for the few descriptors that need batches, files or members.
    """

    kind = "descriptor"
    libraries = {"PIL.Image": "pillow"}
    role_parameters: ClassVar[tuple[str, ...]] = ()  # They change the roles, and not the values.

    @abstractmethod
    def describe(self, work: SharedWork, state: State) -> Blocks:
        """Compute the features of one image.

        Parameters
        ----------
        work : SharedWork
            The image, with the intermediate results that its descriptors share.
        state : State
            What `learn_state` returned. It is empty unless the descriptor `learns`.

        Returns
        -------
        dict of str to Block
            The parts of the feature vector, each with a row for every view of the image.
        """

    def assign_roles(self, features: Features) -> Features:
        """Return the features with the `Role` of each block filled in."""
        return features.with_roles(self._role_of)

    def _role_of(self, block: str) -> Role:
        return Role(sees_colour=Trait.COLOUR not in self.ignored_traits)

    def restricted_to(self, cues: Set[str]) -> "Descriptor":
        """Return a quicker descriptor that gives the same first cue and these cues, or this one."""
        return self

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        """Yield the per-pixel codes that the features count, if there are any."""
        return iter(())

    @property
    def learns(self) -> bool:
        """Whether the features depend on something that is learnt from training images."""
        return False

    @property
    def is_supervised(self) -> bool:
        """Whether the state may fit the training labels, so that no training image is new to it."""
        return False

    def take_sample(self, work: SharedWork) -> Blocks:
        """Return what `learn_state` needs from one training image."""
        raise NotImplementedError

    def learn_state(self, samples: Features, labels: Array) -> State:
        """Learn from the samples of the training images and from their class numbers."""
        raise NotImplementedError

    @property
    def takes_volumes(self) -> bool:
        """Whether the descriptor describes videos and stacks, instead of single pictures."""
        return False

    @property
    def has_views(self) -> bool:
        """Whether an image may give several rows of features."""
        return False

    @property
    def sampling_points(self) -> list[Offsets]:
        """The neighbourhood of each scale, if the descriptor has any."""
        return []

    @property
    def ignored_traits(self) -> set[Trait]:
        """The traits of an image, such as its colour, that cannot affect the features."""
        return {Trait.COLOUR}

    def warm_up(self) -> None:
        super().warm_up()
        kernels.start()

    @cached_property
    def features_fingerprint(self) -> str:
        """A digest that changes whenever the values of the features might change."""
        spec = {key: value for key, value in self.spec.items() if key not in self.role_parameters}
        return digest(spec, self.code_fingerprint)
