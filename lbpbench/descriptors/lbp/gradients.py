"""Patterns that code the direction in which the grey level changes."""

from math import pi
from typing import Any

from pydantic import Field, PositiveInt

from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import joint, quantised
from lbpbench.descriptors.rules.elementary import arctan2
from lbpbench.descriptors.rules.ordering import kth_largest
from lbpbench.errors import UserError


class DirectionalPattern(Pattern):
    """Local directional pattern (LDP): the k strongest of Kirsch's eight edge responses."""

    citation = "Jabid, Kabir and Chae, ETRI Journal 32(5), 2010"
    neighbourhood: Any = "square"
    k: PositiveInt = Field(3, description="The number of strongest directions whose bits are set.")

    def bits(self, g: Any, centre: Any) -> Any:
        # With eight points, three adjacent ones weigh 8 - 3 = 5, and the others weigh -3.
        d = g - centre
        responses = abs(len(d) * (d.roll(1) + d + d.roll(-1)) - 3 * sum(d))
        return responses >= kth_largest(responses, self.k)


class WeberPattern(Pattern):
    """Weber local descriptor (WLD): a joint histogram of excitation and gradient direction.

    The differential excitation compares the sum of the neighbours' differences from the centre with
    the centre's own level.
    """

    citation = "Chen, Shan, He, Zhao, Pietikäinen, Chen and Gao, IEEE TPAMI 32(9), 2010"
    not_parameters = ("mapping",)
    neighbourhood: Any = "square"
    normalise: str = "none"
    excitations: PositiveInt = Field(
        120, description="The number of bins for the differential excitation."
    )
    orientations: PositiveInt = Field(
        8, description="The number of bins for the gradient's direction."
    )

    def bits(self, g: Any, centre: Any) -> Any:
        if len(g) % 4:
            raise UserError(f"wld needs a multiple of 4 points, not {len(g)}.")
        right, up, left, down = g[:: len(g) // 4]
        half = pi / self.orientations  # Each bin is centred on its direction.
        return joint(
            quantised(arctan2(sum(g - centre), abs(centre)), self.excitations, -pi / 2, pi / 2),
            quantised(
                arctan2(up - down, right - left), self.orientations, -half, 2 * pi - half, True
            ),
        )
