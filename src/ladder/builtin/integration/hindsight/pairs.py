"""The ways in which the integration domain makes a solved problem of what a model wrote."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, combinations, product
from random import Random

from ladder.builtin.integration.expression import (
    ZERO,
    Expression,
    Integral,
    Symbol,
    call,
    free_symbols,
    substitute,
)
from ladder.builtin.integration.hindsight.combine import Basis, Term, combine
from ladder.builtin.integration.hindsight.relabel import by_substitution, relabel
from ladder.builtin.integration.hindsight.terms import (
    bare_terms,
    innermost,
    is_small,
    with_other_constants,
    with_other_powers,
)
from ladder.builtin.integration.hindsight.tidy import tidy_terms, write_answer
from ladder.builtin.integration.notation import read_answer, show
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Pair
from ladder.errors import UnreadableError

MOST_PRODUCTS = 16


def tidied(integral: Integral, answer: str) -> str:
    node = _read(answer, integral.variable)
    if integral.bounds or node is None:
        return answer
    try:
        return write_answer(tidy_terms(node, integral.variable), integral)
    except (UnreadableError, UndecidedError):
        return answer


def relabelled(integral: Integral, answer: str) -> list[Pair]:
    node = _read(answer, integral.variable)
    return [] if node is None else list(relabel(node, integral.variable))


def varied(integral: Integral, answer: str, seed: int) -> list[Pair]:
    """Change one constant of the answer, and differentiate again."""
    node = _read(answer, integral.variable)
    if node is None or not (terms := list(bare_terms(node, integral.variable))):
        return []
    changed = with_other_constants(terms[0] if len(terms) == 1 else node, integral.variable)
    return list(relabel(Random(seed).choice(changed), integral.variable))


def composed(integral: Integral, answer: str, other: str, seed: int) -> list[Pair]:
    """Put a power or a function of the variable, from the other answer, in the variable's place."""
    node, source = _read(answer, integral.variable), _read(other, integral.variable)
    if integral.bounds or node is None or source is None:
        return []
    inners = innermost(source, integral.variable)
    return list(by_substitution(integral, node, Random(seed).choice(inners))) if inners else []


def combined(integral: Integral, near: Sequence[str], known: Sequence[str]) -> str | None:
    """Fit the answers' terms. Those of `near` ones also count multiplied, and with other constants.

    They are tried alone first, so that similar problems get answers of one form, which a model can learn.
    """
    if integral.bounds:
        return None
    variable = integral.variable
    terms = [_terms(answer, variable) for answer in near]
    own = Basis.of(chain(*terms)).terms
    changed = [other for term in own for other in _changed(term.node, variable)]
    factors = [pair for left, right in combinations(terms, 2) for pair in product(left, right)]
    products = []
    for left, right in factors[:MOST_PRODUCTS]:
        products += _products(left.node, right.node, variable)
    raised = [_products(Symbol(variable), term.node, variable) for term in own]
    times_the_variable = [terms[0] for terms in raised if terms]
    nearby = Basis.of([*own, *times_the_variable, *changed, *products, *chain(*raised)])
    total = combine(integral, nearby, 4) or combine(integral, nearby + _basis(tuple(known), variable), 3)
    return None if total is None else tidied(integral, show(total))


def _read(answer: str, variable: str) -> Expression | None:
    with suppress(UnreadableError):
        node = read_answer(answer, Integral(Symbol(variable), variable))[0]
        constants = dict.fromkeys(free_symbols(node) - {variable}, ZERO)
        return substitute(node, constants) if is_small(node) else None
    return None


@lru_cache(maxsize=2)
def _basis(answers: tuple[str, ...], variable: str) -> Basis:
    return Basis.of(term for answer in answers for term in _terms(answer, variable))


@lru_cache(maxsize=1 << 15)
def _terms(answer: str, variable: str) -> list[Term]:
    node = _read(answer, variable)
    terms = () if node is None else (_term(term, variable) for term in bare_terms(node, variable))
    return [term for term in terms if term]


@lru_cache(maxsize=1 << 12)
def _changed(node: Expression, variable: str) -> list[Term]:
    terms = (_term(other, variable) for other in with_other_constants(node, variable))
    return [term for term in terms if term]


@lru_cache(maxsize=1 << 13)
def _products(left: Expression, right: Expression, variable: str) -> list[Term]:
    node = call("Mul", left, right)
    terms = (_term(other, variable) for other in (node, *with_other_powers(node)))
    return [term for term in terms if term]


_term = lru_cache(maxsize=1 << 16)(Term.of)
