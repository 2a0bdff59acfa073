import pytest

from ladder.builtin.integration.verifier import verify

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("problem", "answer", "verdict"),
    [
        ("x*cos(x)", r"x\sin x + \cos x + C", "correct"),
        ("1/sqrt(x)", "2*sqrt(x)", "correct"),
        ("2*x", "1.009*x**2", "correct"),
        ("2*x", "1.011*x**2", "wrong"),
        ("Abs(x - 11)", "11*x - x**2/2", "correct"),
        ("2*x", "5", "wrong"),
        ("2*x", "Integral(2*x, x)", "wrong"),
        ("1/sqrt(x - 20)", "2*sqrt(x - 20)", "unverifiable"),
        ("2*x", "x**2 + 1/0", "unverifiable"),
        ("integrate(exp(-x), (x, 0, oo))", "1.009", "correct"),
        ("integrate(exp(-x), (x, 0, oo))", "1.011", "wrong"),
        ("integrate(exp(-x), (x, 0, oo))", "1/0", "wrong"),
    ],
)
def test_it_allows_one_percent_and_samples_only_from_minus_ten_to_ten(problem, answer, verdict):
    assert verify(problem, answer, protocol="paper").verdict == verdict


def test_a_reference_takes_the_place_of_quadrature():
    problem, value = "integrate(floor(x)*(-1)**floor(x), (x, 0, 10**6))", "-500000"
    assert verify(problem, value, reference=value, protocol="paper")
    assert not verify(problem, value, protocol="paper")
