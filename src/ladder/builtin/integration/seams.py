"""The points at which a function stops being analytic, whichever way it is written.

A formula's breaks hold them all, but also points that belong to the spelling: sqrt(x**4) has a break at 0 and
x**2 has none. So each break is tested by how the function itself behaves across it.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import comb

from flint import arb

from ladder.builtin.integration.expression import Expression
from ladder.builtin.integration.numerics.breaks import breaks
from ladder.builtin.integration.numerics.resolution import size
from ladder.builtin.integration.numerics.zeros import find_zeros, is_periodic
from ladder.builtin.integration.undecided import UndecidedError
from ladder.builtin.integration.values import real_values

_MOST_EACH_WAY = 32
_REPEATING_EACH_WAY = 2
"""Of seams that go on without end, every spelling leads the search to this many on each side of 0."""

_ORDER = 6
_OFFSETS = [k - _ORDER / 2 + 5 / 16 for k in range(_ORDER + 1)]
# The factor of offset squared removes simple and double poles, which not every spelling lists as breaks.
_WEIGHTS = [(-1) ** k * comb(_ORDER, k) * offset**2 for k, offset in enumerate(_OFFSETS)]
_COARSE_BITS, _FINE_BITS = 16, 24
_NEARLY_ZERO = arb(2) ** -160


def find_seams(node: Expression, variable: str) -> list[arb]:
    """Return, in order, the jumps, the corners and the edges of the real domain that lie nearest to 0."""
    try:
        formulas = list(breaks([node], variable))
        lasting = find_zeros([formula for formula in formulas if not is_periodic(formula)], variable)
        every = find_zeros(formulas, variable) if any(map(is_periodic, formulas)) else lasting
    except UndecidedError:
        return []
    points = [arb(0) if abs(point) < _NEARLY_ZERO else point for point in every]
    points = [point for at, point in enumerate(points) if not at or point != points[at - 1]]

    def seams_among(places: Iterable[int], most: int) -> list[int]:
        return list(islice((at for at in places if _is_seam(node, variable, points, at)), most))

    found = seams_among((at for at, point in enumerate(points) if point == 0), 1)
    right = [at for at, point in enumerate(points) if point > 0]
    left = [at for at, point in enumerate(points) if point < 0]
    for side in (right, left[::-1]):
        repeats = {
            at: all(abs(points[at] / other - 1) > _NEARLY_ZERO for other in lasting if other != 0)
            for at in side
        }
        found += seams_among((at for at in side if not repeats[at]), _MOST_EACH_WAY)
        found += seams_among((at for at in side if repeats[at]), _REPEATING_EACH_WAY)
    return [points[at] for at in sorted(found)]


def _is_seam(node: Expression, variable: str, points: Sequence[arb], at: int) -> bool:
    """Whether the function is real on one side only, or one of its first three derivatives jumps.

    A high finite difference across the point shrinks with the step as fast as the function is smooth there.
    """
    centre = points[at]
    gap = min(
        [arb(1), *(abs(other - centre).mid() for other in points[max(at - 1, 0) : at + 2] if other != centre)]
    )

    def across(bits: int, offsets: Sequence[float]) -> list[arb | None]:
        step = arb(2) ** (round(size(gap)) - bits)
        return real_values(node, variable, [(centre + step * offset).mid() for offset in offsets], "complex")

    before, after = across(_FINE_BITS, (-0.7, 0.3))
    if before is None or after is None:
        return before is not after
    coarse, fine = (_difference(across(bits, _OFFSETS)) for bits in (_COARSE_BITS, _FINE_BITS))
    if coarse.contains(0) or fine.contains(0):
        return False
    # This is the p of |x|**p. A pole that the weights leave, or exp(1/x), has one below -2.
    smoothness = size(coarse / fine) / (_FINE_BITS - _COARSE_BITS)
    return -2.4 < smoothness < _ORDER - 2.4


def _difference(values: Sequence[arb | None]) -> arb:
    terms = zip(_WEIGHTS, values, strict=True)
    return sum((weight * (arb.nan() if value is None else value) for weight, value in terms), arb(0))
