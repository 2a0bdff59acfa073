"""One training, as a file that any torchrun can start: `torchrun -m ladder.training JOB.json`."""

import gc
from pathlib import Path

from pydantic import BaseModel

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.results.tracker import Tracker
from ladder.storage.files import Record, read_records
from ladder.trainer.checkpoints import Checkpoints, read_history
from ladder.trainer.launch import launch, needs_launch
from ladder.trainer.reporting import reporting


class Policy(BaseModel):
    """Go on from the newest checkpoint in that folder, and end with one."""

    checkpoints: Path
    validation: Path | None = None
    tracker: Tracker | None = None
    seconds: float | None = None
    """A time budget, which ends training before its last step."""


class Job(Record):
    config: Config
    variants: Path
    held_out: Path
    """The problems to keep out of all that training finds."""
    curve: tuple[Problem, ...] = ()
    """The test problems of the learning curve, without their answers."""
    goal: Policy


def start(job: Job) -> None:
    """Do the job, in processes of its own if it needs them."""
    if needs_launch(job.config.train):
        launch(job.config.train, job)
    else:
        work(job)
        # A trainer refers to itself, so its weights would stay in memory beside those of the next stage.
        gc.collect()


def work(job: Job) -> None:
    """Do this rank's part."""
    from ladder.trainer.grpo import train_policy

    config, goal = job.config, job.goal
    kept = [variant for variant in read_records(job.variants, Variant) if variant.status == "kept"]
    held_out = [problem.without_answer() for problem in read_records(job.held_out, Problem)]
    store = Checkpoints(goal.checkpoints, keep=config.train.keep_checkpoints)
    resume = store.newest()
    done = len(read_history(resume).steps) if resume else 0
    with reporting(config, done=done, tracker=goal.tracker, seconds=goal.seconds) as report:
        train_policy(
            config,
            kept,
            checkpoints=store,
            resume=resume,
            report=report,
            held_out=held_out,
            curve=job.curve,
            validation=read_records(goal.validation, Problem) if goal.validation else (),
            seconds=goal.seconds,
        )
