"""The base of the LBP family: neighbourhood x encoding x mapping, one block for each scale."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from lbpbench.core import registry
from lbpbench.core.arrays import Array
from lbpbench.core.component import UnknownParameter
from lbpbench.core.features import Block
from lbpbench.core.hashing import digest
from lbpbench.descriptors import mappings
from lbpbench.descriptors.base import Descriptor, Normalise, State, admit_length
from lbpbench.descriptors.neighbourhoods import Neighbourhood, circles
from lbpbench.descriptors.plane import Plane
from lbpbench.descriptors.ring import Ring
from lbpbench.errors import UserError

MAX_SCALES = 32


class LocalDescriptor(Descriptor):
    """A histogram of a bin worked out from each pixel's neighbourhood."""

    neighbourhood: tuple[SerializeAsAny[Neighbourhood], ...] = Field(
        min_length=1,
        max_length=MAX_SCALES,
        description="A shape, or a list for several scales; `scales: 8,1 + 16,3` lists circles",
    )
    normalise: Normalise = (128, 20)

    @abstractmethod
    def size(self, points: int) -> int:
        """The number of bins at one scale."""

    @abstractmethod
    def pixel_bins(self, plane: Plane, ring: Ring, learnt: Any) -> Iterable[Array]:
        """Each counted pixel's bin, strip by strip. `learnt` is this scale's part of the state."""

    def block(self, plane: Plane, ring: Ring, learnt: Any) -> Block:
        strips = self.pixel_bins(plane, ring, learnt)
        return Block.histogram(mappings.count(strips, self.size(ring.points)))

    def describe(self, plane: Plane, state: State) -> list[Block]:
        def shared(ring: Ring, learnt: Any) -> Block:
            key = self._encoding, ring, None if learnt is None else learnt.tobytes()
            return plane.shared(key, lambda: self.block(plane, ring, learnt))

        return [shared(ring, state[k] if state else None) for k, ring in enumerate(self.rings)]

    def code_map(self, plane: Plane, state: State) -> Array:
        ring = self.rings[0]
        strips = self.pixel_bins(plane, ring, state[0] if state else None)
        return np.concatenate(list(strips)).reshape(plane.counted(ring.border))

    @property
    def rings(self) -> list[Ring]:
        return [shape.ring for shape in self.neighbourhood]

    @cached_property
    def _encoding(self) -> str:
        return digest(self.spec | {"neighbourhood": None})

    @cached_property
    def fingerprint(self) -> str:
        return digest(super().fingerprint, [ring.offsets for ring in self.rings])

    @classmethod
    def arrange(cls, name: str, given: dict[str, Any]) -> dict[str, Any]:
        """`scales` stands for circles, and a shape's parameters may stand beside its name."""
        rest = {registry.plain(key): value for key, value in given.items()}
        own = {k: rest.pop(k) for k in map(registry.plain, cls.parameters()) if k in rest}
        listed = own.get("neighbourhood", "circle")
        shapes = [
            shape if isinstance(shape, dict) else {"name": shape}
            for shape in (listed if isinstance(listed, list | tuple) else [listed])
        ]
        entries = [registry.find("neighbourhood", shape.get("name")) for shape in shapes]
        valid = ["scales", *(key for entry in entries for key in entry.load().parameters())]
        for key in rest:
            if key not in map(registry.plain, valid):
                raise UnknownParameter(cls.kind, name, key, [*cls.parameters(), *valid])
        if "scales" not in rest:
            own["neighbourhood"] = [Neighbourhood.build(shape | rest) for shape in shapes]
        elif len(rest) == 1 and [entry.name for entry in entries] == ["circle"]:
            own["neighbourhood"] = circles(rest["scales"])
        else:
            raise UserError(
                "descriptor.scales: lists circles, so it goes with no other shape, points or "
                "radius. For several scales of another shape, write "
                "descriptor.neighbourhood: [{name: spiral, b: 0.3}, {name: spiral, b: 0.6}]."
            )
        return super().arrange(name, own)

    @model_validator(mode="after")
    def _admit(self) -> Self:
        admit_length(sum(self.size(ring.points) for ring in self.rings))
        return self


class PatternDescriptor(LocalDescriptor):
    """One whose bins come from binary codes."""

    mapping: mappings.Mapping = Field("riu2", description="How codes become bins")

    def size(self, points: int) -> int:
        return mappings.size(self.mapping, points)

    def mapped(self, codes: Array, ring: Ring) -> Array:
        return mappings.bins(self.mapping, codes, ring.points)

    @field_validator("mapping", mode="before")
    @classmethod
    def _not_uniform(cls, value: Any) -> Any:
        if "uniform" in str(value).casefold():
            raise ValueError("write u2 (scikit-image's nri_uniform) or riu2 (its uniform).")
        return value
