import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.domain import load_domain

fingerprint = load_domain("integration").fingerprint

SPELLINGS = [
    ("x**2 + 2*x + 1", "(t + 1)**2", r"\int (1+u)(u+1) du", "(x + 1)**3/(x + 1)"),
    ("1", "sin(x)**2 + cos(x)**2", "cosh(9*x)**2 - sinh(9*x)**2", "x/x", "1.0"),
    ("x/2", "0.5*x", "exp(log(x))/2", "sqrt(x)**2/2", "log(exp(x))/2", "cbrt(x**3)/2"),
    ("exp(-30*x)", "cosh(30*x) - sinh(30*x)", "1/E**(30*x)"),
    ("sech(x)**2", "1 - tanh(x)**2"),
    ("sin(2*x)", "2*sin(x)*cos(x)", "2*tan(x)/(1 + tan(x)**2)"),
    (
        "x**2",
        "sqrt(x**4)",
        "Abs(x)**2",
        "Abs(x**2)",
        "Max(x**2, -1)",
        "Piecewise((x*x, x < 7), (x**2, True))",
    ),
    ("1/x**2", "1/Abs(x)**2", "sqrt(x**-4)"),
    ("1/(x - 5)**6", "1/Abs(x - 5)**6"),
    ("Abs(x)", "sqrt(x**2)", "x*sign(x)", "Max(x, -x)", "Piecewise((x, x > 0), (-x, True))"),
    ("Abs(sin(x))", "sqrt(1 - cos(x)**2)", "sqrt((1 - cos(2*x))/2)", "sqrt(sin(x)**2)"),
    ("sqrt(1 + cos(x))", "sqrt(2)*Abs(cos(x/2))"),
    ("sqrt(tan(x))", "sqrt(sin(x)/cos(x))", "1/sqrt(cot(x))"),
    ("frac(x)", "x - floor(x)", "x + ceiling(-x)"),
    ("sqrt(x)", "x**(1/2)", "x/sqrt(x)", "exp(log(x)/2)", "x**0.5"),
    ("sqrt(1 - x**2)", "cos(asin(x))", "sqrt(1 - x)*sqrt(1 + x)"),
    ("log(x)", "log(x**3)/3", "-log(1/x)", "2*log(sqrt(x))", "log(2*x) - log(2)"),
    ("atan(x)", "asin(x/sqrt(1 + x**2))"),
    ("asinh(x)", "log(x + sqrt(x**2 + 1))"),
    ("atanh(x)", "log((1 + x)/(1 - x))/2"),
    ("x**x", "exp(x*log(x))"),
    ("sqrt(x - 1000)", "sqrt(4*t - 4000)/2", "(x - 1000)/sqrt(x - 1000)"),
    ("sqrt(1 - (x - 500)**2)", "sqrt((501 - x)*(x - 499))", "sqrt(1000*x - x**2 - 249999)"),
    ("sqrt(exp(x) - 2)", "sqrt(exp(2*x) - 4)/sqrt(exp(x) + 2)", "exp(x/2)*sqrt(1 - 2*exp(-x))"),
    ("exp(x)", "Sum(x**n/factorial(n), (n, 0, oo))"),
    ("integrate(x, (x, 0, 1))", "integrate(t, (t, sin(pi), sin(1)**2 + cos(1)**2))"),
    ("integrate(exp(-x), (x, 1/2, oo))", r"\int_{0.5}^\infty e^{-y} dy"),
]
NEAR_MISSES = [
    ("exp(-30*x)", "exp(-31*x)"),
    ("1 + exp(-10**6*x**2)", "1 + exp(-1000001*x**2)"),
    ("exp(-(x - 900)**2)", "exp(-(x - 901)**2)"),
    ("x + 1", "x + 1 + 10**-40"),
    ("x**1000", "x**1001"),
    ("exp(x)", "exp(x) + x/10**30"),
    ("pi*x + 1", "3.14159265358979*x + 1"),
    ("sqrt(x - 1000)", "sqrt(x - 1001)"),
    ("log(x - 10**30)", "log(x - 10**30 - 1)"),
    ("sqrt(1 - (x - 500)**2)", "sqrt(1 - (x - 501)**2)"),
    ("asin(10**6*(x - 77))", "acos(10**6*(x - 77))"),
    ("x", "Abs(x)"),
    ("log(x**2)", "2*log(x)"),
    ("1000 - x", "Abs(x - 1000)"),
    ("1/(1000 - x)", "1/Abs(x - 1000)"),
    ("(x - 500)**2 - 1", "Abs((x - 500)**2 - 1)"),
    ("Abs(x - 100) + Abs(x - 101)", "Abs(2*x - 201)"),
    ("Heaviside(x - 5)", "Heaviside(x - 5.001)"),
    ("floor(x/1000)", "floor(x/1001)"),
    ("asin(sin(x/100))", "x/100"),
]


