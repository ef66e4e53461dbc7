"""The notes beneath a table."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from lbpbench.core.predictions import CUE, KEPT_SUSPECTS, NOTE, SUSPECTS, UNCONVERGED
from lbpbench.core.registry import LEARNER_KINDS, METHOD_KINDS
from lbpbench.errors import first_few, pluralised, suggested_setting
from lbpbench.report.entries import Entry, grouped
from lbpbench.report.layout import Layout
from lbpbench.report.names import head
from lbpbench.results.runs import Result, date_range

LIGHTING = ("brightness", "tone", "contrast")


def notes(layout: Layout) -> list[str]:
    """Return the notes for a table, without repeats.

    With `--no-notes`, only the learners and parameters that no column shows, the cautions about
    the data and the warnings about convergence remain.
    """
    kinds = [_learners, _parameters, _omitted, _unmatched, _cautions, _unconverged]
    if layout.options.notes:
        kinds = [_learners, _parameters, _omitted, _unmatched, _origins, _cautions, _unconverged]
        kinds += [_unused, _painted, _cues, _task_remarks, _choices]
    return list(dict.fromkeys(line for kind in kinds for line in kind(layout)))


def _dataset(layout: Layout, entry: Entry) -> str:
    axes = layout.axes_of("dataset")
    if "dataset.path" in entry.names and head(entry.names["dataset"]) == entry.names["dataset"]:
        axes.remove("dataset")  # The dataset's name only repeats the end of its path.
    return layout.describe(entry, axes)


def _fit_name(layout: Layout, entry: Entry) -> str:
    """Name a cell without its degradation, because the fit is the same at every level."""
    axes = [axis for axis in layout.naming_axes if not axis.startswith("degrade")]
    return layout.describe(entry, axes)


def _learners(layout: Layout) -> Iterator[str]:
    """Name each descriptor's learner, if the learners differ and no column shows them."""
    for kind in (k for k in LEARNER_KINDS if k in layout.varying and k not in layout.shown_axes):
        users = grouped(layout.entries, partial(layout.describe, axes=[kind]))
        usual, *others = sorted(users, key=lambda name: -len(users[name]))  # noqa: B023
        parts = [usual]
        for learner in others:
            names = dict.fromkeys(layout.describe(e, ["descriptor"]) for e in users[learner])
            parts.append(f"{learner} for {', '.join(names)}")
        yield f"{kind.capitalize()}: {'; '.join(parts)}."


def _parameters(layout: Layout) -> Iterator[str]:
    if parameters := layout.hidden_parameters():
        yield f"Parameters: {parameters}."


def _unmatched(layout: Layout) -> Iterator[str]:
    """Name the methods that `--only` asks for, but that its other names rule out."""
    for kind in METHOD_KINDS:
        if absent := sorted(layout.unmatched(kind)):
            names = ", ".join(map(layout.label, absent))
            yield f"Not shown: {names}, of which no cell matches the rest of the selection."


def _omitted(layout: Layout) -> Iterator[str]:
    if omitted := layout.omitted:
        yield (
            f"This table lacks {pluralised(len(omitted), 'cell')} that `lbpbench paper` did not "
            "need. `lbpbench run` computes every cell."
        )


def _cautions(layout: Layout) -> Iterator[str]:
    """Yield the datasets' own notes, such as a warning that a dataset is incomplete."""
    names = {entry: _dataset(layout, entry) for entry in layout.entries}
    several = len(set(names.values())) > 1
    for entry, name in names.items():
        yield from (f"{name}: {note}" if several else note for note in entry.result.dataset.notes)


def _unconverged(layout: Layout) -> Iterator[str]:
    for entry in layout.entries:
        yield from (f"{_fit_name(layout, entry)}: {line}" for line in unconverged(entry.result))


def unconverged(result: Result) -> Iterator[str]:
    """Yield a sentence if the solver was stopped in any of the result's fits."""
    choices, kind = result.cell.choices, result.task.learner_kind
    if count := sum(UNCONVERGED in choice for choice in choices):
        yield (
            f"The {kind} did not converge in {count} of {len(choices)} fits, and was stopped. "
            f"Lower {kind}.C."
        )


def _unused(layout: Layout) -> Iterator[str]:
    """Yield a note about the descriptors that ignored colour or transparency."""
    remarks = {
        "colour": "Some images are in colour, and {} saw them in grey.",
        "transparency": "Some images have transparent parts, and {} counted those too.",
    }
    for trait, remark in remarks.items():
        ignoring = (entry for entry in layout.entries if trait in entry.result.cell.unused)
        if names := dict.fromkeys(
            layout.describe(e, layout.axes_of("descriptor")) for e in ignoring
        ):
            yield remark.format(first_few(names, 6))


