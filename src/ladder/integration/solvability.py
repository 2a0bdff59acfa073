"""Whether SymPy can solve an integral. It may run for ever, so this belongs in a worker."""

import sympy

from ladder.integration.expression import Integral
from ladder.integration.symbolic import to_sympy

_NO_ANSWER = (sympy.Integral, sympy.Limit, sympy.AccumBounds, sympy.nan, sympy.zoo)


def has_closed_form(integral: Integral) -> bool:
    """Whether SymPy finds an antiderivative, or for a definite integral a finite real value."""
    answer = to_sympy(integral).doit()
    if answer.has(*_NO_ANSWER):
        return False
    return integral.bounds is None or answer.evalf(30, chop=True).is_real is True
