"""A function's values, at whatever precision it takes to make them independent of its spelling."""

from collections.abc import Sequence
from contextlib import suppress

from flint import arb, ctx

from ladder.builtin.integration.expression import Expression
from ladder.builtin.integration.functions import Ball
from ladder.builtin.integration.numerics.evaluation import Reading, evaluate
from ladder.builtin.integration.undecided import UndecidedError

PRECISIONS = (320, 1280, 5120)
ACCURATE_BITS = 248

_FEWEST_BITS = 32

Value = arb | None
"""None where the function is not real. Zero is exact."""


def real_values(node: Expression, variable: str, points: Sequence[arb], reading: Reading) -> list[Value]:
    """Return a value for each point. Read as `complex`, only the result need be real, as in exp(log(x))."""
    values: list[Value] = [None] * len(points)
    unsettled = list(range(len(points)))
    with suppress(UndecidedError):
        for precision in PRECISIONS:
            with ctx.workprec(precision):
                balls = _balls(node, variable, [points[at] for at in unsettled], reading)
            still = []
            for at, ball in zip(unsettled, balls, strict=True):
                if ball.imag != 0:
                    continue
                if ball.is_finite() and ball.real.rel_accuracy_bits() >= ACCURATE_BITS:
                    values[at] = ball.real
                elif precision == PRECISIONS[-1]:
                    values[at] = _best_guess(ball)
                else:
                    still.append(at)
            if not (unsettled := still):
                break
    return values


def _balls(node: Expression, variable: str, points: Sequence[arb], reading: Reading) -> list[Ball]:
    """Real arithmetic is the faster, so complex is used only where that fails."""
    balls = evaluate(node, variable, points)
    if reading == "complex" and (failed := [at for at, ball in enumerate(balls) if not ball.is_finite()]):
        for at, ball in zip(
            failed, evaluate(node, variable, [points[at] for at in failed], reading), strict=True
        ):
            balls[at] = ball
    return balls


def _best_guess(ball: Ball) -> Value:
    if not ball.is_finite():
        return None
    if ball.contains(0):
        return arb(0) if abs(ball) < arb(2) ** -_FEWEST_BITS else None
    return ball.real if ball.real.rel_accuracy_bits() >= _FEWEST_BITS else None
