"""The paper's comparisons, and evaluation on its own."""

import json
import shutil

import pytest
from mlflow import MlflowClient

import ladder
from ladder.config import load_config
from ladder.runs.layout import RunFolder
from ladder.runs.stages import run_stages
from tests.fixtures.run_files import rows

pytestmark = pytest.mark.slow

ON_A_CPU = [
    "sampler.backend=transformers",
    "train.gpus=0",
    "train.fsdp=false",
    "train.rollouts.backend=transformers",
]


def test_controls_pass_at_k_and_curves_are_added_without_changing_ladder(digits_config, tmp_path):
    plain, out = tmp_path / "elsewhere/plain", tmp_path / "run"
    (tmp_path / "test.csv").write_text("id,problem\nany line,0\nfar,40\n")
    common = ["ttrl.enabled=false", "train.steps=3", "train.patience=2"]
    added = ["controls={roots_only: true, variants: [1, 99]}", "evaluation={samples: 40, every: 2}"]
    ladder.run(digits_config, out=plain, overrides=common)

    summary = ladder.run(digits_config, out=out, overrides=common + added)

    weights = "model/adapter_model.safetensors"
    assert (out / weights).read_bytes() == (plain / weights).read_bytes()
    assert list(summary.scores) == ["base", "roots_only", "variants_1", "ladder"]
    assert summary.trained_on == {"roots_only": 0, "variants_1": 1, "ladder": 3}
    assert any("variants_99 is left out" in note for note in summary.notes)
    control = json.loads((out / "controls/roots_only/training.json").read_text())["steps"]
    assert [step["metrics"]["reward/accuracy"] for step in control] == [0, 0, 0]
    assert {name for step in control for name in step["metrics"] if "depth" in name} == {"pass_rate/depth_0"}
    samples = rows(out / "evaluation/samples/base.jsonl")
    correct = sum(row["verdict"] == "correct" for row in samples)
    assert (len(samples), summary.scores["base"].pass_at[1].value) == (80, pytest.approx(correct / 80))
    assert 0 < summary.scores["base"].pass_at[1].value < summary.scores["base"].pass_at[40].value == 0.5

    ladder.run(digits_config, out=out, overrides=common + added)
    client = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("ladder").experiment_id])
    labels = [*summary.scores, *(f"{arm} curves" for arm in summary.trained_on)]
    assert sorted(run.info.run_name for run in runs) == sorted(
        ["run", *(f"{label} (run)" for label in labels)]
    )
    for run in runs:
        assert run.info.status == "FINISHED"
        if "arm" in run.data.params:
            assert run.data.metrics.keys() >= {"accuracy", "accuracy_low", "pass_at_10", "unformatted"}
        if run.data.params.get("curves_of") in ("ladder", "roots_only"):
            curve = client.get_metric_history(run.info.run_id, "test/accuracy")
            assert sorted(point.step for point in curve) == [0, 2, 3]


def test_the_last_point_of_the_learning_curve_is_the_trained_models_score(digits_config, tmp_path):
    (tmp_path / "test.csv").write_text("id,problem\na,0\nb,00\nc,000\nd,40\n")
    overrides = ["ttrl.enabled=false", "evaluation.every=99", "train.steps=12", "train.rewards.format=1"]

    summary = ladder.run(
        digits_config, out=tmp_path / "run", overrides=[*overrides, "train.learning_rate=0.01"]
    )

    last = json.loads((tmp_path / "run/training.json").read_text())["steps"][-1]["metrics"]
    assert last["test/accuracy"] == summary.scores["ladder"].accuracy > summary.scores["base"].accuracy


def test_a_model_is_evaluated_on_an_exam_with_no_roots_and_no_training(shared, tiny_model, tmp_path):
    exam = shared / "integrals/mit-bee/2025.jsonl"
    overrides = [f"model={tiny_model}", f"data.test={exam}", "sampler.backend=transformers"]

    summary = run_stages(
        load_config("mit-bee", [*overrides, "prompt.max_new_tokens=8"]),
        RunFolder(tmp_path / "run"),
        ["evaluate"],
    )

    assert {arm: score.problems for arm, score in summary.scores.items()} == {"base": 20}


