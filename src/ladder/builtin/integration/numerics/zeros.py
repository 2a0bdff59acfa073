"""Find where an expression takes given values.

While the variable stands in one argument only, the outermost function is undone. That reaches a root at any
distance, and the two ends of an interval however narrow. What is left is a polynomial, or else is scanned.
"""

from collections.abc import Callable, Iterable, Sequence
from math import ceil, floor

from flint import arb, ctx

from ladder.builtin.integration.expression import (
    Call,
    Expression,
    Symbol,
    call,
    depends_on,
    holds,
    rational_value,
)
from ladder.builtin.integration.numerics.evaluation import evaluate, evaluate_constant
from ladder.builtin.integration.numerics.polynomials import as_ratio, solve_ratio
from ladder.builtin.integration.numerics.scanning import scan
from ladder.builtin.integration.undecided import UndecidedError

MOST_ZEROS = 20_000
BELOW_ALL, ABOVE_ALL = arb.neg_inf(), arb.pos_inf()

_PERIODS_EACH_WAY = 2
_MOST_ANCHORS = 6
_MOST_SCANNED_ON_A_LINE = 16
_GRID_STEPS = 256
_NEAR = [step * 0.2371 for step in range(1, 30)]
_OFFSETS = [1e-30, 1e-9, 1e-4, 0.01, 0.07, *_NEAR, *(7.3 * 1.4**k for k in range(10))]
_OFFSETS += [10.0**k for k in (*range(3, 13), 15, 20, 30, 100)]

Inverse = Callable[[arb], list[arb]]


def _plus_or_minus(u: arb) -> list[arb]:
    return [u, -u]


def _by(name: str) -> Inverse:
    return lambda level: [getattr(level, name)()]


