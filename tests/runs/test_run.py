import json

import pytest
from mlflow import MlflowClient

import ladder
from ladder.errors import LadderError
from ladder.sampling.models import load_model
from tests.fixtures.run_files import rows

pytestmark = pytest.mark.slow


def whole_runs(client):
    runs = client.search_runs([client.get_experiment_by_name("ladder").experiment_id])
    return [run for run in runs if "arm" not in run.data.params]


def test_a_run_writes_its_folder_and_mirrors_it_in_mlflow(tiny_config, tmp_path):
    out = tmp_path / "runs" / "first"

    summary = ladder.run(tiny_config, out=out)

    stored = json.loads((out / "summary.json").read_text())
    assert stored == summary.model_dump(mode="json")
    assert stored["format"] == 2
    assert {arm: score["problems"] for arm, score in stored["scores"].items()} == {"base": 2, "ladder": 2}
    assert sum(stored["funnel"]["statuses"].values()) == len(rows(out / "variants.jsonl"))
    assert rows(out / "evaluation/ladder.jsonl")[0].keys() >= {
        "id",
        "problem",
        "completion",
        "answer",
        "verdict",
    }

    client = MlflowClient(f"sqlite:///{tmp_path}/runs/mlflow.db")
    [run] = whole_runs(client)
    assert (run.info.run_name, run.info.status, run.data.params["train.steps"]) == ("first", "FINISHED", "2")
    assert run.data.metrics["ladder/accuracy"] == stored["scores"]["ladder"]["accuracy"]
    assert run.data.metrics["funnel/kept"] == stored["funnel"]["statuses"]["kept"]
    assert run.data.metrics.keys() >= {
        "kl",
        "entropy",
        "share/truncated",
        "pass_rate/depth_1",
        "seconds/updating",
    }
    assert set(client.load_table(run.info.experiment_id, "samples.json")["step"]) == {1, 2}
    assert "report.html" in {file.path for file in client.list_artifacts(run.info.run_id)}
    assert "model/adapter_model.safetensors" in {
        f.path for f in client.list_artifacts(run.info.run_id, "model")
    }


def test_a_second_run_does_only_what_is_missing(tiny_config, tmp_path, monkeypatch):
    first = ladder.run(tiny_config, out=tmp_path / "run")
    (tmp_path / "run/evaluation/ladder.jsonl").unlink()
    for work in ("curriculum.generation.generate", "curriculum.screening.screen", "runs.train.job_of"):
        monkeypatch.setattr(f"ladder.{work}", None)
    base = (tmp_path / "run/evaluation/base.jsonl").stat().st_mtime_ns

    assert ladder.run(tiny_config, out=tmp_path / "run", overrides=["verifier.workers=2"]) == first
    assert (tmp_path / "run/evaluation/base.jsonl").stat().st_mtime_ns == base
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    [run] = whole_runs(client)
    assert [point.step for point in client.get_metric_history(run.info.run_id, "loss")] == [1, 2]


def test_a_trained_adapter_can_be_the_next_runs_model(tiny_config, finished_run, tmp_path):
    import torch

    finished_run(tmp_path / "first")
    overrides = [f"model={tmp_path}/first/model", "train.learning_rate=1e-12"]
    ladder.run(tiny_config, out=tmp_path / "second", overrides=overrides)

    first, second = (load_model(str(tmp_path / run / "model"), torch.float32) for run in ("first", "second"))
    torch.testing.assert_close(second.state_dict(), first.state_dict())
    laid_over = load_model(str(tmp_path / "first/model"), torch.float32, merge=False)
    tokens = torch.tensor([[5, 6, 7]])
    assert any("lora_B" in name for name in laid_over.state_dict())
    torch.testing.assert_close(laid_over(tokens).logits, first(tokens).logits)

    # The KL penalty is against the adapted model, and not its base.
    ladder.run(tiny_config, out=tmp_path / "third", overrides=[*overrides, "train.lora=null"])
    steps = json.loads((tmp_path / "third/training.json").read_text())["steps"]
    assert steps[0]["metrics"]["kl"] == pytest.approx(0, abs=1e-6)


def test_training_without_a_correct_answer_stops_and_says_what_to_try(tiny_config, tmp_path):
    overrides = ["train.steps=50", "train.patience=2", "prompt.style=chat", "prompt.max_new_tokens=4"]

    summary = ladder.run(tiny_config, out=tmp_path / "run", overrides=overrides)

    assert summary.training.steps == 2
    assert "raise prompt.max_new_tokens" in summary.notes[0]
    assert "ladder" in summary.scores


def test_when_every_root_leaks_nothing_is_trained_and_the_summary_says_so(tiny_config, tmp_path):
    summary = ladder.run(tiny_config, out=tmp_path / "run", overrides=[f"data.test={tmp_path}/roots.txt"])

    assert list(summary.scores) == ["base"]
    assert "nothing was trained" in summary.notes[0]


def test_wrong_official_answers_get_a_warning_and_change_no_root_variant_or_weight(
    tiny_config, tmp_path, caplog
):
    for name, answer in (("honest", "32/3"), ("poisoned", "12345")):
        for role, problem in (("test", "integrate(x**5, (x, 0, 2))"), ("train", "x*cos(x) + 2*x")):
            (tmp_path / f"{role}.jsonl").write_text(json.dumps({"problem": problem, "answer": answer}))
        overrides = [f"data.{role}={tmp_path}/{role}.jsonl" for role in ("train", "test")]
        ladder.run(tiny_config, out=tmp_path / name, overrides=overrides)
        assert ("look wrong" in caplog.text) == (name == "poisoned")

    for file in ("plan/roots.jsonl", "screened.jsonl", "model/adapter_model.safetensors"):
        assert (tmp_path / "honest" / file).read_bytes() == (tmp_path / "poisoned" / file).read_bytes()


def test_running_out_of_memory_names_the_settings_to_lower(tiny_config, tmp_path, monkeypatch):
    import torch

    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("ladder.trainer.grpo.score_pack", exhausted)

    with pytest.raises(LadderError, match=r"Lower train\.tokens_per_pass"):
        ladder.run(tiny_config, out=tmp_path / "run")
