"""Dividing an image into tiles, each of which is then described as an image of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.errors import UserError
from lbpbench.images.image import Image
from lbpbench.images.steps import Crop, Step

Position = tuple[int, int]
"""A tile's row and column."""

Box = tuple[slice, slice]


@dataclass(frozen=True)
class TileGrid:
    """Tiles that do not overlap, given by the pixels at which their rows and columns meet.

    Examples
    --------
    >>> TileGrid.whole_squares((100, 50), 40)
    TileGrid(row_edges=(0, 40, 80), column_edges=(0, 40))
    >>> TileGrid.covering((100, 50), 40)
    TileGrid(row_edges=(0, 50, 100), column_edges=(0, 50))
    """

    row_edges: tuple[int, ...]
    column_edges: tuple[int, ...]

    @classmethod
    def whole_squares(cls, shape: tuple[int, int], side: int) -> "TileGrid":
        """Return as many squares of this side as fit, from the image's top left corner."""
        return cls(*(tuple(range(0, length + 1, side)) for length in shape))

    @classmethod
    def covering(cls, shape: tuple[int, int], side: int) -> "TileGrid":
        """Return tiles of about this side that divide the whole image evenly."""

        def edges(length: int) -> tuple[int, ...]:
            count = max(round(length / side), 1)
            return tuple(k * length // count for k in range(count + 1))

        return cls(*map(edges, shape))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns of tiles."""
        return len(self.row_edges) - 1, len(self.column_edges) - 1

    def box(self, position: Position) -> Box:
        """Return the pixels of the tile in this row and column, which are counted from 0."""
        row, column = position
        return slice(*self.row_edges[row : row + 2]), slice(*self.column_edges[column : column + 2])

    def boxes(self, mask: Array | None) -> dict[Position, Box]:
        """Return the tiles that are at least half inside the mask, by their positions."""
        rows, columns = map(range, self.shape)
        boxes = {position: self.box(position) for position in product(rows, columns)}
        return {at: box for at, box in boxes.items() if mask is None or mask[box].mean() >= 0.5}

    def to_pixels(self, values: Array) -> Array:
        """Repeat the value of each tile over that tile's pixels."""
        by_row = values.repeat(np.diff(self.row_edges), axis=0)
        return by_row.repeat(np.diff(self.column_edges), axis=1)


class TileCrop(Crop):
    """The step that cuts out one tile. It also records the photo in `Image.cut_from`."""

    def apply(self, image: Image) -> Image:
        rows, columns = image.shape
        box = slice(self.top, rows - self.bottom), slice(self.left, columns - self.right)
        return replace(super().apply(image), cut_from=(image, box))


@lru_cache(maxsize=4096)
def _tile_crop(top: int, bottom: int, left: int, right: int) -> TileCrop:
    return TileCrop(top=top, bottom=bottom, left=left, right=right)


def crop_to(shape: tuple[int, int], box: Box) -> Step:
    """Return the step that cuts this tile out of an image of this shape."""
    rows, columns = box
    return _tile_crop(rows.start, shape[0] - rows.stop, columns.start, shape[1] - columns.stop)


class Tiles(Step):
    """Cut each photo into square tiles, and treat each tile as an image of its own.

    The tiles start at the top left corner and do not overlap. Incomplete tiles, and tiles that are
    less than half inside the mask, are left out. Later steps are applied to each tile separately.
    """

    takes_volumes = False
    side: int = Field(ge=8, description="The side of a tile, in pixels.")
    together: bool = Field(
        True,
        description="Whether all the tiles of a photo stay on the same side of a train/test split.",
    )

    def apply(self, image: Image) -> Image:
        """Return the image unchanged. This step only marks where each tile's own crop goes."""
        return image

    def places(self, photo: Image) -> list[Position]:
        """Return the position, counted from 1, of each tile at least half inside the mask."""
        if boxes := TileGrid.whole_squares(photo.shape, self.side).boxes(photo.mask):
            return [(row + 1, column + 1) for row, column in boxes]
        size = "{1}x{0} pixels".format(*photo.shape) if photo.mask is None else "its mask"
        raise UserError(f"has no whole tile of {self.side} pixels in {size}")

    def crop(self, shape: tuple[int, int], place: Position) -> Step:
        """Return the step that cuts out the tile at one of the `places`."""
        grid = TileGrid.whole_squares(shape, self.side)
        return crop_to(shape, grid.box((place[0] - 1, place[1] - 1)))


def find_tiling(steps: Sequence[Step]) -> Tiles | None:
    """Return the step that cuts tiles, if there is one."""
    return next((step for step in steps if isinstance(step, Tiles)), None)


def split_at_tiling(steps: Sequence[Step]) -> tuple[tuple[Step, ...], tuple[Step, ...]]:
    """Return the steps that a whole photo takes, and the steps that each of its tiles takes."""
    end = next((k + 1 for k, step in enumerate(steps) if isinstance(step, Tiles)), len(steps))
    return tuple(steps[:end]), tuple(steps[end:])
