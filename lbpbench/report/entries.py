"""The cells of one or more runs, with names that are consistent across all the runs."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from lbpbench.results.runs import Result, Run

K = TypeVar("K", bound=Hashable)

Place = tuple[str | None, ...]
"""A cell's values on some axes, with None for an axis on which the cell has no value."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One cell of a table.

    Attributes
    ----------
    names : dict of str to str
        The cell's value on each of its axes.
    result : Result
        The cell's stored result.
    run : Run
        The run that the result came from.
    level : str
        The degradation of the test images with all its parameters, or `none`.
    """

    names: dict[str, str]
    result: Result
    run: Run
    level: str

    @property
    def merit(self) -> float:
        """The cell's mean, with the sign that makes a better cell a higher number."""
        return self.result.task.own_metric(self.result).sign * self.result.mean

    def place(self, axes: Sequence[str]) -> Place:
        """Return the cell's values on these axes."""
        return tuple(map(self.names.get, axes))


def grouped(entries: Iterable[Entry], key: Callable[[Entry], K]) -> dict[K, list[Entry]]:
    """Group entries by a key, and keep the groups in order of first appearance."""
    groups: dict[K, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def entries_of(runs: Sequence[Run]) -> list[Entry]:
    """Return an entry for each distinct cell of the runs.

    If all the runs sweep the same parameters, each parameter keeps its own axis. Otherwise, each
    parameter is written into its component's name, as in `lbp (scales=8,2)`.
    """
    swept = {frozenset(axis for axis in run.manifest.axes if "." in axis) for run in runs}
    entries, seen, meanings = [], set(), dict[tuple[str, ...], list[str]]()
    degrades = any("degrade" in result.entry.names for run in runs for result in run.results)
    for number, run in enumerate(runs, 1):
        namesakes = sum(other.manifest.name == run.manifest.name for other in runs)
        name = run.manifest.name + (f" #{number}" if namesakes > 1 else "")
        for result in run.results:
            names = dict(result.entry.names if len(swept) == 1 else result.entry.whole_names)
            level = result.entry.whole_names.get("degrade", "none")
            if degrades:
                names.setdefault("degrade", "none")
            # A different dataset or method with a name that is already used gets a number.
            for kind, meaning in _meanings(result).items() if len(runs) > 1 else ():
                own = (kind, *(value for axis, value in names.items() if axis.startswith(kind)))
                known = meanings.setdefault(own, [])
                if meaning not in known:
                    known.append(meaning)
                suffix = f" #{known.index(meaning) + 1}" if meaning != known[0] else ""
                names[kind] += suffix
                if kind == "degrade":
                    level += suffix
            if (identity := (*names.items(), result.entry.cell)) not in seen:
                seen.add(identity)
                names |= {"run": name} if len(runs) > 1 else {}
                entries.append(Entry(names, result, run, level))
    return entries


def _meanings(result: Result) -> dict[str, str]:
    """Return what each name stands for where the name alone does not say.

    Examples are the images of a dataset, and the method behind an alias.
    """
    meanings = {"dataset": f"{result.dataset.fingerprint} {result.dataset.groups}"}
    for kind in result.cell.methods[0]:
        specs = [method[kind] for method in result.cell.methods]
        is_alias = result.entry.names[kind].partition(" (")[0] != specs[0]["name"]
        meanings[kind] = str(specs) if is_alias else ""
    steps = [step | {"seed": None} for step in result.cell.degrade]
    return meanings | ({"degrade": str(steps)} if steps else {})


def places(entries: Iterable[Entry], axes: Sequence[str]) -> list[Place]:
    """Return the distinct combinations of values that the entries have on these axes.

    The combinations are sorted by the first axis, then by the second, and so on. On each axis, the
    values keep their order of first appearance.
    """
    found = dict.fromkeys(entry.place(axes) for entry in entries)
    ranks = [
        {v: k for k, v in enumerate(dict.fromkeys(values))} for values in zip(*found, strict=True)
    ]
    return sorted(found, key=lambda place: [r[v] for r, v in zip(ranks, place, strict=True)])
