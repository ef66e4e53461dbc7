"""The base class of descriptors that build histograms over the whole image or over its regions."""

import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from lbpbench.core.arrays import Array
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.levels import parse_normalise


def _parse_regions(given: Any) -> Any:
    parts = re.split(r"\s*[x×,]\s*", str(given)) if isinstance(given, str | int) else given
    if not isinstance(parts, list | tuple) or len(parts) not in (1, 2):
        raise ValueError("write rows and columns, as in [8, 8].")
    return parts[0], parts[-1]


Regions = Annotated[tuple[PositiveInt, PositiveInt], BeforeValidator(_parse_regions)]
"""The type of a parameter that gives the rows and columns of a grid of regions."""


class HistogramDescriptor(Descriptor):
    """Base class for descriptors that assign each pixel to a bin and count the bins.

    The class declares the parameters `normalise`, `regions` and `weights`.
    """

    model_config = ConfigDict(validate_default=True)  # a subclass may give its own defaults

    normalise: str = Field(
        "range",
        description="How each image's grey levels are first shifted and scaled. Write a mean "
        "and a standard deviation such as `128/20`, `range` for the range 0 to 1, "
        "or `none`.",
    )
    regions: Regions = Field(
        (1, 1),
        description="The rows and columns of a grid of regions. Each region gets its own "
        "histogram.",
    )
    weights: tuple[tuple[NonNegativeFloat, ...], ...] | None = Field(
        None,
        description="A factor for each region's histogram, as a list of rows. By default every "
        "factor is 1.",
    )

    def apply_weights(self, histograms: Array) -> Array:
        """Multiply histograms of the shape (regions, bins) by the `weights`, and flatten them."""
        if self.weights is None:
            return histograms.ravel()
        return np.asarray(histograms * np.reshape(self.weights, (-1, 1))).ravel()

    @property
    def region_count(self) -> int:
        """The total number of regions in the grid."""
        return self.regions[0] * self.regions[1]

    @field_validator("normalise", mode="before")
    @classmethod
    def _parse_normalise(cls, given: Any) -> str:
        return parse_normalise(given)

    @field_validator("weights", mode="before")
    @classmethod
    def _check_weight_rows(cls, given: Any) -> Any:
        if given is not None and not (
            np.iterable(given) and all(np.ndim(row) == 1 for row in given)
        ):
            raise ValueError("write a list of rows, as in [[1, 2], [2, 1]].")
        return given

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        rows, columns = self.regions
        if self.weights is not None:
            if len(self.weights) != rows or any(len(row) != columns for row in self.weights):
                raise ValueError(f"weights: write {rows} rows of {columns}, one for each region.")
            if not np.any(self.weights):
                raise ValueError("weights: they are all zero.")
        return self
