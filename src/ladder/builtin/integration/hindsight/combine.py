"""Fits the coefficients of terms that the model has written, until their derivatives add up to an integrand.

A function is the vector of its values at a few points. With the integrand and the first terms projected out,
two more terms complete the sum just if they are parallel, and sorting finds those without trying every pair.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, islice
from typing import Self

import numpy as np
from flint import acb, ctx
from numpy.typing import NDArray

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import Call, Expression, Integral, call, number, walk
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import show
from ladder.builtin.integration.numerics.evaluation import evaluate
from ladder.builtin.integration.undecided import UndecidedError

Values = NDArray[np.complex128]

# Off the real line there is no pole or domain to avoid, and different functions differ more.
POINTS = [
    acb(*z) for z in ((0.31, 0.12), (0.57, 0.43), (0.83, 0.17), (0.47, 0.29), (1.13, 0.37), (0.97, 0.53))
]
# A sum of three has one of so many preferred terms, and a sum of four has two of so many.
FIRST_OF_THREE, FIRST_OF_FOUR = 32, 8
LARGEST_DENOMINATOR = 1000
TOLERANCE = 1e-10
MOST_FITS = 24
LARGEST_TIE = 6


@dataclass(frozen=True, eq=False)
class Term:
    node: Expression
    slope: Values
    direction: str
    """Shared by terms that differ only by a factor and a constant."""

    @classmethod
    def of(cls, node: Expression, variable: str) -> Self | None:
        try:
            slope = _values(differentiate(node, variable), variable)
        except UndecidedError:
            return None
        return None if slope is None else cls(node, slope, _direction(slope))


@dataclass(frozen=True)
class Basis:
    """Terms, the preferred ones first, and their slopes at unit length."""

    terms: list[Term]
    rows: Values

    @classmethod
    def of(cls, terms: Iterable[Term]) -> Self:
        """Of terms with one direction, the first is kept."""
        distinct: dict[str, Term] = {}
        for term in terms:
            distinct.setdefault(term.direction, term)
        rows = np.array([term.slope for term in distinct.values()], dtype=complex).reshape(-1, len(POINTS))
        return cls(list(distinct.values()), rows / np.linalg.norm(rows, axis=1, keepdims=True))

    def __add__(self, other: Self) -> "Basis":
        return Basis(self.terms + other.terms, np.concatenate([self.rows, other.rows]))


def combine(integral: Integral, basis: Basis, most_terms: int) -> Expression | None:
    """Return a sum of the fewest terms that fits.

    Of several, it is the one that brings in the fewest new arguments, and then the shortest.
    """
    if (target := _values(integral.integrand, integral.variable)) is None:
        return None
    posed = set(walk(integral.integrand))
    rest = _without(basis.rows, target)
    for size in range(1, most_terms + 1):
        choices = islice(_choices(basis.rows, rest, size), MOST_FITS)
        sums = (_fit([basis.terms[at] for at in choice], target) for choice in choices)
        if found := [total for total in sums if total is not None]:
            return min(found, key=lambda total: (len(_insides(total) - posed), len(show(total))))
    return None


def direction(node: Expression, variable: str) -> str | None:
    """Return a key that functions share just if they differ by a factor."""
    values = _values(node, variable)
    return None if values is None else _direction(values)


def _direction(values: Values) -> str:
    return f"{values[1] / values[4]:.9e}"


def _insides(node: Expression) -> set[Expression]:
    """Return the arguments of its functions, and the sums that it takes powers of."""
    calls = [part for part in walk(node) if isinstance(part, Call)]
    arguments = {part.args[-1] for part in calls if part.name in FUNCTIONS}
    bases = {part.args[0] for part in calls if part.name == "Pow"}
    return {part for part in arguments | bases if isinstance(part, Call) and part.name not in FUNCTIONS}


def _choices(rows: Values, rest: Values, size: int) -> Iterator[tuple[int, ...]]:
    """Yield the places of that many rows that span the target, which `rest` lacks."""
    if size == 1:
        yield from ((int(at),) for at in np.flatnonzero(np.linalg.norm(rest, axis=1) < TOLERANCE))
        return
    preferred = min(FIRST_OF_THREE if size == 3 else FIRST_OF_FOUR, len(rows))
    for firsts in combinations(range(preferred), size - 2):
        yield from ((*firsts, *pair) for pair in _pairs(rows, rest, firsts))


def _pairs(rows: Values, rest: Values, firsts: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the rows that are parallel in `rest`, and are not so anyway."""
    ratios = _ratios(rest, firsts)
    order = np.argsort(ratios.real)
    tied = np.flatnonzero(_agree(ratios[order[:-1]], ratios[order[1:]]))
    if not len(tied):
        return
    own = _ratios(rows, firsts)
    for apart in range(1, LARGEST_TIE):
        left, right = order[tied], order[np.minimum(tied + apart, len(order) - 1)]
        needed = _agree(ratios[left], ratios[right]) & ~_agree(own[left], own[right])
        yield from zip(left[needed].tolist(), right[needed].tolist(), strict=True)


def _ratios(rows: Values, firsts: Sequence[int]) -> Values:
    """Return a number that parallel rows share, with the rows `firsts` projected out. A zero row has NaN."""
    columns = rows[:, [1, 4, 3, 0][: 2 + len(firsts)]]
    with np.errstate(all="ignore"):
        for first in firsts:
            columns = columns[:, :-1] - np.outer(columns[:, -1] / columns[first, -1], columns[first, :-1])
        return np.where(np.abs(columns[:, 1]) > 1e3 * TOLERANCE, columns[:, 0] / columns[:, 1], np.nan)


def _agree(left: Values, right: Values) -> NDArray[np.bool_]:
    return np.abs(left - right) <= 1e2 * TOLERANCE * np.abs(left)


def _without(rows: Values, direction: Values) -> Values:
    unit = direction / np.linalg.norm(direction)
    return rows - np.outer(rows @ unit.conj(), unit)


def _fit(terms: Sequence[Term], target: Values) -> Expression | None:
    """Return the terms with the rational coefficients that give the target, if there are such."""
    slopes = np.array([term.slope for term in terms]).T
    fitted = np.linalg.lstsq(slopes, target)[0].real
    coefficients = [Fraction(value).limit_denominator(LARGEST_DENOMINATOR) for value in fitted]
    missed = np.abs(slopes @ np.array(coefficients, dtype=float) - target).max()
    if missed > TOLERANCE * np.abs(target).max() or not all(coefficients):
        return None
    scaled = tuple(call("Mul", number(c), term.node) for c, term in zip(coefficients, terms, strict=True))
    return Call("Add", scaled) if len(scaled) > 1 else scaled[0]


def _values(node: Expression, variable: str) -> Values | None:
    try:
        with ctx.workprec(96):
            values = np.array([complex(ball) for ball in evaluate(node, variable, POINTS, "complex")])
    except UndecidedError:
        return None
    return values if np.all((np.abs(values) > 1e-20) & (np.abs(values) < 1e20)) else None
