"""Choosing test-time RL's targets, and its final grade, with a checker that may be down."""

import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.domain.code import trust
from ladder.errors import LadderError
from ladder.grading.attempts import Attempt
from ladder.runs.layout import RunFolder
from ladder.runs.ttrl import grade_ttrl, unsolved
from ladder.storage.files import read_records, write_records
from ladder.trainer.ttrl.results import Result, SamplingSearch, TrainingSearch

pytestmark = pytest.mark.slow

CHECKER = """
from pathlib import Path

def check(problem, answer, reference=None):
    if Path(__file__).with_name("down").exists():
        raise ConnectionError("the judge is down")
    return answer == reference or int(answer) == 2 * int(problem)
"""


def row(problem, answer, verdict):
    texts = {"id": problem, "problem": problem, "completion": answer, "answer": answer, "reason": ""}
    return Attempt(**texts, verdict=verdict, truncated=False, tokens=1)


@pytest.fixture
def evaluated(tmp_path):
    def make(rows, official=None):
        (tmp_path / "judge.py").write_text(CHECKER)
        settings = {"model": "-", "domain": trust(f"{tmp_path}/judge.py:check")}
        settings |= {"prompt": {"style": "completion"}, "verifier": {"workers": 1, "needs": []}}
        folder = RunFolder(tmp_path / "run")
        write_records(folder.test, [Problem(id=it.id, problem=it.problem, answer=official) for it in rows])
        write_records(folder.arm("base"), rows)
        return load_config(settings), folder

    return make


@pytest.mark.parametrize("work", [unsolved, grade_ttrl])
def test_an_outage_makes_no_solved_problem_a_target_and_stores_no_score(evaluated, tmp_path, work):
    config, folder = evaluated([row("1", "2", "correct"), row("2", "5", "wrong")])
    (tmp_path / "down").touch()

    with pytest.raises(LadderError, match="the judge is down"):
        work(config, folder)

    assert (folder.arms(), folder.ttrl_targets.exists()) == (["base"], False)


def test_an_outage_costs_no_answer_that_a_search_found(evaluated, tmp_path, monkeypatch):
    config, folder = evaluated([row("1", "3", "wrong"), row("2", "5", "wrong")])
    searches = {"ttrl": TrainingSearch(solution=row("1", "2", "correct")), "best_of_n": SamplingSearch()}
    result = Result(id="1", problem="1", seed=0, **searches)
    monkeypatch.setattr("ladder.runs.ttrl.ttrl_results", lambda _: [result])
    (tmp_path / "down").touch()
    with pytest.raises(LadderError, match="the judge is down"):
        grade_ttrl(config, folder)
    assert (folder.arms(), folder.ttrl_targets.exists()) == (["base"], False)

    (tmp_path / "down").unlink()
    grade_ttrl(config, folder)

    assert [it.verdict for it in read_records(folder.arm("ttrl"), Attempt)] == ["correct", "wrong"]


def test_a_checker_that_raises_only_without_the_official_answer_is_not_down(evaluated):
    config, folder = evaluated([row("1", "two", "correct")], official="two")

    assert [problem.id for problem in unsolved(config, folder)] == ["1"]
