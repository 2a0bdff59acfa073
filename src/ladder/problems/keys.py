"""Finds rows with one text and different answer keys. The model sees only the text, so cannot solve both."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ladder.domain import REFERENCE, LoadedDomain
from ladder.problems.records import Problem

LIKE_AN_ANSWER = re.compile(
    r".*(?:answer|solution|antiderivative).*|reference|result|value|target|label|expected|gold|ground.?truth"
)
# Two numbers this close may be one value, rounded twice.
ROUNDING = 0.01

_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?")


@dataclass(frozen=True)
class Conflict:
    """The positions of two problems with the same text, and how their keys differ."""

    first: int
    second: int
    cause: str


def find_conflicts(problems: Sequence[Problem], domain: LoadedDomain) -> list[Conflict]:
    """Compare each problem's key with the first that was given for its text."""
    is_graded_by_key = domain.keeps(REFERENCE)
    earliest: dict[tuple[str, str], tuple[int, str]] = {}
    conflicts = []
    for position, problem in enumerate(problems):
        for column, key in _keys(problem):
            # A checker that does without the key may accept many answers, such as one formula's spellings.
            is_exact = is_graded_by_key or column != "answer"
            if not (is_exact or _NUMBER.fullmatch(key)):
                continue
            first, other = earliest.setdefault((problem.problem, column), (position, key))
            if not _agree(key, other, exactly=is_exact):
                cause = f"{problem.problem[:80]!r} has the {column} {key[:40]!r}, but {other[:40]!r}"
                conflicts.append(Conflict(first, position, cause))
                break
    return conflicts


def _keys(problem: Problem) -> Iterator[tuple[str, str]]:
    """Yield the official answer, or without one the columns that are named like an answer."""
    if problem.answer is not None:
        yield "answer", problem.answer
        return
    for column, value in problem.columns.items():
        if LIKE_AN_ANSWER.fullmatch(column):
            yield column, str(value)


def _agree(key: str, other: str, *, exactly: bool) -> bool:
    if not (_NUMBER.fullmatch(key) and _NUMBER.fullmatch(other)):
        return key.split() == other.split()
    if exactly:
        return Decimal(key) == Decimal(other)
    return math.isclose(float(key), float(other), rel_tol=ROUNDING)
