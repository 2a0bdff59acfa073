"""The versions of the libraries that worked on a run, for its tags in MLflow and its `versions.json`."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pydantic import Field

from ladder.storage.files import Record, read_record, write_record

LIBRARIES = ("ladder-kfp", "torch", "transformers", "trl", "peft", "vllm")


class Versions(Record):
    """Every version that has worked on a run, since a run can be resumed after an upgrade."""

    libraries: dict[str, tuple[str, ...]] = Field(default_factory=dict)


def version_tags() -> dict[str, str]:
    return {f"version.{library}": number for library, number in _installed().items()}


def read_versions(path: Path) -> Versions:
    return read_record(path, Versions) if path.exists() else Versions()


def note_versions(path: Path) -> None:
    """Add the installed versions to the file."""
    known = read_versions(path).libraries
    libraries = dict(known)
    for name, number in _installed().items():
        if number not in known.get(name, ()):
            libraries[name] = (*known.get(name, ()), number)
    # Tasks run side by side, and one that has nothing to add must not write over another.
    if libraries != known:
        write_record(path, Versions(libraries=libraries))


def _installed() -> dict[str, str]:
    found = {}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[library] = version(library)
    return found
