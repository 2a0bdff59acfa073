"""Tell the series that people write from those that can compute an integral, or hide a part of themselves.

A plain term is a product of rational functions of the index, and of powers, factorials, logarithms and waves
of a linear one. Its first terms show how the rest behave, and the series may be differentiated term by term.
A quadrature rule is not plain, since it puts its nodes into the integrand.
"""

from math import inf

from ladder.builtin.integration.expression import (
    Call,
    Expression,
    Symbol,
    depends_on,
    free_symbols,
    rational_value,
)

_OF_A_LINEAR_ARGUMENT = {
    *("exp", "log", "sqrt", "sin", "cos"),
    *("gamma", "factorial", "factorial2", "binomial", "polygamma", "zeta"),
}


def has_plain_terms(series: Call) -> bool:
    (index,) = free_symbols(series.args[1])
    return _is_plain(series.args[0], index, may_add=True)


def _is_plain(node: Expression, index: str, *, may_add: bool = False) -> bool:
    if not isinstance(node, Call) or _degree(node, index) < inf:
        return True
    match node.name, node.args:
        case "Add", terms:
            return may_add and all(_is_plain(term, index, may_add=True) for term in terms)
        case "Mul" | "Neg", factors:
            return all(_is_plain(factor, index, may_add=may_add) for factor in factors)
        case "Div", (top, bottom):
            return _is_plain(top, index, may_add=may_add) and _is_plain(bottom, index)
        case "Pow", (base, power) if not depends_on(power, index):
            return _is_plain(base, index)
        case "Pow", _:
            pass
        case name, _ if name not in _OF_A_LINEAR_ARGUMENT:
            return False
    return all(_degree(arg, index) <= 1 for arg in node.args)


def _degree(node: Expression, index: str) -> float:
    """0 for a constant, 1 if linear in the index, more for another rational function, and else `inf`."""
    if not depends_on(node, index):
        return 0
    if isinstance(node, Symbol):
        return 1
    match node:
        case Call("Add" | "Neg", terms):
            return max(_degree(term, index) for term in terms)
        case Call("Mul", factors):
            return sum(_degree(factor, index) for factor in factors)
        case Call("Div", (top, bottom)):
            return _degree(top, index) + 2 * _degree(bottom, index)
        case Call("Pow", (base, power)) if (whole := rational_value(power)) and whole.denominator == 1:
            return _degree(base, index) * (1 if whole == 1 else 2)
    return inf
