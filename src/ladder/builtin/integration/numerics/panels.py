"""Adaptive quadrature over spans on which the integrand is smooth, though perhaps not at their ends.

A panel that touches a span's end takes the tanh-sinh rule, whose nodes crowd into a singularity or a spike.
The others take Gauss-Legendre rules of rising order. A panel that neither can finish is halved. The error
of a panel is estimated from two successive rules.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from flint import arb, ctx

from ladder.builtin.integration.expression import Expression
from ladder.builtin.integration.functions import NAN
from ladder.builtin.integration.numerics.evaluation import Evaluation, Reading, real_value
from ladder.builtin.integration.numerics.series import widened
from ladder.builtin.integration.undecided import UndecidedError

_CROWDED = 0
"""The order that stands for the tanh-sinh rule."""
_LOW_ORDER, _HIGHEST_ORDER = 16, 256
_MANY_SPANS = 256
_COARSEST_LEVEL = 3
# Arb's exponents have no bound, so the nodes can go as far as exp(exp(80)), which 1/(x*log(x)**2) needs.
_REACHES = (5, 8, 16, 80)
_POINTS_AT_ONCE = 4096
_ZERO, _UNKNOWN = arb(0), arb.pos_inf()


class NotRealError(UndecidedError):
    def __init__(self) -> None:
        super().__init__("the integrand is not real and finite on the whole interval")


@dataclass(frozen=True)
class Area:
    value: arb
    """The radius includes the estimated error."""
    mass: arb
    """The integral of the magnitude, roughly."""

    def __add__(self, other: "Area") -> "Area":
        return Area(self.value + other.value, self.mass + other.mass)


NO_AREA = Area(_ZERO, _ZERO)


@dataclass
class _Panel:
    span: int
    lower: arb
    upper: arb
    order: int
    at_ends: tuple[bool, bool] = (True, True)
    ray: tuple[arb, int] | None = None
    """The start and direction of an infinite span. The panel's variable is then t, at distance 1/t - 1."""
    value: arb = NAN
    mass: arb = _ZERO
    error: arb = _UNKNOWN
    is_final: bool = False


