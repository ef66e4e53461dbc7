"""The plotting style and the drawing functions that the report and `lbpbench show` share."""

import io
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from lbpbench.core.arrays import Array
from lbpbench.errors import printable

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS, HEAT_MAP = "os^Dv", "inferno"
CLASS_COLOURS = [
    *map(to_rgb, COLOURS[:6]), to_rgb("#F0E442"),
    *(matplotlib.colormaps["tab20b"](k)[:3] for k in (1, 5, 9, 13, 17, 3, 7, 11, 15, 19)),
]  # fmt: skip

_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # A $ in a class name must not start a formula.
    "text.usetex": False,
    "svg.fonttype": "none",  # The browser has glyphs for scripts that Matplotlib's font lacks.
    "pdf.fonttype": 42,  # Embed TrueType fonts, because publishers refuse Type 3 fonts.
}


@contextmanager
def style() -> Iterator[None]:
    """Apply lbpbench's Matplotlib style in a block, and hide warnings about missing glyphs."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def class_colours(count: int, painted: Sequence[str] = ()) -> Array:
    """Return an RGB row for each class: the colour that it was painted in, or one of our own."""
    own = (CLASS_COLOURS[k % len(CLASS_COLOURS)] for k in range(count))
    return np.array(list(map(to_rgb, painted) if painted else own))


def heat_colours(levels: Array) -> Array:
    """Return RGBA from 0 to 1 for 8-bit levels of heat. A low level is nearly transparent."""
    colours = matplotlib.colormaps[HEAT_MAP](np.arange(256))
    colours[:, 3] = np.interp(np.arange(256), [50, 128], [0, 0.65])
    return np.asarray(colours[levels])


def percent_bars(
    figures: Mapping[str, tuple[float, float | None]], label: str, colours: Any
) -> Figure:
    """Draw a horizontal bar for each mean, with its standard deviation."""
    means = [mean for mean, _ in figures.values()]
    deviations = [deviation or 0 for _, deviation in figures.values()]
    axes = (figure := Figure((5, 0.9 + 0.3 * len(figures)))).subplots()
    axes.barh(list(figures), means, xerr=deviations, color=colours, ec="#555555")
    for row, mean in enumerate(means):
        axes.annotate(f"{mean:.1f}", (102, row), va="center", annotation_clip=False)
    axes.set(xlabel=label, xlim=(0, 100))
    axes.invert_yaxis()
    return figure


def figure_bytes(figure: Figure, form: str) -> bytes:
    """Return a figure as the bytes of a file in the format `form`: "png", "svg" or "pdf"."""
    out = io.BytesIO()
    # This metadata tells a later command that lbpbench drew the file, so it may be replaced.
    mark = {"Software" if form == "png" else "Creator": "lbpbench"}
    figure.savefig(out, format=form, dpi=150, metadata=mark)
    return out.getvalue()


def shortened(name: str, most: int = 28) -> str:
    """Return a printable name of at most `most` characters, with the middle cut out if needed.

    Examples
    --------
    >>> shortened("a_very_long_class_name", 12)
    'a_very…_name'
    """
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def all_shortened(names: Iterable[str], most: int = 28) -> list[str]:
    """Shorten several names to about `most` characters, so that different names stay different.

    If two names would become equal, each keeps the part where the names first differ. Any names
    that are still equal get a number, such as `#2`.

    Examples
    --------
    >>> all_shortened(["sample_of_oak_from_above", "sample_of_elm_from_above"], 15)
    ['sampl…f_oak_fr…', 'sampl…f_elm_fr…']
    """
    whole = list(map(printable, names))
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(whole):
        alike.setdefault(shortened(name, most), []).append(name)
    short, third = {}, most // 3
    for common, group in alike.items():
        start = max(len(os.path.commonprefix(group)) - third // 2, third)
        for name in group:
            middle = name[start : start + most - third - 2]
            parted = f"{name[:third]}…{middle}" + ("…" if len(name) > start + len(middle) else "")
            short[name] = parted if group[1:] else common
    counts = Counter(short.values())
    numbers = {name: k for k, name in enumerate(short, 1)}
    return [f"{short[n]} #{numbers[n]}" if counts[short[n]] > 1 else short[n] for n in whole]


def series_style(number: int) -> dict[str, Any]:
    """Return Matplotlib's colour, marker and line style for the series with this index.

    When the colours run out, they are used again with a dashed line.

    Examples
    --------
    >>> series_style(0)
    {'color': '#0072B2', 'marker': 'o', 'linestyle': '-'}
    """
    turn, colour = divmod(number, len(COLOURS))
    marker, line = MARKERS[number % len(MARKERS)], "--" if turn % 2 else "-"
    return {"color": COLOURS[colour], "marker": marker, "linestyle": line}


def draw_neighbourhood(axes: Axes, scales: Sequence[Sequence[Sequence[float]]]) -> None:
    """Draw the sampling points of a neighbourhood on the pixel grid.

    If there is only one scale and it has at most 16 points, each point shows the number of its bit.

    Parameters
    ----------
    axes : Axes
        The axes to draw on.
    scales : sequence of array-like of shape (points, 2)
        For each scale, the row and column offsets of its points from the centre pixel.
    """
    reach = max(int(np.ceil(np.abs(offsets).max())) for offsets in scales) + 0.5
    if reach < 20:
        for edge in np.arange(-reach, reach + 1):
            axes.axhline(edge, color="#cccccc", linewidth=0.6)
            axes.axvline(edge, color="#cccccc", linewidth=0.6)
    axes.fill([-0.5, 0.5, 0.5, -0.5], [-0.5, -0.5, 0.5, 0.5], color="#e4e4e4")
    numbered = len(scales) == 1 and len(scales[0]) <= 16
    for k, offsets in enumerate(scales):
        rows, columns = np.transpose(offsets)
        axes.scatter(columns, rows, 110 if numbered else 16, zorder=3, **series_style(k))
        for p, (y, x) in enumerate(offsets if numbered else ()):
            axes.text(x, y, str(p), color="white", size=7, ha="center", va="center_baseline")
    axes.set(xlim=(-reach, reach), ylim=(reach, -reach), aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
