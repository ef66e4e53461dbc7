"""Finding the source files of a user's method, and checking that they match the running code."""

import ast
import os
import sys
import sysconfig
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import cache_from_source, find_spec, resolve_name
from itertools import accumulate
from pathlib import Path
from types import ModuleType

_INSTALLED = {"site-packages", "dist-packages"}


def nearby_modules(path: Path) -> dict[str, Path]:
    """Return the modules that a file imports from its own folder, directly or indirectly.

    The imports are found by parsing, so no code is run. The result maps each module's dotted name
    to its file, and is empty if `path` belongs to an installed library.
    """
    found: dict[str, Path] = {}
    pending = [] if _INSTALLED.intersection(path.parts) else [(path, "")]
    while pending:
        for name in filter(_may_be_the_users, _imports(*pending.pop())):
            place = path.parent.joinpath(*name.split("."))
            for file, package in (
                (place / "__init__.py", name),
                (place.with_suffix(".py"), name.rpartition(".")[0]),
            ):
                if name not in found and file != path and file.is_file():
                    found[name] = file
                    pending.append((file, package))
    return found


def other_sources(files: Iterable[Path], known_names: Iterable[str]) -> list[Path]:
    """Return the source files of the user's other modules that some files import.

    Imports are followed recursively. The standard library, installed libraries and lbpbench are
    left out.

    Parameters
    ----------
    files : iterable of Path
        The files whose imports are followed.
    known_names : iterable of str
        The modules that the caller already covers. Their top-level packages are skipped.
    """
    pending, seen, found = list(files), {name.partition(".")[0] for name in known_names}, []
    while pending:
        for name in _imports(pending.pop(), ""):
            if "." not in name and name not in seen and _may_be_the_users(name):
                seen.add(name)
                sources = module_sources(name)
                if not any(_is_installed(file) for file in sources[:1]):
                    found += sources
                    pending += sources
    return found


def is_users_module(name: str, module: ModuleType) -> bool:
    """Return whether a loaded module is plain Python that is not part of an installed library."""
    file = getattr(module, "__file__", None)
    places = [file] if file else list(getattr(module, "__path__", []))
    is_plain = not file or str(file).endswith(".py")
    is_local = bool(places) and not any(_is_installed(Path(place)) for place in places)
    return _may_be_the_users(name) and is_plain and is_local


def hidden_imports(files: Iterable[Path], known_names: Collection[str]) -> tuple[set[str], bool]:
    """Find the imports that cannot be followed without running the code.

    Parameters
    ----------
    files : iterable of Path
        The source files to examine.
    known_names : collection of str
        The top-level modules that the caller already covers.

    Returns
    -------
    missing : set of str
        The other top-level modules that the files import, and that Python cannot find at present.
    has_computed_name : bool
        Whether any file calls `import_module` or `__import__` with a name that is not a literal.
    """
    missing, has_computed_name = set(), False
    for file in files:
        for name in filter(_may_be_the_users, _imports(file, "")):
            if "." not in name and name not in known_names and not _can_find(name):
                missing.add(name)
        has_computed_name |= any(map(_computes_module_name, _nodes(_source(file))))
    return missing, has_computed_name


def files_below(folder: Path) -> list[Path]:
    """Return the Python files in a folder, and in up to two levels of folders below it."""
    patterns = "*.py", "[!.]*/*.py", "[!.]*/[!.]*/*.py"
    return [f for pattern in patterns for f in sorted(folder.glob(pattern)) if f.is_file()]


def module_sources(name: str) -> list[Path]:
    """Return the source files of a top-level module, as Python would find them.

    The user's own package gives all its files, and an installed package only its `__init__.py`. The
    list is empty if the module is not found or has no Python source.
    """
    with suppress(ImportError, ValueError):
        spec = find_spec(name)
        if spec and spec.origin and spec.origin.endswith(".py"):
            origin = Path(spec.origin)
            is_package = spec.submodule_search_locations and not _is_installed(origin)
            return sorted(origin.parent.rglob("*.py")) if is_package else [origin]
    return []


def is_as_imported(file: Path) -> bool:
    """Return whether a file is certain to hold the code that this process imported from it.

    There are two causes of doubt. A file that changed after the process began may or may not have
    been reloaded. And a file that is newer than its bytecode cache may not have been recompiled,
    because Python misses an edit that keeps the size and falls within the same second.
    """
    try:
        status = file.stat()
    except OSError:
        return False
    with suppress(OSError):
        if os.stat(cache_from_source(file)).st_mtime < status.st_mtime:
            return False
    return max(status.st_mtime, status.st_ctime) < _process_start()


@cache
def _process_start() -> float:
    """Return the time at which this process started, in seconds since the epoch."""
    import psutil

    start = psutil.Process().create_time()
    if sys.platform == "linux":  # Linux reports the boot time only to the second, so correct it.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start + 0.02  # This covers the clock's tick, and is less than Python's start-up time.


def _may_be_the_users(name: str) -> bool:
    top = name.partition(".")[0]
    return top != "lbpbench" and top not in sys.stdlib_module_names


def _is_installed(file: Path) -> bool:
    is_standard = file.is_relative_to(sysconfig.get_path("stdlib"))
    return is_standard or bool(_INSTALLED.intersection(file.parts))


def _can_find(name: str) -> bool:
    with suppress(ImportError, ValueError):
        return find_spec(name) is not None
    return True


def _computes_module_name(node: ast.AST) -> bool:
    match node:
        case ast.Call(
            func=ast.Attribute(attr="import_module") | ast.Name(id="import_module" | "__import__"),
            args=[name, *_],
        ):
            return not isinstance(name, ast.Constant)
    return False


def _source(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:  # Running the code will report the error.
        return b""


def _nodes(source: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # Running the code will report the error.
        return []


def _imports(file: Path, package: str) -> tuple[str, ...]:
    """Return every name that may be a module that the file imports, and its parent packages."""
    return _imports_in(_source(file), package)


@lru_cache(maxsize=4096)  # Every fingerprint of a method in a package reads all that package.
def _imports_in(source: bytes, package: str) -> tuple[str, ...]:
    names: list[str] = []
    for node in _nodes(source):
        with suppress(ImportError):  # A relative import fails outside a package.
            for name in _imported_by(node, package):
                names += accumulate(name.split("."), "{}.{}".format)
    return tuple(names)


def _imported_by(node: ast.AST, package: str) -> list[str]:
    match node:
        case ast.Import(names=aliases):
            return [alias.name for alias in aliases]
        case ast.ImportFrom(module=module, names=aliases, level=level):
            start = resolve_name("." * level + (module or ""), package)
            return [f"{start}.{alias.name}" for alias in aliases]
        case ast.Call(
            func=ast.Attribute(attr="import_module") | ast.Name(id="import_module"),
            args=[ast.Constant(value=str(name))],
        ) if all(map(str.isidentifier, name.split("."))):
            return [name]
    return []
