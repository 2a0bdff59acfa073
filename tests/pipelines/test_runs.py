"""The compiled files on KFP's local runner, with the config, the data and the model all in S3."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

import ladder
from pipelines.compile import COMPILED, ROOT

pytestmark = pytest.mark.slow


class Runner:
    def __init__(self, s3, tracking, config, home):
        self._s3, self._tracking, self._home = s3, tracking, home
        settings = yaml.safe_load(config.read_text())
        settings["model"] = s3.put_folder("tiny", Path(settings["model"]))
        for role, path in settings["data"].items():
            settings["data"][role] = s3.put(Path(path).name, Path(path).read_bytes())
        self._preset = s3.put("config.yaml", yaml.safe_dump(settings).encode())

    def start(self, pipeline, **fields):
        fields = {"preset": self._preset, "out": f"{self._s3.uri}/run"} | fields
        self._home.mkdir(exist_ok=True)
        # The compiled file, without the pause before a retry.
        compiled, text = self._home / f"{pipeline}.yaml", (COMPILED / f"{pipeline}.yaml").read_text()
        compiled.write_text(re.sub(r"backoffDuration: \w+", "backoffDuration: 0s", text))
        arguments = [compiled, *(f"{name}={value}" for name, value in fields.items()), "--home", self._home]
        with (self._home / "log").open("w") as log:
            return subprocess.Popen(
                [sys.executable, "-m", "pipelines.local", *arguments],
                stdout=log,
                stderr=log,
                cwd=ROOT,
                env=os.environ | {"PYTHONUNBUFFERED": "1"},
            )

    def run(self, pipeline, **fields):
        assert self.start(pipeline, **fields).wait() == 0, self.log()

    def log(self):
        return (self._home / "log").read_text()

    def stored(self, name):
        return json.loads(self._s3.get(f"run/{name}"))

    def parent(self):
        return self._tracking.get_run(self.stored("mlflow.json")["run_id"])

    def children(self, kind):
        parent = self.parent().info
        runs = self._tracking.search_runs(
            [parent.experiment_id], f"tags.mlflow.parentRunId = '{parent.run_id}'"
        )
        runs.sort(key=lambda run: run.info.start_time)  # Of a task's attempts, the last counts.
        return {run.data.tags[f"ladder.{kind}"]: run for run in runs if f"ladder.{kind}" in run.data.tags}

    def everything(self):
        """All that was logged or stored, as bytes."""
        parent = self.parent()
        self._tracking.download_artifacts(parent.info.run_id, "", str(self._home))
        runs = [parent, *self.children("stage").values(), *self.children("arm").values()]
        return b"".join(
            [
                *(path.read_bytes() for path in self._home.rglob("*") if path.is_file()),
                *map(self._s3.get, self._s3.names()),
                *(repr(run.to_dictionary()).encode() for run in runs),
            ]
        )


@pytest.fixture
def runner(s3, tracking, digits_config, tmp_path, monkeypatch):
    for name in ("HF_TOKEN", "MLFLOW_TRACKING_TOKEN"):
        monkeypatch.setenv(name, uuid.uuid4().hex)
    monkeypatch.setenv("LADDER_KFP_UI", "https://kubeflow.example/pipeline")
    monkeypatch.setenv("LADDER_IMAGE", "registry.example/ladder:1")
    return Runner(s3, tracking, digits_config, tmp_path / "home")


def kill_pod(runner_process, component):
    """Kill a task's processes at once, as a lost node does."""
    task = next(p for p in psutil.Process(runner_process.pid).children() if p.cmdline()[-1:] == [component])
    for process in [task, *task.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_two_shards_and_a_killed_training_give_the_results_of_ladder_run(
    runner, s3, tracking, digits_config, tmp_path
):
    settings, name = ["train.steps=10", "train.checkpoint_every=1", "ttrl.steps=2"], uuid.uuid4().hex
    process = runner.start("ladder", shards=2, overrides=" ".join(settings), register_as=name)
    while process.poll() is None and not s3.checkpoints("run"):
        time.sleep(0.05)
    kill_pod(process, "train")
    assert process.wait() == 0, runner.log()
    alone = ladder.run(digits_config, out=tmp_path / "alone", overrides=settings)

    assert "Training resumes from" in runner.log()
    assert len(list(tmp_path.glob("home/kfp/*/*/ttrl"))) == 2
    assert runner.stored("summary.json")["scores"] == alone.model_dump(mode="json")["scores"]
    assert list(alone.scores) == ["base", "ladder", "best_of_n", "ttrl"]
    for file in ("screened.jsonl", "model/adapter_model.safetensors", "evaluation/ladder.jsonl"):
        assert s3.get(f"run/{file}") == (tmp_path / "alone" / file).read_bytes()

    parent, stages = runner.parent(), runner.children("stage")
    assert stages.keys() == {"generate", "screen", "train", "evaluate", "ttrl", "report", "register"}
    assert {run.info.status for run in (parent, *stages.values())} == {"FINISHED"}
    assert sorted(p.step for p in tracking.get_metric_history(parent.info.run_id, "loss")) == [*range(1, 11)]
    assert parent.data.tags["kfp.run_url"].startswith("https://kubeflow.example/pipeline/#/runs/details/")
    assert parent.data.tags.keys() >= {"digest.train", "digest.test", "version.trl", "image.plan"}
    assert f"/runs/{parent.info.run_id}?" in next(tmp_path.glob("home/kfp/*/plan/links")).read_text()
    assert tracking.get_model_version(name, "1").source.startswith(f"{s3.uri}/registered/")

    everything = runner.everything()
    for secret in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "MLFLOW_TRACKING_TOKEN"):
        assert os.environ[secret].encode() not in everything


