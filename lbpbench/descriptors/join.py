"""Several descriptors side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, SerializeAsAny, model_validator

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.features import Block, Blocks, Features, State, Trait, select_prefix
from lbpbench.core.hashing import digest
from lbpbench.descriptors.base import CodeMap, Descriptor, check_length
from lbpbench.descriptors.capabilities import (
    CompositeDescriptor,
    combine_leaves,
    leaves_with_states,
)
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.shared import SharedWork


def offers_candidates(settings: Any) -> bool:
    """Say whether `choose` occurs anywhere in a component's settings."""
    if isinstance(settings, dict):
        return "choose" in settings or offers_candidates(list(settings.values()))
    return isinstance(settings, list | tuple) and any(map(offers_candidates, settings))


def by_unique_name(descriptors: Sequence[Descriptor]) -> dict[str, Descriptor]:
    """Return the descriptors by name. The second one of a name is numbered, as in `clbp 2`."""
    named: dict[str, Descriptor] = {}
    for descriptor in descriptors:
        number = 1 + sum(other.name == descriptor.name for other in named.values())
        named[descriptor.name if number == 1 else f"{descriptor.name} {number}"] = descriptor
    return named


def align_views(features: Features, has_views: bool, views: Array) -> Blocks:
    """Return a descriptor's blocks with the number of rows that `views` gives for each image.

    A descriptor without views describes the whole image. One with too few views repeats its last.
    """
    if not has_views:
        return {name: replace(block, per_image=True) for name, block in features.blocks.items()}
    images = np.repeat(np.arange(len(views)), views)
    view_numbers = np.arange(len(images)) - Features({}, views).starts[images]
    rows = features.starts[images] + np.minimum(view_numbers, features.views[images] - 1)
    return {name: b if b.per_image else b.take(rows) for name, b in features.blocks.items()}


def _build_members(given: Any) -> list[Descriptor]:
    if not isinstance(given, list | tuple) or len(given) < 2:
        raise ValueError("list two descriptors or more, as in [clbp, colour-histogram].")
    if offers_candidates(given):
        raise ValueError("list whole joins under choose, as in {choose: [{join: [a, b]}, ...]}.")
    members = list(map(Descriptor.build, given))
    if any(isinstance(member, CompositeDescriptor) for member in members):
        raise ValueError("list all the descriptors in one join.")
    return members


class Join(CompositeDescriptor):
    """The features of several descriptors, side by side.

    Each member's histograms or vectors are divided by their number, and multiplied by the member's
    weight.
    """

    join: Annotated[tuple[SerializeAsAny[Descriptor], ...], BeforeValidator(_build_members)] = (
        Field(
            max_length=16,
            description="The descriptors to combine, as in `[clbp, {name: lbp, radius: 2}]`.",
        )
    )
    weights: tuple[PositiveFloat, ...] | None = Field(
        None, description="A factor for each member's features. By default every factor is 1."
    )

    @cached_property
    def members(self) -> dict[str, Descriptor]:
        return by_unique_name(self.join)

    def describe(self, work: SharedWork, state: State) -> Blocks:
        each = [Features.of([m.describe(work, own)]) for m, own in leaves_with_states(self, state)]
        return combine_leaves(self, each).blocks

    def combine(self, features: Sequence[Features]) -> Features:
        check_length(sum(each.length for each in features))
        views = np.max([each.views for each in features], axis=0)
        blocks, cues_so_far = {}, set[str]()
        weights = self.weights or [1] * len(features)
        for (name, member), own, weight in zip(
            self.members.items(), features, weights, strict=True
        ):
            cues = {cue or name for cue in own.cues}
            keeps_cue_names = cues.isdisjoint(cues_so_far)
            cues_so_far |= cues
            histogram_count = sum(not block.role.weighting for block in own.blocks.values())
            aligned = align_views(own, member.has_views, views) if self.has_views else own.blocks
            for key, block in aligned.items():
                factor = 1 if block.role.weighting else weight / histogram_count
                role = block.role._replace(is_lead=block.role.cue == own.cues[0])
                weighted = replace(block, values=block.values * factor, role=role)
                blocks[f"{name}, {key}"] = as_member(weighted, name, keeps_cue_names)
        return Features(blocks, views)

    def assign_roles(self, features: Features) -> Features:
        """Return the features as they are, since `combine` has given the blocks their roles."""
        return features

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        for name, member in self.members.items():
            for each in member.code_maps(work, select_prefix(name, state)):
                yield each._replace(name=f"{name}, {each.name}")

    @property
    def learns(self) -> bool:
        return any(member.learns for member in self.join)

    @property
    def is_supervised(self) -> bool:
        return any(member.is_supervised for member in self.join)

    @property
    def takes_volumes(self) -> bool:
        return self.join[0].takes_volumes

    @property
    def has_views(self) -> bool:
        return any(member.has_views for member in self.join)

    @property
    def sampling_points(self) -> list[Offsets]:
        return list(dict.fromkeys(each for member in self.join for each in member.sampling_points))

    @property
    def ignored_traits(self) -> set[Trait]:
        return set(Trait).intersection(*(member.ignored_traits for member in self.join))

    def warm_up(self) -> None:
        for member in self.join:
            member.warm_up()

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(super().code_fingerprint, [member.fingerprint for member in self.join])

    @classmethod
    def resolve_paths(cls, given: dict[str, Any], folder: Path) -> dict[str, Any]:
        def resolve(member: Any) -> Any:
            if not isinstance(member, dict) or "name" not in member:
                return member
            return registry.find(cls.kind, member["name"]).load().resolve_paths(member, folder)

        is_listed = isinstance(given.get("join"), list)
        return given | {"join": list(map(resolve, given["join"]))} if is_listed else given

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.join):
            raise ValueError(f"weights: write {len(self.join)}, one for each member.")
        if len({member.takes_volumes for member in self.join}) > 1:
            raise ValueError("join: its members must all describe pictures, or all volumes.")
        check_same_weighting("join", self.join)
        return self


def check_same_weighting(key: str, descriptors: Sequence[Descriptor]) -> None:
    """Refuse descriptors whose directional vectors would have to be weighed in different ways."""
    rules = {tuple(getattr(each, name) for name in each.role_parameters) for each in descriptors}
    if len(rules - {()}) > 1:
        raise ValueError(f"{key}: its members must agree in align, c1 and c2.")


def as_member(block: Block, member: str, keeps_cue_name: bool = False) -> Block:
    """Put the member's name into a block's role. A member is one cue, unless it has its own."""
    cue, weighting = block.role.cue, block.role.weighting
    if not cue:
        cue = member
    elif not keeps_cue_name:
        cue = f"{member} {cue}"
    if weighting:
        weighting = weighting._replace(histogram=f"{member}, {weighting.histogram}")
    return replace(block, role=block.role._replace(cue=cue, weighting=weighting))
