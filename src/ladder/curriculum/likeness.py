"""How much a problem is like the roots, by an n-gram model of their text. It knows nothing of any domain."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

_TOKEN = re.compile(r"[^\W\d]+|\d+|\*\*|\S")
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]+")
_EDGE = ""
ORDER = 7
# A problem is admitted up to this quantile of the roots' lengths.
LENGTH_QUANTILE = 0.8
# Rare numbers count for less than a rare shape, as what a model learns carries over to other numbers.
WEIGHT_OF_NUMBERS = 0.5


def shape(text: str) -> str:
    """Return the text with every number replaced by 0."""
    return _NUMBER.sub("0", text)


def words(text: str) -> str:
    """Return its distinct words, such as the names of functions, in sorted order."""
    return " ".join(sorted(set(_WORD.findall(text))))


def novelty(answer: str, problem: str) -> int:
    """Count the answer's tokens that do not follow the token before them anywhere in the problem."""
    posed = set(pairwise(_TOKEN.findall(problem)))
    return sum(pair not in posed for pair in pairwise([_EDGE, *_TOKEN.findall(answer)]))


class Likeness:
    def __init__(self, roots: Sequence[str]) -> None:
        self._after: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for tokens in (_tokens(shape(root)) for root in roots):
            for at in range(ORDER - 1, len(tokens)):
                for length in range(ORDER):
                    self._after[tokens[at - length : at]][tokens[at]] += 1
        self._numbers = Counter(number for root in roots for number in _NUMBER.findall(root))
        self._total_after = {context: counts.total() for context, counts in self._after.items()}
        self._total_numbers = self._numbers.total()
        self._longest = sorted(map(len, roots))[int(LENGTH_QUANTILE * len(roots))]
        self._shape_bits = lru_cache(maxsize=1 << 16)(self._bits_of_shape)

    def admits(self, problem: str) -> bool:
        """Whether it is as short as most roots, and has no word that they all lack."""
        return len(problem) <= self._longest and all(
            word in self._after[()] for word in _WORD.findall(problem)
        )

    def surprise(self, problem: str) -> float:
        """Return the problem's negative log-likelihood, in bits, under the model of the roots."""
        total = self._total_numbers + 1
        numbers = sum(math.log2(total / (self._numbers[n] or 0.001)) for n in _NUMBER.findall(problem))
        return self._shape_bits(shape(problem)) + WEIGHT_OF_NUMBERS * numbers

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


def _tokens(text: str) -> tuple[str, ...]:
    return (*[_EDGE] * (ORDER - 1), *_TOKEN.findall(text), _EDGE)
