"""The original LBP."""

from typing import Any

from lbpbench.descriptors.lbp.pattern import Pattern


class LocalBinaryPattern(Pattern):
    """Bit p says whether neighbour p is at least the centre (Ojala et al. 2002)."""

    mapping: str = "riu2"

    def bits(self, g: Any, centre: Any) -> Any:
        return g >= centre
