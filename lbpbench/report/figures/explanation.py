"""The picture that `lbpbench show` draws of one prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from lbpbench.core.plotting import COLOURS, all_shortened, figure_bytes, shortened, style
from lbpbench.images.image import Image
from lbpbench.pipeline.explanation import CueLeads
from lbpbench.pipeline.model import Prediction
from lbpbench.report.page.thumbnails import small_picture

MOST_CLASSES, NEIGHBOURS = 6, 5
FOR, AGAINST, NEUTRAL = COLOURS[0], COLOURS[1], "#999999"


class Neighbour(NamedTuple):
    """A training image near the image that was predicted."""

    name: str
    label: str
    rank: int  # The nearest of all the training images has the rank 1.
    distance: float
    image: Image


class Explanation(NamedTuple):
    """A prediction, with the evidence for it."""

    prediction: Prediction
    image: Image
    neighbours: dict[str, list[Neighbour]]  # By the heading of their row.
    leads: CueLeads | None

    @property
    def verdict(self) -> str:
        """A sentence that gives the prediction."""
        found = self.prediction
        line = found.label or f"unknown ({found.reason}), and nearest to {found.nearest}"
        if found.probability is None or found.probabilities is None:
            return line
        line += f", with probability {found.probability:.3f}"
        likeliest = max(found.probabilities, key=found.probabilities.__getitem__)
        if found.probabilities[likeliest] > found.probabilities[str(found.nearest)]:
            line += f". The threshold for recall decided against {likeliest}"
        return line


def explanation_picture(explanation: Explanation, form: str) -> bytes:
    """Draw the image, its classes' probabilities, the cues, and rows of near training images.

    The result is the contents of a file in the format `form`, which is `png`, `pdf` or `svg`.
    """
    found, rows = explanation.prediction, explanation.neighbours
    with style():
        heights = [3, *[2.5] * len(rows)]
        figure = Figure((11, sum(heights) + 0.4))
        figure.suptitle(f"{shortened(found.file, 50)}: {shortened(explanation.verdict, 120)}")
        grid = figure.add_gridspec(len(heights), height_ratios=heights)
        top, *below = (figure.add_subfigure(grid[k]) for k in range(len(heights)))
        image, classes, cues = top.subplots(1, 3, width_ratios=[1, 1.1, 1.3])
        _draw_image(image, explanation.image)
        image.set_title("The prepared image")
        _draw_probabilities(classes, found)
        _draw_leads(cues, explanation.leads, found)
        for part, (heading, neighbours) in zip(below, rows.items(), strict=True):
            _draw_neighbours(part, heading, neighbours)
        return figure_bytes(figure, form)


def _draw_image(axes: Axes, image: Image) -> None:
    axes.imshow(np.asarray(small_picture(image, image.mask, side=400)))
    axes.set(xticks=[], yticks=[])
    axes.set_box_aspect(1)  # Images of any shape then line up.
    axes.set_adjustable("datalim")
    axes.spines[:].set_visible(False)


def _draw_probabilities(axes: Axes, found: Prediction) -> None:
    if not (shares := found.probabilities):
        _say(axes, "This model has no probabilities.")
        return
    others = sorted(shares.keys() - {found.nearest})
    others.sort(key=lambda name: (-shares[name], name != found.runner_up))
    names = [str(found.nearest), *others][:MOST_CLASSES]
    colours = [{found.nearest: FOR, found.runner_up: AGAINST}.get(n, NEUTRAL) for n in names]
    _draw_bars(axes, names, [shares[name] for name in names], colours, "{:.3f}")
    axes.set(title="Classes", xlabel="Probability", xlim=(0, 1.2), xticks=[0, 0.5, 1])


def _draw_leads(axes: Axes, leads: CueLeads | None, found: Prediction) -> None:
    if not leads:
        _say(axes, "This method weighs no separate cues.")
        return
    cues = sorted(leads.by_cue, key=lambda cue: -abs(leads.by_cue[cue]))
    values = [leads.by_cue[cue] for cue in cues]
    colours = [FOR if value >= 0 else AGAINST for value in values]
    _draw_bars(axes, [cue or "others" for cue in cues], values, colours, "{:+.2f}")
    axes.axvline(0, color="black", linewidth=0.8)
    reach = 1.35 * max(map(abs, values)) or 1
    first, second = all_shortened([str(found.nearest), str(found.runner_up)], 20)
    unit = "Log odds" if leads.are_log_odds else "Lead in score"
    axes.set(
        title="Cues that decided",
        xlabel=f"← for {second}     for {first} →\n{unit}, {sum(values):+.2f} in all",
        xlim=(-reach, reach),
    )


def _draw_bars(
    axes: Axes, names: Sequence[str], values: Sequence[float], colours: Sequence[str], form: str
) -> None:
    bars = axes.barh(range(len(names)), values, color=colours)
    axes.bar_label(bars, fmt=form, padding=3)
    axes.set_yticks(range(len(names)), all_shortened(names, 20))
    axes.set_ylim(max(len(names), 4) - 0.4, -0.6)


def _draw_neighbours(part: SubFigure, heading: str, neighbours: list[Neighbour]) -> None:
    part.suptitle(shortened(heading, 100), x=0.01, ha="left", size=10, weight="bold")
    places = part.subplots(1, NEIGHBOURS)
    names = all_shortened((neighbour.name for neighbour in neighbours), 32)
    for axes, neighbour, name in zip(places, neighbours, names, strict=False):
        _draw_image(axes, neighbour.image)
        axes.set_title(f"#{neighbour.rank:,} {shortened(neighbour.label, 24)}")
        axes.set_xlabel(f"{name}\ndistance {round(neighbour.distance, 10):.3g}", size=8)
    for axes in places[len(neighbours) :]:
        axes.set_axis_off()


def _say(axes: Axes, sentence: str) -> None:
    axes.text(0.5, 0.5, sentence, ha="center", va="center", color="#555555")
    axes.set_axis_off()
