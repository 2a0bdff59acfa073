"""The value of a definite integral.

The interval is cut at every break, pole and peak. Where the integrand oscillates or jumps without end, as
sin(x)/x does at infinity and frac(1/x) at 0, it is summed period by period and the sum is extrapolated.
"""

from bisect import bisect_right
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from math import lcm

from flint import arb, ctx

from ladder.integration.derivative import instantiate
from ladder.integration.expression import INFINITY, SERIES, Call, Expression, Integral, Symbol, walk
from ladder.integration.functions import NAN
from ladder.integration.numerics.breaks import STEPS, breaks, peaks, poles, varying_calls
from ladder.integration.numerics.evaluation import evaluate, evaluate_constant
from ladder.integration.numerics.panels import NO_AREA, Area, Integrator
from ladder.integration.numerics.resolution import size
from ladder.integration.numerics.series import extrapolate, widened
from ladder.integration.numerics.zeros import ABOVE_ALL, BELOW_ALL, CIRCULAR, find_zeros, is_periodic, solve
from ladder.integration.undecided import UndecidedError

BITS = 100
MOST_OPERATIONS = 2_500_000
"""A count and not a time, so that the result does not depend on the machine."""

_PERIODS = 48
_ENDLESS_ANGLE = 100
_LONGEST_COMMON_PERIOD = 16


def integrate(integral: Integral, bits: int = BITS) -> Area:
    """Return the value of a definite integral, or raise `UndecidedError`. Both are remembered.

    The value aims at an error of `2**-bits` of the mass. Its radius is an estimate, not a bound, and is
    wide if the integral diverges.
    """
    outcome = _remembered(integral, bits)
    if isinstance(outcome, str):
        raise UndecidedError(outcome)
    return outcome


@lru_cache(maxsize=4096)
def _remembered(integral: Integral, bits: int) -> Area | str:
    try:
        with ctx.workprec(4 * bits + 64):
            lower, upper = map(_bound, integral.bounds or ())
            if lower == upper:
                return NO_AREA
            area = _Quadrature(integral, bits).between(min(lower, upper), max(lower, upper))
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
    def __init__(self, integral: Integral, bits: int) -> None:
        integrand, variable = integral.integrand, integral.variable
        self._variable, self._bits = variable, bits
        self._integrator = Integrator(integrand, variable, MOST_OPERATIONS)
        self._singular = [*breaks([integrand], variable), *poles(integrand, variable)]
        self._peaks = list(peaks(integrand, variable))
        self._is_costly = any(isinstance(node, Call) and node.name in SERIES for node in walk(integrand))
        self._angles = [
            instantiate("u" if node.name in (*CIRCULAR, "sinc") else "2*pi*u", node.args)
            for node in varying_calls([integrand], variable)
            if node.name in (*CIRCULAR, "sinc", *STEPS)
        ]

    def between(self, lower: arb, upper: arb) -> Area:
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
        cuts = self._periods(start, end)
        if cuts is None:
            return None
        spans = self._spans(cuts)
        periods = [NO_AREA] * _PERIODS
        # Extrapolation magnifies the terms' errors.
        areas = self._integrator.areas(spans, 2 * self._bits, is_tame=True)
        for (lower, upper), area in zip(spans, areas, strict=True):
            periods[bisect_right(cuts, (lower + upper) / 2) - 1] += area
        if end < start:
            return cuts[-1], _limit(periods[::-1], self._bits)
        return cuts[0], _limit(periods, self._bits)

    def _periods(self, start: arb, end: arb) -> list[arb] | None:
        """The points, in order, between which all the angles that grow without bound make whole turns."""
        near = (
            (end + (start - end) * arb(2) ** -200) if end.is_finite() else start + end.sgn() * arb(2) ** 200
        )
        growing = []
        for angle in self._angles:
            first, last = evaluate(angle, self._variable, [start, near.mid()])
            if abs(last - first) > _ENDLESS_ANGLE and _is_unbounded(angle, self._variable, start, near, last):
                growing.append((abs(last - first).mid(), angle, first, (last - first).sgn()))
        if not growing:
            return None
        slowest, angle, first, way = min(growing, key=lambda row: row[0])
        ratios = [float(growth / slowest) for growth, *_ in growing if size(growth / slowest) < 20]
        turns = lcm(*(Fraction(r).limit_denominator(_LONGEST_COMMON_PERIOD).denominator for r in ratios))
        period = 2 * arb.pi() * turns * way
        passed = (first / period).mid().floor()
        levels = [period * (passed + count) for count in range(2, _PERIODS + 3)]
        cuts = solve(angle, self._variable, levels, min(start, end), max(start, end))
        return cuts if len(cuts) == len(levels) else None


def _is_unbounded(angle: Expression, variable: str, start: arb, near: arb, last: arb) -> bool:
    """Whether the angle still moves on the last stretch: from 2**-100 to 2**-200, or 2**100 to 2**200."""
    if abs(near - start) > 2**150:
        earlier = start + (near - start) * arb(2) ** -100
    else:
        earlier = near + (start - near) * arb(2) ** -100
    return bool(abs(evaluate(angle, variable, [earlier.mid()])[0] - last) > 1)


def _inside(start: arb, end: arb) -> arb:
    if start == BELOW_ALL:
        return (end - 1).mid()
    return (start + 1 if end == ABOVE_ALL else (start + end) / 2).mid()


def _limit(periods: list[Area], bits: int) -> Area:
    """Sum the areas of successive periods to their limit, which is NaN unless they are seen to die away."""
    total = sum(periods, NO_AREA)
    middle, last = periods[len(periods) // 2 - 1], periods[-1]
    if last.mass <= total.mass * arb(2) ** -bits:
        return Area(widened(total.value, last.mass * len(periods)), total.mass)
    if not last.mass < 0.95 * middle.mass:
        return Area(NAN, total.mass)
    if all(period.value.contains(0) for period in periods):
        return total
    # Extrapolation gives a divergent series a value too, so the terms must fall faster than 1/k.
    if not abs(last.value) < 0.47 * abs(middle.value):
        return Area(NAN, total.mass)
    return Area(extrapolate([period.value for period in periods]), total.mass)
