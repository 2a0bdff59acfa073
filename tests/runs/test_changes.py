"""A user changes their mind about a real run."""

import json
import logging
import shutil

import pytest
from mlflow import MlflowClient

import ladder
from ladder.errors import LadderError, OutageError
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.evaluation import HeldOutScores
from tests.fixtures.run_files import command

pytestmark = pytest.mark.slow

KEEP = {"train.keep_after_training": True}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def weights(folder):
    [file] = [*folder.glob("model/*.safetensors"), *folder.glob("*.safetensors")]
    return file.read_bytes()


def metric(out, name):
    return [step["metrics"][name] for step in json.loads((out / "training.json").read_text())["steps"]]


def mlflow_run(out):
    return json.loads((out / "mlflow.json").read_text())["run_id"]


def test_redo_says_what_it_remakes_and_trains_on_the_same_variants_in_a_new_mlflow_run(
    finished_run, out, caplog
):
    caplog.set_level(logging.INFO, "ladder")
    finished_run(out)
    first, changed = mlflow_run(out), ["--set", "train.steps=1", "--set", "train.lora=null"]
    stamps = {
        path: path.stat().st_mtime_ns for path in (out / "screened.jsonl", out / "evaluation/base.jsonl")
    }
    with pytest.raises(LadderError, match=r"train\.steps: was 2, is 1"):
        command("run", out, *changed)
    command("run", out, *changed, "--redo", "--dry-run")
    assert "training and its models: checkpoints/step-2, training.json" in caplog.text
    assert (out / "model/adapter_model.safetensors").exists()

    command("run", out, *changed, "--redo")

    assert ladder.load(out).summary.training.steps == 1
    assert (out / "model/model.safetensors").exists()
    assert {path: path.stat().st_mtime_ns for path in stamps} == stamps
    client = MlflowClient(f"sqlite:///{out.parent}/mlflow.db")
    assert [client.get_run(run).data.params["train.steps"] for run in (first, mlflow_run(out))] == ["2", "1"]


def test_a_run_that_kept_its_checkpoints_and_gets_more_steps_ends_as_one_that_always_had_them(
    finished_run, out, tmp_path
):
    longer = finished_run(tmp_path / "other/longer", {"train.steps": 4})
    finished_run(out, KEEP)

    summary = ladder.run(out, overrides={"train.steps": 4})

    assert weights(out) == weights(longer)
    assert (out / "checkpoints/step-2").exists()
    assert [path.name for path in longer.glob("checkpoints/*")] == ["step-4"]
    assert (out / "earlier/1/evaluation/ladder.jsonl").exists()
    assert not [note for note in summary.notes if "resumed" in note]


def test_more_steps_resume_from_the_model_alone_and_the_summary_says_how(tiny_config, out):
    ladder.run(tiny_config, out=out, overrides={"train.schedule": "linear", "controls.roots_only": True})
    before, times = weights(out), metric(out, "seconds/step")
    shutil.rmtree(out / "checkpoints")

    summary = ladder.run(out, overrides={"train.steps": 4})

    assert metric(out, "seconds/step")[:2] == times
    assert metric(out, "learning_rate") == pytest.approx([0.01, 0.005, 0.005, 0.0025])
    assert len(metric(out / "controls/roots_only", "loss")) == 4
    assert weights(out) != before
    notes = " ".join(summary.notes)
    assert "from step 2 with a new optimizer state" in notes
    assert "over 4 steps, in place of 2" in notes


def test_a_control_trains_while_mlflow_is_away(tiny_config, out, monkeypatch):
    def away(*_):
        if not (out / "controls/roots_only/model").exists():
            raise OutageError("MLflow does not answer.")
        raise KeyboardInterrupt

    monkeypatch.setattr("ladder.results.tracker.Tracker.curves", away)

    with pytest.raises(KeyboardInterrupt):
        ladder.run(tiny_config, out=out, overrides={"controls.roots_only": True, "train.steps": 1})
    assert len(metric(out / "controls/roots_only", "loss")) == 1


