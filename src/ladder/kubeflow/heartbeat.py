"""Tells a Job's pods that a task still follows them. A terminated KFP run deletes nothing itself."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ladder.errors import LadderError
from ladder.process.background import in_background
from ladder.runs.stored_job import JOBS, Address
from ladder.storage.s3 import Prefix

SECONDS_BETWEEN_BEATS = 5


class Heartbeat:
    """An empty object beside the job, whose age is read off the server's clock."""

    def __init__(self, job: Address) -> None:
        self._prefix, self._name = Prefix(job.run), f"{JOBS}/.{job.arm}.followed"

    @contextmanager
    def beating(self) -> Iterator[None]:
        """The last beat stays if the block fails, so that the pods wait for the task's retry."""
        with in_background(self._beat):
            yield
        with suppress(LadderError):
            self._prefix.delete(self._name)

    def has_stopped(self, seconds: float) -> bool:
        """Whether there was no beat for that long. While S3 is down, nobody can tell."""
        now = f"{self._name}-{uuid.uuid4().hex}"
        try:
            self._prefix.touch(now)
            times = self._prefix.times(self._name)
            self._prefix.delete(now)
        except LadderError:
            return False
        return self._name not in times or (max(times.values()) - times[self._name]).total_seconds() > seconds

    def _beat(self, done: threading.Event) -> None:
        while not done.is_set():
            with suppress(LadderError):
                self._prefix.touch(self._name)
            done.wait(SECONDS_BETWEEN_BEATS)
