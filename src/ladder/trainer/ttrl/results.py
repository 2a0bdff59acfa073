"""What test-time RL and its baseline made of one test problem. No official answer has a part in it."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from ladder.grading.attempts import Attempt
from ladder.storage.files import Record


class Search(BaseModel):
    """One way of looking for a verified answer."""

    model_config = ConfigDict(frozen=True)

    solution: Attempt | None = None
    tokens: int = 0
    """All that models generated. Prompts and backward passes are not counted."""
    seconds: float = 0.0


class TrainingSearch(Search):
    steps: int = 0
    variants: int = 0
    """Those that screening kept."""
    writing_tokens: int = 0
    """The part of `tokens` that went on writing and probing variants."""
    note: str | None = None
    """Why it gave up before its last step."""


class SamplingSearch(Search):
    attempts: int = 0


class Result(Record):
    """The content of a problem's `result.json`."""

    id: str
    problem: str
    seed: int
    ttrl: TrainingSearch = TrainingSearch()
    best_of_n: SamplingSearch | None = None
    """It comes after test-time RL, and is missing until it has run to its end."""
    error: str | None = None
    """Why the problem was given up. It counts as unsolved in both arms, and a rerun tries it again."""
    best_of_n_error: str | None = None
    """Why best-of-n alone failed. A rerun does only that."""

    @property
    def lacks_best_of_n(self) -> bool:
        return not (self.error or self.best_of_n)


class Totals(BaseModel):
    """All the results of a run, added up."""

    model_config = ConfigDict(frozen=True)

    start: str
    """The arm whose weights and answers it started from."""
    attacked: int
    failed: tuple[str, ...]
    steps: int
    tokens: int
    seconds: float
    best_of_n_tokens: int
    best_of_n_seconds: float
    best_of_n_missing: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    """The problems on which test-time RL has ended, and best-of-n has not."""

    @property
    def is_fair(self) -> bool:
        return not (self.failed or self.best_of_n_missing)

    @classmethod
    def of(cls, start: str, results: Sequence[Result]) -> Self:
        sampled = [result.best_of_n for result in results if result.best_of_n]
        return cls(
            start=start,
            attacked=len(results),
            failed=tuple(result.id for result in results if result.error),
            steps=sum(result.ttrl.steps for result in results),
            tokens=sum(result.ttrl.tokens for result in results),
            seconds=sum(result.ttrl.seconds for result in results),
            best_of_n_tokens=sum(search.tokens for search in sampled),
            best_of_n_seconds=sum(search.seconds for search in sampled),
            best_of_n_missing=tuple(result.id for result in results if result.lacks_best_of_n),
        )
