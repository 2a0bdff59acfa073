"""Real vLLM on the CPU, with two pretended GPUs. `make test-vllm` installs it into .vllm, and runs these.

The folder `cpu` has what stands in for the GPUs. It is on the path of every process that a test starts.
"""

import json
import os
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean

import pytest

from ladder.config.sections import SamplerConfig
from ladder.sampling.backends import open_sampler
from tests.fixtures.fork_server import ALSO_PRELOADED

HERE = Path(__file__).parent
INSTALLED = HERE.parents[1] / ".vllm"
PATH = [str(HERE / "cpu"), str(INSTALLED), os.environ["PYTHONPATH"]]
# The most that bfloat16 moves a token's log-probability, on average.
ROUNDING = 0.03

os.environ |= {
    "PYTHONPATH": os.pathsep.join(PATH),
    ALSO_PRELOADED: "engine_imports",
    "CUDA_VISIBLE_DEVICES": "0,1",
    # No usage report, and no address but loopback.
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_CACHE_ROOT": str(INSTALLED / "cache"),
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_CI_ENV": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "TRITON_INTERPRET": "1",
    "TORCHDYNAMO_DISABLE": "1",
    "TORCH_COMPILE_DISABLE": "1",
}
sys.path[:0] = PATH
__import__("pretended_gpus").install()


def pytest_collection_modifyitems(items):
    for item in items:
        if HERE in item.path.parents:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _installed():
    if not (INSTALLED / "vllm").is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs vLLM: run `make test-vllm`")


@pytest.fixture(scope="session", autouse=True)
def _own_sitecustomize():
    """Engines inherit this `sys.path`, where the fork servers' `sitecustomize` would come first."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(HERE / "cpu")
        yield


@pytest.fixture(scope="session")
def short_model(tiny_model, tmp_path_factory):
    """`tiny_model`, but one that often ends its line, as a token takes the interpreted kernels 10 ms."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer = (kind.from_pretrained(tiny_model) for kind in (AutoModelForCausalLM, AutoTokenizer))
    with torch.no_grad():
        # One dimension is made nearly constant, and then serves the head as a bias.
        model.model.embed_tokens.weight[:, 0] = 2.0
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight[0] = layer.mlp.down_proj.weight[0] = 0.0
        model.lm_head.weight[:, 0] = 0.0
        model.lm_head.weight[tokenizer.encode("\n"), 0] = 1.3
    folder = tmp_path_factory.mktemp("short-model")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def vllm_config(tiny_config, short_model):
    """`tiny_config` with vLLM for sampling and for rollouts, and a few tokens to a completion."""
    import yaml

    settings = yaml.safe_load(tiny_config.read_text())
    settings |= {"model": str(short_model), "sampler": {"backend": "vllm", "engines": 1, "context": 256}}
    settings["prompt"]["max_new_tokens"] = 4
    settings["train"] |= {"problems_per_step": 2, "rollouts": {"backend": "vllm"}}
    tiny_config.write_text(yaml.safe_dump(settings))
    return tiny_config


@pytest.fixture
def train_and_compare(vllm_config, short_model, tmp_path, monkeypatch):
    """Train for three steps, and check that each rank's rollouts came from the weights of their time."""
    import torch

    from ladder.config import load_config
    from ladder.runs.layout import RunFolder
    from ladder.runs.stages import run_stages
    from ladder.sampling.models import load_model

    monkeypatch.setattr("ladder.trainer.launch.MODULE", "recording_rank")
    monkeypatch.setenv("RECORDS", str(tmp_path))

    def gap(model, record):
        gaps = []
        for prompt, tokens, logprobs in json.loads(record.read_text()):
            scores = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].log_softmax(1)
            gaps += (scores[range(len(tokens)), tokens] - torch.tensor(logprobs)).abs().tolist()
        return fmean(gaps)

    def train(*overrides):
        kept = ["train.checkpoint_every=1", "train.keep_checkpoints=3", "train.keep_after_training=true"]
        config = load_config(vllm_config, ["train.steps=3", *kept, *overrides])
        run_stages(config, RunFolder(tmp_path / "run"), ["generate", "train"])
        folders = [short_model, *(tmp_path / "run" / "checkpoints" / f"step-{step}" for step in (1, 2))]
        models = [load_model(str(folder), torch.float32) for folder in folders]
        for step, rank in product((1, 2, 3), range(config.train.processes)):
            gaps = [gap(model, tmp_path / f"{step}-{rank}.json") for model in models]
            assert gaps.pop(step - 1) < ROUNDING < min(gaps), f"step {step}, rank {rank}"

    return train


@pytest.fixture(scope="session")
def by_transformers():
    """Sample as vLLM should, which leaves out a character whose last bytes were cut off."""

    def sample(model, requests):
        with open_sampler(str(model), SamplerConfig()) as sampler:
            groups = sampler.sample(requests)
        return [[replace(one, text=one.text.rstrip("\ufffd")) for one in group] for group in groups]

    return sample
