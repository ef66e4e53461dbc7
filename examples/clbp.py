import lbpbench
from lbpbench import image_mean, joint, mean


@lbpbench.register("my-clbp")
class Completed(lbpbench.Pattern):
    """Signs, magnitudes and the centre, jointly (Guo, Zhang and Zhang 2010)."""

    mapping: str = "riu2"

    def bits(self, g, centre):
        sizes = abs(g - centre)
        signs = g >= centre
        magnitudes = sizes >= image_mean(mean(sizes))
        return joint(signs, magnitudes, centre >= g.mean_level)
