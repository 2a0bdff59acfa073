"""Read a whole problem or answer: check its shape, and give its letters their meanings."""

from collections.abc import Mapping
from itertools import repeat

from ladder.errors import UnreadableError
from ladder.integration.expression import (
    INFINITY,
    ONE,
    SERIES,
    Call,
    Constant,
    E,
    Expression,
    Integral,
    Number,
    Symbol,
    call,
    free_symbols,
)
from ladder.integration.notation.parser import MOST_DEPTH, Parser, is_condition, too_deep
from ladder.integration.notation.wrapping import bare_answer, bare_problem

CONSTANT_OF_INTEGRATION = "C"

_NAMED_LETTERS = {"e": E, "E": E, "i": Constant("I"), "I": Constant("I")}


def read_problem(text: str) -> Integral:
    """Read an integral or a bare integrand in one variable, or raise `UnreadableError` with the cause."""
    parser = Parser(bare_problem(text))
    node = parser.relation()
    parser.expect("end")
    _check_shape(node.args if isinstance(node, Call) and node.name == "Integral" else (node,))
    bounds: list[Expression] = []
    match node, parser.differentials:
        case Call("Integral", (integrand, Symbol(variable), *bounds)), []:
            pass
        case Call("Integral", (integrand,)), []:
            variable = _implied_variable(integrand)
        case integrand, []:
            variable = _implied_variable(integrand)
        case integrand, [variable] if not isinstance(node, Call) or node.name != "Integral":
            pass
        case _:
            raise UnreadableError("it has more than one differential")
    named = _NAMED_LETTERS | ({"e": call("exp", ONE)} if variable == "E" else {})
    integrand = _resolved(integrand, named | {variable: Symbol(variable)})
    if not bounds:
        return Integral(integrand, variable)
    lower, upper = (_resolved(bound, _NAMED_LETTERS) for bound in bounds)
    return Integral(integrand, variable, (lower, upper))


def read_answer(text: str, integral: Integral) -> tuple[Expression, ...]:
    """Return the forms in which an answer is given. `a = b` has two, and is right only if both are.

    The constant of integration, however it was written, is the symbol `C`, unless that is the variable.
    """
    parser = Parser(bare_answer(text))
    parser.accept("≈") or parser.accept("=")
    forms = [parser.relation()]
    while parser.accept("="):
        forms.append(parser.relation())
    if parser.accept("≈"):
        forms.append(parser.relation())
    parser.expect("end")
    if parser.differentials:
        raise UnreadableError("it holds a differential")
    if len(forms) > 1 and isinstance(forms[0], Call) and forms[0].name == "Integral":
        del forms[0]
    _check_shape(tuple(forms), is_answer=True)
    letters: dict[str, Expression] = dict(_NAMED_LETTERS)
    if integral.bounds is None:
        constant = ONE if integral.variable == CONSTANT_OF_INTEGRATION else Symbol(CONSTANT_OF_INTEGRATION)
        letters |= {"C": constant, "c": constant, integral.variable: Symbol(integral.variable)}
    return tuple(_resolved(form, letters) for form in forms)


def _implied_variable(integrand: Expression) -> str:
    letters = free_symbols(integrand)
    candidates = letters - _NAMED_LETTERS.keys() or letters & {"i"} or {"x"}
    if len(candidates) > 1:
        raise UnreadableError(f"a problem has one variable, and this has {' and '.join(sorted(candidates))}")
    return candidates.pop()


def _check_shape(values: tuple[Expression, ...], depth: int = 0, *, is_answer: bool = False) -> None:
    """Refuse whatever the grammar lets through that is not a number: lists, conditions, inner integrals."""
    if depth > MOST_DEPTH:
        raise too_deep()
    for node in values:
        if isinstance(node, (Number, Symbol)):
            continue
        if is_condition(node):
            raise UnreadableError("a condition stands where a value should be")
        if isinstance(node, Constant):
            if is_answer and node == INFINITY:
                raise UnreadableError("it is not finite")
            continue
        inner = node.args
        if node.name == "Tuple":
            raise UnreadableError("a list stands where one value should be" if inner else "it is empty")
        if node.name == "Integral" or (is_answer and node.name == "Derivative"):
            raise UnreadableError(f"it holds an unevaluated {node.name.lower()}")
        if node.name == "Piecewise":
            inner = (*inner[::2], *(side for test in inner[1::2] for side in _compared(test, depth)))
        elif node.name == "hyper":
            inner = (*(item for row in inner[:2] if isinstance(row, Call) for item in row.args), inner[2])
        elif node.name in SERIES and inner[3] == INFINITY:
            inner = inner[:3]
        _check_shape(inner, depth + 1, is_answer=is_answer)


def _compared(condition: Expression, depth: int) -> tuple[Expression, ...]:
    if depth > MOST_DEPTH:
        raise too_deep()
    if not is_condition(condition):
        raise UnreadableError("a value stands where a condition should be")
    if not isinstance(condition, Call):
        return ()
    if condition.name in ("And", "Or"):
        return tuple(side for part in condition.args for side in _compared(part, depth + 1))
    return tuple(side for side in condition.args if side not in (INFINITY, call("Neg", INFINITY)))


def _resolved(node: Expression, letters: Mapping[str, Expression]) -> Expression:
    """Replace each letter by its meaning, and write powers of e as `exp`."""
    if isinstance(node, Symbol):
        if node.name not in letters:
            raise UnreadableError(f"it has the stray symbol {node.name}")
        return letters[node.name]
    if not isinstance(node, Call):
        return node
    if node.name in SERIES:
        term, index, *limits = node.args
        inner = {**letters, **dict.fromkeys(free_symbols(index), index)}
        return call(node.name, _resolved(term, inner), index, *(_resolved(end, letters) for end in limits))
    args = tuple(map(_resolved, node.args, repeat(letters)))
    if node.name == "Derivative" and not isinstance(args[1], Symbol):
        raise UnreadableError("a derivative is taken by something other than the variable")
    return call("exp", args[1]) if node.name == "Pow" and args[0] is E else Call(node.name, args)
