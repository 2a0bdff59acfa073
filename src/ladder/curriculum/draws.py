"""Draws the problems of each training step by their pass rates."""

import random
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ladder.curriculum.pass_rates import Floats, PassRates, Places, Tally, probed
from ladder.data import Variant
from ladder.seeds import derive_seed

MIN_WEIGHT = 1e-3


class ProblemSampler:
    """Tracks pass rates, and draws the variants whose groups are likely to hold both right and wrong answers.

    Only such a group has a gradient. A variant with the estimated pass rate p weighs (4p(1 - p))**2.

    - One whose last group was all right is retired: it is drawn only when little else is left.
    - Failures fade with time, as the policy improves, so one that was too hard comes back.
    - With little evidence of its own, a variant is expected to go as variants of its size lately have,
      or nearly as well as its children. The draws therefore start with the smallest and climb. Each group
      in a row without a right answer halves that prior, or odd variants would take over in the end.
    - A root is drawn by the best weight in its tree, whatever the tree's size, and less often once it has
      been drawn in the step.

    With `live=False` it shuffles through all variants, epoch by epoch. A draw depends only on the seed,
    the step and the tallies, so ranks and resumed runs agree.
    """

    def __init__(
        self,
        variants: Sequence[Variant],
        *,
        problems_per_step: int,
        seed: int,
        live: bool = True,
        tallies: Mapping[str, Tally] | None = None,
        size: Callable[[str], float] = len,
    ) -> None:
        if not variants:
            raise ValueError("a curriculum needs at least one variant")
        self._count = problems_per_step
        self._seed = seed
        self._live = live
        known = {v.id: probed(v.pass_rate) for v in variants if v.pass_rate is not None}
        known.update(tallies or {})
        self._rates = PassRates(problems_per_step=problems_per_step, tallies=known, size=size)
        self._variants: list[Variant] = []
        self._roots: dict[str, int] = {}
        self._root_of: Places = np.zeros(0, np.intp)
        self._trees: list[list[int]] = []
        self._shuffled: tuple[int, list[Variant]] = (0, [])
        self.add(variants)

    @property
    def tallies(self) -> dict[str, Tally]:
        return self._rates.tallies

    def add(self, variants: Sequence[Variant]) -> None:
        if not variants:
            return
        roots = [self._roots.setdefault(variant.root, len(self._roots)) for variant in variants]
        self._trees += [[] for _ in range(len(self._roots) - len(self._trees))]
        for place, root in enumerate(roots, len(self._variants)):
            self._trees[root].append(place)
        self._root_of = np.append(self._root_of, roots)
        self._variants += variants
        self._rates.add(variants)

    def draw(self, step: int) -> list[Variant]:
        """Return the problems of a step, counted from 1. They repeat only if there are too few."""
        return self._draw_live(step) if self._live else self._draw_uniform(step)

    def observe(self, step: int, variant: Variant, *, solved: int, attempts: int) -> None:
        self._rates.observe(step, variant, solved=solved, attempts=attempts)

    def estimates(self, step: int) -> dict[str, float]:
        """Return the pass rate that each variant is expected to have at that step."""
        return dict(zip((v.id for v in self._variants), self._rates.at(step).tolist(), strict=True))

    def _draw_live(self, step: int) -> list[Variant]:
        rng = random.Random(derive_seed(self._seed, "curriculum", step))
        rates = self._rates.at(step)
        weights = np.maximum(np.square(4 * rates * (1 - rates)), MIN_WEIGHT)
        best = np.zeros(len(self._trees))
        np.maximum.at(best, self._root_of, weights)

        root_weights, times_drawn = np.zeros((2, len(self._trees)))
        undrawn: dict[int, Places] = {}
        drawn = []
        for _ in range(self._count):
            if not root_weights.any():  # at first, and once every variant has been drawn
                root_weights, undrawn = best / (1 + times_drawn), {}
            root = _choose(root_weights, rng)
            tree = undrawn[root] if root in undrawn else np.array(self._trees[root], np.intp)
            index = _choose(weights[tree], rng)
            drawn.append(self._variants[tree[index]])
            undrawn[root] = np.delete(tree, index)
            times_drawn[root] += 1
            root_weights[root] = weights[undrawn[root]].max(initial=0) / (1 + times_drawn[root])
        return drawn

    def _draw_uniform(self, step: int) -> list[Variant]:
        epoch, start = divmod((step - 1) * self._count, len(self._variants))
        drawn: list[Variant] = []
        while len(drawn) < self._count:
            drawn += self._epoch(epoch)[start : start + self._count - len(drawn)]
            epoch, start = epoch + 1, 0
        return drawn

    def _epoch(self, epoch: int) -> list[Variant]:
        if (self._shuffled[0], len(self._shuffled[1])) != (epoch, len(self._variants)):
            rng = random.Random(derive_seed(self._seed, "epoch", epoch))
            self._shuffled = epoch, rng.sample(self._variants, len(self._variants))
        return self._shuffled[1]


def _choose(weights: Floats, rng: random.Random) -> int:
    """Draw an index in proportion to its weight."""
    sums = np.cumsum(weights)
    return int(np.searchsorted(sums, rng.random() * sums[-1], side="right"))
