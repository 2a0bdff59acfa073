"""Problems that a model is rewarded for without integrating anything."""

from ladder.builtin.integration.expression import Call, Expression, Integral, depends_on
from ladder.builtin.integration.numerics.symmetry import is_odd

_PRECISION = 1024


def is_giveaway(integral: Integral) -> bool:
    """Whether the integrand is a bare constant, shows its antiderivative, or cancels by symmetry."""
    if integral.bounds is None:
        return _shows_its_answer(integral.integrand, integral.variable)
    return not depends_on(integral.integrand, integral.variable) or is_odd(integral, _PRECISION)


def _shows_its_answer(node: Expression, variable: str) -> bool:
    """Whether it is made of constants and written-out derivatives, by sums and constant factors."""
    if not depends_on(node, variable):
        return True
    match node:
        case Call("Derivative", (_, _)):
            return True
        case Call("Add" | "Neg", terms):
            return all(_shows_its_answer(term, variable) for term in terms)
        case Call("Mul", factors):
            varying = [factor for factor in factors if depends_on(factor, variable)]
            return len(varying) == 1 and _shows_its_answer(varying[0], variable)
        case Call("Div", (top, bottom)):
            return not depends_on(bottom, variable) and _shows_its_answer(top, variable)
    return False
