"""Evaluate a tree at many points at once, in ball arithmetic at the precision of `flint.ctx`.

Each node is visited once and mapped over a column of points, so nearly all the time is spent in Arb.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import repeat
from typing import Literal

from flint import acb, arb, ctx, fmpq

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import (
    INFINITY,
    Call,
    Constant,
    Expression,
    Number,
    Symbol,
    free_symbols,
    rational_value,
    walk,
)
from ladder.builtin.integration.functions import FUNCTIONS, NAN, Ball, real_part_if_real
from ladder.builtin.integration.numerics.series import infinite_product, infinite_sum, widened
from ladder.builtin.integration.undecided import UndecidedError

MOST_TERMS = 20_000
_COST_OF_SUMMING = 4
_ZERO = arb(0)
_TRUE, _FALSE = arb(1), arb(0)

Reading = Literal["real", "magnitude", "complex"]
"""`real` is NaN wherever any part of the tree is not real. `magnitude` is the same, but takes log(u) for
log|u|. `complex` takes principal values. In all three, an odd root of a negative number is real."""

Column = list[Ball]
"""A value for each point, or a single value that stands for all."""

_CONSTANTS: dict[str, Callable[[], Ball]] = {
    "pi": arb.pi,
    "E": arb.const_e,
    "EulerGamma": arb.const_euler,
    "oo": arb.pos_inf,
    "True": lambda: _TRUE,
    "Catalan": arb.const_catalan,
    "GoldenRatio": lambda: (1 + arb(5).sqrt()) / 2,
}
_OF_MAGNITUDE: dict[str, Callable[[arb], arb]] = {
    "log": lambda u: abs(u).log(),
    "atanh": lambda u: (1 / u if abs(u) > 1 else u).atanh(),
    "acoth": lambda u: (u if abs(u) < 1 else 1 / u).atanh(),
    "Ci": lambda u: abs(u).ci(),
    "Chi": lambda u: abs(u).chi(),
}
_ARITHMETIC = {"Add": operator.add, "Mul": operator.mul, "Div": operator.truediv}
_COMPARISONS = {
    "<": (operator.lt, operator.ge),
    "<=": (operator.le, operator.gt),
    ">": (operator.gt, operator.le),
    ">=": (operator.ge, operator.lt),
    "Eq": (operator.eq, operator.ne),
    "Ne": (operator.ne, operator.eq),
}


def evaluate(
    expression: Expression, variable: str, points: Sequence[Ball], reading: Reading = "real"
) -> list[Ball]:
    """Return a ball for each point. It is not finite where there is no value, or too little precision."""
    return Evaluation({variable: points}, reading).at_each_point(expression)


def evaluate_constant(expression: Expression, reading: Reading = "real") -> Ball:
    return Evaluation({}, reading).column(expression)[0]


def real_value(ball: Ball) -> arb:
    """Return a complex ball as a real one that is no more certain, or NaN if it is seen not to be real."""
    if isinstance(ball, arb):
        return ball
    value: arb = widened(ball.real, ball.imag) if ball.is_finite() and ball.imag.contains(0) else NAN
    return value


def has_imaginary_constant(expression: Expression) -> bool:
    """Whether the expression holds `I`, or the like of sqrt(-1), so that `real` would find it no value."""
    for node in walk(expression):
        match node:
            case Constant("I"):
                return True
            case Call("sqrt" | "log" | "Pow", (Call("Neg"), *_)) if not free_symbols(node):
                if evaluate_constant(node).is_nan():
                    return True
    return False


def to_ball(value: int | Fraction) -> arb:
    return arb(value) if isinstance(value, int) else arb(fmpq(value.numerator, value.denominator))


@lru_cache(maxsize=1024)
def _literal(text: str, _precision: int) -> arb:
    return to_ball(Number(text).value)


class Evaluation:
    """Trees evaluated at the same points. A node that they share is computed once."""

    def __init__(self, symbols: Mapping[str, Sequence[Ball]], reading: Reading = "real") -> None:
        self._reading = reading
        self._is_complex = reading == "complex"
        self._symbols = {name: self._lifted(column) for name, column in symbols.items()}
        self._count = len(next(iter(symbols.values()))) if symbols else 1
        # By identity, as hashing would walk the whole subtree. Holding the node keeps its id from reuse.
        self.computed: dict[int, tuple[Call, Column]] = {}
        self.most_digits = 0
        """Of any number that was read."""
        self.operations = 0
        """Roughly how many operations on balls have been done."""

    def at_each_point(self, node: Expression) -> list[Ball]:
        column = self.column(node) if self._count else []
        return column * self._count if len(column) == 1 else column

    def column(self, node: Expression) -> Column:
        if isinstance(node, Call):
            known = self.computed.get(id(node))
            if known is None:
                known = self.computed[id(node)] = node, self._call(node)
                self.operations += len(known[1])
            return known[1]
        if isinstance(node, Symbol):
            return self._symbols[node.name]
        if isinstance(node, Number):
            ball = _literal(node.text, ctx.prec)
            if len(node.text) > self.most_digits:
                self.most_digits = len(node.text)
        elif node.name == "I" and self._is_complex:
            return [acb(0, 1)]
        else:
            ball = _CONSTANTS.get(node.name, arb.nan)()
        return [acb(ball) if self._is_complex else ball]

    def _lifted(self, column: Iterable[Ball]) -> Column:
        return list(map(acb, column) if self._is_complex else column)

    def _call(self, node: Call) -> Column:
        name, args = node.name, node.args
        if operation := _ARITHMETIC.get(name):
            left = self.column(args[0])
            for arg in args[1:]:
                right = self.column(arg)
                if len(left) == len(right):
                    left = list(map(operation, left, right))
                elif len(left) == 1:
                    left = list(map(operation, repeat(left[0]), right))
                else:
                    left = list(map(operation, left, repeat(right[0])))
            return left
        if name == "Neg":
            return list(map(operator.neg, self.column(args[0])))
        if name == "Pow":
            return self._power(*args)
        if name not in FUNCTIONS:
            return self._form(node)
        function = (self._reading == "magnitude" and _OF_MAGNITUDE.get(name)) or FUNCTIONS[name].value
        if len(args) == 1:
            # Arb gives some functions of NaN a finite range, which would hide that there is no value.
            return [function(u) if u.is_finite() else u for u in self.column(args[0])]
        return self._rowwise(function, args)

    def _rowwise(self, function: Callable[..., Ball], args: Iterable[Expression]) -> Column:
        rows = _rows([self.column(arg) for arg in args])
        return self._lifted(function(*row) if all(u.is_finite() for u in row) else NAN for row in rows)

    def _power(self, base: Expression, power: Expression) -> Column:
        exponent = rational_value(power)
        if not exponent:
            return self._rowwise(operator.pow, (base, power))
        ball = _literal(power.text, ctx.prec) if isinstance(power, Number) else to_ball(exponent)
        bases = self.column(base)
        if exponent.denominator == 1:
            # Arb's power of a ball around zero is NaN, though a product of such balls is not.
            return [u**ball if u != _ZERO or exponent < 0 else _near_zero(u, int(exponent)) for u in bases]
        if exponent.denominator % 2 == 0:
            return [u**ball for u in bases]
        sign = -1 if exponent.numerator % 2 else 1
        return [sign * (-u) ** ball if u.real < 0 and u.imag == 0 else u**ball for u in bases]

    def _form(self, node: Call) -> Column:
        match node.name, node.args:
            case "Derivative", (inner, Symbol(variable)):
                return self.column(differentiate(inner, variable))
            case "Piecewise", parts:
                values = _rows([self.column(part) for part in parts])
                return self._lifted(map(_first_that_holds, values))
            case "hyper", (Call(_, top), Call(_, bottom), u):
                return self._rowwise(
                    lambda z, *p: z.hypgeom(p[: len(top)], p[len(top) :]), (u, *top, *bottom)
                )
            case "And" | "Or", parts:
                combine = _both if node.name == "And" else _either
                return [combine(*row) for row in _rows([self.column(part) for part in parts])]
            case "Sum" | "Product", _:
                return self._lifted(
                    self._series(node, at) for at in range(self._count if free_symbols(node) else 1)
                )
        holds, fails = _COMPARISONS[node.name]
        sides = _rows([[real_part_if_real(u) for u in self.column(side)] for side in node.args])
        return [_TRUE if holds(*pair) else _FALSE if fails(*pair) else NAN for pair in sides]

    def limits(self, series: Call, at: int) -> tuple[int, int | None] | None:
        """A sum's or product's first and last index at one point, or None unless they are whole or `oo`."""
        first, last = (_integer(column[at % len(column)]) for column in map(self.column, series.args[2:]))
        return None if first is None or (last is None and series.args[3] != INFINITY) else (first, last)

    def over_indices(self, series: Call, at: int, indices: Iterable[int]) -> "Evaluation":
        """The evaluation in which to compute some terms of a sum or product at one point."""
        (index,) = free_symbols(series.args[1])
        outer = {name: [column[at % len(column)]] for name, column in self._symbols.items() if name != index}
        return Evaluation({index: list(map(arb, indices)), **outer}, self._reading)

    def _series(self, node: Call, at: int) -> Ball:
        if (limits := self.limits(node, at)) is None:
            return NAN
        start, end = limits

        def terms(begin: int, stop: int) -> list[Ball]:
            inner = self.over_indices(node, at, range(start + begin, start + stop))
            column = inner.at_each_point(node.args[0])
            self.operations += inner.operations + _COST_OF_SUMMING * len(column)
            return column

        if end is None:
            return infinite_sum(terms) if node.name == "Sum" else infinite_product(terms)
        if end - start >= MOST_TERMS:
            raise UndecidedError(f"a sum or product has more than {MOST_TERMS:,} terms")
        operation, identity = (operator.add, 0) if node.name == "Sum" else (operator.mul, 1)
        return reduce(operation, terms(0, end - start + 1), arb(identity))


# A condition is a ball too: 1, 0, or NaN where the precision cannot tell.


def _both(left: Ball, right: Ball) -> Ball:
    return _FALSE if left == 0 or right == 0 else left * right


def _either(left: Ball, right: Ball) -> Ball:
    return 1 - _both(1 - left, 1 - right)


def _first_that_holds(parts: Sequence[Ball]) -> Ball:
    for value, condition in zip(parts[::2], parts[1::2], strict=True):
        if condition == 1:
            return value
        if not condition.is_finite():
            break
    return NAN


def _near_zero(u: Ball, exponent: int) -> Ball:
    return u * arb(0, abs(u).upper() ** (exponent - 1))


def _integer(ball: Ball) -> int | None:
    whole = ball.unique_fmpz() if ball.is_exact() and abs(ball) < 2**62 else None
    return None if whole is None else int(whole)


def _rows(columns: Sequence[Column]) -> Iterable[tuple[Ball, ...]]:
    count = max(map(len, columns))
    return zip(*(column * count if len(column) == 1 else column for column in columns), strict=True)