def _painted(layout: Layout) -> Iterator[str]:
    """Yield a note about the images in which flat areas were left out."""
    for entry in layout.entries:
        if painted := entry.result.cell.painted:
            yield (
                f"Flat areas, such as frames and bars, were left out of {len(painted):,} of the "
                f"images, such as {entry.result.dataset.title(painted[0])}."
            )


def _cues(layout: Layout) -> Iterator[str]:
    """Yield a note with each cue's share of the decision, averaged over the splits."""
    for entry in layout.entries:
        choices, shares = entry.result.cell.choices, dict[str, float]()
        for key, share in (item for choice in choices for item in choice.items()):
            if key.startswith(CUE):
                cue = key.removeprefix(CUE)
                shares[cue] = shares.get(cue, 0) + share / len(choices)
        if shares:
            ranked = sorted(shares, key=shares.__getitem__, reverse=True)
            listed = ", ".join(f"{cue} {shares[cue]:.0%}" for cue in ranked if shares[cue] >= 0.05)
            which = f" for {_fit_name(layout, entry)}" if layout.entries[1:] else ""
            remark = f"Cues that decided{which}: {listed}."
            if sum(shares.get(cue, 0) for cue in LIGHTING) > 0.5:
                task, has_classes = entry.result.task, entry.result.dataset.classes
                setting = suggested_setting(f"{task.learner_kind}.without", list(LIGHTING)).strip()
                remark += (
                    f" These {'classes' if has_classes else 'images'} differ mostly in ways "
                    f"that lighting changes. To leave those out: {setting}"
                )
            yield remark


def _task_remarks(layout: Layout) -> Iterator[str]:
    """Yield the task's own notes, such as which cells are no better than guessing."""
    cells: dict[str, list[str]] = {}
    for entry in layout.entries:
        for remark in entry.result.task.remarks(entry.result):
            cells.setdefault(remark, []).append(layout.describe(entry))
    return (f"{remark}: {first_few(names, 6)}." for remark, names in cells.items())


def _origins(layout: Layout) -> Iterator[str]:
    """Yield a line for each run and dataset, with the protocol, seed, version and date."""
    origins = grouped(layout.entries, lambda entry: (id(entry.run), _dataset(layout, entry)))
    for (_, dataset), entries in origins.items():
        manifest, first = entries[0].run.manifest, entries[0].result
        protocols = " or ".join(dict.fromkeys(entry.result.names["protocol"] for entry in entries))
        if len({entry.result.entry.data for entry in entries}) == 1:
            protocols = first.entry.whole_names["protocol"] + _training(first)
        data = first.dataset
        when = date_range(entry.result.date for entry in entries)
        images = "tiles" if data.tiles else "images"
        sizes = f"{len(data.files):,} {images}, {first.task.describe_targets(data)}"
        if data.dataset.casefold() not in dataset.casefold():
            sizes = f"{data.dataset}: {sizes}"
        if data.prepare and data.prepare[0]["name"] not in dataset:
            sizes += f"; prepared by {', '.join(step['name'] for step in data.prepare)}"
        overrides = "".join(f"; --set {override}" for override in manifest.overrides)
        yield (
            f"{dataset} ({sizes}); protocol {protocols}; "
            f"lbpbench {manifest.version}, {when}{overrides}"
        )


def _training(result: Result) -> str:
    """Return a phrase with the actual number of training images.

    Groups are kept whole, so the number can differ from the one that the protocol asks for.
    """
    if result.dataset.leaves_out or result.dataset.is_within_images:
        return ""
    sizes = [len(split["train"]) for split in result.dataset.splits]
    span = f"{min(sizes):,}" + (f" to {max(sizes):,}" if max(sizes) > min(sizes) else "")
    return f", training on {span}"


def _choices(layout: Layout) -> Iterator[str]:
    """Yield a note about each setting that validation chose, with a count of each value."""
    for entry in layout.entries:
        choices = entry.result.cell.choices
        others = KEPT_SUSPECTS, NOTE, SUSPECTS, UNCONVERGED
        keys = dict.fromkeys(key for choice in choices for key in choice if key not in others)
        for key in (key for key in keys if not key.startswith(CUE)):
            values = [choice[key] for choice in choices if key in choice]
            tally = Counter(f"{v:.0e}" if isinstance(v, float) else v for v in values).most_common()
            picks = first_few(f"{value} ({count} of {len(choices)})" for value, count in tally)
            name = _fit_name(layout, entry)
            yield f"{name}: validation on training images chose {key} = {picks}."
