"""Decide whether an answer's derivative is the integrand wherever the integrand is real.

One point where the two balls are disjoint refutes the answer. To accept it, every piece between the breaks
of either side needs a random point where they agree, to more bits than any of their terms can hide behind.

Every part of the integrand must be real at such a point. If it is written with `I` or has bounds, only the
integrand itself must be. `atanh(u)` may stand for `acoth(u)`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import inf
from random import Random

from flint import arb, ctx

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import (
    ZERO,
    Call,
    Census,
    Expression,
    Integral,
    Symbol,
    call,
    depends_on,
    number,
    substitute,
)
from ladder.builtin.integration.functions import Ball
from ladder.builtin.integration.notation.reading import CONSTANT_OF_INTEGRATION
from ladder.builtin.integration.numerics.breaks import JUMPING, breaks, jumps, peaks
from ladder.builtin.integration.numerics.evaluation import (
    Evaluation,
    Reading,
    has_imaginary_constant,
    real_value,
)
from ladder.builtin.integration.numerics.pieces import Piece, cut_line
from ladder.builtin.integration.numerics.points import blurred, extended, uniform
from ladder.builtin.integration.numerics.resolution import agreement, hidden_bits, size
from ladder.builtin.integration.numerics.zeros import find_zeros
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Verdict

FIRST_PRECISION = 256
MOST_PRECISION = 1 << 14
SPARE_BITS = 64

_SECOND_PRECISION = 2048
_DRAWS_OF_MORE_BITS = 24
_FIRST_RANGES = ((0.1, 1), (-1, -0.1), (1, 4), (-4, -1), (4, 40), (-40, -4))
_READINGS: tuple[Reading, ...] = ("magnitude", "complex")


class _RefutedError(Exception):
    """The answer is wrong. The message says where."""


@dataclass
class _Sample:
    """A point of the integrand's domain at which the answer was not refuted."""

    point: arb
    precision: int
    expected: arb
    gap: Ball
    sources: Sequence[tuple[Evaluation, int, int | None, int]]
    """For each side, the arguments of `hidden_bits`."""

    @cached_property
    def hidden(self) -> float:
        with ctx.workprec(self.precision):
            return max((hidden_bits(*source) for source in self.sources), default=0)

    @property
    def missing_bits(self) -> float:
        """How much more precision would settle this point. It is settled when this is not positive."""
        if not self.gap.is_finite():
            return inf
        if self.gap.is_zero():
            return 0
        return self.hidden + SPARE_BITS - min(agreement(self.gap, self.expected), self.precision)


def check_antiderivative(integral: Integral, answer: Expression, census: Census, seed: int) -> Verdict:
    random = Random(seed)
    try:
        for member in _members(answer, census, integral.variable, random):
            _Trial(integral, member, census, random).run()
    except _RefutedError as refutation:
        return Verdict("wrong", str(refutation))
    return Verdict("correct")


def _members(family: Expression, census: Census, variable: str, random: Random) -> list[Expression]:
    """Give the constant of integration values: one of each sign, unless it is plainly just added."""
    constant = Symbol(CONSTANT_OF_INTEGRATION)
    if variable == constant.name or constant.name not in census.names:
        return [family]
    if isinstance(family, Call) and family.name == "Add" and family.args[-1] == constant:
        family = call("Add", *family.args[:-1], ZERO)
    if not depends_on(family, constant.name):
        return [family]
    values = [
        Fraction(sign * random.randrange(2**21, 2**23), random.randrange(2**20, 2**21)) for sign in (1, -1)
    ]
    return [substitute(family, {constant.name: number(value)}) for value in values]


