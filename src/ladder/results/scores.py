"""Scores an arm's answers to the test problems, alone and against another arm's.

The estimators treat the test problems as the random sample.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean

from pydantic import BaseModel, ConfigDict, Field, computed_field

from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.results.arms import pairs, why_no_p
from ladder.results.significance import paired_test

CONFIDENCE = 0.95
USUAL_KS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(BaseModel):
    model_config = ConfigDict(frozen=True)

    value: float
    interval: tuple[float, float]


class Score(BaseModel):
    """Each problem is counted once: correct, wrong, unverifiable, unformatted or truncated."""

    model_config = ConfigDict(frozen=True)

    accuracy: float
    """The share of all problems whose one final answer is correct."""
    problems: int
    correct: int
    unverifiable: int
    unformatted: int = 0
    """The completion came to an end, but gave no final answer, or hedged between two."""
    truncated: int
    pass_at: dict[int, Estimate] = Field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def wrong(self) -> int:
        return self.problems - self.correct - self.unverifiable - self.unformatted - self.truncated

    @computed_field  # type: ignore[prop-decorator]
    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.accuracy, self.problems)

    def metrics(self) -> dict[str, float]:
        """Return the figures by their names in MLflow, which allows no `@`."""
        figures: dict[str, float] = self.model_dump(exclude={"pass_at", "interval"})
        estimates = {f"pass_at_{k}": estimate for k, estimate in self.pass_at.items()}
        estimates["accuracy"] = Estimate(value=self.accuracy, interval=self.interval)
        for name, estimate in estimates.items():
            low, high = estimate.interval
            figures |= {name: estimate.value, f"{name}_low": low, f"{name}_high": high}
        return figures


class Comparison(BaseModel):
    """Two arms on the same problems."""

    model_config = ConfigDict(frozen=True)

    arm: str
    against: str
    difference: float
    """In accuracy."""
    gained: int
    """The problems that only `arm` solves."""
    lost: int
    """The problems that only `against` solves."""
    p_value: float | None
    """McNemar's exact test. It covers the choice of test problems, and not the luck of training."""
    why_no_p: str | None = Field(default=None, exclude_if=lambda reason: not reason)

    def metric(self, figure: str) -> str:
        """Return the name in MLflow of one of its figures."""
        return f"{self.arm}_vs_{self.against}/{figure}"


def attempts_at(problems: Iterable[Problem], rows: Iterable[Attempt]) -> list[Attempt]:
    ids = {problem.id for problem in problems}
    return [row for row in rows if row.id in ids]


def score(rows: Sequence[Attempt], samples: Sequence[Attempt] = ()) -> Score:
    """Score one final answer a problem, and for pass@k any sampled attempts."""
    correct = sum(row.is_correct for row in rows)
    # Where a domain's own `extract_answer` raised, there is no answer either, but the row is unverifiable.
    unanswered = [row for row in rows if row.answer is None and row.verdict != "unverifiable"]
    return Score(
        accuracy=correct / len(rows),
        problems=len(rows),
        correct=correct,
        unverifiable=sum(row.verdict == "unverifiable" for row in rows),
        unformatted=sum(not row.truncated for row in unanswered),
        truncated=sum(row.truncated for row in unanswered),
        pass_at=_pass_at(samples) if samples else {},
    )


def compare_arms(rows: Mapping[str, Sequence[Attempt]], untestable: Mapping[str, str]) -> list[Comparison]:
    """Compare a run's arms, given their answers to the same problems. `untestable` is as for `why_no_p`."""
    outcomes = {arm: {row.id: row.is_correct for row in own} for arm, own in rows.items()}
    comparisons = []
    for arm, against in pairs(rows):
        test = paired_test([outcomes[arm]], [outcomes[against]], list(outcomes[arm]))
        reason = why_no_p(arm, against, untestable)
        comparisons.append(
            Comparison(
                arm=arm,
                against=against,
                difference=test.difference,
                gained=test.gained,
                lost=test.lost,
                p_value=None if reason else test.p_value,
                why_no_p=reason,
            )
        )
    return comparisons


def _pass_at(samples: Sequence[Attempt]) -> dict[int, Estimate]:
    groups: dict[str, list[bool]] = defaultdict(list)
    for row in samples:
        groups[row.id].append(row.is_correct)
    most = min(map(len, groups.values()))
    estimates = {}
    for k in (*(k for k in USUAL_KS if k < most), most):
        mean = fmean(pass_at(k, correct=sum(group), attempts=len(group)) for group in groups.values())
        estimates[k] = Estimate(value=mean, interval=interval(mean, len(groups)))
    return estimates


def pass_at(k: int, *, correct: int, attempts: int) -> float:
    """Return the chance that k of the attempts, drawn without replacement, include a correct one.

    It estimates pass@k without bias, which `1 - (1 - correct/attempts)**k` does not.
    """
    if not 1 <= k <= attempts:
        raise ValueError(f"pass@{k} cannot be estimated from {attempts} attempts")
    return 1 - comb(attempts - correct, k) / comb(attempts, k)


def interval(mean: float, problems: int) -> tuple[float, float]:
    """Return Wilson's interval for the mean score of that many problems.

    Unlike a bootstrap's, it keeps its width at 0% and 100%. Where a problem can score between 0 and 1, as
    under pass@k, the variance is below the one assumed, so the interval errs on the wide side.
    """
    pull = _Z**2 / problems
    centre = (mean + pull / 2) / (1 + pull)
    radius = _Z * sqrt((mean * (1 - mean) + pull / 4) / problems) / (1 + pull)
    # At 0 and 1 the bound is exact, and rounding must not move it.
    low = centre - radius if mean > 0 else 0.0
    high = centre + radius if mean < 1 else 1.0
    return low, high
