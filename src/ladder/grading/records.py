"""A model's graded attempt at a problem."""

from pydantic import Field

from ladder.domain import Outcome
from ladder.process.workers import CRASHED, TIMED_OUT
from ladder.storage.files import Record

BATCH_TIMED_OUT = "the batch ran out of time"


def is_ungraded(verdict: Outcome, reason: str) -> bool:
    """Whether a deadline or a killed worker gave the verdict, so that the answer may as well be right."""
    return verdict == "unverifiable" and reason.startswith((TIMED_OUT, CRASHED, BATCH_TIMED_OUT))


class Attempt(Record):
    """Also a row of `evaluation/ARM.jsonl`."""

    id: str
    problem: str
    completion: str
    answer: str | None
    verdict: Outcome
    reason: str
    truncated: bool
    tokens: int
    traceback: str | None = Field(default=None, exclude_if=lambda traceback: not traceback)
    """Where the checker raised an exception."""

    @property
    def is_correct(self) -> bool:
        return self.verdict == "correct"

    @property
    def is_ungraded(self) -> bool:
        """Whether the checker never decided: it met its deadline or the batch's, or its worker was killed."""
        return is_ungraded(self.verdict, self.reason)
