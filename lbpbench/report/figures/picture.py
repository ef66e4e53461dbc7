"""What a descriptor makes of one image."""

import numpy as np
from matplotlib.figure import Figure

from lbpbench.core.features import Features
from lbpbench.descriptors.base import Descriptor, Learner
from lbpbench.descriptors.plane import Plane
from lbpbench.report.figures.drawing import COLOURS, draw_neighbourhood, encoded, shortened, style


def picture(plane: Plane, name: str, descriptor: Descriptor, form: str) -> bytes:
    """The image and the histogram; between them, any neighbourhood and code map."""
    state, title = [], f"{descriptor.name} histogram"
    if isinstance(descriptor, Learner):
        state = descriptor.learn(Features.of([descriptor.sample(plane)]), np.zeros(1, int))
        title += ", learnt from this image"
    values = np.concatenate([block.values[0] for block in descriptor.describe(plane, state)])
    step = max(max(plane.shape) // 1500, 1)
    with style():
        figure = Figure((11, 2.9) if descriptor.rings else (7, 2.9))
        ratios = [1, 0.8, 1.15, 1.5] if descriptor.rings else [1, 1.5]
        first, *middle, last = figure.subplots(1, len(ratios), width_ratios=ratios)
        first.imshow(plane.array[::step, ::step], "gray")
        first.set(title=shortened(name), xticks=[], yticks=[])
        if descriptor.rings:
            draw_neighbourhood(middle[0], [ring.offsets for ring in descriptor.rings])
            middle[0].set_title("Neighbourhood")
            codes = descriptor.code_map(plane, state)[::step, ::step]
            figure.colorbar(middle[1].imshow(codes, "cividis", interpolation="nearest"), shrink=0.7)
            several = len(descriptor.rings) > 1
            middle[1].set(title="Code map" + ", first scale" * several, xticks=[], yticks=[])
        last.stairs(
            values, np.arange(len(values) + 1) - 0.5, fill=True, color=COLOURS[0], linewidth=0.5
        )
        last.set(title=title, xlabel="Bin")
        return encoded(figure, form)