def test_the_ablation_trains_every_arm_though_a_shard_has_no_variant_as_ladder_run_does(
    runner, s3, digits_config, tmp_path
):
    roots = s3.put("two.txt", b"30\n1\n")
    settings = ["ttrl.enabled=false", "train.steps=1"]

    runner.run("ladder-ablation", train_data=roots, overrides=" ".join(settings))

    settings += [f"data.train={roots}", "controls.roots_only=true", "evaluation.samples=10"]
    alone = ladder.run(digits_config, out=tmp_path / "alone", overrides=settings)
    assert runner.stored("summary.json")["scores"] == alone.model_dump(mode="json")["scores"]
    for file in ("variants.jsonl", "screened.jsonl", "model/adapter_model.safetensors"):
        assert s3.get(f"run/{file}") == (tmp_path / "alone" / file).read_bytes()
    assert not list(tmp_path.glob("home/kfp/*/*/ttrl"))

    variants = [json.loads(line) for line in s3.get("run/variants.jsonl").splitlines()]
    assert {row["problem"] for row in variants if row["depth"] == 0} == {"30", "1"}
    assert len({row["root"] for row in variants if row["depth"]}) == 1
    arms = runner.children("arm")
    assert arms.keys() == {"base", "roots_only", "ladder"}
    assert all("pass_at_10" in run.data.metrics for run in arms.values())
    [link] = re.findall(r"\[Compare\]\(<(.*)>\)", next(tmp_path.glob("home/kfp/*/report/links")).read_text())
    assert f"Compare: {link}" in runner.log()
    assert all(run.info.run_id in link for run in arms.values())


def test_a_sweep_writes_variants_once_a_seed_outlives_a_killed_pod_and_has_one_champion(
    runner, s3, tracking, digits_config, tmp_path
):
    name, validation = uuid.uuid4().hex, s3.put("validation.txt", b"4\n5\n")
    settings = ["train.steps=3", "train.checkpoint_every=1", f"data.validation={validation}"]
    settings += ["ttrl.enabled=false", "tracking.champion_must_beat_base=false"]
    fields = {"sweep": "train.learning_rate=0.01,0.03", "overrides": " ".join(settings), "register_as": name}
    runs = [f"learning_rate={rate},seed={seed}" for rate in (0.01, 0.03) for seed in (0, 1)]

    process = runner.start("ladder-sweep", **fields)
    while process.poll() is None and not any("/checkpoints/" in key for key in s3.names()):
        time.sleep(0.05)
    kill_pod(process, "train")
    assert process.wait() == 0, runner.log()

    stored = runner.stored("sweep.json")
    sweep = tracking.get_run(stored["mlflow_run"]).info
    tasks = tracking.search_runs([sweep.experiment_id], "tags.ladder.stage = 'generate'")
    assert sorted(task.info.run_name for task in tasks if "learning_rate=" in task.info.run_name) == [
        f"generate ({run})" for run in runs[:2]
    ]
    assert [(run["name"], run["error"]) for run in stored["runs"]] == [(run, None) for run in runs]
    children = tracking.search_runs([sweep.experiment_id], f"tags.mlflow.parentRunId = '{sweep.run_id}'")
    assert sorted(child.info.run_name for child in children) == runs
    assert {run.info.status for run in (tracking.get_run(sweep.run_id), *children)} == {"FINISHED"}
    champion = tracking.get_model_version_by_alias(name, "champion")
    assert champion.run_id == runner.stored(f"{stored['best']}/mlflow.json")["run_id"]
    assert champion.source.startswith(f"{s3.uri}/registered/")
    assert s3.get("run/compare.html") in {p.read_bytes() for p in tmp_path.glob("home/kfp/*/report/page")}

    ladder.run(
        digits_config, out=tmp_path / "alone", overrides=[*settings, "train.learning_rate=0.03", "seed=1"]
    )
    for file in ("screened.jsonl", "model/adapter_model.safetensors", "evaluation/base.jsonl"):
        assert s3.get(f"run/{runs[3]}/{file}") == (tmp_path / "alone" / file).read_bytes()


def test_ttrl_ends_well_when_nothing_is_left_for_it(runner, s3):
    an_example_of_the_prompt = s3.put("solved.txt", b"5*cos(4*x)\n")

    runner.run("ladder-ttrl", preset="smoke", test_data=an_example_of_the_prompt)

    assert runner.stored("summary.json")["ttrl"]["attacked"] == 0
    scores = runner.stored("summary.json")["scores"]
    assert {arm: score["correct"] for arm, score in scores.items()} == {"base": 1, "best_of_n": 1, "ttrl": 1}
    assert runner.parent().info.status == "FINISHED"


def test_evaluate_shows_its_results_in_kfp_and_a_rerun_notices_new_data(runner, s3, tmp_path):
    runner.run("ladder-evaluate")

    [outputs] = tmp_path.glob("home/kfp/*/report")
    assert (outputs / "page").read_bytes() == s3.get("run/report.html")
    shown = re.search(r"'model_accuracy': ([\d.]+)", runner.log())[1]
    assert "'base_accuracy'" not in runner.log()
    assert float(shown) == json.loads(s3.get("run/summary.json"))["scores"]["base"]["accuracy"]

    s3.put("test.csv", b"problem\n5\n")
    runner.run("ladder-evaluate")
    assert "data.test: holds other problems" in runner.log()
    assert runner.stored("summary.json")["scores"]["base"]["problems"] == 1

    assert runner.start("ladder-evaluate", overrides="train.stepz=1").wait() == 1
    assert "Did you mean 'train.steps'?" in runner.log()
