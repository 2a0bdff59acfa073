"""Decides whether two expressions are equal, in ball arithmetic, which bounds its own rounding errors.

There is no tolerance. Precision rises with the largest and the smallest number that either expression
meets, so `10^{100} + 1` is not `10^{100}`. Expressions with variables are compared at random points.
"""

import math
import random
from collections.abc import Callable, Mapping
from fractions import Fraction

from flint import acb, arb, ctx

from ladder.builtin.math.tree import Node, negative, variables

MOST_BITS = 30_000
_GUARD_BITS = 256
_POINTS = 4
_POINTS_WITH_CORNERS = 32
_FLINTS_OWN = ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "exp", "log")
_WITH_CORNERS = frozenset({"abs", "floor", "ceil", "max", "min"})


def _root(radicand: acb, index: acb) -> acb:
    """An odd root of a negative number is real."""
    whole = index.unique_fmpz()
    if whole == 2:
        return radicand.sqrt()
    if whole is not None and whole % 2 and radicand.imag == 0 and radicand.real < 0:
        return -((-radicand) ** (1 / index))
    return radicand ** (1 / index)


def _real(value: acb) -> arb:
    return value.real if value.imag.contains(0) else arb.nan()


def _binomial(n: acb, k: acb) -> acb:
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


FUNCTIONS: Mapping[str, Callable[..., acb]] = {
    **{name: getattr(acb, name) for name in _FLINTS_OWN},
    "ln": lambda x: x.log(),
    "lg": lambda x: x.log() / acb(10).log(),
    "arcsin": lambda x: x.asin(),
    "arccos": lambda x: x.acos(),
    "arctan": lambda x: x.atan(),
    "arccot": lambda x: (1 / x).atan(),
    "abs": lambda x: acb(abs(x)),
    "floor": lambda x: acb(_real(x).floor()),
    "ceil": lambda x: acb(_real(x).ceil()),
    "max": lambda x, y: acb(_real(x).max(_real(y))),
    "min": lambda x, y: acb(_real(x).min(_real(y))),
    "root": _root,
}
_OPERATIONS: Mapping[str, Callable[..., acb]] = {
    **FUNCTIONS,
    "factorial": lambda x: (x + 1).gamma(),
    "binom": _binomial,
}


class _NoValueError(Exception):
    """The tree is no expression, is undefined, or is too large to compute."""


class _Evaluation:
    """Computes trees at one point, and notes in `bits` the precision that their numbers call for."""

    def __init__(self, point: Mapping[str, float]) -> None:
        self._point = point
        self.bits = 0

    def value(self, node: Node) -> acb:
        value = self._compute(node, [self.value(part) for part in node.parts])
        if not value.is_finite():
            raise _NoValueError
        for component in (value.real, value.imag):
            if not component.contains(0):
                mantissa, exponent = component.mid().man_exp()
                self.bits = max(self.bits, abs(int(exponent) + mantissa.bit_length()))
        if self.bits > MOST_BITS or abs(value) > arb(2) ** MOST_BITS:
            raise _NoValueError
        return value

    def _compute(self, node: Node, parts: list[acb]) -> acb:
        match node.kind:
            case "number":
                exact = Fraction(node.text)
                self.bits = max(self.bits, exact.numerator.bit_length() + exact.denominator.bit_length())
                return acb(exact.numerator) / exact.denominator
            case "symbol":
                return self._symbol(node.text)
            case "sum":
                return sum(parts, acb(0))
            case "product":
                return math.prod(parts, start=acb(1))
            case "negative":
                return -parts[0]
            case "inverse":
                return 1 / parts[0]
            case "power":
                return parts[0] ** parts[1]
            case "call" if len(parts) == (2 if node.text in ("max", "min", "root", "binom") else 1):
                return _OPERATIONS[node.text](*parts)
        raise _NoValueError

    def _symbol(self, name: str) -> acb:
        if name == "infinity":
            raise _NoValueError
        if name == "pi":
            return acb.pi()
        if name == "e":
            return acb(1).exp()
        return acb(0, 1) if name == "i" else acb(self._point[name])


def are_equal(first: Node, second: Node) -> bool:
    difference = Node("sum", (first, negative(second)))
    return all(_is_zero(difference, point) for point in _points(difference))


def are_proportional(first: Node, second: Node, *, positively: bool) -> bool:
    """Whether one is a constant multiple of the other, as the sides of one equation are."""
    both = Node("sum", (first, second))
    try:
        with ctx.workprec(_GUARD_BITS):
            ratios = []
            for point in _points(both):
                evaluation = _Evaluation(point)
                ratios.append(evaluation.value(first) / evaluation.value(second))
    except _NoValueError:
        return False
    if len(ratios) < 2 or (positively and not ratios[0].real > 0):
        return False
    is_precise = all(ratio.is_finite() and ratio.rel_accuracy_bits() > _GUARD_BITS // 2 for ratio in ratios)
    return is_precise and not ratios[0].contains(0) and all(ratio.overlaps(ratios[0]) for ratio in ratios)


def estimate(node: Node) -> float | None:
    """Return the value of a real constant as a float."""
    if variables(node):
        return None
    try:
        with ctx.workprec(_GUARD_BITS):
            value = float(_real(_Evaluation({}).value(node)))
    except _NoValueError:
        return None
    return value if math.isfinite(value) else None


def _is_zero(node: Node, point: Mapping[str, float]) -> bool:
    evaluation = _Evaluation(point)
    try:
        with ctx.workprec(_GUARD_BITS):
            if not evaluation.value(node).contains(0):
                return False
        bits = evaluation.bits
        with ctx.workprec(_GUARD_BITS + 2 * bits):
            value = evaluation.value(node)
            return value.contains(0) and bool(abs(value) < arb(2) ** -(bits + _GUARD_BITS // 4))
    except _NoValueError:
        return False


def _has_corner(node: Node) -> bool:
    if node.kind != "call":
        return False
    return node.text in _WITH_CORNERS or (node.text == "root" and node.parts[0].kind == "power")


def _points(node: Node) -> list[dict[str, float]]:
    """Variables are positive, as keys mostly assume, unless a function such as `|x|` turns on their sign."""
    names = sorted(variables(node))
    if not names:
        return [{}]
    draws = random.Random(0)
    has_corners = any(map(_has_corner, node.walk()))
    points = []
    for index in range(_POINTS_WITH_CORNERS if has_corners else _POINTS):
        if index < _POINTS:
            points.append({name: draws.uniform(0.1, 1) * 2**index for name in names})
        else:
            points.append({name: draws.uniform(-1, 1) * index**2 / 8 for name in names})
    return points
