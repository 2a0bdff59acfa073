"""Whether a definite integral cancels by symmetry."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random

from flint import arb, ctx

from ladder.builtin.integration.expression import INFINITY, Integral, call
from ladder.builtin.integration.numerics.breaks import breaks
from ladder.builtin.integration.numerics.evaluation import evaluate, evaluate_constant
from ladder.builtin.integration.numerics.pieces import Piece
from ladder.builtin.integration.numerics.zeros import find_zeros
from ladder.builtin.integration.undecided import UndecidedError

_ROUGH_PRECISION = 128
_WHOLE_LINE = {INFINITY, call("Neg", INFINITY)}


@lru_cache(maxsize=4096)
def is_odd(integral: Integral, precision: int) -> bool:
    """Whether the integrand is odd about the middle of the interval, to so many bits, in all its pieces."""
    random = Random(0)
    try:
        with ctx.workprec(_ROUGH_PRECISION):
            lower, upper = sorted(evaluate_constant(bound).mid() for bound in integral.bounds or ())
            # Nearly every integrand fails here, before any break is searched for.
            if not _cancels(integral, Piece(lower, upper).draw(random)):
                return False
            cuts = find_zeros(
                breaks([integral.integrand], integral.variable), integral.variable, lower, upper
            )
            pieces = map(Piece, [lower, *cuts], [*cuts, upper])
            points = [point for piece in pieces for point in piece.draw(random)]
        with ctx.workprec(precision):
            return _cancels(integral, points)
    except UndecidedError:
        return False


def _cancels(integral: Integral, points: Sequence[arb]) -> bool:
    bounds = integral.bounds or ()
    twice_the_middle = arb(0) if set(bounds) == _WHOLE_LINE else sum(map(evaluate_constant, bounds), arb(0))
    if not twice_the_middle.is_finite():
        return False
    here, there = (
        evaluate(integral.integrand, integral.variable, side, "complex")
        for side in (points, [twice_the_middle - point for point in points])
    )
    totals = [left + right for left, right in zip(here, there, strict=True)]
    return bool(totals) and all(total.is_finite() and total.contains(0) for total in totals)