def test_more_patience_resumes_where_training_gave_up(tiny_config, out, caplog):
    caplog.set_level(logging.INFO, "ladder")
    hopeless = {"train.steps": 50, "prompt.style": "chat", "prompt.max_new_tokens": 4}
    ladder.run(tiny_config, out=out, overrides=hopeless | {"train.patience": 2})
    times = metric(out, "seconds/step")

    assert ladder.run(out, overrides={"train.steps": 60}).training.steps == 2
    assert "does not resume until that patience is raised" in caplog.text
    assert ladder.run(out, overrides={"train.patience": 3}).training.steps == 3
    assert metric(out, "seconds/step")[:2] == times


def test_another_test_set_keeps_the_model_and_names_the_contaminated_problems(tiny_config, out):
    ladder.run(tiny_config, out=out, overrides={"evaluation.every": 1})
    before = weights(out)
    with pytest.raises(LadderError, match="this command does not train"):
        ladder.evaluate(out, overrides={"train.steps": 3})
    test = [{"id": "new", "problem": "x*atan(x)"}, {"id": "root", "problem": "2*x*exp(2*x) + 10*sin(x)"}]

    summary = ladder.evaluate(out, test=test)

    assert weights(out) == before
    assert summary.notes[-1].endswith("left out of every score: 'root'.")
    assert [attempt.id for attempt in ladder.load(out).attempts["ladder"]] == ["new", "root"]
    assert json.loads((out / "earlier/1/summary.json").read_text())["scores"]["ladder"]["problems"] == 2
    pages = (out / "earlier/1/report.html", out / "report.html")
    assert ["Test accuracy" in page.read_text() for page in pages] == [True, False]
    assert ladder.run(out) == summary
    assert not ladder.evaluate(out, test=["x*atan(x)"]).contaminated


def test_a_branch_takes_the_variants_or_the_model_and_leaves_its_source_alone(
    tiny_config, finished_run, out, monkeypatch
):
    finished_run(out)
    files = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    monkeypatch.setattr("ladder.curriculum.generation.generate", None)

    command("run", tiny_config, "--from", out, "--out", out.with_name("slower"), "--set", "train.kl=0")
    monkeypatch.setattr("ladder.runs.train.job_of", None)
    sampled = ladder.run(
        tiny_config, from_run=out, out=out.with_name("k"), overrides={"evaluation.samples": 2}
    )

    assert weights(out.with_name("slower")) != weights(out) == weights(out.with_name("k"))
    assert sampled.scores["ladder"].pass_at
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == files


def test_a_copy_from_another_run_that_was_cut_short_is_completed(tiny_config, finished_run, out, monkeypatch):
    first, branch = ladder.load(finished_run(out)).summary, out.with_name("branch")
    with monkeypatch.context() as patch:
        patch.setattr("ladder.runs.apply.copy_model", None)
        with pytest.raises(TypeError):
            ladder.run(tiny_config, from_run=out, out=branch)
    monkeypatch.setattr("ladder.runs.train.job_of", None)

    assert ladder.run(tiny_config, from_run=out, out=branch) == first
    assert weights(branch) == weights(out)


