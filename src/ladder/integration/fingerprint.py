"""Keys that are equal for two spellings of one function, made from its values."""

import hashlib
from collections.abc import Sequence

from flint import arb, ctx

from ladder.domain import Fingerprint
from ladder.integration.expression import INFINITY, Expression, Integral, call
from ladder.integration.numerics.evaluation import evaluate, evaluate_constant

_POINTS = (
    0.6180339887,
    -0.7390851332,
    1.3247179572,
    -1.7548776662,
    3.3598856662,
    -2.6854520010,
    0.0072973525,
)


def fingerprint(integral: Integral) -> Fingerprint | None:
    with ctx.workprec(512):
        values = evaluate(integral.integrand, integral.variable, [arb(point) for point in _POINTS])
        unit = next((value for value in values if value.is_finite() and not value.contains(0)), None)
        if unit is None:
            return None
        bounds = [_bound(bound) for bound in integral.bounds or ()]
        return Fingerprint(
            _digest([*map(_digits, values), *bounds]), _digest([_digits(value / unit) for value in values])
        )


def _bound(bound: Expression) -> str:
    return repr(bound) if bound in (INFINITY, call("Neg", INFINITY)) else _digits(evaluate_constant(bound))


def _digits(value: arb) -> str:
    if not value.is_finite():
        return "none"
    return "0" if value.contains(0) else (value * arb.const_euler()).mid().str(40, radius=False)


def _digest(parts: Sequence[str]) -> str:
    return hashlib.blake2b(" ".join(parts).encode(), digest_size=16).hexdigest()
