"""Sends a training's steps to MLflow from a thread, so that no step waits for a server."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from ladder.errors import LadderError
from ladder.results.steps import Step
from ladder.results.tracker import Tracker

# The samples are one table, which can only be sent whole.
SECONDS_BETWEEN_TABLES = 300
SECONDS_AFTER_FAILURE = 10
CLOSING_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def sending_steps(
    tracker: Tracker | None, rollouts: Sequence[str] = ()
) -> Iterator[Callable[[Sequence[Step]], None]]:
    """Yield what to call with all the steps so far. It returns at once.

    The end of the block waits a little for what is unsent. Whatever MLflow still lacks then is in the
    checkpoint, and is sent by the training that resumes from it, or by the report.
    """
    if tracker is None:
        yield lambda _: None
        return
    # Two threads that import large libraries at once can each see modules that are half initialised.
    import_module("mlflow")
    sender = _Sender(tracker, rollouts)
    sender.start()
    try:
        yield sender.offer
    finally:
        sender.close()


class _Sender(threading.Thread):
    def __init__(self, tracker: Tracker, rollouts: Sequence[str]) -> None:
        super().__init__(daemon=True)
        self._tracker, self._rollouts = tracker, rollouts
        self._steps: Sequence[Step] = ()
        self._logged: set[int] | None = None
        self._steps_in_table, self._table_sent_at = 0, -math.inf
        self._news, self._closing, self._abandoned = threading.Event(), threading.Event(), threading.Event()

    def offer(self, steps: Sequence[Step]) -> None:
        self._steps = tuple(steps)
        self._news.set()

    def close(self) -> None:
        self._closing.set()
        self._news.set()
        try:
            self.join(CLOSING_SECONDS)
        finally:
            self._abandoned.set()
        if self.is_alive():
            log.warning("MLflow is slow to answer. The steps that it lacks are sent later.")

    def run(self) -> None:
        is_last = is_failing = False
        while not (is_last or self._abandoned.is_set()):
            self._news.wait()
            self._news.clear()
            is_last = self._closing.is_set()
            try:
                self._send(self._steps, is_last=is_last)
                is_failing = False
            except LadderError as error:
                if not is_failing:
                    log.warning("%s Training continues, and its steps are sent later.", error)
                # A request may have arrived although its answer did not.
                self._logged, is_failing = None, True
                self._closing.wait(SECONDS_AFTER_FAILURE)
                self._news.set()

    def _send(self, steps: Sequence[Step], *, is_last: bool) -> None:
        if not steps:
            return
        if self._logged is None:
            self._logged = self._tracker.logged_steps()
        for step in steps:
            if step.step not in self._logged and not self._abandoned.is_set():
                self._tracker.log_step(step)
                self._logged.add(step.step)
        is_due = is_last or time.monotonic() - self._table_sent_at >= SECONDS_BETWEEN_TABLES
        if is_due and len(steps) != self._steps_in_table and not self._abandoned.is_set():
            self._tracker.log_samples(steps, self._rollouts)
            self._steps_in_table, self._table_sent_at = len(steps), time.monotonic()
