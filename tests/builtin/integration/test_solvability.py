import pytest

from ladder.domain import load_domain

is_solvable = load_domain("integration").is_solvable

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "problem",
    [
        "x*exp(x)",
        "exp(-t**2)",
        "integrate(x, (x, -1, 1))",
        "integrate(1/sqrt(x), (x, 0, 1))",
        "integrate(1/x, (x, -2, -1))",
        "integrate(1/(1 + x**2), (x, -oo, oo))",
        "integrate(sin(x)/x, (x, 0, oo))",
    ],
)
def test_a_closed_form_makes_a_problem_solvable(problem):
    assert is_solvable(problem)


@pytest.mark.parametrize(
    "problem",
    [
        "x**x",
        "integrate(1/x, (x, -1, 1))",
        "integrate(1/x, (x, 1, oo))",
        "integrate(x, (x, -oo, oo))",
        "integrate(sin(x), (x, 0, oo))",
        "integrate(1/cos(x)**2, (x, 0, pi))",
        "integrate(exp(x)/(exp(x) - 2)**2, (x, 0, 1))",
        "integrate(sqrt(x), (x, -1, 1))",
    ],
)
def test_what_diverges_or_has_no_closed_form_is_not_solvable(problem):
    assert not is_solvable(problem)
