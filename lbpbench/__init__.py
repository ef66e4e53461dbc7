"""Texture classification experiments with Local Binary Patterns. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lbpbench.api import code_map, histogram, load_run, predict, run, table
    from lbpbench.config.plugins import register
    from lbpbench.descriptors.base import VectorDescriptor
    from lbpbench.descriptors.neighbourhoods import Neighbourhood
    from lbpbench.errors import UserError
    from lbpbench.estimators import DescriptorTransformer, FeatureClassifier, TextureClassifier
    from lbpbench.results.runs import Result, Run

__version__ = "0.2.0"

__all__ = [
    "DescriptorTransformer", "FeatureClassifier", "Neighbourhood", "Result", "Run",
    "TextureClassifier", "UserError", "VectorDescriptor", "code_map", "histogram", "load_run",
    "predict", "register", "run", "table",
]  # fmt: skip

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "api": "code_map histogram load_run predict run table",
    "descriptors.base": "VectorDescriptor",
    "descriptors.neighbourhoods": "Neighbourhood",
    "errors": "UserError",
    "estimators": "DescriptorTransformer FeatureClassifier TextureClassifier",
    "config.plugins": "register",
    "results.runs": "Result Run",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
