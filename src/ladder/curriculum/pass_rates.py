"""The curriculum's state for one variant, as checkpoints store it.

Estimates the pass rate of every variant at once, in arrays.

A seed's draws hang on the order of nearly equal rates, so the last bit counts. Powers are `float_power`,
which is C's `pow` on every processor, and sums are either exact or in the order of the variants.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ladder.data import Variant


@dataclass(frozen=True)
class Tally:
    """A variant's attempts up to `step`, each earlier group counting half as much as the next."""

    solved: float
    failed: float
    step: int
    mastered: bool = False
    misses: float = 0.0
    """The latest groups in a row that had no right answer."""


# What a prior, or a pass rate probed before training, is worth in attempts.
PRIOR_ATTEMPTS = 4.0
# The pass rate expected of a variant, as a share of that of the easier ones below it.
CLIMB = 0.6
BANDS_PER_DOUBLING = 4
# In steps.
BAND_HALF_LIFE = 2
MIN_HALF_LIFE = 5
# Adding and subtracting this splits a rate into two parts, each short enough to be summed exactly.
SPLITTER = 2.0**16
NO_PARENT = -1

Floats = NDArray[np.float64]
Places = NDArray[np.intp]
Number = TypeVar("Number", float, Floats)


class PassRates:
    """A variant's place is its position among all that were added. A parent comes no later than its child."""

    def __init__(
        self, *, problems_per_step: int, tallies: Mapping[str, Tally], size: Callable[[str], float]
    ) -> None:
        self.tallies = dict(tallies)
        self._places: dict[str, int] = {}
        self._count, self._size = problems_per_step, size
        self._parent, self._depth, self._band, self._step = (np.zeros(0, np.intp) for _ in range(4))
        self._solved, self._failed, self._misses = (np.zeros(0) for _ in range(3))
        self._mastered = np.zeros(0, np.bool_)

    def add(self, variants: Sequence[Variant]) -> None:
        self._places |= {variant.id: place for place, variant in enumerate(variants, len(self._depth))}
        parents = [NO_PARENT if v.parent is None else self._places.get(v.parent, NO_PARENT) for v in variants]
        bands = [round(BANDS_PER_DOUBLING * math.log2(max(self._size(v.problem), 1))) for v in variants]
        self._parent = np.append(self._parent, parents)
        self._depth = np.append(self._depth, [variant.depth for variant in variants])
        self._band = np.append(self._band, bands)
        room = (0, len(variants))
        self._step, self._mastered = np.pad(self._step, room), np.pad(self._mastered, room)
        self._solved, self._failed = np.pad(self._solved, room), np.pad(self._failed, room)
        self._misses = np.pad(self._misses, room)
        for variant in variants:
            if tally := self.tallies.get(variant.id):
                self._store(variant.id, tally)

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
        failed, band_rates = self._failed * fade, self._band_rates(step)
        hope, missed = np.ones_like(fade), np.flatnonzero(self._misses)
        hope[missed] = np.float_power(0.5, self._misses[missed] * fade[missed])
        rates = np.empty_like(fade)
        # The sums over each variant's children. The spare last place is that of `NO_PARENT`.
        coarse, fine, children = np.zeros((3, len(rates) + 1))
        for depth in np.flatnonzero(np.bincount(self._depth))[::-1]:
            level = np.flatnonzero(self._depth == depth)
            below = (coarse[level] + fine[level]) / np.maximum(children[level], 1)
            prior = np.maximum(band_rates[self._band[level]], CLIMB * below) * hope[level]
            rate = np.where(self._mastered[level], 1.0, _rate(self._solved[level], failed[level], prior))
            rates[level], parents, rounded = rate, self._parent[level], rate + SPLITTER - SPLITTER
            np.add.at(coarse, parents, rounded)
            np.add.at(fine, parents, rate - rounded)
            np.add.at(children, parents, 1.0)
        return rates

    @property
    def _half_life(self) -> float:
        """The time that uniform draws would take to come round again."""
        return max(MIN_HALF_LIFE, len(self._depth) / self._count)

    def _store(self, name: str, tally: Tally) -> None:
        self.tallies[name] = tally
        if (at := self._places.get(name)) is not None:
            self._solved[at], self._failed[at], self._step[at] = tally.solved, tally.failed, tally.step
            self._mastered[at], self._misses[at] = tally.mastered, tally.misses

    def _fade(self, step: int, half_life: float) -> Floats:
        by_step: Floats = np.float_power(0.5, (step - np.arange(self._step.max() + 1)) / half_life)
        return by_step[self._step]

    def _band_rates(self, step: int) -> Floats:
        """Pool the recent attempts at variants of about one size, since most are drawn once or never."""
        fade = self._fade(step, BAND_HALF_LIFE)
        solved, failed = (np.bincount(self._band, counts * fade) for counts in (self._solved, self._failed))
        rates, prior = np.zeros(len(solved)), CLIMB
        for band in np.flatnonzero(np.bincount(self._band)):
            rates[band] = _rate(float(solved[band]), float(failed[band]), prior)
            prior = CLIMB * max(rates[band], prior)
        return rates


def probed(rate: float) -> Tally:
    return Tally(rate * PRIOR_ATTEMPTS, (1 - rate) * PRIOR_ATTEMPTS, step=0)


def _rate(solved: Number, failed: Number, prior: Number) -> Number:
    return (solved + PRIOR_ATTEMPTS * prior) / (solved + failed + PRIOR_ATTEMPTS)
