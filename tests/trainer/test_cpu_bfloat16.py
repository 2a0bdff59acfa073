"""The path of a wide model on a CPU. The tiny model of the other tests is too narrow to take it."""

import json
import platform
import random
import shutil
from unittest.mock import patch

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM

import ladder
from benchmarks.stock import fit_on_script, flat_gradient
from ladder.config import load_config
from ladder.sampling.models import load_model
from ladder.sampling.packed_weights import LEAST_WIDTH, pack_weights
from ladder.trainer import loading
from ladder.trainer.cpu_bfloat16 import fuse_adapter
from ladder.trainer.grpo import GRPOPolicy
from ladder.trainer.loading import load_policy

TOKENS = torch.tensor([random.Random(0).choices(range(257), k=60)])


@pytest.fixture(scope="module")
def wide_model(tiny_model, tmp_path_factory):
    folder = shutil.copytree(tiny_model, tmp_path_factory.mktemp("wide") / "model")
    sizes = {"hidden_size": LEAST_WIDTH, "head_dim": 32, "initializer_range": 0.04, "attention_bias": True}
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder, **sizes))
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
    model.bfloat16().save_pretrained(folder)
    return str(folder)


@pytest.fixture
def _in_bfloat16(monkeypatch):
    """A processor without the instructions emulates them."""
    monkeypatch.setattr(loading, "gains_from_bfloat16", lambda architecture: True)


@pytest.mark.parametrize(
    ("is_native", "train", "dtype"),
    [
        (True, {"lora": {}}, torch.bfloat16),
        (False, {"lora": {}}, torch.float32),
        (True, {"lora": {}, "bf16": False}, torch.float32),
        (True, {"lora": None}, torch.float32),
    ],
)
def test_only_frozen_weights_are_bfloat16_and_only_where_the_processor_has_it(
    wide_model, monkeypatch, is_native, train, dtype
):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": is_native})

    assert load_policy(load_config({"model": wide_model, "train": train | {"gpus": 0}})).dtype == dtype


@pytest.mark.usefixtures("_in_bfloat16")
@pytest.mark.parametrize("is_adapter", [False, True])
def test_a_trained_model_is_not_rounded_to_train_on(wide_model, tmp_path, is_adapter):
    model = AutoModelForCausalLM.from_pretrained(wide_model, dtype=torch.float32)
    if is_adapter:
        model = get_peft_model(model, LoraConfig(target_modules=["q_proj"], init_lora_weights=False))
    model.save_pretrained(tmp_path)

    config = load_config({"model": str(tmp_path), "train": {"lora": {}, "gpus": 0}})

    assert load_policy(config).dtype == torch.float32


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs oneDNN")
def test_packed_weights_give_the_logits_of_plain_ones_also_after_a_change(wide_model, monkeypatch):
    """RWKV scales its weights in place, at its first pass."""
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    model = load_model(wide_model, torch.float32).requires_grad_(False)
    expected, names = model(TOKENS).logits, list(model.state_dict())

    pack_weights(model)

    with torch.no_grad():
        torch.testing.assert_close(model(TOKENS).logits, expected, atol=1e-4, rtol=0)
    assert model.lm_head.packed_weight.is_mkldnn
    assert list(model.state_dict()) == names

    model.model.layers[0].mlp.down_proj.weight.div_(2)
    expected = model(TOKENS).logits
    with torch.no_grad():
        torch.testing.assert_close(model(TOKENS).logits, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("with_gradient", [True, False])
def test_an_adapter_far_smaller_than_the_rounding_still_moves_the_output_by_its_size(with_gradient):
    torch.manual_seed(0)
    shape = AutoConfig.for_model("llama", vocab_size=8, hidden_size=256, num_hidden_layers=1)
    base = AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16)
    model = get_peft_model(base, LoraConfig(target_modules=["q_proj"], r=8, lora_alpha=16))
    layer, inputs = base.model.layers[0].self_attn.q_proj, torch.randn(1, 2000, 256).bfloat16()
    torch.nn.init.normal_(layer.lora_B.default.weight, std=3e-5)
    change = 2 * layer.lora_B.default(layer.lora_A.default(inputs.float()))

    def slope():
        with torch.set_grad_enabled(with_gradient):
            adapted = layer(inputs).float()
            with model.disable_adapter():
                return ((adapted - layer(inputs)) * change).sum().item() / change.square().sum().item()

    assert slope() < 0.5
    fuse_adapter(model)
    pack_weights(base)
    assert slope() == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.usefixtures("_in_bfloat16")
@pytest.mark.parametrize("more", [{}, {"activation_checkpointing": True}, {"kl": 0.1}])
def test_the_gradient_is_that_of_float32(wide_model, tmp_path, more):
    draw = random.Random(0)
    prompts = [prompt for _ in range(4) for prompt in [draw.choices(range(1, 257), k=9)] * 4]
    completions = [draw.choices(range(1, 257), k=12) for _ in prompts]

    def gradient(bf16):
        train = {"steps": 1, "problems_per_step": 4, "group_size": 4, "lora": {}, "gpus": 0, "bf16": bf16}
        torch.manual_seed(0)
        policy = GRPOPolicy(load_config({"model": wide_model, "train": train | more}), tmp_path)
        seen = []
        policy.create_optimizer().register_step_pre_hook(lambda *_: seen.append(flat_gradient(policy.model)))
        fit_on_script(policy, prompts, completions, [0, 1, 0, 0] * 4)
        return seen[0]

    half, single = gradient(True), gradient(False)

    assert 0 < (half - single).norm() < 0.03 * single.norm()


@pytest.mark.slow
@pytest.mark.usefixtures("_in_bfloat16")
def test_a_run_that_is_continued_ends_with_the_weights_of_an_unbroken_one(wide_model, tiny_config, tmp_path):
    def run(name, steps):
        settings = {"model": wide_model, "train.steps": steps, "train.learning_rate": 0.001}
        return ladder.run(tiny_config, out=tmp_path / name, overrides=settings)

    with patch("ladder.trainer.grpo.fuse_adapter", wraps=fuse_adapter) as fusing:
        run("broken", 1)
        run("broken", 3)
        run("whole", 3)

    assert fusing.call_count == 3
    steps = [step["metrics"] for step in json.loads((tmp_path / "whole/training.json").read_text())["steps"]]
    assert any(step["grad_norm"] for step in steps)
    assert all(step["sampler_gap"] < 0.02 for step in steps)
    broken, whole = (tmp_path / name / "model/adapter_model.safetensors" for name in ("broken", "whole"))
    assert broken.read_bytes() == whole.read_bytes()
