"""Translates the config into TRL's settings."""

from pathlib import Path
from typing import Any

from trl.trainer.grpo_config import GRPOConfig

from ladder.config import Config


def trl_arguments(config: Config, *, gpu: bool, scratch: Path) -> GRPOConfig:
    """TRL's step is an update, of which ours may have several."""
    train = config.train
    distribution: dict[str, Any] = {"ddp_find_unused_parameters": False}
    if train.fsdp:
        fsdp = {
            "version": 2,
            # The first rank sends the others their shards.
            "cpu_ram_efficient_loading": True,
            "state_dict_type": "FULL_STATE_DICT",
            "activation_checkpointing": train.activation_checkpointing,
        }
        distribution = {"fsdp": True, "fsdp_config": fsdp}
    elif train.processes > 1:
        distribution["ddp_backend"] = "nccl" if gpu else "gloo"
    arguments = GRPOConfig(
        output_dir=str(scratch),
        seed=config.seed,
        max_steps=train.steps * train.updates_per_step,
        temperature=train.temperature,
        use_vllm=False,
        beta=0.0,
        disable_dropout=True,
        # Each mini-batch comes with its learning rate.
        learning_rate=train.learning_rate,
        lr_scheduler_type="constant",
        adam_beta1=train.adam_betas[0],
        adam_beta2=train.adam_betas[1],
        weight_decay=train.weight_decay,
        max_grad_norm=train.max_grad_norm,
        use_cpu=not gpu,
        bf16=gpu and train.bf16,
        # FSDP's own checkpointing saves an all-gather in the backward pass.
        activation_checkpointing=train.activation_checkpointing and not train.fsdp,
        # The loop knows where it is, when to save, and whom to tell.
        ignore_data_skip=True,
        save_strategy="no",
        logging_steps=train.updates_per_step,
        logging_nan_inf_filter=False,
        report_to="none",
        disable_tqdm=True,
        **distribution,
    )
    # One process that sees several GPUs would otherwise spread over them all, with a batch for each.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments
