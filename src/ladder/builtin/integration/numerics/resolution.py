"""How much precision a comparison needs before agreement means anything.

`x**2 + x/10**100` agrees with `x**2` to 99 digits. The small term is in plain sight while the tree is
evaluated, though, so a comparison can be made to go deeper than the best-hidden part of either side.

An answer may also be a quadrature rule, whose error is nowhere in sight. That error falls with the width of
the stretch that the rule spans, and with the number of places at which it reads the integrand.
"""

from collections.abc import Callable, Iterable
from math import inf, log2

from flint import arb, ctx

from ladder.builtin.integration.expression import SERIES, Call, Expression, is_whole, rational_value
from ladder.builtin.integration.functions import FUNCTIONS, Ball
from ladder.builtin.integration.numerics.breaks import MOST_TERMS_SEARCHED, STEPS
from ladder.builtin.integration.numerics.evaluation import Evaluation
from ladder.builtin.integration.numerics.terms import has_plain_terms

_ZERO = arb(0)
_FARTHEST_EXPONENT = 2**60
_TERMS_LOOKED_INTO = 8
_ORDERS_CANCELLED, _DEEPEST_REMAINDER = 6, 4096
_FLATTENING = FUNCTIONS.keys() - {"log", "sqrt", "Abs", "re", "im", "sign"}
_HIDING_NOTHING = ("Mul", "Div", "Neg")
_BRANCHING = {"hyper", *(name for name, function in FUNCTIONS.items() if function.breaks)} - {"sqrt", "Abs"}
_ORDERS_A_PLACE = 2
"""Gauss's rules gain this many, and no rule gains more."""
# How many bits of these functions' values are those of their limits.
_SATURATION: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(
        ("sinh", "cosh", "tanh", "coth", "sech", "csch", "zeta", "lowergamma", "polylog"), lambda u: 3 * u
    ),
    **dict.fromkeys(("erf", "erfc"), lambda u: 1.5 * u * u),
}


def size(ball: Ball) -> float:
    """Return about the binary logarithm of the magnitude: -inf for zero, and inf where there is no value."""
    magnitude = abs(ball)
    if not magnitude.is_finite():
        return inf
    if 0 < (rough := float(magnitude)) < inf:
        return log2(rough)
    mantissa, exponent = map(int, magnitude.mid().man_exp())
    if not mantissa:
        return -inf
    return max(-_FARTHEST_EXPONENT, min(exponent + mantissa.bit_length(), _FARTHEST_EXPONENT))


def agreement(gap: Ball, value: Ball) -> float:
    """Return the bits to which a difference is known, relative to the value, or to 1 if that may be zero."""
    return -size(_radius(gap) / abs(value).lower() if value != 0 else _radius(gap))


def _radius(ball: Ball) -> arb:
    radius: arb = ball.rad() if isinstance(ball, arb) else ball.real.rad() + ball.imag.rad()
    return radius


