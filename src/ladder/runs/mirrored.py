"""A run's folder in S3, seen through a copy on this machine."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp

from ladder.errors import LadderError
from ladder.models import ADAPTER_CONFIG, MODEL_CONFIG
from ladder.runs.layout import MODEL, REGISTERED, RunFolder
from ladder.storage.lease import Lease
from ladder.storage.mirror import Mirror
from ladder.storage.mlflow_store import DEFAULT_HOME
from ladder.storage.retry import retrying
from ladder.storage.s3 import Prefix
from ladder.training.checkpoints import MANIFEST

# These folders hold weights. Until a stage fetches one, its outline stands for it.
HEAVY = re.compile(rf"(.*/)?({MODEL}|{REGISTERED}|checkpoints/[^/]+)")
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

    def locate(self, path: Path) -> str:
        return f"{self.prefix}/{path.relative_to(self.root)}".removesuffix("/.")

    def lease(self, path: Path, group: str | None) -> None:
        lease = Lease(Prefix(self.locate(path)), group)
        retrying(lease.acquire)()
        self._stack.enter_context(lease.kept())
        self.leases[path] = lease

    def is_light(self, name: str) -> bool:
        return self.mirror.unit(name) == name or PurePosixPath(name).name in OUTLINE

    def _check_leases(self) -> None:
        for lease in list(self.leases.values()):
            lease.check()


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
        retrying(self._copy.mirror.pull)(self._start(folder))
        return folder

    def flush(self) -> None:
        retrying(self._copy.mirror.push)()

    def child(self, name: str) -> RunFolder:
        return MirroredFolder(self._copy, self.path / name)

    @contextmanager
    def hold(self, *, shared: bool = False) -> Iterator[None]:
        copy = self._copy
        if self.path not in copy.leases:
            copy.lease(self.path, SHARERS if shared else None)
            # The copy is older than the lease. Sharers write all the time, but none of them writes the plan.
            watched = self.plan if shared else self.path
            if retrying(copy.mirror.is_behind)(self._start(watched), copy.is_light):
                raise LadderError(
                    f"Another ladder has written to {self.location} since this command began. "
                    "Give the command again, or change --out."
                )
        with super().hold(shared=shared):
            yield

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
            pull(wanted=copy.is_light)
            with copy.mirror.following() if writing else nullcontext():
                yield MirroredFolder(copy, root)
            if pipeline and reserve:
                with suppress(LadderError):  # the task's work is safe, and the next one checks the plan
                    copy.leases[root].reserve()
        finally:
            if writing and copy.mirror.is_ahead():
                log.warning("Not all could be uploaded. Copy %s to %s to keep it.", root, prefix)
            else:
                shutil.rmtree(scratch)
