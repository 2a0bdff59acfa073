"""The versions of the libraries that shape a run's results."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from pydantic import Field

from ladder.storage.files import Record, read_record, write_record

LIBRARIES = ("ladder-kfp", "torch", "transformers", "trl", "peft", "vllm")


class Versions(Record):
    """Every version that has worked on a run, since one can go on after an upgrade."""

    libraries: dict[str, tuple[str, ...]] = Field(default_factory=dict)


def installed() -> dict[str, str]:
    found = {}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def version_tags() -> dict[str, str]:
    return {f"version.{library}": number for library, number in installed().items()}


def read_versions(path: Path) -> Versions:
    return read_record(path, Versions) if path.exists() else Versions()


def note_versions(path: Path) -> None:
    known = read_versions(path).libraries
    now = {name: tuple(dict.fromkeys([*known.get(name, ()), number])) for name, number in installed().items()}
    # Tasks run side by side, and one that has nothing to add must not write over another.
    if known | now != known:
        write_record(path, Versions(libraries=known | now))
