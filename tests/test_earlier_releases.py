"""What earlier releases stored still opens and resumes."""

import json
import os
import subprocess
import sys

import pytest
import safetensors.torch
import torch
import yaml

import ladder
from benchmarks.release import unpack
from ladder.config import Config, load_config
from ladder.config.keys import get, leaves
from tests.fixtures.run_files import command, outputs, snapshot

pytestmark = pytest.mark.slow

RELEASES = ["c311b01", "b6b9be6"]
RUNS = """
import gc
import sys
from contextlib import suppress

gc.set_threshold(100_000)
import ladder
from ladder.variants.growth import Grower

try:
    from ladder.training.supervisor import Supervisor as Callback
except ImportError:
    from ladder.training.callback import StepCallback as Callback

config, plain, runs = sys.argv[1:]
assert "release" in ladder.__file__
ladder.run(config, out=f"{runs}/finished", overrides=["tracking.register_as=old", "controls.roots_only=true"])
gc.freeze()  # Each training collects garbage, which would walk all the libraries.
ladder.run(plain, out=f"{runs}/child", overrides=[f"model={runs}/finished/model"])

def die(*_, **__):
    raise SystemExit

def extend_once(self, trees, extend=Grower.extend):
    Grower.extend = die
    return extend(self, trees)

def die_after_saving(self, *arguments, save=Callback.on_save, **context):
    save(self, *arguments, **context)
    die()

Callback.on_save = die_after_saving
if hasattr(ladder, "load"):  # which came with more steps for a finished run
    ladder.run(f"{runs}/child", out=f"{runs}/reopened", from_run=f"{runs}/child")
    with suppress(SystemExit):
        ladder.run(f"{runs}/reopened", overrides=["train.steps=4", "train.checkpoint_every=1"])
for name in ("training", "writing"):
    try:
        ladder.run(config, out=f"{runs}/{name}", overrides=["train.checkpoint_every=1"])
    except SystemExit:
        Grower.extend = extend_once
"""
PRESETS = """
import json
from ladder.config import load_config
from ladder.config.loading import PRESETS

print(json.dumps({name: load_config(name).model_dump(mode="json") for name in PRESETS}))
"""
# Of the presets' settings, CHANGELOG.md gives these as changed.
NEW_DEFAULTS = {
    "sampler.key_variable",
    "variants.writer.sampler.key_variable",
    "tracking.champion_must_beat_base",
    "variants.top_ups",
}
AS_THE_PAPER = {
    *("reproduces", "variants.hints", "screen.unrelated", "train.steps", "train.patience"),
    *("train.solutions.weight", "train.solutions.repeats", "train.rollouts.importance_cap"),
}
STEADIER_DEMO = {
    *("train.steps", "train.problems_per_step", "train.group_size", "train.adam_betas"),
    "sampler.batch_size",
}
NEW_IN_A_PRESET = {
    "demo": STEADIER_DEMO,
    "demo-ttrl": STEADIER_DEMO,
    "calculus": {
        *("train.steps", "train.group_size", "train.updates_per_step", "prompt.max_new_tokens"),
        *(f"train.hindsight.{key}" for key in ("pairs_per_step", "survey", "explore", "vary", "combine")),
        *(key for key in leaves(Config) if key.startswith("train.growth")),
    },
    "llama-3b": {*AS_THE_PAPER, "variants.equivalent_share", "screen.unsolvable"},
    "mit-bee": {*AS_THE_PAPER, "variants.per_root"},
}


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    try:
        unpack(request.param, folder, "tests/fixtures/digits")
    except subprocess.CalledProcessError:
        pytest.skip(f"needs a clone whose history has {request.param}")
    return folder


def in_release(release, program, *arguments):
    """Run the release's own code, with its own `digits`. All else here uses the current ones."""
    path = os.pathsep.join(map(str, [release / "src", release / "tests/fixtures/digits"]))
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path})


def weights(run):
    return (run / "model/adapter_model.safetensors").read_bytes()


