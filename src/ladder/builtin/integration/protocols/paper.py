"""The verifier of the LADDER paper, on SymPy and mpmath. It is here for reproduction, with its faults.

F(b) - F(a) must be within 1% of the integrand's quadrature on five short intervals in [-10, 10].
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any

import mpmath
import sympy

from ladder.builtin.integration.expression import ZERO, Expression, Integral, depends_on, substitute
from ladder.builtin.integration.notation.reading import CONSTANT_OF_INTEGRATION
from ladder.builtin.integration.reference import has_decimals
from ladder.builtin.integration.symbolic import to_sympy
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Verdict

POINTS = 5
REACH = 10
LENGTH = 0.1
TOLERANCE = 1e-2
ATTEMPTS = 4
SECONDS_AN_ATTEMPT = 2

_DRAWS_AN_ATTEMPT = 50
_NOISE = 1e-12
_NO_VALUE = (ArithmeticError, ValueError, TypeError, NameError, mpmath.libmp.NoConvergence)

Function = Callable[[Any], Any]


def check(integral: Integral, answer: Expression, reference: Expression | None, seed: int) -> Verdict:
    if integral.bounds:
        return _check_value(integral, answer, reference)
    variable = integral.variable
    if not depends_on(answer, variable):
        return Verdict("wrong", f"it does not depend on {variable}")
    if variable != CONSTANT_OF_INTEGRATION:
        answer = substitute(answer, {CONSTANT_OF_INTEGRATION: ZERO})
    integrand, antiderivative = _compiled(integral.integrand, variable), _compiled(answer, variable)
    random = Random(seed)
    for _ in range(ATTEMPTS):
        if (verdict := _attempt(integrand, antiderivative, random)) is not None:
            return verdict
    raise UndecidedError(f"{ATTEMPTS} attempts did not find {POINTS} intervals free of singularities")


def _attempt(integrand: Function, antiderivative: Function, random: Random) -> Verdict | None:
    deadline = time.monotonic() + SECONDS_AN_ATTEMPT
    agreed = 0
    for _ in range(_DRAWS_AN_ATTEMPT):
        centre = mpmath.mpf(random.uniform(-REACH, REACH))
        start, end = centre - LENGTH / 2, centre + LENGTH / 2
        try:
            if mpmath.im(integrand(start)) or mpmath.im(integrand(end)):
                continue
            area, error = mpmath.quad(integrand, [start, end], error=True)
            change = antiderivative(end) - antiderivative(start)
        except _NO_VALUE:
            continue
        if time.monotonic() > deadline:
            return None
        if not (mpmath.isfinite(area) and mpmath.isfinite(change)) or error > TOLERANCE * abs(area) + _NOISE:
            continue
        if not _is_close(change, area):
            return Verdict("wrong", f"it is over 1% off the quadrature around {float(centre):.4g}")
        agreed += 1
        if agreed == POINTS:
            return Verdict("correct")
    return None


def _check_value(integral: Integral, answer: Expression, reference: Expression | None) -> Verdict:
    expected = mpmath.nan
    if reference is None or has_decimals(reference):
        with suppress(*_NO_VALUE):
            expected = _quadrature(integral)
    if reference is not None and not mpmath.isfinite(expected):
        with suppress(*_NO_VALUE):
            expected = _value(reference)
    if not mpmath.isfinite(expected):
        raise UndecidedError("mpmath finds no value for the integral")
    try:
        found = _value(answer)
    except _NO_VALUE:
        return Verdict("wrong", "it has no value")
    return Verdict("correct") if _is_close(found, expected) else Verdict("wrong", "it is over 1% off")


@lru_cache(maxsize=1024)
def _quadrature(integral: Integral) -> Any:
    bounds = [mpmath.re(_value(bound)) for bound in integral.bounds or ()]
    return mpmath.quad(_compiled(integral.integrand, integral.variable), bounds)


def _is_close(found: Any, expected: Any) -> bool:
    return bool(abs(found - expected) <= TOLERANCE * abs(expected) + _NOISE)


def _value(constant: Expression) -> Any:
    return mpmath.mpc(complex(to_sympy(constant).evalf()))


@lru_cache(maxsize=1024)
def _compiled(expression: Expression, variable: str) -> Function:
    # `lambdify` runs code that SymPy prints from its own objects. No outside text survives into it.
    symbolic = to_sympy(expression)
    if symbolic.has(sympy.zoo, sympy.nan, sympy.AccumBounds):
        return lambda _: mpmath.nan
    function: Function = sympy.lambdify(
        sympy.Symbol(variable, real=True), symbolic, "mpmath", docstring_limit=0
    )
    return function
