"""Grades an answer in exact fractions."""

from collections import Counter

from ladder.builtin.countdown.answers import read_answer
from ladder.builtin.countdown.expression import numbers_in, value
from ladder.builtin.countdown.puzzle import read_puzzle
from ladder.domain import Verdict
from ladder.errors import UnreadableError


def check(problem: str, answer: str) -> Verdict:
    """A right answer uses each number exactly once. It may pass through fractions and negatives."""
    try:
        puzzle = read_puzzle(problem)
    except UnreadableError as error:
        return Verdict("unverifiable", f"cannot read the puzzle: {error}")
    try:
        expression, claims = read_answer(answer)
    except UnreadableError as error:
        return Verdict("wrong", f"cannot read the answer: {error}")
    given, used = Counter(puzzle.numbers), Counter(numbers_in(expression))
    if spare := list(used - given):
        fault = " too often" if spare[0] in given else ", which is not given"
        return Verdict("wrong", f"it uses {spare[0]}{fault}")
    if unused := list(given - used):
        return Verdict("wrong", f"it leaves out {unused[0]}")
    try:
        result, claimed = value(expression), [value(claim) for claim in claims]
    except ZeroDivisionError:
        return Verdict("wrong", "it divides by zero")
    if result != puzzle.target:
        return Verdict("wrong", f"it makes {result}, not {puzzle.target}")
    for claim in claimed:
        if claim != result:
            return Verdict("wrong", f"it makes {result}, but claims {claim}")
    return Verdict("correct")
