"""Takes real training steps as a run would start them, and measures their time and memory."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.check.peaks import Peaks, watching_memory
from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.results.steps import STEP_SECONDS, training_seconds
from ladder.storage.files import read_record, write_records
from ladder.trainer.history import History
from ladder.trainer.job import Job, start
from ladder.trainer.launch import uses_gpu

# The first step warms up, and only after its first update does Adam's state lie beside the activations.
STEPS = 2
# A first step that takes this long is the only one.
PATIENCE_SECONDS = 180
# The trial's advantages are noise, which must not change how the model replies in its second step.
LEARNING_RATE = 1e-12


@dataclass(frozen=True)
class TimedStep:
    number: int
    """Which step was timed: the last that was taken."""
    rollouts: int
    metrics: Mapping[str, float]
    starting_seconds: float
    """What a training takes beside its steps: the launch, the loading and the warm-up."""
    peaks: Peaks
    """Over the loading and all steps."""

    @property
    def seconds(self) -> float:
        return self.metrics[STEP_SECONDS]

    @property
    def attempting_seconds(self) -> float:
        return self.metrics["seconds/sampling"] + self.metrics["seconds/verifying"]


def time_step(config: Config, variants: Sequence[Variant], held_out: Sequence[Problem] = ()) -> TimedStep:
    """Train on the kept variants, with a gradient for every rollout. No checkpoint is written."""
    train = config.train
    changes: dict[str, object] = {"train.steps": STEPS, "train.learning_rate": LEARNING_RATE}
    changes["train.grpo"] = True
    if train.hindsight:
        changes["train.hindsight.survey"] = min(train.hindsight.survey, train.problems_per_step)
    with TemporaryDirectory() as scratch:
        history = Path(scratch, "history.json")
        job = Job(
            config=config.replace(changes),
            variants=Path(scratch, "variants.jsonl"),
            held_out=Path(scratch, "held_out.jsonl"),
            checkpoints=Path(scratch, "checkpoints"),
            time_budget=PATIENCE_SECONDS,
            trial=history,
        )
        write_records(job.variants, variants)
        write_records(job.held_out, (problem.without_answer() for problem in held_out))
        with watching_memory(gpu=uses_gpu(train)) as peaks:
            started = time.perf_counter()
            start(job)
            seconds = time.perf_counter() - started
        steps = read_record(history, History).steps
    warm_up = max(training_seconds(steps[:1]) - training_seconds(steps[-1:]), 0)
    starting = seconds - training_seconds(steps) + warm_up
    return TimedStep(
        len(steps), train.problems_per_step * train.group_size, steps[-1].metrics, starting, peaks
    )
