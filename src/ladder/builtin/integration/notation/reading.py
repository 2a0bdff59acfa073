"""Read a whole problem or answer: check its shape, and give its letters their meanings."""

import re
from collections.abc import Mapping
from itertools import repeat
from typing import NamedTuple

from ladder.builtin.integration.expression import (
    ARITHMETIC,
    INFINITY,
    ONE,
    SERIES,
    ZERO,
    Call,
    Constant,
    E,
    Expression,
    Integral,
    Number,
    Symbol,
    call,
    free_symbols,
    holds,
    substitute,
    walk,
)
from ladder.builtin.integration.notation.combinations import combined
from ladder.builtin.integration.notation.handbook import BRACES, SQUARE_BRACKETS
from ladder.builtin.integration.notation.operators import MOST_DEPTH, is_condition, too_deep
from ladder.builtin.integration.notation.parser import Parser
from ladder.builtin.integration.notation.wrapping import bare_answer, bare_problem
from ladder.errors import UnreadableError

CONSTANT_OF_INTEGRATION = "C"

# 9e-24 is the integral of x**4*exp(x) from 0 to 1. As a power of ten it has too few digits to be an answer.
_MULTIPLE_OF_E = re.compile(r"(?<![\w.])(?:[2-9]|[1-9][0-9]{1,2})e(?=[-+][1-9][0-9]{1,2}(?![0-9*]))")
_NAMED_LETTERS: dict[str, Expression] = {
    **{"e": E, "E": E, "i": Constant("I"), "I": Constant("I")},
    "G": Constant("Catalan"),
}
_VARIABLES = {*"stuvwxyzX", "theta", "phi"}


class Answer(NamedTuple):
    forms: tuple[Expression, ...]
    """`a = b` has two, and is right only if both are."""
    steps: tuple[Expression, ...] = ()
    """Each `[F]_a^b` on the way, as F(b) - F(a). That has no value where a limit was meant."""


def read_problem(text: str) -> Integral:
    """Read an integral or a bare integrand in one variable, or raise `UnreadableError` with the cause."""
    parser = Parser(bare_problem(text))
    node = parser.relation()
    parser.expect("end")
    if parser.doubts:
        raise UnreadableError(parser.doubts[0])
    if len(parser.differentials) > (0 if parser.has_working else 1):
        raise UnreadableError("it has more than one differential")
    if not parser.has_working:
        node = call("Integral", node, *map(Symbol, parser.differentials))
    return combined(_with_resolved_integrals(node, parser.letters))


def read_answer(text: str, integral: Integral) -> tuple[Expression, ...]:
    """Return the forms in which an answer is given. `a = b` has two, and is right only if both are.

    The constant of integration, however it was written, is the symbol `C`, unless that is the variable.
    """
    return read_worked_answer(text, integral).forms


def read_worked_answer(text: str, integral: Integral) -> Answer:
    """Read an answer with the working before it. A step that still holds an integral claims nothing."""
    text = bare_answer(text)
    parser = Parser(_MULTIPLE_OF_E.sub(r"\g<0> ", text) if integral.bounds else text)
    parser.accept("≈") or parser.accept("=")
    forms = [parser.relation()]
    while parser.accept("="):
        forms.append(parser.relation())
    if parser.accept("≈"):
        forms.append(_with_a_point(parser.relation()))
    parser.expect("end")
    if parser.differentials:
        raise UnreadableError("it holds a differential")
    # Other doubts get the likelier reading, as the answer must then be right in that one.
    for doubt in parser.doubts:
        if doubt in (BRACES, SQUARE_BRACKETS) and holds(integral.integrand, "frac", "floor", "ceiling"):
            raise UnreadableError(doubt)
    steps: list[Expression] = []
    if parser.has_working:
        working = [form for form in forms[:-1] if not holds(form, "Integral")]
        steps = [
            _evaluated(form) for form in working if holds(form, "Between") and INFINITY not in walk(form)
        ]
        forms = [*(form for form in working if not holds(form, "Between")), forms[-1]]
    _check_shape((*forms, *steps), is_answer=True)
    if integral.bounds is None and parser.letters <= {integral.variable, CONSTANT_OF_INTEGRATION}:
        return Answer(tuple(forms), tuple(steps))
    return Answer(_with_meanings(forms, integral), _with_meanings(steps, integral))


