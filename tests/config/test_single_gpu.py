"""The preset that most users try first fits the machine that it is meant for."""

import shutil
from pathlib import Path

import yaml
from transformers import SmolLM3Config

from ladder.check.estimate import estimate
from ladder.check.machine import Machine
from ladder.check.memory import GIB
from ladder.check.work import Scope
from ladder.config import load_config
from ladder.runs.plan import plan
from ladder.runs.stages import every_stage

VALUES = Path(__file__).parents[2] / "charts/ladder/values.yaml"


def test_single_gpu_raises_no_concern_on_40_gb_in_the_charts_pods(tiny_model, tmp_path):
    model = tmp_path / "3B"
    shutil.copytree(tiny_model, model, ignore=shutil.ignore_patterns("*.safetensors"))
    SmolLM3Config(dtype="bfloat16").save_pretrained(model)
    pods = yaml.safe_load(VALUES.read_text())["tasks"]
    limits = (pods[name]["resources"]["limits"]["memory"] for name in ("sampling", "training", "registering"))
    memory = min(int(limit.removesuffix("Gi")) for limit in limits) * GIB

    # The tiny model's template has no variables.
    config = load_config("single-gpu", [f"model={model}", "prompt.chat_template_kwargs=null"])

    found = estimate(
        Scope(plan(config), every_stage(config)), Machine(gpus=1, gpu_memory=40e9, memory=memory)
    )

    assert found.scope.policy.shape.parameters == 3_075_098_624
    assert not found.concerns
