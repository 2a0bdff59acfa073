"""Cut the real line at the breaks of some expressions, and draw points from each piece."""

from collections.abc import Iterable
from itertools import pairwise
from random import Random
from typing import NamedTuple

from flint import arb

from ladder.builtin.integration.expression import Expression
from ladder.builtin.integration.numerics.points import uniform
from ladder.builtin.integration.numerics.zeros import ABOVE_ALL, BELOW_ALL, find_zeros


class Piece(NamedTuple):
    """An open interval, whose ends are exact or infinite."""

    lower: arb
    upper: arb

    def holds(self, point: arb) -> bool:
        return bool(self.lower < point < self.upper)

    def draw(self, random: Random, reach: float = 1.0) -> list[arb]:
        """Return a point within `reach` of each finite end, or of 0, and one that is well inside."""
        lower, upper = self
        if lower.is_finite() and upper.is_finite():
            near = (upper - lower).min(reach) / 2
            steps = [(lower, near), (upper, -near), (lower, upper - lower)]
        elif lower.is_finite() or upper.is_finite():
            end, way = (lower, 1) if lower.is_finite() else (upper, -1)
            steps = [(end, arb(way * reach)), (end, way * (abs(end) + 3))]
        else:
            steps = [(arb(0), arb(reach)), (arb(0), arb(-reach))]
        shares = uniform(random, [(0.1, 0.9)] * len(steps))
        points = [(start + step * share).mid() for (start, step), share in zip(steps, shares, strict=True)]
        return [point for point in points if self.holds(point)]


def cut_line(formulas: Iterable[Expression], variable: str) -> list[Piece]:
    """Return, in order, the pieces into which the formulas' zeros cut the real line."""
    return [Piece(*ends) for ends in pairwise([BELOW_ALL, *find_zeros(formulas, variable), ABOVE_ALL])]