class Integrator:
    """Integrates until `bits` bits are right or `budget` operations are spent, over all its calls."""

    def __init__(self, integrand: Expression, variable: str, reading: Reading, budget: int) -> None:
        self._integrand, self._variable, self._reading = integrand, variable, reading
        self._budget = budget

    def areas(self, spans: Sequence[tuple[arb, arb]], bits: int, *, is_tame: bool = False) -> list[Area]:
        """Return each span's area. `is_tame` tries the cheaper rule first, at the risk of missing a spike."""
        order = 2 if len(spans) > _MANY_SPANS else _LOW_ORDER if is_tame else _CROWDED
        panels = [_first_panel(at, lower, upper, order) for at, (lower, upper) in enumerate(spans)]
        pending, tolerance = panels, _ZERO
        with ctx.workprec(bits + 128):
            while pending and self._budget > 0:
                self._estimate(pending, bits, tolerance)
                tolerance = sum((panel.mass for panel in panels), _ZERO).mid() * arb(2) ** -bits
                done: list[_Panel] = []
                pending = []
                for panel in panels:
                    if panel.is_final or panel.error <= tolerance or self._budget <= 0:
                        done.append(panel)
                    else:
                        pending += _refined(panel, bits)
                panels = done + pending
            areas = [NO_AREA] * len(spans)
            for panel in panels:
                areas[panel.span] += Area(widened(panel.value, panel.error), panel.mass)
        return areas

    def _estimate(self, panels: Sequence[_Panel], bits: int, tolerance: arb) -> None:
        by_order = defaultdict(list)
        for panel in panels:
            by_order[panel.order].append(panel)
        for order, alike in by_order.items():
            step = 1 if order == _CROWDED else max(1, _POINTS_AT_ONCE // order)
            for start in range(0, len(alike), step):
                if self._budget <= 0:
                    return
                if order == _CROWDED:
                    # The distance of a node from a singular end must survive being added to that end.
                    with ctx.workprec(4 * bits + 64):
                        self._tanh_sinh(alike[start], bits, tolerance)
                else:
                    self._gauss(alike[start : start + step], order)

    def _gauss(self, panels: Sequence[_Panel], order: int) -> None:
        nodes, weights = _gauss_rule(order, ctx.prec)
        widths = [panel.upper - panel.lower for panel in panels]
        columns = [
            [p.lower + width * node for node in nodes] for p, width in zip(panels, widths, strict=True)
        ]
        for panel, width, heights in zip(panels, widths, self._heights(panels, columns), strict=True):
            terms = list(map(operator.mul, weights, heights))
            value = width * sum(terms)
            if not value.is_finite():
                raise NotRealError
            change = abs(value.mid() - panel.value.mid())
            panel.error = change.upper() if change.is_finite() else _UNKNOWN
            panel.value, panel.mass = value, (width * sum(map(abs, terms))).mid()
            panel.is_final = panel.error < value.rad()

    def _tanh_sinh(self, panel: _Panel, bits: int, tolerance: arb) -> None:
        (centre,) = self._terms(panel, 0, [0.0])
        sides = [self._outward(panel, side, centre, bits) for side in (0, 1)]
        terms = [centre, *sides[0], *sides[1]]
        reaches = [len(side) / 2**_COARSEST_LEVEL for side in sides]
        left_out = sum(max(abs(term).upper() for term in [centre, *side][-2:]) for side in sides)
        value = sum(terms) / 2**_COARSEST_LEVEL
        for level in range(_COARSEST_LEVEL + 1, bits.bit_length()):
            for side, reach in enumerate(reaches):
                terms += self._terms(panel, side, [k / 2**level for k in range(1, int(reach * 2**level), 2)])
            previous, value = value, sum(terms) / 2**level
            if not value.is_finite():
                raise NotRealError
            change = abs(value.mid() - previous.mid())
            panel.value, panel.mass = value, (sum(map(abs, terms)) / 2**level).mid()
            panel.error = (change + left_out).upper()
            # Halving cannot mend what lies beyond the last node, nor the integrand's own error.
            panel.is_final = change < left_out + value.rad()
            if panel.is_final or panel.error <= tolerance.max(panel.mass * arb(2) ** -bits):
                return

    def _outward(self, panel: _Panel, side: int, centre: arb, bits: int) -> list[arb]:
        """The coarsest terms towards one end, for as long as they matter and can be computed."""
        terms: list[arb] = []
        mass = abs(centre)
        for reach in _REACHES:
            steps = range(len(terms) + 1, reach * 2**_COARSEST_LEVEL + 1)
            for term in self._terms(panel, side, [k / 2**_COARSEST_LEVEL for k in steps]):
                if not term.is_finite() or term.rad() > (mass + abs(term.mid())) * arb(2) ** -(bits // 2):
                    return terms
                terms.append(term)
                mass += abs(term)
            if abs(terms[-1]) <= mass * arb(2) ** -(bits + 16):
                break
        negligible = mass * arb(2) ** -(bits + 16)
        while len(terms) > 2 and all(abs(term) < negligible for term in terms[-3:]):
            terms.pop()
        return terms

    def _terms(self, panel: _Panel, side: int, steps: Sequence[float]) -> list[arb]:
        width = panel.upper - panel.lower
        end, inward = (panel.upper, -width) if side else (panel.lower, width)
        rule = [_tanh_sinh_node(step, ctx.prec) for step in steps]
        (heights,) = self._heights([panel], [[end + inward * distance for distance, _ in rule]])
        return [width * weight * height for (_, weight), height in zip(rule, heights, strict=True)]

    def _heights(self, panels: Sequence[_Panel], columns: Sequence[list[arb]]) -> Iterator[list[arb]]:
        """The integrand at each panel's points, in that panel's own variable."""
        points = []
        for panel, column in zip(panels, columns, strict=True):
            points += [panel.ray[0] + panel.ray[1] * (1 / t - 1) for t in column] if panel.ray else column
        evaluation = Evaluation({self._variable: points}, self._reading)
        values = map(real_value, evaluation.at_each_point(self._integrand))
        self._budget -= (evaluation.operations + 4 * len(points)) * max(1, ctx.prec // 256)
        for panel, column in zip(panels, columns, strict=True):
            yield [next(values) / (t * t) if panel.ray else next(values) for t in column]


def _first_panel(span: int, lower: arb, upper: arb, order: int) -> _Panel:
    if lower.is_finite() and upper.is_finite():
        return _Panel(span, lower, upper, order)
    return _Panel(span, _ZERO, arb(1), _CROWDED, ray=(lower, 1) if lower.is_finite() else (upper, -1))


def _refined(panel: _Panel, bits: int) -> list[_Panel]:
    if panel.order != _CROWDED:
        # At an end, a rule with over half a node for each bit has most likely met a singularity.
        if panel.order < (bits / 2 if any(panel.at_ends) else _HIGHEST_ORDER):
            return [replace(panel, order=2 * panel.order)]
        if any(panel.at_ends):
            return [replace(panel, order=_CROWDED)]
    middle = ((panel.lower + panel.upper) / 2).mid()
    inner = max(_LOW_ORDER, panel.order // 2)
    halves = (
        (panel.lower, middle, (panel.at_ends[0], False)),
        (middle, panel.upper, (False, panel.at_ends[1])),
    )
    return [
        _Panel(
            panel.span, lower, upper, _CROWDED if any(ends) else inner, ends, panel.ray, mass=panel.mass / 2
        )
        for lower, upper, ends in halves
    ]


@lru_cache(maxsize=64)
def _gauss_rule(order: int, _precision: int) -> tuple[list[arb], list[arb]]:
    """Nodes and weights on the interval from 0 to 1."""
    rule = [arb.legendre_p_root(order, k, weight=True) for k in range(order)]
    return [(1 + node) / 2 for node, _ in rule], [weight / 2 for _, weight in rule]


@lru_cache(maxsize=16_384)
def _tanh_sinh_node(step: float, _precision: int) -> tuple[arb, arb]:
    """A node's distance from the nearer end of the interval from 0 to 1, and its weight."""
    sinh, cosh = arb(step).sinh_cosh()
    distance = 1 / (1 + (arb.pi() * sinh).exp())
    return distance, arb.pi() * cosh * distance * (1 - distance)
