"""The default descriptor, which cleans an image and describes it by a list of cues."""

from collections.abc import Iterator, Set
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from lbpbench.core import registry
from lbpbench.core.features import Blocks, Features, State, Trait
from lbpbench.core.hashing import digest
from lbpbench.descriptors.base import CodeMap, Descriptor, check_length
from lbpbench.descriptors.capabilities import (
    CleaningDescriptor,
    CompositeDescriptor,
    FileBackedDescriptor,
)
from lbpbench.descriptors.cues import Cue, HolesCue, side_for_regions
from lbpbench.descriptors.join import (
    align_views,
    as_member,
    by_unique_name,
    check_same_weighting,
    offers_candidates,
)
from lbpbench.descriptors.offsets import Offsets
from lbpbench.descriptors.regions import HistogramDescriptor
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import UserError
from lbpbench.images.channel import Channel
from lbpbench.images.cleaning import Cleaned, cleaned
from lbpbench.images.colour import SpaceParameter
from lbpbench.images.flat_regions import IgnoreFlat
from lbpbench.images.pyramid import ViewsParameter

DEFAULT_CUES = (
    "cue-texture", "cue-direction", "cue-contrast", "cue-spots", "cue-grain",
    "cue-layout", "cue-tone", "cue-brightness", "cue-colour", "cue-defects", "cue-holes",
)  # fmt: skip

SHARED_PARAMETERS = ("views", "regions", "weights", "channels")
"""The recipe passes these on to each of its own cues that has them and does not set them."""


def _build_cues(given: Any) -> list[Descriptor]:
    cues = list(map(Descriptor.build, given))
    for cue in cues:
        if cue.takes_volumes:
            raise ValueError(f"{cue.name} describes volumes, and the recipe single pictures.")
        if cue.learns or isinstance(cue, CompositeDescriptor | FileBackedDescriptor | TextureCues):
            raise ValueError(
                f"{cue.name} cannot be a cue. Put it beside the recipe instead, as in "
                f"descriptor: {{join: [texture-cues, {cue.name}]}}."
            )
    return cues