def test_validation_chooses_the_model_and_stops_training_and_is_not_trained_on(tiny_config, out, monkeypatch):
    add_to, commit, saved = HeldOutScores.add_to, Checkpoints.commit, {}

    def best_at_step_2(*arguments, **options):
        step = add_to(*arguments, **options)
        step.metrics["validation/accuracy"] += step.step == 2
        return step

    def commit_and_keep(checkpoints, written, history, *others, **options):
        saved[len(history.steps)] = weights(written)
        commit(checkpoints, written, history, *others, **options)

    monkeypatch.setattr(HeldOutScores, "add_to", best_at_step_2)
    monkeypatch.setattr(Checkpoints, "commit", commit_and_keep)
    settings = {"train": {"steps": 9, "checkpoint_every": 1}, "validation": {"every": 1, "patience": 3}}

    summary = ladder.run(
        tiny_config, out=out, overrides=settings | {"evaluation.every": 2}, validation=["5*sin(x)"]
    )

    assert weights(out) == saved[2] != saved[5]
    assert sorted(path.name for path in out.glob("checkpoints/*")) == ["step-2", "step-5"]
    assert "stopped at step 5 of 9" in summary.notes[0]
    assert "that of step 2" in summary.notes[1]
    rows = [json.loads(line) for line in (out / "screened.jsonl").read_text().splitlines()]
    assert {row["status"] for row in rows if row["problem"] == "integrate(5*sin(x), x)"} == {"leak"}
    curve = MlflowClient(f"sqlite:///{out.parent}/mlflow.db").get_metric_history(
        mlflow_run(out), "test/accuracy"
    )
    assert [point.step for point in sorted(curve, key=lambda point: point.timestamp)] == [0, 2, 4]


def test_a_validation_set_that_contains_a_test_problem_is_refused(tiny_config, out):
    with pytest.raises(LadderError, match=r"data\.validation contains 1 of the test problems"):
        ladder.run(tiny_config, out=out, validation=["3*x*log(x)"])


def test_finish_ends_a_stopped_run_at_a_checkpoint_taken_by_the_clock(tiny_config, out, monkeypatch):
    def stop_in_step_4(_, step, *__, **___):
        if step.step == 4:
            raise KeyboardInterrupt
        return step

    monkeypatch.setattr(HeldOutScores, "add_to", stop_in_step_4)
    with pytest.raises(KeyboardInterrupt):
        ladder.run(tiny_config, out=out, overrides={"train.steps": 9, "train.checkpoint_minutes": 1e-9})
    second, third = (weights(out / f"checkpoints/step-{step}") for step in (2, 3))
    assert (out / "evaluation/base.jsonl").exists()
    with pytest.raises(LadderError, match="Choose from: 2, 3"):
        command("finish", out, "--step", 1)

    assert "after (ladder)" in command("finish", out, "--step", 2).stdout
    assert weights(out) == second
    assert "ended by hand at step 2 of 9" in ladder.run(out).notes[0]

    with pytest.raises(LadderError, match="Add --redo"):
        command("finish", out, "--step", 3)
    command("finish", out, "--redo")
    assert (weights(out), ladder.load(out).summary.training.steps) == (third, 3)
    assert weights(out / "earlier/1") == second


def test_a_model_that_was_emptied_out_is_trained_again_in_a_new_mlflow_run(finished_run, out):
    finished_run(out, KEEP)
    first, before = mlflow_run(out), weights(out)
    for name in ("weights", "checkpoints"):
        shutil.rmtree(out / name)
        (out / name).mkdir()

    command("train", out)

    assert (weights(out), mlflow_run(out) == first) == (before, False)


def test_a_report_names_a_lost_row_or_a_setting_that_it_cannot_apply_and_rewrites_nothing(finished_run, out):
    finished_run(out)
    command("report", out, "--set", "data.description=Mine alone")
    assert "Mine alone" in (out / "report.html").read_text()
    with pytest.raises(LadderError, match=r"another verifier\.protocol"):
        command("report", out, "--set", "verifier.protocol=paper")
    summary = (out / "summary.json").read_bytes()

    for name in ("screened.jsonl", "evaluation/ladder.jsonl"):
        whole = (out / name).read_text()
        (out / name).write_text(whole.partition("\n")[2])
        with pytest.raises(LadderError, match=rf"{name} lacks"):
            command("report", out)
        assert (out / "summary.json").read_bytes() == summary
        if name == "screened.jsonl":
            (out / name).write_text(whole)
    ladder.run(out)
    assert (out / "evaluation/ladder.jsonl").read_text() == whole
