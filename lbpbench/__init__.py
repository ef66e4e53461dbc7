"""Texture classification experiments with Local Binary Patterns. docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import code_map as code_map
    from .api import histogram as histogram
    from .api import load_run as load_run
    from .api import predict as predict
    from .api import run as run
    from .api import table as table
    from .descriptors.base import VectorDescriptor as VectorDescriptor
    from .descriptors.neighbourhoods import Neighbourhood as Neighbourhood
    from .errors import UserError as UserError
    from .estimators import DescriptorTransformer as DescriptorTransformer
    from .estimators import FeatureClassifier as FeatureClassifier
    from .estimators import TextureClassifier as TextureClassifier
    from .plugins import register as register
    from .results import Result as Result
    from .results import Run as Run

__version__ = "0.1.0"

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "api": "code_map histogram load_run predict run table",
    "descriptors.base": "VectorDescriptor",
    "descriptors.neighbourhoods": "Neighbourhood",
    "errors": "UserError",
    "estimators": "DescriptorTransformer FeatureClassifier TextureClassifier",
    "plugins": "register",
    "results": "Result Run",
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return " ".join(_HOMES.values()).split()
