"""The default protocol, in ball arithmetic."""

from ladder.domain import Verdict
from ladder.integration.expression import Expression, Integral
from ladder.integration.protocols.antiderivative import check_antiderivative
from ladder.integration.protocols.definite import check_against_quadrature, check_against_reference


def check(integral: Integral, answer: Expression, reference: Expression | None, seed: int) -> Verdict:
    if integral.bounds is None:
        return check_antiderivative(integral, answer, seed)
    if reference is None:
        return check_against_quadrature(integral, answer)
    return check_against_reference(answer, reference)
