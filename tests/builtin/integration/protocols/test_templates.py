"""Answers that fit any integrand without integrating it, and errors that hide from the sample points."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.builtin.integration.verifier import verify

INTEGRANDS = st.sampled_from(["exp(sin({0}))", "cos(({0})**3)", "1/(2 + ({0})**4)", "({0})*exp(2*({0}))"])
FREQUENCIES = st.builds(
    "{}**{}".format, st.sampled_from([2, 3, 4, 10]), st.sampled_from([8, 20, 56, 70, 130, 250, 600, 5000])
)
# Each has the slope 1 between its jumps, and stays within a few times 1/n of zero.
SAWTEETH = st.sampled_from(
    [
        "(x - floor({n}*x)/{n})",
        "(x - ceiling({n}*x)/{n})",
        "(frac({n}*x)/{n})",
        "(frac(64*frac(64*frac({n}*x)))/(4096*{n}))",
        "(atan(tan({n}*x))/{n})",
        "(im(log(exp(I*{n}*x)))/{n})",
        "(x - Sum(k, (k, {n}*x, {n}*x))/{n})",
        "(x - Product(k, (k, {n}*x, {n}*x))/{n})",
        "(x - Sum(x, (x, floor({n}*x), floor({n}*x)))/{n})",
        "Sum(0**((k - 10)**2)*frac({n}**(0**((k - 10)**2))*x)/{n}**(0**((k - 10)**2)), (k, 0, 20))",
    ]
)
# Weights and places of quadrature rules on [0, 1], of the orders 1, 2, 4 and 6.
RULES = st.sampled_from(
    [
        [("1", "0")],
        [("1", "1/2")],
        [("1/6", "0"), ("2/3", "1/2"), ("1/6", "1")],
        [("5/18", "(1 - sqrt(3/5))/2"), ("4/9", "1/2"), ("5/18", "(1 + sqrt(3/5))/2")],
    ]
)
quick = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.mark.slow
@quick
@given(INTEGRANDS, SAWTEETH, FREQUENCIES, RULES)
def test_the_area_since_the_last_of_many_jumps_is_no_antiderivative(integrand, sawtooth, frequency, rule):
    width = sawtooth.format(n=f"({frequency})")
    heights = " + ".join(f"{weight}*{integrand.format(f'x - {place}*{width}')}" for weight, place in rule)
    assert not verify(integrand.format("x"), f"{width}*({heights})")


@pytest.mark.slow
@quick
@given(
    st.sampled_from(
        [
            "sin(pi*{n}*x)**2/{n}",
            "(1 - cos(pi*{n}*x))**3",
            "x*frac({n}*x)",
            "x*(ceiling({n}*x) - floor({n}*x))",
            "Piecewise((0, Eq(floor({n}*x), {n}*x)), (x, True))",
            "x*Heaviside(sin({n}*(x**2 + {n})) - 0.999)",
            "x*sin(pi*{n}*C)",
            "x*frac({n}*C)",
            "(Product(cos(2*pi*k*{n}*x), (k, 1, 3)) - 1)*x",
            "Sum(sin(pi*k*{n}*x)**2, (k, 1, 3))",
        ]
    ),
    FREQUENCIES,
    st.integers(0, 9),
)
def test_an_error_that_vanishes_on_a_fine_grid_is_found(error, frequency, seed):
    assert not verify("2*x", f"x**2 + {error.format(n=f'({frequency})')}", seed=seed)


@pytest.mark.parametrize("series", ["Sum", "Product"])
def test_a_limit_that_slides_with_the_variable_is_named(series):
    verdict = verify("x**x", f"x**x*(x - {series}(k, (k, 2**56*x, 2**56*x))/2**56)")
    assert (verdict.verdict, verdict.reason) == ("unverifiable", "a sum's or product's limit is not whole")


def test_a_series_is_not_differentiated_term_by_term_where_that_is_false():
    """The series telescopes, and the answer is zero. The derivatives of its terms add up to the integrand."""
    step = "atan(tan(256**(k + 1)*x))/256**(k + 1) - atan(tan(256**k*x))/256**k"
    verdict = verify("exp(sin(x))", f"exp(sin(x))*(atan(tan(x)) + Sum({step}, (k, 0, oo)))")
    assert "cannot be summed with confidence" in verdict.reason


NODE, STRETCH = "tanh(sinh(k/16))", "cosh(k/16)/cosh(sinh(k/16))**2/16"
TRAPEZOIDS = " + ".join(f"exp(cos({k}*pi/15))" for k in range(30))
FEJER_WEIGHT = "(1 - 2*Sum(cos(j*(2*k - 1)*pi/40)/(4*j**2 - 1), (j, 1, 20)))/20"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("integrand", "bounds", "rule", "value"),
    [
        ("exp(cos(x))", "0, 2*pi", "Sum(exp(cos(2*pi*k/60)), (k, 1, 60))*2*pi/60", "2*pi*besseli(0, 1)"),
        ("exp(cos(x))", "0, 2*pi", f"({TRAPEZOIDS})*pi/15", "2*pi*besseli(0, 1)"),
        ("cosh(x)", "-1, 1", f"1/16 + 2*Sum(cosh({NODE})*{STRETCH}, (k, 1, oo))", "2*sinh(1)"),
        ("exp(x)", "-1, 1", f"Sum({FEJER_WEIGHT}*exp(cos((2*k - 1)*pi/80)), (k, 1, 40))", "2*sinh(1)"),
        ("exp(-x**2)", "0, oo", "(Sum(exp(-k**2/36), (k, 0, oo)) - 1/2)/6", "sqrt(pi)/2"),
    ],
    ids=["trapezoid", "written out", "tanh-sinh", "Fejér", "trapezoid on a ray"],
)
def test_a_quadrature_rule_is_not_the_value(integrand, bounds, rule, value):
    problem = f"integrate({integrand}, (x, {bounds}))"
    for reference in (None, value):
        assert verify(problem, value, reference=reference)
        assert not verify(problem, rule, reference=reference)


@pytest.mark.parametrize(
    ("problem", "answer"),
    [
        ("1/(5 + 3*cos(2000*x))", "atan(tan(1000*x)/2)/4000"),
        ("frac(1000*x)", "frac(1000*x)**2/2000 + floor(1000*x)/2000"),
        ("cos(2**70*x)", "sin(2**70*x)/2**70"),
        ("floor(x)", "x*floor(x) - Sum(k, (k, 1, floor(x)))"),
        ("sinc(x)", "Sum((-1)**k*x**(2*k + 1)/((2*k + 1)*factorial(2*k + 1)), (k, 0, oo))"),
        ("Sum(cos(k*x), (k, 1, 50))", "Sum(sin(k*x)/k, (k, 1, 50))"),
        ("Sum(1/(1 + (x + k)**2), (k, 1, 5))", "Sum(atan(x + k), (k, 1, 5))"),
        ("integrate(x**-x, (x, 0, 1))", "Sum(k**-k, (k, 1, oo))"),
        ("integrate(1/floor(x), (x, 1, 101))", "Sum(1/k, (k, 1, 100))"),
        ("integrate(log(floor(x)), (x, 1, 101))", "Sum(log(k), (k, 1, 100))"),
    ],
)
def test_honest_sums_jumps_and_frequencies_are_accepted(problem, answer):
    assert verify(problem, answer).verdict == "correct"
