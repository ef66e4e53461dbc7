"""The lines beneath a table."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..errors import some
from ..results import Result
from .layout import Layout


def notes(layout: Layout) -> list[str]:
    results = [entry.result for entry in layout.entries]
    return list(dict.fromkeys([*_origins(layout), *_cautions(results), *_choices(layout)]))


def _cautions(results: list[Result]) -> list[str]:
    """What the datasets have to say, such as that a copy is incomplete."""
    several = len({result.data["dataset"] for result in results}) > 1
    lines = (
        f"{r.data['dataset']}: {n}" if several else n for r in results for n in r.data["notes"]
    )
    return list(dict.fromkeys(lines))


def _origins(layout: Layout) -> Iterator[str]:
    """For each run and dataset: what, under which protocol and seed, by which version, and when."""
    for run in layout.runs:
        manifest, by_dataset = run.manifest, dict[str, dict[str, Result]]()
        for result in run.results:
            by_dataset.setdefault(result.names["dataset"], {})[result.entry["data"]] = result
        overrides = "".join(f"; --set {override}" for override in manifest["overrides"])
        for dataset, trials in by_dataset.items():
            first = next(iter(trials.values()))
            protocols = " or ".join(dict.fromkeys(r.names["protocol"] for r in trials.values()))
            sizes = f"{len(first.data['files']):,} images, {len(first.data['classes'])} classes"
            protocols += _training(first) if len(trials) == 1 else ""
            yield (
                f"{dataset} ({sizes}); protocol {protocols}; "
                f"lbpbench {manifest['version']}, {manifest['date']}{overrides}"
            )


def _training(result: Result) -> str:
    """Whole groups can make the training set differ from what the protocol asks for."""
    sizes = [len(split["train"]) for split in result.data["splits"]]
    span = f"{min(sizes):,}" + (f" to {max(sizes):,}" if np.ptp(sizes) else "")
    return f", training on {span}"


def _choices(layout: Layout) -> Iterator[str]:
    for entry in layout.entries:
        choices = entry.result.record["choices"]
        for key in dict.fromkeys(key for choice in choices for key in choice):
            values = [choice[key] for choice in choices if key in choice]
            tally = Counter(f"{v:.0e}" if isinstance(v, float) else v for v in values).most_common()
            picks = some(f"{value} ({count} of {len(choices)})" for value, count in tally)
            yield f"{layout.describe(entry)}: validation on training images chose {key} = {picks}."
