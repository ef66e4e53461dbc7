"""Hashes and versions that tell one piece of work from another."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent.parent

LIBRARIES = (
    "numpy",
    "numba",
    "llvmlite",
    "scipy",
    "scikit-learn",
    "pillow",
    "tifffile",
    "imagecodecs",
)
"""All those that may decide a count or a prediction."""


_INERT = ("lbpbench.errors", "lbpbench.core.registry")  # they decide no result


def digest(*parts: Any) -> str:
    """SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    """SHA-256 of a file's bytes; empty if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def code_digest(place: Path) -> str:
    """SHA-256 of a Python file, or of all those in a folder."""
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


@cache
def source_digest(*parts: str) -> str:
    """SHA-256 of these files and folders of the package."""
    return digest([code_digest(PACKAGE / part) for part in parts])


@cache
def module_digest(*modules: str) -> str:
    """SHA-256 of these modules of the package, and of all that they import from it."""
    found, due = dict[str, str](), list(modules)
    while due:
        if (module := due.pop()) not in found and module not in _INERT:
            found[module], imported = _module(module)
            due += imported
    return digest(found)


@cache
def _module(name: str) -> tuple[str, list[str]]:
    """Its digest, empty if it is no module, and the names that it imports from the package."""
    place = PACKAGE.parent.joinpath(*name.split("."))
    if name == "lbpbench.kernels":  # whose modules are reached as its attributes
        return code_digest(place), []
    try:
        code = place.with_suffix(".py").read_bytes()
    except OSError:
        return "", []
    imported = []
    for module, names in re.findall(r"from (lbpbench[\w.]*) import (\([^)]*|.*)", code.decode()):
        is_package = PACKAGE.parent.joinpath(*module.split(".")).is_dir()
        imported += [f"{module}.{n}" for n in re.findall(r"\w+", names)] if is_package else [module]
    return hashlib.sha256(code).hexdigest(), imported


@cache
def version(distribution: str) -> str:
    """An installed library's version, found without importing it."""
    from importlib import metadata

    return metadata.version(distribution)


def versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}
