"""Tests whether two models differ, where each may have been trained with several seeds.

Chance comes in twice: in the choice of test problems, and in training. `p_over_problems` covers the first,
and `p_over_seeds` both.
"""

from collections.abc import Mapping, Sequence
from math import sqrt

import numpy as np
from pydantic import BaseModel, ConfigDict

Outcomes = Mapping[str, float]
"""One seed's score at each problem: 1 or 0."""


class PairedTest(BaseModel):
    model_config = ConfigDict(frozen=True)

    problems: int
    accuracy: float
    against_accuracy: float
    difference: float
    gained: int
    """The problems that the first model solves more often, over its seeds."""
    lost: int
    p_value: float | None
    """Two-sided. If it `covers_seeds`, it is the larger of the two tests' values."""
    covers_seeds: bool
    """A side has several seeds, so the variation between trainings could be measured."""


def paired_test(ours: Sequence[Outcomes], theirs: Sequence[Outcomes], problems: Sequence[str]) -> PairedTest:
    """Compare two models on these problems. A problem is one observation, however many seeds answered it."""
    our_scores, their_scores = _table(ours, problems), _table(theirs, problems)
    # Rounded, so that equal means over different numbers of seeds are equal.
    differences = (our_scores.mean(axis=0) - their_scores.mean(axis=0)).round(12)
    p_value = p_over_problems(differences.tolist())
    covers_seeds = len(ours) > 1 or len(theirs) > 1
    # Where the seeds all answer alike, as those of a base model do, training has brought no chance in.
    if any((scores != scores[0]).any() for scores in (our_scores, their_scores)) and len(problems) > 1:
        p_value = max(p_value, p_over_seeds(our_scores, their_scores))
    return PairedTest(
        problems=len(problems),
        accuracy=our_scores.mean(),
        against_accuracy=their_scores.mean(),
        difference=differences.mean(),
        gained=int((differences > 0).sum()),
        lost=int((differences < 0).sum()),
        p_value=p_value,
        covers_seeds=covers_seeds,
    )


def p_over_problems(differences: Sequence[float]) -> float:
    """Return the two-sided p of Gaffke's test that differences between -1 and 1 have a mean of 0.

    Where each is -1, 0 or 1, as with one seed a side, this is McNemar's exact test. Flipping signs at random
    would not do: one seed against five gives skewed differences, even at equal skill.
    """
    gains = [difference for difference in differences if difference > 0]
    losses = [-difference for difference in differences if difference < 0]
    smaller, larger = sorted((gains, losses), key=sum)
    # The smaller side gets one more problem, as the worst that the sample may have missed.
    return min(1.0, 2 * _chance_of_outweighing([*smaller, 1.0], larger))


def p_over_seeds(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the two-sided p of a t-test that takes both the seeds and the problems as random samples.

    Each table has a row for each seed, and a column for each problem. The variances of the two samples are
    added: a test of each alone would both pass too often where both vary. A side with one seed is taken to
    vary as the other does.
    """
    from mpmath import betainc

    differences = ours.mean(axis=0) - theirs.mean(axis=0)
    noise = differences.var(ddof=1) / len(differences)
    for side, other in ((ours, theirs), (theirs, ours)):
        noise += _luck_of_training(side if len(side) > 1 else other) / len(side)
    if not noise:
        return 0.0 if differences.mean() else 1.0
    freedom, t = _degrees_of_freedom(ours, theirs), differences.mean() / sqrt(noise)
    return float(betainc(freedom / 2, 0.5, 0, freedom / (freedom + t**2), regularized=True))


def _luck_of_training(scores: np.ndarray) -> float:
    """Return the variance of the seeds' accuracies, less the part that more problems would average away."""
    seeds, problems = scores.shape
    accuracies = scores.mean(axis=1)
    residuals = scores - scores.mean(axis=0) - (accuracies - accuracies.mean())[:, None]
    residual_variance = (residuals**2).sum() / ((seeds - 1) * (problems - 1))
    return max(0.0, float(accuracies.var(ddof=1) - residual_variance / problems))


def _degrees_of_freedom(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return Welch's, for the seeds' accuracies, and no more than two of the smaller side would have.

    Without that cap, two seeds that agree by chance would borrow the freedom of the other side's many.
    """
    several = [scores for scores in (ours, theirs) if len(scores) > 1]
    freedoms = np.array([len(scores) - 1 for scores in several])
    noises = np.array([scores.mean(axis=1).var(ddof=1) / len(scores) for scores in several]).round(12)
    if not noises.any():
        return float(freedoms.min())
    return float(min(noises.sum() ** 2 / (noises**2 / freedoms).sum(), 2 * freedoms.min()))


def _table(seeds: Sequence[Outcomes], problems: Sequence[str]) -> np.ndarray:
    return np.array([[outcomes[problem] for problem in problems] for outcomes in seeds], dtype=float)


def _chance_of_outweighing(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Return the exact chance that our sum is the larger, once each term has a random exponential weight.

    Take each term as the mean length of a wait. The two sides go through their waits at once, and ours is
    the larger if theirs ends first. An exponential wait has no memory, so it is enough to know how many
    waits each side has finished.
    """
    if not theirs:
        return 1.0
    our_waits, their_waits = np.array(ours), np.array(theirs)
    # By the number of our waits that have ended, the chance of being there.
    chances = np.zeros(len(ours) + 1)
    chances[0] = 1.0
    for ended in range(len(ours) + len(theirs) - 1):
        going = np.arange(max(0, ended - len(theirs) + 1), min(ended + 1, len(ours)))
        our_wait, their_wait = our_waits[going], their_waits[ended - going]
        ours_is_next = chances[going] * their_wait / (our_wait + their_wait)
        chances[going] -= ours_is_next
        chances[going + 1] += ours_is_next
    return float(chances[:-1].sum())
