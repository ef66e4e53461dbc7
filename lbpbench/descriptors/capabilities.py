"""Base classes for the optional abilities of descriptors, and the functions that use them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from lbpbench.core.dataset import Sample
from lbpbench.core.features import (
    Block,
    Blocks,
    Features,
    Role,
    State,
    Trait,
    select_prefix,
    with_prefix,
)
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import MethodError, UserError
from lbpbench.images.cleaning import Cleaned
from lbpbench.images.window_pooling import LARGEST_CELL, JoinedFeatures, LocalFeatures


class BatchDescriptor(Descriptor):
    """A descriptor that is quicker on several images at once, such as a neural network."""

    batch_size: ClassVar[int]

    @abstractmethod
    def preprocess(self, work: SharedWork) -> Any:
        """Reduce one image to the input that `describe_batch` needs."""

    @abstractmethod
    def describe_batch(self, inputs: list[Any]) -> list[Blocks]:
        """Return the features of each preprocessed image."""

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return self.describe_batch([self.preprocess(work)])[0]


class LocalDescriptor(Descriptor):
    """A descriptor with window pooling, which also gives features at every place in an image."""

    @abstractmethod
    def local_features(self, work: SharedWork, state: State) -> LocalFeatures:
        """Return the object that computes the features of any box of `work.image`."""

    def check_windows(self) -> None:
        """Raise a `UserError` if these parameters have no meaning in windows."""


class CellDescriptor(LocalDescriptor):
    """A descriptor that is made for windows. For a whole image it gives the mean over the cells."""

    def describe(self, work: SharedWork, state: State) -> Blocks:
        features = self.local_features(work, state)
        sums, pixels = np.zeros(features.length), 0.0
        for part in features.parts(0, LARGEST_CELL // 2):
            grid = part.grid()
            sums += np.tensordot(grid.weights(part.cell).astype(float), grid.cells, 2)
            pixels += float(grid.weights(part.cell).sum())
        return {"cells": Block.single(sums / pixels, pixels)}

    def _role_of(self, block: str) -> Role:
        return super()._role_of(block)._replace(is_signed=True)


class FileBackedDescriptor(Descriptor):
    """A descriptor whose features depend on files other than the image."""

    @property
    @abstractmethod
    def file_digests(self) -> dict[str, str]:
        """The digest of each file, under the name that a message should use for the file."""

    def fetch_files(self, may_download: Callable[[str], bool]) -> None:
        """Download any missing file, if `may_download` agrees to the question that it is given."""


class PrecomputedDescriptor(FileBackedDescriptor):
    """Features that another tool computed. They are looked up by name, and need no image."""

    @abstractmethod
    def look_up(
        self, samples: Sequence[Sample], tell: Callable[[str], None] | None = None
    ) -> Features:
        """Return the features of a dataset's samples. Pass any remark for the user to `tell`."""

    def describe(self, work: SharedWork, state: State) -> Blocks:
        raise MethodError(f"{self.name} cannot describe an image: it only looks up a dataset's.")


class CleaningDescriptor(Descriptor):
    """A descriptor that leaves out what is not texture, such as a frame."""

    @abstractmethod
    def clean(self, work: SharedWork) -> Cleaned:
        """Return the image as the descriptor sees it, with what was found in it."""

    @property
    @abstractmethod
    def ignores_flat_interior(self) -> bool:
        """Whether the user asked to leave out the flat areas inside an image too."""


class CompositeDescriptor(Descriptor):
    """A descriptor whose members are computed and cached separately, and then combined."""

    @property
    @abstractmethod
    def members(self) -> dict[str, Descriptor]:
        """The members, each under a name of its own."""

    @abstractmethod
    def combine(self, features: Sequence[Features]) -> Features:
        """Combine the members' features, which already have their roles."""


def leaves(descriptor: Descriptor) -> list[Descriptor]:
    """Return the members of a composite descriptor, or else the descriptor alone."""
    if isinstance(descriptor, CompositeDescriptor):
        return list(descriptor.members.values())
    return [descriptor]


