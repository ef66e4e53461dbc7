"""One score for each method on each dataset, for the ranks and for the chart of costs."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.core.dataset import connected_components
from lbpbench.errors import first_few
from lbpbench.report.entries import Entry, grouped
from lbpbench.report.layout import Layout
from lbpbench.tasks.metrics import Metric


@dataclass(frozen=True)
class Scores:
    """A complete matrix of scores, with a row for each dataset and a column for each method.

    Attributes
    ----------
    methods : list of str
        The names of the methods.
    entries : list of list of Entry
        The cells of each method.
    figures : ndarray of shape (datasets, methods)
        The mean scores.
    metrics : list of Metric
        The distinct metrics among the scores.
    degradation : str
        A phrase about the degradation of the test images. It is empty for clean images.
    remarks : list of str
        Notes for the user about what was left out or averaged.
    """

    methods: list[str]
    entries: list[list[Entry]]
    figures: Array
    metrics: list[Metric]
    degradation: str
    remarks: list[str]

    @classmethod
    def of(cls, layout: Layout) -> "Scores":
        """Collect the scores of a layout.

        A method is left out if it lacks a score on any dataset. Results on degraded images are left
        out if there are results on clean images. Scores on mostly the same images are averaged, and
        count as one dataset.
        """
        entries, remarks = layout.clean_entries, []
        if len(entries) < len(layout.entries):
            remarks.append("Only the figures on clean test images count here.")
        test_sets = grouped(entries, lambda entry: (entry.place(layout.dataset_axes), entry.level))
        row_of = {entry: k for k, members in enumerate(test_sets.values()) for entry in members}
        by_method = grouped(entries, lambda entry: entry.place(layout.method_axes)).values()
        complete = [each for each in by_method if len({row_of[e] for e in each}) == len(test_sets)]
        if lacking := [layout.method(each[0]) for each in by_method if each not in complete]:
            remarks.append(
                f"Left out, for lack of a figure on every dataset: {first_few(lacking, 6)}."
            )
        figures = np.zeros((len(test_sets), len(complete)))
        for k, entry in ((k, entry) for k, each in enumerate(complete) for entry in each):
            figures[row_of[entry], k] = layout.metric_of(entry).summary(entry.result)[0]
        datasets = _datasets([members[0] for members in test_sets.values()])
        if len(distinct := np.unique(datasets)) < len(test_sets):
            remarks.append("Figures on the same images are averaged, and count as one dataset.")
        metrics = (layout.metric_of(entry).for_result(entry.result) for entry in entries)
        levels = dict.fromkeys(layout.label(entry.level) for entry in entries)
        return cls(
            [layout.method(each[0]) for each in complete],
            complete,
            np.array([figures[datasets == dataset].mean(axis=0) for dataset in distinct]),
            list({metric.name: metric for metric in metrics}.values()),
            f"test images degraded by {first_few(levels, 4)}"
            if entries[0].result.cell.degrade
            else "",
            remarks,
        )

    @property
    def signed_scores(self) -> Array:
        """The scores, negated if necessary so that a higher value is always better."""
        return self.metrics[0].sign * self.figures


def can_rank(layout: Layout) -> bool:
    """Say whether there are several datasets, and several methods with a score on all of them."""
    return not layout.is_by_class and min(Scores.of(layout).figures.shape) > 1


def _datasets(entries: list[Entry]) -> Array:
    """Return, for each entry, the index of the first entry that has mostly the same images.

    Results on the same images are not independent evidence, so they must count as one dataset.
    """
    images = [set(entry.result.dataset.digests) for entry in entries]
    pairs = combinations(enumerate(images), 2)
    same = [(i, j) for (i, a), (j, b) in pairs if 2 * len(a & b) > min(len(a), len(b))]
    return connected_components(len(entries), same)
