"""Keys that are equal for all forms of a function, made from its values at points that it chooses itself.

An analytic function is known by its values at a few fixed points. Any other is analytic between its seams, so
two points in each piece complete the picture, however narrow or far off the piece is.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from flint import arb, ctx

from ladder.builtin.integration.expression import INFINITY, Call, Expression, Integral
from ladder.builtin.integration.form import form
from ladder.builtin.integration.giveaways import is_giveaway
from ladder.builtin.integration.numerics.breaks import breaks
from ladder.builtin.integration.numerics.evaluation import Reading, evaluate_constant, has_imaginary_constant
from ladder.builtin.integration.numerics.resolution import size
from ladder.builtin.integration.numerics.zeros import ABOVE_ALL, BELOW_ALL, find_zeros
from ladder.builtin.integration.seams import find_seams
from ladder.builtin.integration.undecided import UndecidedError
from ladder.builtin.integration.values import ACCURATE_BITS, PRECISIONS, Value, real_values
from ladder.domain import Fingerprint

KEY_BITS = ACCURATE_BITS - 48
"""The rest guards the rounding: two spellings round apart about once in 2**48 values."""

# No fixed point is far from 0, where cosh(x) - sinh(x) would cancel beyond any precision.
_FIXED_POINTS = [
    arb(point)
    for point in (
        0.6180339887,
        -0.7390851332,
        3.3598856662,
        -2.685452001,
        11.7012,
        -13.3193,
        0.00729735,
        -2.3e-7,
    )
]
_INTO_A_PIECE = (0.3819660113, 0.8346268417)
_PLACE_BITS = 32
_ROUGH_BITS = 16


def fingerprint(integral: Integral) -> Fingerprint | None:
    """Return None if the integrand is zero or not real throughout. The family ignores factor and bounds."""
    integrand, variable = integral.integrand, integral.variable
    with ctx.workprec(PRECISIONS[0]):
        bounds = [_bound(node) for node in integral.bounds or ()]
        if any(bound.is_nan() for bound in bounds) or _is_trivial(integral, bounds):
            return None
        seams = find_seams(integrand, variable)
        chosen = list(_inside([BELOW_ALL, *seams, ABOVE_ALL])) if seams else []
        values = real_values(integrand, variable, [*_FIXED_POINTS, *chosen], "complex")
        unit = next((value for value in values if value is not None and value != 0), arb(1))
        scaled = [None if value is None else value / unit for value in values]
        identity, family = _key(chosen, values, bounds), _key(chosen, scaled)
        return Fingerprint(identity, family, is_giveaway(integral), form(integral))


def _is_trivial(integral: Integral, bounds: Sequence[arb]) -> bool:
    """Real here is as the verifier has it: with neither bounds nor `I`, no part may be complex."""
    reading: Reading = "complex" if bounds or has_imaginary_constant(integral.integrand) else "real"
    lower, upper = sorted(bound.mid() for bound in bounds) or (BELOW_ALL, ABOVE_ALL)
    if bounds and bounds[0].overlaps(bounds[1]):
        return True

    def is_live_among(points: Iterable[arb]) -> bool:
        values = real_values(integral.integrand, integral.variable, list(points), reading)
        return any(value is not None and value != 0 for value in values)

    if is_live_among(_inside([lower, upper])):
        return False
    cuts: list[arb] = []
    with suppress(UndecidedError):
        cuts = find_zeros(breaks([integral.integrand], integral.variable), integral.variable, lower, upper)
    fixed = [point for point in _FIXED_POINTS if lower < point < upper]
    return not is_live_among([*fixed, *_inside([lower, *cuts, upper])])


def _bound(node: Expression) -> arb:
    if node == INFINITY:
        return ABOVE_ALL
    if isinstance(node, Call) and node.name == "Neg":
        return -_bound(node.args[0])
    value: arb = evaluate_constant(node)
    return arb(0) if value.is_finite() and value.contains(0) else value


def _inside(ends: Sequence[arb]) -> Iterator[arb]:
    """Yield points between each two ends, on a grid so coarse that the ends' errors do not move it."""
    for lower, upper in pairwise(ends):
        width = upper - lower if lower.is_finite() and upper.is_finite() else arb(1)
        start = lower if lower.is_finite() else upper - width if upper.is_finite() else arb(0)
        for share in _INTO_A_PIECE:
            grid = arb(2) ** (round(size(width * share)) - _PLACE_BITS)
            yield ((start + width * share) / grid + share).mid().floor() * grid


def _key(*columns: Sequence[Value]) -> str:
    # Exact values such as 1 lie on the very boundaries of rounding. An irrational factor moves them off.
    skew = arb.const_euler()
    digits = [[None if value is None else _digits(value, skew) for value in column] for column in columns]
    return hashlib.blake2b(repr(digits).encode(), digest_size=16).hexdigest()


def _digits(value: arb, skew: arb) -> tuple[object, object] | str:
    if not value.is_finite():
        return "above" if value > 0 else "below"
    # The limit of a slow series is known to a few digits only.
    bits = KEY_BITS if value.rel_accuracy_bits() > KEY_BITS + _ROUGH_BITS else _ROUGH_BITS
    mantissa, exponent = (value * skew).mid().man_exp()
    surplus = mantissa.bit_length() - bits
    return (mantissa >> surplus, exponent + surplus) if surplus > 0 else (mantissa, exponent)
