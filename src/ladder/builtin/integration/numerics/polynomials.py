"""Recognise a ratio of polynomials, whose real roots can all be found however far or close they lie."""

from typing import Any

from flint import arb, ctx, fmpq, fmpq_poly

from ladder.builtin.integration.expression import (
    ARITHMETIC,
    Call,
    Expression,
    Symbol,
    depends_on,
    rational_value,
)
from ladder.builtin.integration.numerics.evaluation import evaluate_constant
from ladder.builtin.integration.numerics.resolution import size

Ratio = tuple[fmpq_poly, fmpq_poly]

_HIGHEST_DEGREE = 40
_MOST_BITS = 4096
_X, _ONE = fmpq_poly([0, 1]), fmpq_poly([1])


def as_ratio(node: Expression, variable: str) -> Ratio | None:
    """Return the numerator and denominator, with irrational coefficients rounded, or None."""
    if not depends_on(node, variable):
        exact = rational_value(node)
        value = _rounded(evaluate_constant(node)) if exact is None else fmpq(*exact.as_integer_ratio())
        return None if value is None else (fmpq_poly([value]), _ONE)
    if isinstance(node, Symbol):
        return _X, _ONE
    if not isinstance(node, Call) or node.name not in ARITHMETIC:
        return None
    if (first := as_ratio(node.args[0], variable)) is None:
        return None
    top, bottom = first
    if node.name == "Neg":
        return -top, bottom
    if node.name == "Pow":
        power = rational_value(node.args[1])
        if power is None or power.denominator != 1:
            return None
        if (count := abs(int(power))) * max(_degree(first), 1) > _HIGHEST_DEGREE:
            return None
        top, bottom = top**count, bottom**count
        return (top, bottom) if power > 0 else (bottom, top)
    for arg in node.args[1:]:
        if (other := as_ratio(arg, variable)) is None:
            return None
        above, below = other[::-1] if node.name == "Div" else other
        top, bottom = top * below + above * bottom if node.name == "Add" else top * above, bottom * below
        if _degree((top, bottom)) > _HIGHEST_DEGREE:
            return None
    return top, bottom


def solve_ratio(ratio: Ratio, level: arb) -> list[arb]:
    """Return the real points at which the ratio takes a value."""
    if (height := _rounded(level)) is None:
        return []
    polynomial = ratio[0] - height * ratio[1]
    if polynomial.degree() < 1:
        return []
    # Rounding a coefficient can split a double root into a pair just off the real line.
    nearly = arb(2) ** (-ctx.prec // 3)
    roots: list[Any] = polynomial.numer().complex_roots()  # Pairs with multiplicities, despite its stub.
    return [root.real for root, _ in roots if abs(root.imag) <= nearly * abs(root.real)]


def _degree(ratio: Ratio) -> int:
    return int(max(part.degree() for part in ratio))


def _rounded(ball: arb) -> fmpq | None:
    if ball.is_finite() and ball.contains(0):
        return fmpq(0)
    return ball.mid().fmpq() if abs(size(ball)) < _MOST_BITS else None