@pytest.mark.parametrize("preset", ["llama-3b", "mit-bee"])
def test_the_papers_presets_run_for_two_steps_with_a_tiny_model(preset, tiny_model, tmp_path):
    (tmp_path / "roots.txt").write_text("x*exp(2*x)\nx*cos(x)\n")
    (tmp_path / "test.txt").write_text("x*log(x)\n")
    small = [f"model={tiny_model}", f"data.train={tmp_path}/roots.txt", f"data.test={tmp_path}/test.txt"]
    small += ["train.steps=2", "train.problems_per_step=2", "ttrl.steps=2", "ttrl.variants=10"]
    small += ["prompt.max_new_tokens=8", "variants.writer.max_new_tokens=8", "variants.per_root=10"]

    summary = ladder.run(preset, out=tmp_path / "run", overrides=ON_A_CPU + small)

    assert summary.training.steps == 2
    assert (summary.ttrl and summary.ttrl.steps) == {"llama-3b": None, "mit-bee": 2}[preset]


def test_single_gpu_runs_for_two_steps_with_a_tiny_model_on_problems_of_ones_own(tiny_model, tmp_path):
    (tmp_path / "roots.txt").write_text("x*exp(2*x)\nx*cos(x)\n")
    (tmp_path / "test.txt").write_text("x*log(x)\n")
    small = [f"model={tiny_model}", f"data.train={tmp_path}/roots.txt", f"data.test={tmp_path}/test.txt"]
    small += ["train.steps=2", "train.problems_per_step=2", "prompt.max_new_tokens=8"]
    small += ["variants.writer.max_new_tokens=8", "variants.per_root=10"]
    small += ["variants.top_ups=0"]  # They would use up the rules, and leave nothing to grow.

    summary = ladder.run("single-gpu", out=tmp_path / "run", overrides=ON_A_CPU + small)

    last = json.loads((tmp_path / "run/training.json").read_text())["steps"][-1]["metrics"]
    assert summary.training.steps == 2
    assert summary.funnel.writers["rules"]
    assert last["variants/grown"]
    assert "pairs/known" in last
    assert "validation/accuracy" not in last


def test_the_math_preset_runs_for_two_steps_with_a_tiny_model_on_problems_with_keys(tiny_model, tmp_path):
    (tmp_path / "roots.csv").write_text("problem,answer\nWhat is 1 + 1?,2\nHalve 1.,1/2\n")
    (tmp_path / "test.csv").write_text("problem,answer\nWhat is 2 + 3?,5\n")
    small = [f"model={tiny_model}", f"data.train={tmp_path}/roots.csv", f"data.test={tmp_path}/test.csv"]
    small += ["train.steps=2", "train.problems_per_step=2", "prompt.max_new_tokens=8"]

    summary = ladder.run("math", out=tmp_path / "run", overrides=ON_A_CPU + small)

    assert summary.training.steps == 2


def test_seeds_are_run_and_summed_up_and_a_report_needs_only_its_folder(digits_config, ladder_cli, tmp_path):
    out = tmp_path / "runs"

    done = ladder_cli("run", digits_config, "--seeds", "3,4", "--set", "ttrl.enabled=false", "--out", out)

    assert done.returncode == 0, done.stderr
    assert "Seed 3   Seed 4" in done.stdout
    assert json.loads((out / "seeds.json").read_text())["scores"]["ladder"]["accuracy"].keys() == {"3", "4"}
    first, second = ((out / f"seed-{n}/model/adapter_model.safetensors").read_bytes() for n in (3, 4))
    assert first != second

    page = (out / "seed-3/report.html").read_bytes()
    (out / "seed-3/report.html").unlink()
    (tmp_path / "test.csv").unlink()
    shutil.rmtree(out / "seed-3/checkpoints")
    assert ladder_cli("report", out / "seed-3").returncode == 0
    assert (out / "seed-3/report.html").read_bytes() == page
