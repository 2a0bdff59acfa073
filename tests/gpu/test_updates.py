"""ladder's trainer beside TRL's, on the same scripted rollouts."""

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import TrainerCallback

from benchmarks.scripted import GROUP, WORKLOADS, script
from benchmarks.stock import flat_gradient
from benchmarks.updates import Stopwatch, train_on_script
from ladder.check.estimate import estimate
from ladder.check.machine import Machine
from ladder.check.memory import gib
from ladder.check.text import table
from ladder.check.work import Scope
from ladder.config import load_config
from ladder.runs.plan import plan

pytestmark = pytest.mark.slow


@pytest.fixture
def job(tiny_config, gpu):
    """Return a config for two groups an update, and rollouts with the lengths of a preset."""

    def make(model, lengths, limit, **train):
        limit = limit if gpu else limit // 8
        settings = {"problems_per_step": 2 * train.get("updates_per_step", 1), "group_size": GROUP, **train}
        # The estimate is of prompts as long as the scripted ones, and of no sampling.
        prompt = {"style": "completion", "solve": "." * 90 + "{problem} =", "max_new_tokens": limit}
        config = load_config(tiny_config).replace(
            {"model": model, "train": settings, "prompt": prompt, "sampler.batch_size": 1}
        )
        return config, script(WORKLOADS[lengths], groups=settings["problems_per_step"], limit=limit, seed=0)

    return make


def first_gradient(*arguments, **options):
    gradients = []

    class Recorder(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            gradients.append(flat_gradient(model))

    train_on_script(*arguments, Recorder(), **options)
    return gradients[0]


def test_flash_attention_reads_long_packs_and_gives_the_stock_gradient(
    job, wide_model, gpu, free_memory, tmp_path
):
    # One pack holds all, so that none is so small that it takes a mask.
    config, made = job(wide_model, "mit-bee", 2048, steps=1, kl=0, tokens_per_pass=20_000)
    stock = first_gradient(config, made, tmp_path, stock_rows=2)
    free_memory()

    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        ours = first_gradient(config, made, tmp_path)

    assert (ours - stock).norm() < (0.05 if gpu else 1e-3) * stock.norm()


@pytest.mark.parametrize(
    ("model", "lengths", "limit", "stock_rows", "train"),
    [
        ("SmolLM3-3B", "llama-3b", 1024, 4, {"lora": {}, "kl": 0, "updates_per_step": 2}),
        ("Qwen2.5-0.5B", "mit-bee", 8192, 1, {"kl": 0.001, "tokens_per_pass": 8192}),
    ],
    ids=["an adapter", "all weights with a KL term"],
)
def test_a_step_trains_and_on_a_gpu_keeps_within_the_memory_that_was_estimated(
    job, shaped, gpu, free_memory, tmp_path, capsys, model, lengths, limit, stock_rows, train
):
    config, made = job(shaped(model), lengths, limit, steps=2, activation_checkpointing=True, **train)
    needs = estimate(Scope(plan(config), ["train"]), Machine(gpus=int(gpu))).needs
    need = next(need for need in needs if need.stage == "training")
    name = f"{model} on {torch.cuda.get_device_name()}" if gpu else f"A tiny {model} on the CPU"
    rows, peaks = [(name, "A step", need.resource, "")], {}

    for arm, micro_batch in {"stock TRL": stock_rows, "ladder": None}.items():
        free_memory()
        if gpu:
            torch.cuda.reset_peak_memory_stats()
        stopwatch = Stopwatch()
        trainer = train_on_script(config, made, tmp_path, stopwatch, stock_rows=micro_batch)
        seconds = stopwatch.last_step_seconds(config)
        assert 0 < trainer.state.log_history[-2]["grad_norm"] < float("inf")
        del trainer
        peaks[arm] = torch.cuda.max_memory_reserved()
        rows.append((arm, f"{seconds:.1f} s", gib(peaks[arm]) if gpu else "not measured", ""))

    with capsys.disabled():
        print("", *table([*rows, ("ladder check", "", gib(need.size), "")]), sep="\n")
    if gpu:
        assert need.floor <= peaks["ladder"] <= need.size
