"""What the preset makes of scripted attempts, with the real verifier and screen, and a poisoned solver."""

import pytest

from ladder.builtin.countdown import solvability
from ladder.builtin.countdown.puzzle import read_puzzle
from ladder.config import load_config
from ladder.curriculum.gate import candidates, open_gate
from ladder.data import Problem, Variant
from ladder.domain.code import trust
from tests.curriculum.scripted_groups import curriculum_of, wrong

POISONED = """
from pathlib import Path
from ladder.builtin.countdown import solvability
from ladder.builtin.countdown.domain import Countdown

solvability.is_solvable = lambda puzzle: Path(__file__).with_name("called").touch()
"""
PUZZLES = ["47 from 31 22 6", "26 from 40 17 12 4", "98 from 44 35 19"]
ROOTS = [Variant(id=str(n), root=str(n), problem=puzzle, status="kept") for n, puzzle in enumerate(PUZZLES)]
TEST = [Problem(id="held out", problem="75 from 30 25 20")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("poisoned")


@pytest.fixture(scope="module")
def config(folder):
    (folder / "poisoned.py").write_text(POISONED)
    small = ["verifier.workers=1", "train.hindsight.vary=8", "train.hindsight.combine=8", "train.growth={}"]
    with pytest.MonkeyPatch.context() as patch:
        # The poison is imported here too, and must not outlast these tests.
        patch.setattr(solvability, "is_solvable", solvability.is_solvable)
        yield load_config("countdown", [f"domain={trust(f'{folder}/poisoned.py:Countdown')}", *small])


@pytest.fixture
def learn(config):
    def learn(*answers, steps=3):
        with curriculum_of(config, ROOTS, TEST) as curriculum:
            for step in range(1, steps + 1):
                curriculum.observe(step, [wrong(node, *answers) for node in ROOTS])
        return list(curriculum.state_dict().findings.pairs.values())

    return learn


def test_attempts_with_no_expression_give_nothing_to_train_on(learn):
    assert learn("47", "I cannot tell") == []


def test_every_pair_goes_back_to_an_expression_that_the_model_wrote(learn):
    pairs = learn("31+22+6")
    known = {"31+22+6"}

    assert {pair.source for pair in pairs} == {"relabelled", "varied"}
    for pair in pairs:
        assert pair.origin in known
        assert len(read_puzzle(pair.problem).numbers) <= 3
        known.add(pair.answer)


def test_no_pair_has_a_test_puzzles_numbers_whatever_its_target(learn):
    problems = {pair.problem for pair in learn("30+25-20", "30+25-21", steps=1)}

    assert "34 from 30 25 21" in problems
    assert "35 from 30 25 20" not in problems


def test_neither_screening_nor_training_asks_the_solver(learn, config, folder):
    assert learn("31+22+6", "40-17+12*4")
    with open_gate(config.load_domain(), config.screen, TEST) as gate:
        assert set(gate.statuses(candidates(ROOTS))) == {"kept"}
        assert not (folder / "called").exists()

        # The poison does work where the solver is asked.
        list(gate.solvers.map(PUZZLES[:1]))
    assert (folder / "called").exists()
