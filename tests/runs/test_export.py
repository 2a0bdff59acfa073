import json
import shutil
import stat

import pytest
import torch
import yaml
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from typer.testing import CliRunner

from ladder.cli.app import app
from ladder.config import load_config
from ladder.config.loading import to_yaml
from ladder.errors import LadderError
from ladder.runs.export import export
from ladder.runs.location import config_of_model, locate, stored_config
from ladder.runs.solve import solving_config
from ladder.sampling.models import load_model
from tests.fixtures.families import save_family

SETTINGS = [
    *("prompt.solve=Mine: {problem} =", "verifier.protocol=paper", "data.train=/private/roots.txt"),
    *("sampler.backend=openai", "sampler.url=http://private/v1", "variants.writer.model=/private/writer"),
]


@pytest.fixture
def run(tiny_model, tmp_path):
    """As much of a run's folder as an export reads. Its base model can be deleted."""
    base = shutil.copytree(tiny_model, tmp_path / "private/base")
    lora = LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False)
    get_peft_model(load_model(str(base), torch.float32), lora).save_pretrained(tmp_path / "run/model")
    (tmp_path / "run/config.yaml").write_text(to_yaml(load_config("smoke", [f"model={base}", *SETTINGS])))
    return tmp_path / "run"


def test_an_export_carries_its_prompt_and_needs_nothing_of_its_run(run, tmp_path):
    trained = load_config(run / "config.yaml")
    export(str(run), str(tmp_path / "first"))
    shutil.rmtree(run)
    shutil.rmtree(tmp_path / "private")

    export(str(tmp_path / "first"), out := str(tmp_path / "second"))

    config = load_config(config_of_model(out))
    assert (config.model, config.prompt, config.domain) == ("second", trained.prompt, trained.domain)
    assert (config.verifier.protocol, config.sampler.backend) == ("paper", "transformers")
    assert not [path for path in (tmp_path / "second").iterdir() if b"private" in path.read_bytes()]


def test_an_export_names_code_without_its_folder_and_solves_once_that_is_named(run, tmp_path):
    (checker := tmp_path / "private/mine.py").write_text("def check(problem, answer): return True")
    settings = yaml.safe_load((run / "config.yaml").read_text())
    settings["domain"], settings["verifier"] = f"{checker}:check", {"workers": 1}
    settings["train"]["rewards"]["functions"] = {f"{checker}:brief": 0.5}
    (run / "config.yaml").write_text(yaml.safe_dump(settings))

    export(str(run), out := str(tmp_path / "out"))

    assert str(tmp_path) not in (tmp_path / "out/config.yaml").read_text()
    with pytest.raises(LadderError, match=r"--set domain=mine\.py:check"):
        solving_config(out, None, []).load_domain()
    config = solving_config(out, None, [f"domain={checker}:check"])
    assert (config.model, config.load_domain().read(" 1 ")) == (out, "1")
    assert config.train.rewards.functions == {"mine.py:brief": 0.5}


def test_an_export_leaves_out_a_secret_that_an_earlier_release_stored(run, tmp_path):
    config = run / "config.yaml"
    options = "domain_options: {github_token: hunter2hunter2, largest: 3}"
    config.write_text(config.read_text().replace("domain_options: {}", options))

    export(str(run), str(tmp_path / "out"))

    assert yaml.safe_load((tmp_path / "out/config.yaml").read_text())["domain_options"] == {"largest": 3}


def test_an_export_is_not_taken_for_a_run(run, tmp_path):
    export(str(run), out := str(tmp_path / "out"))

    assert stored_config(out) is None
    with pytest.raises(LadderError, match=r"a model's folder.*--set model="):
        locate(out, [], None)


@pytest.mark.parametrize("dtype", [None, "bfloat16", "float16"])
def test_weights_are_merged_to_within_their_rounding_and_as_readable_as_any_file(dtype, run, tmp_path):
    options = ["--dtype", dtype] if dtype else []
    command = ["export", str(run), "--out", str(out := tmp_path / "out"), *options]
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0

    merged = load_model(str(run / "model"), torch.float32).to(getattr(torch, dtype or "float32"))
    step = 2 * torch.finfo(merged.dtype).eps if dtype else 0
    torch.testing.assert_close(
        load_file(out / "model.safetensors"), merged.state_dict(), rtol=step, atol=step / 4
    )
    assert json.loads((out / "config.json").read_text())["dtype"] == (dtype or "float32")
    (tmp_path / "new").touch()
    assert len({stat.S_IMODE(path.stat().st_mode) for path in [tmp_path / "new", *out.iterdir()]}) == 1


