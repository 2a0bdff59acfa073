"""The headline score is on problems that training has not seen, and is never stale."""

import json
import logging
import shutil

import pytest
from mlflow import MlflowClient

import ladder
from ladder.errors import LadderError
from tests.fixtures.run_files import command, rows

pytestmark = pytest.mark.slow

# The first is twice one of the roots.
SEEN, UNSEEN = {"id": "root", "problem": "2*x*exp(2*x) + 10*sin(x)"}, {"id": "new", "problem": "x*atan(x)"}


@pytest.fixture
def run(finished_run, tmp_path):
    return finished_run(tmp_path / "run", {"tracking.register_as": "mine"})


def test_contaminated_problems_are_in_no_score(run, tmp_path):
    summary = ladder.evaluate(run, test=[SEEN, UNSEEN], overrides={"evaluation.samples": 2})

    assert {arm: score.problems for arm, score in summary.scores.items()} == {"base": 1, "ladder": 1}
    assert summary.contaminated == ("root",)
    assert any("contaminated with 1 of the 2 test problems" in note for note in summary.notes)
    assert ">contaminated<" in (run / "report.html").read_text()
    run_id = json.loads((run / "mlflow.json").read_text())["run_id"]
    assert (
        MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").get_run(run_id).data.metrics["ladder/problems"] == 1
    )


def test_a_wholly_contaminated_test_set_has_no_score(run):
    summary = ladder.evaluate(run, test=[SEEN])

    assert not summary.scores
    assert "so there is no score" in summary.notes[-1]
    assert [row.id for row in ladder.load(run).attempts["ladder"]] == ["root"]


def test_what_a_model_has_seen_goes_wherever_it_goes(run, tiny_config, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    command("export", run, "--out", tmp_path / "export")
    ladder.run(tiny_config, out=tmp_path / "child", overrides={"model": run}, train=["x*cos(3*x)"])
    models = [run, tmp_path / "export", "models:/mine/1", tmp_path / "child", run / "checkpoints/step-2"]

    for number, model in enumerate(models):
        out = tmp_path / f"score-{number}"
        summary = ladder.evaluate(tiny_config, out=out, overrides={"model": model}, test=[SEEN, UNSEEN])
        assert summary.scores["base"].problems == 1, model
    assert b"sin" not in (tmp_path / "export/trained_on.json").read_bytes()


def test_validation_problems_that_the_starting_model_was_trained_on_are_refused(run, tiny_config, tmp_path):
    with pytest.raises(LadderError, match=r"data\.validation contains 1 problem.*was trained on"):
        ladder.run(tiny_config, out=tmp_path / "next", overrides={"model": run}, validation=[SEEN, UNSEEN])


def test_every_test_set_that_a_run_has_had_stays_out_of_training(digits_config, tmp_path):
    """The roots' trees hold nothing at first, so training would grow the variants 1, 2 and 3."""
    out = tmp_path / "run"
    growing = {"variants.per_root": 0, "train.growth": {}, "ttrl.enabled": False, "train.steps": 1}
    ladder.run(digits_config, out=out, overrides=growing, test=["2", "3"])
    ladder.evaluate(out, test=["40"])

    ladder.run(out, overrides={"train.steps": 8})

    assert {row["problem"] for row in rows(out / "grown.jsonl")} == {"1"}
    assert ladder.evaluate(out, test=["2", "3"]).scores["ladder"].problems == 2


def test_roots_that_were_once_scored_can_be_trained_on_again(run, tiny_config, tmp_path):
    ladder.evaluate(run, overrides={"data.test": tmp_path / "roots.txt"})

    summary = ladder.run(tiny_config, out=run, overrides={"train.kl": 0}, redo=True)

    assert not summary.funnel.statuses["leak"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"sampler.backend": "openai", "sampler.url": "http://127.0.0.1:1/v1"}, "url"),
        ({}, "context"),
    ],
)
def test_a_score_is_not_kept_for_another_server_or_context(tiny_config, tmp_path, before, after):
    out, value = tmp_path / "run", {"url": "http://127.0.0.1:2/v1", "context": 100}[after]
    command("generate", tiny_config, "--out", out, *(f"--set={key}={it}" for key, it in before.items()))
    (out / "evaluation").mkdir()
    (out / "evaluation/base.jsonl").write_text("scored")

    with pytest.raises(LadderError, match=rf"(?s)sampler\.{after}.*the base model's score"):
        command("evaluate", out, f"--set=sampler.{after}={value}", "--dry-run")


def test_a_score_is_not_kept_for_an_edited_chat_template(tiny_config, tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    ladder.evaluate(tiny_config, out=tmp_path / "run", overrides={"model": model, "prompt.style": "chat"})
    (model / "notes.json").write_text("{}")
    ladder.evaluate(tmp_path / "run")

    (model / "chat_template.jinja").write_text("{{ messages[0].content }}")

    with pytest.raises(LadderError, match="model: has the same name, but other content"):
        ladder.evaluate(tmp_path / "run")


CHECKER = """
import time
from pathlib import Path

import ladder
from rules_of_mine import VERDICT

class Task(ladder.Domain):
    def verify(self, problem, answer):
        while Path(__file__).with_name("down").exists() and problem == "first":
            time.time()
        return VERDICT

    def extract_answer(self, reply):
        return "any"
"""


@pytest.fixture
def own_task(tiny_config, tmp_path, monkeypatch):
    """Evaluates with a checker of the user's, for which each reply has an answer."""
    from ladder.sampling.codec import Codec
    from ladder.sampling.sampler import Completion

    monkeypatch.setattr(Codec, "completion", lambda *_: Completion("any", False, 1))
    (tmp_path / "task.py").write_text(CHECKER)
    (tmp_path / "rules_of_mine.py").write_text("VERDICT = True")
    settings = {"domain": f"{tmp_path}/task.py:Task", "verifier.seconds": 0.5, "verifier.needs": []}
    settings |= {"data.train": None}
    return lambda: ladder.evaluate(
        tiny_config, out=tmp_path / "run", overrides=settings, test=["first", "two"]
    )


def test_answers_that_the_checker_had_no_time_for_are_graded_again(own_task, tmp_path):
    (tmp_path / "down").touch()
    assert own_task().scores["base"].correct == 1

    (tmp_path / "down").unlink()

    assert own_task().scores["base"].correct == 2


def test_a_score_is_not_kept_for_an_edit_of_what_the_checker_imports(own_task, tmp_path):
    own_task()

    (tmp_path / "rules_of_mine.py").write_text("VERDICT = False")

    with pytest.raises(LadderError, match="domain: has the same name, but other content"):
        own_task()


def test_a_run_gives_the_warnings_of_a_check_before_it_trains(tiny_config, tmp_path, caplog):
    caplog.set_level(logging.INFO, "ladder")

    command("train", tiny_config, "--out", tmp_path / "run", "--set", "train.temperature=0.1")

    assert caplog.text.index("train.temperature is 0.1") < caplog.text.index("kept")
