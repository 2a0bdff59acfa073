import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.domain import load_domain

DOMAIN = load_domain("integration")
ANY = "integrate(x, x)"


def posed(integrand):
    return f"integrate({integrand}, x)"


def is_right(problem, answer):
    return bool(DOMAIN.verify(problem, answer, reference=None, protocol="exact", seed=0))


@pytest.mark.parametrize(
    ("wrong", "integrand", "answer"),
    [
        ("4*log(7*x) + C", "1/x", "log(x)"),
        ("2*log(5 - 5*x)", "1/(x - 1)", "log(x - 1)"),
        ("(x^3 + 1)^5", "x**2*(x**3 + 1)**4", "(x**3 + 1)**5/15"),
        (r"\arctan(x/2)", "1/(x**2 + 4)", "atan(x/2)/2"),
        ("3*tan(x) - 7", "sec(x)**2", "tan(x)"),
        ("2**x", "2**x", "2**x/log(2)"),
    ],
)
def test_a_wrong_answer_becomes_a_textbooks_problem_with_a_tidy_answer(wrong, integrand, answer):
    [pair] = DOMAIN.relabel(ANY, wrong)

    assert (pair.problem, pair.answer) == (posed(integrand), answer)


def test_each_term_of_a_wrong_answer_gives_a_pair_too_in_the_problems_variable():
    pairs = DOMAIN.relabel("integrate(t, t)", "t**3 + 5*sin(2*t)")

    assert [pair.answer for pair in pairs] == ["t**3 + 5*sin(2*t)", "t**3/3", "sin(2*t)/2"]
    assert all(is_right(pair.problem, pair.answer) for pair in pairs)


@pytest.mark.parametrize(
    "answer",
    ["", "7", "x - x", "x*C", "no idea", "I*x", "x/0", "9**9**9*x", "(x + 1)**999", "x" + " + x" * 99],
)
def test_nothing_is_made_of_a_constant_of_prose_or_of_what_would_stall_the_algebra(answer):
    assert DOMAIN.relabel(ANY, answer) == []
    assert DOMAIN.combine(posed("sin(x)"), near=[answer], known=[answer]) is None
    assert DOMAIN.compose(posed("cos(x)"), "sin(x)", other=answer, seed=0) == []


@pytest.mark.parametrize(
    ("integrand", "untidy", "tidy"),
    [
        ("4/x", "4*log(7*x) + 1", "4*log(x)"),
        ("1/(3*x + 3)", "ln|x + 1|/3", "log(3*x + 3)/3"),
        ("1/(6*x - 5)**2", "1/(30 - 36*x)", "-1/(6*(6*x - 5))"),
        ("exp(2*x) - 9", "-9*x + e^(2x)/2", "exp(2*x)/2 - 9*x"),
        ("x*exp(x)", "(x - 1)*exp(x)", "x*exp(x) - exp(x)"),
    ],
)
def test_a_tidy_answer_keeps_the_problems_spelling_and_order(integrand, untidy, tidy):
    assert DOMAIN.tidy(posed(integrand), untidy) == tidy


def test_a_definite_integrals_answer_stays_as_it_is_and_is_never_combined():
    problem = "integrate(x, (x, 0, 1))"

    assert DOMAIN.tidy(problem, "2/4") == "2/4"
    assert DOMAIN.combine(problem, near=["x**2"], known=[]) is None
    assert DOMAIN.compose(problem, "1/2", other="x**2", seed=0) == []


