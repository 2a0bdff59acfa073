"""The trainings of a run, in order: LADDER's, and then those of its controls."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ladder.config import Config
from ladder.data import Problem, Variant
from ladder.data.copies import without_copies
from ladder.errors import OutageError
from ladder.results.arms import (
    ENDLESS,
    LADDER,
    TIMED,
    arm_config,
    control_set,
    control_sizes,
    timed_controls,
)
from ladder.results.steps import training_seconds
from ladder.results.tracker import Tracker, running
from ladder.runs.contamination import contaminated
from ladder.runs.layout import RunFolder
from ladder.runs.model import conclude
from ladder.runs.summary import possible_controls, possible_timed_controls, read_funnel
from ladder.storage.files import read_records, remove, write_records
from ladder.trainer.checkpoints import HISTORY, Checkpoints, read_history
from ladder.trainer.job import Job, start
from ladder.trainer.schedule import is_over

log = logging.getLogger(__name__)


def has_training_left(config: Config, folder: RunFolder) -> bool:
    counts = read_funnel(folder)
    controls = possible_controls(config, counts) if counts else control_sizes(config.controls)
    arms = (*with_followers(config, folder, LADDER), *controls)
    return any(not folder.training(arm).is_trained for arm in arms)


def with_followers(config: Config, folder: RunFolder, arm: str) -> list[str]:
    """Return the arm, and those that have to wait for it: timed controls get the time that LADDER took."""
    if arm != LADDER or not timed_controls(config.controls):
        return [arm]
    counts = read_funnel(folder)
    return [arm, *(possible_timed_controls(config, counts) if counts else timed_controls(config.controls))]


def arms_to_train(config: Config, folder: RunFolder) -> list[str]:
    """Return the arms that screening left something to train on, trained or not, without followers."""
    counts = read_funnel(folder)
    return [LADDER, *possible_controls(config, counts)] if counts and counts.statuses["kept"] else []


def run_trainings(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    for arm in every_arm(config, folder):
        train_arm(config, folder, arm, tracker)


def every_arm(config: Config, folder: RunFolder) -> list[str]:
    return [arm for leader in arms_to_train(config, folder) for arm in with_followers(config, folder, leader)]


def train_arm(
    config: Config,
    folder: RunFolder,
    arm: str,
    tracker: Tracker | None,
    *,
    start: Callable[[Job], None] = start,
) -> None:
    """Train from the newest intact checkpoint to the end, and save the model, unless the arm has it."""
    training, config = folder.training(arm), arm_config(config, arm)
    if training.is_trained:
        return
    store = Checkpoints(training.checkpoints, keep=config.train.keep_checkpoints)
    store.set_aside_damaged(folder.fetch)
    if training.weights and (training.progress / HISTORY).exists():
        is_ahead = len(read_history(training.progress).steps) > max(store.steps(), default=0)
        if is_ahead:
            store.restore(folder.fetch(training.weights), training.progress)
    folder.drop_rollouts(training.rollouts, after=max(store.steps(), default=0))
    if arm != LADDER:
        log.info("Training the control %s", arm)
        variants = read_records(folder.screened, Variant)
        size = control_sizes(config.controls).get(arm, len(variants))
        write_records(training.variants, control_set(variants, size, config.seed))

    seconds = _budget(folder, arm)
    with _tracking(tracker, arm) as own:
        while not has_ended(last := store.newest(), config, seconds):
            if last:
                log.info("Training resumes from %s", folder.locate(last))
            start(job_of(config, folder, arm, own))
    remove(store.scratch)
    conclude(config, training, seconds=seconds)


def has_ended(checkpoint: Path | None, config: Config, seconds: float | None) -> bool:
    return checkpoint is not None and is_over(read_history(checkpoint), config, seconds)


def join_trainings(config: Config, folder: RunFolder) -> None:
    """Take part, on a node other than the first. That one may still be screening."""
    _join(config, folder, LADDER)
    for arm in every_arm(config, folder)[1:]:
        _join(arm_config(config, arm), folder, arm)


def _join(config: Config, folder: RunFolder, arm: str) -> None:
    paths = folder.training(arm)
    last = Checkpoints(paths.checkpoints).newest_intact()
    if not (paths.is_trained or has_ended(last, config, _budget(folder, arm))):
        start(job_of(config, folder, arm))


def _tracking(tracker: Tracker | None, arm: str) -> AbstractContextManager[Tracker | None]:
    """A control does not wait for MLflow. The report sends its curves."""
    try:
        return running(tracker.curves(arm)) if tracker and arm != LADDER else nullcontext(tracker)
    except OutageError as outage:
        log.warning("%s", outage)
        return nullcontext()


def job_of(config: Config, folder: RunFolder, arm: str, tracker: Tracker | None = None) -> Job:
    paths = folder.training(arm)
    return Job(
        config=config,
        variants=paths.variants,
        held_out=folder.held_out,
        checkpoints=paths.checkpoints,
        curve=_curve(config, folder),
        validation=folder.validation if folder.validation.exists() else None,
        rollouts=paths.rollout_writer(),
        tracker=tracker,
        time_budget=_budget(folder, arm),
    )


def _curve(config: Config, folder: RunFolder) -> tuple[Problem, ...]:
    """Like every score, the learning curve is of distinct problems that training has not seen."""
    if not config.has_learning_curve or folder.read_state().has_late_test:
        return ()
    test = without_copies(read_records(folder.test, Problem))
    seen = set(contaminated(config, config.model, test))
    return tuple(problem.without_answer() for problem in test if problem.id not in seen)


def _budget(folder: RunFolder, arm: str) -> float | None:
    """Another node may get here before LADDER's model is saved. The first node says when time is up."""
    if arm not in TIMED:
        return None
    is_known = folder.training(LADDER).is_trained
    return training_seconds(folder.training(LADDER).read_history().steps) if is_known else ENDLESS
