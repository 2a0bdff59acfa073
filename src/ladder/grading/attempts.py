"""A model's graded attempt at a problem, and the record of the exceptions that the checker raised."""

import logging
import re
from collections.abc import Iterable
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field

from ladder.domain import DOES_NOT_APPLY, Outcome
from ladder.process.output import printable
from ladder.process.workers import CRASHED, TIMED_OUT
from ladder.storage.files import Record

BATCH_TIMED_OUT = "the batch ran out of time"

# An exception's type stands first on the line after a traceback's frames. Its message may have many lines.
_RAISED = re.compile(r'^  File ".*\n(?:  .*\n)*(?:[\w<>]+\.)*(\w+)(?::|$)', re.MULTILINE)

log = logging.getLogger(__name__)


def is_ungraded(verdict: Outcome, reason: str) -> bool:
    """Whether the checker was stopped, or passed the answer over, so that it may as well be right."""
    causes = (TIMED_OUT, CRASHED, BATCH_TIMED_OUT, DOES_NOT_APPLY)
    return verdict == "unverifiable" and reason.startswith(causes)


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
    partial_score: float = Field(default=0.0, exclude_if=lambda score: not score)
    """The checker's score for an answer that is not correct."""

    @property
    def score(self) -> float:
        """The share of full marks."""
        return 1.0 if self.is_correct else self.partial_score

    @property
    def is_correct(self) -> bool:
        return self.verdict == "correct"

    @property
    def is_ungraded(self) -> bool:
        """Whether the checker never decided: it met a deadline, was killed, or does not apply."""
        return is_ungraded(self.verdict, self.reason)


class CheckerErrors(BaseModel):
    """How often the checker raised an exception, as summaries store it."""

    model_config = ConfigDict(frozen=True)

    count: int
    """The answers on which it raised."""
    traceback: str
    """The first one's."""

    @classmethod
    def of(cls, tracebacks: Iterable[str | None]) -> Self | None:
        raised = list(filter(None, tracebacks))
        return cls(count=len(raised), traceback=raised[0]) if raised else None

    @classmethod
    def total(cls, parts: Iterable[Self | None]) -> Self | None:
        found = list(filter(None, parts))
        return cls(count=sum(part.count for part in found), traceback=found[0].traceback) if found else None

    @property
    def note(self) -> str:
        return f"{self._how_often} The first: {printable(self.traceback.strip().splitlines()[-1])}"

    @property
    def public_note(self) -> str:
        """It has the exception's type alone, as its message may quote a test problem or its answer."""
        types = _RAISED.findall(self.traceback)
        return f"{self._how_often} The first: {types[-1]}" if types else self._how_often

    @property
    def _how_often(self) -> str:
        return f"The checker raised an exception on {self.count:,} answer(s), which count as unverifiable."


def shown(traceback: str) -> str:
    """Escape control characters, since an exception's message may quote a model's text."""
    return "\n".join(map(printable, traceback.strip().splitlines()))


class ErrorLog:
    """Logs one traceback for each domain in a process, and counts the rest."""

    _told: ClassVar[set[str]] = set()

    def __init__(self, domain: str) -> None:
        self._domain = domain
        self.count = 0
        self.first = ""

    def add(self, traceback: str) -> None:
        self.count, self.first = self.count + 1, self.first or traceback
        if self._domain not in self._told:
            self._told.add(self._domain)
            log.warning("The checker raised, so the answer counts as unverifiable:\n%s", shown(traceback))

    def close(self) -> None:
        if self.count > 1:
            log.warning("%s", CheckerErrors(count=self.count, traceback=self.first).note)
        self.count, self.first = 0, ""
