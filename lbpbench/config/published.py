"""Attaching figures from papers to the cells of a config.

A figure is a reported score, such as an accuracy. The key `published` gives figures for the
config's own cells. The key `quoted` gives rows for other methods on the same data.
"""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lbpbench.config.cells import Cell
from lbpbench.config.settings import checked_keys, checked_type
from lbpbench.core import registry
from lbpbench.core.hashing import digest
from lbpbench.core.registry import changes_test_images, normalised_name
from lbpbench.errors import UserError, error_context, first_few, suggestion

if TYPE_CHECKING:
    from lbpbench.tasks.base import Task

Figures = dict[tuple[str, ...], str]
"""Figures as text. Each key holds the normalised names that locate a figure on the axes."""


DataPlace = tuple[tuple[str, str], ...]
"""The data that a cell is tested on, as pairs of a data axis and the cell's name on that axis."""


def figures_in(given: Any, is_percent: bool, keys: tuple[str, ...] = ()) -> Figures:
    """Flatten and validate the nested figures in a config.

    Parameters
    ----------
    given : dict or str
        One figure, or nested dicts with a level for each axis.
    is_percent : bool
        Whether each figure must lie between 0 and 100.
    keys : tuple of str, optional
        The keys of the enclosing dicts. Only the recursion passes this.

    Raises
    ------
    UserError
        If a figure is not a number with an optional deviation, or is out of range.

    Examples
    --------
    >>> figures_in({"LBP": {"8,1": "85.6 +- 1.9"}}, is_percent=True)
    {('lbp', '8,1'): '85.6±1.9'}
    """
    if isinstance(given, dict):
        nested = (
            figures_in(value, is_percent, (*keys, _normalised_key(key)))
            for key, value in given.items()
        )
        return {place: figure for part in nested for place, figure in part.items()}
    figure = str(given).replace(" ", "").replace("+-", "±").replace("+/-", "±")
    if not re.fullmatch(r"-?\d+(\.\d+)?(±\d+(\.\d+)?)?", figure):
        raise UserError(f"write {given!r} like 85.6 or 85.64±1.91.")
    if is_percent and not 0 <= float(figure.partition("±")[0]) <= 100:
        raise UserError(f"{figure} is not between 0 and 100.")
    return {keys: figure}


def _normalised_key(name: Any) -> str:
    return normalised_name(str(name).replace(" ", ""))


def with_published(cells: list[Cell], axes: list[str], figures: Figures) -> list[Cell]:
    """Return the cells, each with its published figure if it has one.

    The keys of `figures` follow the order of `axes`. If two cells have the same names on these
    axes, only the first gets the figure. Raise a `UserError` if a figure matches no cell.
    """
    names = (cell.names() for cell in cells)
    places = [tuple(_normalised_key(name[axis]) for axis in axes if axis in name) for name in names]
    if () in figures and len(cells) == 1:
        places = [()]
    for place in figures.keys() - set(places):
        hint = suggestion(" > ".join(place), [" > ".join(known) for known in places])
        raise UserError(f"published.figures: {' > '.join(place)} is not a cell. {hint}")
    left = dict(figures)
    return [replace(c, published=left.pop(p, None)) for c, p in zip(cells, places, strict=True)]


def quoted_rows(given: Any, task: "Task") -> dict[str, dict[str, Any]]:
    """Validate a config's `quoted` section, and return its rows by name.

    Each row is a dict with a `source`, a `measure`, `figures` as from `figures_in`, and perhaps a
    `citation`. The default measure is the task's first metric.
    """
    rows = {}
    example = "MRELBP: {source: Liu 2016, figures: {uiuc: 96.88}}"
    for name, row in checked_type(given, dict, f"quoted: write each row like {example}.").items():
        with error_context(f"quoted.{name}"):
            row = {"measure": task.metrics[0].name} | checked_keys(
                row, "a row", ("source", "measure", "figures", "citation")
            )
            if not (row.get("source") and isinstance(row["source"], str) and "figures" in row):
                raise UserError(f"needs its source and its figures, like {example}.")
            checked_type(row.get("citation", ""), str, "citation: must be text or a BibTeX entry.")
            metric = registry.find_metric(str(row["measure"]))
            figures = figures_in(row["figures"], metric.is_percent)
            rows[name] = row | {"figures": figures, "measure": metric.name}
    return rows


