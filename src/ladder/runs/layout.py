"""A run's folder: what stands where, and the few operations that differ between a disk and S3."""

import filecmp
import hashlib
import os
import re
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import Field

from ladder.errors import LadderError
from ladder.results.arms import BASE, BEST_OF_N, GRPO_ONLY, LADDER, ROOTS_ONLY, SFT_ONLY, TTRL
from ladder.results.rollouts import ROLLOUTS, STEP_FILE, Rollouts, RolloutWriter
from ladder.runs import migrate
from ladder.runs.plan import HELD_OUT, ROOTS, SETTINGS, TEST, VALIDATION, Plan
from ladder.storage.fetch import KEPT_WEIGHTS, MODEL_RECORD, ModelRecord, contains_model
from ladder.storage.files import Record, copy, locked, read_record, remove, write_record
from ladder.storage.s3 import is_s3
from ladder.trainer.checkpoints import PROGRESS, Checkpoints
from ladder.trainer.history import History

CONFIG, MODEL, SAMPLES, STATE = "config.yaml", "model", "samples", "plan/state.json"
CONTROL = rf"{ROOTS_ONLY}|{GRPO_ONLY}|{SFT_ONLY}|variants_\d+"
# The folders under `weights/` that are ours.
KEPT_MODEL = rf"(?:{LADDER}|{CONTROL}|found)-[\w-]+"


class State(Record):
    """The content of `plan/state.json`: what the plan and the results do not show of a run's past."""

    has_late_test: bool = False
    """The test set was chosen after training began, so screening and the learning curve knew another."""
    trained_with: dict[str, float] = Field(default_factory=dict)
    """By key, the limits that training had, where the models have since been scored with others."""
    curves_scored_by: str | None = Field(default=None, exclude_if=lambda protocol: not protocol)
    """The plan's `scored_by` at the time of training, whose curves cannot be scored again."""
    copying_from: str | None = None
    """The run given by `--from`, until all its results are here."""


class Training:
    """One arm's training: where it keeps its files, and how far it has got."""

    def __init__(self, run: "RunFolder", arm: str) -> None:
        self.run, self.arm = run, arm
        self.path = run.path if arm == LADDER else run.controls / arm
        self.variants = self.path / "screened.jsonl"
        self.checkpoints = self.path / "checkpoints"
        self.rollouts = run.rollouts / arm
        self.history = self.path / "training.json"
        self.solved = self.path / "solved.jsonl"
        self.grown = self.path / "grown.jsonl"
        self.progress = self.path / "progress"
        """What it takes, beside the model, to resume if the checkpoints are gone."""
        self.record = self.path / MODEL_RECORD
        self.model = self.path / MODEL
        """For users: a link to the current weights, or in S3 a copy of them."""

    def read_record(self) -> ModelRecord | None:
        if self.record.exists():
            return read_record(self.record, ModelRecord)
        return None if self.run.state.exists() else migrate.model_record(self.path)

    def write_record(self, weights: Path, *, is_reopened: bool = False) -> None:
        relative = os.path.relpath(weights, self.path)
        write_record(self.record, ModelRecord(weights=relative, is_reopened=is_reopened))

    @property
    def weights(self) -> Path | None:
        """The folder of the arm's model, unless it has none, or the user has deleted that."""
        record = self.read_record()
        if not record:
            return None
        weights = Path(os.path.normpath(self.path / record.weights))
        return weights if self.run.contains_weights(weights) else None

    @property
    def is_reopened(self) -> bool:
        record = self.read_record()
        return record is not None and record.is_reopened

    @property
    def is_trained(self) -> bool:
        return self.weights is not None and not self.is_reopened

    @property
    def has_begun(self) -> bool:
        return self.weights is not None or bool(Checkpoints(self.checkpoints).steps())

    def read_history(self) -> History:
        """Return that of the last training that ended, which is empty if none has."""
        return read_record(self.history, History) if self.history.exists() else History()

    def rollout_writer(self) -> RolloutWriter:
        location = self.run.locate(self.rollouts)
        return RolloutWriter(self.rollouts, self.arm, uploaded_to=location if is_s3(location) else None)

    def records(self) -> list[Path]:
        """Return the files that go with the model, but for `model.json`."""
        own_variants = [] if self.arm == LADDER else [self.variants]
        progress = [self.progress / name for name in PROGRESS]
        return [*own_variants, self.history, self.solved, self.grown, *progress]


