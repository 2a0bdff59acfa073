"""A run's folder in S3, seen through a copy on this machine."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from ladder.errors import LadderError
from ladder.process.restart import is_supervised
from ladder.runs.layout import KEPT_MODEL, MODEL, RunFolder
from ladder.runs.migrate import REOPENED, SCREENED_FOR
from ladder.runs.sweep_folder import RUN_NAME
from ladder.storage.fetch import KEPT_WEIGHTS, contains_model, joined, local_model
from ladder.storage.hub import ADAPTER_CONFIG, MODEL_CONFIG
from ladder.storage.lease import Lease
from ladder.storage.mirror import Mirror
from ladder.storage.mlflow_store import DEFAULT_HOME
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix
from ladder.trainer.checkpoints import MANIFEST

# These folders contain weights. Until a stage fetches one, only its small `OUTLINE` files are here.
HEAVY = re.compile(rf"(.*/)?({MODEL}|({KEPT_WEIGHTS}|checkpoints)/[^/]+)")
OUTLINE = (MODEL_CONFIG, ADAPTER_CONFIG, MANIFEST)
SHARERS = "sharers"

log = logging.getLogger(__name__)


class _Copy:
    """The local copy of a prefix, and the leases on the runs in it. They last until all is uploaded."""

    def __init__(self, prefix: Prefix, root: Path, stack: ExitStack) -> None:
        self.prefix, self.root = prefix, root
        self.mirror = Mirror(prefix, root, wholes=HEAVY, guard=self._check_leases)
        self.leases: dict[Path, Lease] = {}
        self._stack = stack
        self._current = _current_names()

    def locate(self, path: Path) -> str:
        return joined(str(self.prefix), os.path.relpath(path, self.root))

    def lease(self, path: Path, group: str | None) -> None:
        lease = Lease(Prefix(self.locate(path)), group)
        retrying(lease.acquire)()
        self._stack.enter_context(lease.kept())
        self.leases[path] = lease

    def is_needed(self, name: str) -> bool:
        """Whether an object is one of the run's current records, or in the outline of its weights."""
        is_light = self.mirror.unit(name) == name or PurePosixPath(name).name in OUTLINE
        return is_light and self._current.fullmatch(name) is not None

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _check_leases(self) -> None:
        for lease in list(self.leases.values()):
            lease.check()


def _current_names() -> re.Pattern[str]:
    """Match what a run works on, in its folder or in a seed's.

    Rollouts, earlier results and users' files stay away.
    """
    run = RunFolder(Path())
    left_out = (run.weights, run.rollouts, run.earlier)
    names = [re.escape(str(path)) for path in run.own_paths() if path not in left_out]
    names += [rf"{KEPT_WEIGHTS}/{KEPT_MODEL}(\.yaml)?", r"seeds\.json"]
    names += [REOPENED, SCREENED_FOR, r"earlier/\d+/test\.jsonl"]  # of format 1
    return re.compile(rf"({RUN_NAME}/)?({'|'.join(names)})(/.*)?", re.DOTALL)


class MirroredFolder(RunFolder):
    def __init__(self, copy: _Copy, path: Path) -> None:
        super().__init__(path)
        self._copy = copy

    @property
    def parent(self) -> Path:
        return DEFAULT_HOME.resolve()

    def locate(self, path: Path) -> str:
        return self._copy.locate(path)

    def fetch(self, folder: Path) -> Path:
        if not folder.is_relative_to(self._copy.root):  # The weights of `earlier/N` are its run's.
            return Path(local_model(self.locate(folder)))
        retrying(self._copy.mirror.pull)(self._start(folder))
        return folder

    def flush(self) -> None:
        retrying(self._copy.mirror.push)()

    def contains_weights(self, folder: Path) -> bool:
        is_here = folder.is_relative_to(self._copy.root)
        return contains_model(str(folder) if is_here else self.locate(folder))

    def sizes(self, path: Path) -> dict[str, int]:
        return super().sizes(path) if path.is_file() else retrying(Prefix(self.locate(path)).sizes)("")

    def move(self, source: Path, target: Path) -> None:
        """Only a part of a checkpoint or of the rollouts may be here, so the store makes the copy."""
        if HEAVY.fullmatch(self._copy.name(source)) or source.is_relative_to(self.rollouts):
            self._replace(target, by=source)
            self._replace(source, by=None)
        else:
            super().move(source, target)

    def delete(self, path: Path) -> None:
        if path.is_file():
            super().delete(path)
        else:
            self._replace(path, by=None)

    def files_in(self, folder: Path) -> list[Path]:
        """It goes by the listing that the run was opened with, so that no training waits for an outage."""
        stored = [self._copy.root / name for name in self._copy.mirror.listed(self._start(folder))]
        return [*super().files_in(folder), *stored]

    def delete_files(self, paths: Sequence[Path]) -> None:
        retrying(self._copy.mirror.delete)([self._copy.name(path) for path in paths])

    def publish(self, weights: Path | None, model: Path) -> None:
        """A file that the user has added to the copy stays."""
        self.flush()
        ours = {name.partition("/")[2] for name in self.sizes(self.weights)}
        self._replace(model, by=weights, dropping=ours.__contains__)

    def link(self, weights: Path, model: Path) -> None:
        """S3 has no links. ladder itself finds the weights by `model.json`."""

    def child(self, name: str) -> RunFolder:
        return MirroredFolder(self._copy, self.path / name)

    @contextmanager
    def lock(self, *, shared: bool = False) -> Iterator[None]:
        copy = self._copy
        if self.path not in copy.leases:
            copy.lease(self.path, SHARERS if shared else None)
            # The copy is older than the lease. Sharers write all the time, but none of them writes the plan.
            watched = self.plan if shared else self.path
            if retrying(copy.mirror.is_behind)(self._start(watched), copy.is_needed):
                raise LadderError(
                    f"Another ladder has written to {self.location} since this command began. "
                    "Give the command again, or change --out."
                )
        with super().lock(shared=shared):
            yield

    def _replace(
        self, folder: Path, *, by: Path | None, dropping: Callable[[str], bool] = lambda _: True
    ) -> None:
        self.flush()
        name = self._copy.name
        retrying(self._copy.mirror.replace)(name(folder), by=name(by) if by else None, dropping=dropping)

    def _start(self, folder: Path) -> str:
        return f"{folder.relative_to(self._copy.root)}/".removeprefix("./")


@contextmanager
def open_mirrored(
    prefix: Prefix, *, writing: bool, checked: bool, pipeline: str | None, reserve: bool
) -> Iterator[RunFolder]:
    """See `open_folder`."""
    if writing and not checked:
        prefix.check_writable()
    scratch = Path(mkdtemp(prefix="ladder-"))
    root = scratch / PurePosixPath(str(prefix)).name
    with ExitStack() as leases:
        copy = _Copy(prefix, root, leases)
        try:
            if pipeline:
                copy.lease(root, pipeline)
            pull = retrying(copy.mirror.pull) if checked else copy.mirror.pull
            pull(wanted=copy.is_needed)
            with copy.mirror.following() if writing else nullcontext():
                yield MirroredFolder(copy, root)
            if pipeline and reserve:
                with suppress(LadderError):  # the task's work is safe, and the next one checks the plan
                    copy.leases[root].reserve()
        finally:
            if writing and copy.mirror.is_ahead() and not is_supervised():
                # Another run may have the prefix by now, or by the time that this is read.
                log.warning("Not all could be uploaded. To keep it, copy %s to a new folder.", root)
            else:
                shutil.rmtree(scratch)
