"""A model's final answers to the test problems, and what they add up to."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from ladder.domain import Outcome
from ladder.problems import Problem
from ladder.solver import Attempt
from ladder.storage import Record


class Graded(Record):
    """A row of `evaluation/ARM.jsonl`."""

    id: str
    problem: str
    completion: str
    answer: str | None
    verdict: Outcome
    reason: str
    truncated: bool
    tokens: int

    @classmethod
    def of(cls, problem: Problem, attempt: Attempt) -> "Graded":
        return cls(
            id=problem.id,
            problem=problem.problem,
            completion=attempt.completion.text,
            answer=attempt.answer,
            verdict=attempt.verdict.verdict,
            reason=attempt.verdict.reason,
            truncated=attempt.completion.truncated,
            tokens=attempt.completion.tokens,
        )


class Score(BaseModel):
    model_config = ConfigDict(frozen=True)

    accuracy: float
    """The share of all problems whose answer is correct. An unverifiable answer counts against it."""
    problems: int
    correct: int
    unverifiable: int
    truncated: int


def score(rows: Sequence[Graded]) -> Score:
    correct = sum(row.verdict == "correct" for row in rows)
    return Score(
        accuracy=correct / len(rows),
        problems=len(rows),
        correct=correct,
        unverifiable=sum(row.verdict == "unverifiable" for row in rows),
        truncated=sum(row.truncated for row in rows),
    )