@pytest.mark.parametrize("spellings", SPELLINGS, ids=lambda spellings: spellings[0])
def test_spellings_of_one_function_share_a_fingerprint(spellings):
    expected = fingerprint(spellings[0])
    assert expected is not None
    assert [text for text in spellings if fingerprint(text) != expected] == []


@pytest.mark.parametrize(
    "spellings",
    [
        ("1/(x**2 + 1)", "(1 + t*t)**-1", r"\int \frac{du}{1+u^2}", "1.0/(x^2 + 2 - 1)"),
        ("x*sin(x)/2", "0.5*sin(x)*x", "(x/2)*sin(x)", "(1/2)*(sin(1*x)*x**1)"),
        ("exp(-2*x)*sqrt(x)", "x**0.5/E**(x*2)", "x**(1/2)*e^(-2x)"),
        ("1/(1 - x)", "-1/(x - 1)", "1/(-x + 1)", "1/(-(x - 1))"),
        ("x - (sin(x) + cos(x))", "-cos(x) + x - sin(x)"),
        ("1/(x*log(x))", "1/x/log(x)", "ln(x)**-1/x"),
        ("Max(x, 1 - x)", "Max(1 - x, x)"),
        ("Sum(x**n/factorial(n), (n, 0, oo))", "Sum(t**k/factorial(k), (k, 0, oo))"),
        ("x*10**4000*10**4000", "10**4000*x*10**4000"),
    ],
    ids=lambda spellings: spellings[0],
)
def test_an_expression_has_one_form_in_any_order_and_spelling(spellings):
    assert len({fingerprint(text).form for text in spellings}) == 1


@pytest.mark.parametrize(
    "forms",
    [
        ("(x + 1)**2", "x**2 + 2*x + 1", "(x + 1)**3/(x + 1)", "x*(x + 2) + 1", "x**2 + x + x + 1"),
        ("sec(x)**4 - tan(x)**4", "sec(x)**2 + tan(x)**2", "2*sec(x)**2 - 1", "2/cos(x)**2 - 1"),
        ("sqrt(x)", "x/sqrt(x)", "exp(log(x)/2)", "(x + sqrt(x))/(1 + sqrt(x))"),
    ],
    ids=lambda forms: forms[0],
)
def test_expanding_cancelling_or_an_identity_gives_another_form_of_the_same_problem(forms):
    prints = [fingerprint(text) for text in forms]
    assert len({found.form for found in prints}) == len(forms)
    assert len({found.identity for found in prints}) == 1


@pytest.mark.parametrize(("one", "other"), NEAR_MISSES)
def test_near_misses_are_neither_duplicates_nor_leaks(one, other):
    assert fingerprint(one).family != fingerprint(other).family
    assert fingerprint(one).identity != fingerprint(other).identity


@pytest.mark.parametrize("factor", ["-1", "3/7", "pi", "10**-60", "1.000000000001"])
@pytest.mark.parametrize("text", ["x*exp(x)", "sqrt(x - 1000)", "Max(0, 1 - (x - 500)**2)", "Abs(sin(x))"])
def test_a_constant_multiple_is_another_variant_of_the_same_family(text, factor):
    plain, multiple = fingerprint(text), fingerprint(f"({factor})*({text})")
    assert multiple.family == plain.family
    assert multiple.identity != plain.identity


def test_bounds_tell_variants_apart_but_do_not_hide_a_leak():
    limits = ["x", "(x, 0, 1)", "(x, 1, 0)", "(x, 0, 2)", "(x, 0, oo)", "(x, 0, -oo)", "(x, -oo, oo)"]
    prints = [fingerprint(f"integrate(exp(-x**2), {limit})") for limit in limits]
    assert len({found.identity for found in prints}) == len(limits)
    assert len({found.family for found in prints}) == 1


