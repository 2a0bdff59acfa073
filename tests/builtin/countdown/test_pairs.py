import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from ladder.builtin.countdown.answers import read_answer
from ladder.builtin.countdown.checker import check
from ladder.builtin.countdown.expression import OPERATORS, Operation, numbers_in, value
from ladder.builtin.countdown.puzzle import read_puzzle
from ladder.builtin.countdown.tidy import write
from ladder.domain import Pair, load_domain
from ladder.errors import LadderError

DOMAIN = load_domain("countdown")
EXPRESSIONS = st.recursive(
    st.integers(1, 9),
    lambda part: st.builds(Operation, st.sampled_from(list(OPERATORS)), part, part),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("answers", "tidied"),
    [
        (["19 - (35 - 44)", "(44+19)-35 = 28", "19-35+44"], "44-35+19"),
        (["19+35-44", "35-(44-19)"], "35-44+19"),
        (["3 × (9 - 4)", "((9-4))*3"], "(9-4)*3"),
        (["2/(3/12)", "(2*12)/3"], "12/3*2"),
        (["5 + (2*7)"], "7*2+5"),
    ],
)
def test_the_same_terms_and_factors_are_written_in_one_way(answers, tidied):
    assert {DOMAIN.tidy("", answer) for answer in answers} == {tidied}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(EXPRESSIONS)
def test_tidying_keeps_the_numbers_and_the_value_and_is_done_in_one_go(expression):
    try:
        expected = value(expression)
    except ZeroDivisionError:
        reject()

    tidied, _ = read_answer(write(expression))

    assert (value(tidied), sorted(numbers_in(tidied))) == (expected, sorted(numbers_in(expression)))
    assert write(tidied) == write(expression)


def test_a_wrong_answer_and_its_parts_are_paired_with_the_targets_that_they_hit():
    assert DOMAIN.relabel("15 from 9 4 3", "3*(4 + 9) = 15") == [
        Pair("39 from 9 4 3", "(9+4)*3"),
        Pair("13 from 9 4", "9+4"),
    ]


@pytest.mark.parametrize("answer", ["", "15", "no idea", "4-9", "9/4", "9/(4-4)", "999999*9", "0+4"])
def test_an_answer_that_hits_no_target_gives_no_pair(answer):
    assert DOMAIN.relabel("15 from 9 4 3", answer) == []


def test_varied_pairs_are_right_in_range_and_reach_every_operator():
    pairs = [pair for seed in range(20) for pair in DOMAIN.vary("", "9+4+3-1", seed=seed)]
    puzzles = [read_puzzle(pair.problem) for pair in pairs]

    assert all(check(pair.problem, pair.answer) for pair in pairs)
    assert all(len(p.numbers) == 4 and p.numbers[0] <= 50 and 10 <= p.target <= 100 for p in puzzles)
    assert set(OPERATORS) <= set("".join(pair.answer for pair in pairs))
    assert all(pair.answer.count("*") + pair.answer.count("/") <= 1 for pair in pairs)
    assert DOMAIN.vary("", "9+4+3-1", seed=0) == pairs[: len(DOMAIN.vary("", "9+4+3-1", seed=0))]


def test_options_set_the_numbers_and_targets_of_varied_pairs():
    domain = load_domain("countdown", {"numbers": [60, 99], "targets": [101, 200]})

    puzzles = [read_puzzle(pair.problem) for pair in domain.vary("", "9+4+3-1", seed=0)]

    assert puzzles
    assert all(p.numbers[-1] >= 60 and 101 <= p.target <= 200 for p in puzzles)


@pytest.mark.parametrize("bounds", [50, [50], [50, 1], [0, 50], [1, 2.5], "19"])
def test_an_option_that_is_no_range_is_refused(bounds):
    with pytest.raises(LadderError, match=r"domain_options\.targets is .* the lowest and the highest"):
        load_domain("countdown", {"targets": bounds})


def test_no_pair_depends_on_the_puzzle_that_was_posed():
    def made(puzzle):
        return DOMAIN.relabel(puzzle, "9+4-3"), DOMAIN.vary(puzzle, "9+4-3", seed=1)

    assert made("15 from 9 4 3") == made("39 from 9 4 3") == made("")
