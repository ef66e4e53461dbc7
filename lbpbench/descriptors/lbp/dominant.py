"""Variants that keep the patterns that are commonest in the training images."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.core.features import State
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.turning import argmax, starting_at

Share = Annotated[
    float,
    Field(gt=0, le=1, description="The fraction of the pixels that the kept patterns must cover."),
]


def _needed(histograms: Array, share: float) -> Array:
    """Return how many of each histogram's largest bins hold this share of its total."""
    covered = -np.sort(-histograms).cumsum(axis=-1)
    return np.asarray((covered < share * covered[..., -1:] - 1e-12).sum(axis=-1) + 1)


class DominantPattern(Pattern):
    """Dominant LBP: the largest bins of an image's LBP histogram, in decreasing order.

    The features do not record which patterns these are. The number of bins is learnt from the
    training images.
    """

    citation = "Liao, Law and Chung, IEEE Transactions on Image Processing 18(5), 2009"
    mapping: str = "ri"
    share: Share = 0.8

    def bits(self, g: Any, centre: Any) -> Any:
        return g >= centre

    def _sample_of(self, histogram: Array) -> Array:
        """Keep only the number of bins that cover the share, since `ri` can have 699,252 bins."""
        return _needed(histogram[None, histogram > 0], self.share).astype(float)

    def learn(self, samples: Array) -> State:
        """Find how many bins an average training image needs to cover the share."""
        return {"count": np.ceil(samples.mean()).astype(int)}

    def finish(self, histogram: Array, state: State) -> Array:
        """Keep the largest bins, in falling order."""
        largest = -np.sort(-histogram[histogram > 0])[: state["count"]]
        return np.pad(largest, (0, int(state["count"]) - len(largest)))


class DominantRotatedPattern(Pattern):
    """Dominant rotated LBP: a histogram of the patterns that are commonest in training.

    Each code starts at the neighbour that differs most from the centre.
    """

    citation = "Mehta and Egiazarian, Pattern Recognition Letters 71, 2016"
    share: Share = 0.9

    def bits(self, g: Any, centre: Any) -> Any:
        return starting_at(g >= centre, argmax(abs(g - centre)))

    def learn(self, samples: Array) -> State:
        """Find the commonest patterns that together cover the share."""
        total = samples.sum(axis=0)
        return {"patterns": np.argsort(-total, kind="stable")[: _needed(total, self.share)]}

    def finish(self, histogram: Array, state: State) -> Array:
        """Keep the bins of the learnt patterns."""
        return np.asarray(histogram[state["patterns"]])
