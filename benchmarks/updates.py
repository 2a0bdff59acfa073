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
from transformers import TrainerCallback  # noqa: E402

from benchmarks.random_model import random_model, shaped_like  # noqa: E402
from benchmarks.scripted import GROUP, WORKLOADS, count_work, script  # noqa: E402
from benchmarks.stock import fit_on_script, scripted_stock_trainer  # noqa: E402
from ladder.config import load_config  # noqa: E402
from ladder.trainer.grpo import GRPOPolicy  # noqa: E402

SMALL = {"hidden": 128, "intermediate": 384, "layers": 2, "heads": 2, "shared": 1}
# For a GPU with 80 GB, which cannot train all the weights of mit-bee's 7B model.
LARGE = {"llama-3b": "Llama-3.2-3B", "mit-bee": "Qwen2.5-1.5B"}


def train_on_script(config, made, scratch, callback, *, stock_rows=None):
    """Train ladder's policy, or TRL's trainer in micro-batches of `stock_rows`, and return the trainer."""
    rollouts = (made.prompts, made.completions, made.rewards)
    if stock_rows:
        trainer = scripted_stock_trainer(config, scratch, *rollouts, rows_per_pass=stock_rows)
        trainer.add_callback(callback)
        trainer.train()
    else:
        trainer = GRPOPolicy(config, scratch)
        trainer.add_callback(callback)
        fit_on_script(trainer, *rollouts)
    return trainer


class Stopwatch(TrainerCallback):
    """On a CPU it reads user time, as what fresh memory costs the kernel varies with the load."""

    def __init__(self):
        self.times = []

    def on_step_end(self, args, *_, **__):
        if args.use_cpu:
            self.times.append(os.times().user)
        else:
            torch.cuda.synchronize()
            self.times.append(time.perf_counter())

    on_train_begin = on_step_end

    def last_step_seconds(self, config):
        return self.times[-1] - self.times[-1 - config.train.updates_per_step]


def compare(preset, model, scratch, options):
    paper = load_config(preset, ["data.train=-", "data.test=-", *options.set])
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
        stopwatch = Stopwatch()
        train_on_script(config, made, scratch, stopwatch, stock_rows=stock_rows)
        return round(stopwatch.last_step_seconds(config), 2)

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
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    for line in main(parser.parse_args()):
        print(json.dumps(line), flush=True)
