"""Whether a variant has stayed close to its parent."""

from ladder.builtin.integration.expression import (
    SERIES,
    Call,
    Expression,
    Integral,
    free_symbols,
    rational_value,
    walk,
)
from ladder.builtin.integration.functions import FUNCTIONS


def is_related(variant: Integral, parent: Integral) -> bool:
    """Whether the variant's integrand is no larger than the parent's, and has no function that it lacks."""
    child, elder = variant.integrand, parent.integrand
    return size(child) <= size(elder) and _functions(child) <= _functions(elder)


def size(node: Expression) -> int:
    """Count numbers, symbols, operators and functions. A sign is free, and a fraction is one number."""
    if not isinstance(node, Call) or rational_value(node) is not None:
        return 1
    if node.name == "Pow" and 2 * (rational_value(node.args[1]) or 0) == 1:
        return 1 + size(node.args[0])  # As `sqrt` does.
    own = {"Neg": 0, "Add": len(node.args) - 1, "Mul": len(node.args) - 1}.get(node.name, 1)
    return own + sum(map(size, node.args))


def _functions(expression: Expression) -> set[str]:
    """Name the functions of the variable. Every root counts as `sqrt`, and every exponential as `exp`."""
    names = set()
    for node in walk(expression):
        if not isinstance(node, Call):
            continue
        if node.name == "Pow":
            base, power = node.args
            exponent = rational_value(power)
            if free_symbols(power):
                names.add("exp")
            elif (exponent is None or exponent.denominator > 1) and free_symbols(base):
                names.add("sqrt")
        elif (node.name in FUNCTIONS or node.name in (*SERIES, "Piecewise", "hyper")) and free_symbols(node):
            names.add(node.name)
    return names
