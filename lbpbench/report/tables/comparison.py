"""The table of `--against`, which tests each method against a baseline."""

from dataclasses import dataclass, replace

from lbpbench.errors import UserError, pluralised
from lbpbench.report.entries import Entry
from lbpbench.report.layout import Layout
from lbpbench.report.tables.cells import identity
from lbpbench.report.tables.notes import notes
from lbpbench.report.tables.records import Records
from lbpbench.report.tables.table import Figure, Table, p_value, signed
from lbpbench.results.runs import Result
from lbpbench.results.statistics import LEVEL, Difference, clustered_t, corrected_t, holm
from lbpbench.tasks.metrics import Metric


@dataclass(frozen=True)
class Comparison:
    """The paired test of one cell against one baseline.

    Attributes
    ----------
    entry, baseline : Entry
        The two cells.
    test : str
        The name of the statistical test.
    difference : Difference
        The cell's score minus the baseline's, with its interval and p-value.
    adjusted : float or None
        The p-value after Holm's correction across the table.
    """

    entry: Entry
    baseline: Entry
    test: str
    difference: Difference
    adjusted: float | None


def compare(layout: Layout) -> list[Comparison]:
    """Test each cell against the baselines that `--against` names."""
    layout.check_single_scores("--against")
    fixed, baselines = layout.select(layout.options.against, "--against")
    compares_levels = any(axis.startswith("degrade") for axis in fixed)
    fixed += layout.axes_of("degrade") if compares_levels else []
    others = [axis for axis in layout.axes if axis not in fixed and axis != "run"]
    pairs = []
    for entry in (entry for entry in layout.entries if entry not in baselines):
        paired = [b for b in baselines if _same_splits(b.result, entry.result)]
        if not compares_levels:
            paired = [baseline for baseline in paired if baseline.level == entry.level]
        if not paired:
            name = layout.describe(entry)
            raise UserError(f"--against: {name} has no baseline on the same images and splits.")
        # An extra cell has no baseline in its own row or column, so it is tested against them all.
        alike = [b for b in paired if b.place(others) == entry.place(others)]
        alike = alike or [b for b in paired if _agree_on_shared_axes(b, entry, others)]
        pairs += [(entry, baseline) for baseline in alike or paired]
    if not pairs:
        raise UserError("--against: the table has no other cell to compare with the baseline.")
    tests = [_test(entry.result, other.result, layout.metric_of(entry)) for entry, other in pairs]
    adjusted = holm([difference.p for _, difference in tests])
    return [
        Comparison(*pair, *test, p) for pair, test, p in zip(pairs, tests, adjusted, strict=True)
    ]


def _agree_on_shared_axes(baseline: Entry, entry: Entry, axes: list[str]) -> bool:
    """Say whether two cells agree on those of the axes on which both have a value."""
    shared = [axis for axis in axes if axis in baseline.names and axis in entry.names]
    return baseline.place(shared) == entry.place(shared)


def _same_splits(one: Result, other: Result) -> bool:
    """Say whether two results have the same images and splits, however those were prepared."""
    fields = "digests", "masks", "annotations", "legend", "tiles", "labels", "splits", "task"
    if one.dataset.is_within_images and one.dataset.protocol != other.dataset.protocol:
        return False  # The splits are the same images, but with other strokes.
    return one.dataset is other.dataset or all(
        getattr(one.dataset, name) == getattr(other.dataset, name) for name in fields
    )


def _test(result: Result, baseline: Result, metric: Metric) -> tuple[str, Difference]:
    """Return the name and the outcome of the paired test that suits the splits."""
    ours, theirs, splits = metric.by_split(result), metric.by_split(baseline), result.dataset.splits
    if len(ours) > 1 and result.dataset.is_within_images:
        name = "A paired t-test over the images or groups"
        difference = clustered_t(ours - theirs, result.dataset.tested_groups)
    elif len(ours) > 1:
        ratio = sum(len(s["test"]) for s in splits) / sum(len(s["train"]) for s in splits)
        name, difference = "Nadeau and Bengio's corrected t-test", corrected_t(ours - theirs, ratio)
    else:
        name, difference = result.task.single_split_test(result, baseline, metric)
    if metric.is_percent and difference.interval:
        low, high = difference.interval
        difference = replace(difference, interval=(max(low, -100), min(high, 100)))
    return name, difference


def tables(layout: Layout) -> list[Table]:
    """Return a list with one table, which has a row for each comparison."""
    comparisons, rows = compare(layout), []
    axes = layout.shown_axes
    for c in comparisons:
        decimals = layout.decimals(layout.metric_of(c.entry), c.entry)
        differing = [axis for axis in axes if c.entry.names.get(axis) != c.baseline.names.get(axis)]
        interval = " to ".join(signed(end, decimals) for end in c.difference.interval or ())
        lead = Figure(
            signed(c.difference.mean, decimals), c.adjusted is not None and c.adjusted < LEVEL
        )
        rest = interval or "-", p_value(c.difference.p), p_value(c.adjusted)
        stub = [layout.describe(c.entry), layout.describe(c.baseline, differing)]
        rows.append((stub, [lead, *map(Figure, rest)]))
    tests = ". ".join(dict.fromkeys(f"{c.test}, two-sided" for c in comparisons))
    remarks = [f"{tests}. Holm: p adjusted for {pluralised(len(rows), 'comparison')}."]
    if any(c.difference.p is None for c in comparisons):
        remarks.append("A difference that is the same in every split has no spread to test it by.")
    metrics = [layout.metric_of(c.entry) for c in comparisons]
    phrases = " or ".join(dict.fromkeys(metric.phrase for metric in metrics))
    title = f"{layout.title}: paired differences in {phrases}"
    if all(metric.is_percent for metric in metrics):
        title += ", in points"
    title = "; ".join(filter(None, [title, layout.subject, layout.degradation()]))
    columns = ["difference", "95% interval", "p", "Holm"]
    return [Table(title, ["method", "baseline"], columns, rows, remarks + notes(layout))]


def records(layout: Layout) -> Records:
    """Return a row of unrounded values for each comparison, for CSV or JSON."""
    return [
        identity(layout, c.entry)
        | {"baseline": layout.describe(c.baseline), "difference": c.difference.mean}
        | dict(zip(("low", "high"), c.difference.interval or (None, None), strict=True))
        | {"p": c.difference.p, "p_holm": c.adjusted, "test": c.test}
        for c in compare(layout)
    ]
