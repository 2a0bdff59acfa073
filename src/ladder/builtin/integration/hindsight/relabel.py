"""Any answer is the right answer to its own derivative."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import Expression, Integral, Symbol, call, substitute
from ladder.builtin.integration.hindsight.terms import is_small
from ladder.builtin.integration.hindsight.tidy import from_sympy, shortest_form, tidy_terms, write_answer
from ladder.builtin.integration.notation import show
from ladder.builtin.integration.symbolic import to_sympy
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Pair
from ladder.errors import UnreadableError


def relabel(answer: Expression, variable: str) -> Iterator[Pair]:
    """Yield the integral that the answer solves, and those that its terms solve alone."""
    if not is_small(answer):
        return
    terms = tidy_terms(answer, variable)
    for part in [terms, *([term] for term in terms if len(terms) > 1)] if terms else []:
        with suppress(UnreadableError, UndecidedError):
            yield _differentiated(part, variable)


def by_substitution(integral: Integral, answer: Expression, inner: Expression) -> Iterator[Pair]:
    """If F(x) solves f(x), then F(u(x)) solves f(u(x))*u'(x)."""
    variable = integral.variable
    composed = substitute(answer, {variable: inner})
    with suppress(UnreadableError, UndecidedError):
        slope = call("Mul", substitute(integral.integrand, {variable: inner}), differentiate(inner, variable))
        if is_small(composed) and is_small(slope):
            yield _posed(to_sympy(slope), tidy_terms(composed, variable), variable)


def _differentiated(terms: list[Any], variable: str) -> Pair:
    # Our own derivative of tan is sec**2, as a textbook's is.
    slope = to_sympy(differentiate(from_sympy(sympy.Add(*terms), variable), variable))
    return _posed(shortest_form(slope), terms, variable)


def _posed(slope: Any, terms: list[Any], variable: str) -> Pair:
    # Textbooks pose x*exp(x**2) and 1/(x**2 + 4), not 2*x*exp(x**2) and 1/(x**2/4 + 1).
    content, slope = (1, slope) if slope.is_Add else slope.as_content_primitive()
    factor, integrand = slope.as_independent(to_sympy(Symbol(variable)), as_Add=False)
    if not (factor := factor * content):
        raise UndecidedError("the answer is constant")
    integral = Integral(from_sympy(integrand, variable), variable)
    return Pair(show(integral), write_answer([term / factor for term in terms], integral))
