"""Decide whether an answer is the value of a definite integral, by its reference answer or by quadrature."""

from dataclasses import replace
from math import ceil

from flint import ctx

from ladder.builtin.integration.decimals import FEWEST_DIGITS, Rounded, as_rounded
from ladder.builtin.integration.expression import SERIES, ZERO, Census, Expression, Integral, holds
from ladder.builtin.integration.functions import Ball
from ladder.builtin.integration.numerics.enclosure import MOST_BITS, enclose
from ladder.builtin.integration.numerics.evaluation import Evaluation, evaluate_constant
from ladder.builtin.integration.numerics.extra_bits import extra_bits
from ladder.builtin.integration.numerics.panels import NO_AREA, Area
from ladder.builtin.integration.numerics.quadrature import BITS, MOST_OPERATIONS, integrate
from ladder.builtin.integration.numerics.resolution import agreement, hidden_in_value, size
from ladder.builtin.integration.numerics.series import widened
from ladder.builtin.integration.numerics.symmetry import is_odd
from ladder.builtin.integration.protocols.antiderivative import (
    FIRST_PRECISION,
    MOST_PRECISION,
    SPARE_BITS,
    check_antiderivative,
)
from ladder.builtin.integration.reference import has_decimals
from ladder.builtin.integration.undecided import UndecidedError
from ladder.domain import Verdict

FINE_BITS = 330
FEWEST_BITS = 50

_PRECISIONS = (FIRST_PRECISION, 2048, MOST_PRECISION)
_PRECISION_OF_THE_ANSWER = 4096
_DEEP = FINE_BITS - SPARE_BITS
_ERROR_MARGIN = 16
_SPARE_BITS_OF_QUADRATURE = 16
_BITS_OF_PROMISE = 16
_OPERATIONS_OF_A_PRECAUTION = 300_000


def check_value(integral: Integral, answer: Expression, reference: Expression | None) -> Verdict:
    """An exact reference decides. A rounded one does so only where quadrature cannot."""
    if reference is None:
        return _against_quadrature(integral, answer)
    if not has_decimals(reference):
        return _against_reference(answer, reference)
    try:
        return _against_quadrature(integral, answer)
    except UndecidedError:
        if _computed(integral, MOST_OPERATIONS) is not None:
            raise
    return _against_decimals(answer, reference)


def is_contradicted(reference: Expression, integral: Integral, *, thoroughly: bool) -> bool:
    """Whether quadrature converges to another value than an exact reference.

    Unless `thoroughly`, the quadrature is a short one, and a series is too slow to try.
    """
    if has_decimals(reference) or (not thoroughly and holds(integral.integrand, *SERIES)):
        return False
    value = _computed(integral, MOST_OPERATIONS if thoroughly else _OPERATIONS_OF_A_PRECAUTION)
    if value is None:
        return False
    with ctx.workprec(_PRECISION_OF_THE_ANSWER):
        gap = evaluate_constant(reference, "complex") - value
        return bool(gap.is_finite() and not gap.contains(0))


def _computed(integral: Integral, operations: int) -> Ball | None:
    """The integral's value, if quadrature converges."""
    try:
        area = integrate(integral, BITS, operations)
    except UndecidedError:
        return None
    with ctx.workprec(FIRST_PRECISION):
        return _margin(area) if _accuracy(area) >= FEWEST_BITS or _is_complete(area) else None


def _against_decimals(answer: Expression, reference: Expression) -> Verdict:
    """Too few digits can refute an answer. They confirm only one that shows them to be exact, as 1/2 does."""
    verdict = _against_reference(answer, reference)
    if _long_decimal(reference) or (verdict and not has_decimals(answer)):
        return verdict
    with ctx.workprec(FIRST_PRECISION):
        rounded = as_rounded(reference)
        if not verdict and rounded and not rounded.fits(evaluate_constant(answer, "complex")):
            return verdict
    raise UndecidedError("quadrature fails, and the reference has too few digits")


def _against_reference(answer: Expression, reference: Expression) -> Verdict:
    rounded, rounded_reference = _long_decimal(answer), _long_decimal(reference)
    for precision in _PRECISIONS:
        with ctx.workprec(precision):
            evaluation = Evaluation({}, "complex")
            (found,), (expected,) = evaluation.column(answer), evaluation.column(reference)
            gap = found - expected
            if not gap.is_finite():
                continue
            if rounded and rounded.fits(expected) and agreement(gap, expected) > FEWEST_BITS:
                return Verdict("correct")
            if rounded_reference and rounded_reference.fits(found) and agreement(gap, found) > FEWEST_BITS:
                return Verdict("correct")
            if not gap.contains(0):
                return _differs(found, expected)
            if (
                gap.is_zero()
                or min(agreement(gap, expected), precision) >= hidden_in_value(evaluation) + SPARE_BITS
            ):
                return Verdict("correct")
    if found.real.is_nan():
        return Verdict("wrong", "it has no value")
    raise UndecidedError(f"{MOST_PRECISION:,} bits cannot tell the answer from the reference")


