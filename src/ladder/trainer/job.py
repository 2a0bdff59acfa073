"""One training, as a file that any torchrun can start: `torchrun -m ladder.training JOB.json`."""

import gc
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.config import Config
from ladder.curriculum.curriculum import open_curriculum
from ladder.curriculum.sources import TRAINING_SOURCES
from ladder.curriculum.sources.answer_keys import RolloutHints
from ladder.data import Problem, Variant
from ladder.data.copies import without_copies
from ladder.grading.solver import Solver
from ladder.process.signals import deferred_signals
from ladder.results.rollouts import RolloutWriter
from ladder.results.tracker import Tracker
from ladder.storage.disk import explaining_full_disk
from ladder.storage.files import Record, read_records, write_record
from ladder.trainer.checkpoints import Checkpoints, read_curriculum, resumed_history
from ladder.trainer.evaluation import HeldOutScores
from ladder.trainer.history import History
from ladder.trainer.launch import launch, needs_launch
from ladder.trainer.reporting import reporting
from ladder.trainer.step import TrainingLoop
from ladder.trainer.tie_breaking import TieBreakingSolver
from ladder.trainer.world import World

if TYPE_CHECKING:
    from ladder.sampling.codec import Codec

# Room in vLLM's context for a variant that grows longer than any that training starts with.
GROWTH_TOKENS = 128

log = logging.getLogger(__name__)


class Job(Record):
    config: Config
    variants: Path
    held_out: Path
    """The problems to keep out of all that training finds."""
    checkpoints: Path
    """Training resumes from the newest checkpoint in this folder, and ends with one."""
    curve: tuple[Problem, ...] = ()
    """The test problems of the learning curve, without their answers."""
    validation: Path | None = None
    rollouts: RolloutWriter | None = None
    tracker: Tracker | None = None
    time_budget: float | None = None
    """Seconds, after which training ends before its last step."""
    trial: Path | None = None
    """For `ladder check`: every rollout gets a gradient, and the history goes here, with no checkpoint."""


def start(job: Job) -> None:
    """Do the job, in processes of its own if it needs them."""
    if needs_launch(job.config.train):
        launch(job.config.train, job)
    else:
        work(job)
        # A trainer refers to itself, so its weights would stay in memory beside those of the next stage.
        gc.collect()


def work(job: Job) -> None:
    """Do this rank's part: put the loop together, and run it. A signal ends it after the step under way."""
    from ladder.sampling.codec import least_room
    from ladder.trainer.grpo import GRPOPolicy, explaining_memory

    config, train = job.config, job.config.train
    variants = [variant for variant in read_records(job.variants, Variant) if variant.status == "kept"]
    held_out = [problem.without_answer() for problem in read_records(job.held_out, Problem)]
    validation = without_copies(read_records(job.validation, Problem)) if job.validation else []
    checkpoints = Checkpoints(job.checkpoints, keep=train.keep_checkpoints)
    resume = checkpoints.newest()
    history = resumed_history(resume, train, is_timed=job.time_budget is not None) if resume else History()

    with explaining_memory(), (TieBreakingSolver if job.trial else Solver)(config) as solver:
        can_grow = any(source.is_enabled(config) for source in TRAINING_SOURCES)
        limit = config.prompt.max_new_tokens
        policy = GRPOPolicy(
            config,
            checkpoints.scratch,
            prompts=[
                *(solver.request(variant.problem, hint=variant.hint) for variant in variants),
                *(solver.request(problem.problem) for problem in (*job.curve, *validation)),
            ],
            has_solutions=bool(train.solutions) and any(variant.solution for variant in variants),
            spare_tokens=limit
            + GROWTH_TOKENS * can_grow
            + least_room(limit) * RolloutHints.is_enabled(config),
            weights=resume,
        )
        if train.solutions:
            variants = _without_long_solutions(variants, solver, policy.codec)
        with (
            open_curriculum(
                config,
                variants,
                held_out=held_out,
                state=read_curriculum(resume),
                spread=World.of(train).spread,
            ) as curriculum,
            # SIGTERM ends a launched process on the spot, so it waits until MLflow has the last step.
            deferred_signals() as is_interrupted,
            reporting(
                train,
                done=len(history.steps),
                tracker=job.tracker,
                time_budget=job.time_budget,
                rollouts=job.rollouts,
            ) as report,
            explaining_full_disk(job.checkpoints, partial=checkpoints.scratch),
        ):
            loop = TrainingLoop(
                config,
                policy,
                curriculum,
                solver,
                HeldOutScores(config, policy, solver, curve=job.curve, validation=validation),
                history=history,
                checkpoints=None if job.trial else checkpoints,
                time_budget=job.time_budget,
                report=report,
                is_interrupted=is_interrupted,
                rollouts=job.rollouts,
            )
            policy.fit(loop.run(), resume=resume)
    if job.trial and World.of(train).is_first:
        write_record(job.trial, loop.history)


def _without_long_solutions(variants: Sequence[Variant], solver: Solver, codec: "Codec") -> list[Variant]:
    """A solution that a rollout has no room for would teach replies that are cut off, and earn nothing."""
    too_long = set()
    for root in variants:
        if root.solution:
            request = solver.request(root.problem)
            if len(codec.demonstration(request, root.solution)[1]) > request.max_new_tokens:
                too_long.add(root.id)
    if too_long:
        log.warning(
            "%d solution(s) are longer than prompt.max_new_tokens, and are not trained on.", len(too_long)
        )
    return [it.model_copy(update={"solution": None}) if it.id in too_long else it for it in variants]
