import json

import pytest

from ladder.domain import Rewrite, load_domain

domain = load_domain("integration")


@pytest.mark.parametrize(
    ("rule", "parent", "variant"),
    [
        ("drop a term", "sin(x) - x + 1", "-x + 1"),
        ("drop a factor", "x*exp(x)", "exp(x)"),
        ("drop a factor", "x/(x + 1)", "1/(x + 1)"),
        ("shrink a constant", "cos(9*x)", "cos(5*x)"),
        ("lower an exponent", "x*log(x)**2", "x*log(x)"),
        ("peel a composition", "x*sqrt(1 + x)", "x*(1 + x)"),
        ("drop a term", "integrate(t + exp(t), (t, 0, 1))", "integrate(t, (t, 0, 1))"),
    ],
)
def test_each_rule_makes_its_change_and_is_named(rule, parent, variant):
    assert Rewrite(rule, domain.read(variant)) in domain.rewrite(parent)


def test_no_rule_takes_the_variable_out_of_a_function():
    assert {made.problem for made in domain.rewrite("cos(2*x)")} == {
        domain.read("2*x"),
        domain.read("cos(x)"),
    }
    assert domain.rewrite("x") == []


@pytest.mark.parametrize(
    ("parent", "uncollected"),
    [
        ("1/(x**3 - 3*x**2 + 2)", "1/(x**2 - 3*x**2 + 2)"),
        ("1/(x**2 - x + 2)", "1/(x**2 - x**2 + 2)"),
        ("x**2*sin(x)", "x**2*x"),
        ("x/sqrt(x + 1)", "x/sqrt(x)"),
        ("1/(x*log(x))", "x/(x*log(x))"),
        ("sin(x)**2*cos(x)", "sin(x)**2*sin(x)"),
    ],
)
def test_no_rule_makes_like_terms_or_like_factors(parent, uncollected):
    made = {rewrite.problem for rewrite in (*domain.rewrite(parent), *domain.neighbours(parent))}

    assert made
    assert domain.read(uncollected) not in made


def test_a_problem_that_has_like_factors_keeps_them_in_its_variants():
    assert domain.read("x*sqrt(x)*cos(x)") in {made.problem for made in domain.rewrite("x*sqrt(x)*cos(2*x)")}


@pytest.mark.slow
def test_every_rewrite_of_a_textbook_problem_is_readable_and_related(shared):
    for line in (shared / "integrals" / "textbook.jsonl").read_text().splitlines():
        parent = json.loads(line)["problem"]
        assert [made for made in domain.rewrite(parent) if not domain.is_related(made.problem, parent)] == []
