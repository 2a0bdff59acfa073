"""The form of an integrand: a text that is equal for one expression in any order and spelling.

`1/(x**2 + 1)` and `(1 + t*t)**-1` have one form. Nothing is expanded, cancelled or collected, so
`(x**2 + 1)/(x**2 + 1)**2` has another: that step is work which a model has to learn.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ladder.builtin.integration.expression import (
    SERIES,
    Call,
    Constant,
    E,
    Expression,
    Integral,
    Number,
    Symbol,
)

_UNORDERED = ("Max", "Min", "And", "Or", "Eq", "Ne")
_MAX_FOLDED_BITS = 4096


@dataclass(frozen=True)
class _Product:
    """A number times some factors. Each factor is the form of a base, with its exponent."""

    number: Fraction = Fraction(1)
    factors: tuple[tuple[str, Fraction], ...] = ()

    @classmethod
    def of(cls, base: str, exponent: Fraction = Fraction(1)) -> "_Product":
        return cls(factors=((base, exponent),))

    def __mul__(self, other: "_Product") -> "_Product":
        return _Product(self.number * other.number, self.factors + other.factors)

    def __neg__(self) -> "_Product":
        return _Product(-self.number, self.factors)

    def __str__(self) -> str:
        parts = []
        for (base, exponent), count in Counter(self.factors).items():
            parts.append(base if exponent * count == 1 else f"{base}^{_digits(exponent * count)}")
        number = [] if parts and self.number == 1 else [_digits(self.number)]
        return "*".join([*number, *sorted(parts)])

    @property
    def without_number(self) -> str:
        return str(_Product(factors=self.factors))


def form(integral: Integral) -> str:
    """The bounds are left out, as the fingerprint has their values."""
    return str(_product(integral.integrand, {integral.variable: "x"}))


def _product(node: Expression, names: Mapping[str, str]) -> _Product:
    """`names` has the name that the variable and each index get, whatever the writer called them."""
    if isinstance(node, Number):
        return _Product(Fraction(node.value))
    if isinstance(node, Symbol):
        return _Product.of(names.get(node.name, node.name))
    if isinstance(node, Constant):
        return _Product.of(node.name)
    if node.name == "Add":
        return _sum(list(_terms(node, names)))
    if node.name in SERIES and isinstance(node.args[1], Symbol):
        names = {**names, node.args[1].name: f"#{len(names)}"}
    return _call(node.name, [_product(arg, names) for arg in node.args])


def _call(name: str, args: list[_Product]) -> _Product:
    match name, args:
        case "Neg", [inner]:
            return -inner
        case "Mul", _:
            product = _Product()
            for arg in args:
                product *= arg
            return product
        case "Div", [top, bottom]:
            return top * _power(bottom, _Product(Fraction(-1)))
        case "Pow", [base, exponent]:
            return _power(base, exponent)
        case "sqrt", [base]:
            return _power(base, _Product(Fraction(1, 2)))
        case "cbrt", [base]:
            return _power(base, _Product(Fraction(1, 3)))
        case "exp", [exponent]:
            return _power(_Product.of(E.name), exponent)
    texts = [str(arg) for arg in args]
    return _Product.of(f"{name}({','.join(sorted(texts) if name in _UNORDERED else texts)})")


def _power(base: _Product, exponent: _Product) -> _Product:
    power = exponent.number
    if exponent.factors:  # so that exp(-x) is 1/exp(x)
        return _Product.of(f"({base})^({exponent.without_number})", power)
    bits = max(base.number.numerator.bit_length(), base.number.denominator.bit_length()) - 1
    if power.denominator == 1 and base.number and bits * abs(power) <= _MAX_FOLDED_BITS:
        return _Product(base.number ** int(power), tuple((it, own * power) for it, own in base.factors))
    return _Product.of(f"({base})", power)


def _terms(node: Expression, names: Mapping[str, str]) -> Iterator[_Product]:
    """Yield the terms of a sum, whatever brackets stand around some of them."""
    match node:
        case Call("Add", args):
            for arg in args:
                yield from _terms(arg, names)
        case Call("Neg", (inner,)):
            yield from (-term for term in _terms(inner, names))
        case _:
            yield _product(node, names)


def _sum(terms: list[_Product]) -> _Product:
    constant = sum((term.number for term in terms if not term.factors), Fraction(0))
    terms = [term for term in terms if term.factors]
    if constant or not terms:
        terms.append(_Product(constant))
    if len(terms) == 1:
        return terms[0]
    terms.sort(key=lambda term: (term.without_number, abs(term.number)))
    if terms[0].number < 0:  # so that 1/(1 - x) is -1/(x - 1)
        return -_sum([-term for term in terms])
    return _Product.of(f"({'+'.join(sorted(map(str, terms)))})")


def _digits(number: Fraction) -> str:
    """In hexadecimal, as Python cannot write a huge number in decimal. `'` tells 14 from E."""
    top = f"{number.numerator:X}'"
    return top if number.denominator == 1 else f"{top}/{number.denominator:X}'"
