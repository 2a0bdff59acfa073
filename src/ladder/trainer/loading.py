"""Loads the weights that training works on. Under FSDP the first rank alone reads them."""

from copy import deepcopy
from pathlib import Path

import torch
from accelerate import init_empty_weights
from transformers import AutoModelForCausalLM, PreTrainedModel, TrainingArguments

from ladder.config import Config
from ladder.sampling.models import allow_any_input_shape, load_model
from ladder.storage.fetch import local_model
from ladder.trainer.launch import uses_gpu
from ladder.trainer.world import World


def load_policy(config: Config, weights: Path | None = None) -> PreTrainedModel:
    """Other `weights` of the config's model leave that model the reference."""
    train = config.train
    allow_any_input_shape()
    # Only frozen weights can be bfloat16: a small update to one is rounded away.
    frozen_in_half = uses_gpu(train) and train.bf16 and train.lora
    load = _empty_model if train.fsdp and not World.of(train).is_first else load_model
    model = load(str(weights or config.model), torch.bfloat16 if frozen_in_half else torch.float32)
    # vLLM and the reference are loaded from this.
    model.name_or_path = local_model(config.model)
    return model


def load_reference(model: str, arguments: TrainingArguments) -> PreTrainedModel:
    """It is never trained, so it is held in the precision that the policy computes in."""
    load = _empty_model if arguments.fsdp and arguments.process_index else load_model
    reference = load(model, torch.bfloat16 if arguments.bf16 else torch.float32)
    reference.requires_grad_(False)
    return reference


def _empty_model(name: str, dtype: torch.dtype) -> PreTrainedModel:
    """The weights come with sharding. Buffers that no file holds, such as RoPE's frequencies, do not."""
    model = load_model(name, dtype, device="meta")
    with init_empty_weights(include_buffers=False):
        twin = AutoModelForCausalLM.from_config(deepcopy(model.config), dtype=dtype)
    for place, buffer in twin.named_non_persistent_buffers(remove_duplicate=False):
        owner, _, attribute = place.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer)
    return model