def with_quoted(cells: list[Cell], rows: dict[str, dict[str, Any]]) -> list[Cell]:
    """Return the cells, each with the quoted figures for its data.

    `rows` comes from `quoted_rows`. Raise a `UserError` unless each figure matches exactly one
    combination of dataset, protocol and degradation, and its measure fits the task there.
    """
    places = [tuple(i for i in cell.names().items() if changes_test_images(i[0])) for cell in cells]
    examples = dict(zip(places, cells, strict=True))
    quoted: dict[DataPlace, dict[str, str]] = {place: {} for place in places}
    for name, row in rows.items():
        for keys, figure in row["figures"].items():
            with error_context(f"quoted.{name}"):
                place = _only_place(keys, examples)
                task, measure = examples[place].task, row["measure"]
                is_listed = any(metric.name == measure for metric in task.metrics)
                if not is_listed and registry.task_of_metric(measure) is not task:
                    fitting = task.metrics[0].name
                    raise UserError(f"its measure must fit the protocol, as {fitting} would.")
            quoted[place][name] = figure
    return [replace(cell, quoted=quoted[place]) for cell, place in zip(cells, places, strict=True)]


def _only_place(keys: tuple[str, ...], places: dict[DataPlace, Cell]) -> DataPlace:
    """Return the one place that a figure's keys refer to, or raise a `UserError`.

    A figure that names no degradation is for clean images.
    """
    for key in keys:
        axes = {axis for place in places for axis, name in place if key in _spellings(axis, name)}
        if len({axis.partition(".")[0] for axis in axes}) > 1:
            raise UserError(
                f"{key} is ambiguous. Write {' or '.join(f'{a}={key}' for a in sorted(axes))}."
            )
    found = []
    for place, cell in places.items():
        named = [{axis for axis, name in place if key in _spellings(axis, name)} for key in keys]
        names_level = any(axis.startswith("degrade") for axes in named for axis in axes)
        if all(named) and (names_level or not cell.degrade):
            found.append(place)
    if not found:
        hint = suggestion(
            "".join(keys[-1:]), (name for place in places for _, name in place if name)
        )
        has_levels = any(cell.degrade for cell in places.values())
        level = " A figure with no level is for clean images." if has_levels else ""
        raise UserError(f"no cell is on {' > '.join(keys) or 'clean images'}.{level} {hint}")
    if found[1:]:
        choices = first_few(" > ".join(name for _, name in place if name) for place in found)
        raise UserError(
            f"a figure must name one dataset and level, by their `as` names if needed: {choices}."
        )
    return found[0]


def _spellings(axis: str, name: str) -> set[str]:
    """Return the keys by which a figure may refer to a name on an axis.

    A key may omit the name's parameters or its leading folders, or may be written as `axis=name`.
    """
    parts = name.partition(" (")[0].rstrip("/").split("/")
    tails = ("/".join(parts[k:]) for k in range(len(parts)))
    return set(
        map(_normalised_key, [name, *tails, f"{axis}={name}", f"{axis.rpartition('.')[2]}={name}"])
    )


def copy_paper_figures(original: list[Cell], cells: list[Cell]) -> list[Cell]:
    """Copy figures from papers to the cells that are still comparable after `--set` options.

    A published figure needs the same data and the same method. A quoted figure needs only the same
    data.

    Parameters
    ----------
    original : list of Cell
        The cells that the config describes without overrides, with their figures.
    cells : list of Cell
        The cells after the overrides.
    """
    published = {_cell_digest(cell): cell.published for cell in original}
    quoted = {_data_digest(cell): cell.quoted for cell in original}
    return [
        replace(c, published=published.get(_cell_digest(c)), quoted=quoted.get(_data_digest(c), {}))
        for c in cells
    ]


def _data_digest(cell: Cell) -> str:
    """Return a digest of a cell's task, dataset, protocol and degradation.

    The digest ignores the seeds, the number of repeats, and the path of a named dataset.
    """
    protocol = {k: str(v) for k, v in cell.protocol.items() if k not in ("seed", "repeats")}
    place = cell.source.path if cell.source.name == "own" else None
    degrade = [step.spec | {"seed": None} for step in cell.degrade]
    return digest(cell.task.name, cell.source.spec | {"path": place}, protocol, degrade)


def _cell_digest(cell: Cell) -> str:
    """Return a digest of a cell's data and its methods."""
    methods = [(method.descriptor.spec, method.learner.spec) for method in cell.methods]
    return digest(_data_digest(cell), methods)
