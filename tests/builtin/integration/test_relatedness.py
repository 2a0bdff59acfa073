from itertools import pairwise

import pytest

from ladder.domain import load_domain

is_related = load_domain("integration").is_related


def test_the_papers_path_from_root_to_leaf_is_related_downwards_only():
    for parent, variant in pairwise(["(x**2+1)/(x**4+2*x**2+1)", "x**2/(x**4+1)", "1/(x**2+1)", "1/x**2"]):
        assert is_related(variant, parent)
        assert not is_related(parent, variant)


@pytest.mark.parametrize(
    ("variant", "parent"),
    [
        ("-t*cos(t/2)", "x*cos(3*x)"),
        ("x**(1/2)", "sqrt(x)"),
        ("cbrt(x)", "x*sqrt(x)"),
        ("2**x", "x*exp(x)"),
        ("sqrt(2)*x", "x**3 + x"),
        ("integrate(x, (x, 0, pi/2))", "integrate(2*x, (x, 0, 1))"),
    ],
)
def test_signs_letters_constants_and_spellings_of_a_function_bring_in_nothing_new(variant, parent):
    assert is_related(variant, parent)


@pytest.mark.parametrize("variant", ["sin(x)", "x**(1/2)", "2**x", "Abs(x)", "x*cos(x) + x**3 + 1"])
def test_a_new_function_or_a_larger_integrand_is_unrelated(variant):
    assert not is_related(variant, "x*cos(x) + x**3")
