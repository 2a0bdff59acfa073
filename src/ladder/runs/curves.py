"""Reads how far a training has got, finished or not, and gives its metrics as curves over its steps."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ladder.curriculum.findings import Findings
from ladder.data import Variant
from ladder.errors import LadderError
from ladder.results.steps import TEST_ACCURACY, Step
from ladder.runs.layout import Training
from ladder.storage.fetch import local_file
from ladder.storage.files import R, read_any_records, read_record
from ladder.trainer.checkpoints import FINDINGS, HISTORY, Checkpoints
from ladder.trainer.history import History

Line = dict[int, float]
Curves = dict[str, Line]
"""By metric, the value at each step that has one."""


def history_so_far(training: Training) -> History:
    """Return the history of a finished training, or else that in its newest checkpoint."""
    return _of_unfinished(training, HISTORY, History) or training.read_history()


def grown_so_far(training: Training) -> Sequence[Variant]:
    """Likewise, return the variants that training has added."""
    findings = _of_unfinished(training, FINDINGS, Findings)
    return findings.grown if findings else read_any_records(training.grown, Variant)


def curves_of(steps: Iterable[Step], *, with_test: bool = True) -> Curves:
    curves: Curves = {}
    for step in steps:
        for metric, value in step.metrics.items():
            if math.isfinite(value) and (with_test or metric != TEST_ACCURACY):
                curves.setdefault(metric, {})[step.step] = value
    return curves


def _of_unfinished(training: Training, name: str, kind: type[R]) -> R | None:
    """Read a record from the newest checkpoint that has it, unless training has ended."""
    if training.history.exists() and not training.is_reopened:
        return None
    checkpoints = Checkpoints(training.checkpoints)
    for step in reversed(checkpoints.steps()):
        # From S3 this one file comes, without the weights. A run at work may just have removed it.
        with suppress(LadderError):
            return read_record(local_file(training.run.locate(checkpoints.at(step) / name)), kind)
    return None
