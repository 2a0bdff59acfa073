"""What a hint shows, and what it never does."""

import json
import re
from random import Random

import pytest

from ladder.curriculum.hints import choices, first_steps, masked_answers

WORKING = "Half of 48 is 24.\nA third of that is 8.\nSo 48 + 24 + 8 = 80 were sold."


def texts(hints):
    return [hint.text for hint in hints]


def test_hints_are_the_first_lines_from_the_least_help_up():
    hints = first_steps(f"{WORKING}\n<answer>80</answer>", "80")

    assert texts(hints) == ["Half of 48 is 24.\n", "Half of 48 is 24.\nA third of that is 8.\n"]
    assert 0 < hints[0].share < hints[1].share < 1


def test_a_solution_of_one_line_is_cut_at_its_sentences():
    hints = first_steps(WORKING.replace("\n", " "), "80")

    assert texts(hints) == ["Half of 48 is 24.", "Half of 48 is 24. A third of that is 8."]


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("$1,000.00", "1000"),
        ("1000", "1,000"),
        (r"10,\!000", "10000"),
        ("10{,}000", r"10,\!000"),
        ("0.50", ".5"),
        ("1/2", r"\frac12"),
        ("x = 0.5", r"\frac{1}{2}"),
        ("x=3 or x=2", "2, 3"),
        ("3/4", r"\frac{3}{4}"),
        (r"\dfrac{3}{4}", r"\frac{3}{4}"),
        ("a loss of 12", "-12"),
        ("90 degrees", r"90^\circ"),
        ("OTTAWA", r"\text{Ottawa}"),
        (r"\boxed{\pi}", "3.14159"),
    ],
)
def test_no_hint_reaches_the_final_answer_however_it_is_written(written, key):
    reply = f"We start with the given.\nIt is {written} here.\nWe check.\nIt is so.\n<answer>{key}</answer>"

    assert texts(first_steps(reply, key)) == ["We start with the given.\n"]


def test_a_number_that_only_contains_the_answers_digits_is_not_the_answer():
    assert len(first_steps("First 180 and 1.8.\nThen 18.5 in all.\nSo it is 18.", "18")) == 2


def test_a_reply_that_is_only_its_answer_is_never_given_whole():
    answer = "12 25 33 47 58 91"

    for reply in (answer, f"<answer>{answer}</answer>"):
        hints = first_steps(reply, answer)
        assert len(hints) >= 3
        assert all(reply.startswith(text) and "91" not in text for text in texts(hints))


def test_a_program_is_cut_inside_its_tag_with_its_indentation():
    program = "def f(xs):\n    total = 0\n    for x in xs:\n        total += x\n    return total"

    hints = first_steps(f"<answer>\n{program}\n</answer>", program)

    assert hints[-1].text == "<answer>\ndef f(xs):\n    total = 0\n    for x in xs:\n        total += x\n"


def test_no_hint_for_gsm8k_has_its_key_and_most_problems_get_some(shared):
    rows = [json.loads(line) for line in (shared / "tasks/gsm8k-test.jsonl").read_text().splitlines()]
    with_hints = 0
    for row in rows:
        working, key = re.sub(r"<<.*?>>", "", row["answer"]).split("\n#### ")
        hints = first_steps(f"{working}\n<answer>{key}</answer>", key)
        with_hints += bool(hints)
        for text in texts(hints):
            numbers = re.findall(r"\d*\.\d+|\d+", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
            assert abs(float(key.replace(",", ""))) not in map(float, numbers)

    assert with_hints > 0.8 * len(rows)


def test_a_mask_shows_the_first_digits_and_keeps_the_notation():
    masked = masked_answers({"a": r"\frac{125}{648}", "b": "Ottawa", "c": "7"})

    assert [text.split()[3] for text in texts(masked["a"])] == [r"\frac{12_}{___},", r"\frac{125}{6__},"]
    assert [text.split()[3] for text in texts(masked["b"])] == ["Ot____,", "Otta__,"]
    assert masked["c"] == []


def test_a_key_that_its_mask_would_give_away_is_not_masked():
    keys = {str(number): ("yes", "no")[number % 2] for number in range(20)}

    assert not any(masked_answers(keys).values())


def test_the_key_stands_at_any_place_among_the_choices():
    hints = [choices("18", ["12", "9", "20", "5"], Random(seed))[0] for seed in range(40)]
    options = [hint.text.split(": ")[1].split(" | ") for hint in hints]

    assert {tuple(sorted(own)) for own in options} == {("12", "18", "20", "9")}
    assert {own.index("18") for own in options} == {0, 1, 2, 3}
    assert {hint.chance for hint in hints} == {0.25}


def test_one_wrong_answer_in_several_spellings_is_too_few_to_hide_the_key():
    assert choices("18", ["12", "12.0", "$12"], Random(0)) == []


def test_a_reply_that_stands_for_its_answer_is_cut_before_the_key():
    reply = "She has 3 and 2.\nSo 3+2 = 5.\n#### 5\nHope that helps."

    assert texts(first_steps(reply, reply, "5", is_own=True)) == ["She has 3 and 2.\n"]
