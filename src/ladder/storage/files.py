"""Files that appear whole or not at all, and the versioned records in them."""

import fcntl
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from ladder.errors import LadderError, NewerFormatError
from ladder.storage.disk import explaining_full_disk


class Record(BaseModel):
    """Something that ladder stores. A change that older records would not survive needs a new format."""

    model_config = ConfigDict(frozen=True)

    format: Annotated[Literal[1, 2], AfterValidator(lambda _: 2)] = 2
    """A record of format 1 reads as it is. What differs is the run's folder: see `runs/migrate.py`."""


R = TypeVar("R", bound=Record)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder, which takes the name `path` if the block succeeds."""
    scratch = path.with_name(f".{path.name}.partial")
    with explaining_full_disk(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        remove(scratch)
        try:
            yield scratch
            put_in_place(scratch, path)
        finally:
            remove(scratch)


def put_in_place(scratch: Path, path: Path) -> None:
    """Flush a finished file or folder to disk, then rename it, so that a power cut leaves no half."""
    if scratch.is_dir():
        follow_umask(scratch)
    for file in [scratch, *scratch.rglob("*")]:
        if file.is_file():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
    # Deleting takes long, and so comes after the two renames.
    old = path.rename(_hidden(path)) if path.is_dir() else None
    scratch.replace(path)
    if old:
        shutil.rmtree(old)


def follow_umask(folder: Path) -> None:
    """Give all in the folder the mode of a new file or folder. safetensors writes for its owner alone."""
    # `os.umask` reads the mask only by setting it, for all threads. A new folder shows it safely.
    probe = folder.with_name(f".mode-{uuid.uuid4().hex}")
    probe.mkdir()
    allowed = stat.S_IMODE(probe.stat().st_mode)
    probe.rmdir()
    for path in [folder, *folder.rglob("*")]:
        mode = allowed if path.is_dir() else allowed & 0o666
        with suppress(OSError):  # some file systems have one mode for all files
            path.chmod(mode)


@contextmanager
def locked(folder: Path, *, busy: str, shared: bool = False) -> Iterator[None]:
    """Make the folder and lock it. If another process has the lock, `busy` is the error's message."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = stack.enter_context((folder / ".lock").open("w+"))
            fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LadderError(busy) from None
        except OSError as error:
            raise LadderError(f"Cannot write to {folder}: {error.strerror}. Change --out.") from None
        yield


def remove(path: Path) -> None:
    """Delete a file, a link or a folder. A folder first loses its name, so that no half is seen."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path.rename(_hidden(path)))
    else:
        path.unlink(missing_ok=True)


def _hidden(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}")


def copy(source: Path, target: Path) -> None:
    """Copy a file, or a folder without its hidden files."""
    with atomic(target) as scratch:
        if source.is_dir():
            shutil.copytree(source, scratch, ignore=shutil.ignore_patterns(".*"))
        else:
            shutil.copyfile(source, scratch)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_record(path: Path, record: Record) -> None:
    write_text(path, record.model_dump_json(indent=2) + "\n")


def write_records(path: Path, records: Iterable[Record]) -> None:
    """Write JSON Lines."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(record.model_dump_json() + "\n" for record in records)


def read_record(path: Path, kind: type[R]) -> R:
    return _parse(_read(path), kind, str(path))


def read_records(path: Path, kind: type[R]) -> list[R]:
    """Read JSON Lines."""
    lines = enumerate(_read(path).splitlines(), start=1)
    return [_parse(line, kind, f"{path}, line {number}") for number, line in lines if line.strip()]


def read_any_records(path: Path, kind: type[R]) -> list[R]:
    """Read JSON Lines. A missing file has no records."""
    return read_records(path, kind) if path.exists() else []


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise LadderError(f"Cannot read {path}: {error.strerror}.") from None


def _parse(text: bytes, kind: type[R], where: str) -> R:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format",):
            raise NewerFormatError(
                f"{where} has format {json.dumps(fault['input'])}, which needs a newer ladder."
            ) from None
        field = ".".join(map(str, fault["loc"]))
        raise LadderError(
            f"{where} is damaged: {field}{': ' if field else ''}{fault['msg']}. "
            "Mend it, or restore it from a copy."
        ) from None
