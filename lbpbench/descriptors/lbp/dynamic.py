"""Descriptors of dynamic textures and other volumes."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.features import Blocks, Features, Role, State, Trait, select_prefix
from lbpbench.core.hashing import digest
from lbpbench.descriptors import hooks
from lbpbench.descriptors.base import CodeMap, Descriptor
from lbpbench.descriptors.lbp.encoding import Encoding
from lbpbench.descriptors.lbp.pattern import Pattern, Scans, block_name
from lbpbench.descriptors.lbp.volume_scan import volume_scans
from lbpbench.descriptors.offsets import Offsets, checked_offsets
from lbpbench.descriptors.rules.neighbours import Plane
from lbpbench.descriptors.shared import SharedWork
from lbpbench.images.colour import CHANNELS

ZHAO = "Zhao and Pietikäinen, IEEE TPAMI 29(6), 2007"
DEFAULT_RULE: Any = "ulbp"


class VolumePattern(Pattern):
    """Volume LBP (VLBP) for videos and stacks: one code for the rings in three frames.

    The rings lie in an earlier frame, in the pixel's own frame and in a later frame.
    """

    citation = ZHAO
    points: int = Field(4, description="The number of points P in each of the three rings.")
    interval: PositiveInt = Field(
        1, description="The distance L from one ring to the next, in frames."
    )

    def bits(self, g: Any, centre: Any) -> Any:
        before, after = g.in_frame(-self.interval), g.in_frame(self.interval)
        return [level >= centre for level in (before.centre, *before, *g, *after, after.centre)]


def _build_rule(given: Any) -> Pattern:
    rule = Descriptor.build(given)
    if not isinstance(rule, Pattern) or type(rule).describe is not Pattern.describe:
        raise ValueError(
            f"{rule.name} is not a single rule on a neighbourhood, as lbp and clbp are."
        )
    if rule.takes_volumes:
        raise ValueError(f"{rule.name} already describes volumes.")
    return rule


class ThreePlanes(Descriptor):
    """LBP on three orthogonal planes (LBP-TOP), for videos and stacks.

    An LBP descriptor is applied on the planes XY, XT and YT through each pixel. Each plane gets its
    own histogram.
    """

    citation = ZHAO
    rule: Annotated[SerializeAsAny[Pattern], BeforeValidator(_build_rule)] = Field(
        DEFAULT_RULE,
        description="The LBP descriptor to apply on each plane. Its parameters may also be "
        "written beside those of `lbp-top`.",
    )
    radius_x: PositiveFloat = Field(
        1, description="The factor that multiplies the rule's horizontal offsets."
    )
    radius_y: PositiveFloat = Field(
        1, description="The factor that multiplies the rule's vertical offsets."
    )
    radius_t: PositiveFloat = Field(
        1,
        description="The factor that multiplies the rule's offsets in time or depth, which are "
        "counted in frames.",
    )

    def describe(self, work: SharedWork, state: State) -> Blocks:
        return self.rule._blocks_from(self._scans(work, state), state)

    def code_maps(self, work: SharedWork, state: State) -> Iterator[CodeMap]:
        return self.rule._code_maps_from(self._scans(work, state))

    def take_sample(self, work: SharedWork) -> Blocks:
        return self.rule._samples_from(self._scans(work, {}))

    def learn_state(self, samples: Features, labels: Array) -> State:
        return self.rule.learn_state(samples, labels)

    @property
    def takes_volumes(self) -> bool:
        return True

    @property
    def learns(self) -> bool:
        return self.rule.learns

    @property
    def is_supervised(self) -> bool:
        return self.rule.is_supervised

    @property
    def sampling_points(self) -> list[Offsets]:
        return [self._stretched(offsets, Plane.XY) for offsets in self.rule.sampling_points]

    @property
    def ignored_traits(self) -> set[Trait]:
        return self.rule.ignored_traits

    @cached_property
    def code_fingerprint(self) -> str:
        return digest(super().code_fingerprint, self.rule.fingerprint)

    def _role_of(self, block: str) -> Role:
        plane, _, own_name = block.partition(", ")
        role = self.rule._role_of(own_name)
        if weighting := role.weighting:
            weighting = weighting._replace(histogram=f"{plane}, {weighting.histogram}")
        return role._replace(weighting=weighting)

    def _scans(self, work: SharedWork, state: State) -> Scans:
        rule = self.rule
        for colour, (scale, offsets) in product(
            CHANNELS[rule.channels], enumerate(rule.sampling_points)
        ):
            names = [f"{plane.value}, {block_name(colour, scale)}" for plane in Plane]
            encodings = [
                self._encoding(offsets, plane, hooks.copied(select_prefix(name, state)))
                for plane, name in zip(Plane, names, strict=True)
            ]
            scans = volume_scans(work, rule.channels, colour, encodings, rule.normalise)
            yield from ((name, scale, scan) for name, scan in zip(names, scans, strict=True))

    def _encoding(self, offsets: Offsets, plane: Plane, learnt: State) -> Encoding:
        return self.rule.encoding(self._stretched(offsets, plane), learnt, plane)

    def _stretched(self, offsets: Offsets, plane: Plane) -> Offsets:
        down = self.radius_t if plane is Plane.XT else self.radius_y
        across = self.radius_t if plane is Plane.YT else self.radius_x
        return checked_offsets((row * down, column * across) for row, column in offsets)

    @classmethod
    def setting_names(cls, given: dict[str, Any]) -> list[str]:
        rule = cls._rule_settings(given)
        entry = registry.find("descriptor", rule.get("name"))
        return [*cls.parameters(), *entry.load().setting_names(entry.preset | rule)]

    @classmethod
    def normalise_settings(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """Pass every setting that is not one of this class's own on to the rule."""
        names = set(map(registry.normalised_name, cls.parameters()))
        own = {key: value for key, value in given.items() if registry.normalised_name(key) in names}
        return super().normalise_settings(name, own) | {"rule": cls._rule_settings(given)}

    @classmethod
    def _rule_settings(cls, given: dict[str, Any]) -> dict[str, Any]:
        settings = {registry.normalised_name(key): value for key, value in given.items()}
        rule = settings.get("rule", DEFAULT_RULE)
        others = settings.keys() - {"name", *map(registry.normalised_name, cls.parameters())}
        own = dict(rule) if isinstance(rule, dict) else {"name": rule}
        return own | {key: value for key, value in settings.items() if key in others}

    @model_validator(mode="after")
    def _trace(self) -> "ThreePlanes":
        """Trace the rule on each plane now, so that a mistake is reported before any work."""
        for offsets, plane in product(self.rule.sampling_points, Plane):
            self._encoding(offsets, plane, {})
        return self
