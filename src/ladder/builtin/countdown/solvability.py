"""Whether a puzzle has an answer, for screening. It says yes or no, and builds no expression."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations

from ladder.builtin.countdown.puzzle import Puzzle

Numbers = tuple[int, ...]


def is_solvable(puzzle: Puzzle) -> bool:
    """Try every last step. Only its smaller side is worked out in full, as that fixes the other's value."""

    @cache
    def values(numbers: Numbers) -> set[Fraction]:
        if len(numbers) == 1:
            return {Fraction(numbers[0])}
        return {
            result
            for few, rest in _splits(numbers)
            for one in values(few)
            for other in values(rest)
            for result in _results(one, other)
        }

    @cache
    def reaches(numbers: Numbers, target: Fraction) -> bool:
        if len(numbers) <= 3:
            return target in values(numbers)
        # Zero times anything is zero. Otherwise a step is undone by another step.
        return any(
            one == target == 0 or any(reaches(rest, other) for other in _operands(one, target))
            for few, rest in _splits(numbers)
            for one in values(few)
        )

    return reaches(puzzle.numbers, Fraction(puzzle.target))


def _splits(numbers: Numbers) -> Iterator[tuple[Numbers, Numbers]]:
    for count in range(1, len(numbers) // 2 + 1):
        for places in combinations(range(len(numbers)), count):
            yield (
                tuple(numbers[at] for at in places),
                tuple(number for at, number in enumerate(numbers) if at not in places),
            )


def _results(one: Fraction, other: Fraction) -> set[Fraction]:
    quotients = {top / bottom for top, bottom in ((one, other), (other, one)) if bottom}
    return {one + other, one - other, other - one, one * other} | quotients


def _operands(one: Fraction, result: Fraction) -> set[Fraction]:
    """Return the values that give the result in one step with `one`."""
    return _results(one, result) if one else {result, -result}
