"""Keeps a local folder's copy in S3, so that stages work on plain files wherever their results are kept."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from ladder.errors import LadderError, OutageError
from ladder.process.background import in_background
from ladder.process.restart import MAX_FRUITLESS_STARTS, is_supervised, note_progress
from ladder.storage.files import remove
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix

INCOMPLETE = ".incomplete"
SECONDS_BETWEEN_PUSHES = 2
DOWNLOADS_AT_ONCE = 8

log = logging.getLogger(__name__)


class Stamp(NamedTuple):
    """Changes whenever a file is written or replaced."""

    changed: int
    inode: int
    size: int


class Mirror:
    """Pushes what was written or deleted here and touches no other object, so tasks can share a prefix.

    S3 cannot rename. A folder whose path matches `wholes` therefore has the object `.incomplete` while it
    is being written or deleted, and nobody reads such a folder. A unit is one such folder, or a file outside
    them. Hidden files are not uploaded.

    `guard` is called before each change to S3, and raises if the prefix is no longer ours.
    """

    def __init__(
        self,
        prefix: Prefix,
        path: Path,
        *,
        wholes: re.Pattern[str] | None = None,
        guard: Callable[[], None] = lambda: None,
    ) -> None:
        self._prefix = prefix
        self._path = path
        self._wholes = wholes
        self._guard = guard
        self._synced: dict[str, dict[str, Stamp]] = {}
        self._pulled: dict[str, str] = {}
        self._listed: set[str] = set()
        self._lock = threading.Lock()

    def unit(self, name: str) -> str:
        """Return the outermost folder around a file that matches `wholes`, or else the file."""
        for folder in accumulate(name.split("/")[:-1], lambda above, part: f"{above}/{part}"):
            if self._wholes and self._wholes.fullmatch(folder):
                return folder
        return name

    def pull(self, start: str = "", wanted: Callable[[str], bool] = lambda _: True) -> None:
        """Download the wanted objects whose names begin with `start`, unless they have been here already.

        A folder that has been replaced or deleted here is newer than S3's, and gets none of its files.
        """
        with self._lock:
            tags, here = self._list(start, wanted), self._scan()
            changed_here = {unit for unit in here | self._synced if here.get(unit) != self._synced.get(unit)}
            missing = []
            for name in tags:
                unit = self.unit(name)
                if unit not in changed_here and name not in self._synced.get(unit, ()):
                    missing.append(name)
            with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
                list(pool.map(self._download, missing, [tags[name] for name in missing]))

    def push(self) -> None:
        """Upload in the order of writing, and delete last, so that a run can always resume from S3."""
        with self._lock:
            here = self._scan()
            if gone := self._synced.keys() - here.keys():
                # Scan again: the first scan may have missed the files that replaced the deleted ones.
                here = self._scan()
            changed = [unit for unit in here if here[unit] != self._synced.get(unit)]
            changed.sort(key=lambda unit: max(here[unit].values()))
            uploaded = [self._upload(unit, here[unit]) for unit in changed]
            # What vanished before its turn was replaced by something that S3 does not have yet.
            if all(uploaded):
                for unit in gone - here.keys():
                    self._delete(unit)

    def replace(self, folder: str, *, by: str | None, dropping: Callable[[str], bool]) -> None:
        """Change a whole folder inside the store, where its weights are, and forget what is here of it.

        `dropping` chooses the objects to delete, by their names within it. Those of `by` are copied in.
        """
        with self._lock:
            self._guard()
            with self._rewriting(folder, dropping):
                if by:
                    for name in self._prefix.list(f"{by}/"):
                        self._prefix.copy(name, folder + name.removeprefix(by))
            self._synced.pop(folder, None)
            remove(self._path / folder)

    def listed(self, start: str) -> list[str]:
        """Return the names that begin with `start` of all objects seen so far. It asks S3 nothing."""
        return [name for name in self._listed if name.startswith(start)]

    def delete(self, names: Iterable[str]) -> None:
        """Delete files here and in the store, also those that were never pulled."""
        with self._lock:
            for name in names:
                self._guard()
                self._prefix.delete(name)
                self._synced.pop(name, None)
                self._listed.discard(name)
                remove(self._path / name)

    def is_ahead(self) -> bool:
        """Whether anything here has not been pushed."""
        return any(files.items() - self._synced.get(u, {}).items() for u, files in self._scan().items())

    def is_behind(self, start: str, wanted: Callable[[str], bool]) -> bool:
        """Whether those objects have been written or deleted since they were pulled."""
        with self._lock:
            pulled = {n: tag for n, tag in self._pulled.items() if n.startswith(start) and wanted(n)}
            return self._list(start, wanted) != pulled

    @contextmanager
    def following(self) -> Iterator[None]:
        """Push in the background, so that no GPU waits for an upload, and once more at the end."""
        try:
            with in_background(self._follow):
                yield
        finally:
            # A new start would lose what is only here, so this one waits as long as all new starts would.
            retrying(self.push, patience=MAX_FRUITLESS_STARTS if is_supervised() else 1)()

    def _follow(self, done: threading.Event) -> None:
        is_failing = False
        while not done.wait(SECONDS_BETWEEN_PUSHES):
            try:
                self.push()
                is_failing = False
            except LadderError as error:
                how = ", and is uploaded later" if isinstance(error, OutageError) else " on this machine"
                if not is_failing:
                    log.warning("%s The work continues%s.", error, how)
                is_failing = True

    def _list(self, start: str, wanted: Callable[[str], bool]) -> dict[str, str]:
        tags = self._prefix.list(start)
        self._listed |= tags.keys()
        return {name: tags[name] for name in complete(tags) if wanted(name)}

    def _download(self, name: str, tag: str) -> None:
        # Another task may have pruned a checkpoint since the listing.
        if self._prefix.download(name, self._path / name):
            self._synced.setdefault(self.unit(name), {})[name] = _stamp(self._path / name)
            self._pulled[name] = tag

    def _upload(self, unit: str, files: dict[str, Stamp]) -> bool:
        """Return whether the unit was still there. Once its files are open, pruning cannot take them."""
        self._guard()
        with ExitStack() as stack:
            try:
                streams = {name: stack.enter_context((self._path / name).open("rb")) for name in files}
            except FileNotFoundError:
                return False
            if unit in files:
                self._prefix.upload(unit, streams[unit])
            else:
                # Should the upload break off and the folder be pruned, its remains must be deleted too.
                self._synced.setdefault(unit, {})[f"{unit}/{INCOMPLETE}"] = Stamp(0, 0, 0)
                with self._rewriting(unit):
                    for name, stream in streams.items():
                        self._prefix.upload(name, stream)
        self._synced[unit] = files
        note_progress(f"{self._prefix}/{unit}", sum(stamp.size for stamp in files.values()))
        return True

    def _delete(self, unit: str) -> None:
        self._guard()
        if unit in self._synced[unit]:
            self._prefix.delete(unit)
        else:
            with self._rewriting(unit):
                pass
        del self._synced[unit]

    @contextmanager
    def _rewriting(self, folder: str, dropping: Callable[[str], bool] = lambda _: True) -> Iterator[None]:
        """Empty the folder, and hide it from readers unless the block succeeds."""
        marker = f"{folder}/{INCOMPLETE}"
        self._prefix.touch(marker)
        for name in self._prefix.list(f"{folder}/").keys() - {marker}:
            if dropping(name.removeprefix(f"{folder}/")):
                self._prefix.delete(name)
        yield
        self._prefix.delete(marker)

    def _scan(self) -> dict[str, dict[str, Stamp]]:
        """Return the files here, by unit."""
        units: dict[str, dict[str, Stamp]] = {}
        folders = [self._path]
        while folders:
            for path in _visible(folders.pop()):
                if path.is_dir():
                    folders.append(path)
                    continue
                with suppress(FileNotFoundError):
                    name, stamp = path.relative_to(self._path).as_posix(), _stamp(path)
                    units.setdefault(self.unit(name), {})[name] = stamp
        return units


def upload_folder(path: Path, prefix: Prefix) -> None:
    """Upload a finished folder, which readers take for incomplete until its last file is there."""
    prefix.touch(INCOMPLETE)
    Mirror(prefix, path).push()
    prefix.delete(INCOMPLETE)


def clear_incomplete(prefix: Prefix) -> None:
    """Delete the folders whose upload broke off. Nobody else may be writing there."""
    names = prefix.list().keys()
    markers = [name for name in names if name.endswith(f"/{INCOMPLETE}")]
    folders = tuple(marker.removesuffix(INCOMPLETE) for marker in markers)
    for name in [*(name for name in names - markers if name.startswith(folders)), *markers]:
        prefix.delete(name)


def complete(names: Iterable[str]) -> list[str]:
    """Return the names that are neither hidden nor in a folder that is marked as incomplete."""
    names = list(names)
    unfinished = tuple(
        name.removesuffix(INCOMPLETE) for name in names if f"/{name}".endswith(f"/{INCOMPLETE}")
    )
    return [name for name in names if not name.startswith(unfinished) and "/." not in f"/{name}"]


def _visible(folder: Path) -> list[Path]:
    try:
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    except FileNotFoundError:
        return []


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_ctime_ns, status.st_ino, status.st_size)