def leaves_with_states(descriptor: Descriptor, state: State) -> list[tuple[Descriptor, State]]:
    """Pair each of the descriptor's `leaves` with its own part of the state."""
    if isinstance(descriptor, CompositeDescriptor):
        return [(each, select_prefix(name, state)) for name, each in descriptor.members.items()]
    return [(descriptor, state)]


def combine_leaves(descriptor: Descriptor, features: Sequence[Features]) -> Features:
    """Return a descriptor's features, with their roles, from the plain features of its leaves."""
    pairs = zip(leaves(descriptor), features, strict=True)
    with_roles = [leaf.assign_roles(own) for leaf, own in pairs]
    if isinstance(descriptor, CompositeDescriptor):
        return descriptor.combine(with_roles)
    return with_roles[0]


def gather_state(descriptor: Descriptor, learn: Callable[[Descriptor], State]) -> State:
    """Return a descriptor's state, by calling `learn` on each of its leaves that learns."""
    if not isinstance(descriptor, CompositeDescriptor):
        return learn(descriptor) if descriptor.learns else {}
    state = State()
    for name, member in descriptor.members.items():
        state |= with_prefix(name, gather_state(member, learn))
    return state


def fetch_files(descriptor: Descriptor, may_download: Callable[[str], bool]) -> None:
    """Download any file that a descriptor or one of its members lacks, if the user agrees."""
    for leaf in leaves(descriptor):
        if isinstance(leaf, FileBackedDescriptor):
            leaf.fetch_files(may_download)


def precomputed_leaves(descriptor: Descriptor) -> list[PrecomputedDescriptor]:
    """Return those of a descriptor's leaves that read their features from a file."""
    return [leaf for leaf in leaves(descriptor) if isinstance(leaf, PrecomputedDescriptor)]


def clean(descriptor: Descriptor, work: SharedWork) -> Cleaned:
    """Return the image as a descriptor sees it, or as the member that finds most in it does."""
    found = (
        leaf.clean(work) for leaf in leaves(descriptor) if isinstance(leaf, CleaningDescriptor)
    )
    return max(
        found,
        key=lambda cleaned: (cleaned.has_flat_interior, cleaned.has_ignored_regions),
        default=Cleaned(work.first_frame.whole),
    )


def ignores_flat_interior(descriptor: Descriptor) -> bool:
    """Say whether the user asked any leaf to leave out the flat areas inside an image."""
    cleaning = (leaf for leaf in leaves(descriptor) if isinstance(leaf, CleaningDescriptor))
    return any(leaf.ignores_flat_interior for leaf in cleaning)


def image_traits(descriptor: Descriptor, work: SharedWork) -> list[bool]:
    """Return whether the image has each `Trait`, as this descriptor sees the image."""
    cleaned = clean(descriptor, work)
    traits = {
        Trait.COLOUR: work.once(Trait.COLOUR, lambda: work.given.is_colour),
        Trait.TRANSPARENCY: work.given.only_transparent,
        Trait.IGNORED_REGIONS: cleaned.has_ignored_regions,
        Trait.FLAT_INTERIOR: cleaned.has_flat_interior,
    }
    return [traits[trait] for trait in Trait]


def check_local(descriptor: Descriptor) -> None:
    """Refuse a descriptor that cannot give features for windows."""
    for leaf in leaves(descriptor):
        if leaf.takes_volumes or not isinstance(leaf, LocalDescriptor):
            raise UserError(
                f"descriptor: {leaf.name} describes only whole images or videos, and this task "
                "needs windows. Use the default, an LBP variant such as clbp, or network."
            )
        if leaf.is_supervised:
            raise UserError(f"descriptor: {leaf.name} learns from a class for each whole image.")
        leaf.check_windows()


def local_features(descriptor: Descriptor, work: SharedWork, state: State) -> LocalFeatures:
    """Return an image's features at every place, for a descriptor that `check_local` accepts."""
    found = []
    for leaf, own in leaves_with_states(descriptor, state):
        assert isinstance(leaf, LocalDescriptor)
        found.append(leaf.local_features(work, own))
    features = JoinedFeatures(found) if found[1:] else found[0]
    features.describe_other = lambda image: local_features(descriptor, SharedWork(image), state)
    return features
