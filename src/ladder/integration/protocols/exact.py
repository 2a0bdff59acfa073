"""The default protocol, in ball arithmetic."""

from ladder.domain import Verdict
from ladder.integration.expression import Expression, Integral
from ladder.integration.numerics.breaks import has_endless_steps
from ladder.integration.protocols.antiderivative import check_antiderivative
from ladder.integration.protocols.definite import check_against_quadrature, check_against_reference
from ladder.integration.undecided import UndecidedError


def check(integral: Integral, answer: Expression, reference: Expression | None, seed: int) -> Verdict:
    if has_endless_steps(answer):
        raise UndecidedError("an infinite series with steps in its terms cannot be summed with confidence")
    if integral.bounds is None:
        return check_antiderivative(integral, answer, seed)
    if reference is None:
        return check_against_quadrature(integral, answer)
    return check_against_reference(answer, reference)
