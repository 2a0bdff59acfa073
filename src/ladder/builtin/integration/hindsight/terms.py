"""The terms of an answer without their coefficients, and what they become with other constants."""

from collections.abc import Iterator
from fractions import Fraction

from ladder.builtin.integration.expression import (
    ARITHMETIC,
    Call,
    Expression,
    Number,
    Symbol,
    call,
    depends_on,
    number,
    rational_value,
    substitute,
    walk,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.rules import DIGITS, anywhere, negated, with_argument

MOST_NODES = 48
LARGEST_NUMBER = 999
LARGEST_EXPONENT = 12


def is_small(answer: Expression) -> bool:
    """Whether it is a short formula in small whole numbers, on which algebra takes no time."""
    nodes = list(walk(answer))
    return len(nodes) <= MOST_NODES and all(map(_is_plain, nodes))


def _is_plain(node: Expression) -> bool:
    if isinstance(node, Number):
        return node.text.isdigit() and int(node.text) <= LARGEST_NUMBER
    if not isinstance(node, Call):
        return True
    if node.name == "Pow" and not any(isinstance(part, Symbol) for part in walk(node.args[1])):
        power = rational_value(node.args[1])
        return power is not None and -LARGEST_EXPONENT <= power <= LARGEST_EXPONENT
    return node.name in ARITHMETIC or node.name in FUNCTIONS


def bare_terms(answer: Expression, variable: str) -> Iterator[Expression]:
    """Yield each term that holds the variable, without its sign and its rational factor."""
    match answer:
        case _ if not depends_on(answer, variable):
            return
        case Call("Add" | "Neg", parts):
            for part in parts:
                yield from bare_terms(part, variable)
        case _:
            yield _without_factor(answer)


def _without_factor(node: Expression) -> Expression:
    match node:
        case Call("Neg", (inner,)):
            return _without_factor(inner)
        case Call("Mul", factors):
            kept = tuple(_without_factor(f) for f in factors if rational_value(f) is None)
            return Call("Mul", kept) if len(kept) > 1 else kept[0] if kept else number(1)
        case Call("Div", (top, bottom)):
            top, bottom = _without_factor(top), _without_factor(bottom)
            return top if rational_value(bottom) is not None else call("Div", top, bottom)
    return node if rational_value(node) is None else number(1)


def innermost(answer: Expression, variable: str) -> list[Expression]:
    """Return its powers and functions of the bare variable, such as x**2 and sin(x)."""
    calls = [node for node in walk(answer) if isinstance(node, Call) and node.args[:1] == (Symbol(variable),)]
    return [node for node in calls if node.name == "Pow" or node.name in FUNCTIONS]


def with_other_constants(node: Expression, variable: str) -> list[Expression]:
    """Return what one other number makes of it: a written number, a sign, or an unwritten 1.

    The unwritten ones are the variable's factor and a factor's exponent. No function is added or changed.
    """
    x = Symbol(variable)
    scaled = [substitute(node, {variable: call("Mul", number(k), x)}) for k in DIGITS[1:]]
    scaled += [substitute(node, {variable: call("Div", x, number(k))}) for k in (2, 3, 4)]
    scaled.append(substitute(node, {variable: call("Neg", x)}))
    return [*anywhere(_other_number, node), *with_other_powers(node), *scaled]


def _other_number(node: Call) -> Iterator[Expression]:
    for at, arg in enumerate(node.args):
        if isinstance(arg, Number):
            others = (number(digit) for digit in DIGITS if digit != arg.value)
            yield from (with_argument(node, at, other) for other in others)
        if node.name == "Add":
            yield with_argument(node, at, negated(arg))


def with_other_powers(node: Expression) -> Iterator[Expression]:
    """Change the exponent of one factor by a whole number."""
    if isinstance(node, Call) and node.name in ("Mul", "Div", "Neg"):
        for at, factor in enumerate(node.args):
            yield from (with_argument(node, at, other) for other in with_other_powers(factor))
    elif rational_value(node) is None and not (isinstance(node, Call) and node.name in ("exp", "Add")):
        power: int | Fraction | None
        base, power = node, 1
        if isinstance(node, Call) and node.name == "Pow":
            base, power = node.args[0], rational_value(node.args[1])
        elif isinstance(node, Call) and node.name == "sqrt":
            base, power = node.args[0], Fraction(1, 2)
        if power is not None:
            yield from (call("Pow", base, number(power + by)) for by in (-2, -1, 1, 2) if power + by)
