"""Descriptors that use VAR, the variance of a pixel's neighbours."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.descriptors.lbp.pattern import QUANTILES, Pattern
from lbpbench.descriptors.lbp.signs import OJALA
from lbpbench.descriptors.rules.codes import binned, joint, weighted
from lbpbench.descriptors.rules.functions import variance


class _Cuts(Pattern):
    normalise: str = "128/20"
    bins: int = Field(
        128, ge=2, le=QUANTILES // 2, description="The number of bins for the variance."
    )

    def sample(self, g: Any, centre: Any) -> Any:
        """Return the value whose quantiles `learn` receives."""
        return variance(g)

    def learn(self, samples: Array, pixels: Array) -> State:
        """Find the cuts between bins that hold equal numbers of training pixels."""
        order = np.argsort(samples, axis=None)
        mass = np.cumsum(pixels[order // QUANTILES])
        at = np.searchsorted(mass, mass[-1] * np.arange(1, self.bins) / self.bins)
        # A cut is some pixel's own VAR. The margin keeps that value on one side in every image.
        return {"cuts": samples.ravel()[order[at]] * (1 + 1e-5)}

    @model_validator(mode="after")
    def _check_before_learning(self) -> Self:
        self.encoding(max(self.sampling_points, key=len), {"cuts": np.zeros(self.bins - 1)})
        return self


class Variance(_Cuts):
    """A histogram of the local variance (VAR), which is the variance of a pixel's neighbours.

    The bins are learnt, so that each holds an equal share of the training images' pixels.
    """

    citation = OJALA
    not_parameters = ("mapping",)

    def bits(self, g: Any, centre: Any, state: State) -> Any:  # type: ignore[override]
        return binned(variance(g), state["cuts"])


class PatternAndVariance(_Cuts):
    """LBP/VAR: the joint histogram of each pixel's LBP code and the variance of its neighbours.

    The bins of the variance are learnt from the training images.
    """

    citation = OJALA
    mapping: str = "riu2"
    bins: int = Field(
        16, ge=2, le=QUANTILES // 2, description="The number of bins for the variance."
    )

    def bits(self, g: Any, centre: Any, state: State) -> Any:  # type: ignore[override]
        return joint(g >= centre, binned(variance(g), state["cuts"]))


class VarianceWeightedPattern(Pattern):
    """LBP variance (LBPV): an LBP histogram that is weighted by the local contrast.

    Each pixel adds the variance of its neighbours, instead of 1, to its pattern's bin.
    """

    citation = "Guo, Zhang and Zhang, Pattern Recognition 43(3), 2010"
    mapping: str = "riu2"
    normalise: str = "128/20"

    def bits(self, g: Any, centre: Any) -> Any:
        return weighted(g >= centre, variance(g))
