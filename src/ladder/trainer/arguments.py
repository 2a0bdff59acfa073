"""Translates the config into TRL's settings."""

from pathlib import Path
from typing import Any

from peft import LoraConfig
from trl.trainer.grpo_config import GRPOConfig

from ladder.config import Config
from ladder.config.train import TrainConfig
from ladder.errors import LadderError
from ladder.sampling.vllm_training import engine_arguments

SCHEDULES = {"constant": "constant_with_warmup", "linear": "linear", "cosine": "cosine"}


def grpo_arguments(config: Config, *, gpu: bool, scratch: Path, max_length: int) -> GRPOConfig:
    """TRL counts optimizer steps, of which one of our steps has `updates_per_step`."""
    train = config.train
    attempts = train.problems_per_step * train.group_size
    arguments = GRPOConfig(
        output_dir=str(scratch),
        seed=config.seed,
        max_steps=train.steps * train.updates_per_step,
        num_generations=train.group_size,
        steps_per_generation=train.updates_per_step,
        per_device_train_batch_size=attempts // train.processes // train.updates_per_step,
        temperature=train.temperature,
        max_completion_length=config.prompt.max_new_tokens,
        loss_type=train.loss,
        epsilon=train.clip,
        epsilon_high=train.clip_high,
        beta=train.kl,
        scale_rewards="group" if train.scale_advantages else "none",
        # On by default in TRL, and no part of GRPO as the paper uses it.
        use_bias_correction_kl=False,
        vllm_importance_sampling_correction=False,
        router_aux_loss_coef=0.0,
        disable_dropout=True,
        learning_rate=train.learning_rate,
        adam_beta1=train.adam_betas[0],
        adam_beta2=train.adam_betas[1],
        weight_decay=train.weight_decay,
        max_grad_norm=train.max_grad_norm,
        lr_scheduler_type=SCHEDULES[train.schedule],
        warmup_steps=train.warmup_steps * train.updates_per_step,
        use_cpu=not gpu,
        bf16=gpu and train.bf16,
        # FSDP's own checkpointing saves an all-gather in the backward pass.
        activation_checkpointing=train.activation_checkpointing and not train.fsdp,
        pad_to_multiple_of=None,
        # The curriculum picks the problems, so the data set is a placeholder with no position to restore.
        ignore_data_skip=True,
        dataloader_pin_memory=False,
        # The step callback asks for checkpoints and reports the steps.
        save_strategy="no",
        logging_steps=train.updates_per_step,
        logging_nan_inf_filter=False,
        report_to="none",
        disable_tqdm=True,
        **_distribution(train, gpu),
        **engine_arguments(train.rollouts, max_length),
    )
    # One process that sees several GPUs would otherwise spread over them all, with a batch for each.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


def lora_arguments(train: TrainConfig) -> LoraConfig | None:
    if train.lora is None:
        return None
    frozen = "|".join(map(str, range(train.frozen_layers or 0)))
    return LoraConfig(
        r=train.lora.rank,
        lora_alpha=train.lora.alpha,
        target_modules=list(train.lora.target_modules) if train.lora.target_modules else "all-linear",
        # The first number in a module's name is that of its layer.
        exclude_modules=rf"\D*\.({frozen})\..*" if frozen else None,
        task_type="CAUSAL_LM",
    )


def check_targets(model: Any, train: TrainConfig) -> None:
    """PEFT passes over a misspelt name in silence, as long as another one matches."""
    layers = [name for name, module in model.named_modules() if hasattr(module, "weight")]
    for target in (train.lora and train.lora.target_modules) or ():
        if not any(f".{name}".endswith(f".{target}") for name in layers):
            kinds = ", ".join(dict.fromkeys(name.rpartition(".")[2] for name in layers if "norm" not in name))
            raise LadderError(
                f"train.lora.target_modules has {target!r}, which the model lacks. It has: {kinds}."
            )


def _distribution(train: TrainConfig, gpu: bool) -> dict[str, Any]:
    if train.fsdp:
        return {
            "fsdp": True,
            "fsdp_config": {
                "version": 2,
                # The first rank sends the others their shards.
                "cpu_ram_efficient_loading": True,
                "state_dict_type": "FULL_STATE_DICT",
                "activation_checkpointing": train.activation_checkpointing,
            },
        }
    backend = ("nccl" if gpu else "gloo") if train.processes > 1 else None
    return {"ddp_backend": backend, "ddp_find_unused_parameters": False}
