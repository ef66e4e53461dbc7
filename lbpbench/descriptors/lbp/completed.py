"""Completed LBP."""

from typing import Any

from lbpbench.descriptors.lbp.pattern import Pattern
from lbpbench.descriptors.rules.codes import joint
from lbpbench.descriptors.rules.functions import image_mean, mean


class CompletedPattern(Pattern):
    """Jointly: the signs of d_p, |d_p| against its mean, and the centre (Guo et al. 2010)."""

    mapping: str = "riu2"

    def bits(self, g: Any, centre: Any) -> Any:
        sizes = abs(g - centre)
        return joint(g >= centre, sizes >= image_mean(mean(sizes)), centre >= g.mean_level)
