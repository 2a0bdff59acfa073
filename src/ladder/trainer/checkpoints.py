"""Checkpoints that appear whole, and that are checked before they are trusted."""

import json
import logging
import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from ladder.config.train import TrainConfig
from ladder.curriculum.curriculum import CurriculumState
from ladder.curriculum.findings import Findings
from ladder.errors import LadderError, NewerFormatError
from ladder.storage.files import Record, copy, put_in_place, read_record, remove, write_record
from ladder.trainer.history import History

HISTORY = "history.json"
MANIFEST = "manifest.json"
FINDINGS = "findings.json"
TRAINER = "trainer_state.json"
PROGRESS = (HISTORY, FINDINGS, TRAINER)
"""With the weights, these are enough to resume, though with a new optimizer."""
NOT_THE_MODEL = (*PROGRESS, MANIFEST, "README.md", "*.pt", "*.bin")
FSDP_WEIGHTS = "pytorch_model_fsdp.bin"

log = logging.getLogger(__name__)


class Manifest(Record):
    checksums: dict[str, int]
    """The CRC-32 of every other file, which is quick enough for the optimizer of a large model."""


class Checkpoints:
    """A folder of `step-N` folders. The trainer writes into `scratch`, from where `commit` moves its work."""

    def __init__(self, folder: Path, *, keep: int = 2) -> None:
        self.scratch = folder / ".partial"
        self._folder = folder
        self._keep = keep

    def commit(
        self, written: Path, history: History, findings: Findings | None = None, *, best: int | None = None
    ) -> None:
        """Add a checkpoint, and remove the oldest, though not that of the `best` step."""
        # FSDP writes the weights a second time.
        remove(written / FSDP_WEIGHTS)
        write_record(written / HISTORY, history)
        if findings:
            write_record(written / FINDINGS, findings)
        checksums = {
            str(file.relative_to(written)): _checksum(file) for file in written.rglob("*") if file.is_file()
        }
        write_record(written / MANIFEST, Manifest(checksums=checksums))
        put_in_place(written, self.at(len(history.steps)))
        for old in self._newest_first()[self._keep :]:
            if _step(old) != best:
                remove(old)

    def restore(self, model: Path, progress: Path) -> None:
        """Make a checkpoint of what `copy_weights` and `copy_progress` took from one."""
        written = self.scratch / "restored"
        shutil.copytree(model, written)
        copy_progress(progress, written)
        self.commit(written, read_history(progress))

    def at(self, step: int) -> Path:
        return self._folder / f"step-{step}"

    def steps(self) -> list[int]:
        return sorted(map(_step, self._newest_first()))

    def folders(self) -> list[Path]:
        """Return every checkpoint, with those that were set aside as damaged, and the newest last."""
        return [*sorted(self._folder.glob("step-*.damaged")), *map(self.at, self.steps())]

    def newest(self) -> Path | None:
        return next(iter(self._newest_first()), None)

    def newest_intact(self) -> Path | None:
        return next((path for path in self._newest_first() if not damage_of(path)), None)

    def set_aside_damaged(self, fetch: Callable[[Path], Path] = Path) -> None:
        """Rename checkpoints to `step-N.damaged` until the newest is intact, and clear an unfinished one.

        `fetch` brings a checkpoint here in full, so those before the intact one need not come.
        """
        remove(self.scratch)
        while (path := self.newest()) and (damage := damage_of(fetch(path))):
            log.warning("The checkpoint %s is damaged, and is set aside: %s", path, damage)
            remove(path.with_suffix(".damaged"))
            path.rename(path.with_suffix(".damaged"))

    def _newest_first(self) -> list[Path]:
        found = [path for path in self._folder.glob("step-*") if re.fullmatch(r"step-\d+", path.name)]
        return sorted(found, key=_step, reverse=True)


def copy_weights(checkpoint: Path, model: Path) -> None:
    """Copy the weights and the tokenizer, as a folder that transformers or PEFT loads."""
    shutil.copytree(checkpoint, model, ignore=shutil.ignore_patterns(*NOT_THE_MODEL))


def copy_progress(source: Path, target: Path) -> None:
    for name in PROGRESS:
        if (source / name).exists():
            copy(source / name, target / name)


def resumed_history(checkpoint: Path, train: TrainConfig, *, is_timed: bool = False) -> History:
    """Return its history, with a caveat for each way in which resuming differs from never having stopped."""
    history = read_history(checkpoint)
    planned = json.loads((checkpoint / TRAINER).read_bytes())["max_steps"] // train.updates_per_step
    differences = []
    if not any(checkpoint.glob("optimizer*")):
        differences.append("a new optimizer state, as its checkpoint was gone")
    if planned != train.steps and train.schedule != "constant" and not is_timed:
        differences.append(f"the learning rate of a schedule over {train.steps} steps, in place of {planned}")
    caveats = [f"Training resumed from step {len(history.steps)} with {text}." for text in differences]
    return history.model_copy(update={"caveats": (*history.caveats, *caveats)})


def read_history(checkpoint: Path) -> History:
    return read_record(checkpoint / HISTORY, History)


def read_findings(checkpoint: Path | None) -> Findings:
    """There are none without hindsight or growth."""
    if checkpoint and (checkpoint / FINDINGS).exists():
        return read_record(checkpoint / FINDINGS, Findings)
    return Findings()


def read_curriculum(checkpoint: Path | None) -> CurriculumState:
    if checkpoint is None:
        return CurriculumState()
    history = read_history(checkpoint)
    return CurriculumState(history.tallies, history.solved_roots, findings=read_findings(checkpoint))


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.removeprefix("step-"))


def damage_of(checkpoint: Path) -> str | None:
    try:
        manifest = read_record(checkpoint / MANIFEST, Manifest)
    except NewerFormatError:
        raise
    except LadderError as error:
        return str(error)
    for name, checksum in manifest.checksums.items():
        if not (checkpoint / name).is_file():
            return f"{name} is missing."
        if _checksum(checkpoint / name) != checksum:
            return f"{name} is not as it was written."
    return None


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 24):
            checksum = zlib.crc32(block, checksum)
    return checksum