formulas = st.recursive(
    st.sampled_from(["x", "2*x", "(x + 1)", "(x**2 + 4)"]),
    lambda inner: (
        st.builds("{}({})".format, st.sampled_from(["sin", "exp", "atan"]), inner)
        | st.builds("({}{}{})".format, inner, st.sampled_from([" + ", " - ", "*"]), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=40)
@given(formulas, st.integers(0, 99))
def test_relabelled_and_varied_pairs_are_right_and_bring_in_no_function(answer, seed):
    for pair in [*DOMAIN.relabel(ANY, answer), *DOMAIN.vary(ANY, answer, seed=seed)]:
        assert is_right(pair.problem, pair.answer), pair
        # sqrt is a power, and so is no new function.
        assert set(re.findall("[a-z]+", pair.answer)) <= {"sqrt", *re.findall("[a-z]+", answer)}


@pytest.mark.parametrize(
    ("integrand", "answer", "other", "new_integrand", "new_answer"),
    [
        ("x*exp(x)", "x*exp(x) - exp(x)", "x**2/2", "x**3*exp(x**2)", "x**2*exp(x**2)/2 - exp(x**2)/2"),
        ("1/(x**2 + 1)", "atan(x)", "exp(x) + 7*x", "exp(x)/(exp(2*x) + 1)", "atan(exp(x))"),
        ("sin(x)**3", "cos(x)**3/3 - cos(x)", "x**2", "x*sin(x**2)**3", "cos(x**2)**3/6 - cos(x**2)/2"),
    ],
)
def test_a_part_of_one_answer_is_substituted_into_another(
    integrand, answer, other, new_integrand, new_answer
):
    [pair] = DOMAIN.compose(posed(integrand), answer, other=other, seed=0)

    assert (pair.problem, pair.answer) == (posed(new_integrand), new_answer)


@settings(max_examples=40)
@given(formulas, st.sampled_from(["x**3", "sqrt(x)", "log(x)", "x*cos(x)"]), st.integers(0, 99))
def test_composed_pairs_are_right_and_bring_in_no_function(answer, other, seed):
    for known in DOMAIN.relabel(ANY, answer):
        for pair in DOMAIN.compose(known.problem, known.answer, other=other, seed=seed):
            assert is_right(pair.problem, pair.answer), pair
            assert set(re.findall("[a-z]+", pair.answer)) <= {
                "sqrt",
                *re.findall("[a-z]+", answer + " " + other),
            }


@pytest.mark.parametrize(
    ("integrand", "near", "known", "answer"),
    [
        ("1/((x - 1)*(x + 2))", [], ["7*log(x + 2) + x", "log(x - 1)"], "log(x - 1)/3 - log(x + 2)/3"),
        ("x**3*log(x)", ["x**3*log(x)/3 - x**3/9"], [], "x**4*log(x)/4 - x**4/16"),
        ("x*exp(2*x)", ["x**2/2", "exp(2*x)/2"], [], "x*exp(2*x)/2 - exp(2*x)/4"),
        ("x**2*cos(x)", ["sin(x)"], ["x**2*sin(x)", "x*cos(x)"], "x**2*sin(x) + 2*x*cos(x) - 2*sin(x)"),
        ("x**3*exp(x**2)", ["exp(x**2)/2"], [], "x**2*exp(x**2)/2 - exp(x**2)/2"),
        ("cos(x)*cos(3*x)", ["sin(x)/2 + sin(3*x)/6"], ["sin(x)*cos(x)**3"], "sin(2*x)/4 + sin(4*x)/8"),
    ],
    ids=["fitted", "with other constants", "multiplied", "three terms", "times a power", "in the near form"],
)
def test_written_terms_are_combined_into_an_answer(integrand, near, known, answer):
    assert DOMAIN.combine(posed(integrand), near=near, known=known) == answer


@pytest.mark.parametrize(
    ("integrand", "near"),
    [
        ("x**3*cos(x)", "x**2*sin(x) + 2*x*cos(x) - 2*sin(x)"),
        ("x**3*exp(2*x)", "x**2*exp(2*x)/2 - x*exp(2*x)/2 + exp(2*x)/4"),
        ("tan(x)**6", "x + tan(x)**3/3 - tan(x)"),
    ],
)
def test_a_near_answer_of_three_terms_leads_to_one_of_four(integrand, near):
    answer = DOMAIN.combine(posed(integrand), near=[near], known=[])

    assert is_right(posed(integrand), answer)
    assert len(re.split(" [+-] ", answer)) == 4


@pytest.mark.parametrize("integrand", ["1/x", "cos(x)", "exp(x)", "1/(x**2 + 1)"])
def test_combining_knows_no_function_that_the_model_has_not_written(integrand):
    assert DOMAIN.combine(posed(integrand), near=[], known=[]) is None
    assert DOMAIN.combine(posed(integrand), near=["x**2", "sqrt(x + 1)"], known=["1/x"]) is None
