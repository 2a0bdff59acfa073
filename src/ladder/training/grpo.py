"""Puts the parts of training together, in one process of however many there are."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from datasets import Dataset
from transformers import PrinterCallback

from ladder.config import Config
from ladder.errors import LadderError
from ladder.models import allow_any_input_shape, load_model, load_tokenizer
from ladder.problems import Variant
from ladder.sampling.codec import Codec
from ladder.signals import deferred_signals
from ladder.solver import Solver
from ladder.steps import Step
from ladder.training.arguments import grpo_arguments, lora_arguments
from ladder.training.checkpoints import Checkpoints, read_history
from ladder.training.curriculum import Curriculum
from ladder.training.history import History
from ladder.training.launch import uses_gpu
from ladder.training.rollouts import Rollouts, reward
from ladder.training.supervisor import Supervisor
from ladder.training.trainer import PackedTrainer

OUT_OF_MEMORY = (
    "Out of memory while training. Lower train.tokens_per_pass, prompt.max_new_tokens, sampler.batch_size or "
    "train.rollouts.gpu_memory; or turn on train.activation_checkpointing, train.lora or train.fsdp."
)


def train_policy(
    config: Config,
    variants: Sequence[Variant],
    *,
    checkpoints: Checkpoints,
    resume: Path | None,
    report: Callable[[Sequence[Step]], None],
) -> None:
    """Train from the start or from the checkpoint `resume`, and end with a checkpoint.

    `report` gets all the steps so far, after each step. A signal ends training after the current step.
    """
    history = read_history(resume) if resume else History()
    try:
        with Solver(config) as solver:
            trainer, rollouts = build_trainer(config, variants, solver, checkpoints.scratch, history)
            with deferred_signals() as signalled:
                trainer.add_callback(
                    Supervisor(
                        config.train,
                        rollouts=rollouts,
                        checkpoints=checkpoints,
                        steps=history.steps,
                        report=report,
                        signalled=signalled,
                    )
                )
                trainer.train(resume_from_checkpoint=str(resume) if resume else None)
    except (torch.OutOfMemoryError, MemoryError):
        raise LadderError(OUT_OF_MEMORY) from None


def build_trainer(
    config: Config, variants: Sequence[Variant], solver: Solver, scratch: Path, history: History
) -> tuple[PackedTrainer, Rollouts]:
    train = config.train
    gpu = uses_gpu(train)
    allow_any_input_shape()
    # Only frozen weights can be bfloat16: a small update to one is rounded away.
    model = load_model(config.model, torch.bfloat16 if gpu and train.bf16 and train.lora else torch.float32)
    # PEFT stores this as the adapter's base, which may itself be an adapter.
    model.name_or_path = config.model
    tokenizer = load_tokenizer(config.model)
    codec = Codec(model, tokenizer)
    longest = max(len(codec.jobs(solver.request(variant.problem))[0].prompt) for variant in variants)
    curriculum = Curriculum(
        variants,
        problems_per_step=train.problems_per_step,
        seed=config.seed,
        live=train.curriculum == "live",
        tallies=history.tallies,
    )
    rollouts = Rollouts(config, curriculum, solver, codec)
    trainer = PackedTrainer(
        model=model,
        processing_class=tokenizer,
        args=grpo_arguments(
            config,
            gpu=gpu,
            scratch=scratch,
            stop_tokens=codec.stop_tokens(config.prompt.style),
            max_length=longest + config.prompt.max_new_tokens,
        ),
        train_dataset=Dataset.from_dict({"prompt": [""] * train.problems_per_step}),
        rollout_func=rollouts,
        reward_funcs=reward,
        peft_config=lora_arguments(train),
        tokens_per_pass=train.tokens_per_pass,
    )
    trainer.remove_callback(PrinterCallback)
    return trainer, rollouts
