"""Solve an equation that has no structure to exploit, by looking for changes of sign on a grid."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from flint import arb, ctx

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import Constant, Expression, walk
from ladder.builtin.integration.numerics.evaluation import evaluate
from ladder.builtin.integration.undecided import UndecidedError

_MOST_STEPS = 48
_FARTHEST_KEPT = 4
_FARTHEST_TOUCH = 2**32
"""Beyond this, a value that is almost the level is taken for an asymptote."""
_ZERO = arb(0)


class _Bracket(NamedTuple):
    """Two points, and by how much the function exceeds the level at each. The signs differ."""

    left: arb
    right: arb
    at_left: arb
    at_right: arb
    level: arb


def scan(node: Expression, variable: str, levels: Sequence[arb], grid: Sequence[arb], most: int) -> list[arb]:
    """Return up to about `most` points within the sorted grid's span where the node takes one of the levels.

    The turning points join the grid first. That finds a level which is only touched, or is crossed twice
    between two grid points.
    """
    turns: list[arb] = []
    with suppress(UndecidedError):
        turns = _crossings(differentiate(node, variable), variable, [_ZERO], grid, most)
    return _crossings(node, variable, sorted(level.mid() for level in levels), sorted([*grid, *turns]), most)


def _values(node: Expression, variable: str, points: Sequence[arb]) -> list[arb]:
    if Constant("I") in walk(node):
        return [value.real for value in evaluate(node, variable, points, "complex")]
    return evaluate(node, variable, points, "magnitude")


def _crossings(
    node: Expression, variable: str, levels: Sequence[arb], grid: Sequence[arb], most: int
) -> list[arb]:
    known = [pair for pair in zip(grid, _values(node, variable, grid), strict=True) if pair[1].is_finite()]
    nearly = arb(2) ** (-ctx.prec // 2)
    brackets = []
    for (left, before), (right, after) in pairwise(known):
        low, high = sorted((before.mid(), after.mid()))
        for level in levels[bisect_left(levels, low - nearly) : bisect_right(levels, high + nearly)]:
            at_left, at_right = before - level, after - level
            if at_left * at_right < 0:
                brackets.append(_Bracket(left, right, at_left.mid(), at_right.mid(), level))
            elif (
                at_left != 0 and abs(at_right) < nearly * abs(at_left).min(1) and abs(right) < _FARTHEST_TOUCH
            ):
                brackets.append(_Bracket(right, right, _ZERO, _ZERO, level))
            elif at_right != 0 and at_left.contains(0) and abs(left) < _FARTHEST_TOUCH:
                brackets.append(_Bracket(left, left, _ZERO, _ZERO, level))
    if len(brackets) > most:
        brackets.sort(key=lambda bracket: abs(bracket.left))
        del brackets[most:-_FARTHEST_KEPT]
    return _narrowed(node, variable, brackets)


def _narrowed(node: Expression, variable: str, brackets: list[_Bracket]) -> list[arb]:
    """Ridders' method on all brackets at once. Each step at least halves one, and near a root squares it."""
    roots = [bracket.left for bracket in brackets if bracket.left is bracket.right]
    brackets = [bracket for bracket in brackets if bracket.left is not bracket.right]
    guesses: list[arb] = []
    for _ in range(_MOST_STEPS):
        if not brackets:
            break
        middles = [((bracket.left + bracket.right) / 2).mid() for bracket in brackets]
        at_middles = _values(node, variable, middles)
        tried = list(map(_guess, brackets, middles, at_middles))
        rows = zip(brackets, middles, at_middles, tried, _values(node, variable, tried), strict=True)
        brackets, guesses = [], []
        for bracket, middle, at_middle, guess, at_guess in rows:
            if at_guess != bracket.level:
                brackets.append(_cut(_cut(bracket, middle, at_middle), guess, at_guess))
                guesses.append(guess)
            else:
                roots.append(guess)
    return roots + guesses


def _guess(bracket: _Bracket, middle: arb, value: arb) -> arb:
    excess = (value - bracket.level).mid()
    share = excess / (excess * excess - bracket.at_left * bracket.at_right).sqrt()
    guess = middle + (middle - bracket.left) * bracket.at_left.sgn() * share
    return guess.mid() if guess.is_finite() else middle


def _cut(bracket: _Bracket, point: arb, value: arb) -> _Bracket:
    excess = (value - bracket.level).mid()
    if not bracket.left < point < bracket.right:
        return bracket
    if excess * bracket.at_left > 0:
        return bracket._replace(left=point, at_left=excess)
    return bracket._replace(right=point, at_right=excess)
