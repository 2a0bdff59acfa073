"""Imports a user's file as a module whose name displaces no other, so that it may be called `math.py`.

A child that `multiprocessing` spawns imports a function's module by that name. So the name is one below this
module, and an environment variable tells the child which file it stands for.
"""

import hashlib
import importlib
import importlib.util
import os
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

__path__: list[str] = []


def import_file(path: Path) -> ModuleType:
    """Import the file, or import it again if it has been edited."""
    digest = hashlib.sha256(bytes(path) + b"\0" + path.read_bytes()).hexdigest()[:16]
    name = f"_ladder_domain_{digest}"
    os.environ[name.upper()] = str(path)
    return importlib.import_module(f"{__name__}.{name}")


def import_folders(path: Path) -> list[Path]:
    """Return where the file's imports are looked for after the installed ones, its own folder first."""
    folders = [path.parent, _root(path)]
    if path.is_relative_to(Path.cwd()):
        folders.append(Path.cwd())
    return list(dict.fromkeys(folders))


def package_of(path: Path) -> str:
    """Return the name of the package that the file is in, or the empty string."""
    return ".".join(path.parent.relative_to(_root(path)).parts)


def look_in(folder: Path) -> None:
    """Let imports find what is in the folder, though never in place of what is installed."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()


def _root(path: Path) -> Path:
    """Return the folder above the file's package. Below the working folder, one needs no `__init__.py`."""
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    if root == path.parent and root.is_relative_to(Path.cwd()):
        is_package = all(part.isidentifier() for part in root.relative_to(Path.cwd()).parts)
        return Path.cwd() if is_package else root
    return root


class _Loader(SourceFileLoader):
    def path_stats(self, path: str) -> NoReturn:
        """Never use cached bytecode, whose timestamp is in whole seconds and would hide a quick edit."""
        raise OSError

    def exec_module(self, module: ModuleType) -> None:
        path = Path(self.path)
        for folder in import_folders(path):
            look_in(folder)
        # Relative imports start from the package that the file is in.
        package = module.__package__ = package_of(path)
        module.__spec__ = ModuleSpec(f"{package}.{path.stem}".lstrip("."), self, origin=self.path)
        super().exec_module(module)


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        parent, _, name = fullname.rpartition(".")
        is_ours = parent == __name__ and name.startswith("_ladder_domain_")
        file = os.environ.get(name.upper()) if is_ours else None
        if not file:
            return None
        loader = _Loader(fullname, file)
        return importlib.util.spec_from_file_location(
            fullname, file, loader=loader, submodule_search_locations=None
        )


sys.meta_path.append(_Finder())
