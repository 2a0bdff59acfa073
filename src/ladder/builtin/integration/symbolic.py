"""Build SymPy objects from trees. SymPy never sees text, so it has none to run."""

from fractions import Fraction
from typing import Any

import sympy

from ladder.builtin.integration.expression import Call, Constant, Expression, Integral, Number, Symbol

_BUILDERS: dict[str, Any] = {
    "Neg": lambda u: -u,
    "Div": lambda top, bottom: top / bottom,
    "Sum": lambda term, *limits: sympy.Sum(term, limits),
    "Product": lambda term, *limits: sympy.Product(term, limits),
    "Piecewise": lambda *parts: sympy.Piecewise(*zip(parts[::2], parts[1::2], strict=True)),
    "HurwitzZeta": sympy.zeta,
    "Derivative": sympy.diff,
    "<": sympy.Lt,
    "<=": sympy.Le,
    ">": sympy.Gt,
    ">=": sympy.Ge,
}


def to_sympy(node: Expression | Integral) -> Any:
    """Return the SymPy expression, in real symbols. SymPy evaluates as it builds, so use a worker."""
    match node:
        case Number():
            return sympy.Rational(*Fraction(node.value).as_integer_ratio())
        case Symbol(name):
            return sympy.Symbol(name, real=True)
        case Constant(name):
            return sympy.true if name == "True" else getattr(sympy, name)
        case Call(name, args):
            return (_BUILDERS.get(name) or getattr(sympy, name))(*map(to_sympy, args))
    limits = map(to_sympy, (Symbol(node.variable), *(node.bounds or ())))
    return sympy.Integral(to_sympy(node.integrand), tuple(limits))
