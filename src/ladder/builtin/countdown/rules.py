"""Makes puzzles of a puzzle, by one step of arithmetic. No rule looks for an answer."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from ladder.builtin.countdown.expression import OPERATORS, join, value
from ladder.builtin.countdown.puzzle import Puzzle
from ladder.domain import Effect, Rewrite

SMALL_NUMBERS = (2, 3, 5, 10)


def easier(puzzle: Puzzle) -> list[Rewrite]:
    """Take a first or a last step. An answer to what is left gives one to the puzzle, but many have none."""
    first = (
        Puzzle.of([*_without(puzzle, one, other), result], puzzle.target)
        for one, other in combinations(puzzle.numbers, 2)
        for result in _steps(one, other)
    )
    last = (
        Puzzle.of(_without(puzzle, number), result)
        for number in puzzle.numbers
        for result in _steps(puzzle.target, number)
    )
    return _rewrites(puzzle, "easier", {"join two numbers": first, "undo the last step": last})


def neighbours(puzzle: Puzzle) -> list[Rewrite]:
    """Return equivalent and harder puzzles. Adding or splitting a number keeps a puzzle solvable."""
    swapped = (Puzzle.of([*_without(puzzle, n), puzzle.target], n) for n in puzzle.numbers)
    extended = (
        Puzzle.of([*puzzle.numbers, small], result)
        for small in SMALL_NUMBERS
        for result in _steps(puzzle.target, small)
    )
    split = (
        Puzzle.of([*_without(puzzle, number), small, result], puzzle.target)
        for number in puzzle.numbers
        for small in SMALL_NUMBERS
        for result in _steps(number, small)
    )
    return [
        *_rewrites(puzzle, "equivalent", {"swap a number and the target": swapped}),
        *_rewrites(puzzle, "harder", {"add a last step": extended, "split a number": split}),
    ]


def is_related(variant: Puzzle, parent: Puzzle) -> bool:
    """Whether it has no more numbers, and a new one only for every two that are gone."""
    new = (Counter(variant.numbers) - Counter(parent.numbers)).total()
    return new <= len(parent.numbers) - len(variant.numbers)


def _steps(one: int, other: int) -> Iterator[int]:
    return (int(value(step)) for operator in OPERATORS if (step := join(operator, one, other)))


def _without(puzzle: Puzzle, *numbers: int) -> list[int]:
    return list((Counter(puzzle.numbers) - Counter(numbers)).elements())


def _rewrites(parent: Puzzle, effect: Effect, by_rule: dict[str, Iterable[Puzzle]]) -> list[Rewrite]:
    rules = {puzzle: rule for rule, puzzles in by_rule.items() for puzzle in puzzles}
    return [
        Rewrite(rule, str(puzzle), effect)
        for puzzle, rule in rules.items()
        if puzzle != parent and puzzle.is_within_limits
    ]
