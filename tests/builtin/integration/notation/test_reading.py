import pytest

from ladder.builtin.integration.notation import read_problem, show
from ladder.errors import UnreadableError


@pytest.mark.parametrize(
    ("text", "integrand"),
    [
        ("-x^2", "-x**2"),
        ("2^x^2", "2**(x**2)"),
        ("1/2x", "1/2*x"),
        ("e^2x", "exp(2)*x"),
        ("sin 2x cos x", "sin(2*x)*cos(x)"),
        ("sin(x)^2", "sin(x)**2"),
        (r"\sin^22x + \cos^10x + \tan^{12}x", "sin(2*x)**2 + cos(x)**10 + tan(x)**12"),
        ("sin^-1(x) + sin^-2(x)", "asin(x) + sin(x)**(-2)"),
        ("|x|x|x - 1|", "Abs(x)*x*Abs(x - 1)"),
        ("log(x, 2)", "log(x)/log(2)"),
        ("2e-3 + 2.0e-3 + 1e-3 + 2e-3*x", "2*E - 3 + 2.0e-3 + 1e-3 + 2e-3*x"),
        (r"\sum_{k=1}^{\infty} x^k", "Sum(x**k, (k, 1, oo))"),
    ],
)
def test_ambiguous_notation_has_one_fixed_reading(text, integrand):
    assert show(read_problem(text)) == f"integrate({integrand}, x)"


def test_latex_takes_one_digit_for_a_bound_without_braces_unless_a_space_says_otherwise():
    assert show(read_problem(r"\int_0^12x\,dx")) == "integrate(2*x, (x, 0, 1))"
    assert show(read_problem(r"\int_0^12 x\,dx")) == "integrate(x, (x, 0, 12))"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("x*y", "one variable, and this has x and y"),
        ("integrate(a*x, x)", "stray symbol a"),
        ("integrate(x, (x, 0, x))", "stray symbol x"),
        ("integrate(integrate(x, x), x)", "unevaluated integral"),
        ("frobnicate(x)", "'frobnicate' is not a known name"),
        ("sin(x, 2)", "do not fit sin"),
        ("(x + 1", "it ends where '\\)' should be"),
        ("x2", "'2' stands after a complete expression"),
        (r"\int_0 x dx", "only one bound"),
        ("x < 1", "a condition stands where a value should be"),
        pytest.param("x+" * 5001, "longer than 10,000 characters", id="long"),
        pytest.param("(" * 61 + "x" + ")" * 61, "more than 60 deep", id="deep"),
        pytest.param("x" + "/2" * 2000, "more than 60 deep", id="deep without brackets"),
        pytest.param("7" * 1001, "more than 1000 digits", id="digits"),
        ("1e1001", "more than 1000 digits"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_problem(text)


@pytest.mark.parametrize("text", [r"\begin{cases} e^x, & x>0 \end{cases}"])
def test_a_piecewise_function_with_one_case_is_read_back_as_it_was_printed(text):
    assert read_problem(show(read_problem(text))) == read_problem(text)
