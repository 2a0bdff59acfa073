"""Rules that make an integral of the same difficulty, or a harder one, without a model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ladder.builtin.integration.expression import (
    ONE,
    TWO,
    Call,
    Expression,
    Integral,
    Symbol,
    call,
    free_symbols,
    number,
    walk,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import show
from ladder.builtin.integration.repeats import repeats
from ladder.builtin.integration.rules import DIGITS, Rule, anywhere, negated, whole_number, with_argument
from ladder.domain import Effect, Rewrite

Change = Callable[[Expression, Symbol], Iterator[Expression]]

_PARTNERS = (("sin", "cos"), ("tan", "cot"), ("sec", "csc"), ("sinh", "cosh"), ("asin", "acos"))
CO_FUNCTIONS = dict(_PARTNERS) | {second: first for first, second in _PARTNERS}


def neighbours(integral: Integral) -> list[Rewrite]:
    """Return each distinct problem that one rule makes of this one."""
    found: dict[str, Rewrite] = {}
    for name, (effect, change) in RULES.items():
        for integrand in change(integral.integrand, Symbol(integral.variable)):
            if repeats(integrand) <= repeats(integral.integrand):
                problem = show(replace(integral, integrand=integrand))
                found.setdefault(problem, Rewrite(name, problem, effect))
    found.pop(show(integral), None)
    return list(found.values())


def _at_any_node(rule: Rule, integrand: Expression, _: Symbol) -> Iterator[Expression]:
    return anywhere(rule, integrand)


def change_a_constant(node: Call) -> Iterator[Expression]:
    """A factor or a divisor that becomes 1 is left out."""
    if node.name in ("Add", "Mul", "Div", "Neg") or (node.name == "Pow" and free_symbols(node.args[1])):
        for at, arg in enumerate(node.args):
            if whole_number(arg):
                yield from (_with_number(node, at, digit) for digit in DIGITS if digit != whole_number(arg))


def _with_number(node: Call, at: int, value: int) -> Expression:
    if value == 1 and node.name == "Mul":
        return with_argument(node, at)
    if value == 1 and node.name == "Div" and at == 1:
        return node.args[0]
    return with_argument(node, at, number(value))


def change_a_sign(node: Call) -> Iterator[Expression]:
    if node.name == "Add":
        for at, arg in list(enumerate(node.args))[1:]:
            yield with_argument(node, at, negated(arg))
    elif node.name == "exp":
        yield call("exp", negated(node.args[0]))


def _swap_a_function(node: Call) -> Iterator[Expression]:
    if node.name in CO_FUNCTIONS:
        yield Call(CO_FUNCTIONS[node.name], node.args)


def _swap_functions(integrand: Expression, _: Symbol) -> Iterator[Expression]:
    """Swap them all, which keeps a derivative beside its function, and each alone."""
    yield _rebuilt(integrand, lambda node: Call(CO_FUNCTIONS.get(node.name, node.name), node.args))
    yield from anywhere(_swap_a_function, integrand)


def _scale_arguments(integrand: Expression, x: Symbol) -> Iterator[Expression]:
    """Make every f(x) an f(k*x)."""

    def scaled(argument: Expression, node: Call) -> Expression:
        return call(node.name, argument) if node.args == (x,) and node.name not in ("Neg", "sqrt") else node

    for argument in (*(call("Mul", number(k), x) for k in DIGITS[1:5]), call("Div", x, TWO)):
        yield _rebuilt(integrand, partial(scaled, argument))


def _shift_the_variable(integrand: Expression, x: Symbol) -> Iterator[Expression]:
    """Only where the variable stands once, so that the problem stays short."""

    def shift(node: Call) -> Iterator[Expression]:
        if x in node.args and (node.name in FUNCTIONS or node.name in ("Pow", "Div")):
            for by in (ONE, call("Neg", ONE), TWO):
                yield with_argument(node, node.args.index(x), call("Add", x, by))

    if sum(node == x for node in walk(integrand)) == 1:
        yield from anywhere(shift, integrand)


def _raise_an_exponent(node: Call) -> Iterator[Expression]:
    if node.name == "Pow" and (power := whole_number(node.args[1])):
        yield from (with_argument(node, 1, number(power + by)) for by in (1, 2))
    elif node.name in ("Mul", "Div"):
        for at, factor in enumerate(node.args):
            if _takes_a_power(factor):
                yield from (with_argument(node, at, call("Pow", factor, number(n))) for n in (2, 3))


def _raise_exponents(integrand: Expression, _: Symbol) -> Iterator[Expression]:
    if _takes_a_power(integrand):
        yield from (call("Pow", integrand, number(power)) for power in (2, 3))
    yield from anywhere(_raise_an_exponent, integrand)


def _takes_a_power(node: Expression) -> bool:
    if isinstance(node, Call):
        return (node.name in FUNCTIONS or node.name == "Add") and node.name not in ("exp", "sqrt")
    return isinstance(node, Symbol)


def _multiply_by_the_variable(integrand: Expression, x: Symbol) -> Iterator[Expression]:
    if isinstance(integrand, Call) and integrand.name == "Div" and integrand.args[0] == ONE:
        yield call("Div", x, integrand.args[1])
    elif isinstance(integrand, Call) and integrand.name in FUNCTIONS:
        yield call("Mul", x, integrand)


def _rebuilt(node: Expression, change: Callable[[Call], Expression]) -> Expression:
    if not isinstance(node, Call):
        return node
    return change(Call(node.name, tuple(_rebuilt(arg, change) for arg in node.args)))


RULES: dict[str, tuple[Effect, Change]] = {
    "change a constant": ("equivalent", partial(_at_any_node, change_a_constant)),
    "change a sign": ("equivalent", partial(_at_any_node, change_a_sign)),
    "swap co-functions": ("equivalent", _swap_functions),
    "scale the arguments": ("equivalent", _scale_arguments),
    "shift the variable": ("equivalent", _shift_the_variable),
    "raise an exponent": ("harder", _raise_exponents),
    "multiply by the variable": ("harder", _multiply_by_the_variable),
}
