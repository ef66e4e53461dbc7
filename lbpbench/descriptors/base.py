"""The kinds of descriptor."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from lbpbench import kernels
from lbpbench.core.arrays import Array
from lbpbench.core.component import Component
from lbpbench.core.features import Block, Features, Weighting
from lbpbench.descriptors.plane import Plane
from lbpbench.descriptors.ring import Ring
from lbpbench.errors import MethodError, UserError, failure

MAX_LENGTH = 1 << 18

State = list[Array]
"""What a descriptor learnt from training images."""


def _mean_and_deviation(value: Any) -> Any:
    if isinstance(value, str):
        value = value.casefold().replace(",", "/").split("/")
    if value in (None, False, ["none"], ["no"], ["false"], ["off"]):
        return None
    if not isinstance(value, list | tuple) or len(value) != 2 or float(str(value[1])) <= 0:
        raise ValueError("write a mean and a positive deviation, as in 128/20, or none.")
    return value


Normalise = Annotated[
    tuple[float, float] | None,
    BeforeValidator(_mean_and_deviation),
    Field(description="Shift and scale each image to this mean/deviation first, or none"),
]


def admit_length(length: int) -> None:
    if length > MAX_LENGTH:
        raise UserError(
            f"gives {length:,} features, and the limit is {MAX_LENGTH:,}. "
            "Use fewer points, or a shorter mapping such as u2 or riu2."
        )


class Descriptor(Component):
    kind = "descriptor"
    sources = ("descriptors", "kernels", "images")
    libraries = {"PIL.Image": "pillow"}
    has_views: ClassVar[bool] = False  # whether an image may give several rows

    @abstractmethod
    def describe(self, plane: Plane, state: State) -> list[Block]:
        """A block for each scale. `state` is empty unless this is a `Learner`."""

    def prepare(self) -> None:
        super().prepare()
        kernels.start()

    @property
    def weighting(self) -> Weighting:
        return Weighting()

    @property
    def rings(self) -> list[Ring]:
        """The neighbourhoods, if it has any."""
        return []

    @property
    def border(self) -> int:
        """How many pixels on each side cannot be counted."""
        return max((ring.border for ring in self.rings), default=0)

    def code_map(self, plane: Plane, state: State) -> Array:
        """The bin of each counted pixel, at the first scale."""
        raise UserError(f"{self.name} has no code map.")


class Learner(Descriptor):
    """Learns a state from samples of the training images, then describes any image given it."""

    @abstractmethod
    def sample(self, plane: Plane) -> list[Block]:
        """What `learn` needs of one image."""

    @abstractmethod
    def learn(self, samples: Features, labels: Array) -> State: ...


class VectorDescriptor(Descriptor):
    """The base of a user's own descriptor: declare its parameters as fields, and write `vector`."""

    @abstractmethod
    def vector(self, image: Array) -> Array:
        """From a float64 grey image, in the file's grey levels, to numbers of a fixed count."""

    def describe(self, plane: Plane, state: State) -> list[Block]:
        try:
            values = np.array(self.vector(plane.grey()), float)
        except Exception as error:
            file = self.vector.__code__.co_filename
            raise MethodError(f"{self.name} failed: {failure(error, file)}") from error
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise UserError(f"gets no flat, finite vector from {self.name} (shape {values.shape})")
        admit_length(len(values))
        return [Block.single(values, plane.size)]
