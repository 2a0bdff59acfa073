"""The default protocol."""

import random

from flint import arb, ctx

from ladder.domain import Verdict
from ladder.integration.derivative import differentiate
from ladder.integration.expression import Expression, Integral
from ladder.integration.numerics.evaluation import Evaluation, evaluate
from ladder.integration.undecided import UndecidedError


def check(integral: Integral, answer: Expression, reference: Expression | None, seed: int) -> Verdict:
    if integral.bounds:
        raise UndecidedError("the integral is definite")
    draw = random.Random(f"{seed} {integral}")
    with ctx.workprec(256):
        points = [arb(sign * size * draw.uniform(0.1, 1)) for size in (0.3, 1, 3, 10) for sign in (1, -1)]
        slope = differentiate(answer, integral.variable)
        found = Evaluation({integral.variable: points, "C": [arb.pi()]}, "complex").at_each_point(slope)
        expected = evaluate(integral.integrand, integral.variable, points)
        pairs = [(a, b) for a, b in zip(found, expected, strict=True) if b.is_finite()]
        if not pairs:
            raise UndecidedError("no point was found where the integrand is real")
        if all(a.is_finite() and (a - b).contains(0) for a, b in pairs):
            return Verdict("correct")
    return Verdict("wrong", "its derivative is not the integrand")