class TextureCues(CleaningDescriptor, HistogramDescriptor):
    """The default descriptor: texture, colour, brightness and other cues, computed together.

    Frames, bars and other flat areas at the image's edges are left out first. The classifier
    `weighed-cues` learns how much each cue counts.
    """

    not_parameters = ("normalise",)

    cues: Annotated[tuple[SerializeAsAny[Descriptor], ...], BeforeValidator(_build_cues)] = Field(
        DEFAULT_CUES,  # type: ignore[arg-type]
        min_length=1,
        max_length=32,
        description="The descriptors to compute. The first one decides when validation cannot "
        "tell which is best.",
    )
    views: ViewsParameter = 5
    channels: SpaceParameter = Field(
        "grey", description="The colour space of the texture histograms. Each channel gets its own."
    )
    ignore_flat: IgnoreFlat = Field(
        "edges",
        description="The flat areas to leave out. `edges` leaves out frames, bars, corner "
        "stamps and plain surrounds, `all` leaves out stickers and holes too, and "
        "`none` keeps everything.",
    )
    revision: int = Field(
        2,
        ge=1,
        le=2,
        description="The version of the method. Revision 1 is that of release 0.2.0, which "
        "misses mid-grey bars.",
    )

    def describe(self, work: SharedWork, state: State) -> Blocks:
        has_hole = self.clean(work).has_flat_interior and not self.ignores_flat_interior
        work = self._clean_work(work)
        by_cue = {}
        for name, cue in self._named_cues.items():
            if isinstance(cue, HolesCue):
                by_cue[name] = Features.of([cue.describe_finding(work, has_hole)])
            else:
                by_cue[name] = Features.of([cue.describe(work, {})])
        check_length(sum(features.length for features in by_cue.values()))
        views = np.max([features.views for features in by_cue.values()], axis=0)
        combined = Blocks()
        for name, cue in self._named_cues.items():
            aligned = align_views(by_cue[name], cue.has_views, views)
            combined |= {_block_name(name, key): block for key, block in aligned.items()}
        return combined

    def assign_roles(self, features: Features) -> Features:
        blocks = {}
        for name, cue in self._named_cues.items():
            own = {
                key: features.blocks[_block_name(name, key)] for key in _keys(name, cue, features)
            }
            for key, block in cue.assign_roles(Features(own, features.views)).blocks.items():
                is_built_in = name in DEFAULT_CUES
                blocks[_block_name(name, key)] = block if is_built_in else as_member(block, name)
        return replace(features, blocks=blocks)

    def restricted_to(self, cues: Set[str]) -> Descriptor:
        """Leave out unused cues, unless that might change the number of an image's views."""
        named = self._named_cues.items()
        own = [cue for name, cue in named if name in DEFAULT_CUES and isinstance(cue, Cue)]
        if len(own) < len(self.cues) or not own[0].has_views:
            return self
        if len({cue.pyramid_settings for cue in own if cue.has_views}) > 1:
            return self
        kept = [own[0], *(cue for cue in own[1:] if cue.cue in cues)]
        return Descriptor.build(self.spec | {"cues": kept})

    def clean(self, work: SharedWork) -> Cleaned:
        def grey() -> Channel:
            # A large photo's channel is not kept, because its cleaned version needs the memory.
            return work.grey if work.is_small else Channel.of(work.image)

        settings = self.ignore_flat, self.revision > 1
        return work.once((cleaned, *settings), lambda: cleaned(work.whole, grey(), *settings))

    @property
    def ignores_flat_interior(self) -> bool:
        return self.ignore_flat == "all"

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        """Yield the cues' code maps, each placed in the image as it was before cleaning."""
        clean = self._clean_work(work)
        for name, cue in self._named_cues.items():
            for each in cue.code_maps(clean, {}):
                yield each._replace(name=_block_name(name, each.name), bins=each.placed_in(clean))

    @property
    def has_views(self) -> bool:
        return any(cue.has_views for cue in self.cues)

    @property
    def sampling_points(self) -> list[Offsets]:
        return list(dict.fromkeys(each for cue in self.cues for each in cue.sampling_points))

    @property
    def ignored_traits(self) -> set[Trait]:
        return set(Trait).intersection(*(cue.ignored_traits for cue in self.cues))

    def warm_up(self) -> None:
        for cue in self.cues:
            cue.warm_up()

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(super().code_fingerprint, [cue.fingerprint for cue in self.cues])

    @cached_property
    def _named_cues(self) -> dict[str, Descriptor]:
        return by_unique_name(self.cues)

    def _clean_work(self, work: SharedWork) -> SharedWork:
        image = self.clean(work).image
        return work if image is work.whole else SharedWork(image)

    @classmethod
    def normalise_settings(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Pass the shared parameters on to the recipe's own cues."""
        settings = super().normalise_settings(name, given)
        listed = settings.get("cues", DEFAULT_CUES)
        if offers_candidates(listed):
            raise UserError("descriptor.cues: list whole lists under choose, not single cues.")
        shared = {key: settings[key] for key in SHARED_PARAMETERS if key in settings}
        if "regions" in shared:
            regions = Descriptor.build({"name": "cue-texture", "regions": shared["regions"]})
            shared["min_side"] = side_for_regions(max(regions.spec["regions"]))
        cues = listed if isinstance(listed, list | tuple) else [listed]
        return settings | {"cues": [_with_shared_parameters(cue, shared) for cue in cues]}

    @model_validator(mode="after")
    def _check_cues(self) -> Self:
        check_same_weighting("cues", self.cues)
        return self


def _with_shared_parameters(cue: Any, shared: dict[str, Any]) -> Any:
    settings = cue if isinstance(cue, dict) else {"name": cue}
    if isinstance(cue, Descriptor) or "join" in settings:
        return cue
    entry = registry.find("descriptor", settings.get("name"))
    if not issubclass(entry.load(), Cue):
        return cue
    return {k: v for k, v in shared.items() if k in entry.load().parameters()} | settings


def _block_name(cue: str, block: str) -> str:
    """The recipe's own cues keep their blocks' names, under which released models store them."""
    return block if cue in DEFAULT_CUES else f"{cue}, {block}"


def _keys(name: str, cue: Descriptor, features: Features) -> list[str]:
    """Return a cue's own names for its blocks among the recipe's features."""
    if isinstance(cue, Cue):
        return cue.block_names
    prefix = _block_name(name, "")
    return [block.removeprefix(prefix) for block in features.blocks if block.startswith(prefix)]