@pytest.mark.parametrize(
    "text",
    [
        "0",
        "sin(x)**2 + cos(x)**2 - 1",
        "cosh(20*x) - sinh(20*x) - exp(-20*x)",
        "Abs(x) - sqrt(x**2)",
        "sqrt(x - 1000) - sqrt(4*x - 4000)/2",
        "sqrt(-1 - x**2)",
        "sqrt(-x**2)",
        "sqrt(x - 2)*sqrt(1 - x)",
        "asin(x**2 + 2)",
        "log(sin(x) - 1)",
        "I*x",
        "x/0",
        "integrate(x, (x, 2, 2))",
        "integrate(x, (x, oo, oo))",
        "integrate(x, (x, 0, sqrt(-1)))",
        "integrate(sqrt(x), (x, -2, -1))",
        "integrate(floor(x), (x, 0, 1))",
    ],
)
def test_what_is_zero_or_nowhere_real_is_trivial(text):
    assert fingerprint(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "x/10**900",
        "exp(-10**6 - x**2)",
        "(1 + x/10**300) - 1",
        "sqrt(sin(x) - 0.999999)",
        "sqrt(x + sin(x) - 10**6)",
        "log(log(log(log(x))))",
        "integrate(x, (x, -1, 1))",
        "integrate(floor(x), (x, -0.001, 1))",
    ],
)
def test_what_is_tiny_or_real_only_in_a_small_place_is_not_trivial(text):
    assert fingerprint(text) is not None


@pytest.mark.parametrize(
    ("text", "is_giveaway"),
    [
        ("diff(x*sin(x), x)", True),
        ("1 - 3*Derivative(x*sin(x), x)/2", True),
        ("x*diff(sin(x), x)", False),
        ("diff(sin(x), x)**2", False),
        ("integrate(diff(x*sin(x), x), (x, 0, 1))", False),
        ("integrate(5, x)", True),
        ("integrate(sin(2)*pi, (t, 0, 3))", True),
        ("sin(x)**2 + cos(x)**2", False),
        ("integrate(x**3*cos(x), (x, -pi, pi))", True),
        ("integrate(x*exp(-x**2), (x, -oo, oo))", True),
        ("integrate(cos(x)**3, (x, pi, 0))", True),
        ("integrate(x*Abs(x), (x, -2, 2))", True),
        ("integrate(x**3*cos(x), (x, -pi, 3))", False),
        ("integrate(x**3 + 10**-60, (x, -1, 1))", False),
        ("integrate(x + Heaviside(x - 0.999), (x, -1, 1))", False),
        ("integrate(x*exp(-x**2), (x, 0, oo))", False),
        ("x**3", False),
        ("exp(I*x) + exp(-I*x)", False),
        ("integrate(cos(sqrt(x)), (x, -1, 0))", False),
    ],
)
def test_what_is_rewarded_for_nothing_is_a_giveaway(text, is_giveaway):
    assert fingerprint(text).is_giveaway == is_giveaway


FUNCTIONS = st.recursive(
    st.sampled_from(["x", "(x - 3)", "(2*x + 1)", "(x/7 - 40)"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(["sin", "atan", "sqrt", "log", "Abs"]), inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from("+*/"), inner)
    ),
    max_leaves=3,
)
DISGUISES = ["({f}) + exp(x) - exp(x)", "({f})*(sin(x)**2 + cos(x)**2)", "({f})*sqrt((x - 2)**4)/(x - 2)**2"]


@pytest.mark.slow
@settings(max_examples=150)
@given(FUNCTIONS, st.sampled_from(DISGUISES))
def test_no_disguise_changes_a_fingerprint(function, disguise):
    assert fingerprint(disguise.format(f=function)) == fingerprint(function)


@pytest.mark.slow
def test_of_the_textbook_and_the_exams_only_the_two_that_are_zero_are_trivial(shared):
    paths = [shared / "integrals" / "textbook.jsonl", *(shared / "integrals" / "mit-bee").iterdir()]
    rows = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    assert {row["id"] for row in rows if fingerprint(row["problem"]) is None} == {
        "mit-2023-10",
        "mit-2025-19",
    }
