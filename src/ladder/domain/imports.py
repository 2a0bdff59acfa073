"""Finds the user's own modules that a checker imports, by reading `import` statements. Nothing is run."""

import ast
import importlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from ladder.domain.files import import_folders, package_of

_LIBRARY_FOLDERS = ("stdlib", "platstdlib", "purelib", "platlib")


def imported_by_file(path: Path) -> dict[str, Path]:
    """Return the file of each own module, by name, that the file imports directly or through others."""
    files = _Search(folders=import_folders(path)).follow(list(_imports(path, package_of(path))))
    return {name: file for name, file in files.items() if file != path}


def imported_by_module(module: str) -> dict[str, Path]:
    """As `imported_by_file`. The module's package counts as the user's own, even where it is installed."""
    files = _Search(package=module.partition(".")[0]).follow([module])
    return {name: file for name, file in files.items() if name != module}


class _Search:
    """A checker's file imports from `folders`. `package` is the top-level package of a checker's module."""

    def __init__(self, *, folders: Sequence[Path] = (), package: str | None = None) -> None:
        self._folders = [str(folder) for folder in folders]
        self._package = package
        libraries = [*map(sysconfig.get_path, _LIBRARY_FOLDERS), *site.getsitepackages()]
        self._libraries = [Path(library).resolve() for library in [*libraries, site.getusersitepackages()]]
        self._seen: set[str] = set()
        self._submodule_folders: dict[str, list[str]] = {}
        importlib.invalidate_caches()

    def follow(self, names: Sequence[str]) -> dict[str, Path]:
        files = {}
        waiting = [name for module in names for name in _with_parents(module)]
        for name in waiting:  # The list grows, and a package always comes before its modules.
            if name in self._seen:
                continue
            self._seen.add(name)
            spec = self._find(name)
            if spec is None:
                continue
            is_package = spec.submodule_search_locations is not None
            self._submodule_folders[name] = list(spec.submodule_search_locations or ())
            if not (spec.has_location and spec.origin):
                continue
            path = Path(spec.origin).resolve()
            if not path.is_file() or not self._is_own(name, path):
                del self._submodule_folders[name]
                continue
            files[name] = path
            for module in _imports(path, package=name if is_package else name.rpartition(".")[0]):
                waiting += _with_parents(module)
        return files

    def _find(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent:
            return PathFinder.find_spec(last, self._submodule_folders.get(parent, []))
        beside = PathFinder.find_spec(name, self._folders[:1])
        if beside and beside.has_location:
            return beside
        # Not `importlib.util.find_spec`, whose answer depends on what this process has imported.
        for finder in sys.meta_path:
            if spec := finder.find_spec(name, None):
                return spec
        return PathFinder.find_spec(name, self._folders)

    def _is_own(self, name: str, path: Path) -> bool:
        package = name.partition(".")[0]
        if package == "ladder":
            return False
        return package == self._package or not any(map(path.is_relative_to, self._libraries))


def _with_parents(module: str) -> list[str]:
    """Importing `a.b` runs `a` first."""
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _imports(path: Path, package: str) -> Iterator[str]:
    """Yield each name that may be a module which the file imports, at any depth of its functions."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # A compiled extension, or a file that its own import will report.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # A relative import that leaves its package.
                continue
            yield from (f"{module}.{alias.name}" for alias in node.names)
