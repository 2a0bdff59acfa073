import pytest

from ladder.config import load_config
from ladder.data import Problem
from ladder.grading.attempts import Attempt
from ladder.runs.layout import RunFolder
from ladder.runs.plan import Plan
from ladder.runs.summary import summarize
from ladder.storage.files import write_records


def notes(path, *settings, **verdicts):
    config, folder = load_config("smoke", settings), RunFolder(path)
    Plan(config, [], [Problem(id="1", problem="x")]).write(folder.plan)
    row = {"id": "1", "problem": "x", "completion": "", "answer": "x", "reason": "", "truncated": False}
    for arm, verdict in verdicts.items():
        write_records(folder.arm(arm), [Attempt(**row, verdict=verdict, tokens=1)])
    return summarize(config, folder).notes


@pytest.mark.parametrize(
    ("base", "scores"), [("correct", "0.0% against 100.0%"), ("wrong", "0.0% against 0.0%")]
)
def test_a_model_that_is_registered_without_beating_its_base_gets_a_note(tmp_path, base, scores):
    [note] = notes(tmp_path, "tracking.register_as=mine", base=base, ladder="wrong")

    assert f"does not beat its base model: {scores}" in note


def test_a_model_that_beats_its_base_gets_no_note(tmp_path):
    assert not notes(tmp_path, "tracking.register_as=mine", base="wrong", ladder="correct")
