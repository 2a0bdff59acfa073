"""The default protocol, in ball arithmetic."""

from ladder.builtin.integration.expression import INFINITY, SERIES, Call, Census, Expression, Integral, walk
from ladder.builtin.integration.numerics.terms import has_plain_terms
from ladder.builtin.integration.protocols.antiderivative import check_antiderivative
from ladder.builtin.integration.protocols.definite import check_value
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Verdict


def check(integral: Integral, answer: Expression, reference: Expression | None, seed: int) -> Verdict:
    census = Census.of(answer)
    if not census.names.isdisjoint(SERIES) and any(map(_is_untrusted_series, walk(answer))):
        raise UndecidedError(
            "an infinite series with nested functions or steps in its terms cannot be summed with confidence"
        )
    if integral.bounds is None:
        return check_antiderivative(integral, answer, census, seed)
    return check_value(integral, answer, reference)


def _is_untrusted_series(node: Expression) -> bool:
    if not isinstance(node, Call) or node.name not in SERIES:
        return False
    return node.args[3] == INFINITY and not has_plain_terms(node)
