"""Texture classification experiments with Local Binary Patterns. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lbpbench.api import code_map as code_map
    from lbpbench.api import histogram as histogram
    from lbpbench.api import load_run as load_run
    from lbpbench.api import predict as predict
    from lbpbench.api import run as run
    from lbpbench.api import table as table
    from lbpbench.config.plugins import register as register
    from lbpbench.descriptors.base import VectorDescriptor as VectorDescriptor
    from lbpbench.descriptors.neighbourhoods import Neighbourhood as Neighbourhood
    from lbpbench.errors import UserError as UserError
    from lbpbench.estimators import DescriptorTransformer as DescriptorTransformer
    from lbpbench.estimators import FeatureClassifier as FeatureClassifier
    from lbpbench.estimators import TextureClassifier as TextureClassifier
    from lbpbench.results.runs import Result as Result
    from lbpbench.results.runs import Run as Run

__version__ = "0.1.0"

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
    return " ".join(_HOMES.values()).split()
