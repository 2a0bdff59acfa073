"""Makes solved puzzles of what a model wrote. The expression comes first, and the puzzle is read off it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from random import Random

from ladder.builtin.countdown.answers import read_answer
from ladder.builtin.countdown.expression import (
    OPERATORS,
    Expression,
    Operation,
    join,
    numbers_in,
    parts,
    value,
)
from ladder.builtin.countdown.puzzle import Puzzle
from ladder.builtin.countdown.tidy import write
from ladder.domain import Pair
from ladder.errors import UnreadableError

# How many variations of an answer are tried, by its count of numbers. A long one more often breaks a rule,
# and training prefers short pairs, so with equal tries it would see few long ones.
TRIES = {2: 1, 3: 4}
TRIES_IF_LONGER = 32
# The chance that a variation has one operator drawn anew.
NEW_OPERATOR = 0.75


def relabelled(answer: str) -> list[Pair]:
    """An expression that misses one target hits another, and so does each of its parts."""
    try:
        # A claimed result after `=` is ignored.
        expression, _ = read_answer(answer.partition("=")[0])
    except UnreadableError:
        return []
    return _pairs(parts(expression))


def varied(answer: str, *, numbers: range, targets: range, seed: int) -> list[Pair]:
    """Repeat the answer's steps with other numbers, and mostly with one other operator.

    A variation that breaks a rule or ends outside `targets` is dropped, not mended. So each operation stays
    about as common as it is in puzzles.
    """
    expression, _ = read_answer(answer)
    random = Random(seed)
    games = []
    for _ in range(TRIES.get(len(numbers_in(expression)), TRIES_IF_LONGER)):
        operators = [part.operator for part in parts(expression) if isinstance(part, Operation)]
        if random.random() < NEW_OPERATOR:
            operators[random.randrange(len(operators))] = random.choice(list(OPERATORS))
        hand = random.choices(numbers, k=len(operators) + 1)
        if (game := _replay(expression, iter(operators), iter(hand))) and int(value(game)) in targets:
            games.append(game)
    return _pairs(games)


def _replay(expression: Expression, operators: Iterator[str], numbers: Iterator[int]) -> Expression | None:
    if isinstance(expression, int):
        return next(numbers)
    operator = next(operators)
    left, right = (_replay(side, operators, numbers) for side in (expression.left, expression.right))
    return join(operator, left, right) if left and right else None


def _pairs(expressions: Iterable[Expression]) -> list[Pair]:
    pairs = []
    for expression in expressions:
        with suppress(ZeroDivisionError):
            result = value(expression)
            puzzle = Puzzle.of(numbers_in(expression), int(result))
            if result == puzzle.target and puzzle.is_within_limits:
                pairs.append(Pair(str(puzzle), write(expression)))
    return list(dict.fromkeys(pairs))
