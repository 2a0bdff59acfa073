"""Find a period of an expression from its form."""

from fractions import Fraction
from math import lcm

from flint import arb

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.expression import SERIES, Call, Expression, depends_on
from ladder.builtin.integration.numerics.evaluation import evaluate_constant, to_ball
from ladder.builtin.integration.numerics.polynomials import as_ratio
from ladder.builtin.integration.numerics.zeros import CIRCULAR

_LARGEST_DENOMINATOR = 16


def find_period(node: Expression, variable: str) -> arb | None:
    """Return a period, if the variable stands only in linear angles whose speeds are in simple ratios."""
    speeds = _speeds(node, variable)
    if not speeds or not all(speed > 0 for speed in speeds):
        return None
    slowest = min(speeds, key=float)
    turns = 1
    for ratio in (speed / slowest for speed in speeds):
        if not ratio < 2**40:
            return None
        simple = Fraction(float(ratio)).limit_denominator(_LARGEST_DENOMINATOR)
        if not ratio.overlaps(to_ball(simple)):
            return None
        turns = lcm(turns, simple.denominator)
    return 2 * arb.pi() * turns / slowest


def _speeds(node: Expression, variable: str) -> list[arb] | None:
    """The speed of each angle, or None if the variable also stands elsewhere."""
    if not depends_on(node, variable):
        return []
    if not isinstance(node, Call) or node.name in SERIES:
        return None
    if node.name in CIRCULAR and _is_linear(node.args[0], variable):
        slope = differentiate(node.args[0], variable)
        return None if depends_on(slope, variable) else [abs(evaluate_constant(slope))]
    found = []
    for arg in node.args:
        if (speeds := _speeds(arg, variable)) is None:
            return None
        found += speeds
    return found


def _is_linear(node: Expression, variable: str) -> bool:
    ratio = as_ratio(node, variable)
    return ratio is not None and (ratio[0].degree(), ratio[1].degree()) == (1, 0)
