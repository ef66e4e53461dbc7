"""The reference pages of the Python API."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from markdown_text import code_block, prose, table
from numpydoc.docscrape import NumpyDocString

import lbpbench
from lbpbench.descriptors.rules.neighbours import Neighbours
from lbpbench.pipeline.defect_maps import Defect, DefectMap
from lbpbench.pipeline.maps import Map

API_GUIDE = "[Using Python](../python.md) is the guide to these names."
PLUGINS_GUIDE = """[Your own methods](../own-methods.md) is the guide to these names.
A `Pattern` also has [the parameters of `lbp`](descriptors.md#lbp), and those of its
[neighbourhood](neighbourhoods.md).

The types in a rule stand for something at every pixel. A `Value` is one number, and a `Bit` is true
or false. `Points` is a list of either, and an `Index` is the number of one point."""
API = {
    "Experiments": "run load_run table Run Result",
    "Models": "train load_model predict Model Prediction Map DefectMap Defect",
    "Single images": "histogram code_map code_maps segment Segmentation",
    "scikit-learn estimators": "TextureClassifier TextureRegressor DescriptorTransformer "
    "FeatureClassifier",
    "Errors": "UserError",
}
PLUGINS = {
    "Base classes": "register Pattern VectorDescriptor Mapping Neighbourhood Degradation",
    "The neighbours of a pixel": "Neighbours",
    "Values in a rule": "mean median maximum minimum variance image_mean sort kth_largest where "
    "sqrt exp log arctan arctan2 dot argmax starting_at smallest_turn",
    "Codes that a rule returns": "mapped binned quantised soft joint weighted side_by_side "
    "by_parts",
}
RETURNED = {each.__name__: each for each in (Map, DefectMap, Defect, Neighbours)}
"""Classes that users meet, but never create."""

MEMBERS = {
    "Run": "to_frame",
    "Result": "names mean std interval published_mean accuracies truths predictions "
    "probabilities data record measure",
    "Model": "predict map",
    "Map": "shares probabilities",
    "DefectMap": "label mask defects",
    "Pattern": "bits",
    "VectorDescriptor": "vector",
    "Mapping": "bin",
    "Neighbourhood": "positions",
    "Degradation": "degrade",
    "TextureClassifier": "fit predict predict_proba",
    "TextureRegressor": "fit predict predict_interval",
    "DescriptorTransformer": "fit transform get_feature_names_out",
    "FeatureClassifier": "fit predict",
    "Neighbours": "radius mean_level mean_between roll at scaled moved primary in_frame "
    "median_filtered filtered correlate convolve",
}
"""The properties and methods that are meant for users."""


def pages() -> dict[str, list[str]]:
    """Return the paragraphs of each page, under its name."""
    listed = " ".join([*API.values(), *PLUGINS.values()]).split()
    if missing := set(lbpbench.__all__) - {"__version__", *listed}:
        raise ValueError(f"Add {sorted(missing)} to API or PLUGINS in {__file__}.")
    return {
        "python": list(_page("Python API", API_GUIDE, API)),
        "plugins": list(_page("Plugin API", PLUGINS_GUIDE, PLUGINS)),
    }


def _page(title: str, guide: str, groups: dict[str, str]) -> Iterator[str]:
    yield f"# {title}"
    yield guide
    for group, names in groups.items():
        yield f"## {group}"
        for name in names.split():
            yield f"### `{name}`"
            yield from _described(name, RETURNED.get(name) or getattr(lbpbench, name))


def _described(name: str, subject: Any) -> Iterator[str]:
    """Yield the signature and the docstring of a function or a class, and then its members."""
    if inspect.isfunction(subject) or hasattr(subject, "get_params"):
        prefix = "" if "." in name else "lbpbench."
        yield code_block("python", prefix + _signature(name, subject))
    parts = NumpyDocString(inspect.getdoc(subject))
    members = {key: inspect.getattr_static(subject, key) for key in MEMBERS.get(name, "").split()}
    yield prose("\n".join([*parts["Summary"], "", *parts["Extended Summary"]]))
    if name not in RETURNED:
        yield _rows("Parameter", parts["Parameters"])
    yield _rows("Attribute", parts["Attributes"])
    properties = {k: v for k, v in members.items() if isinstance(v, property | cached_property)}
    rows = [(f"`{key}`", prose(inspect.getdoc(each))) for key, each in properties.items()]
    yield table(["Property", "Meaning"], rows)
    for section in "Returns", "Raises":
        for _, kind, lines in parts[section]:
            yield f"**{section}** `{kind}`. {prose(' '.join(lines))}"
    yield prose("\n".join(parts["Notes"]))
    yield "**Example**" if parts["Examples"] else ""
    for paragraph in "\n".join(parts["Examples"]).split("\n\n"):
        yield code_block("pycon", paragraph) if paragraph.startswith(">>>") else prose(paragraph)
    for key in members:
        if key not in properties:
            yield f"#### `{name}.{key}`"
            yield from _described(f"{name}.{key}", getattr(subject, key))


def _signature(name: str, subject: Any) -> str:
    """Return a call without annotations, since the table of parameters gives the types."""
    shown = []
    for key, parameter in inspect.signature(subject).parameters.items():
        is_function = inspect.isfunction(parameter.default)  # Its text would be an address.
        default = ... if is_function else parameter.default
        if key != "self":
            shown.append(parameter.replace(annotation=parameter.empty, default=default))
    return f"{name}{inspect.Signature(shown)}".replace("=Ellipsis", "=...")


def _rows(heading: str, entries: list[Any]) -> str:
    rows = []
    for names, kind, lines in entries:
        if not names:  # numpydoc takes a name without a type, such as **options, for a type.
            names, kind = kind, ""
        spelt = ", ".join(f"`{name}`" for name in names.split(", "))
        rows.append((spelt, prose(kind), prose(" ".join(lines))))
    return table([heading, "Type", "Meaning"], rows)
