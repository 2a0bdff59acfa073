"""Tests whether two models differ, where each may have been trained with several seeds.

Chance comes in twice: in the choice of test problems, and in training. `p_over_problems` covers the first,
and `p_over_seeds` the second.
"""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, variance

import numpy as np
from pydantic import BaseModel, ConfigDict

Outcomes = Mapping[str, float]
"""One seed's score at each problem: 1 or 0, or the mean over the problem's copies."""


class PairedTest(BaseModel):
    model_config = ConfigDict(frozen=True)

    problems: int
    accuracy: float
    against_accuracy: float
    difference: float
    gained: int
    """The problems that the first model solves more often, over its seeds."""
    lost: int
    p_value: float
    """Two-sided. If it `covers_seeds`, it is the larger of the two tests' values."""
    covers_seeds: bool
    """Both sides have several seeds, so the variation between trainings could be measured."""


def paired_test(ours: Sequence[Outcomes], theirs: Sequence[Outcomes], problems: Sequence[str]) -> PairedTest:
    """Compare two models on these problems. A problem is one observation, however many seeds answered it."""
    our_scores, their_scores = _table(ours, problems), _table(theirs, problems)
    # Rounded, so that equal means over different numbers of seeds are equal.
    differences = (our_scores.mean(axis=0) - their_scores.mean(axis=0)).round(12)
    p_value = p_over_problems(differences.tolist())
    covers_seeds = len(ours) > 1 and len(theirs) > 1
    if covers_seeds:
        by_seed = our_scores.mean(axis=1).tolist(), their_scores.mean(axis=1).tolist()
        p_value = max(p_value, p_over_seeds(*by_seed))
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


def p_over_seeds(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """Return the two-sided p of Welch's t-test on the seeds' accuracies."""
    from mpmath import betainc

    difference = fmean(ours) - fmean(theirs)
    our_noise, their_noise = variance(ours) / len(ours), variance(theirs) / len(theirs)
    noise = our_noise + their_noise
    if not noise:
        return 0.0 if difference else 1.0
    freedom = noise**2 / (our_noise**2 / (len(ours) - 1) + their_noise**2 / (len(theirs) - 1))
    t = difference / sqrt(noise)
    return float(betainc(freedom / 2, 0.5, 0, freedom / (freedom + t**2), regularized=True))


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
