"""The user's own descriptors, neighbourhoods and classifiers."""

import hashlib
import inspect
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from . import registry
from .component import Component
from .errors import UserError
from .provenance import digest, files_digest
from .storage import PathLike

T = TypeVar("T")

loaded: dict[Path, bytes] = {}
"""The files given with --plugin, and what each held."""

_loading = threading.Lock()


def register(name: str) -> Callable[[T], T]:
    """Name a `VectorDescriptor` or `Neighbourhood` class, or a scikit-learn classifier."""

    def add(method: T) -> T:
        caller = inspect.stack(0)[1].frame.f_globals
        target: Any = method
        if not (isinstance(method, type) and issubclass(method, Component)):
            from .classifiers.wrapped import wrap

            target = wrap(method() if isinstance(method, type) else method)
        key, entries = registry.plain(name), registry.ENTRIES[target.kind]
        if key in entries and not entries[key].fingerprint:
            raise UserError(f"The {target.kind} '{key}' is built in. Give yours another name.")
        entries[key] = registry.Entry(key, target, fingerprint=_fingerprint(caller, method))
        return method

    return add


def _fingerprint(caller: dict[str, Any], method: Any) -> str:
    """Covers the code that registers the method, that defines it, and that it imports nearby."""
    folder = Path(caller.get("__file__", "")).absolute().parent
    modules = [caller]
    for value in (method, *caller.values()):
        module = inspect.getmodule(
            value if inspect.ismodule(value) or callable(value) else type(value)
        )
        home = getattr(module, "__file__", None)
        if module and home and "site-packages" not in home and Path(home).is_relative_to(folder):
            modules.append(vars(module))
    return digest(sorted({_code_digest(module) for module in modules}))


def _code_digest(module: dict[str, Any]) -> str:
    file = Path(module.get("__file__", ""))
    if file in loaded:
        return hashlib.sha256(loaded[file]).hexdigest()
    if not file.is_file():  # typed in a notebook: nothing tells whether it was edited
        return os.urandom(16).hex()
    top = sys.modules.get(module["__name__"].partition(".")[0])
    return files_digest(Path(next(iter(getattr(top, "__path__", [file])))))


def load(files: Iterable[PathLike]) -> None:
    """Run each file, which registers its methods, unless it has run as it now stands."""
    with _loading:
        for path in (Path(file).expanduser().absolute() for file in files):
            try:
                code = path.read_bytes()
            except OSError as error:
                raise UserError(f"Cannot read the plugin {path}: {error.strerror}.") from error
            if loaded.get(path) != code:
                _execute(path, code)


def _execute(path: Path, code: bytes) -> None:
    # Not imported: Python's bytecode cache can miss an edit made within the same second.
    module = ModuleType(f"lbpbench_plugin_{digest(str(path))[:8]}")
    module.__file__, loaded[path] = str(path), code
    sys.modules[module.__name__] = module
    try:
        exec(compile(code, path, "exec"), vars(module))
    except Exception as error:
        del loaded[path]
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"The plugin {where} failed: {type(error).__name__}: {error}") from error
