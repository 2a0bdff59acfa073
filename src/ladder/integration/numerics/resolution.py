"""How much precision a comparison needs before agreement means anything.

`x**2 + x/10**100` agrees with `x**2` to 99 digits. The small term is in plain sight while the tree is
evaluated, though, so a comparison can be made to go deeper than the best-hidden part of either side.
"""

from collections.abc import Callable
from math import inf, log2

from flint import arb

from ladder.integration.expression import Number
from ladder.integration.functions import FUNCTIONS, Ball
from ladder.integration.numerics.evaluation import Evaluation

_FARTHEST_EXPONENT = 2**60
_HIDE_NOTHING = ("log", "sqrt", "Abs", "re", "im", "sign")
# How many bits of these functions' values are those of their limits.
_SATURATION: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(("tanh", "coth", "zeta"), lambda u: 3 * u),
    **dict.fromkeys(("erf", "erfc"), lambda u: 1.5 * u * u),
}


def size(ball: Ball) -> float:
    """Return about the binary logarithm of the magnitude: -inf for zero, and inf where there is no value."""
    magnitude = abs(ball)
    if not magnitude.is_finite():
        return inf
    if 0 < (rough := float(magnitude)) < inf:
        return log2(rough)
    mantissa, exponent = map(int, magnitude.mid().man_exp())
    if not mantissa:
        return -inf
    return max(-_FARTHEST_EXPONENT, min(exponent + mantissa.bit_length(), _FARTHEST_EXPONENT))


def agreement(gap: Ball, value: Ball) -> float:
    """Return the bits to which a difference is known, relative to the value, or to 1 if that may be zero."""
    radius = gap.rad() if isinstance(gap, arb) else gap.real.rad() + gap.imag.rad()
    return -size(radius / abs(value).lower() if value != 0 else radius)


def hidden_bits(evaluation: Evaluation, at: int = 0, nodes: int | None = None) -> float:
    """Return how far below its neighbours the least visible part lies, at one of the evaluation's points.

    Only the first `nodes` nodes that were computed are looked at, if that is given.
    """
    deepest = 2 * log2(10) * evaluation.most_digits
    for node, _ in list(evaluation.computed.values())[:nodes]:
        name = node.name
        if name == "Add":
            parts = node.args
        elif (name in FUNCTIONS and name not in _HIDE_NOTHING) or name == "Pow":
            parts = node.args[-1:]
            if name == "Pow" and isinstance(parts[0], Number) and parts[0].text.isdigit():
                continue
        else:
            continue
        balls = (column[at % len(column)] for column in map(evaluation.column, parts))
        magnitudes = [abs(ball) for ball in balls if ball != 0]
        if not magnitudes:
            continue
        if name == "Add":
            depth = size(max(magnitudes) / min(magnitudes))
        else:
            # cos(u) and sin(u)/u differ from 1 by about u**2, and atan(1/u) from its limit by u.
            depth = 2 * abs(size(magnitudes[0]))
            if name in _SATURATION:
                depth = max(depth, _SATURATION[name](float(magnitudes[0])))
        deepest = max(deepest, depth)
    return deepest