def hidden_bits(evaluation: Evaluation, at: int = 0, nodes: int | None = None, places: int = 0) -> float:
    """Return how far below its neighbours the least visible part lies, at one of the evaluation's points.

    Only the first `nodes` nodes that were computed are looked at, if that is given. For an answer, `places`
    is the most places at which it could read the integrand.
    """
    deepest = 2 * log2(10) * evaluation.most_digits
    has_cancelled = False

    def values(parts: Iterable[Expression]) -> list[Ball]:
        return [column[at % len(column)] for column in map(evaluation.column, parts)]

    for node, column in list(evaluation.computed.values())[:nodes]:
        name = node.name
        if name in _HIDING_NOTHING or (name == "Pow" and is_whole(node.args[1])):
            continue
        if places and (name in _BRANCHING or (name == "Pow" and rational_value(node.args[1]) is None)):
            parts = node.args[-1:] if name == "hyper" else node.args
            deepest = max(deepest, _ORDERS_A_PLACE * places * _bits_between_jumps(name, values(parts)))
        if name == "Add":
            total = column[at % len(column)]
            has_cancelled = has_cancelled or (total.contains(_ZERO) and not total.is_zero())
            # A small imaginary part changes a magnitude only by its square.
            depth = spread(values(node.args)) * (2 if total.imag != _ZERO else 1)
        elif name == "hyper":
            parameters = (part for row in node.args[:2] if isinstance(row, Call) for part in row.args)
            depth = _hidden_in_call(name, values([*parameters, node.args[2]]))
        elif name in SERIES:
            depth = _hidden_in_series(evaluation, node, at, places)
        elif name in _FLATTENING or name == "Pow":
            depth = _hidden_in_call(name, values(node.args[1:] if name == "Pow" else node.args))
        else:
            continue
        deepest = max(deepest, depth)
    # Terms that cancel may be the first of a Taylor series, whose remainder lies several times as deep.
    return max(deepest, min(_ORDERS_CANCELLED * deepest, _DEEPEST_REMAINDER)) if has_cancelled else deepest


def hidden_in_value(evaluation: Evaluation) -> float:
    """`hidden_bits` of a definite answer. It may be a rule written out, with a function call at each node."""
    calls = sum(node.name in FUNCTIONS for node, _ in evaluation.computed.values())
    return max(hidden_bits(evaluation, places=1), _bits_of_a_rule(calls))


def _bits_of_a_rule(order: int) -> float:
    """On an entire function, the error of a rule of order n is about 1/n!."""
    return order * log2(order + 1)


def spread(terms: list[Ball]) -> float:
    """Return the bits by which the largest magnitude exceeds the smallest, zeros aside."""
    magnitudes = [abs(term) for term in terms if term != _ZERO]
    if not magnitudes:
        return 0
    largest = max(magnitudes)
    if len(magnitudes) < len(terms):
        # A term that has cancelled leaves its rounding error, which hides as much as its parts would.
        errors = [_radius(term) for term in terms if term.is_finite() and term.contains(_ZERO)]
        largest = max([largest, *((error * 2**ctx.prec).min(1) for error in errors)])
    return size(largest / min(magnitudes))


def _hidden_in_call(name: str, arguments: list[Ball]) -> float:
    # cos(u) and sin(u)/u differ from 1 by about u**2, and atan(1/u) from its limit by u.
    depth = max((2 * abs(size(u)) for u in arguments if not u.contains(_ZERO)), default=0)
    if name not in _SATURATION:
        return depth
    return max(depth, _SATURATION[name](float(abs(arguments[0 if name == "polylog" else -1]))))


def _bits_between_jumps(name: str, arguments: list[Ball]) -> float:
    """About log2(N) for frac(N*x) or atan(tan(N*x)), from how much wider the argument's ball is than x's."""
    blur = max(size(_radius(u) if name in STEPS else _radius(u) / (1 + abs(u).lower())) for u in arguments)
    return blur + ctx.prec if blur < inf else 0


def _hidden_in_series(evaluation: Evaluation, series: Call, at: int, places: int) -> float:
    """The last terms of a finite sum count, or a long Taylor polynomial would pass for its function."""
    if (limits := evaluation.limits(series, at)) is None:
        return 0
    first, last = limits
    indices = range(first, first + 2 if last is None else last + 1)
    inner = evaluation.over_indices(series, at, indices)
    terms = inner.at_each_point(series.args[0])
    rows = range(len(indices))
    # A longer series has no jumps in its terms, or it would have been given up.
    ends = MOST_TERMS_SEARCHED // 2 if places else _TERMS_LOOKED_INTO
    places *= len(rows)
    within = (hidden_bits(inner, row, places=places) for row in {*rows[:ends], *rows[-ends:]})
    order = 0 if has_plain_terms(series) else _ORDERS_A_PLACE * places
    return max([spread(terms) if series.name == "Sum" else 0, _bits_of_a_rule(order), *within])
