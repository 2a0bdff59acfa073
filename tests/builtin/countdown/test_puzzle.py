import pytest

from ladder.data import load_problems
from ladder.domain import load_domain
from ladder.errors import UnreadableError

DOMAIN = load_domain("countdown")


@pytest.mark.parametrize(
    "text",
    [
        "98 from 44 35 19",
        "44 19 35 -> 98",
        "44,19,35→98",
        "19 35 44 = 98",
        "98: 19, 35 & 44",
        "[44, 19, 35], 98",
        "Make 98 from 44, 19, and 35.",
        "Numbers: 44 19 35\nTarget: 98",
        "target=98 numbers=35,44,19",
        '{"nums": [44, 19, 35], "target": 98}',
        "Using the numbers [44, 19, 35], create an equation that equals 98. Use +, -, * and / only.",
    ],
)
def test_a_puzzle_is_read_as_people_write_it(text):
    assert DOMAIN.read(text) == "98 from 44 35 19"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a list of numbers, a target"),
        ("44 19 35 98", "a list of numbers, a target"),
        ("44 -> 98", "2 to 10 numbers"),
        ("44 19 -> 35 98", "a list of numbers, a target"),
        ("44 + 19 35", "a list of numbers, a target"),
        ("44 19 35 -> 98 in 30 seconds", "no other number"),
        ("4.5 2 -> 9", "positive and whole"),
        ("1/2 8 -> 4", "positive and whole"),
        ("4 9 -> -5", "positive and whole"),
        ("4 9 -> 1e3", "positive and whole"),
        ("1,250 5 -> 250", "thousands"),
        ("0 4 9 -> 13", "from 1 to 999,999"),
        ("4 9 -> 1000000", "from 1 to 999,999"),
        ("1 " * 11 + "-> 11", "2 to 10 numbers"),
        ("9" * 100_000, "longer than"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_no_puzzle_is_refused_with_the_cause(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        DOMAIN.read(text)


def test_a_numbered_list_of_puzzles_loses_its_markers(tmp_path):
    (tmp_path / "sheet.txt").write_text("1. 3 4 9 -> 15\n2) make 24 from 8, 3, 8 and 3\n3. 6 7 = 42\n")

    problems = load_problems(str(tmp_path / "sheet.txt"), DOMAIN)

    assert [p.problem for p in problems] == ["15 from 9 4 3", "24 from 8 8 3 3", "42 from 7 6"]


def test_order_makes_no_new_puzzle_and_the_same_numbers_are_one_family():
    puzzle, reordered, other_target, repeated, other_numbers = map(
        DOMAIN.fingerprint, ["3 4 9 -> 15", "9 3 4 -> 15", "3 4 9 -> 16", "3 4 9 9 -> 15", "3 4 8 -> 15"]
    )

    assert puzzle == reordered
    assert len({puzzle.identity, other_target.identity, repeated.identity}) == 3
    assert puzzle.family == other_target.family == repeated.family != other_numbers.family
