"""Differentiate a tree. The result shares the original's nodes, so evaluating both costs little more."""

from functools import cache
from itertools import repeat
from operator import is_

from ladder.builtin.integration.expression import (
    ONE,
    ZERO,
    Call,
    Expression,
    Symbol,
    call,
    number,
    rational_value,
    substitute,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import parse
from ladder.builtin.integration.undecided import UndecidedError

_MOST_FACTORS = 8
_FORMS = ("Piecewise", "Sum", "Product", "Derivative", "hyper")

_formula = cache(parse)

# The functions whose derivative is not a multiple of the last argument's. `A` and `U` are a' and u'.
_WHOLE_RULES = {
    "Abs": "(re(u)*re(U) + im(u)*im(U))/Abs(u)",
    "re": "re(U)",
    "im": "im(U)",
    "atan2": "(u*A - a*U)/(a**2 + u**2)",
    "Max": "Piecewise((A, a > u), (U, True))",
    "Min": "Piecewise((A, a < u), (U, True))",
}
_ELLIPTIC_RULES = {"elliptic_f": "A/sqrt(1 - u*sin(a)**2)", "elliptic_e": "A*sqrt(1 - u*sin(a)**2)"}


def instantiate(formula: str, args: tuple[Expression, ...], **others: Expression) -> Expression:
    """Fill in a formula of `functions.FUNCTIONS` with a call's arguments."""
    return substitute(_formula(formula), {"a": args[0], "u": args[-1], **others})


def differentiate(node: Expression, variable: str) -> Expression:
    """Return the derivative, which is the object `ZERO` for a constant."""
    if not isinstance(node, Call):
        return ONE if isinstance(node, Symbol) and node.name == variable else ZERO
    name, args = node.name, node.args
    if name in _FORMS:
        return _of_form(node, variable)
    if name == "log" and isinstance(args[0], Call) and args[0].name == "Abs":
        # The commonest use of Abs leaves no break behind, so none has to be searched for.
        inner = differentiate(call("log", *args[0].args), variable)
        return inner if inner is ZERO else call("re", inner)
    if name == "Mul" and len(args) > _MOST_FACTORS:
        # Taken in halves, a product of n factors costs n log n, not n squared.
        half = len(args) // 2
        return differentiate(call(name, Call(name, args[:half]), Call(name, args[half:])), variable)
    slopes = list(map(differentiate, args, repeat(variable)))
    if all(map(is_, slopes, repeat(ZERO))):
        return ZERO
    if name == "Add":
        return _add(slopes)
    if name == "Mul":
        return _add([_multiply(*args[:at], slope, *args[at + 1 :]) for at, slope in enumerate(slopes)])
    if name == "Neg":
        return call("Neg", slopes[0])
    if name == "Div":
        change = ZERO if slopes[1] is ZERO else call("Neg", _multiply(node, slopes[1]))
        return call("Div", _add([slopes[0], change]), args[1])
    if name == "Pow":
        return _of_power(node, *slopes)
    return _of_function(node, slopes)


def _of_power(node: Call, base_slope: Expression, power_slope: Expression) -> Expression:
    base, power = node.args
    if (exponent := rational_value(power)) is not None:
        return _multiply(
            power, base if exponent == 2 else call("Pow", base, number(exponent - 1)), base_slope
        )
    through_base = _multiply(power, call("Pow", base, call("Add", power, call("Neg", ONE))), base_slope)
    through_power = _multiply(node, call("log", base), power_slope)
    return _add([through_base, through_power])


def _of_function(node: Call, slopes: list[Expression]) -> Expression:
    name, args = node.name, node.args
    rule = _WHOLE_RULES.get(name) or (_ELLIPTIC_RULES.get(name) if slopes[-1] is ZERO else None)
    if rule:
        return instantiate(rule, args, A=slopes[0], U=slopes[-1])
    formula = FUNCTIONS[name].derivative
    if formula is None or any(slope is not ZERO for slope in slopes[:-1]):
        raise UndecidedError(f"{name} cannot be differentiated in that argument")
    if formula == "0":
        return ZERO
    return _multiply(node if name == "exp" else instantiate(formula, args), slopes[-1])


def _of_form(node: Call, variable: str) -> Expression:
    match node.name, node.args:
        case "Piecewise", parts:
            pieces = list(parts)
            pieces[::2] = [differentiate(value, variable) for value in parts[::2]]
            return Call("Piecewise", tuple(pieces))
        case "Derivative", (inner, Symbol(by)):
            return differentiate(differentiate(inner, by), variable)
        case "hyper", (Call(_, top), Call(_, bottom), u):
            if any(differentiate(parameter, variable) is not ZERO for parameter in top + bottom):
                raise UndecidedError("hyper cannot be differentiated in that argument")
            raised = (Call("Tuple", tuple(call("Add", p, ONE) for p in row)) for row in (top, bottom))
            factor = call("Div", _multiply(*top), _multiply(*bottom))
            return _multiply(factor, call("hyper", *raised, u), differentiate(u, variable))
    term, index, first, last = node.args
    if differentiate(first, variable) is not ZERO or differentiate(last, variable) is not ZERO:
        # A limit may step, as floor(x) does. One that slides is whole at isolated points only.
        raise UndecidedError("a sum's or product's limit is not whole")
    slope = ZERO if index == Symbol(variable) else differentiate(term, variable)
    if slope is ZERO:
        return ZERO
    if node.name == "Sum":
        return call("Sum", slope, index, first, last)
    return _multiply(node, call("Sum", call("Div", slope, term), index, first, last))


def _add(terms: list[Expression]) -> Expression:
    kept = [term for term in terms if term is not ZERO]
    return Call("Add", tuple(kept)) if len(kept) > 1 else kept[0] if kept else ZERO


def _multiply(*factors: Expression) -> Expression:
    kept = []
    for factor in factors:
        if factor is ZERO:
            return ZERO
        if factor is not ONE:
            kept.append(factor)
    return Call("Mul", tuple(kept)) if len(kept) > 1 else kept[0] if kept else ONE
