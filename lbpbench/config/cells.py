"""One cell of a grid: its components, and the names that a table gives them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from lbpbench.config.task_options import TaskOptions
from lbpbench.core.component import Component
from lbpbench.core.dataset import Dataset
from lbpbench.datasets.base import Source
from lbpbench.descriptors.base import Descriptor
from lbpbench.descriptors.capabilities import leaves
from lbpbench.images.steps import Step
from lbpbench.learners.base import ConfiguredLearner
from lbpbench.splits.protocols import Protocol

if TYPE_CHECKING:
    from lbpbench.tasks.base import Task


@dataclass(frozen=True)
class Method:
    """A descriptor paired with a learner.

    Attributes
    ----------
    descriptor : Descriptor
        The component that turns an image into features.
    learner : ConfiguredLearner
        The component that turns features into predictions.
    picks : dict of str to str
        For each setting that lists candidates under `choose`, the candidate that this method uses.
    """

    descriptor: Descriptor
    learner: ConfiguredLearner
    picks: dict[str, str]


@dataclass(frozen=True)
class Cell:
    """One experiment: a task, a dataset, a protocol, a method, and any degradation.

    Attributes
    ----------
    task : Task
        What is predicted, and how the predictions are scored.
    source : Source
        The source of the dataset.
    protocol : dict
        The protocol's settings as given. `protocol_for` adds the dataset's and the task's defaults.
    methods : tuple of Method
        One method, or the candidates among which validation chooses.
    given : dict of str to dict
        For each kind of component, the name and the parameters that the user wrote.
    axes : dict of str to str
        The cell's value on each grid axis that is a parameter, such as `descriptor.scales`.
    unaffected : list of str
        The axes of the grid whose parameters the cell's components do not have.
    degrade : tuple of Step
        The steps that are applied to the test images only.
    options : TaskOptions
        The settings that belong to the task.
    published : str or None
        The figure that a paper reports for this cell, such as `85.64±1.91`.
    quoted : dict of str to str
        The figures that papers report for other methods on this cell's data, by row name.
    """

    task: "Task"
    source: Source
    protocol: dict[str, Any]
    methods: tuple[Method, ...]
    given: dict[str, dict[str, Any]]
    axes: dict[str, str]
    unaffected: list[str]
    degrade: tuple[Step, ...] = ()
    options: TaskOptions = TaskOptions()
    published: str | None = None
    quoted: dict[str, str] = field(default_factory=dict)

    @property
    def components(self) -> list[Component]:
        """Every component that affects the results, once the images are listed and split."""
        methods = (part for m in self.methods for part in (*leaves(m.descriptor), m.learner))
        return [*methods, *self.source.prepare, *self.degrade]

    def degrade_under(self, protocol: Protocol) -> list[Step]:
        """Return the degradation steps. A random step without a seed gets the protocol's seed."""
        seed = protocol.spec.get("seed", 0)
        return [
            Step.build(s.spec | {"seed": seed}) if s.is_random and s.spec["seed"] is None else s
            for s in self.degrade
        ]

    def protocol_for(self, dataset: Dataset) -> Protocol:
        """Build the cell's protocol for a dataset.

        If the cell names no protocol, or names the default one, the default protocol's settings
        supply every parameter that the cell leaves unset.
        """
        usual = self.task.default_protocol(self.source, dataset)
        is_usual = self.protocol.get("name", usual["name"]) == usual["name"]
        return Protocol.build(usual | self.protocol if is_usual else self.protocol)

    def names(self, protocol: Protocol | None = None, whole: bool = False) -> dict[str, str]:
        """Return the cell's name on each axis of a table.

        Parameters
        ----------
        protocol : Protocol, optional
            The built protocol. If given, its full settings are shown in place of the written ones.
        whole : bool, default False
            Whether to write the parameters that the grid varies into their components' names. By
            default, each such parameter has an axis of its own.

        Returns
        -------
        dict of str to str
            The text to show, by axis. An axis is a kind of component or a dotted parameter.
        """
        given = self.given | ({"protocol": protocol.spec} if protocol else {})
        axes, names = {} if whole else self.axes, {}
        for kind, settings in given.items():
            fixed = {k: v for k, v in settings.items() if f"{kind}.{k}".casefold() not in axes}
            names[kind] = display_text(fixed)
        return names | axes


def display_text(value: Any) -> str:
    """Return the text that a table shows for a component's settings or a parameter's value.

    Examples
    --------
    >>> display_text({"name": "lbp", "scales": "8,2"})
    'lbp (scales=8,2)'
    >>> display_text({"join": ["lbp", "var"]})
    'lbp + var'
    """
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(display_text, value))}]"
    if not isinstance(value, dict):
        return str(value)
    if "as" in value:
        return str(value["as"])
    if "choose" in value:
        name = f"picked from {display_text(value['choose'])}"
    elif isinstance(value.get("join"), list):
        name = " + ".join(map(display_text, value["join"]))
    else:
        name = display_text(value.get("name", ""))
    rest = ", ".join(
        f"{k}={display_text(part)}"
        for k, part in value.items()
        if k not in ("name", "choose", "join")
    )
    return f"{name} ({rest})".strip() if rest else name
