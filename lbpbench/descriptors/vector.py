"""The base class of a user's descriptor that is any function of the image."""

import inspect
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import (
    UNEQUAL_LENGTHS,
    Block,
    Blocks,
    Features,
    State,
    Trait,
    select_prefix,
    with_prefix,
)
from lbpbench.core.user_code import user_code_errors
from lbpbench.descriptors import hooks
from lbpbench.descriptors.base import Descriptor, check_length
from lbpbench.descriptors.pooling import Grid
from lbpbench.descriptors.regions import Regions
from lbpbench.descriptors.shared import SharedWork
from lbpbench.errors import MethodError, UserError
from lbpbench.images.channel import Channel
from lbpbench.images.colour import CHANNELS, SpaceParameter
from lbpbench.images.tiles import TileGrid


class VectorDescriptor(Descriptor):
    """The base class of a descriptor that computes one vector from the whole image.

    Declare each parameter as an annotated class attribute, and write `vector`. A descriptor that
    learns from training images also has the methods ``sample(self, image)`` and
    ``learn(self, samples)``, and its `vector` takes ``state``. docs/own-methods.md is the guide.

    Attributes
    ----------
    regions : tuple of int
        The rows and columns of regions. `vector` is called on each region in turn.
    channels : str
        The colour space. `vector` is called on each channel in turn.

    Examples
    --------
    >>> import numpy as np
    >>> import lbpbench
    >>> @lbpbench.register("grey-range")
    ... class GreyRange(lbpbench.VectorDescriptor):
    ...     def vector(self, image):
    ...         return [image.min(), image.max()]
    >>> lbpbench.histogram(np.array([[3, 5], [8, 4]], np.uint8), "grey-range")
    array([3., 8.])
    """

    regions: Regions = Field(
        (1, 1),
        description="The rows and columns of a grid of regions. Each region gets its own vector.",
    )
    channels: SpaceParameter = Field(
        "grey", description="The colour space. Each channel gets its own vector."
    )

    @abstractmethod
    def vector(self, image: Array) -> Array:
        """Compute the features of one image.

        The method may also have parameters named ``colour`` (rows x columns x RGB, from 0 to 1),
        ``mask`` (true inside) and ``state`` (what ``learn`` returned).

        Parameters
        ----------
        image : ndarray of shape (rows, columns)
            The grey image, or one channel of one region, as float64 in the file's own levels.

        Returns
        -------
        array-like of shape (length,)
            Finite numbers. The length must be the same for every image.
        """

    @property
    def learns(self) -> bool:
        return hooks.takes_parameter(self.vector, "state")

    def describe(self, work: SharedWork, state: State) -> Blocks:
        blocks = {}
        for channel, inputs in self._inputs(self.vector, work).items():
            own = state if channel == "grey" else select_prefix(channel, state)
            parts = [
                self._call(self.vector, part, own, (1,)) if part.inside.any() else None
                for part in inputs.regions(self._setting("regions"))
            ]
            found = [values for values in parts if values is not None]
            if len(set(map(len, found))) > 1:
                raise UserError(UNEQUAL_LENGTHS)
            values = np.concatenate([0 * found[0] if each is None else each for each in parts])
            blocks[_block_name(channel, "vector")] = Block.single(values, int(inputs.inside.sum()))
        check_length(sum(block.values.size for block in blocks.values()))
        return blocks

    @property
    def is_supervised(self) -> bool:
        learn = getattr(self, "learn", None)
        return self.learns and callable(learn) and hooks.takes_labels(learn)

    def take_sample(self, work: SharedWork) -> Blocks:
        if not (hasattr(self, "sample") and hasattr(self, "learn")):
            raise MethodError(f"{self.name} takes `state`, so it needs sample and learn too.")
        blocks = {}
        for channel, inputs in self._inputs(self.sample, work).items():
            values = self._call(self.sample, inputs, {}, (1, 2))
            rows = np.atleast_2d(values)
            pixels = np.full(len(rows), float(inputs.inside.sum()))
            blocks[_block_name(channel, "sample")] = Block(rows, pixels, per_image=values.ndim == 1)
        if len({len(block.values) for block in blocks.values()}) > 1:
            raise MethodError(f"{self.name}: sample must give as many rows for every channel.")
        return blocks

    def learn_state(self, samples: Features, labels: Array) -> State:
        """Call `learn` once for each channel."""
        state, learn = State(), getattr(self, "learn")  # noqa: B009
        for channel in CHANNELS[self._setting("channels")]:
            block = samples.blocks[_block_name(channel, "sample")]
            rows = block.values
            each = list(rows) if block.per_image else np.split(rows, samples.starts[1:])
            with user_code_errors(self.name, learn):
                learnt = hooks.call_learn(learn, each, labels, block.pixels[samples.starts])
            state |= learnt if channel == "grey" else with_prefix(channel, learnt)
        return state

    @property
    def ignored_traits(self) -> set[Trait]:
        inputs = {Trait.COLOUR: "colour", Trait.TRANSPARENCY: "mask"}
        blind = {t for t, name in inputs.items() if not hooks.takes_parameter(self.vector, name)}
        return blind if self._setting("channels") == "grey" else blind - {Trait.COLOUR}

    def _setting(self, name: str) -> Any:
        """Return `regions` or `channels`, unless a subclass declares its own such parameter."""
        own = takewhile(lambda kind: kind is not VectorDescriptor, type(self).__mro__)
        is_redeclared = any(name in inspect.get_annotations(kind) for kind in own)
        return VectorDescriptor.model_fields[name].default if is_redeclared else getattr(self, name)

    def _inputs(self, method: Any, work: SharedWork) -> dict[str, "_Inputs"]:
        """Return the arrays of the whole image that a method may ask for, for each channel."""
        image = work.image
        if hooks.takes_parameter(method, "mask") or not work.whole.only_transparent:
            work.channels("grey")  # This refuses pixels that are not finite.
        else:
            Channel.of(image := replace(work.whole, mask=None))
        if image.mask is not None and not hooks.takes_parameter(method, "mask"):
            raise MethodError(
                f"{self.name} cannot use a mask that is not a rectangle. "
                f"Give its method `{method.__name__}` the parameter `mask`."
            )
        inside = np.ones(image.shape, bool) if image.mask is None else image.mask
        takes_colour = hooks.takes_parameter(method, "colour")
        rgb = image.rgb() if takes_colour else np.empty((*image.shape, 0))
        return {
            name: _Inputs(convert(image.pixels, image.white), rgb, inside)
            for name, convert in CHANNELS[self._setting("channels")].items()
        }

    def _call(
        self, method: Any, inputs: "_Inputs", state: State, dimensions: tuple[int, ...]
    ) -> Array:
        """Call a method on copies of its inputs, and check what it returns."""
        offers = {"colour": inputs.rgb.copy, "mask": inputs.inside.copy}
        with user_code_errors(self.name, method):
            levels = inputs.levels.astype(float)
            returned = hooks.call(method, levels, **offers, state=lambda: hooks.copied(state))
            values = np.array(returned, float)
        try:
            return hooks.checked_vector(values, dimensions)
        except UserError as error:  # Another image may work, so all that fail are listed together.
            raise UserError(f"for {self.name}, {error}") from None


class _Inputs(NamedTuple):
    """The arrays that a user's method may ask for."""

    levels: Array
    rgb: Array
    inside: Array

    def regions(self, grid: Grid) -> Iterator["_Inputs"]:
        """Yield the arrays of each region, row by row."""
        rows, columns = self.inside.shape
        if rows < grid[0] or columns < grid[1]:
            raise UserError(f"is too small for {grid[0]} by {grid[1]} regions: {columns}x{rows}")
        sides = zip(self.inside.shape, grid, strict=True)
        edges = (tuple(k * side // count for k in range(count + 1)) for side, count in sides)
        for box in TileGrid(*edges).boxes(None).values():
            yield _Inputs(*(array[box] for array in self))


def _block_name(channel: str, name: str) -> str:
    return name if channel == "grey" else f"{channel}, {name}"
