import pytest
from flint import acb, arb, ctx

from ladder.builtin.integration.derivative import differentiate
from ladder.builtin.integration.functions import FUNCTIONS
from ladder.builtin.integration.notation import parse, read_problem
from ladder.builtin.integration.numerics.evaluation import evaluate
from ladder.builtin.integration.undecided import UndecidedError

UNKNOWN = ("binomial", "factorial2", "zeta")
CALLS = [
    f"{name}({'2, ' * (f.arity - 1)}3*x)" for name, f in FUNCTIONS.items() if not name.startswith("elliptic")
]
FORMS = [
    "x**x",
    "*".join(f"(x + {k})" for k in range(11)),
    "x**(2/3)/(1 + x)",
    "log(Abs(x - 1))",
    "Abs(x + I)",
    "atan2(x, x**2 - 1)",
    "elliptic_f(x, 1/3) + elliptic_e(x, 1/3)",
    "hyper((1/2, 1), (5/2,), -x**2)",
    "Sum(sin(k*x), (k, 1, 4))*Product(x + k, (k, 1, 3))",
    "Piecewise((x**2, x < 0), (sin(x), True))",
]


@pytest.mark.parametrize("text", [text for text in CALLS + FORMS if not text.startswith(UNKNOWN)])
def test_a_derivative_matches_a_difference_quotient(text):
    tree = read_problem(text).integrand
    compared = 0
    with ctx.workprec(300):
        step = arb(2) ** -80
        for point in map(arb, (-0.9, -0.11, 0.13, 0.9)):
            before, after = evaluate(tree, "x", [point - step, point + step], "complex")
            (slope,) = evaluate(differentiate(tree, "x"), "x", [point], "complex")
            if acb(before).is_finite():
                assert abs((after - before) / (2 * step) - slope) < 1e-30
                compared += 1
    assert compared >= 2


@pytest.mark.parametrize("text", ["zeta(x)", "polylog(x, 1/2)", "hyper((x,), (2,), 1/2)"])
def test_a_derivative_without_a_rule_is_undecided(text):
    with pytest.raises(UndecidedError, match="cannot be differentiated"):
        differentiate(parse(text), "x")