class RunFolder:
    """The paths in a run's folder on this machine. `MirroredFolder` is the same for a run in S3."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / STATE
        self.config = path / CONFIG
        self.plan = path / "plan"
        self.roots = self.plan / ROOTS
        self.test = self.plan / TEST
        self.validation = self.plan / VALIDATION
        self.generation = path / "generation"
        self.variants = path / "variants.jsonl"
        self.screened = path / "screened.jsonl"
        self.weights = path / KEPT_WEIGHTS
        self.evaluation = path / "evaluation"
        self.controls = path / "controls"
        self.ttrl = path / "ttrl"
        self.rollouts = path / ROLLOUTS
        self.jobs = path / "jobs"
        self.earlier = path / "earlier"
        self.report = path / "report.html"
        self.versions = path / "versions.json"
        self.summary = path / "summary.json"
        self.tracking = path / "mlflow.json"
        self.registration = path / "registration.json"

    def own_paths(self) -> list[Path]:
        """Return all that a run may write to. Anything else in the folder is the user's."""
        own = self.training(LADDER)
        return [
            *(self.config, self.plan, self.generation, self.variants, self.screened),
            *(own.checkpoints, *own.records(), own.record, own.model, self.weights, self.controls),
            *(self.evaluation, self.ttrl, self.rollouts, self.jobs, self.earlier),
            *(self.report, self.versions, self.summary, self.tracking, self.registration),
        ]

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def parent(self) -> Path:
        """Runs that stand side by side share an MLflow store there."""
        return self.path.resolve().parent

    @property
    def location(self) -> str:
        return self.locate(self.path)

    @property
    def contains_run(self) -> bool:
        return (self.plan / SETTINGS).exists()

    @property
    def is_ours(self) -> bool:
        """A new run's first file is its state, so this is true even if a kill left the plan unfinished."""
        new_state = State().model_dump_json(indent=2).encode()
        is_begun = self.state.exists() and self.state.read_bytes().strip() == new_state
        return self.contains_run or is_begun

    @property
    def held_out(self) -> Path:
        """All the problems that training must not see. A plan of format 1 may have only its test set."""
        return self.plan / HELD_OUT if (self.plan / HELD_OUT).exists() else self.test

    @property
    def start(self) -> str:
        """The arm that test-time RL starts from."""
        return LADDER if self.training(LADDER).is_trained else BASE

    @property
    def ttrl_results(self) -> Path:
        return self.ttrl / self.start

    @property
    def ttrl_targets(self) -> Path:
        """The problems that needed a search, as of the last grading."""
        return self.ttrl_results / "targets.jsonl"

    def ttrl_rollouts(self, start: str) -> Path:
        return self.rollouts / TTRL / start

    def stored_plan(self) -> Plan:
        if not self.contains_run:
            raise LadderError(f"{self.location} holds no run. Give the folder that was a run's --out.")
        return Plan.read(self.plan)

    def plan_digest(self) -> str:
        files = sorted(self.plan.glob("[!.]*"))
        return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()

    def read_state(self) -> State:
        if self.state.exists():
            return read_record(self.state, State)
        return State(has_late_test=migrate.has_late_test(self.path))

    def read_rollouts(self) -> Rollouts:
        """Return their reader. A run in S3 is read there, as no task downloads its rollouts."""
        return Rollouts(self.locate(self.rollouts))

    def drop_rollouts(self, folder: Path, *, after: int) -> None:
        """Delete a training's steps past its checkpoint. They left no trace in its weights or its history."""
        steps = {path: STEP_FILE.fullmatch(path.name) for path in self.files_in(folder)}
        self.delete_files([path for path, step in steps.items() if step and int(step[1]) > after])

    def child(self, name: str) -> "RunFolder":
        return RunFolder(self.path / name)

    def arm(self, name: str) -> Path:
        """Return the file of the arm's final attempts at the test problems."""
        return self.evaluation / f"{name}.jsonl"

    def samples(self, arm: str) -> Path:
        return self.evaluation / SAMPLES / f"{arm}.jsonl"

    def validated(self, arm: str) -> Path:
        return self.evaluation / "validation" / f"{arm}.jsonl"

    def seen(self, arm: str) -> Path:
        return self.evaluation / "seen" / f"{arm}.json"

    def scores(self, arm: str) -> list[Path]:
        """Return all the files of the arm's evaluation."""
        return [self.seen(arm), self.arm(arm), self.samples(arm), self.validated(arm)]

    def training(self, arm: str) -> Training:
        return Training(self, arm)

    def trainings(self) -> list[Training]:
        """Return LADDER's, and then those of the controls that have been started."""
        return [self.training(arm) for arm in (LADDER, *self.control_arms())]

    def control_arms(self) -> list[str]:
        """Return the started controls in order: `roots_only`, the timed ones, `variants_N` by N."""
        names = [path.name for path in self.controls.glob("*") if re.fullmatch(CONTROL, path.name)]
        return sorted(names, key=lambda name: (name != ROOTS_ONLY, name != GRPO_ONLY, len(name), name))

    def trained_arms(self) -> list[str]:
        return [arm for arm in (*self.control_arms(), LADDER) if self.training(arm).is_trained]

    def arms(self) -> list[str]:
        """Return the arms that have been evaluated."""
        every = (BASE, *self.control_arms(), LADDER, BEST_OF_N, TTRL)
        return [arm for arm in every if self.arm(arm).exists()]

    def lock(self, *, shared: bool = False) -> AbstractContextManager[None]:
        """Keep other ladders out of the folder. Nothing may be written to it before this.

        A `shared` lock keeps out only a change of plan, for work that touches one problem's files alone.
        """
        busy = f"Another ladder is at work in {self.location}. Wait for it, stop it, or change --out."
        return locked(self.path, busy=busy, shared=shared)

    # A run in S3 has its own way of doing each of the following.

    def locate(self, path: Path) -> str:
        """Return where a part of the run is kept, as users know it."""
        return str(path)

    def fetch(self, folder: Path) -> Path:
        """Download the files of a folder that are not here yet, such as weights, and return its path."""
        return folder

    def flush(self) -> None:
        """Upload all changes so far, so that no later one reaches the store before them."""

    def contains_weights(self, folder: Path) -> bool:
        return contains_model(str(folder))

    def sizes(self, path: Path) -> dict[str, int]:
        """Return the bytes of the file, or of each file under the folder by its name there."""
        if path.is_file():
            return {"": path.stat().st_size}
        files = [file for file in path.rglob("*") if file.is_file()]
        return {file.relative_to(path).as_posix(): file.stat().st_size for file in files}

    def move(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)

    def delete(self, path: Path) -> None:
        remove(path)

    def files_in(self, folder: Path) -> list[Path]:
        return list(folder.glob("*"))

    def delete_files(self, paths: Sequence[Path]) -> None:
        for path in paths:
            remove(path)

    def publish(self, weights: Path | None, model: Path) -> None:
        """Point `model` to those weights, or remove it."""
        if model.is_dir() and not model.is_symlink():
            self._make_way(model)
        if weights is None:
            remove(model)
        else:
            self.link(weights, model)

    def link(self, weights: Path, model: Path) -> None:
        scratch = model.with_name(f".{MODEL}.partial")
        remove(scratch)
        try:
            scratch.symlink_to(os.path.relpath(weights, model.parent))
        except OSError:  # Some mounted shares have no links.
            copy(weights, model)
        else:
            scratch.replace(model)

    def _make_way(self, model: Path) -> None:
        """Move a folder out of the link's place, as in a copied run. Delete it if `weights/` has it too."""
        names = list(self.sizes(model))
        for kept in self.weights.glob("*"):
            same, _, _ = filecmp.cmpfiles(model, kept, names, shallow=False)
            if same == names:
                remove(model)
                return
        self.move(model, self.weights / f"found-{uuid.uuid4().hex[:12]}")
