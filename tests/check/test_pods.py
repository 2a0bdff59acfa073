"""What `plan` makes of the chart's limits, for models of real sizes."""

import re
import subprocess

import pytest
import yaml

from ladder.check import pods
from ladder.check.check import admit_to_pods
from ladder.check.estimate import estimate
from ladder.check.work import Scope
from ladder.config import load_config
from ladder.runs.changes import Change
from ladder.runs.layout import RunFolder
from ladder.runs.plan import plan
from pipelines.compile import COMPILED

pytestmark = pytest.mark.slow

STAGES = ["generate", "screen", "train", "evaluate", "report", "register"]
DATA = ["data.train=undergraduate-train", "data.test=undergraduate-test", "tracking.register_as=ladder"]


@pytest.fixture
def concerns(tool, sized, monkeypatch):
    def find(preset, size, *overrides, chart=(), values="values"):
        command = [tool("helm"), "template", COMPILED.parent, "-s", "templates/tasks/configmap.yaml"]
        options = [f"--values={COMPILED.parent}/{values}.yaml", *(f"--set={setting}" for setting in chart)]
        rendered = subprocess.check_output([*command, "--kube-version=1.34.0", *options])
        for name, value in yaml.safe_load(rendered)["data"].items():
            if name.startswith("LADDER_"):
                monkeypatch.setenv(name, value)
        config = load_config(preset, [f"model={sized[size]}", *DATA, *overrides])
        stages = [*STAGES, *["ttrl"] * config.ttrl.enabled]
        scope = estimate(Scope(plan(config), stages, in_s3=True), pods.busiest_pod(stages)).scope
        return list(pods.memory_concerns(scope)), [concern.text for concern in pods.disk_concerns(scope)]

    return find


@pytest.mark.parametrize(
    ("preset", "size", "values"),
    [
        ("demo", "135M", "values-cpu"),
        ("calculus", "135M", "values-cpu"),
        ("single-gpu", "1.7B", "values"),
        ("llama-3b", "3B", "values"),
        ("mit-bee", "7B", "values"),
    ],
)
def test_the_charts_pods_have_the_memory_for_the_presets(concerns, preset, size, values):
    assert concerns(preset, size, values=values)[0] == []


def test_each_stage_is_held_against_its_own_pod(concerns):
    small = [f"tasks.{role}.resources.limits.memory=8Gi" for role in ("sampling", "registering")]

    (sampling, registering), _ = concerns("single-gpu", "7B", chart=small)

    assert "tasks.sampling.resources.limits.memory" in sampling.text
    assert not sampling.is_fatal
    assert registering.text.startswith("Registering needs at least 28 GiB")
    assert registering.is_fatal


def test_eight_whole_copies_of_a_model_are_refused_and_two_on_each_of_four_nodes_are_not(concerns):
    [together], _ = concerns("mit-bee", "7B", "train.fsdp=false", "ttrl.enabled=false")
    apart, _ = concerns(
        "mit-bee", "7B", "train.fsdp=false", "ttrl.enabled=false", "train.nodes=4", "train.gpus=2"
    )

    assert together.is_fatal
    assert "tasks.training.resources.limits.memory" in together.text
    assert apart == []


def test_four_arms_are_warned_of_the_nodes_disk_and_the_store_until_both_are_large_enough(concerns):
    arms = ["controls.roots_only=true", "controls.variants=[100,1000]"]
    large = ["tasks.training.scratch.size=200Gi", "tasks.registering.scratch.size=50Gi"]

    training, registering, store = concerns("llama-3b", "3B", *arms)[1]

    # A checkpoint has 12 bytes for each of 3.2 billion parameters, which is 36 GiB. The download has 6.
    assert "about 114 GiB of disk, for the rollouts, 3 checkpoint(s) and the model" in training
    assert "tasks.registering.scratch" in registering
    assert "12 checkpoint(s) of 4 arm(s) and the models, and the store has 200 GiB" in store
    in_turns = ["tasks.parallelism=1", "seaweedfs.persistence.size=350Gi"]
    assert not concerns("llama-3b", "3B", *arms, chart=[*large, *in_turns])[1]


def test_the_plans_text_fits_kfps_page_and_holds_each_role_against_its_own_pod(sized, monkeypatch, tmp_path):
    limits = {"TRAINING_MEMORY": "64Gi", "SAMPLING_MEMORY": "8Gi", "TRAINING_GPUS": "1", "SAMPLING_GPUS": "2"}
    for name, limit in limits.items():
        monkeypatch.setenv(f"LADDER_{name}", limit)
    settings = [f"model={sized['3B']}", *DATA, "sampler.gpus=2", "prompt.chat_template_kwargs=null"]

    lines = admit_to_pods(plan(load_config("single-gpu", settings)), RunFolder(tmp_path), STAGES, Change())

    text = "\n".join(lines)
    # Markdown indents a block of code by four.
    assert max(map(len, lines)) <= 80 - 4
    assert re.search(r"sampling pod +[\d.]+ GiB of 8.0 GiB", text)
    assert re.search(r"training pod +[\d.]+ GiB of 64 GiB", text)
    assert re.search(r"registering pod +[\d.]+ GiB  ", text)
    assert "tasks.sampling.resources.limits.memory" in text
    assert "?" not in text
    assert "GPU(s)" not in text
