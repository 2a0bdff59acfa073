"""One of the two ranks of test_ranks.py. It trains on scripted rollouts, and saves what it saw."""

import os
import random
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import TrainerCallback

from benchmarks.stock import fit_on_script, flat_gradient, scripted_stock_trainer
from ladder.config import load_config
from ladder.trainer import grpo
from ladder.trainer.launch import close_process_group
from ladder.trainer.packing import Pack
from tests.trainer.cpu_fsdp import allow_fsdp

# The second rank has the longer prompts, the shorter rollouts, and a group with no advantages.
REWARDS = [[1.0, 0, 0, 1, 0, 1, 0, 0], [0.0, 0, 0, 0, 1, 0, 1, 1]]


def in_turn(updates):
    """Return a patch under which TRL's updates take the rows in turn, as ladder's do, and not at random."""

    def reorder(batch):
        count = len(batch["advantages"])
        order = [row for update in range(updates) for row in range(update, count, updates)]
        return {name: value[order] if value.ndim else value for name, value in batch.items()}

    return "trl.trainer.grpo_trainer.shuffle_sequence_dict", reorder


def script(rank):
    draw = random.Random(rank)
    prompts = [[5, 6, *draw.choices(range(1, 200), k=group + 3 * rank)] for group in (1, 2)]
    lengths = [draw.randint(1, 4) if rank else draw.randint(15, 30) for _ in REWARDS[rank]]
    completions = [[*draw.choices(range(1, 200), k=length), 0] for length in lengths]
    return [prompt for prompt in prompts for _ in range(4)], completions, REWARDS[rank]


def train(kind, model, out, patch):
    rank = int(os.environ["RANK"])
    settings = {"steps": 2, "problems_per_step": 4, "group_size": 4, "updates_per_step": 2, "kl": 0.5}
    settings |= {"gpus": 0, "cpu_processes": 2, "max_grad_norm": 0, "tokens_per_pass": 64}
    settings["learning_rate"] = 0.01 if kind == "twice in bfloat16" else 0.3
    config = load_config({"model": model, "train": settings})
    sharded = {"fsdp": kind == "sharded", "activation_checkpointing": kind == "sharded"}
    config = config.model_copy(update={"train": config.train.model_copy(update=sharded)})
    seen = {"gradients": [], "tokens": 0, "weights read": []}

    class Recorder(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            seen["gradients"].append(flat_gradient(model))

    def noting(load):
        def load_and_note(*arguments):
            loaded = load(*arguments)
            seen["weights read"].append(sum(p.numel() for p in loaded.parameters() if not p.is_meta))
            return loaded

        return load_and_note

    def score_and_count(model, sequences, *others, score=grpo.score_pack):
        seen["tokens"] += len(Pack(sequences).tree)
        return score(model, sequences, *others)

    def in_bfloat16(*arguments, plain=grpo.trl_arguments, **options):
        return replace(plain(*arguments, **options), bf16=True, generation_batch_size=None)

    patch.setattr(grpo, "load_policy", noting(grpo.load_policy))
    patch.setattr(grpo, "load_reference", noting(grpo.load_reference))
    patch.setattr(grpo, "score_pack", score_and_count)
    patch.setattr(*in_turn(2))
    if kind == "twice in bfloat16":
        patch.setattr(grpo, "trl_arguments", in_bfloat16)
    trainer = (
        scripted_stock_trainer(config, out, *script(rank))
        if kind == "stock"
        else grpo.GRPOPolicy(config, out)
    )
    trainer.args.optim = "sgd"
    trainer.add_callback(Recorder())
    both = [first + second for first, second in zip(script(0), script(1), strict=True)]
    if kind == "stock":
        trainer.train()
    else:
        fit_on_script(trainer, *both)
    if kind == "twice in bfloat16":
        trainer.start_over(config)
        fit_on_script(trainer, *both)
    seen["kl"] = [logs["kl"] for logs in trainer.state.log_history if "kl" in logs]
    torch.save(seen, out / f"{rank}.pt")


if __name__ == "__main__":
    allow_fsdp()
    with pytest.MonkeyPatch.context() as patch:
        # Rollouts this short would get a mask. Take the attention that long ones get.
        patch.setattr(Pack, "takes_mask", False)
        train(sys.argv[1], sys.argv[2], Path(sys.argv[3]), patch)
    close_process_group()
