"""Which result goes in which row and column, and what they are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lbpbench.core.registry import DATA_KINDS, plain
from lbpbench.errors import UserError, suggestion
from lbpbench.report.measures import MEASURES
from lbpbench.results.runs import Result, Run

Place = tuple[str | None, ...]
"""Values on some axes; None where a cell is not on an axis."""


@dataclass(frozen=True)
class Options:
    """The choices of `lbpbench table`."""

    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    decimals: int = 2
    bold: str | None = None  # "row", "column" or "none"
    measure: str | None = None
    published: bool = False
    length: bool = False
    time: bool = False
    against: Sequence[str] = ()

    def __post_init__(self) -> None:
        choices = (self.bold, ["row", "column", "none"]), (self.measure, [*MEASURES, "recall"])
        for given, valid in choices:
            if given is not None and given not in valid:
                raise UserError(f"'{given}' is not valid. {suggestion(given, valid)}")
        if self.decimals not in range(11):
            raise UserError("decimals: must be from 0 to 10.")


@dataclass(frozen=True, eq=False)
class Entry:
    names: dict[str, str]  # its value on every axis that it is on
    result: Result
    run: Run

    def place(self, axes: Sequence[str]) -> Place:
        return tuple(map(self.names.get, axes))


class Layout:
    """One or more runs as one table."""

    def __init__(self, runs: Sequence[Run], options: Options) -> None:
        self.runs, self.options = runs, options
        self.entries = _entries(runs)
        self.axes = list(dict.fromkeys(axis for entry in self.entries for axis in entry.names))
        given = {k: v for run in runs for k, v in run.manifest.labels.items()} | dict(
            options.labels
        )
        self.labels = {plain(name): label for name, label in given.items()}
        known = [*self.axes, *(name for entry in self.entries for name in entry.names.values())]
        for name in options.labels:
            if plain(name) not in map(plain, [*known, *map(_short, self.axes)]):
                raise UserError(f"--label: '{name}' is not in the table. {suggestion(name, known)}")
        self.column_axes, self.row_axes = self._arrange()
        self.shown_axes = [*self.row_axes, *self.column_axes]
        title = runs[0].manifest.title or runs[0].manifest.name
        if runs[0].whereabouts:
            title = f"{title} ({runs[0].whereabouts})"
        names = (run.whereabouts or run.manifest.name for run in runs)
        self.title = title if len(runs) == 1 else ", ".join(names)

    def axes_of(self, *kinds: str) -> list[str]:
        """The axes of these components and of their swept parameters."""
        return [axis for axis in self.axes if axis.startswith(kinds)]

    def label(self, name: str | None) -> str:
        return self.labels.get(plain(name), name) if name else ""

    def heading(self, axis: str) -> str:
        return self.labels.get(plain(axis)) or self.label(_short(axis))

    def describe(self, entry: Entry, axes: Sequence[str] | None = None) -> str:
        """By its row and column, or by these axes."""
        axes = self.shown_axes if axes is None else axes
        return " / ".join(
            self.value(axis, entry.names[axis]) for axis in axes if axis in entry.names
        )

    def value(self, axis: str, name: str) -> str:
        """A bare number says which parameter it is."""
        is_number = name.replace(".", "").isdecimal() and plain(name) not in self.labels
        return f"{self.heading(axis)}={name}" if is_number and "." in axis else self.label(name)

    def places(self, axes: Sequence[str]) -> list[Place]:
        """In the order of the first axis's values, then of the second's, and so on."""
        places = dict.fromkeys(entry.place(axes) for entry in self.entries)
        ranks = [
            {v: k for k, v in enumerate(dict.fromkeys(values))}
            for values in zip(*places, strict=True)
        ]
        return sorted(places, key=lambda place: [r[v] for r, v in zip(ranks, place, strict=True)])

    def select(self, names: Sequence[str], option: str) -> tuple[list[str], list[Entry]]:
        """The cells that have all these names, labels or `axis=name`s; and the axes so fixed."""
        known: dict[str, set[tuple[str, str]]] = {}
        for axis, name in {item for entry in self.entries for item in entry.names.items()}:
            for spelling in name, self.label(name), f"{axis}={name}", f"{_short(axis)}={name}":
                known.setdefault(plain(spelling), set()).add((axis, name))
        fixed = []
        for given in names:
            if plain(given) not in known:
                hint = suggestion(
                    given, (n for entry in self.entries for n in entry.names.values())
                )
                raise UserError(f"{option}: '{given}' is not in the table. {hint}")
            # A run is often named after its dataset or method, which is what is meant.
            found = sorted(known[plain(given)], key=lambda item: (item[0] == "run", item))
            if found[1:] and found[1][0] != "run":
                spellings = " or ".join(f"{axis}={name}" for axis, name in found)
                raise UserError(f"{option}: '{given}' is ambiguous. Write {spellings}.")
            fixed.append(found[0])
        entries = [
            e for e in self.entries if all(e.names.get(axis) == name for axis, name in fixed)
        ]
        if not entries:
            raise UserError(f"{option}: no cell is {' and '.join(names)} at once.")
        return [axis for axis, _ in fixed], entries

    def _arrange(self) -> tuple[list[str], list[str]]:
        rows, columns = (
            [self._axis(a) for a in axes] for axes in (self.options.rows, self.options.columns)
        )
        if both := set(rows) & set(columns):
            raise UserError(f"'{both.pop()}' is in both --rows and --columns.")
        varying = [axis for axis in self.axes if len(self.places([axis])) > 1]
        grids = [run.manifest.axes for run in self.runs]
        natural = [a for a in grids[0] if a in self.axes and all(a in grid for grid in grids)]
        if not columns:
            data = [a for a in DATA_KINDS if a in varying and len(self.runs) > 1 and not rows]
            free = [axis for axis in natural or ["descriptor", "classifier"] if axis not in rows]
            columns = data[:1] or free[-1:] or [a for a in self.axes if a not in rows][:1]
        rows += [axis for axis in natural if axis not in rows + columns and axis in varying]
        # Anything else that differs must show, unless what shows already decides it.
        for axis in varying:
            shown = rows + columns
            deciding = {"run": shown, "protocol": ["dataset"] if "dataset" in shown else []}
            if axis not in shown and not self._decides(deciding.get(axis, []), axis):
                rows.append(axis)
        unused = [axis for axis in ("descriptor", "classifier", "dataset") if axis not in columns]
        return columns, rows or unused[:1]

    def _decides(self, axes: list[str], other: str) -> bool:
        """Whether cells that agree on these axes agree on the other too."""
        return len(self.places([*axes, other])) == len(self.places(axes))

    def _axis(self, name: str) -> str:
        for axis in self.axes:
            if plain(name) in (plain(axis), plain(_short(axis))):
                return axis
        raise UserError(f"'{name}' is not an axis of this table. {suggestion(name, self.axes)}")


def _short(axis: str) -> str:
    return axis.rpartition(".")[2]


def _entries(runs: Sequence[Run]) -> list[Entry]:
    """Runs with the same axes keep them. Otherwise each parameter is written into its component."""
    swept = {frozenset(axis for axis in run.manifest.axes if "." in axis) for run in runs}
    entries, seen, versions = [], set(), dict[tuple[str, ...], list[str]]()
    for number, run in enumerate(runs, 1):
        namesakes = sum(other.manifest.name == run.manifest.name for other in runs)
        name = run.manifest.name + (f" #{number}" if namesakes > 1 else "")
        for result in run.results:
            names = dict(result.entry.names if len(swept) == 1 else result.entry.whole_names)
            # Other images or groups under the same name are another dataset.
            known = versions.setdefault(
                tuple(v for k, v in names.items() if k.startswith("dataset")), []
            )
            content = (
                f"{result.dataset.fingerprint} {result.dataset.groups}" if len(runs) > 1 else ""
            )
            known += [content] * (content not in known)
            names["dataset"] += f" #{known.index(content) + 1}" if content != known[0] else ""
            identity = *names.items(), result.entry.cell
            if identity not in seen:
                seen.add(identity)
                entries.append(Entry(names | ({"run": name} if len(runs) > 1 else {}), result, run))
    return entries
