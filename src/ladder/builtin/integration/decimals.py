"""Decimals that stand for a value rounded to their own length."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from flint import arb

from ladder.builtin.integration.expression import Call, Expression, Number, rational_value
from ladder.builtin.integration.functions import Ball
from ladder.builtin.integration.numerics.evaluation import to_ball

FEWEST_DIGITS = 6


class Rounded(NamedTuple):
    value: Fraction
    last_place: Fraction
    digits: int

    def fits(self, exact: Ball) -> bool:
        """Whether the digits can be those of the ball, rounded or cut short."""
        if not exact.is_finite() or exact.imag != 0:
            return False
        sign = -1 if self.value < 0 else 1
        excess = sign * (exact.real - to_ball(self.value)) / to_ball(self.last_place)
        return bool(excess < 1 and not excess < arb(-0.5))


def as_rounded(node: Expression) -> Rounded | None:
    """Read `-0.214602`, `1.26449e-3` or `1.26449*10**-3`, and return None for any other form."""
    match node:
        case Number(text) if "." in text:
            _, digits, exponent = Decimal(text).as_tuple()
            return Rounded(Fraction(text), Fraction(10) ** int(exponent), len(digits) if any(digits) else 0)
        case Call("Neg", (inner,)) if rounded := as_rounded(inner):
            return rounded._replace(value=-rounded.value)
        case Call("Mul", (inner, Call("Pow", (Number("10"), _)) as power)) if rounded := as_rounded(inner):
            if scale := rational_value(power):
                return Rounded(rounded.value * scale, rounded.last_place * scale, rounded.digits)
    return None
