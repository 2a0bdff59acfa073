import pytest

from ladder.domain import load_domain

DOMAIN = load_domain("integration")


@pytest.mark.parametrize(
    ("integrand", "neighbour", "rule", "effect"),
    [
        ("x*exp(2*x)", "x*exp(7*x)", "change a constant", "equivalent"),
        ("x*exp(2*x)", "x*exp(x)", "change a constant", "equivalent"),
        ("1/(x**2 + 4)", "1/(x**2 - 4)", "change a sign", "equivalent"),
        ("x*exp(-2*x)", "x*exp(2*x)", "change a sign", "equivalent"),
        ("sin(x)**3*cos(x)", "cos(x)**3*sin(x)", "swap co-functions", "equivalent"),
        ("tan(x)*sec(x)", "tan(3*x)*sec(3*x)", "scale the arguments", "equivalent"),
        ("sqrt(x)", "sqrt(x + 1)", "shift the variable", "equivalent"),
        ("x*log(x)", "x**2*log(x)", "raise an exponent", "harder"),
        ("cos(x)", "x*cos(x)", "multiply by the variable", "harder"),
    ],
)
def test_each_rule_names_itself_and_its_effect(integrand, neighbour, rule, effect):
    made = {rewrite.problem: rewrite for rewrite in DOMAIN.neighbours(f"integrate({integrand}, x)")}

    found = made[f"integrate({neighbour}, x)"]
    assert (found.rule, found.effect) == (rule, effect)


@pytest.mark.parametrize(
    "text",
    ["x", "integrate(t*sin(t), (t, 0, pi))", "Sum(x**k/2, (k, 1, 3))", "Piecewise((x, x > 1), (2, True))"],
)
def test_neighbours_are_other_readable_problems_with_the_same_variable_and_bounds(text):
    problem = DOMAIN.read(text)
    ending = ", (t, 0, pi))" if "pi" in text else ", x)"

    for rewrite in DOMAIN.neighbours(problem):
        assert DOMAIN.read(rewrite.problem) != problem
        assert rewrite.problem.endswith(ending)
