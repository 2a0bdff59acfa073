"""The notations of problem sets and handbooks: each is read as it was meant, or refused with the reason."""

import pytest

from ladder.builtin.integration.notation import read_problem, show
from ladder.builtin.integration.verifier import verify
from ladder.errors import UnreadableError


@pytest.mark.parametrize(
    ("text", "integrand"),
    [
        (
            r"\{x\}^2 + \left\{\frac{1}{x}\right\} + \lbrace \ln x \rbrace",
            "frac(x)**2 + frac(1/x) + frac(log(x))",
        ),
        (r"\min\{x, 1\} + \max\left\{x, 2, 3\right\}", "Min(x, 1) + Max(Max(x, 2), 3)"),
        (r"\exp\{-x\} + \ln\left\{1 + x\right\}", "exp(-x) + log(1 + x)"),
        (r"2\{1 + x[2 - x]\}", "2*(1 + x*(2 - x))"),
        (r"[x+1]^2 + [\ln x]^2 + \sqrt[3]{x}", "(x + 1)**2 + log(x)**2 + x**(1/3)"),
        (r"xJ_0^2(x) + Y_{1/2}(x) + I_1(x)", "x*besselj(0, x)**2 + bessely(1/2, x) + besseli(1, x)"),
        (r"\operatorname{K}_{0}{\left(x\right)} + J₁(x)", "besselk(0, x) + besselj(1, x)"),
        (r"\psi(x) + \psi'(x) + \psi^{(3)}(x)", "polygamma(0, x) + polygamma(1, x) + polygamma(3, x)"),
        (r"\zeta(2, x) + HurwitzZeta[3, x] + W(x) + G", "zeta(2, x) + zeta(3, x) + LambertW(x) + Catalan"),
        (r"{}_1F_1(1; 2; x) + ₀F₁(; 1; x)", "hyper((1,), (2,), x) + hyper((), (1,), x)"),
        (
            "Hypergeometric2F1[1, 2, 3, x] + special.hyp1f1(1, 2, x)",
            "hyper((1, 2), (3,), x) + hyper((1,), (2,), x)",
        ),
        ("HypergeometricPFQ[{1}, {2, 3}, x]", "hyper((1,), (2, 3), x)"),
        ("EllipticK[x] + EllipticE[x, 2] + Log[2, x]", "elliptic_k(x) + elliptic_e(x, 2) + log(x)/log(2)"),
        (r"F\left(x \middle| 2\right) + E(x|3)", "elliptic_f(x, 2) + elliptic_e(x, 3)"),
        (r"{\Large x} + \left. \small 2 \right.", "x + 2"),
        (r"\begin{pmatrix} x \\ 2 \end{pmatrix}", "binomial(x, 2)"),
        (r"\left( \begin{array}{c} x \\ \frac{1}{2} \end{array} \right)", "binomial(x, 1/2)"),
        (r"\frac{\mathrm{d}^2}{\mathrm{d}x^2} \sin x + 1", "Derivative(Derivative(sin(x), x), x) + 1"),
        (r"x \, d/dx (x + 1)^2", "x*Derivative((x + 1)**2, x)"),
        (r"What is $\int x\,dx$?", "x"),
        (r"Problem 3. Compute the following indefinite integral:\[\int x\,dx\]", "x"),
        (r"\text{Evaluate } \int x\,dx", "x"),
        (r"Use integration by parts to evaluate $\int x\,dx$ =", "x"),
        (r"J0(x) + \psi^{\prime\prime}(x)", "besselj(0, x) + polygamma(2, x)"),
        ("Integrate $x^2$ with respect to $x$.", "x**2"),
        (r"\int x\,dx - \frac{1}{2}\int \frac{dx}{x}", "x - 1/2*1/x"),
    ],
)
def test_a_problem_is_read_as_it_was_meant(text, integrand):
    assert show(read_problem(text)) == f"integrate({integrand}, x)"
    assert show(read_problem(show(read_problem(text)))) == show(read_problem(text))


