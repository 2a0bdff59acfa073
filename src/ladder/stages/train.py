"""Trains the policy with GRPO on the variants that screening kept."""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from pydantic import BaseModel

from ladder.config import Config
from ladder.problems import Variant
from ladder.progress import progress
from ladder.steps import Step
from ladder.storage import read_records, remove, write_record
from ladder.tracking.tracker import Tracker
from ladder.training.checkpoints import Checkpoints, export_model, read_history
from ladder.training.launch import launch, run_launched, uses_gpu

log = logging.getLogger(__name__)


class Job(BaseModel):
    """What each training process is told."""

    config: Config
    variants: Path
    checkpoints: Path
    tracker: Tracker | None = None


def train(
    config: Config, *, variants: Path, checkpoints: Path, history: Path, out: Path, tracker: Tracker | None
) -> None:
    """Go on from the newest intact checkpoint to the last step. Write the model to `out`."""
    store = Checkpoints(checkpoints, keep=config.train.keep_checkpoints)
    store.set_aside_damaged()
    while not ((last := store.newest()) and read_history(last).is_complete(config.train.steps)):
        if last:
            log.info("Training goes on from %s", last)
        _start(Job(config=config, variants=variants, checkpoints=checkpoints, tracker=tracker))
    remove(store.scratch)
    write_record(history, read_history(last))
    export_model(last, out)


def join_training(config: Config, *, variants: Path, checkpoints: Path) -> None:
    """Lend this node to the training that `train` runs on the first node, if any is left."""
    last = Checkpoints(checkpoints, keep=config.train.keep_checkpoints).newest_intact()
    if not (last and read_history(last).is_complete(config.train.steps)):
        _start(Job(config=config, variants=variants, checkpoints=checkpoints))


def _start(job: Job) -> None:
    # Only the end of its process makes a colocated vLLM give back the GPU, which evaluation needs next.
    if job.config.train.processes > 1 or uses_gpu(job.config.train):
        launch(job.config.train, __name__, job.model_dump_json())
    else:
        _work(job)


def _work(job: Job) -> None:
    from ladder.training.grpo import train_policy

    settings = job.config.train
    kept = [variant for variant in read_records(job.variants, Variant) if variant.status == "kept"]
    store = Checkpoints(job.checkpoints, keep=settings.keep_checkpoints)
    resume = store.newest()
    done = len(read_history(resume).steps) if resume else 0
    is_first = os.environ.get("RANK", "0") == "0" or settings.processes == 1

    with progress("Training", settings.steps, done) if is_first else nullcontext() as advance:

        def report(steps: Sequence[Step]) -> None:
            metrics = steps[-1].metrics
            if advance:
                advance(
                    note=f"{metrics['reward/accuracy']:.0%} correct, {metrics['seconds/step']:.1f} s a step"
                )
            if job.tracker:
                job.tracker.log_steps(steps)

        train_policy(job.config, kept, checkpoints=store, resume=resume, report=report)


if __name__ == "__main__":
    run_launched(lambda job: _work(Job.model_validate_json(job)))
