import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.builtin.countdown.checker import check


@pytest.mark.parametrize(
    ("puzzle", "answer"),
    [
        ("15 from 9 4 3", "(9-4)*3"),
        ("15 from 9 4 3", " 3 × [9 − 4] = 15."),
        ("15 from 9 4 3", "15 = (9 - 4) x 3"),
        ("15 from 9 4 3", r"$\boxed{\left(9 - 4\right) \times 3}$"),
        ("6 from 9 3 2", r"\frac{9}{3} \cdot 2"),
        ("37 from 8 5 3", r"\boxed{8*5 - 3 = 37}"),
        ("37 from 8 5 3", r"8*5 - 3 = \boxed{37}"),
        ("42 from 7 6 2 2", "7*6+2-2 = 44-2 = 42"),
        ("42 from 7 6 2 2", "42 = 44-2 = 7*6+2-2"),
        ("21 from 9 4 3", "9+4*3"),
        ("2 from 9 4 3", "9-4-3"),
        ("2 from 24 4 3", "24÷4/3"),
        ("8 from 9 4 3", "3-4+9"),
        # In floating point this is 23.99999999999999.
        ("24 from 8 8 3 3", "8/(3-8/3)"),
    ],
)
def test_a_right_answer_is_accepted_however_it_is_spelt(puzzle, answer):
    assert check(puzzle, answer)


@pytest.mark.parametrize(
    ("puzzle", "answer", "reason"),
    [
        ("15 from 9 4 3", "9+4+3", "makes 16, not 15"),
        ("15 from 9 4 3", "9+4+3 = 15", "makes 16, not 15"),
        ("15 from 9 4 3", "(9-4)*3 = 16", "claims 16"),
        ("15 from 9 4 3", "15", "15, which is not given"),
        ("15 from 9 4 3", "9+3+3", "3 too often"),
        ("13 from 9 4 3", "9+4", "leaves out 3"),
        ("9 from 9 4 4", "9/(4-4)", "divides by zero"),
        ("3 from 7 2", "7/2", "makes 7/2"),
        ("1 from 999999 999998", "999999/999998", "makes 999999/999998"),
        ("97 from 9 4 3", "94+3", "94, which is not given"),
        ("3 from 7 2", "7//2", "expected a number"),
        ("49 from 7 2", "7**2", "expected a number"),
        ("5 from 7 2", "-2+7", "expected a number"),
        ("14 from 7 2", "7(2)", "expected an operator"),
        ("9 from 7 2", "7+2 or 7-2", "expected an operator"),
        ("9 from 7 2", "7-2 = 7+2", "makes 5, not 9"),
        ("9 from 7 2", "7+2 = 7-2", "claims 5"),
        ("42 from 7 6 2 2", "7*6+2-2 = 45-2 = 42", "claims 43"),
        ("42 from 7 6 2 2", "44-2 = 42", "44, which is not given"),
        ("9 from 7 2", "7+2 = 9/0", "divides by zero"),
        ("9 from 7 2", "(7+2]", "expected ')'"),
        ("9 from 7 2", "٧+٢", "expected a number"),
        ("9 from 7 2", "", "found the end"),
    ],
)
def test_a_wrong_answer_is_told_why(puzzle, answer, reason):
    verdict = check(puzzle, answer)

    assert verdict.verdict == "wrong"
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("9**9**9**9", "expected a number"),
        ("(" * 150 + "7+2" + ")" * 150, "nested"),
        (r"\frac" * 70, "nested"),
        ("9" * 1_000_000, "longer than"),
        ("9*" * 199 + "9", "not given"),
        ("7+2\x1b[2J", r"'\x1b'"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_a_hostile_answer_is_refused_before_any_arithmetic(answer, reason, monkeypatch):
    monkeypatch.setattr("ladder.builtin.countdown.checker.value", lambda _: pytest.fail("it was worked out"))

    assert reason in check("9 from 7 2", answer).reason


def test_code_in_an_answer_is_not_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert check("9 from 7 2", "open('ran', 'w') and 7+2").verdict == "wrong"
    assert not list(tmp_path.iterdir())


def test_an_unreadable_puzzle_is_not_blamed_on_the_answer():
    assert check("", "7+2").verdict == "unverifiable"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([*"0279+-*/=(){} .$\n", r"\frac", r"\boxed"])).map("".join))
def test_any_text_gets_a_verdict_and_only_the_sum_is_right(text):
    verdict = check("9 from 7 2", text)

    assert verdict.verdict == "wrong" or set("7+2") <= set(text)
