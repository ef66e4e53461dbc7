"""Texture analysis experiments with Local Binary Patterns. docs/python.md is the guide."""

import lazy_loader

__version__ = "0.3.0"

# Each name in __init__.pyi is imported on first use, so the command line starts without NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
