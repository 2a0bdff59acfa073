"""The trainings of a run, in order: LADDER's, and then those of its controls."""

import logging

from ladder.config import Config
from ladder.evaluation.arms import BEST_OF_N, LADDER, ROOTS_ONLY, TTRL, control_set, control_sizes
from ladder.problems import Variant
from ladder.stages.folder import RunFolder
from ladder.stages.summary import possible_controls, read_funnel
from ladder.stages.train import join_training, train
from ladder.storage import read_records, remove, write_records
from ladder.tracking.tracker import Tracker, running

log = logging.getLogger(__name__)


def has_training_left(config: Config, folder: RunFolder) -> bool:
    counts = read_funnel(folder)
    controls = possible_controls(config, counts) if counts else control_sizes(config.controls)
    return any(not folder.training(arm).model.exists() for arm in (LADDER, *controls))


def arms_to_train(config: Config, folder: RunFolder) -> list[str]:
    """Return the arms that screening left something to train on, whether or not they have been trained."""
    counts = read_funnel(folder)
    return [LADDER, *possible_controls(config, counts)] if counts and counts.statuses["kept"] else []


def run_trainings(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    for arm in arms_to_train(config, folder):
        train_arm(config, folder, arm, tracker)


def train_arm(config: Config, folder: RunFolder, arm: str, tracker: Tracker) -> None:
    """Train the arm, unless it has its model."""
    paths = folder.training(arm)
    if paths.model.exists():
        return
    remove(folder.arm(arm))
    remove(folder.samples(arm))
    folder.fetch(paths.checkpoints)
    if arm == LADDER:
        # What test-time RL made of other weights must not pass for its work on these.
        remove(folder.arm(TTRL))
        remove(folder.arm(BEST_OF_N))
        if not paths.checkpoints.exists():
            remove(folder.ttrl / LADDER)
        train(config, paths, test=folder.test, tracker=tracker)
        return
    log.info("Training the control %s", arm)
    size = control_sizes(config.controls)[arm]
    write_records(paths.variants, control_set(read_records(folder.screened, Variant), size, config.seed))
    with running(tracker.arm(arm)) as arm_tracker:
        train(_arm_config(config, arm), paths, test=folder.test, tracker=arm_tracker)


def join_trainings(config: Config, folder: RunFolder) -> None:
    """Take part, on a node other than the first. That one may still be screening."""
    if not folder.model.exists():
        join_training(config, folder.training(LADDER), test=folder.test)
    for arm in arms_to_train(config, folder)[1:]:
        if not folder.training(arm).model.exists():
            join_training(_arm_config(config, arm), folder.training(arm), test=folder.test)


def _arm_config(config: Config, arm: str) -> Config:
    """The roots alone may never earn a reward. That is the finding, so this control takes all its steps."""
    if arm != ROOTS_ONLY:
        return config
    patient = config.train.model_copy(update={"patience": config.train.steps + 1})
    return config.model_copy(update={"train": patient})
