"""Formulas whose zeros are the places where an expression changes character.

Between two breaks an expression is analytic, so it is real throughout or nowhere, and an identity that holds
at a random point holds on the whole piece.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ladder.builtin.integration.derivative import differentiate, instantiate
from ladder.builtin.integration.expression import (
    INFINITY,
    ONE,
    RELATIONS,
    SERIES,
    Call,
    Constant,
    Expression,
    Symbol,
    call,
    depends_on,
    free_symbols,
    is_whole,
    number,
    rational_value,
    substitute,
    walk,
)
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.undecided import UndecidedError

STEPS = ("floor", "ceiling", "frac")
JUMPING = (*STEPS, *RELATIONS, *SERIES, "sign", "Heaviside", "Max", "Min")
MOST_TERMS_SEARCHED = 200

_STEEP_POWER = 8
_BREAKING = {"Pow", "hyper", *RELATIONS, *SERIES, *(name for name, f in FUNCTIONS.items() if f.breaks)}
_POLES = {
    **dict.fromkeys(("tan", "sec"), "cos(u)"),
    **dict.fromkeys(("cot", "csc"), "sin(u)"),
    **dict.fromkeys(("coth", "csch"), "u"),
    **dict.fromkeys(("gamma", "factorial", "polygamma"), "sin(pi*u)"),
    "zeta": "u - 1",
}
_PEAKED = ("exp", "cosh", "sech", "sinh", "csch", "tanh", "erf", "erfc", "atan", "sinc")


def breaks(expressions: Iterable[Expression], variable: str) -> Iterator[Expression]:
    """Yield formulas that are zero at the branch points, corners and jumps."""
    for node in varying_calls(expressions, variable):
        if node.name in _BREAKING and not (node.name == "Pow" and is_whole(node.args[1])):
            yield from _breaks_of(node, variable)


def jumps(expression: Expression, variable: str) -> Iterator[Expression]:
    """Yield those breaks of which the derivative may keep no trace."""
    for node in varying_calls([expression], variable):
        if node.name in JUMPING:
            yield from breaks([node], variable)


def poles(expression: Expression, variable: str) -> Iterator[Expression]:
    """Yield formulas that are zero where some part of the expression is infinite."""
    for node in varying_calls([expression], variable):
        if node.name == "Div":
            yield node.args[1]
        elif node.name == "Pow" and (rational_value(node.args[1]) or 0) < 0:
            yield node.args[0]
        elif node.name in _POLES:
            yield instantiate(_POLES[node.name], node.args)


def peaks(expression: Expression, variable: str) -> Iterator[Expression]:
    """Yield formulas that are zero where the expression may have a spike or a steep edge, though smooth."""
    for node in varying_calls([expression], variable):
        inner: tuple[Expression, ...] = ()
        if node.name == "Div" or node.name in _PEAKED:
            inner = node.args[-1:]
        elif node.name == "Pow" and not 0 <= (rational_value(node.args[1]) or -1) < _STEEP_POWER:
            inner = node.args
        for part in inner:
            yield part
            with suppress(UndecidedError):
                yield differentiate(part, variable)


def varying_calls(expressions: Iterable[Expression], variable: str) -> list[Call]:
    """Return each call that depends on the variable, once, children first. Sums are written out."""
    found: list[Call] = []
    seen: dict[int, tuple[Call, bool]] = {}

    def varies(node: Call) -> bool:
        if known := seen.get(id(node)):
            return known[1]
        is_series = node.name in SERIES
        result = is_series and depends_on(node, variable)
        for part in _first_terms(node, variable) if is_series else node.args:
            if varies(part) if isinstance(part, Call) else isinstance(part, Symbol) and part.name == variable:
                result = True
        seen[id(node)] = node, result
        if result:
            found.append(node)
        return result

    for expression in expressions:
        if isinstance(expression, Call):
            varies(expression)
    return found


def _breaks_of(node: Call, variable: str) -> Iterator[Expression]:
    name, args = node.name, node.args
    formulas: list[Expression]
    if name in FUNCTIONS:
        formulas = [instantiate(formula, args) for formula in FUNCTIONS[name].breaks]
    elif name == "Pow":
        power = rational_value(args[1])
        formulas = [args[0]] if power is None or power.denominator != 1 else []
    elif name in RELATIONS:
        formulas = [instantiate("a - u", args)]
    elif name in SERIES:
        formulas = list(_breaks_of_series(node, variable))
    else:
        formulas = [instantiate("u - 1", args), instantiate("u + 1", args)]
    for formula in formulas:
        yield formula
        if isinstance(formula, Symbol):
            continue
        # A sign changes through infinity as well as through zero, and a complex value by crossing a cut.
        yield from poles(formula, variable)
        if any(isinstance(part, Constant) and part.name == "I" for part in walk(formula)):
            yield call("im", formula)


def _breaks_of_series(series: Call, variable: str) -> Iterator[Expression]:
    """Where the series gains its first term, where a base changes sign, and where convergence may end."""
    term, index, first, last = series.args
    if last != INFINITY:
        yield instantiate("u - a", (first, last))
    for part in walk(term):
        if not isinstance(part, Call) or part.name not in ("Pow", "exp"):
            continue
        base = part.args[0]
        if part.name == "Pow" and free_symbols(base) == {variable}:
            yield base
        if last == INFINITY and free_symbols(index) <= free_symbols(part.args[-1]):
            once = substitute(part, dict.fromkeys(free_symbols(index), ONE))
            if free_symbols(once) == {variable}:
                yield instantiate("Abs(u) - 1", (base if free_symbols(base) == {variable} else once,))


def _first_terms(series: Call, variable: str) -> list[Expression]:
    term, index, first, last = series.args
    if not isinstance(index, Symbol) or index.name == variable or not _can_break(term, variable):
        return [first, last]
    start, end = rational_value(first), rational_value(last)
    if start is None or (end is None and last != INFINITY):
        raise UndecidedError("the corners of a sum or product cannot be found, since its limits vary")
    count = MOST_TERMS_SEARCHED if end is None else int(end - start) + 1
    if count > MOST_TERMS_SEARCHED:
        raise UndecidedError(f"a sum or product has corners in more than {MOST_TERMS_SEARCHED} terms")
    return [substitute(term, {index.name: number(start + offset)}) for offset in range(count)]


def _can_break(term: Expression, variable: str) -> bool:
    """Whether the term can break anywhere but at the zero of a base, as x**k may."""
    return any(
        isinstance(node, Call)
        and depends_on(node, variable)
        and (
            node.name in RELATIONS
            or (node.name in FUNCTIONS and bool(FUNCTIONS[node.name].breaks))
            or (node.name == "Pow" and (rational_value(node.args[1]) or 1).denominator != 1)
        )
        for node in walk(term)
    )
