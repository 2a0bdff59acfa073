"""Arithmetic on whole numbers, as a tree with an exact value."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}


@dataclass(frozen=True)
class Operation:
    operator: str
    left: "Expression"
    right: "Expression"


Expression = int | Operation


def value(expression: Expression) -> Fraction:
    """Raise `ZeroDivisionError` if it has none."""
    if isinstance(expression, int):
        return Fraction(expression)
    return OPERATORS[expression.operator](value(expression.left), value(expression.right))


def parts(expression: Expression) -> Iterator[Expression]:
    """Yield the whole, and then every part of it from left to right."""
    yield expression
    if isinstance(expression, Operation):
        yield from parts(expression.left)
        yield from parts(expression.right)


def numbers_in(expression: Expression) -> list[int]:
    return [part for part in parts(expression) if isinstance(part, int)]


def join(operator: str, one: Expression, other: Expression) -> Operation | None:
    """Take a step as a player does, with the larger operand first. It must give a positive whole number."""
    step = Operation(operator, *sorted((one, other), key=value, reverse=True))
    result = value(step)
    return step if result > 0 and result.denominator == 1 else None
