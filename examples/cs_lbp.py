import lbpbench


@lbpbench.register("my-cs-lbp")
class CentreSymmetric(lbpbench.Pattern):
    threshold: float = 0.01

    def bits(self, g, centre):
        return [g[p] - g[p + len(g) // 2] > self.threshold for p in range(len(g) // 2)]
