"""Imports the code that `FILE.py:NAME` or `MODULE:NAME` names, once the user has named it.

A stored config may have come with a download, so reading one must run nothing. Code is therefore refused
until `trust` has been called for it, which is done only for a user's own config, arguments or form.
"""

import hashlib
import importlib
import shlex
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from ladder.domain.files import import_file, look_in
from ladder.domain.imports import imported_by_file, imported_by_module
from ladder.errors import LadderError

_trusted: set[str] = set()


def is_code(domain: str) -> bool:
    """Whether it is `FILE.py:NAME` or `MODULE:NAME`. Any other name is that of an installed domain."""
    return ":" in domain


def is_file(domain: str) -> bool:
    return domain.rpartition(":")[0].endswith(".py")


def absolute(domain: str) -> str:
    """Return a name that means the same code from any working folder."""
    if "://" in domain:
        raise LadderError(
            f"The config names {domain!r}, but code is never downloaded. Give a file or a module."
        )
    place, _, name = domain.rpartition(":")
    return f"{Path(place).expanduser().resolve()}:{name}" if is_file(domain) else domain


def trust(domain: str) -> str:
    """Let this process import the domain, and return its name."""
    if not isinstance(domain, str) or domain.startswith("__main__:"):
        raise not_importable(domain)
    _trusted.add(absolute(domain))
    return domain


def not_importable(code: object) -> LadderError:
    """Return the error for code that only this process has, such as a function in a notebook's cell."""
    name = code.rpartition(":")[2] if isinstance(code, str) else getattr(code, "__name__", "")
    name = name if name.isidentifier() else "NAME"
    return LadderError(
        f"Give code by name, as in 'mine.py:{name}', for workers and later runs to import it. In a notebook, "
        "put the line `%%writefile mine.py` first in the cell that defines it, with its imports."
    )


def is_trusted(domain: str) -> bool:
    return not is_code(domain) or absolute(domain) in _trusted


def require_trust(domain: str) -> None:
    if not is_trusted(domain):
        raise LadderError(
            f"The stored config names the domain {domain!a}, and ladder imports only code that you name. "
            f"If you trust it, name it yourself: --set {shlex.quote(f'domain={domain}')}"
        )


def find(domain: str) -> Any:
    """Return the class or the function."""
    place, _, name = domain.rpartition(":")
    module = _module(domain)
    found = getattr(module, name, None)
    if not callable(found):
        own = [key for key, it in vars(module).items() if getattr(it, "__module__", "") == module.__name__]
        raise LadderError(f"{place} has no function or class {name!r}. It has: {', '.join(own) or 'none'}.")
    return found


def digest(domain: str) -> str | None:
    """Return a digest of the file that the domain is imported from. An installed domain has none."""
    require_trust(domain)
    if is_file(domain):
        return file_digest(domain)
    path = _module(domain).__file__ if is_code(domain) else None
    return _digest(Path(path)) if path else None


def imports_digest(domain: str) -> str | None:
    """Return a digest of the user's own modules that the domain's file imports, directly or through others.

    It covers their names and contents, and not where they are. An installed domain has none.
    """
    require_trust(domain)
    if not is_code(domain):
        return None
    if is_file(domain):
        files = imported_by_file(_file(domain))
    else:
        _reach(domain.rpartition(":")[0])
        files = imported_by_module(domain.rpartition(":")[0])
    lines = [f"{name} {_digest(path)}" for name, path in sorted(files.items())]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


def file_digest(domain: str) -> str | None:
    """As `digest`, but only for `FILE.py:NAME`, and so without an import."""
    return _digest(_file(domain)) if is_file(domain) else None


def require_in_image(*sources: str) -> None:
    """Refuse `FILE.py:NAME` in a pipeline, where a path could name a file that the pod has downloaded."""
    for source in filter(is_file, sources):
        path, _, name = source.rpartition(":")
        raise LadderError(
            f"The config names {source!r}, but a pipeline imports code only from its image. Build that with "
            f"`make images PACKAGES={shlex.quote(path)}`, and name it {Path(path).stem}:{name}."
        )


def explain(error: BaseException) -> str:
    """Return an error in the user's code as one line, with the place where it was raised."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"]
    text, last = f"{type(error).__name__}: {error}", frames[-1]
    # A syntax error names its own place, and a frame of importlib is no help.
    if isinstance(error, SyntaxError) or "importlib" in last.filename:
        return text
    return f"{text} ({last.filename}, line {last.lineno})"


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _file(domain: str) -> Path:
    path = Path(absolute(domain).rpartition(":")[0])
    if not path.is_file():
        raise LadderError(f"The file {path} does not exist. A path starts at the working folder.")
    return path


def _module(domain: str) -> ModuleType:
    place = domain.rpartition(":")[0]
    path = _file(domain) if is_file(domain) else None
    try:
        if path:
            return import_file(path)
        _reach(place)
        return importlib.import_module(place)
    except (Exception, SystemExit) as error:
        is_absent = isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}.")
        advice = " Install its package, or name a file, as in mine.py:check." if is_absent else ""
        raise LadderError(f"Cannot import {domain}: {explain(error)}.{advice}") from None


def _reach(module: str) -> None:
    """A module that is not installed may be in the working folder, as for `python -m`."""
    top = module.partition(".")[0]
    if top.isidentifier() and (Path(top).is_dir() or Path(f"{top}.py").is_file()):
        look_in(Path.cwd())