@pytest.mark.parametrize(
    ("base_dtype", "dtype"), [("bfloat16", None), ("bfloat16", "float16"), ("float16", None)]
)
def test_an_adapter_far_below_the_rounding_of_its_base_is_exported_whole(base_dtype, dtype, tmp_path):
    base = save_family("Llama", tmp_path / "base", hidden_size=256)
    load_model(str(base), getattr(torch, base_dtype)).save_pretrained(base)
    adapted = get_peft_model(load_model(str(base), torch.float32), LoraConfig(target_modules="all-linear"))
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(0, 0.1 * torch.finfo(getattr(torch, dtype or base_dtype)).eps)
    adapted.save_pretrained(tmp_path / "adapter")
    export(str(tmp_path / "adapter"), str(tmp_path / "exact"))
    settings = {"model": str(base), "domain": "integration", "prompt": {}, "sampler": {"backend": "vllm"}}
    (tmp_path / "adapter" / "config.yaml").write_text(yaml.safe_dump(settings))

    for out in ("out", "again"):
        export(str(tmp_path / "adapter"), str(tmp_path / out), dtype)

    def as_served(folder, dtype):
        return torch.cat([w.detach().flatten() for w in load_model(str(folder), dtype).parameters()]).float()

    half, start = getattr(torch, dtype or base_dtype), as_served(base, torch.float32)
    exact = as_served(tmp_path / "adapter", torch.float32)

    def share(weights):
        return float((weights - start) @ (exact - start) / (exact - start).square().sum())

    assert torch.equal(as_served(tmp_path / "exact", torch.float32), exact)
    assert share(exact.to(half)) < 0.7
    assert share(as_served(tmp_path / "out", half)) == pytest.approx(1, abs=0.03)
    assert torch.equal(as_served(tmp_path / "out", half), as_served(tmp_path / "again", half))


def test_plain_weights_are_converted_unless_they_would_overflow(tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "model")
    weights = load_file(model / "model.safetensors")
    save_file(weights | {"lm_head.weight": weights["lm_head.weight"] * 1e7}, model / "model.safetensors")

    export(str(model), str(tmp_path / "out"), "bfloat16")
    with pytest.raises(LadderError, match="too large for float16"):
        export(str(model), str(tmp_path / "half"), "float16")

    assert load_file(tmp_path / "out/model.safetensors")["lm_head.weight"].dtype == torch.bfloat16
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "out"]


@pytest.mark.parametrize("place", ["model", "checkpoints/best", "controls/roots_only/model"])
def test_any_weights_in_a_run_go_with_its_config(place, run):
    if place != "model":
        shutil.copytree(run / "model", run / place)

    assert config_of_model(str(run / place)) == config_of_model(str(run)) == str(run / "config.yaml")


def test_another_trainers_config_is_not_read(tiny_model, tmp_path):
    model = shutil.copytree(tiny_model, tmp_path / "theirs")
    (model / "config.yaml").write_text("base_model: llama\n")

    assert config_of_model(str(model)) is None


def test_an_export_of_an_earlier_release_is_asked_as_before_and_gains_a_card(tiny_model, tmp_path):
    old = shutil.copytree(tiny_model, tmp_path / "old")
    prompt = {"style": "completion", "solve": None, "max_new_tokens": 32}
    settings = {"model": "/where/it/was", "domain": "integration", "prompt": prompt}
    (old / "config.yaml").write_text(yaml.safe_dump(settings))

    export(str(old), str(tmp_path / "new"))

    before, after = (solving_config(str(tmp_path / name), None, []) for name in ("old", "new"))
    assert before.prompt == load_config("smoke").prompt
    assert after.prompt.solve == before.load_domain().prompts.solve_completion
    assert "The base model is no longer known" in (tmp_path / "new/README.md").read_text()