_INVERSES: dict[str, Inverse] = {
    # These change only at their own break, which is searched for separately.
    **dict.fromkeys(("sign", "Heaviside"), lambda _: []),
    # These pass a level at one of the jumps next to it.
    **dict.fromkeys(("floor", "ceiling"), lambda level: [level.mid().floor() + step for step in (-1, 0, 1)]),
    **{name: _by(f"a{name}") for name in ("sinh", "tanh")},
    **{f"a{name}": _by(name) for name in ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh")},
    "Neg": lambda level: [-level],
    "exp": _by("log"),
    "erf": _by("erfinv"),
    "log": lambda level: _plus_or_minus(level.exp()),
    "sqrt": lambda level: [] if level < 0 else [level * level],
    "Abs": lambda level: [] if level < 0 else _plus_or_minus(level),
    "cosh": lambda level: _plus_or_minus(level.acosh()),
    "sech": lambda level: _plus_or_minus((1 / level).acosh()),
}
# The solutions within one turn of 2π.
_PERIODIC_INVERSES: dict[str, Inverse] = {
    "sin": lambda level: [level.asin(), arb.pi() - level.asin()],
    "cos": lambda level: _plus_or_minus(level.acos()),
    "tan": lambda level: [level.atan(), level.atan() + arb.pi()],
    "cot": lambda level: [arb.pi() / 2 - level.atan(), -arb.pi() / 2 - level.atan()],
    "sec": lambda level: _PERIODIC_INVERSES["cos"](1 / level),
    "csc": lambda level: _PERIODIC_INVERSES["sin"](1 / level),
}
CIRCULAR = tuple(_PERIODIC_INVERSES)


def is_periodic(node: Expression) -> bool:
    """Whether the node holds a circular function, and so may have zeros without end."""
    return holds(node, *CIRCULAR)


def find_zeros(
    formulas: Iterable[Expression], variable: str, lower: arb = BELOW_ALL, upper: arb = ABOVE_ALL
) -> list[arb]:
    """Return, in order, the exact points between the bounds at which a formula is zero, and a few others.

    On an infinite interval, zeros that repeat are followed for a few periods around 0 and around the rest.
    """
    search = _Search(variable, lower, upper)
    for formula in sorted(dict.fromkeys(formulas), key=is_periodic):
        search.anchors += search.solve(formula, [arb(0)])
    return search.in_order(search.anchors)


def solve(node: Expression, variable: str, levels: Sequence[arb], lower: arb, upper: arb) -> list[arb]:
    """Return, in order, the points between the bounds at which the node takes one of the levels."""
    search = _Search(variable, lower, upper)
    return search.in_order(search.solve(node, levels))


class _Search:
    def __init__(self, variable: str, lower: arb, upper: arb) -> None:
        self._variable = variable
        self._lower, self._upper = lower, upper
        self._is_bounded = lower.is_finite() and upper.is_finite()
        self.anchors: list[arb] = []
        """The zeros found so far. One of them may be the edge of the only region where the next can lie."""

    def in_order(self, points: Sequence[arb]) -> list[arb]:
        """Sort the points that lie inside, and keep one of those that differ by rounding alone."""
        if not points:
            return []
        nearly = arb(2) ** (-ctx.prec * 3 // 4)
        kept = [self._lower]
        for point in sorted(point.mid() for point in points):
            margin = nearly * abs(point)
            if kept[-1] < point - margin and point + margin < self._upper:
                kept.append(point)
        return kept[1:]

    def solve(self, node: Expression, levels: Sequence[arb]) -> list[arb]:
        if isinstance(node, Symbol):
            return list(levels) if node.name == self._variable else []
        if not levels or not isinstance(node, Call):
            return []
        varying = [arg for arg in node.args if depends_on(arg, self._variable)]
        if not varying:
            return []
        if len(varying) == 1 and (inner := self._undo(node, varying[0], levels)) is not None:
            return self.solve(varying[0], [_snapped(level) for level in inner if level.is_finite()])
        if node.name in ("Mul", "Div", "Pow") and all(level == 0 for level in levels):
            factors = varying if node.name == "Mul" else node.args[:1]
            return [point for factor in factors for point in self.solve(factor, levels)]
        if ratio := as_ratio(node, self._variable):
            return [root for level in levels for root in solve_ratio(ratio, level)]
        most = MOST_ZEROS if self._is_bounded else _MOST_SCANNED_ON_A_LINE * len(levels)
        return scan(node, self._variable, levels, self._grid(), most)

    def _undo(self, node: Call, inner: Expression, levels: Sequence[arb]) -> list[arb] | None:
        """The values of `inner` that give the node one of the levels, or None if it cannot be undone."""
        name = node.name
        if name in _PERIODIC_INVERSES:
            return self._repeated(inner, [u for level in levels for u in _PERIODIC_INVERSES[name](level)])
        if name in _INVERSES:
            return [u for level in levels for u in _INVERSES[name](level)]
        if name not in ("Add", "Mul", "Div", "Pow"):
            return None
        others = [arg for arg in node.args if arg is not inner]
        other = evaluate_constant(others[0] if len(others) == 1 else call(name, *others), "magnitude")
        is_first = inner is node.args[0]
        if not other.is_finite():
            return None
        if name == "Add":
            return [level - other for level in levels]
        if name == "Mul":
            return [level / other for level in levels]
        if name == "Div":
            return [level * other if is_first else other / level for level in levels]
        if not is_first:
            return [level.log() / other.log() for level in levels]
        return [u for level in levels for u in _roots(level, others[0], other)]

    def _repeated(self, angle: Expression, solutions: list[arb]) -> list[arb]:
        """Add to each solution the whole turns that the angle makes."""
        if not (solutions := [solution for solution in solutions if solution.is_finite()]):
            return []
        turn = 2 * arb.pi()
        points = self._grid() if self._is_bounded else [a + d for a in self._centres() for d in (-0.7, 0.7)]
        reached = [u / turn for u in evaluate(angle, self._variable, points, "magnitude")]
        if self._is_bounded:
            turns = [float(count) for count in reached if abs(count) < 2**50] or [0.0]
            slack = (max(turns) - min(turns)) / 50  # The grid may have missed the extremes.
            least, most = min(turns) - slack, max(turns) + slack
            if (most - least) * len(solutions) > MOST_ZEROS:
                raise UndecidedError(f"the integrand has more than {MOST_ZEROS:,} jumps, corners or peaks")
            return [
                solution + count * turn
                for solution, share in ((solution, float(solution / turn)) for solution in solutions)
                for count in range(ceil(least - share), floor(most - share) + 1)
            ]
        steps = range(-_PERIODS_EACH_WAY, _PERIODS_EACH_WAY + 1)
        wholes = [(count + 0.5).mid().floor().fmpz() for count in reached if _is_countable(count)] or [0]
        counts = {int(whole) + step for whole in wholes for step in steps}
        return [solution + count * turn for count in counts for solution in solutions]

    def _centres(self) -> list[arb]:
        known = self.in_order(self.anchors)
        if len(known) > _MOST_ANCHORS:
            known = known[: _MOST_ANCHORS // 2] + known[-_MOST_ANCHORS // 2 :]
        centres = [arb(0)]
        for point in (*known, self._lower, self._upper):
            if point.is_finite() and all(abs(point - centre) > 4 for centre in centres):
                centres.append(point)
        return centres

    def _grid(self) -> list[arb]:
        if self._is_bounded:
            width = self._upper - self._lower
            shares = [arb(step + 0.0137) / _GRID_STEPS for step in range(_GRID_STEPS)]
            shares += [share for depth in (10, 20, 40) for share in (arb(2) ** -depth, 1 - arb(2) ** -depth)]
            points = [self._lower + width * share for share in shares]
        else:
            points = [c + sign * d for c in self._centres() for d in _OFFSETS for sign in (-1, 1)]
        edges = [*self.anchors[:_GRID_STEPS], arb(0)]
        points += [edge + sign * 2.0**-60 for edge in edges for sign in (-1, 0, 1)]
        return self.in_order(points)


def _is_countable(turns: arb) -> bool:
    """Whether the precision tells one turn from the next, with bits to spare for the points between."""
    return bool(abs(turns) < 2 ** (ctx.prec // 2))


def _roots(level: arb, power: Expression, value: arb) -> list[arb]:
    """The real numbers whose power is the level."""
    if level == 0:
        return [level] if value > 0 else []
    root = abs(level) ** (1 / value)
    exact = rational_value(power)
    if exact is None or exact.denominator % 2 == 0:
        return [root] if level > 0 else []
    if exact.numerator % 2 == 0:
        return _plus_or_minus(root) if level > 0 else []
    return [root * level.sgn()]


def _snapped(level: arb) -> arb:
    """An inverse may have no value a rounding error beyond 0 or 1, though it has one there."""
    whole = None if level.is_exact() or not abs(level) < 2**60 else level.unique_fmpz()
    return level if whole is None else arb(whole)
