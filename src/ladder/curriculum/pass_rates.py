"""Estimates the pass rate of every variant at once, in arrays.

All ranks must get the same bits, so powers are `float_power`, which is C's `pow` on every processor.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ladder.data import Variant

# What a prior, or a pass rate probed before training, is worth in rollouts.
PRIOR_ATTEMPTS = 4.0
# The pass rate expected of a variant, as a share of that of the easier ones below it.
CLIMB = 0.6
# Variants of about one size share a bucket, whose pass rate is their prior.
BUCKETS_PER_DOUBLING = 4
# In steps.
BUCKET_HALF_LIFE = 2
MIN_HALF_LIFE = 5
NO_PARENT = -1

Floats = NDArray[np.float64]
Places = NDArray[np.intp]
Number = TypeVar("Number", float, Floats)


@dataclass(frozen=True)
class Tally:
    """A variant's rollouts up to `step`, each earlier group counting half as much as the next."""

    solved: float
    failed: float
    step: int
    mastered: bool = False
    misses: float = 0.0
    """The latest groups in a row that had no right answer."""

    @property
    def is_mixed(self) -> bool:
        """Whether the latest group had both right and wrong answers."""
        return not (self.mastered or self.misses)


class PassRates:
    """A variant's place is its position among all that were added. A parent comes no later than its child."""

    def __init__(
        self, *, problems_per_step: int, tallies: Mapping[str, Tally], size: Callable[[str], float]
    ) -> None:
        self.tallies = dict(tallies)
        self._places: dict[str, int] = {}
        self._count, self._size = problems_per_step, size
        self._parent, self._depth, self._bucket, self._step = (np.zeros(0, np.intp) for _ in range(4))
        self._solved, self._failed, self._misses = (np.zeros(0) for _ in range(3))
        self._mastered = np.zeros(0, np.bool_)

    def add(self, variants: Sequence[Variant]) -> None:
        self._places |= {variant.id: place for place, variant in enumerate(variants, len(self._depth))}
        parents = [NO_PARENT if v.parent is None else self._places.get(v.parent, NO_PARENT) for v in variants]
        buckets = [round(BUCKETS_PER_DOUBLING * math.log2(max(self._size(v.problem), 1))) for v in variants]
        self._parent = np.append(self._parent, parents)
        self._depth = np.append(self._depth, [variant.depth for variant in variants])
        self._bucket = np.append(self._bucket, buckets)
        room = (0, len(variants))
        self._step, self._mastered = np.pad(self._step, room), np.pad(self._mastered, room)
        self._solved, self._failed = np.pad(self._solved, room), np.pad(self._failed, room)
        self._misses = np.pad(self._misses, room)
        for variant in variants:
            if variant.id in self.tallies:
                self._store(variant.id, self.tallies[variant.id])

    def observe(self, step: int, variant: Variant, *, solved: int, attempts: int) -> None:
        before = self.tallies.get(variant.id, Tally(0, 0, step))
        fade = 0.5 ** ((step - before.step) / self._half_life)
        tally = Tally(
            before.solved / 2 + solved,
            before.failed * fade / 2 + attempts - solved,
            step,
            mastered=solved == attempts,
            misses=0 if solved else before.misses * fade + 1,
        )
        self._store(variant.id, tally)

    def at(self, step: int) -> Floats:
        """Return the pass rate that each variant is expected to have at that step, by place."""
        fade = self._fade(step, self._half_life)
        failed, bucket_rates = self._failed * fade, self._bucket_rates(step)
        # Each group in a row without a right answer halves the prior.
        discount, missed = np.ones_like(fade), np.flatnonzero(self._misses)
        discount[missed] = np.float_power(0.5, self._misses[missed] * fade[missed])
        rates = np.empty_like(fade)
        # Over each variant's children. The spare last place is that of `NO_PARENT`.
        sum_below, count_below = np.zeros((2, len(rates) + 1))
        for depth in np.flatnonzero(np.bincount(self._depth))[::-1]:
            level = np.flatnonzero(self._depth == depth)
            mean_below = sum_below[level] / np.maximum(count_below[level], 1)
            prior = np.maximum(bucket_rates[self._bucket[level]], CLIMB * mean_below) * discount[level]
            rate = np.where(self._mastered[level], 1.0, _rate(self._solved[level], failed[level], prior))
            rates[level], parents = rate, self._parent[level]
            np.add.at(sum_below, parents, rate)
            np.add.at(count_below, parents, 1.0)
        return rates

    @property
    def _half_life(self) -> float:
        """The time that uniform draws would take to come round again."""
        return max(MIN_HALF_LIFE, len(self._depth) / self._count)

    def _store(self, name: str, tally: Tally) -> None:
        self.tallies[name] = tally
        at = self._places.get(name)
        if at is not None:
            self._solved[at], self._failed[at], self._step[at] = tally.solved, tally.failed, tally.step
            self._mastered[at], self._misses[at] = tally.mastered, tally.misses

    def _fade(self, step: int, half_life: float) -> Floats:
        by_step: Floats = np.float_power(0.5, (step - np.arange(self._step.max() + 1)) / half_life)
        return by_step[self._step]

    def _bucket_rates(self, step: int) -> Floats:
        """Pool the recent rollouts of variants of about one size, since most are drawn once or never."""
        fade = self._fade(step, BUCKET_HALF_LIFE)
        solved = np.bincount(self._bucket, self._solved * fade)
        failed = np.bincount(self._bucket, self._failed * fade)
        rates, prior = np.zeros(len(solved)), CLIMB
        for bucket in np.flatnonzero(np.bincount(self._bucket)):
            rates[bucket] = _rate(float(solved[bucket]), float(failed[bucket]), prior)
            prior = CLIMB * max(rates[bucket], prior)
        return rates


def probed(rate: float) -> Tally:
    """Return a pass rate that was observed before training as the tally of step 0."""
    return Tally(rate * PRIOR_ATTEMPTS, (1 - rate) * PRIOR_ATTEMPTS, step=0)


def _rate(solved: Number, failed: Number, prior: Number) -> Number:
    return (solved + PRIOR_ATTEMPTS * prior) / (solved + failed + PRIOR_ATTEMPTS)
