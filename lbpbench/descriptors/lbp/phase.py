"""Local phase quantisation."""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from lbpbench.core.arrays import Array
from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.offsets import Offsets


class PhaseQuantisation(Pattern):
    """Local phase quantisation (LPQ), a descriptor that is robust to blur.

    Each pixel's code holds the signs of four low-frequency Fourier coefficients of the window
    around it.
    """

    citation = "Ojansivu and Heikkilä, ICISP 2008"
    not_parameters = ("neighbourhood", "mapping", "normalise")
    radius: int = Field(
        3, ge=1, le=7, description="The radius R of the window, which is 2R + 1 pixels wide."
    )
    correlation: float = Field(
        0.95,
        ge=0,
        lt=1,
        description="The assumed correlation of adjacent pixels, which is used to decorrelate "
        "the coefficients. With 0, they are not decorrelated.",
    )

    @cached_property
    def sampling_points(self) -> list[Offsets]:
        span = range(-self.radius, self.radius + 1)
        return [tuple((float(y), float(x)) for y in span for x in span)]

    def bits(self, g: Any, centre: Any) -> Any:
        # Each filter sums to zero, so subtracting the centre does not change its response.
        return [sum(weights.tolist() * (g - centre)) >= 0 for weights in self._filters()]

    def _filters(self) -> Array:
        points = np.array(self.sampling_points[0])
        frequencies = np.array([(0, 1), (1, 0), (1, 1), (1, -1)]) / (2 * self.radius + 1)
        waves = np.exp(2j * np.pi * frequencies @ points.T)
        filters = np.stack([waves.real, waves.imag], axis=1).reshape(8, -1)
        if self.correlation:
            covariance = self.correlation ** np.linalg.norm(points[:, None] - points, axis=2)
            # Eigenvectors are arbitrary where eigenvalues are equal, so the filters are perturbed
            # slightly. The sign of each eigenvector is arbitrary too, and is fixed below.
            perturbed = filters * (1 + 1e-6 * np.arange(8, 0, -1))[:, None]
            axes = np.linalg.eigh(perturbed @ covariance @ perturbed.T)[1].T[::-1]
            leading = np.argmax(abs(axes) > 0.3, axis=1)
            filters = axes * np.sign(axes[range(8), leading])[:, None] @ filters
        return np.asarray(filters.round(5))
