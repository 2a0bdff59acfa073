"""One consistent way to write an antiderivative or an integrand, so that a model has no noise to learn."""

from typing import Any

import sympy

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import Call, Expression, Integral, Symbol
from ladder.builtin.integration.hindsight.combine import direction
from ladder.builtin.integration.hindsight.terms import bare_terms
from ladder.builtin.integration.notation import read_answer, show
from ladder.builtin.integration.symbolic import to_sympy
from ladder.errors import UnreadableError


def tidy_terms(answer: Expression, variable: str) -> list[Any]:
    """Return the terms of an antiderivative in the order in which they are written. Constants are dropped."""
    x = to_sympy(Symbol(variable))
    terms = [term for term in _multiplied_out(to_sympy(answer)) if term.has(x)]
    terms = [part for term in terms for part in _plain_logarithms(term, x) if part.has(x)]
    return [term for term in sympy.Add(*terms).as_ordered_terms() if term.has(x)]


def write_answer(terms: list[Any], integral: Integral) -> str:
    """Write the terms so that as much as possible can be copied from the problem, in the problem's order."""
    integrand, variable = to_sympy(integral.integrand), integral.variable
    sums = {_up_to_a_factor(part)[1]: part for part in sympy.ordered(integrand.atoms(sympy.Add))}
    total = from_sympy(sympy.Add(*(_respelt(term, sums) for term in terms)), variable)
    if not (isinstance(total, Call) and total.name == "Add"):
        return show(total)
    posed = [direction(part, variable) for part in bare_terms(integral.integrand, variable)]
    slopes = [direction(differentiate(part, variable), variable) for part in total.args]
    places = [posed.index(slope) if slope in posed else len(posed) for slope in slopes]
    ordered = sorted(zip(places, total.args, strict=True), key=lambda placed: placed[0])
    return show(Call("Add", tuple(part for _, part in ordered)))


def _up_to_a_factor(total: Any) -> tuple[Any, Any]:
    content, primitive = total.as_content_primitive()
    return (-content, -primitive) if primitive.could_extract_minus_sign() else (content, primitive)


def _respelt(term: Any, sums: dict[Any, Any]) -> Any:
    """Beside 1/(3*x + 3), log(x + 1) becomes log(3*x + 3). Powers of a sum change likewise."""
    coefficient, rest = term.as_coeff_Mul()
    if isinstance(rest, sympy.log):
        return coefficient * sympy.log(sums.get(_up_to_a_factor(rest.args[0])[1], rest.args[0]))
    factors = []
    for factor in sympy.Mul.make_args(term):
        base, power = factor.as_base_exp()
        content, primitive = _up_to_a_factor(base)
        if base.is_Add and primitive in sums:
            ratio = content / _up_to_a_factor(sums[primitive])[0]
            if power.is_Integer or ratio > 0:
                factor = ratio**power * sums[primitive] ** power
        factors.append(factor)
    return sympy.Mul(*factors)


def shortest_form(integrand: Any) -> Any:
    """Return it as it stands, with common factors taken out, or over one denominator."""
    if not integrand.is_Add and not any(factor.is_Add for factor in integrand.args):
        return integrand
    forms = [integrand, sympy.factor_terms(integrand), sympy.factor(integrand)]
    return min(forms, key=lambda form: len(str(form)))


def from_sympy(expression: Any, variable: str) -> Expression:
    """Read SymPy's printing with our grammar, which refuses whatever has no place in an answer."""
    if expression.has(sympy.I, sympy.nan, sympy.zoo):
        raise UnreadableError("it is not real")
    return read_answer(str(expression), Integral(Symbol(variable), variable))[0]


def _multiplied_out(node: Any) -> list[Any]:
    """Multiply out the sums that are factors. A power of a sum, or a function of one, stays whole."""
    if node.is_Add:
        return [term for arg in node.args for term in _multiplied_out(arg)]
    terms = [sympy.S.One]
    for factor in sympy.Mul.make_args(node):
        parts = _multiplied_out(factor) if factor.is_Add else [factor]
        terms = [term * part for term in terms for part in parts]
    return terms


def _plain_logarithms(term: Any, x: Any) -> list[Any]:
    """Up to a constant, 2*log(5 - 5*x) is 2*log(x - 1), and log(x**3*(x + 1)) is 3*log(x) + log(x + 1)."""
    coefficient, rest = term.as_independent(x, as_Add=False)
    if not isinstance(rest, sympy.log):
        return [term]
    inside = rest.args[0].args[0] if isinstance(rest.args[0], sympy.Abs) else rest.args[0]
    parts = []
    for factor in sympy.Mul.make_args(inside):
        base, power = factor.as_base_exp()
        if base.is_polynomial(x) and base.has(x):
            base = base.as_content_primitive()[1]
            base = -base if sympy.LC(base, x).is_negative else base
        parts += _multiplied_out(coefficient * power * sympy.log(base))
    return parts
