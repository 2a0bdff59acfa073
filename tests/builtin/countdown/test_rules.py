from itertools import combinations_with_replacement, permutations
from random import Random

import pytest

from ladder.builtin.countdown.expression import OPERATORS, Operation, value
from ladder.builtin.countdown.puzzle import Puzzle
from ladder.domain import load_domain

DOMAIN = load_domain("countdown")


def trees(numbers):
    if len(numbers) == 1:
        yield numbers[0]
    for cut in range(1, len(numbers)):
        for left in trees(numbers[:cut]):
            for right in trees(numbers[cut:]):
                yield from (Operation(o, left, right) for o in OPERATORS if o != "/" or value(right))


@pytest.mark.parametrize("numbers", Random(0).sample(list(combinations_with_replacement(range(1, 7), 4)), 3))
def test_solvability_agrees_with_trying_every_expression(numbers):
    reached = {value(tree) for order in set(permutations(numbers)) for tree in trees(order)}

    solvable = {target for target in range(1, 60) if DOMAIN.is_solvable(str(Puzzle.of(numbers, target)))}

    assert solvable == reached & set(range(1, 60))


@pytest.mark.parametrize(
    ("puzzle", "expected"),
    [("24 from 8 8 3 3", True), ("24 from 1 1 1 1", False), ("7 from 50 9 9 7", True)],
)
def test_solvability_allows_fractions_and_zero_on_the_way(puzzle, expected):
    assert DOMAIN.is_solvable(puzzle) is expected


def test_easier_variants_take_a_first_or_a_last_step():
    rules = {rewrite.problem: rewrite.rule for rewrite in DOMAIN.rewrite("15 from 9 4 3")}

    assert (rules["15 from 5 3"], rules["5 from 9 4"]) == ("join two numbers", "undo the last step")
    assert all(DOMAIN.is_related(problem, "15 from 9 4 3") for problem in rules)
    assert DOMAIN.rewrite("5 from 9 4") == []


def test_an_unsolvable_puzzle_has_no_solvable_easier_variant():
    puzzles = [f"{target} from 12 7 3 2" for target in range(60, 75)]
    unsolvable = [puzzle for puzzle in puzzles if not DOMAIN.is_solvable(puzzle)]

    assert unsolvable
    assert not [r for puzzle in unsolvable for r in DOMAIN.rewrite(puzzle) if DOMAIN.is_solvable(r.problem)]


def test_neighbours_of_a_solvable_puzzle_are_solvable_and_only_harder_ones_are_larger():
    neighbours = DOMAIN.neighbours("15 from 9 4 3")

    assert len({rewrite.rule for rewrite in neighbours}) == 3
    assert all(DOMAIN.is_solvable(rewrite.problem) for rewrite in neighbours)
    assert {(r.effect, DOMAIN.size(r.problem)) for r in neighbours} == {("equivalent", 3), ("harder", 4)}


@pytest.mark.parametrize(
    ("variant", "expected"),
    [("16 from 9 4 3", True), ("15 from 12 3", True), ("15 from 8 7", False), ("15 from 9 4 3 1", False)],
)
def test_a_variant_is_related_if_its_numbers_can_come_from_its_parents(variant, expected):
    assert DOMAIN.is_related(variant, "15 from 9 4 3") is expected
