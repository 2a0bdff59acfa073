"""Draws problems that are like the roots, and unlike those that have been drawn before."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from random import Random

from ladder.curriculum.likeness import shape, words

# Costs are in bits. A problem that costs this much more is e times less likely to be drawn.
TEMPERATURE = 2.0
# The cost of each doubling of the earlier draws: of the same problem, of its shape, and of its words.
REPEAT_BITS = (4.0, 3.0, 1.5)


class Draws:
    """Counts how often each problem has been drawn. `weight` scales the cost of a repeat."""

    def __init__(self, counts: Mapping[str, int], *, weight: float = 1.0) -> None:
        self._weight = weight
        self._levels: tuple[Counter[str], ...] = tuple(Counter() for _ in REPEAT_BITS)
        for problem, count in counts.items():
            self.note(problem, count)

    @property
    def counts(self) -> dict[str, int]:
        return dict(self._levels[0])

    def note(self, problem: str, count: int = 1) -> None:
        for level, key in zip(self._levels, _keys(problem), strict=True):
            level[key] += count

    def take(self, costs: Iterable[tuple[str, float]], count: int, random: Random) -> list[int]:
        """Draw from (problem, cost) without replacement, note the draws, and return their positions.

        Taking the lowest costs after Gumbel noise samples from their softmax. A draw only raises other
        costs, so an entry is brought up to date when it reaches the top of the heap.
        """
        noisy = [
            (problem, cost + TEMPERATURE * math.log(random.expovariate(1) or 1)) for problem, cost in costs
        ]
        heap = [(cost + self._repeats(problem), at) for at, (problem, cost) in enumerate(noisy)]
        heapq.heapify(heap)
        drawn: list[int] = []
        while heap and len(drawn) < count:
            stale, at = heapq.heappop(heap)
            problem, cost = noisy[at]
            if (fresh := cost + self._repeats(problem)) > stale:
                heapq.heappush(heap, (fresh, at))
            else:
                drawn.append(at)
                self.note(problem)
        return drawn

    def _repeats(self, problem: str) -> float:
        counts = (level[key] for level, key in zip(self._levels, _keys(problem), strict=True))
        return self._weight * sum(
            bits * math.log2(1 + n) for bits, n in zip(REPEAT_BITS, counts, strict=True)
        )


@lru_cache(maxsize=1 << 17)
def _keys(problem: str) -> tuple[str, str, str]:
    return problem, shape(problem), words(problem)
