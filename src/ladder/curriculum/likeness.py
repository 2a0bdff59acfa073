"""Scores how much a problem resembles the roots, and draws by that. It reads only their text."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from random import Random
from typing import TypeVar

from ladder.curriculum.domain_pool import HasProblem
from ladder.curriculum.shapes import NUMBER, WHOLE_EXPONENT, shape, skeleton, template

ORDER = 7
# A problem resembles the roots up to this quantile of their lengths.
LENGTH_QUANTILE = 0.8
# Rare numbers count for less than a rare shape, as what a model learns carries over to other numbers.
# It carries over less to other exponents, so those count twice.
WEIGHT_OF_NUMBERS = 0.5
# Costs are in bits. A problem that costs this much more is e times less likely to be drawn.
TEMPERATURE = 2.0
# The cost of each doubling of the earlier draws: of the same problem, of its template, and of its skeleton.
REPEAT_BITS = (4.0, 3.0, 4.0)
# A skeleton's draws count for less the more roots have it. Each has this much of a root to begin with.
WITHOUT_A_ROOT = 0.2

_TOKEN = re.compile(r"[^\W\d]+|\d+|\*\*|\S")
_WORD = re.compile(r"[^\W\d]+")
_EDGE = ""

Item = TypeVar("Item", bound=HasProblem)


class Likeness:
    """An n-gram model of the roots' text. It is counted at its first use, which most runs never make."""

    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = roots
        self._numbers = Counter(number for root in roots for number in NUMBER.findall(root))
        self._total_numbers = self._numbers.total()
        self._longest = sorted(map(len, roots))[int(LENGTH_QUANTILE * len(roots))]
        self._shape_bits = lru_cache(maxsize=1 << 16)(self._bits_of_shape)

    @cached_property
    def roots_by_skeleton(self) -> Counter[str]:
        return Counter(map(skeleton, self._roots))

    @cached_property
    def _after(self) -> dict[tuple[str, ...], Counter[str]]:
        after: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for tokens in (_tokens(shape(root)) for root in self._roots):
            for at in range(ORDER - 1, len(tokens)):
                for length in range(ORDER):
                    after[tokens[at - length : at]][tokens[at]] += 1
        return after

    @cached_property
    def _total_after(self) -> dict[tuple[str, ...], int]:
        return {context: counts.total() for context, counts in self._after.items()}

    def resembles(self, problem: str) -> bool:
        """Whether it is as short as most roots, and has no word that they all lack."""
        return len(problem) <= self._longest and all(
            word in self._after[()] for word in _WORD.findall(problem)
        )

    def nll(self, problem: str) -> float:
        """Return the problem's negative log-likelihood, in bits, under the model of the roots."""
        total = self._total_numbers + 1
        numbers = NUMBER.findall(problem) + WHOLE_EXPONENT.findall(problem)
        bits = sum(math.log2(total / (self._numbers[number] or 0.001)) for number in numbers)
        return self._shape_bits(shape(problem)) + WEIGHT_OF_NUMBERS * bits

    def _bits_of_shape(self, text: str) -> float:
        tokens = _tokens(text)
        return sum(self._bits_of_last(tokens[at : at + ORDER]) for at in range(len(tokens) - ORDER + 1))

    def _bits_of_last(self, gram: tuple[str, ...]) -> float:
        """Return the bits of the last token after the others, with Witten-Bell smoothing."""
        chance = 1 / (len(self._after[()]) + 1)
        for start in reversed(range(ORDER)):
            context = gram[start:-1]
            if counts := self._after.get(context):
                total = self._total_after[context]
                chance = (counts[gram[-1]] + len(counts) * chance) / (total + len(counts))
        return -math.log2(chance)


class LikenessSampler:
    """Draws problems that are like the roots, and unlike those that it has drawn before.

    `counts` says how often each problem has been drawn, and `repeat_weight` scales the cost of a repeat.
    """

    def __init__(
        self, likeness: Likeness, counts: Mapping[str, int] | None = None, *, repeat_weight: float = 1.0
    ) -> None:
        self._likeness, self._repeat_weight = likeness, repeat_weight
        self._counters: list[Counter[str]] = [Counter() for _ in REPEAT_BITS]
        for problem, count in (counts or {}).items():
            self._count(problem, count)

    @property
    def counts(self) -> dict[str, int]:
        return dict(self._counters[0])

    def draw(self, items: Sequence[Item], count: int, random: Random) -> list[Item]:
        """Draw without replacement. An item costs the negative log-likelihood of its problem."""
        costs = [(item.problem, self._likeness.nll(item.problem)) for item in items]
        return [items[at] for at in self.draw_by_cost(costs, count, random)]

    def draw_by_cost(self, costs: Sequence[tuple[str, float]], count: int, random: Random) -> list[int]:
        """Draw from (problem, cost) without replacement, and return the positions.

        Taking the lowest costs after Gumbel noise samples from their softmax. A draw only raises other
        costs, so an entry is brought up to date when it reaches the top of the heap.
        """
        noisy, heap = [], []
        for at, (problem, cost) in enumerate(costs):
            noisy.append(cost + TEMPERATURE * math.log(random.expovariate(1) or 1))
            heap.append((noisy[at] + self._repeat_cost(problem), at))
        heapq.heapify(heap)
        drawn: list[int] = []
        while heap and len(drawn) < count:
            stale, at = heapq.heappop(heap)
            problem, _ = costs[at]
            fresh = noisy[at] + self._repeat_cost(problem)
            if fresh > stale:
                heapq.heappush(heap, (fresh, at))
            else:
                drawn.append(at)
                self._count(problem, 1)
        return drawn

    def _count(self, problem: str, count: int) -> None:
        for counter, key in zip(self._counters, _repeat_keys(problem), strict=True):
            counter[key] += count

    def _repeat_cost(self, problem: str) -> float:
        keys = _repeat_keys(problem)
        roots = WITHOUT_A_ROOT + self._likeness.roots_by_skeleton[keys[-1]]
        cost = -REPEAT_BITS[-1] * math.log2(roots)
        for bits, counter, key in zip(REPEAT_BITS, self._counters, keys, strict=True):
            cost += bits * math.log2(1 + counter[key])
        return self._repeat_weight * cost


def novelty(answer: str, problem: str) -> int:
    """Count the answer's tokens that do not follow the token before them anywhere in the problem."""
    posed = set(pairwise(_TOKEN.findall(problem)))
    return sum(pair not in posed for pair in pairwise([_EDGE, *_TOKEN.findall(answer)]))


@lru_cache(maxsize=1 << 17)
def _repeat_keys(problem: str) -> tuple[str, str, str]:
    return problem, template(problem), skeleton(problem)


def _tokens(text: str) -> tuple[str, ...]:
    return (*[_EDGE] * (ORDER - 1), *_TOKEN.findall(text), _EDGE)
