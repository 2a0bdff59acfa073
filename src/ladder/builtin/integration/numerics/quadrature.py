"""The value of a definite integral.

The interval is cut at every break, pole and peak. Where the integrand oscillates or jumps without end, as
sin(x)/x does at infinity and frac(1/x) at 0, it is summed period by period and the sum is extrapolated.
"""

import operator
from bisect import bisect_right
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from math import lcm

from flint import arb, ctx

from ladder.builtin.integration.derivative import differentiate, instantiate
from ladder.builtin.integration.expression import INFINITY, SERIES, Call, Expression, Integral, Symbol, holds
from ladder.builtin.integration.functions import NAN
from ladder.builtin.integration.numerics.breaks import STEPS, breaks, peaks, poles, varying_calls
from ladder.builtin.integration.numerics.evaluation import Reading, evaluate, evaluate_constant, real_value
from ladder.builtin.integration.numerics.panels import NO_AREA, Area, Integrator, NotRealError
from ladder.builtin.integration.numerics.periods import find_period
from ladder.builtin.integration.numerics.resolution import size
from ladder.builtin.integration.numerics.series import extrapolate, widened
from ladder.builtin.integration.numerics.zeros import (
    ABOVE_ALL,
    BELOW_ALL,
    CIRCULAR,
    find_zeros,
    is_periodic,
    solve,
)
from ladder.builtin.integration.undecided import UndecidedError

BITS = 100
MOST_OPERATIONS = 1_500_000
"""A count and not a time, so that the result does not depend on the machine."""

_HALF_PERIODS = 96
_BITS_LOST_IN_EXTRAPOLATION = 100
_FEW_PERIODS = 3
_ENDLESS_ANGLE = 100
_WAVES = (*CIRCULAR, "sinc", "besselj", "bessely")
_LONGEST_COMMON_PERIOD = 16


def integrate(integral: Integral, bits: int = BITS, operations: int = MOST_OPERATIONS) -> Area:
    """Return the value of a definite integral, or raise `UndecidedError`. Both are remembered.

    The value aims at an error of `2**-bits` of the mass. Its radius is an estimate, not a bound, and is
    wide if the integral diverges.
    """
    outcome = _remembered(integral, bits, operations)
    if isinstance(outcome, str):
        raise UndecidedError(outcome)
    return outcome


@lru_cache(maxsize=4096)
def _remembered(integral: Integral, bits: int, operations: int) -> Area | str:
    try:
        with ctx.workprec(4 * bits + 64):
            lower, upper = map(_bound, integral.bounds or ())
            if lower == upper:
                return NO_AREA
            ends = min(lower, upper), max(lower, upper)
            try:
                area = _Quadrature(integral, "real", bits, operations).over(*ends)
            except NotRealError:  # The whole may still be real, as cos(sqrt(x)) is below zero.
                area = _Quadrature(integral, "complex", bits, operations).over(*ends)
            return area if lower < upper else Area(-area.value, area.mass)
    except UndecidedError as error:
        return str(error)


def _bound(node: Expression) -> arb:
    if node == INFINITY:
        return ABOVE_ALL
    if isinstance(node, Call) and node.name == "Neg":
        return -_bound(node.args[0])
    value: arb = evaluate_constant(node)
    if not value.is_finite():
        raise UndecidedError("a bound is neither a real number nor oo")
    return arb(0) if value.contains(0) else value.mid()


