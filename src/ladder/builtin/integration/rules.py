"""Rules that make an integral easier without a model. Each changes one node of the integrand."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ladder.builtin.integration.expression import (
    ARITHMETIC,
    ONE,
    Call,
    Expression,
    Integral,
    Number,
    call,
    free_symbols,
    number,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import show
from ladder.builtin.integration.repeats import repeats
from ladder.domain import Rewrite

Rule = Callable[[Call], Iterator[Expression]]

DIGITS = range(1, 10)


def rewrite(integral: Integral) -> list[Rewrite]:
    """Return each distinct problem that one rule makes at one place. No part loses the variable."""
    rewrites: dict[str, Rewrite] = {}
    for name, rule in RULES.items():
        for integrand in anywhere(rule, integral.integrand):
            if repeats(integrand) <= repeats(integral.integrand):
                problem = show(replace(integral, integrand=integrand))
                rewrites.setdefault(problem, Rewrite(name, problem))
    return list(rewrites.values())


def anywhere(rule: Rule, node: Expression) -> Iterator[Expression]:
    """Yield the tree with each change that the rule offers at each node."""
    # The arguments of a sum over an index, or of a piecewise form, are not all values.
    if isinstance(node, Call) and (node.name in ARITHMETIC or node.name in FUNCTIONS):
        yield from filter(free_symbols, rule(node))
        for at, arg in enumerate(node.args):
            yield from (with_argument(node, at, changed) for changed in anywhere(rule, arg))


def negated(node: Expression) -> Expression:
    if isinstance(node, Call) and node.name == "Neg":
        return node.args[0]
    if isinstance(node, Call) and node.name in ("Mul", "Div"):
        return with_argument(node, 0, negated(node.args[0]))
    return call("Neg", node)


def with_argument(node: Call, at: int, *new: Expression) -> Expression:
    """Put `new` in the place of one argument. A sum or product that is left with one argument becomes it."""
    args = (*node.args[:at], *new, *node.args[at + 1 :])
    return args[0] if len(args) == 1 and node.name in ("Add", "Mul") else Call(node.name, args)


def _drop_a_term(node: Call) -> Iterator[Expression]:
    if node.name == "Add":
        yield from (with_argument(node, at) for at in range(len(node.args)))


def _drop_a_factor(node: Call) -> Iterator[Expression]:
    if node.name == "Mul":
        yield from (with_argument(node, at) for at in range(len(node.args)))
    elif node.name == "Div":
        top, bottom = node.args
        yield top
        if top != ONE:
            yield call("Div", ONE, bottom)


def _shrink_a_constant(node: Call) -> Iterator[Expression]:
    if node.name in ("Add", "Mul", "Div"):
        for at, arg in enumerate(node.args):
            if (whole := whole_number(arg)) > 2:
                yield with_argument(node, at, number((whole + 1) // 2))


def _lower_an_exponent(node: Call) -> Iterator[Expression]:
    if node.name == "Pow" and (whole := whole_number(node.args[1])) > 1:
        yield node.args[0] if whole == 2 else with_argument(node, 1, number(whole - 1))


def _peel_a_composition(node: Call) -> Iterator[Expression]:
    if node.name in FUNCTIONS:
        yield node.args[-1]
    elif node.name == "Pow":
        yield from node.args


def whole_number(node: Expression) -> int:
    return int(node.text) if isinstance(node, Number) and node.text.isdigit() else 0


RULES: dict[str, Rule] = {
    "drop a term": _drop_a_term,
    "drop a factor": _drop_a_factor,
    "shrink a constant": _shrink_a_constant,
    "lower an exponent": _lower_an_exponent,
    "peel a composition": _peel_a_composition,
}
