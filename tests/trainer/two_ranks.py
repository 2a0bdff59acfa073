"""One of the two ranks of test_ranks.py. It trains on scripted rollouts, and saves what it saw."""

import os
import random
import sys
from dataclasses import replace
from pathlib import Path

import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOTrainer

from ladder.config import load_config
from ladder.sampling.models import load_tokenizer
from ladder.trainer import trainer as packed
from ladder.trainer.arguments import grpo_arguments
from ladder.trainer.launch import close_process_group
from ladder.trainer.loading import load_policy
from ladder.trainer.packing import Pack
from tests.trainer.cpu_fsdp import allow_fsdp

RANK = int(os.environ["RANK"])
# The second rank has the longer prompts, the shorter attempts, and a group with no advantages.
REWARDS = [[1.0, 0, 0, 1, 0, 1, 0, 0], [0.0, 0, 0, 0, 1, 0, 1, 1]][RANK]


def rollouts(*_):
    draw = random.Random(RANK)
    prompts = [[5, 6, *draw.choices(range(1, 200), k=group + 3 * RANK)] for group in (1, 2)]
    lengths = [draw.randint(1, 4) if RANK else draw.randint(15, 30) for _ in REWARDS]
    return {
        "prompt_ids": [prompt for prompt in prompts for _ in range(4)],
        "completion_ids": [[*draw.choices(range(1, 200), k=length), 0] for length in lengths],
        "logprobs": None,
    }


def train(kind, model, out):
    settings = {"steps": 2, "problems_per_step": 4, "group_size": 4, "updates_per_step": 2, "kl": 0.5}
    settings |= {"gpus": 0, "cpu_processes": 2, "learning_rate": 0.3, "max_grad_norm": 0}
    config = load_config({"model": model, "data": {"train": "-", "test": "-"}, "train": settings})
    sharded = {"fsdp": kind == "sharded", "activation_checkpointing": kind == "sharded"}
    config = config.model_copy(update={"train": config.train.model_copy(update=sharded)})
    seen = {"gradients": [], "kl": [], "tokens": 0, "weights read": []}

    class Recorder(TrainerCallback):
        def on_pre_optimizer_step(self, *_, model, **__):
            whole = [p.grad.full_tensor() if config.train.fsdp else p.grad for p in model.parameters()]
            seen["gradients"].append(torch.cat([gradient.flatten() for gradient in whole]))

        def on_log(self, *_, logs, **__):
            seen["kl"] += [logs["kl"]] if "kl" in logs else []

    def noting(load):
        def load_and_note(*arguments):
            loaded = load(*arguments)
            seen["weights read"].append(sum(p.numel() for p in loaded.parameters() if not p.is_meta))
            return loaded

        return load_and_note

    def score_and_count(model, sequences, *others, score=packed.score_pack):
        seen["tokens"] += len(Pack(sequences).tree)
        return score(model, sequences, *others)

    packed.load_reference, packed.score_pack = noting(packed.load_reference), score_and_count
    policy = noting(load_policy)(config)
    arguments = grpo_arguments(config, gpu=False, scratch=out, max_length=64)
    if kind == "twice in bfloat16":
        arguments = replace(arguments, bf16=True, learning_rate=0.01, generation_batch_size=None)
    arguments.optim = "sgd"
    trainer = (GRPOTrainer if kind == "stock" else packed.PackedTrainer)(
        model=policy,
        processing_class=load_tokenizer(model),
        args=arguments,
        train_dataset=Dataset.from_dict({"prompt": [""] * 4}),
        rollout_func=rollouts,
        reward_funcs=lambda **_: REWARDS,
        callbacks=[Recorder()],
        **({} if kind == "stock" else {"tokens_per_pass": 64}),
    )
    trainer.idle_rows = range(4 * RANK)
    trainer.train()
    if kind == "twice in bfloat16":
        trainer.start_over()
        trainer.train()
    torch.save(seen, out / f"{RANK}.pt")


if __name__ == "__main__":
    allow_fsdp()
    # Attempts this short would get a mask. Take the attention that long ones get.
    Pack.takes_mask = False
    train(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    close_process_group()
