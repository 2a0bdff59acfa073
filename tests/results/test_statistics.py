from itertools import combinations
from math import comb
from statistics import fmean

import pytest
from scipy.stats import binomtest

from ladder.results.scores import interval, pass_at


@pytest.mark.parametrize(("k", "correct"), [(1, 2), (3, 0), (3, 2), (5, 3), (7, 1)])
def test_pass_at_k_is_the_share_of_subsets_with_a_correct_attempt(k, correct):
    attempts = [True] * correct + [False] * (7 - correct)

    assert pass_at(k, correct=correct, attempts=7) == pytest.approx(
        fmean(map(any, combinations(attempts, k)))
    )


def test_pass_at_k_has_no_bias():
    rate, attempts = 0.15, 10
    expected = sum(
        comb(attempts, c) * rate**c * (1 - rate) ** (attempts - c) * pass_at(4, correct=c, attempts=attempts)
        for c in range(attempts + 1)
    )

    assert expected == pytest.approx(1 - (1 - rate) ** 4)


def test_pass_at_k_needs_k_attempts():
    with pytest.raises(ValueError, match="pass@3"):
        pass_at(3, correct=1, attempts=2)


@pytest.mark.parametrize(("correct", "problems"), [(0, 1), (0, 20), (7, 20), (96, 100), (100, 100)])
def test_the_interval_is_scipys_wilson_interval(correct, problems):
    expected = binomtest(correct, problems).proportion_ci(method="wilson")

    assert interval(correct / problems, problems) == pytest.approx(tuple(expected))