def _against_quadrature(integral: Integral, answer: Expression) -> Verdict:
    with ctx.workprec(_PRECISION_OF_THE_ANSWER):
        evaluation = Evaluation({}, "complex")
        (found,) = evaluation.column(answer)
        if found.real.is_nan():
            return Verdict("wrong", "it has no value")
        if not found.is_finite() or not (found.is_zero() or agreement(found, found) > FEWEST_BITS):
            raise UndecidedError("the answer's value cannot be computed")
        rounded = _long_decimal(answer)
        hidden = 0 if rounded else hidden_in_value(evaluation)
        needed = max(FEWEST_BITS, hidden + _SPARE_BITS_OF_QUADRATURE)
        return _compare(found, rounded, _area_to_judge(integral, found, needed), needed)


def _area_to_judge(integral: Integral, found: Ball, needed: float) -> Area:
    """Integrate, and again with more bits if that leaves the answer or a faint part in doubt."""
    area = integrate(integral)
    if _is_noise(area) and check_antiderivative(
        replace(integral, bounds=None), ZERO, Census.of(ZERO), seed=0
    ):
        return NO_AREA
    extra, margin = extra_bits(integral), _margin(area)
    if area.value.is_zero() or not margin.is_finite():
        return area
    if margin.contains(0) and extra.for_terms > _DEEP and not is_odd(integral, MOST_PRECISION):
        if (enclosure := enclose(integral, MOST_BITS)) is None or not _is_sharp(enclosure, area, MOST_BITS):
            raise UndecidedError(
                "the integrand's large terms cancel, and quadrature cannot see its small ones"
            )
        return Area(enclosure, area.mass)
    depth = max(needed, *extra) if margin.overlaps(found.real) else 0
    if _DEEP < depth < MOST_BITS - 2 * SPARE_BITS:
        # Rounded up, so that the answers to one problem share an enclosure.
        bits = FIRST_PRECISION * ceil((depth + 2 * SPARE_BITS) / FIRST_PRECISION)
        if (enclosure := enclose(integral, bits)) is not None and _is_sharp(enclosure, area, bits):
            return Area(enclosure, area.mass)
    if _accuracy(area) < needed and _deserves_second_look(area, found):
        return _refined(integral, area, MOST_OPERATIONS)
    return _refined(integral, area, _OPERATIONS_OF_A_PRECAUTION) if depth > BITS * 3 / 4 else area


def _is_sharp(enclosure: Ball, area: Area, bits: int) -> bool:
    return size(enclosure.rad() / area.mass) < SPARE_BITS - bits


def _is_noise(area: Area) -> bool:
    """Whether the integrand may be zero throughout, leaving nothing to measure the error against."""
    return bool(area.value.is_finite() and area.value.contains(0)) and not _is_complete(area)


def _refined(integral: Integral, area: Area, operations: int) -> Area:
    try:
        finer = integrate(integral, FINE_BITS, operations)
    except UndecidedError:
        return area
    return finer if finer.value.rad() < area.value.rad() else area


def _deserves_second_look(area: Area, found: Ball) -> bool:
    """The value may be lost in cancellation or a strong singularity, or the answer may have a tiny part."""
    if area.value.is_zero() or size(area.value.rad() / area.mass) > -_BITS_OF_PROMISE:
        return False
    return _accuracy(area) < FEWEST_BITS or bool(_margin(area).overlaps(found.real))


def _compare(found: Ball, rounded: Rounded | None, area: Area, needed: float) -> Verdict:
    expected, accuracy = _margin(area), _accuracy(area)
    is_zero = expected.contains(0) and _is_complete(area)
    if accuracy < FEWEST_BITS and not is_zero:
        raise UndecidedError("quadrature does not converge; the integral may diverge")
    if rounded and not is_zero and rounded.fits(expected):
        return Verdict("correct")
    if not (found - expected).contains(0):
        return _differs(found, expected)
    if is_zero and not found.contains(0):
        raise UndecidedError("the value is too small for quadrature to tell from zero")
    if not is_zero and accuracy < needed:
        raise UndecidedError("a part of the answer is too small for quadrature to check")
    return Verdict("correct")


def _margin(area: Area) -> Ball:
    return widened(area.value, _ERROR_MARGIN * area.value.rad())


def _accuracy(area: Area) -> float:
    return agreement(area.value, area.value) if area.value != 0 else 0


def _is_complete(area: Area) -> bool:
    """Whether quadrature came near its aim, which is set against the integral of the magnitude."""
    return area.value.is_zero() or size(area.value.rad() / area.mass) < 20 - BITS


def _long_decimal(node: Expression) -> Rounded | None:
    rounded = as_rounded(node)
    return rounded if rounded and rounded.digits >= FEWEST_DIGITS else None


def _differs(found: Ball, expected: Ball) -> Verdict:
    if found.imag != 0 and expected.imag.contains(0):
        return Verdict("wrong", "it is not real")
    if abs(size(found)) > MOST_PRECISION and not found.is_zero():
        return Verdict("wrong", "its value is far too large or too small")
    gap = abs(found - expected).str(3, radius=False)
    return Verdict("wrong", f"its value, {found.real.str(8, radius=False)}, is off by {gap}")
