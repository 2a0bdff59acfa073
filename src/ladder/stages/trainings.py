"""The trainings of a run, in order: LADDER's, and then those of its controls."""

import logging
from collections.abc import Iterator

from ladder.config import Config
from ladder.evaluation.arms import BEST_OF_N, LADDER, ROOTS_ONLY, TTRL, control_set, control_sizes
from ladder.problems import Variant
from ladder.stages.folder import RunFolder
from ladder.stages.summary import possible_controls, read_funnel
from ladder.stages.train import join_training, train
from ladder.storage import read_records, remove, write_records
from ladder.tracking.tracker import Tracker

log = logging.getLogger(__name__)


def has_training_left(config: Config, folder: RunFolder) -> bool:
    counts = read_funnel(folder)
    controls = possible_controls(config, counts) if counts else control_sizes(config.controls)
    return any(not folder.training(arm).model.exists() for arm in (LADDER, *controls))


def run_trainings(config: Config, folder: RunFolder, tracker: Tracker) -> None:
    counts = read_funnel(folder)
    if counts and counts.statuses["kept"] and not folder.model.exists():
        # What test-time RL made of other weights must not pass for its work on these.
        remove(folder.arm(TTRL))
        remove(folder.arm(BEST_OF_N))
        if not folder.checkpoints.exists():
            remove(folder.ttrl / LADDER)
        _train(config, folder, LADDER, tracker)
    for arm, size in _controls_left(config, folder):
        log.info("Training the control %s", arm)
        variants = control_set(read_records(folder.screened, Variant), size, config.seed)
        write_records(folder.training(arm).variants, variants)
        with tracker.arm(arm) as arm_tracker:
            _train(_control_config(config, arm), folder, arm, arm_tracker)


def join_trainings(config: Config, folder: RunFolder) -> None:
    """Take part, on a node other than the first."""
    if not folder.model.exists():
        join_training(config, folder.training(LADDER), test=folder.test)
    for arm, _ in _controls_left(config, folder):
        join_training(_control_config(config, arm), folder.training(arm), test=folder.test)


def _train(config: Config, folder: RunFolder, arm: str, tracker: Tracker) -> None:
    remove(folder.arm(arm))
    remove(folder.samples(arm))
    train(config, folder.training(arm), test=folder.test, tracker=tracker)


def _controls_left(config: Config, folder: RunFolder) -> Iterator[tuple[str, int]]:
    counts = read_funnel(folder)
    for arm, size in possible_controls(config, counts).items() if counts else ():
        if not folder.training(arm).model.exists():
            yield arm, size


def _control_config(config: Config, arm: str) -> Config:
    """The roots alone may never earn a reward. That is the finding, so this control takes all its steps."""
    if arm != ROOTS_ONLY:
        return config
    patient = config.train.model_copy(update={"patience": config.train.steps + 1})
    return config.model_copy(update={"train": patient})
