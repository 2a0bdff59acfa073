"""Scores an arm's answers to the test problems, alone and against another arm's.

The estimators treat the test problems as the random sample.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean

from pydantic import BaseModel, ConfigDict, Field, computed_field

from ladder.grading.attempts import Attempt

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
    p_value: float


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


def compare(arm: str, rows: Sequence[Attempt], against: str, other_rows: Sequence[Attempt]) -> Comparison:
    ours, theirs = ({row.id for row in side if row.is_correct} for side in (rows, other_rows))
    gained, lost = len(ours - theirs), len(theirs - ours)
    return Comparison(
        arm=arm,
        against=against,
        difference=(gained - lost) / len(rows),
        gained=gained,
        lost=lost,
        p_value=paired_p_value(gained, lost),
    )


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


def paired_p_value(gained: int, lost: int) -> float:
    """Return the two-sided p of McNemar's exact test, from the problems that only one of two arms solves."""
    differing = gained + lost
    tail = sum(comb(differing, count) for count in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail / 2**differing)
