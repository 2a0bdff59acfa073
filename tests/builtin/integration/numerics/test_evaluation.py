import pytest
from flint import arb, ctx

from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import parse, read_problem
from ladder.builtin.integration.numerics.evaluation import _near_zero, evaluate_constant


def value(text, reading="real"):
    with ctx.workprec(256):
        return evaluate_constant(read_problem(text).integrand, reading)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "factorial2"])
def test_a_function_has_the_value_that_sympy_gives_it(name):
    from ladder.builtin.integration.symbolic import to_sympy

    for argument in ("-0.3", "0.3", "1.7"):
        text = f"{name}({'0.6, ' * (FUNCTIONS[name].arity - 1)}{argument})".replace(
            "polygamma(0.6", "polygamma(1"
        )
        assert complex(value(text, "complex")) == pytest.approx(complex(to_sympy(parse(text)).evalf()))


@pytest.mark.parametrize("text", ["sqrt(-1)**2", "0*log(-1)", "sin(asin(2))", "(-8)**(1/2)", "1/0", "I*I"])
def test_a_value_is_real_only_if_all_its_parts_are(text):
    assert value(text).is_nan()


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("(-8)**(1/3)", "-2"),
        ("7!! + 6!! + 0!! + (-1)!!", "105 + 48 + 1 + 1"),
        ("beta(2, 3) + harmonic(3)", "1/12 + 11/6"),
        ("Sum(1/k**2, (k, 1, oo))", "pi**2/6"),
        ("Sum((-1)**k/(k + 1), (k, 0, oo))", "log(2)"),
        ("Sum(0.999**k, (k, 0, oo))", "1000"),
        ("Product(1 - 1/k**2, (k, 2, oo))", "1/2"),
        ("Product(1 + 0.5**2**k, (k, 0, oo))", "2"),
    ],
)
def test_roots_sums_and_products_have_their_real_values(text, limit):
    assert abs(value(f"{text} - ({limit})")) < 1e-20


@pytest.mark.parametrize("term", ["1/k", "(-1)**k", "2**k", "k"])
def test_a_divergent_series_has_no_value(term):
    assert not value(f"Sum({term}, (k, 1, oo))").is_finite()


@pytest.mark.parametrize("exponent", [2, 3, 4])
def test_a_power_of_a_ball_around_zero_holds_the_powers_of_its_points(exponent):
    assert all(_near_zero(arb(-0.9, 1), exponent).contains(arb(u) ** exponent) for u in (-1.8, -1, 0, 0.05))
