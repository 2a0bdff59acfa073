"""Whether SymPy can solve an integral. It may run for ever, so this belongs in a worker."""

import sympy

from ladder.builtin.integration.expression import Integral
from ladder.builtin.integration.numerics.quadrature import integrate
from ladder.builtin.integration.symbolic import to_sympy
from ladder.builtin.integration.undecided import UndecidedError

_NO_ANSWER = (sympy.Integral, sympy.Limit, sympy.AccumBounds, sympy.nan, sympy.zoo)
_WIDEST_ERROR = 2**-10


def has_closed_form(integral: Integral) -> bool:
    """Whether SymPy finds an antiderivative, or for a definite integral a finite real value."""
    if integral.bounds and _diverges(integral):
        return False
    answer = to_sympy(integral).doit()
    if answer.has(*_NO_ANSWER):
        return False
    return integral.bounds is None or answer.evalf(30, chop=True).is_real is True


def _diverges(integral: Integral) -> bool:
    """SymPy can step over a pole, and give a finite value to an integral that has none."""
    try:
        area = integrate(integral)
    except UndecidedError:
        return False
    return not (area.value.is_finite() and area.value.rad() <= area.mass * _WIDEST_ERROR)
