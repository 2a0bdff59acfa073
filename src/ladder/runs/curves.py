"""Reads a training's metrics as curves over its steps."""

import math
from collections.abc import Iterable
from contextlib import suppress

from ladder.errors import LadderError
from ladder.results.steps import TEST_ACCURACY, Step
from ladder.runs.layout import Training
from ladder.storage.fetch import local_file
from ladder.storage.files import read_record
from ladder.trainer.checkpoints import HISTORY, Checkpoints
from ladder.trainer.history import History

Line = dict[int, float]
Curves = dict[str, Line]
"""By metric, the value at each step that has one."""


def history_so_far(training: Training) -> History:
    """Return the history of a finished training, or else that in its newest checkpoint."""
    if training.history.exists() and not training.is_reopened:
        return training.read_history()
    checkpoints = Checkpoints(training.checkpoints)
    for step in reversed(checkpoints.steps()):
        # From S3 this one file comes, without the weights. A run at work may just have removed it.
        with suppress(LadderError):
            return read_record(local_file(training.run.locate(checkpoints.at(step) / HISTORY)), History)
    return training.read_history()


def curves_of(steps: Iterable[Step], *, with_test: bool = True) -> Curves:
    curves: Curves = {}
    for step in steps:
        for metric, value in step.metrics.items():
            if math.isfinite(value) and (with_test or metric != TEST_ACCURACY):
                curves.setdefault(metric, {})[step.step] = value
    return curves
