"""How many bits it takes before every part of an integrand shows in its integral over a finite interval."""

from functools import lru_cache
from typing import NamedTuple

from flint import arb, ctx

from ladder.builtin.integration.expression import Integral
from ladder.builtin.integration.numerics.evaluation import Evaluation, evaluate_constant
from ladder.builtin.integration.numerics.resolution import hidden_bits, spread

_SHARES_PROBED = (0.0137, 0.4871, 0.9829)
_PRECISION = 400


class ExtraBits(NamedTuple):
    for_terms: float
    """As of the 1 in `x**2025 + 1` at x = 2."""
    for_stretches: float
    """As of the far end of `exp(-x)` from 0 to 100."""


@lru_cache(maxsize=4096)
def extra_bits(integral: Integral) -> ExtraBits:
    with ctx.workprec(_PRECISION):
        points = _probes(integral)
        evaluation = Evaluation({integral.variable: points})
        heights = evaluation.at_each_point(integral.integrand)
        if any(map(arb.is_nan, heights)):
            evaluation = Evaluation({integral.variable: points}, "complex")
            heights = evaluation.at_each_point(integral.integrand)
        depths = [hidden_bits(evaluation, at) for at in range(len(points))]
        return ExtraBits(max(depths, default=0), spread(heights))


def _probes(integral: Integral) -> list[arb]:
    lower, upper = map(evaluate_constant, integral.bounds or ())
    return (
        [lower + (upper - lower) * share for share in _SHARES_PROBED] if (upper - lower).is_finite() else []
    )
