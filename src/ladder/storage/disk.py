"""Says in one line which disk is full, whichever library was writing to it."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ladder.errors import LadderError

# safetensors and SQLite have these only in the text of their own errors.
NO_ROOM = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "database or disk is full")
# `torch.save` and SQLite may say no more than that a write failed.
FAILED_WRITES = ("PytorchStreamWriter failed writing", "unexpected pos", "iostream error", "disk I/O error")


@contextmanager
def explaining_full_disk(place: Path, *, partial: Path | None = None) -> Iterator[None]:
    """For a block that writes to `place`. Should it run out of room, its folder `partial` is deleted."""
    try:
        yield
    except LadderError:
        raise
    except Exception as error:  # each library has an error of its own
        if not (cause := _cause(error)):
            raise
        if partial:
            # Other ranks may be deleting it too.
            shutil.rmtree(partial, ignore_errors=True)
        if isinstance(error, OSError) and isinstance(name := error.filename2 or error.filename, str):
            place = place if _disk(Path(name)) == _disk(place) else Path(name)
        disk = _disk(place)
        usage = shutil.disk_usage(_existing(place))
        raise LadderError(
            f"Cannot write {place}: {cause}. Its disk, mounted at {disk}, has {usage.free / 1e9:.2f} of "
            f"{usage.total / 1e9:.2f} GB free. Make room, and run the same command again."
        ) from None


def _cause(error: BaseException | None) -> str | None:
    texts = []
    while error:
        texts.append(str(error))
        error = error.__context__
    text = "\n".join(texts)
    if cause := next((cause for cause in NO_ROOM if cause in text), None):
        return cause
    return "A write failed, as on a full disk" if any(mark in text for mark in FAILED_WRITES) else None


def _existing(path: Path) -> Path:
    path = path.resolve()
    return next(part for part in (path, *path.parents) if part.exists())


def _disk(path: Path) -> Path:
    path = _existing(path)
    return next(part for part in (path, *path.parents) if part.is_mount())
