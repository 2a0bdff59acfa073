"""The tree that problems and answers are read into. It is never simplified, and keeps the writer's order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat
from math import prod
from typing import Final, NamedTuple

_MOST_FOLDED_BITS = 1 << 14


# Nodes have final fields and are not `frozen`, which would triple the cost of building one.
@dataclass(unsafe_hash=True, slots=True)
class Number:
    """An unsigned integer or decimal as it was written: `3`, `0.50`, `1e-5`."""

    text: Final[str]

    @property
    def value(self) -> int | Fraction:
        return int(self.text) if self.text.isdigit() else Fraction(self.text)


@dataclass(unsafe_hash=True, slots=True)
class Symbol:
    name: Final[str]


@dataclass(frozen=True, slots=True)
class Constant:
    """`pi`, `E`, `I`, `oo`, `EulerGamma`, `Catalan`, `GoldenRatio`, or the condition `True`."""

    name: str


@dataclass(unsafe_hash=True, slots=True)
class Call:
    """A function of `functions.FUNCTIONS` under its SymPy name, or one of these:

    - `Add` and `Mul` of two or more arguments, `Neg`, `Div` and `Pow`; `a - b` is `Add(a, Neg(b))`
    - `Sum` and `Product` of `(term, index, first, last)`, and `Derivative` of `(expression, variable)`
    - `Piecewise` of `(value, condition, value, condition, ...)`, where a condition is `True`, one of
      `RELATIONS`, `And` or `Or`
    - `hyper` of `(Tuple, Tuple, argument)`, and `HurwitzZeta`, which is SymPy's `zeta` of two arguments
    """

    name: Final[str]
    args: Final[tuple["Expression", ...]]


Expression = Number | Symbol | Constant | Call


@dataclass(frozen=True, slots=True)
class Integral:
    """A problem. It is indefinite when it has no bounds."""

    integrand: Expression
    variable: str
    bounds: tuple[Expression, Expression] | None = None


RELATIONS = ("<", "<=", ">", ">=", "Eq", "Ne")
ARITHMETIC = ("Add", "Mul", "Div", "Neg", "Pow")
SERIES = ("Sum", "Product")
ZERO, ONE, TWO = Number("0"), Number("1"), Number("2")
PI, E, INFINITY, TRUE = Constant("pi"), Constant("E"), Constant("oo"), Constant("True")


def call(name: str, *args: Expression) -> Call:
    return Call(name, args)


def number(value: int | Fraction) -> Expression:
    """Return the tree that the grammar makes of a rational number."""
    top: Expression = Number(str(abs(value.numerator)))
    if value < 0:
        top = call("Neg", top)
    return top if value.denominator == 1 else call("Div", top, Number(str(value.denominator)))


def is_whole(node: Expression) -> bool:
    """Whether it is a whole number as written."""
    return isinstance(node, Number) and node.text.isdigit()


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield every node, parents first and left to right."""
    stack = [expression]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Call):
            stack += node.args[::-1]


class Census(NamedTuple):
    """The names in a tree, collected once so that checks for absent functions can be skipped."""

    names: set[str]
    """Of its calls and symbols."""
    symbols: int
    """How many places a symbol stands in."""

    @classmethod
    def of(cls, expression: Expression) -> "Census":
        names, symbols, nodes = set(), 0, [expression]
        for node in nodes:
            if isinstance(node, Call):
                names.add(node.name)
                nodes += node.args
            elif isinstance(node, Symbol):
                names.add(node.name)
                symbols += 1
        return cls(names, symbols)


def free_symbols(expression: Expression) -> set[str]:
    """Return the names of all symbols but the indices of sums and products."""
    if isinstance(expression, Symbol):
        return {expression.name}
    if not isinstance(expression, Call):
        return set()
    if expression.name in SERIES:
        term, index, first, last = expression.args
        return free_symbols(term) - free_symbols(index) | free_symbols(first) | free_symbols(last)
    names: set[str] = set()
    for arg in expression.args:
        names |= free_symbols(arg)
    return names


def depends_on(expression: Expression, name: str) -> bool:
    """Whether the symbol is free in the expression."""
    if not isinstance(expression, Call):
        return isinstance(expression, Symbol) and expression.name == name
    if expression.name in SERIES:
        return name in free_symbols(expression)
    return any(map(depends_on, expression.args, repeat(name)))


def holds(expression: Expression, *names: str) -> bool:
    """Whether a call of one of these names stands anywhere in the expression."""
    return any(isinstance(node, Call) and node.name in names for node in walk(expression))


def substitute(expression: Expression, values: Mapping[str, Expression]) -> Expression:
    """Replace free symbols by name."""
    if isinstance(expression, Symbol):
        return values.get(expression.name, expression)
    if not isinstance(expression, Call):
        return expression
    if expression.name in SERIES:
        term, index, *bounds = expression.args
        inner = {name: value for name, value in values.items() if Symbol(name) != index}
        return call(expression.name, substitute(term, inner), index, *(substitute(b, values) for b in bounds))
    return Call(expression.name, tuple([substitute(arg, values) for arg in expression.args]))


def rational_value(expression: Expression) -> int | Fraction | None:
    """Return the exact value of arithmetic on numbers, or None if it is anything else, or is enormous."""
    if isinstance(expression, Number):
        return expression.value
    if not isinstance(expression, Call) or expression.name not in ARITHMETIC:
        return None
    values = []
    for arg in expression.args:
        value = rational_value(arg)
        if value is None:
            return None
        values.append(value)
    if len(values) > 1 and sum(map(_bits, values)) > _MOST_FOLDED_BITS:
        return None
    match expression.name, values:
        case "Neg", [value]:
            return -value
        case "Div", [top, bottom] if bottom:
            return Fraction(top, bottom)
        case "Add", _:
            return sum(values)
        case "Mul", _:
            return prod(values)
        case "Pow", [base, power] if base and power.denominator == 1:
            whole = int(power)
            return Fraction(base) ** whole if _bits(base) * abs(whole) <= _MOST_FOLDED_BITS else None
    return None


def _bits(value: int | Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())
