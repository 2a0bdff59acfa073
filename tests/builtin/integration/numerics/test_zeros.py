import pytest
from flint import arb, ctx

from ladder.builtin.integration.notation import parse
from ladder.builtin.integration.numerics.evaluation import evaluate_constant
from ladder.builtin.integration.numerics.zeros import find_zeros


@pytest.mark.parametrize(
    ("formula", "bounds", "zeros"),
    [
        ("1 - (x - 10**20)**2", (), "10**20 - 1, 10**20 + 1"),
        ("x**3 - 6*x**2 + 11*x - 6", (), "1, 2, 3"),
        ("x**2 - 2*sqrt(2)*x + 2", (), "sqrt(2),"),
        ("x**2020 - 1", (), "-1, 1"),
        ("exp(x)*(x - 4)/(x + 1)", (), "4,"),
        ("x*exp(x) - 5", (), "LambertW(5),"),
        ("exp(x) - 1 - x", (), "0,"),
        ("sin(x) - 1/2", (0, 7), "pi/6, 5*pi/6, 13*pi/6"),
        ("sin(x) + cos(x)", (0, 7), "3*pi/4, 7*pi/4"),
        ("sin(x) + cos(x) - 1.41421", (0, 2), "pi/4 - acos(1.41421/sqrt(2)), pi/4 + acos(1.41421/sqrt(2))"),
    ],
)
def test_zeros_are_found_in_order_and_precisely(formula, bounds, zeros):
    with ctx.workprec(256):
        found = find_zeros([parse(formula)], "x", *map(arb, bounds))
        expected = [evaluate_constant(zero) for zero in parse(f"({zeros})").args]
        assert all(any(abs(point - zero) < 1e-30 for point in found) for zero in expected)
        assert all(any(abs(point - zero) < 1e-30 for zero in expected) for point in found)
    assert found == sorted(found)


def test_repeating_zeros_are_followed_around_a_far_edge():
    with ctx.workprec(256):
        found = find_zeros([parse("sin(x)"), parse("x - 1000")], "x")
    assert any(abs(point - 320 * arb.pi()) < 1e-9 for point in found)