class _Trial:
    def __init__(self, integral: Integral, answer: Expression, census: Census, random: Random) -> None:
        self._integrand, self._variable = integral.integrand, integral.variable
        self._answer = answer
        self._slope = differentiate(answer, self._variable)
        self._census = census
        self._random = random

    @cached_property
    def _is_written_with_i(self) -> bool:
        return has_imaginary_constant(self._integrand)

    def run(self) -> None:
        # Most wrong answers fall at these first points, before any break is searched for.
        with ctx.workprec(FIRST_PRECISION):
            points = uniform(self._random, _FIRST_RANGES)
        samples = self._compare(points, FIRST_PRECISION)
        # A term that is hard to see can also make a piece that is hard to see.
        precision = FIRST_PRECISION
        if samples and samples[0].hidden > FIRST_PRECISION / 4:
            hidden = min(sample.hidden for sample in samples)
            precision += int(min(2 * hidden, _SECOND_PRECISION * 4))
        if not (self._cover(samples, precision) or self._cover([], _SECOND_PRECISION)):
            raise UndecidedError("no point was found where the integrand is real")

    def _cover(self, samples: list[_Sample], precision: int) -> bool:
        """Settle every piece of the domain, and return whether there was any."""
        with ctx.workprec(precision):
            formulas = chain(
                breaks([self._integrand, self._slope], self._variable),
                () if self._census.names.isdisjoint(JUMPING) else jumps(self._answer, self._variable),
            )
            pieces = cut_line(formulas, self._variable)
            empty = [piece for piece in pieces if not any(piece.holds(sample.point) for sample in samples)]
            samples += self._compare([x for piece in empty for x in piece.draw(self._random)], precision)
            for piece in pieces:
                inside = [sample for sample in samples if piece.holds(sample.point)]
                if inside and not self._settles(inside) and not self._settles_elsewhere(piece, precision):
                    raise UndecidedError(
                        f"{MOST_PRECISION:,} bits cannot tell the derivative from the integrand "
                        f"near {self._place(inside[0].point)}"
                    )
        return bool(samples)

    def _settles(self, samples: Sequence[_Sample]) -> bool:
        """Whether one of the samples is conclusive, if need be at a higher precision."""
        if any(sample.missing_bits <= 0 for sample in samples):
            return True
        best = min(samples, key=lambda sample: sample.missing_bits)
        while best.missing_bits > 0:
            if best.hidden + SPARE_BITS > MOST_PRECISION or best.precision >= MOST_PRECISION:
                return False
            step = best.missing_bits + SPARE_BITS if best.missing_bits < inf else 3 * best.precision
            precision = int(min(best.precision + max(step, best.precision), MOST_PRECISION))
            if not (again := self._compare_again(best.point, best.precision, precision)):
                return False
            (best,) = again
        return True

    def _settles_elsewhere(self, piece: Piece, precision: int) -> bool:
        """Look where the terms may be closer in size: near the piece's ends, and near peaks."""
        samples = self._compare([x for x in self._other_points(piece) if piece.holds(x)], precision)
        return bool(samples) and self._settles(samples)

    def _other_points(self, piece: Piece) -> Iterator[arb]:
        tops = find_zeros(peaks(call("Add", self._integrand, self._slope), self._variable), self._variable)
        for reach in (10.0**power for power in (2, 0, -1, -2, -3, -5, -8)):
            yield from piece.draw(self._random, reach)
            offsets = uniform(self._random, [(-reach, reach)] * len(tops))
            yield from ((top + offset).mid() for top, offset in zip(tops, offsets, strict=True))

    def _compare_again(self, point: arb, before: int, precision: int) -> list[_Sample]:
        """Give the point more bits. Far from 0 they can move it out of a domain that repeats."""
        with ctx.workprec(precision):
            for _ in range(_DRAWS_OF_MORE_BITS):
                if again := self._compare(extended([point], before, self._random), precision):
                    break
        return again

    def _compare(self, points: Sequence[arb], precision: int) -> list[_Sample]:
        """Return a sample for each point of the domain, or raise `_RefutedError`."""
        if not points:
            return []
        with ctx.workprec(precision):
            problem = Evaluation({self._variable: points}, "real")
            expected = problem.at_each_point(self._integrand)
            if any(map(arb.is_nan, expected)) and self._is_written_with_i:
                problem = Evaluation({self._variable: points}, "complex")
                expected = list(map(real_value, problem.at_each_point(self._integrand)))
            pending = [at for at, value in enumerate(expected) if not value.is_nan()]
            samples = []
            gaps: dict[int, Ball] = {}
            for reading in _READINGS:
                if not pending:
                    break
                attempt = Evaluation({self._variable: blurred([points[at] for at in pending])}, reading)
                slopes = attempt.at_each_point(self._slope)
                nodes = len(attempt.computed)  # An added constant, however large, hides nothing.
                values = attempt.at_each_point(self._answer)
                unmatched = []
                for row, at in enumerate(pending):
                    gap = gaps[at] = slopes[row] - expected[at] if values[row].is_finite() else values[row]
                    if gap.is_finite() and gap.contains(0):
                        sources = (problem, at, None, 0), (attempt, row, nodes, self._census.symbols)
                        samples.append(_Sample(points[at], precision, expected[at], gap, sources))
                    else:
                        unmatched.append(at)
                pending = unmatched
            for at in pending:
                if gaps[at].is_finite():
                    raise _RefutedError(f"its derivative is not the integrand at {self._place(points[at])}")
            return samples + [self._without_value(points[at], expected[at], gaps[at]) for at in pending]

    def _without_value(self, point: arb, expected: arb, gap: Ball) -> _Sample:
        """Tell an answer that is undefined at the point from one that is only hard to compute there."""
        if abs(size(expected)) < _SECOND_PRECISION / 4 or (expected.contains(0) and expected.is_finite()):
            if ctx.prec < _SECOND_PRECISION and (
                again := self._compare_again(point, ctx.prec, _SECOND_PRECISION)
            ):
                return again[0]
            if gap.real.is_nan():
                raise _RefutedError(f"it has no value at {self._place(point)}")
        return _Sample(point, ctx.prec, expected, gap, ())

    def _place(self, point: arb) -> str:
        return f"{self._variable} = {point.str(6, radius=False)}"
