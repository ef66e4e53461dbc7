"""The figures that tables show, each of which is derived from stored predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.results.runs import Result

Interval = tuple[float, float]
Summary = tuple[float, float | None]
"""A mean, and the standard deviation if there are several values."""


class Unit(Enum):
    """The unit of a metric. The value is the phrase that follows the metric's title."""

    PERCENT = " in %"
    NONE = ""
    TARGET = " in the target's units"


@dataclass(frozen=True)
class Metric:
    """One way to score a stored result.

    Attributes
    ----------
    name : str
        The name that `--measure` takes.
    phrase : str
        The metric's name as it is written inside a sentence, such as `balanced accuracy`.
    by_split : callable
        A function from a result to its figure for each split, or to one figure if it `is_pooled`.
    unit : Unit
        The unit of the figures.
    higher_is_better : bool
        Whether the highest figure is the best one.
    is_pooled : callable
        A function that says whether a result's splits must be pooled into one figure.
    interval : callable
        A function from a result to the 95% interval for new images, or to None.
    by_class : callable or None
        For a metric with a figure for each class, a function from a result to those figures.
    specialise : callable or None
        For a name with a placeholder, such as `precision@k`, a function that fills it in.
    heading : str
        A column's heading, if it differs from the name.
    """

    name: str
    phrase: str
    by_split: Callable[[Result], Array]
    unit: Unit = Unit.PERCENT
    higher_is_better: bool = True
    is_pooled: Callable[[Result], bool] = lambda _: False
    interval: Callable[[Result], Interval | None] = lambda _: None
    by_class: Callable[[Result], dict[str, Summary]] | None = None
    specialise: Callable[[Result], "Metric"] | None = None
    heading: str = ""

    def summary(self, result: Result) -> Summary:
        """Return the mean and the standard deviation of the result's figures."""
        return summarise(self.by_split(result))

    def for_result(self, result: Result) -> "Metric":
        """Return the metric with any placeholder in its name filled in from the result."""
        return self.specialise(result) if self.specialise else self

    @property
    def key(self) -> str:
        """The name with underscores, for a CSV column or a field of a model's `Training`."""
        return self.name.replace("-", "_").replace("@", "_at_")

    @property
    def is_percent(self) -> bool:
        """Whether the figures are percentages."""
        return self.unit is Unit.PERCENT

    @property
    def sign(self) -> int:
        """The factor that makes a better figure a higher number."""
        return 1 if self.higher_is_better else -1

    @property
    def title(self) -> str:
        """The phrase with a capital letter, for headings and axes."""
        return self.phrase[0].upper() + self.phrase[1:]

    @property
    def axis_label(self) -> str:
        """The title, with the unit if that is percent."""
        return f"{self.title} (%)" if self.is_percent else self.title


def summarise(values: Array) -> Summary:
    """Return the mean, and the sample standard deviation if there are two values or more.

    Examples
    --------
    >>> summarise(np.array([90.0, 92.0, 94.0]))
    (92.0, 2.0)
    """
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else None
