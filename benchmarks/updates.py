"""Times the updates of a stock GRPOTrainer and of ladder's on the same long rollouts. Each line is JSON.

    python -m benchmarks.updates             # seconds of a step, on a random model: of real shape on a GPU
    python -m benchmarks.updates --counts    # attention's work and the balance of 8 ranks, by count

A step is one GPU's share of the preset's first mini-batches, with the old and the reference
log-probabilities. Nothing is sampled. The stock trainer is timed at each size of micro-batch in `--rows`.
"""

import argparse
import gc
import json
import os
import time
from dataclasses import asdict
from tempfile import TemporaryDirectory

from ladder.process.output import configure_output

configure_output()

import torch  # noqa: E402
from datasets import Dataset  # noqa: E402
from transformers import PrinterCallback, TrainerCallback  # noqa: E402
from trl import GRPOTrainer  # noqa: E402

from benchmarks.random_model import random_model, shaped_like  # noqa: E402
from benchmarks.scripted import GROUP, WORKLOADS, count_work, script  # noqa: E402
from ladder.config import load_config  # noqa: E402
from ladder.sampling.models import load_tokenizer  # noqa: E402
from ladder.trainer.arguments import grpo_arguments, lora_arguments  # noqa: E402
from ladder.trainer.launch import uses_gpu  # noqa: E402
from ladder.trainer.loading import load_policy  # noqa: E402
from ladder.trainer.trainer import PackedTrainer  # noqa: E402

SMALL = {"hidden": 128, "intermediate": 384, "layers": 2, "heads": 2, "shared": 1}
# For a GPU with 80 GB, which cannot train all the weights of mit-bee's 7B model.
LARGE = {"llama-3b": "Llama-3.2-3B", "mit-bee": "Qwen2.5-1.5B"}


def scripted_trainer(config, made, scratch, *, stock_rows=None):
    """Return ladder's trainer, or TRL's with micro-batches of `stock_rows` and the same settings else."""
    train = config.train
    arguments = grpo_arguments(config, gpu=uses_gpu(train), scratch=scratch, max_length=0)
    options = {
        "model": load_policy(config),
        "processing_class": load_tokenizer(config.model),
        "args": arguments,
        "train_dataset": Dataset.from_dict({"prompt": [""] * train.problems_per_step}),
        "rollout_func": made.rollouts,
        "reward_funcs": lambda **_: made.rewards,
        "peft_config": lora_arguments(train),
    }
    if stock_rows:
        arguments.gradient_accumulation_steps = arguments.per_device_train_batch_size // stock_rows
        arguments.steps_per_generation *= arguments.gradient_accumulation_steps
        arguments.per_device_train_batch_size = stock_rows
        trainer = GRPOTrainer(**options)
    else:
        trainer = PackedTrainer(
            **options, tokens_per_pass=train.tokens_per_pass, kl_on_equal_groups=train.kl_on_equal_groups
        )
        trainer.idle_rows = set(filter(made.is_equal, range(len(made.rewards))))
    trainer.remove_callback(PrinterCallback)
    return trainer


def last_step_seconds(trainer):
    """Train. On a CPU this is user time, as what fresh memory costs the kernel varies with the load."""
    times = []

    def note(*_, **__):
        if trainer.args.use_cpu:
            times.append(os.times().user)
        else:
            torch.cuda.synchronize()
            times.append(time.perf_counter())

    stopwatch = TrainerCallback()
    stopwatch.on_train_begin = stopwatch.on_step_end = note
    trainer.add_callback(stopwatch)
    trainer.train()
    return times[-1] - times[-1 - trainer.args.logging_steps]


def compare(preset, model, scratch, options):
    paper = load_config(preset, ["data.train=-", "data.test=-"])
    train = paper.train
    groups = options.updates * train.problems_per_step // train.updates_per_step // train.gpus
    made = script(WORKLOADS[preset], groups=groups, limit=paper.prompt.max_new_tokens, seed=options.seed)
    settings = {"steps": 1, "problems_per_step": groups, "updates_per_step": options.updates, "gpus": 0}
    settings |= {"group_size": GROUP, "tokens_per_pass": train.tokens_per_pass}
    if torch.cuda.is_available():
        # The first step loads kernels, and is not timed.
        settings |= {"gpus": 1, "steps": 2, "activation_checkpointing": train.activation_checkpointing}

    def seconds(stock_rows=None, **more):
        gc.collect()
        torch.cuda.empty_cache()
        config = paper.replace({"model": model, "train": settings | more})
        return round(last_step_seconds(scripted_trainer(config, made, scratch, stock_rows=stock_rows)), 2)

    # A micro-batch holds no more tokens than a pack may.
    sizes = [rows for rows in options.rows if rows * paper.prompt.max_new_tokens <= train.tokens_per_pass]
    for kl in options.kl:
        stock, ours = {rows: seconds(rows, kl=kl) for rows in sizes}, {"ladder": seconds(kl=kl)}
        if kl:
            ours["kl_on_equal_groups=false"] = seconds(kl=kl, kl_on_equal_groups=False)
        ratios = {name: round(min(stock.values()) / figure, 2) for name, figure in ours.items()}
        yield {"preset": preset, "kl": kl, "stock by rows": stock, **ours, "ratio": ratios}


def main(options):
    for preset in options.presets:
        if options.counts:
            for kl in (True, False):
                counts = asdict(count_work(preset, kl=kl, seed=options.seed))
                yield {"preset": preset, "kl": kl} | {name: round(n, 3) for name, n in counts.items()}
        else:
            with TemporaryDirectory() as model, TemporaryDirectory() as scratch:
                if torch.cuda.is_available():
                    shaped_like(LARGE[preset], model)
                else:
                    random_model(model, **SMALL)
                yield from compare(preset, model, scratch, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--counts", action="store_true", help="count a whole step's work, and time nothing")
    parser.add_argument("--presets", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--updates", type=int, default=2, help="with 1, no old log-probabilities are needed")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 2, 4], help="the stock micro-batches")
    parser.add_argument("--kl", type=float, nargs="+", default=[0.001, 0], help="the first is the presets'")
    parser.add_argument("--seed", type=int, default=0)
    for line in main(parser.parse_args()):
        print(json.dumps(line), flush=True)
