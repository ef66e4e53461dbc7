"""The reference pages of everything that a config can name."""

from collections.abc import Iterator
from itertools import groupby

import yaml
from markdown_text import prose, table

from lbpbench.config.locate import shipped
from lbpbench.core import registry
from lbpbench.core.built_in import BUILT_IN, Entry
from lbpbench.workflows.listing import introduction, parameters_of

PAGES = {
    "tasks": (
        "Tasks and protocols",
        ["task", "protocol"],
        "[Choosing a task](../choosing.md) compares the tasks, and "
        "[Methods](../methods.md#protocols) gives the exact rules of the splits.",
    ),
    "datasets": (
        "Datasets and steps",
        ["dataset", "step"],
        "[Public datasets](../datasets.md) gives each dataset's source and terms, and "
        "[Preparing and degrading images](../robustness.md) explains the steps.",
    ),
    "descriptors": (
        "Descriptors",
        ["descriptor"],
        "[Definitions of the descriptors](../descriptors.md) gives the formulas.",
    ),
    "neighbourhoods": (
        "Neighbourhoods and mappings",
        ["neighbourhood", "mapping"],
        "[Methods](../methods.md#neighbourhoods) gives the formulas.",
    ),
    "learners": (
        "Classifiers, regressors and detectors",
        list(registry.LEARNER_KINDS),
        "[Methods](../methods.md#classifiers) gives the classifiers' definitions.",
    ),
}


def pages() -> dict[str, list[str]]:
    """Return the paragraphs of each page, under its name."""
    found = {}
    for name, (title, kinds, guide) in PAGES.items():
        page = [f"# {title}", f"{guide} `lbpbench list NAME` prints the same parameters."]
        headings: list[str] = []
        for kind in kinds:
            for family, entries in groupby(BUILT_IN[kind], lambda entry: entry.family):
                page += _family(kind, family or f"{kind.title()}s", list(entries), headings)
        found[name] = page
    return found | {"configs": _configs()}


def _family(kind: str, title: str, entries: list[Entry], headings: list[str]) -> Iterator[str]:
    """Yield a summary table, and a section for each entry. `headings` lists earlier sections."""
    rows = []
    for entry in entries:
        repeats = headings.count(entry.name)  # Markdown numbers the anchor of a repeated heading.
        anchor = f"{entry.name}-{repeats}" if repeats else entry.name
        rows.append((f"[`{entry.name}`](#{anchor})", prose(entry.about)))
        headings.append(entry.name)
    yield f"## {title}"
    yield table(["Name", "Summary"], rows)
    for entry in entries:
        yield from _section(kind, entry)


def _section(kind: str, entry: Entry) -> Iterator[str]:
    component = entry.load()
    yield f"### `{entry.name}`"
    if sum(other.target == entry.target for other in BUILT_IN[kind]) > 1:
        yield f"{prose(entry.about)}."  # The class's docstring serves several names.
    yield prose(introduction(entry))
    if kind == "task":
        rows = [
            (f"`{metric.name}`", metric.title + metric.unit.value) for metric in component.metrics
        ]
        yield table(["Measure", "Meaning"], rows)
        return
    sources = [component]
    if shape := entry.preset.get("neighbourhood"):
        sources.insert(0, registry.find("neighbourhood", shape).load())
    yield from (f"Source: {prose(source.citation)}." for source in sources if source.citation)
    rows = [
        (f"`{name}`", "required" if default is None else _as_code(default), prose(description))
        for name, default, description in parameters_of(entry)
    ]
    yield table(["Parameter", "Default", "Meaning"], rows)


def _as_code(text: str) -> str:
    return " ".join(f"`{word}`" for word in text.split()) if len(text) > 24 else f"`{text}`"


def _configs() -> list[str]:
    rows = []
    for name, path in shipped().items():
        config = yaml.safe_load(path.read_text("utf-8"))
        rows.append((f"[`{name}`](../../configs/{name}.yaml)", prose(config["title"])))
    return [
        "# Included configs",
        "Each name works in place of a config file, as in `lbpbench run demo`.",
        table(["Name", "Title"], rows),
    ]
