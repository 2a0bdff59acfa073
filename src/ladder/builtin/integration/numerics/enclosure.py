"""Rigorous integration by Arb, for the answers that need far more bits than quadrature gives.

It applies where the integrand is analytic around a finite interval, and there thousands of bits are cheap.
"""

from functools import lru_cache

from flint import acb, arb, ctx

from ladder.builtin.integration.expression import SERIES, Constant, Integral, depends_on, walk
from ladder.builtin.integration.numerics.breaks import breaks, varying_calls
from ladder.builtin.integration.numerics.evaluation import evaluate, evaluate_constant
from ladder.builtin.integration.numerics.quadrature import integrate

MOST_BITS = 2560

_GUARD_BITS = 64
_EVALUATIONS_A_BIT = 3


@lru_cache(maxsize=1024)
def enclose(integral: Integral, bits: int) -> arb | None:
    """Return a ball around the value that aims at `bits` bits, or None if the method does not apply."""
    integrand, variable = integral.integrand, integral.variable
    if not _is_meromorphic(integral):
        return None
    with ctx.workprec(bits + _GUARD_BITS):
        lower, upper = map(evaluate_constant, integral.bounds or ())
        if not (upper - lower).is_finite():
            return None
        scale = integrate(integral).mass
        value = acb.integral(
            lambda point, _: evaluate(integrand, variable, [point], "complex")[0],
            lower,
            upper,
            abs_tol=arb(2) ** -bits * scale,
            eval_limit=_EVALUATIONS_A_BIT * bits,
            use_heap=True,
        )
    return value.real if value.is_finite() else None


def _is_meromorphic(integral: Integral) -> bool:
    """Arb must be told of branch cuts, but sees a pole for itself."""
    integrand, variable = integral.integrand, integral.variable
    return not (
        Constant("I") in walk(integrand)
        or any(node.name in ("re", "im", *SERIES) for node in varying_calls([integrand], variable))
        or any(depends_on(formula, variable) for formula in breaks([integrand], variable))
    )