class _Quadrature:
    def __init__(self, integral: Integral, reading: Reading, bits: int, operations: int) -> None:
        integrand, variable = integral.integrand, integral.variable
        self._integrand, self._variable, self._bits = integrand, variable, bits
        self._reading = reading
        self._integrator = Integrator(integrand, variable, reading, operations)
        self._singular = [*breaks([integrand], variable), *poles(integrand, variable)]
        self._peaks = list(peaks(integrand, variable))
        self._is_costly = holds(integrand, *SERIES)
        self._angles = [
            instantiate("u" if node.name in _WAVES else "2*pi*u", node.args)
            for node in varying_calls([integrand], variable)
            if node.name in (*_WAVES, *STEPS)
        ]

    def over(self, lower: arb, upper: arb) -> Area:
        period = find_period(self._integrand, self._variable)
        if period is None or not _FEW_PERIODS < (count := (upper - lower) / period) < 2**BITS:
            return self._between(lower, upper)
        # What is left over is about one period long, and is moved back to the start.
        whole = (count + 0.5).mid().floor() - 1
        one = self._between(lower, (lower + period).mid())
        return Area(whole * one.value, whole * one.mass) + self._between(
            lower, (upper - whole * period).mid()
        )

    def _between(self, lower: arb, upper: arb) -> Area:
        lasting = [formula for formula in self._singular + self._peaks if not is_periodic(formula)]
        marks = find_zeros([Symbol(self._variable), *lasting], self._variable, lower, upper)
        total = NO_AREA
        plain = []
        for start, end in pairwise([lower, *marks, upper]):
            inside = _inside(start, end)
            head, tail = self._endless(inside, start), self._endless(inside, end)
            (start, before), (end, after) = head or (start, NO_AREA), tail or (end, NO_AREA)
            total += before + after
            plain += self._spans([start, end])
        return sum(self._integrator.areas(plain, self._bits, is_tame=self._is_costly), total)

    def _spans(self, cuts: list[arb]) -> list[tuple[arb, arb]]:
        """Cut further, at the marks that repeat."""
        repeating = list(filter(is_periodic, self._singular))
        marks = find_zeros(repeating, self._variable, cuts[0], cuts[-1])
        with suppress(UndecidedError):  # Smooth peaks that are too many to list are too many to miss.
            repeating += filter(is_periodic, self._peaks)
            marks = find_zeros(repeating, self._variable, cuts[0], cuts[-1])
        nearly = arb(2) ** (-ctx.prec // 2)
        ends = sorted(chain(cuts, marks))
        return [(a, b) for a, b in pairwise(ends) if not b - a < nearly * min(abs(a), abs(b))]

    def _endless(self, start: arb, end: arb) -> tuple[arb, Area] | None:
        """If the integrand repeats without end towards `end`, return a point and the area beyond it."""
        # The last three are so near `end` that they show how the integrand behaves in the limit.
        probes = [start, *(_towards(start, end, depth) for depth in (100, 199.3, 200))]
        growing = []
        for angle in self._angles:
            first, late, _, last = evaluate(angle, self._variable, probes)
            if abs(last - first) > _ENDLESS_ANGLE and abs(last - late) > 1:
                growing.append((abs(last - first).mid(), angle))
        if not growing:
            return None
        slowest, angle = min(growing, key=lambda row: row[0])
        ratios = [float(growth / slowest) for growth, _ in growing if size(growth / slowest) < 20]
        turns = lcm(*(Fraction(r).limit_denominator(_LONGEST_COMMON_PERIOD).denominator for r in ratios))
        first, last = evaluate(angle, self._variable, [start, probes[-1]])
        step = arb.pi() * turns * (last - first).sgn()
        levels = [step * ((first / step).mid().floor() + 2 + count) for count in range(_HALF_PERIODS + 1)]
        cuts = solve(angle, self._variable, levels, min(start, end), max(start, end))
        if len(cuts) != len(levels):
            return None
        halves = self._areas_between(cuts)[:: 1 if start < end else -1]
        # Extrapolation gives a value to waves that never die away, so the far ones are measured too.
        far = [probe for probe in probes[1:] if not cuts[0] < probe < cuts[-1]]
        heights = map(real_value, evaluate(self._integrand, self._variable, far, self._reading))
        speeds = evaluate(differentiate(angle, self._variable), self._variable, far)
        if any(abs(step * y / v) > halves[-1].mass / 16 for y, v in zip(heights, speeds, strict=True)):
            raise UndecidedError("the integrand does not die away; the integral may diverge")
        return cuts[0 if start < end else -1], _limit(halves, self._bits)

    def _areas_between(self, cuts: list[arb]) -> list[Area]:
        spans = self._spans(cuts)
        totals = [NO_AREA] * (len(cuts) - 1)
        areas = self._integrator.areas(spans, self._bits + _BITS_LOST_IN_EXTRAPOLATION, is_tame=True)
        for (lower, upper), area in zip(spans, areas, strict=True):
            totals[bisect_right(cuts, (lower + upper) / 2) - 1] += area
        return totals


def _towards(start: arb, end: arb, depth: float) -> arb:
    """The point `2**-depth` of the way from a finite end, or `2**depth` along the way to an infinite one."""
    reach = arb(2) ** depth
    return (end + (start - end) / reach if end.is_finite() else start + end.sgn() * reach).mid()


def _inside(start: arb, end: arb) -> arb:
    if start == BELOW_ALL:
        return (end - 1).mid()
    return (start + 1 if end == ABOVE_ALL else (start + end) / 2).mid()


def _limit(halves: list[Area], bits: int) -> Area:
    """Sum the areas of successive half periods to their limit, which is NaN unless it is seen to exist."""
    total = sum(halves, NO_AREA)
    if (left_out := (halves[-1] + halves[-2]).mass) <= total.mass * arb(2) ** -bits:
        return Area(widened(total.value, left_out * len(halves)), total.mass)
    terms = [half.value for half in halves]
    wholes = list(map(operator.add, terms[::2], terms[1::2]))
    if all(whole.contains(0) for whole in wholes):
        return total
    limits = []
    if _alternates(terms):
        limits.append(extrapolate(terms))
    beats_harmonic = abs(wholes[-1]) < 0.47 * abs(wholes[len(wholes) // 2 - 1])
    if beats_harmonic or _alternates(wholes):
        limits.append(extrapolate(wholes))
    return Area(min(filter(arb.is_finite, limits), key=arb.rad, default=NAN), total.mass)


def _alternates(terms: list[arb]) -> bool:
    return all(before * after < 0 for before, after in pairwise(terms[len(terms) // 2 :]))
