"""Drawing where the defects lie: a heat map, a mask, and an overlay."""

from collections.abc import Iterator

import numpy as np
import PIL.Image
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lbpbench.core.plotting import HEAT_MAP, figure_bytes, heat_colours, shortened, style
from lbpbench.images.image import Image
from lbpbench.pipeline.defect_maps import DefectMap
from lbpbench.report.figures.maps import LONGEST_SIDE, png_bytes, shades_of

ENDINGS = ["-heat.png", "-mask.png", "-overlay.png"]
MOST_BOXES = 50


def defect_pictures(image: Image, found: DefectMap, name: str, source: str) -> Iterator[bytes]:
    """Yield a PNG file for each of the `ENDINGS`.

    In the heat map, the values 0 to 255 stand for the scores 0 to 2, whatever the image.
    """
    levels = np.empty(found.heat.shape, np.uint8)
    for row, heat in zip(levels, found.heat, strict=True):  # Going row by row saves memory.
        row[:] = np.rint(127.5 * heat).clip(0, 255)
    picture = PIL.Image.fromarray(levels)
    picture.putpalette(
        np.rint(255 * heat_colours(np.arange(256))[:, :3]).astype(np.uint8).tobytes()
    )
    yield png_bytes(picture, source)
    yield png_bytes(PIL.Image.fromarray(found.mask * np.uint8(255)), source)
    step = -(-max(image.shape) // LONGEST_SIDE)
    tint = heat_colours(levels[::step, ::step])
    inside = np.ones(tint.shape[:2], bool) if image.mask is None else image.mask[::step, ::step]
    blend = (1 - tint[:, :, 3:]) * shades_of(image, step, inside) + tint[:, :, 3:] * tint[:, :, :3]
    rows, columns = image.shape
    with style():
        figure = Figure(
            (min(max(7 * columns / rows, 4), 10) + 1, min(max(9 * rows / columns, 3), 8))
        )
        axes = figure.subplots()
        axes.imshow((255 * blend).astype(np.uint8), extent=(0, columns, rows, 0))
        for number, defect in enumerate(found.defects[:MOST_BOXES], 1):
            margin = max(image.shape) / 100
            corner = defect.left - margin, defect.top - margin
            size = defect.width + 2 * margin, defect.height + 2 * margin
            axes.add_patch(Rectangle(corner, *size, fill=False, ec="cyan", lw=1))
            axes.annotate(str(number), corner, (0, 2), textcoords="offset points", color="cyan")
        axes.set_title(f"{shortened(name, 40)}: {found.label}, score {found.score:.2f}")
        axes.set_axis_off()
        bar = figure.colorbar(ScalarMappable(Normalize(0, 2), HEAT_MAP), ax=axes, label="Score")
        bar.ax.axhline(min(found.threshold, 2), color="cyan")
        yield figure_bytes(figure, "png")
