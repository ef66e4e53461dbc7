"""The BibTeX file for the methods, the datasets and the quoted figures that a paper shows.

The built-in references are in `references.bib`, so correcting one causes no recomputation.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from lbpbench.core import registry
from lbpbench.core.built_in import BUILT_IN
from lbpbench.errors import UserError, error_context, printable
from lbpbench.report.entries import Entry
from lbpbench.report.layout import Layout
from lbpbench.report.tables.latex_text import escape
from lbpbench.report.tables.quoted import quoted_names

_ENTRY_START = re.compile(r"@\w+\s*\{\s*([^\s,{}]+)\s*,")

SOFTWARE = """@misc{{lbpbench,
  author = {{{{The lbpbench project}}}},
  title = {{{{lbpbench}}: texture analysis experiments with {{Local Binary Patterns}}}},
  note = {{Version {version}}},
}}"""


class Reference(NamedTuple):
    """One BibTeX entry, with its key and whether it comes with lbpbench."""

    key: str
    text: str
    is_built_in: bool = False


def bibliography(layouts: Sequence[Layout]) -> str:
    """Return the BibTeX for lbpbench and for all that these tables show.

    A comment above each entry says what cites it. A user's entry replaces a built-in entry with
    the same key. If the user gives two different entries with one key, raise a `UserError`.
    """
    versions = (e.result.cell.versions["lbpbench"] for each in layouts for e in each.entries)
    software = SOFTWARE.format(version=escape(" and ".join(dict.fromkeys(versions))))
    entries = {"lbpbench": Reference("lbpbench", software, is_built_in=True)}
    users = {"lbpbench": ["the software"]}
    for user, reference in dict.fromkeys(pair for each in layouts for pair in _cited(each)):
        key = reference.key.casefold()  # BibTeX ignores the case of a key.
        known = entries.setdefault(key, reference)
        if known.is_built_in:
            entries[key] = reference
        elif not reference.is_built_in and known.text.split() != reference.text.split():
            raise UserError(
                f"citation: {users[key][0]} and {user} give different entries for the key "
                f"{reference.key}. Change one of the keys."
            )
        users.setdefault(key, []).append(user)
    # BibTeX has no comments. It skips the text between entries, up to the next at sign.
    comments = {
        key: printable(", ".join(names)).replace("@", " at ") for key, names in users.items()
    }
    return "".join(f"\n% For {comments[key]}\n{entry.text}\n" for key, entry in entries.items())


def reference_from(citation: str, name: str) -> Reference:
    """Return a citation as a BibTeX entry.

    Parameters
    ----------
    citation : str
        One whole BibTeX entry, which is passed on unchanged, or else text, which stays text.
    name : str
        What is cited, from which the key of a citation in text is made.

    Raises
    ------
    UserError
        If the citation starts as a BibTeX entry does, but is not one whole entry.

    Examples
    --------
    >>> print(reference_from("Smith & Jones, 2020", "my method").text)
    @misc{my-method,
      key = {my method},
      note = {Smith \\& Jones, 2020},
    }
    """
    citation = citation.strip()
    if re.match(r"@\w+\s*\{", citation):
        start = _ENTRY_START.match(citation)
        braces = citation[citation.index("{") :]
        *inner, last = accumulate({"{": 1, "}": -1}.get(each, 0) for each in braces)
        if not start or last or 0 in inner:
            raise UserError(
                "citation: must be text or one whole BibTeX entry, with a key and balanced braces."
            )
        return Reference(start[1], citation)
    key = re.sub(r"[^A-Za-z0-9.-]", lambda m: f"+{ord(m[0]):x}", registry.normalised_name(name))
    fields = f"  key = {{{_as_field(name)}}},\n  note = {{{_as_field(citation)}}},\n"
    return Reference(key, f"@misc{{{key},\n{fields}}}")


def _as_field(text: str) -> str:
    """Escape text for BibTeX, which counts even the braces that follow a backslash."""
    code = escape(" ".join(text.split()))
    return code.replace(r"\{", r"\textbraceleft{}").replace(r"\}", r"\textbraceright{}")


def check_citations(citations: Mapping[str, str]) -> None:
    """Raise a `UserError` if any of these citations, which are given by name, is not valid."""
    for name, citation in citations.items():
        with error_context(name):
            reference_from(citation, name)


@cache
def built_in_references() -> dict[tuple[str, str], list[Reference]]:
    """Return the entries of `references.bib`, by the kind and the name of what cites them."""
    found: dict[tuple[str, str], list[Reference]] = {}
    _, *blocks = Path(__file__).with_suffix(".bib").read_text("utf-8").split("\n\n")
    for users, _, entry in (block.partition("\n") for block in blocks):
        reference = reference_from(entry, "")._replace(is_built_in=True)
        for kind, names in re.findall(r"(\w+): ([^;]+)", users):
            for name in names.split():
                found.setdefault((kind, name), []).append(reference)
    return found


def _cited(layout: Layout) -> Iterator[tuple[str, Reference]]:
    """Yield each reference of one table, after a phrase for what cites it."""
    for run in layout.runs:
        manifest, entries = run.manifest, [e for e in layout.entries if e.run is run]
        for kind, name in dict.fromkeys(used for entry in entries for used in _components(entry)):
            own = manifest.plugin_citations.get(f"{kind} {name}")
            references = [reference_from(own, name)] if own else _built_in(kind, name)
            yield from ((f"the {kind} {name}", reference) for reference in references)
        for name in (name for name in quoted_names(layout) if name in manifest.quoted):
            row = manifest.quoted[name]
            reference = reference_from(row.get("citation") or row["source"], f"quoted {name}")
            yield f"the quoted row {name}", reference
        if layout.options.published and manifest.citation:
            yield "the published figures", reference_from(manifest.citation, "published")


def _built_in(kind: str, name: str) -> list[Reference]:
    """Return a component's entries or, if it has none, its one-line citation as an entry."""
    if references := built_in_references().get((kind, name)):
        return references
    citations = (entry.load().citation for entry in BUILT_IN.get(kind, []) if entry.name == name)
    return [reference_from(citation, name) for citation in citations if citation]


def _components(entry: Entry) -> Iterator[tuple[str, str]]:
    """Yield the kind and the name of each component of a cell."""
    result, data = entry.result, entry.result.dataset
    # Formats 1 and 2 store only the dataset's title, and a folder of the user's may have any title.
    yield "dataset", result.entry.source or (data.dataset if data.units is None else "own")
    for method in result.cell.methods:
        for kind, settings in method.items():
            yield from _parts(kind, settings)
    yield from (("step", step["name"]) for step in (*data.prepare, *result.cell.degrade))


def _parts(kind: str, settings: Any) -> Iterator[tuple[str, str]]:
    """Yield the component that settings name, and then the components that it is made of."""
    if isinstance(settings, list):
        for each in settings:
            yield from _parts(kind, each)
    elif isinstance(settings, dict) and "name" in settings:
        yield kind, settings["name"]
        for key, value in settings.items():
            if key in BUILT_IN and isinstance(value, str):
                yield key, value
            else:
                yield from _parts(key if key in BUILT_IN else kind, value)
