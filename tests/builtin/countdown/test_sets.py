import re
from collections import Counter

from ladder.builtin.countdown.checker import check
from ladder.builtin.countdown.generator import make_sets
from ladder.config import load_config
from ladder.data import load_problems
from ladder.domain import load_domain

DOMAIN = load_domain("countdown")
SETS = {role: load_problems(f"countdown-{role}", DOMAIN) for role in ("train", "tune", "test")}
PUZZLES = [problem.problem for problems in SETS.values() for problem in problems]
FAMILIES = {DOMAIN.fingerprint(puzzle).family for puzzle in PUZZLES}


def test_the_shipped_sets_are_what_the_generator_makes():
    assert {name: path.read_text() for name, path in DOMAIN.problem_sets.items()} == make_sets()


def test_the_test_set_is_half_of_three_numbers_and_half_of_four():
    assert Counter(DOMAIN.size(problem.problem) for problem in SETS["test"]) == {3: 100, 4: 100}


def test_every_puzzle_is_solvable_has_numbers_of_its_own_and_ships_no_answer():
    assert len(FAMILIES) == len(PUZZLES)
    assert all(map(DOMAIN.is_solvable, PUZZLES))
    assert not any(problem.answer for problems in SETS.values() for problem in problems)


def test_the_prompts_examples_are_right_and_give_no_puzzle_away():
    prompts = DOMAIN.prompts.solve_completion + load_config("countdown").prompt.solve
    examples = re.findall(r"(\d+ from [\d ]+) = (.+)", prompts)

    assert len(examples) == 4
    assert all(check(*example) for example in examples)
    assert FAMILIES.isdisjoint(DOMAIN.fingerprint(puzzle).family for puzzle, _ in examples)
