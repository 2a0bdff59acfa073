"""A run's folder: what stands where."""

import hashlib
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from ladder.errors import LadderError
from ladder.evaluation.arms import BASE, BEST_OF_N, LADDER, ROOTS_ONLY, TTRL
from ladder.models import ADAPTER_CONFIG, MODEL_CONFIG
from ladder.runs.plan import HELD_OUT, ROOTS, SETTINGS, TEST, VALIDATION, Plan
from ladder.storage.files import locked, read_record
from ladder.training.checkpoints import Checkpoints
from ladder.training.history import History

CONFIG, MODEL, REGISTERED, SAMPLES = "config.yaml", "model", "registered", "samples"


@dataclass(frozen=True)
class TrainingPaths:
    """Where one arm's training keeps its files."""

    variants: Path
    checkpoints: Path
    history: Path
    model: Path
    solved: Path
    grown: Path
    progress: Path
    """What it takes, beside the model, to go on once the checkpoints are gone."""
    reopened: Path
    """Marks a model that stays only until more steps have made a new one."""

    @property
    def has_model(self) -> bool:
        return any((self.model / name).exists() for name in (MODEL_CONFIG, ADAPTER_CONFIG))

    @property
    def is_trained(self) -> bool:
        return self.has_model and not self.reopened.exists()

    @property
    def has_begun(self) -> bool:
        return self.has_model or bool(Checkpoints(self.checkpoints).steps())

    def read_history(self) -> History:
        """Return that of the last training that ended, which is empty if none has."""
        return read_record(self.history, History) if self.history.exists() else History()


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / CONFIG
        self.plan = path / "plan"
        self.roots = self.plan / ROOTS
        self.test = self.plan / TEST
        self.validation = self.plan / VALIDATION
        self.generation = path / "generation"
        self.variants = path / "variants.jsonl"
        self.screened = path / "screened.jsonl"
        self.screened_for = path / "screened_for.jsonl"
        self.checkpoints = path / "checkpoints"
        self.history = path / "training.json"
        self.solved = path / "solved.jsonl"
        self.grown = path / "grown.jsonl"
        self.model = path / MODEL
        self.evaluation = path / "evaluation"
        self.controls = path / "controls"
        self.ttrl = path / "ttrl"
        self.earlier = path / "earlier"
        self.report = path / "report.html"
        self.versions = path / "versions.json"
        self.summary = path / "summary.json"
        self.tracking = path / "mlflow.json"
        self.registration = path / "registration.json"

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
    def holds_a_run(self) -> bool:
        return (self.plan / SETTINGS).exists()

    @property
    def held_out(self) -> Path:
        """All the problems that training must not see."""
        return self.plan / HELD_OUT if self.validation.exists() else self.test

    @property
    def start(self) -> str:
        """The arm that test-time RL starts from."""
        return LADDER if self.training(LADDER).is_trained else BASE

    @property
    def ttrl_results(self) -> Path:
        return self.ttrl / self.start

    def stored_plan(self) -> Plan:
        if not self.holds_a_run:
            raise LadderError(f"{self.location} holds no run. Give the folder that was a run's --out.")
        return Plan.read(self.plan)

    def plan_digest(self) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(self.plan.glob("*")))).hexdigest()

    def locate(self, path: Path) -> str:
        """Return where a part of the run is kept, as users know it."""
        return str(path)

    def fetch(self, folder: Path) -> Path:
        """Have a folder of weights on this machine in full."""
        return folder

    def flush(self) -> None:
        """Have all changes so far reach the place where the run is kept, before any later one does."""

    def child(self, name: str) -> "RunFolder":
        return RunFolder(self.path / name)

    def arm(self, name: str) -> Path:
        return self.evaluation / f"{name}.jsonl"

    def samples(self, arm: str) -> Path:
        return self.evaluation / SAMPLES / f"{arm}.jsonl"

    def seen(self, arm: str) -> Path:
        return self.evaluation / "seen" / f"{arm}.json"

    def scores(self, arm: str) -> list[Path]:
        return [self.arm(arm), self.samples(arm), self.seen(arm)]

    def training(self, arm: str) -> TrainingPaths:
        own = self if arm == LADDER else RunFolder(self.controls / arm)
        return TrainingPaths(
            variants=own.screened,
            checkpoints=own.checkpoints,
            history=own.history,
            model=own.model,
            solved=own.solved,
            grown=own.grown,
            progress=own.path / "progress",
            reopened=own.path / "reopened",
        )

    def control_arms(self) -> list[str]:
        """Return the started controls in order: `roots_only`, `grpo_only`, `variants_N` by N."""
        names = [path.name for path in self.controls.glob("[!.]*")]
        return sorted(names, key=lambda name: (name != ROOTS_ONLY, len(name), name))

    def trained_arms(self) -> list[str]:
        return [arm for arm in (*self.control_arms(), LADDER) if self.training(arm).is_trained]

    def arms(self) -> list[str]:
        """Return the arms that have been evaluated."""
        every = (BASE, *self.control_arms(), LADDER, BEST_OF_N, TTRL)
        return [arm for arm in every if self.arm(arm).exists()]

    def share(self) -> AbstractContextManager[None]:
        """Hold the folder against any `claim`, for work that touches one problem's files alone."""
        return self.hold(shared=True)

    def hold(self, *, shared: bool = False) -> AbstractContextManager[None]:
        """Keep other ladders out of the folder. Nothing may be written to it before this."""
        return locked(self.path, busy=self._busy(), shared=shared)

    def _busy(self) -> str:
        return f"Another ladder is at work in {self.location}. Wait for it, stop it, or change --out."
