"""Rewards from a file of problems to a trained model, and answers that are code in a file."""

import csv
import json

import pytest

import ladder
from ladder.cli.verify import verify
from ladder.config import load_config
from ladder.errors import LadderError
from ladder.runs.changes import changed_keys
from ladder.runs.plan import plan

pytestmark = pytest.mark.slow

CHECKER = """
def graded(prompts, completions, ground_truth, **kwargs):
    return [
        2.0 if text == str(key + 0) else sum(map(ord, text)) % 10 / 10
        for text, key in zip(completions, ground_truth)
    ]
"""
REWARDS = """
async def bonus(completions, completion_ids, extra, **kwargs):
    assert all(isinstance(token, int) for ids in completion_ids for token in ids)
    return extra
"""
KEY = "train.rewards.functions"


@pytest.fixture
def settings(tmp_path, monkeypatch, tiny_model):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "checker.py").write_text(CHECKER)
    (tmp_path / "further.py").write_text(REWARDS)
    for role, numbers in (("train", (701, 702)), ("test", (903,))):
        rows = [{"problem": f"{role} {n}", "ground_truth": n, "extra": 3} for n in numbers]
        (tmp_path / f"{role}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return {
        "model": str(tiny_model),
        "domain": "checker.py:graded",
        "data": {"train": "train.jsonl", "test": "test.jsonl", "columns": {"ground_truth": "answer"}},
        "prompt": {"style": "completion", "solve": "{problem} =", "max_new_tokens": 4},
        "verifier": {"workers": 1},
        "train": {
            "steps": 1,
            "problems_per_step": 2,
            "group_size": 4,
            "lora": {"rank": 2},
            "rewards": {"functions": {"further.py:bonus": 0.5}},
        },
    }


def test_a_run_trains_on_trl_functions_with_the_files_own_names_and_types(settings, tmp_path):
    ladder.run(settings, out="run")

    [step] = json.loads((tmp_path / "run" / "training.json").read_text())["steps"]
    metrics = step["metrics"]
    assert load_config(tmp_path / "run" / "config.yaml").domain_options == {"full_marks": 2}
    assert (metrics["reward/accuracy"], metrics["reward/bonus"]) == (0, 3)
    assert 0 < metrics["reward/score"] < 0.5
    assert metrics["reward/total"] == pytest.approx(metrics["reward/score"] + 0.5 * 3)
    assert metrics["grad_norm"] > 0


def test_an_edit_of_a_further_reward_invalidates_training_and_a_move_does_not(settings, tmp_path):
    def planned(file):
        return plan(
            load_config(settings, {"domain": "countdown", "data": {"train": None, "test": None}} | file)
        )

    before = planned({KEY: {"further.py:bonus": 0.5}})
    (tmp_path / "moved.py").write_text(REWARDS)
    assert changed_keys(before, planned({KEY: {"moved.py:bonus": 0.5}})) == {}
    assert changed_keys(before, planned({KEY: {"moved.py:bonus": 0.6}})).keys() == {KEY}

    (tmp_path / "further.py").write_text(REWARDS + "# edited\n")
    assert changed_keys(before, planned({KEY: {"further.py:bonus": 0.5}})).keys() == {KEY}
    with pytest.raises(LadderError, match="'bonus' has been edited"):
        before.require_same_checker()


@pytest.mark.parametrize("name", ["answers.jsonl", "answers.csv"])
def test_code_in_a_file_of_answers_reaches_the_checker_as_written(mine, tmp_path, capsys, name):
    domain = mine("import ladder\ndef check(problem, answer): return ladder.Verdict('wrong', answer)").domain
    body = "    x = '\\\\boxed{1}'\n    return x\n"
    expected = {
        body: body,
        "    return 1": "    return 1",
        f"```python\n{body}```": body.rstrip(),
        " 5 ": "5",
    }
    rows = [{"problem": "p", "answer": answer} for answer in expected]
    with (tmp_path / name).open("w", newline="") as file:
        if name.endswith(".csv"):
            writer = csv.DictWriter(file, ["problem", "answer"], quoting=csv.QUOTE_ALL)
            writer.writeheader()
            writer.writerows(rows)
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    verify(str(tmp_path / name), domain=domain, workers=1)

    assert [json.loads(line)["reason"] for line in capsys.readouterr().out.splitlines()] == [
        *expected.values()
    ]
