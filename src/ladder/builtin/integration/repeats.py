"""Finds what a person would collect before posing a problem, as in `x**2 - 3*x**2` and `x/sqrt(x)`."""

from functools import lru_cache

from ladder.builtin.integration.expression import Call, Expression, free_symbols


@lru_cache(maxsize=1 << 14)
def repeats(node: Expression) -> int:
    """Count the terms of sums, and the factors of products, that are like one before them."""
    if not isinstance(node, Call):
        return 0
    if node.name in ("Mul", "Div"):
        parts = _factors(node)
        kinds: set[object] = {_base(factor) for factor in parts}
    elif node.name == "Add":
        parts = node.args
        kinds = {_without_coefficient(term) for term in parts}
    else:
        return sum(map(repeats, node.args))
    return len(parts) - len(kinds) + sum(map(repeats, parts))


def _factors(node: Expression) -> tuple[Expression, ...]:
    """Return the factors that vary, above and below the line."""
    if isinstance(node, Call) and node.name in ("Neg", "Mul", "Div"):
        return tuple(factor for part in node.args for factor in _factors(part))
    return (node,) if free_symbols(node) else ()


def _base(factor: Expression) -> Expression:
    return factor.args[0] if isinstance(factor, Call) and factor.name in ("Pow", "sqrt") else factor


def _without_coefficient(term: Expression) -> tuple[Expression, ...]:
    if isinstance(term, Call) and term.name in ("Neg", "Mul"):
        return tuple(factor for part in term.args for factor in _without_coefficient(part))
    return (term,) if free_symbols(term) else ()
