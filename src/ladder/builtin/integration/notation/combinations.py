"""Make one integral of a problem that adds integrals, or multiplies one by a constant."""

from dataclasses import replace

from ladder.builtin.integration.expression import (
    INFINITY,
    ONE,
    ZERO,
    Call,
    Expression,
    Integral,
    Symbol,
    call,
    holds,
    number,
    rational_value,
    substitute,
    walk,
)
from ladder.errors import UnreadableError


def combined(node: Expression) -> Integral:
    """Return the integral that has the node's value. The node's letters have their meanings already."""
    match node:
        case Call("Integral", (integrand, Symbol(variable))):
            return Integral(integrand, variable)
        case Call("Integral", (integrand, Symbol(variable), lower, upper)):
            return Integral(integrand, variable, (lower, upper))
        case Call("Add", terms):
            return _added(terms)
        case Call("Neg" | "Mul" | "Div" as name, parts):
            at, *others = (at for at, part in enumerate(parts) if holds(part, "Integral"))
            if not others and (name, at) != ("Div", 1):
                inner = combined(parts[at])
                return replace(inner, integrand=call(name, *parts[:at], inner.integrand, *parts[at + 1 :]))
    raise UnreadableError("integrals can only be added, and multiplied by constants")


def _added(terms: tuple[Expression, ...]) -> Integral:
    first = combined(next(term for term in terms if holds(term, "Integral")))
    unit = ZERO, ONE
    parts = [
        combined(term) if holds(term, "Integral") else Integral(term, first.variable, unit) for term in terms
    ]
    return replace(first, integrand=Call("Add", tuple(_moved(part, first) for part in parts)))


def _moved(integral: Integral, onto: Integral) -> Expression:
    """The integrand that gives the same value with another integral's variable and bounds."""
    variable: Expression = Symbol(onto.variable)
    if integral.variable != onto.variable and (not onto.bounds or variable in walk(integral.integrand)):
        raise UnreadableError("it adds integrals in different variables")
    if integral.bounds == onto.bounds:
        return substitute(integral.integrand, {integral.variable: variable})
    if not integral.bounds or not onto.bounds:
        raise UnreadableError("it adds a number or a definite integral to an indefinite one")
    if any(INFINITY in walk(bound) for bound in (*integral.bounds, *onto.bounds)):
        raise UnreadableError("it adds integrals whose bounds differ and are not finite")
    (a, b), (c, d) = integral.bounds, onto.bounds
    stretch = _folded(call("Div", _minus(b, a), _minus(d, c)))
    shift = _folded(_minus(a, call("Mul", stretch, c)))
    place = variable if stretch == ONE else call("Mul", stretch, variable)
    moved = substitute(
        integral.integrand, {integral.variable: place if shift == ZERO else call("Add", place, shift)}
    )
    return moved if stretch == ONE else call("Mul", stretch, moved)


def _minus(left: Expression, right: Expression) -> Expression:
    return left if right == ZERO else call("Add", left, call("Neg", right))


def _folded(constant: Expression) -> Expression:
    value = rational_value(constant)
    return constant if value is None else number(value)
