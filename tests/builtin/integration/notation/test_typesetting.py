from xml.etree import ElementTree

import pytest

from ladder.data import load_problems
from ladder.domain import load_domain

DOMAIN = load_domain("integration")
ARITY = {"mfrac": 2, "msup": 2, "msubsup": 3, "munderover": 3}


def outline(element):
    """The text, with braces for the layout that MathML gives it."""
    parts = [outline(child) for child in element]
    assert len(parts) == ARITY.get(element.tag, len(parts))
    layout = {"mfrac": "{{{}}}/{{{}}}", "msup": "{}^{{{}}}", "msqrt": "√{{{}}}"}.get(element.tag)
    return layout.format(*parts) if layout else (element.text or "") + "".join(parts)


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("x**2/2 - 3*sin(x)", "{x^{2}}/{2}−3sin(x)"),
        ("x - (x + 1)", "x−(x+1)"),
        ("x + (-2)*x", "x−2x"),
        ("x - (-2)*x", "x−(−2x)"),
        ("2*3**x", "2⋅3^{x}"),
        ("x*(-2)", "x(−2)"),
        ("(x + 1)*exp(-x)", "(x+1)e^{−x}"),
        ("(-x)**2 - (x/2)**3 + exp(x)**2", "(−x)^{2}−({x}/{2})^{3}+(e^{x})^{2}"),
        ("log(Abs(x)) + sqrt(pi) + C", "ln(|x|)+√{π}+C"),
        ("Piecewise((x, x < 0), (0, True))", "{xx<00otherwise"),
        ("Sum(x**k + 1, (k, 0, oo))", "∑k=0∞(x^{k}+1)"),
    ],
)
def test_an_answer_keeps_its_meaning_when_typeset(answer, shown):
    assert outline(ElementTree.fromstring(DOMAIN.typeset("x", answer))) == shown


def test_a_problem_is_typeset_with_its_bounds():
    assert outline(ElementTree.fromstring(DOMAIN.typeset("integrate(t + 1, (t, 0, pi))"))) == "∫0π(t+1)dt"


def test_the_undergraduate_problems_and_answers_give_well_formed_mathml():
    for problem in load_problems("undergraduate-test", DOMAIN):
        for answer in (None, problem.answer):
            assert outline(ElementTree.fromstring(DOMAIN.typeset(problem.problem, answer)))
