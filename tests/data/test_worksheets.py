from pathlib import Path

import pytest

from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.errors import LadderError

INTEGRANDS = ["sin(x)", "x + 1", "x**2 + 1"]
CLEAN = [f"integrate({integrand}, x)" for integrand in INTEGRANDS]


@pytest.fixture
def as_typed(tmp_path, monkeypatch):
    """Read a file in a domain that shows any text as it is."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "fixtures" / "digits")

    def read(name, content):
        (tmp_path / name).write_text(content)
        return [problem.problem for problem in load_problems(str(tmp_path / name), load_domain("digits"))]

    return read


@pytest.mark.parametrize(
    "markers",
    [
        ("1. ", "2. ", "3. "),
        ("7.", "12.", "31."),
        ("1.\t", "2.\t", "3.\t"),
        ("1) ", "2)", "3.) "),
        ("(1) ", "(2) ", "(3) "),
        ("[1] ", "[2] ", "[3] "),
        ("(d) ", "(e) ", "(f) "),
        ("i. ", "ii. ", "iii. "),
        ("1.1. ", "1.2. ", "2a. "),
        ("Q1 ", "Problem 2: ", "Ex. 3. "),
        ("- ", "- ", "- "),
        ("* ", "• ", "\\item "),
        ("2. ", "(3) ", "- "),
        ("", "2) ", ""),
    ],
    ids="".join,
)
def test_a_list_is_read_without_its_markers(read, markers):
    lines = map("".join, zip(markers, INTEGRANDS, strict=True))

    assert read("a.txt", "\n".join(lines)) == CLEAN


def test_numbered_cells_lose_their_numbers_too(read):
    assert read("a.csv", "problem;note\n1. sin(x);a\n2. x + 1;b\n3. x**2 + 1 (4 marks);c\n") == CLEAN


def test_a_sign_after_a_marker_stays(read):
    assert read("a.txt", "1. - x\n2. -x**2\n") == read("b.txt", "-x\n-x**2\n")


def test_a_dash_before_every_row_is_a_marker_in_a_list_and_refused_in_a_table(read):
    assert read("a.txt", "- x\n- sin(x)\n") == ["integrate(x, x)", "integrate(sin(x), x)"]
    assert read("a.txt", "problem\n- x\nsin(x)\n") == ["integrate(-x, x)", "integrate(sin(x), x)"]
    with pytest.raises(LadderError, match=r"line 2: .*'-' may be a list's marker"):
        read("a.txt", "problem\n- x\n- sin(x)\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2. sin(x)", r"'2\.' may be a list's marker"),
        ("(3) x+1", r"'\(3\)' may be a list's marker"),
        ("- x**2 + 1", "'-' may be a list's marker"),
        ("cos(x)\tsin(x)", "a tab splits it into columns"),
        ("1\tcos(x)\n2\tsin(x)", "a tab splits it into columns"),
        ("cos(x)\t-sin(x)", "a tab splits it into columns"),
        ("first\tsin(x)", "a tab splits it into columns"),
        ("cos(x)    sin(x)", "splits it into two formulas"),
        ("2019", "looks like a heading"),
        ("2019-2020", "looks like a heading"),
        ("01/02/2024", "looks like a heading"),
        ("x**2 (5)", r"'\(5\)' may be its marks"),
        ("sin(x) [10]", r"'\[10\]' may be its marks"),
    ],
)
@pytest.mark.parametrize("above", ["", "x\nx**3\n"], ids=["alone", "among problems"])
def test_a_line_that_has_two_meanings_is_refused_with_the_cause(read, above, line, cause):
    with pytest.raises(LadderError, match=rf"a\.txt, line {above.count(chr(10)) + 1}: .*{cause}"):
        read("a.txt", above + line)


@pytest.mark.parametrize("cell", [r"cos(x)\tsin(x)", r"cos(x)\nsin(x)", "2. sin(x)", "x**2 (5)"])
def test_a_cell_that_has_two_meanings_is_refused_too(read, cell):
    with pytest.raises(LadderError, match=r"may be|two formulas"):
        read("a.jsonl", f'{{"problem": "{cell}"}}')


@pytest.mark.parametrize("text", ["1 sin(x)\n2 cos(x)\n", "3.1 sin(x)\n3.2 cos(x)\n"])
def test_numbers_with_nothing_after_them_are_not_taken_for_factors(read, text):
    with pytest.raises(LadderError, match="line 1: the lines seem to be numbered"):
        read("a.txt", text)


@pytest.mark.parametrize(
    "heading", ["3.2", "7", "1.", "1 - 10", "[1]", "A", "A.", "I", "IV", "ii", "(a)", "**B**"]
)
def test_what_may_be_a_heading_or_a_problem_is_refused_in_a_list(read, heading):
    with pytest.raises(LadderError, match=r"line 2: .*looks like a heading"):
        read("a.txt", f"x\n{heading}\nx**2\n")
    assert len(read("a.txt", f"x\n# {heading}\nx**2\n")) == 2


def test_a_line_with_two_meanings_is_refused_with_the_domains_own_advice(read):
    with pytest.raises(LadderError, match=r"may be a list's marker.* a factor with \*"):
        read("a.txt", "2. sin(x)")


def test_a_constant_is_a_problem_in_full_or_under_a_header(read):
    assert read("a.txt", "integrate(7, x)\n") == read("b.txt", "problem\n7\n") == ["integrate(7, x)"]


@pytest.mark.parametrize(
    "heading", ["Chapter 2", "PART B:", "Week 3: Adding fractions", "**Section 1.2**", "Questions", "======"]
)
def test_a_heading_is_refused_in_a_domain_that_reads_any_text(as_typed, heading):
    with pytest.raises(LadderError, match=r"line 2: .*looks like a heading"):
        as_typed("a.txt", f"What is 2 + 2?\n{heading}\nWhat is 2 + 3?")
    with pytest.raises(LadderError, match=r"line 3: .*looks like a heading"):
        as_typed("a.csv", f"problem,answer\nWhat is 2 + 2?,4\n{heading},")
    assert as_typed("a.csv", f"problem,answer\n{heading},4") == as_typed("a.txt", f"problem\n{heading}")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2.5 x", "2.5*x"),
        ("Sin x", "sin(x)"),
        ("t", "integrate(t, t)"),
        ("2 x\n3 x**2", "2*x\n3*x**2"),
        ("1 + x\n2 - x", "1+x\n2-x"),
        ("2.*x\n3.*x", "2*x\n3*x"),
        ("(1)/(x)\n(2)/(x)", "1/x\n2/x"),
        ("(x) sin(x)", "x*sin(x)"),
        ("x + log (2)", "x + log(2)"),
        ("Sin[x]", "sin(x)"),
        ("x * (5)", "x*5"),
        ("x**2    + 1", "x**2 + 1"),
        ("x**2 +    1", "x**2 + 1"),
    ],
)
def test_mathematics_that_resembles_layout_is_still_read(read, caplog, typed, meant):
    assert read("a.txt", typed) == read("b.txt", meant)
    assert not caplog.text


def test_a_domain_that_shows_text_as_typed_keeps_all_of_it(as_typed):
    lines = [
        "2019",
        "1) a",
        "2. b",
        "a\tb",
        "c (5)",
        "- d",
        "week",
        "Part A: what is 2 + 2?",
        "Day 1 is what?",
    ]

    assert as_typed("a.txt", "\n".join(lines)) == lines


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("What is 2 + 2?\t4\nWhat is 2 + 3?\t5", "line 1: .* seems to be a table"),
        ("Riddle,Answer\nWhat is 2 + 2?,4", "line 1: .* seems to be a table"),
        ("Who wrote Emma?,Austen\nproblem,answer\nWhat is 2 + 2?,4", "line 1: .* stands above the header"),
        ("problem,answer\n# Sums\nWhat is 2 + 2?,4", "line 2: .* looks like a heading"),
        ("```text\nWhat is 2 + 2?\n```", "line 1: .* looks like a heading"),
    ],
)
def test_a_domain_that_reads_any_text_takes_no_layout_for_a_problem(as_typed, content, message):
    with pytest.raises(LadderError, match=message):
        as_typed("a.txt", content)
