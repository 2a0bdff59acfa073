"""Limits of infinite sums and products. These balls hold an estimate of the error, not a bound."""

import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from math import comb

from flint import arb, ctx

from ladder.builtin.integration.functions import NAN, Ball

Terms = Callable[[int, int], list[Ball]]
"""Gives the terms from one position up to another, counting from 0."""

_BATCH_ENDS = (0, 32, 96, 256)
_EXTRAPOLATED_TERMS = 48
_NOISY_BITS = 24


def infinite_sum(terms: Terms) -> Ball:
    """Return the sum, or NaN if it is not seen to converge."""
    known: list[Ball] = []
    for begin, end in pairwise(_BATCH_ENDS):
        known += terms(begin, end)
        total, tail = sum(known, arb(0)), _largest(known[-16:])
        if not total.is_finite():
            return NAN
        if tail < _largest(known) * arb(2) ** (_NOISY_BITS - ctx.prec):
            return widened(total, 16 * tail)
    return extrapolate(known) if _converges(known) else NAN


def infinite_product(factors: Terms) -> Ball:
    """Return the product, as the sum of the steps between partial products."""
    partial = [arb(1)]

    def steps(begin: int, end: int) -> list[Ball]:
        partial[-1:] = accumulate(factors(begin, end), operator.mul, initial=partial[-1])
        return [after - before if at else after for at, (before, after) in enumerate(pairwise(partial))][
            begin:
        ]

    return infinite_sum(steps)


def extrapolate(terms: Sequence[Ball]) -> Ball:
    """Return the limit of a convergent series, by whichever of two methods agrees better with itself."""
    sums = list(accumulate(terms))[:_EXTRAPOLATED_TERMS]
    best = NAN
    for estimates in (list(_levin(terms, sums)), list(_wynn(sums))):
        for older, old, new in zip(estimates, estimates[1:], estimates[2:], strict=False):
            candidate = widened(new, 16 * (abs(new - old) + abs(new - older)))
            if candidate.is_finite() and not candidate.rad() >= best.rad():
                best = candidate
    return best


def widened(ball: Ball, error: arb) -> Ball:
    return ball + arb(0, error.abs_upper())


def _largest(terms: Sequence[Ball]) -> Ball:
    return max(term.abs_upper() for term in terms)


def _converges(terms: Sequence[Ball]) -> bool:
    """Extrapolation gives divergent series a value too, so how the terms shrink is judged first."""
    count = len(terms)
    early, middle, late = (
        max(abs(term).mid() for term in terms[end - 8 : end]) for end in (count // 4, count // 2, count)
    )
    # Over a doubling, a power of k falls by a fixed factor, and a geometric term by the last factor squared.
    first, second = (early / middle).log(), (middle / late).log()
    if not (second > 0 and second > 0.9 * first):
        return False
    oscillates = abs(sum(terms[count // 2 :])) < sum(map(abs, terms[count // 2 :])) / 4
    return bool(oscillates or second > 1.9 * first > 0 or second > 1.1 * arb(2).log())


def _levin(terms: Sequence[Ball], sums: Sequence[Ball]) -> Iterator[Ball]:
    """Levin's u-transform, for terms that behave like a power of their position, alternating or not."""
    skipped = 2
    weights = [1 / ((at + 1) * terms[at]) for at in range(skipped, len(sums))]
    for order in range(3, len(weights), 3):
        scaled = [
            (-1) ** j * comb(order, j) * (skipped + j + 1) ** (order - 1) * weights[j]
            for j in range(order + 1)
        ]
        yield sum(map(operator.mul, scaled, sums[skipped:])) / sum(scaled)


def _wynn(sums: Sequence[Ball]) -> Iterator[Ball]:
    """Wynn's epsilon algorithm, for sums of geometric terms, such as those of a Fourier or power series."""
    current = [after for before, after in pairwise(sums) if after != before]
    previous: list[Ball] = [0] * len(current)
    for order in range(len(current)):
        if order % 2 == 0:
            if not current[-1].is_finite():
                return
            # A column that is constant has found the limit, and the next one would divide by zero.
            is_settled = len(current) > 2 and all(value.overlaps(current[-1]) for value in current[-3:])
            yield from current[-3:] if is_settled else current[-1:]
        steps = zip(previous[1:], pairwise(current), strict=False)
        previous, current = current, [below + 1 / (right - left) for below, (left, right) in steps]
