"""lbpbench run examples/my_methods.yaml --plugin examples/my_methods.py"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import lbpbench


@lbpbench.register("gradients")
class Gradients(lbpbench.VectorDescriptor):
    """A histogram of gradient sizes, relative to their mean."""

    bins: int = 16

    def vector(self, image: np.ndarray) -> np.ndarray:
        sizes = np.hypot(*np.gradient(image))
        return np.histogram(sizes, self.bins, (0, 4 * sizes.mean()))[0] / sizes.size


lbpbench.register("forest")(RandomForestClassifier(n_estimators=50))