def test_bounds_may_follow_in_words_where_there_is_one_integral_for_them():
    assert show(read_problem("integrate(t*log(t), t) from 1 to pi/2.")) == "integrate(t*log(t), (t, 1, pi/2))"
    with pytest.raises(UnreadableError):
        read_problem("integrate(x, (x, 0, 1)) + integrate(x**2, x) from 0 to 2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"\int_0^2 \{x + 1/2\} dx", "fractional part or a bracket"),
        (r"\int_0^2 \sin\{x\} dx", "fractional part or a bracket"),
        (r"\int_0^2 [x^2] dx", "floor or a bracket"),
        (r"\int_0^2 [x]^2 dx", "floor or a bracket"),
        (r"\int_0^{2\frac12} x dx", "added to it or multiply it"),
        (r"\mathbf{E}(x)", "elliptic integral of the modulus"),
        (r"K\left(x\right)", "elliptic integral of the modulus"),
        (r"\mathbf{E}^2(x)", "elliptic integral of the modulus"),
        ("G(x)", "Catalan"),
        (r"x^\{2\}", "fractional part or a bracket"),
        ("EllipticF(x, 1/2)", "Maple"),
        (r"\operatorname{si}(x)", "different functions"),
        (r"\Gamma^{(2)}(x)", "a derivative or a power"),
        (r"\frac{d}{dx} x \sin x", "how far the derivative reaches"),
        ("⟨x⟩", "not a known sign"),
        ("2 for x", "'for' stands"),
        ("Solve x^2 - 1", "does not ask for an integral"),
        (r"{}_2F_1(1; 2, 3; x)", "do not fit 2F1"),
        (r"\int x\,dx + 1", "to an indefinite one"),
        (r"x \int x\,dx", "stray symbol x"),
        (r"\int x\,dx + \int t\,dt", "different variables"),
        (r"\left(\int_0^1 x\,dx\right)^2", "only be added"),
        ("1/integrate(x, (x, 0, 1))", "only be added"),
        (r"\int_0^1 x\,dx + \int_1^\infty e^{-x}dx", "not finite"),
        ("[x]_0^1", "evaluation bar"),
    ],
)
def test_what_has_two_readings_is_refused_with_the_reason(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_problem(text)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (r"\int_0^2 x\,dx + 1", "3"),
        (r"\frac{2}{\pi}\int_0^\pi x\,dx - \int_0^\pi \sin t\,dt", "pi - 2"),
        (r"\int_0^1 x\,dx + \int_1^e \frac{dx}{x}", "3/2"),
        (r"\overset{2}{\underset{-\frac{1}{2}}{\int}} 2x\,dx", "15/4"),
        (r"\int\nolimits_{x=0}^{1} \{2x\}\,dx", "1/2"),
        (r"\int_1^5 \frac{dx}{\lfloor x \rfloor}", "H_4"),
        (r"{\int}_0^1 \frac{\arctan x}{x} dx", "G"),
        (r"\int_0^1 x(1 - x)^2 dx", "B(2, 3)"),
        (r"\int_0^1 \psi(\psi + 1)\,d\psi", "5/6"),
    ],
)
def test_a_definite_problem_keeps_its_value(problem, value):
    assert verify(problem, value).verdict == "correct"
    assert verify(problem, f"{value} + 1/1000").verdict == "wrong"


@pytest.mark.parametrize(
    ("answer", "is_correct"),
    [
        (r"\left[x^2\right]^{2}_{1} = 3", True),
        (r"x^2 + x - x \Big|_{x=1}^{x=2} = 4 - 1 = 3", True),
        (r"\int_1^2 2x\,dx = 2\left[\frac{x^2}{2} + C\right]_1^2 = 3", True),
        (r"\left. u \right\vert_1^4 = 3", True),
        (r"[-3e^{-t}]_0^\infty = 3", True),
        (r"[3t - t\ln t]_0^1 = 3", True),
        (r"\left\{1 + 2\right\}", True),
        (r"\frac\{3^\{2\}\}\{3\}", True),
        ("Sure! Here's the final answer in LaTeX format:\n$$3$$", True),
        (r"The value of the definite integral $\int_1^2 2x\,dx$ is $3$.", True),
        ("Here’s the result, using the power rule: 3", True),
        ("The integral can be written as 3", True),
        (r"[x^2]_1^2", False),
        (r"[x^3]_1^2 = 3", False),
        (r"[x^2]_1^2 = 4 = 3", False),
        (r"3 = \int_1^2 2x\,dx", False),
        ("The integral of 2x could be 4, or it is 3", False),
        (r"The integral $\int_1^2 2x\,dx$ isn't 4, or is 3", False),
        ("The integral of 2x: 4 and then it is 3", False),
        ("Here's a guess, maybe: 3", False),
        ("Here's the answer: 3. Here's the answer: 4", False),
        ("3 + k", False),
    ],
)
def test_working_and_lead_ins_may_precede_the_value_but_not_hedge_or_replace_it(answer, is_correct):
    assert bool(verify("integrate(2*x, (x, 1, 2))", answer)) == is_correct


@pytest.mark.parametrize(
    ("answer", "is_correct"),
    [
        *((f"x^2 {constant}", True) for constant in ("+ A", "- k", "+ K_1", "+ D, where D is a constant")),
        ("k + x^2", True),
        *(
            (answer, False)
            for answer in ("x^2 + kx", "x^2 + k + kx - kx", "x^2 + a + b", "x^2 + u", "(x + k)^2")
        ),
    ],
)
def test_a_letter_that_is_only_added_is_the_constant(answer, is_correct):
    assert bool(verify("2*x", answer)) == is_correct


@pytest.mark.parametrize("answer", [r"G \approx 0.916", "$G$, where $G$ is Catalan's constant."])
def test_catalans_constant_is_no_label(answer):
    assert verify("integrate(atan(x)/x, (x, 0, 1))", answer)


def test_braces_in_an_answer_are_in_doubt_where_the_problem_has_steps():
    assert "fractional part or a bracket" in verify("floor(x)", r"\{x + 1\}").reason
    assert "floor or a bracket" in verify("floor(x)", "x[x]").reason


@pytest.mark.parametrize("protocol", ["exact", "paper"])
def test_hurwitzs_zeta_function_is_differentiated(protocol):
    assert verify("integrate(zeta(3, 1 + x**2)*x, x)", r"-\zeta(2, 1 + x^2)/4", protocol=protocol)
