"""What test-time RL and its baseline made of one test problem. No official answer has a part in it."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from ladder.grading.attempts import Attempt, CheckerErrors
from ladder.results.arms import BEST_OF_N, TTRL
from ladder.storage.files import Record


class Search(BaseModel):
    """One way of looking for a verified answer."""

    model_config = ConfigDict(frozen=True)

    solution: Attempt | None = None
    tokens: int = 0
    """All that models generated, up to the end of the `solution` if there is one. Prompts are not counted."""
    seconds: float = 0.0
    checker_errors: CheckerErrors | None = Field(default=None, exclude_if=lambda errors: not errors)


class TrainingSearch(Search):
    steps: int = 0
    variants: int = 0
    """Those that screening kept."""
    writing_tokens: int = 0
    """The part of `tokens` that went on writing and probing variants."""
    attempts: int = 0
    """Those that the trained weights made after the last step, with what was left of the budget."""
    note: str | None = None
    """Why it ended before its last step with no answer, or trained on no variant."""


class SamplingSearch(Search):
    attempts: int = 0


class Result(Record):
    """The content of a problem's `result.json`."""

    id: str
    problem: str
    seed: int
    budget: int | None = None
    """The tokens that each search was given. Without one, best-of-n got only what test-time RL had spent."""
    ttrl: TrainingSearch = TrainingSearch()
    best_of_n: SamplingSearch | None = None
    """It comes after test-time RL, and is missing until it has run to its end."""
    error: str | None = None
    """Why test-time RL failed. Neither search has a result then, and a rerun tries both again."""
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
    """The problems that this arm left without a verified answer."""
    budget: int | None = Field(default=None, exclude_if=lambda budget: budget is None)
    """The tokens that each search was given for each problem, if all were given the same."""
    failed: tuple[str, ...]
    steps: int
    tokens: int
    seconds: float
    best_of_n_tokens: int
    best_of_n_seconds: float
    best_of_n_missing: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    """The problems on which test-time RL has ended, and best-of-n has not."""
    unfinished: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    """The problems on which neither has ended."""
    solved_by_tokens: dict[str, tuple[tuple[int, float], ...]] = Field(
        default_factory=dict, exclude_if=lambda curves: not curves
    )
    """For each search, pairs of the tokens spent on a problem and the share of `attacked` solved by then."""

    @property
    def lacks_a_budget(self) -> bool:
        """Whether there are results, and not all were made under one budget that was fixed beforehand."""
        return self.budget is None and self.attacked > len(self.unfinished)

    @property
    def is_fair(self) -> bool:
        """Whether both searches ran to their end on every problem, under one budget."""
        return not (self.failed or self.best_of_n_missing or self.unfinished or self.lacks_a_budget)

    @classmethod
    def of(cls, start: str, results: Sequence[Result], unfinished: Sequence[str] = ()) -> Self:
        trained = [result.ttrl for result in results]
        sampled = [result.best_of_n for result in results if result.best_of_n]
        budgets = {result.budget for result in results}
        budget = budgets.pop() if len(budgets) == 1 else None
        attacked = len(results) + len(unfinished)
        curves = {}
        if budget:
            curves[TTRL] = _solved_by_tokens(trained, attacked, budget)
            curves[BEST_OF_N] = _solved_by_tokens(sampled, attacked, budget)
        return cls(
            start=start,
            attacked=attacked,
            budget=budget,
            failed=tuple(result.id for result in results if result.error),
            steps=sum(search.steps for search in trained),
            tokens=sum(search.tokens for search in trained),
            seconds=sum(search.seconds for search in trained),
            best_of_n_tokens=sum(search.tokens for search in sampled),
            best_of_n_seconds=sum(search.seconds for search in sampled),
            best_of_n_missing=tuple(result.id for result in results if result.lacks_best_of_n),
            unfinished=tuple(unfinished),
            solved_by_tokens=curves,
        )


def _solved_by_tokens(
    searches: Sequence[Search], problems: int, budget: int
) -> tuple[tuple[int, float], ...]:
    """An answer that began within the budget and ended past it stands at the budget."""
    solved_at = [min(search.tokens, budget) for search in searches if search.solution]
    points = []
    for mark in sorted({0, *solved_at, budget}):
        points.append((mark, sum(tokens <= mark for tokens in solved_at) / problems))
    return tuple(points)