def test_its_runs_open_and_resume_and_its_registered_model_loads(
    release, digits_config, tmp_path, monkeypatch, s3
):
    """Making the runs takes most of the time, so one test tries them all."""
    runs, plain = tmp_path / "runs", tmp_path / "plain.yaml"
    monkeypatch.chdir(tmp_path)
    settings = yaml.safe_load(digits_config.read_text())
    settings["train"]["rewards"] = {"format": 0}  # which those releases paid for any line
    settings["train"]["curriculum"] = "uniform"  # whose draws are the same in every release
    digits_config.write_text(yaml.safe_dump(settings))
    del settings["train"]["learning_rate"], settings["ttrl"]
    plain.write_text(yaml.safe_dump(settings))
    in_release(release, RUNS, digits_config, plain, runs)
    for name in ("finished", "training", "reopened"):
        for path, content in snapshot(runs / name).items():
            s3.put(path.relative_to(runs).as_posix(), content)
    finished, model, child = weights(runs / "finished"), outputs(runs / "finished"), outputs(runs / "child")
    assert any(step["metrics"]["grad_norm"] for step in read(runs / "finished/training.json")["steps"])

    opens_as_it_is(runs / "finished")
    resumes_where_it_was_killed(runs, monkeypatch)
    ladder.run(f"{s3.uri}/training", overrides={"ttrl.enabled": False})
    assert s3.get("training/model/adapter_model.safetensors") == weights(runs / "training")

    if (runs / "reopened").exists():
        for run in (runs / "reopened", f"{s3.uri}/reopened"):
            assert ladder.run(run).training.steps == 4
            assert outputs(f"{run}/weights/ladder-format-1") == child

    command("export", runs / "finished", "--out", runs / "export")
    exported, test = {"model": runs / "export"}, ["1", "41"]
    assert ladder.evaluate(plain, out=runs / "score", overrides=exported, test=test).contaminated == ("1",)
    assert "may count contaminated problems" in ladder.load(runs / "child").summary.notes[-1]
    command("report", runs / "child")
    assert "This run has stored no rollouts" in (runs / "child/report.html").read_text()
    compared = ladder.compare(runs / "finished", runs / "child", out=runs)
    assert [group.steps for group in compared.groups] == [{0: 2}, {0: 2}]
    assert not any("may count" in note for note in ladder.load(runs / "child").summary.notes)

    ladder.run(plain, out=runs / "child", overrides={"model": runs / "finished"})
    assert load_config(runs / "child/config.yaml").train.learning_rate == 1e-6

    ladder.run(digits_config, from_run=runs / "finished", out=runs / "branch")
    assert weights(runs / "branch") == finished
    for run in (f"{s3.uri}/finished", str(runs / "finished")):
        assert ladder.evaluate(run, test=["1", "41"]).contaminated == ("1",)
        ladder.run(plain, out=runs / "child", overrides={"model": runs / "finished/model"})
        assert outputs(f"{run}/model") == model
        assert ladder.run(run, overrides={"train.steps": 3, "ttrl.enabled": False}).training.steps == 3
        assert outputs(f"{run}/earlier/1") == model != outputs(run)
    assert outputs(runs / "child") == child
    assert ladder.run(runs / "child", overrides={"train.steps": 3}).training.steps == 3

    command("clean", runs / "finished")
    with pytest.raises(ladder.LadderError, match="ladder-format-1"):
        outputs(runs / "child/earlier/1")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{runs}/mlflow.db")
    assert outputs("models:/old@champion") == model
    assert ladder.solve("1", model="models:/old/1", samples=200)

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    (tmp_path / "moved").mkdir()
    runs.rename(tmp_path / "moved/runs")
    monkeypatch.chdir(tmp_path / "moved")
    assert outputs("models:/old@champion") == model


def read(path):
    return json.loads(path.read_text())


def opens_as_it_is(run):
    before, stored, link = snapshot(run), read(run / "summary.json"), read(run / "mlflow.json")
    assert ladder.load(run).model == str(run / "model")
    command("run", run, "--dry-run")
    assert snapshot(run) == before

    summary = ladder.run(run).model_dump(mode="json")

    # Those releases gave the searches unequal budgets, so their p-values are withdrawn. The counts stay.
    for then, now in zip(stored["comparisons"], summary["comparisons"], strict=True):
        is_search = then["arm"] in ("ttrl", "best_of_n")
        assert now == (then | {"p_value": None, "why_no_p": now["why_no_p"]} if is_search else then)
    for key in ("funnel", "training", "ttrl"):
        assert summary[key] == stored[key]
    assert read(run / "mlflow.json")["run_id"] == link["run_id"]
    assert read(run / "plan/settings.json")["format"] == 2


def resumes_where_it_was_killed(runs, monkeypatch):
    assert [path.name for path in runs.glob("training/checkpoints/step-*")] == ["step-1"]
    assert not (runs / "writing/variants.jsonl").exists()
    with monkeypatch.context() as patch:
        patch.setattr("ladder.curriculum.tree_growth.Grower.plant", None)
        for killed in ("training", "writing"):
            ladder.run(runs / killed, overrides={"ttrl.enabled": False})
            tallies = [read(runs / run / "training.json")["tallies"] for run in (killed, "finished")]
            assert tallies[0] == tallies[1]
            # Sums in another order round differently. A lost step or optimizer would move a weight by 0.01.
            resumed, unbroken = (safetensors.torch.load(weights(runs / run)) for run in (killed, "finished"))
            torch.testing.assert_close(resumed, unbroken, atol=1e-4, rtol=0)


def test_its_presets_keep_their_meaning(release):
    """The release gives the values, so that a changed default shows."""
    for name, then in json.loads(in_release(release, PRESETS)).items():
        old, new = Config.validated(then), load_config(name)
        changed = {key for key in leaves(Config) if get(old, key) != get(new, key)}
        assert changed <= NEW_DEFAULTS | NEW_IN_A_PRESET.get(name, set()), name
