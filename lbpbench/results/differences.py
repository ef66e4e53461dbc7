"""Finding the differences between a recomputed cell and the stored one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lbpbench.core.arrays import Array
from lbpbench.errors import first_few
from lbpbench.results.records import DataRecord
from lbpbench.results.runs import Result

PROBABILITY_TOLERANCE = 0.005  # The last digits of a probability depend on the CPU.
# Near a probability of one half, the log odds change four times as fast as the probability.
DETAIL_TOLERANCES = {"defect_log_odds": 4 * PROBABILITY_TOLERANCE}
_NO_CAUSE = "data, code and libraries are the same: does a method draw numbers with no seed?"


@dataclass(frozen=True)
class Differences:
    """The differences between a stored result and the recomputed one.

    Attributes
    ----------
    faults : list of str
        Differences in the scores and predictions, or in the user's data and methods. Any fault
        makes the verification fail.
    context : list of str
        Changes in lbpbench and its libraries, which may change without affecting the result.
    have_figures_held : bool
        Whether the predictions and the scores are the same, whatever else differs.
    """

    faults: list[str]
    context: list[str]
    have_figures_held: bool = False

    @classmethod
    def between(cls, old: Result, new: Result) -> "Differences":
        """Compare a stored result, `old`, with the recomputed result, `new`."""
        data = list(_data(old.dataset, new.dataset))
        code = list(_code(old, new))
        faults = [
            f"{kind}: {'; '.join(found)}"
            for kind, found in (("data", data), ("code", code))
            if found
        ]
        context = list(_context(old, new))
        if figures := _figures(old, new):
            faults = [f"figures: {figures}", *(faults if faults or context else [_NO_CAUSE])]
        elif faults:
            score = f"{new.task.own_metric(new).phrase} is {new.mean:.2f}"
            faults.append(f"figures: they held. Every prediction is the same, and {score}")
        return cls(faults, context, have_figures_held=not figures)


def _data(old: DataRecord, new: DataRecord) -> Iterator[str]:
    """Yield a phrase for each kind of change in the images or the splits."""
    before, after = _images(old), _images(new)
    changes = {"missing": [name for name in before if name not in after]}
    changes["new"] = [name for name in after if name not in before]
    relabelled = "in another class" if old.classes else "with another target"
    for k, what in enumerate(
        ["altered", relabelled, "in another group", "with another mask", "with another annotation"]
    ):
        changes[what] = [n for n in before if n in after and before[n][k] != after[n][k]]
    yield from (f"{first_few(names, 5)} {what}" for what, names in changes.items() if names)
    if not any(changes.values()) and (old.splits, old.tiles) != (new.splits, new.tiles):
        yield "other splits"


def _images(data: DataRecord) -> dict[str, tuple[Any, ...]]:
    """Return each image's digest, target, group, mask and annotation, by its file name."""
    labels = map(data.target, range(len(data.files)))
    masks = data.masks or [None] * len(data.files)
    annotations = data.annotations or [None] * len(data.files)
    facts = zip(data.digests, labels, data.groups, masks, annotations, strict=True)
    return dict(zip(data.files, facts, strict=True))


def _code(old: Result, new: Result) -> Iterator[str]:
    """Yield a phrase for each plugin, file or choice of method that has changed."""
    for name, digests in old.cell.code.items():
        # A plugin has a digest of its syntax and some of its text, and any may match.
        if name != "lbpbench" and set(digests.split()).isdisjoint(
            new.cell.code.get(name, "").split()
        ):
            yield f"{name} {'has changed' if name in new.cell.code else 'is no longer used'}"
    for before, after in zip(old.cell.methods, new.cell.methods, strict=False):
        for kind in (kind for kind in before if before[kind]["name"] != after[kind]["name"]):
            yield f"the {kind} was {before[kind]['name']}, and is {after[kind]['name']}"


def _context(old: Result, new: Result) -> Iterator[str]:
    """Yield a line for a change in lbpbench, and a line for changes in its libraries."""
    before, after = old.cell.versions, new.cell.versions
    changed = {
        n: f"{n} was {v}, and is {after[n]}" for n, v in before.items() if after.get(n, v) != v
    }
    if own := changed.pop("lbpbench", None):
        yield f"code: {own}"
    elif old.cell.code.get("lbpbench") != new.cell.code["lbpbench"]:
        yield "code: lbpbench's own code has changed"
    if changed:
        yield f"libraries: {'; '.join(changed.values())}"


def _figures(old: Result, new: Result) -> str:
    """Say how the predictions and scores differ, or return an empty string if they agree."""
    figure = f"{old.task.own_metric(old).phrase} was {old.mean:.2f}, and is {new.mean:.2f}"
    if list(map(len, old.predictions)) != list(map(len, new.predictions)):
        return figure
    tolerance = old.task.prediction_tolerance(old.dataset)
    before, after = (np.concatenate(result.predictions) for result in (old, new))
    if count := np.count_nonzero(abs(before - after) > tolerance):
        return f"{count:,} of {len(before):,} predictions differ; {figure}"
    if not np.array_equal(np.concatenate(old.truths), np.concatenate(new.truths)):
        return figure
    for name in old.cell.details:
        pairs = zip(old.by_split, new.by_split, strict=True)
        allowed = DETAIL_TOLERANCES.get(name, tolerance)
        if not all(_agree(a.arrays.get(name), b.arrays.get(name), allowed) for a, b in pairs):
            return f"the predictions are the same, but not their column '{name}'"
    areas = [[curve["auroc"] for curve in each.cell.pixel_curves] for each in (old, new)]
    if len(areas[0]) != len(areas[1]) or not np.allclose(areas[0], areas[1], 0, tolerance):
        return "the predictions are the same, but not their heat maps"
    for name, values in (old.cell.retrieval or {}).items():
        again = (new.cell.retrieval or {}).get(name, [])
        if len(values) != len(again) or not np.allclose(values, again, 0, 1e-6):
            return "images are retrieved in another order"
    for stored, fresh in zip(old.probabilities, new.probabilities, strict=True):
        if stored is None:
            continue
        if fresh is None or abs(stored - fresh).max() > PROBABILITY_TOLERANCE:
            return "the predictions are the same, but not their probabilities"
    return ""


def _agree(before: Array | None, after: Array | None, tolerance: float) -> bool:
    if before is None or after is None:
        return before is after
    if before.shape != after.shape:
        return False
    if before.ndim > 1:  # These are counts of each image's pixels, and the tolerance is in percent.
        changed, total = (x.reshape(len(x), -1).sum(axis=1) for x in (abs(before - after), before))
        return bool((100 * changed <= 2 * tolerance * total).all())
    if before.dtype.kind == "f":
        return np.allclose(before, after, rtol=0, atol=tolerance)
    return np.array_equal(before, after)
