"""The verified pairs, and the choice of those that a step trains on."""

from collections.abc import Mapping
from random import Random

from ladder.curriculum.choice import Draws
from ladder.curriculum.likeness import Likeness, novelty
from ladder.curriculum.records import Solved

BITS_PER_CHARACTER = 0.1
BITS_PER_NEW_TOKEN = 0.6


class Pool:
    """Holds one answer for each problem, and prefers the pairs that a test is likely to resemble.

    A pair costs the surprise of its problem, given the roots. An answer that is long, or cannot be copied
    from the problem, adds to that, as it is learnt more slowly.
    """

    def __init__(self, likeness: Likeness, pairs: Mapping[str, Solved]) -> None:
        self._likeness = likeness
        self.pairs = dict(pairs)
        self._costs = {identity: self._cost(pair) for identity, pair in pairs.items()}

    def add(self, identity: str, pair: Solved) -> bool:
        """Return whether the problem is new. Of two pairs, one with reasoning wins, then the cheaper."""
        old, cost = self.pairs.get(identity), self._cost(pair)
        if old is None or (not pair.completion, cost) < (not old.completion, self._costs[identity]):
            self.pairs[identity] = pair.model_copy(update={"uses": old.uses}) if old else pair
            self._costs[identity] = cost
        return old is None

    def choose(self, count: int, draws: Draws, random: Random) -> list[Solved]:
        """Draw pairs to make new ones from. That does not count as training on them."""
        return [self.pairs[identity] for identity in self._draw(list(self.pairs), count, draws, random)]

    def use(self, count: int, random: Random, *, reasoned: bool) -> list[Solved]:
        """Draw pairs to train on. With `reasoned`, only those that hold a whole attempt."""
        among = [identity for identity, pair in self.pairs.items() if pair.completion or not reasoned]
        draws = Draws({pair.problem: pair.uses for pair in self.pairs.values()})
        drawn = self._draw(among, count, draws, random)
        for identity in drawn:
            pair = self.pairs[identity]
            self.pairs[identity] = pair.model_copy(update={"uses": pair.uses + 1})
        return [self.pairs[identity] for identity in drawn]

    def _draw(self, among: list[str], count: int, draws: Draws, random: Random) -> list[str]:
        costs = ((self.pairs[identity].problem, self._costs[identity]) for identity in among)
        return [among[at] for at in draws.take(costs, count, random)]

    def _cost(self, pair: Solved) -> float:
        return (
            self._likeness.surprise(pair.problem)
            + BITS_PER_CHARACTER * len(pair.answer)
            + BITS_PER_NEW_TOKEN * novelty(pair.answer, pair.problem)
        )