def _with_a_point(form: Expression) -> Expression:
    """Mark a whole number as rounded, like any decimal."""
    match form:
        case Number(text) if text.isdigit():
            return Number(f"{text}.")
        case Call("Neg", (inner,)):
            return call("Neg", _with_a_point(inner))
    return form


def _with_meanings(forms: list[Expression], integral: Integral) -> tuple[Expression, ...]:
    if integral.bounds:
        return tuple(_resolved(form, _NAMED_LETTERS) for form in forms)
    constant = ONE if integral.variable == CONSTANT_OF_INTEGRATION else Symbol(CONSTANT_OF_INTEGRATION)
    letters = _NAMED_LETTERS | {"C": constant, "c": constant, integral.variable: Symbol(integral.variable)}
    return tuple(_resolved(_with_constant_as_c(form, letters), letters) for form in forms)


def _with_constant_as_c(form: Expression, letters: Mapping[str, Expression]) -> Expression:
    """A letter that is only added is the constant, unless it is one that usually names a variable."""
    if isinstance(form, Call) and form.name == "Add":
        for at, term in enumerate(form.args):
            letter = term.args[0] if isinstance(term, Call) and term.name == "Neg" else term
            if isinstance(letter, Symbol) and letter.name not in letters and letter.name not in _VARIABLES:
                return call("Add", *form.args[:at], *form.args[at + 1 :], Symbol(CONSTANT_OF_INTEGRATION))
    return form


def _evaluated(node: Expression, depth: int = 0) -> Expression:
    """Write each `[F]_a^b` as F(b) - F(a)."""
    if depth > MOST_DEPTH:
        raise too_deep()
    match node:
        case Call("Between", (inner, *bounds) as args):
            _check_shape(args, is_answer=True)
            inner = substitute(inner, {CONSTANT_OF_INTEGRATION: ZERO})
            at_lower, at_upper = (substitute(inner, {_implied_variable(inner): bound}) for bound in bounds)
            return call("Add", at_upper, call("Neg", at_lower))
        case Call(name, args):
            return Call(name, tuple(_evaluated(arg, depth + 1) for arg in args))
    return node


def _with_resolved_integrals(node: Expression, used: set[str], depth: int = 0) -> Expression:
    """Check each integral of a problem and the constants around them, and resolve their letters."""
    if depth > MOST_DEPTH:
        raise too_deep()
    match node:
        case Call("Integral", (integrand, *limits) as args):
            _check_shape(args)
            (variable,) = free_symbols(limits[0]) if limits else (_implied_variable(integrand),)
            if used != {variable}:
                named = _NAMED_LETTERS | ({"e": call("exp", ONE)} if variable == "E" else {})
                integrand = _resolved(integrand, named | {variable: Symbol(variable)})
            bounds = (_resolved(bound, _NAMED_LETTERS) for bound in limits[1:])
            return call("Integral", integrand, Symbol(variable), *bounds)
        case Call(name, args) if holds(node, "Integral"):
            return Call(name, tuple(_with_resolved_integrals(arg, used, depth + 1) for arg in args))
    _check_shape((node,))
    return _resolved(node, _NAMED_LETTERS)


def _implied_variable(integrand: Expression) -> str:
    letters = free_symbols(integrand)
    candidates = letters - _NAMED_LETTERS.keys() or letters & {"i", "G"} or {"x"}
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
        if isinstance(node, Call) and node.name in ARITHMETIC:
            _check_shape(node.args, depth + 1, is_answer=is_answer)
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
        if node.name == "Between":
            raise UnreadableError("it holds an evaluation bar that is not worked out")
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
