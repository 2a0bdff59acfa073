"""Loads the weights that training works on. Under FSDP the first rank alone reads them."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from transformers import ROPE_INIT_FUNCTIONS, AutoConfig, PreTrainedConfig, PreTrainedModel, TrainingArguments

from ladder.config import Config
from ladder.sampling.adapters import adapter_base
from ladder.sampling.architecture import build_model, rope_switch
from ladder.sampling.models import adapts_text_model, allow_any_input_shape, load_model
from ladder.storage.fetch import local_model
from ladder.trainer.cpu_bfloat16 import gains_from_bfloat16
from ladder.trainer.launch import uses_gpu
from ladder.trainer.world import World

# The settings under which a model computes something else in training than in sampling. RWKV rescales its
# weights for sampling, to suit float16.
TRAINING_NOISE = re.compile(r"dropout|pdrop|layerdrop|drop_path|jitter|rescale_every")


def load_policy(config: Config, weights: Path | None = None) -> PreTrainedModel:
    """Other `weights` of the config's model leave that model the reference.

    If they are an adapter, this is the model to put it on.
    """
    train = config.train
    allow_any_input_shape()
    # Only frozen weights can be bfloat16: a small update to one is rounded away.
    can_be_half = uses_gpu(train) or (not train.fsdp and _suits_cpu_bfloat16(config.model))
    dtype = torch.bfloat16 if can_be_half and train.bf16 and train.lora else torch.float32
    if weights and train.lora:
        model = load_model(config.model, dtype, text_only=adapts_text_model(weights))
    else:
        load = _empty_model if train.fsdp and not World.of(train).is_first else load_model
        source = str(weights or config.model)
        # Autocast would round an adapter that is merged in float32 away again.
        merges_in_half = (
            uses_gpu(train) and train.bf16 and not train.lora and adapter_base(local_model(source))
        )
        model = load(source, torch.bfloat16).float() if merges_in_half else load(source, dtype)
    disable_dropout(model)
    # vLLM and the reference are loaded from this.
    model.name_or_path = local_model(config.model)
    return model


def load_reference(model: str, arguments: TrainingArguments) -> PreTrainedModel:
    """It is never trained, so it is held in the precision that the policy computes in."""
    load = _empty_model if arguments.fsdp and arguments.process_index else load_model
    reference = load(model, torch.bfloat16 if arguments.bf16 else torch.float32)
    reference.requires_grad_(False)
    disable_dropout(reference)
    return reference


def disable_dropout(model: torch.nn.Module) -> None:
    """Make the model compute the same in training mode as in evaluation mode.

    TRL turns off only dropout that is a layer. Most models keep a number, in a module or in the config.
    """
    holders: list[object] = list(model.modules())
    while holders:
        holder = holders.pop()
        if isinstance(holder, torch.nn.Dropout):
            holder.p = 0.0
        for name, value in vars(holder).items():
            if isinstance(value, PreTrainedConfig):
                holders.append(value)
            elif type(value) in (int, float) and value and TRAINING_NOISE.search(name):
                setattr(holder, name, type(value)(0))


def follow_vllm_rope(model: PreTrainedModel, context: int) -> None:
    """Give a LongRoPE model the frequencies that a vLLM with that context uses.

    transformers chooses by each sequence's length. vLLM takes the long ones for all, if any could need them.
    """
    switch = rope_switch(model.config)
    if not switch or context <= switch:
        return
    modules: list[Any] = list(model.modules())
    for module in modules:
        if getattr(module, "rope_type", None) == "longrope":
            long_frequencies, _ = ROPE_INIT_FUNCTIONS["longrope"](module.config, seq_len=switch + 1)
            module.original_inv_freq.copy_(long_frequencies)


def _suits_cpu_bfloat16(model: str) -> bool:
    """Only if no weight is rounded. A CPU scores the model in float32, with all of its earlier training."""
    local = local_model(model)
    if adapter_base(local):
        return False
    architecture = AutoConfig.from_pretrained(local)
    return architecture.dtype == torch.bfloat16 and gains_from_bfloat16(architecture)


def _empty_model(name: str, dtype: torch.dtype) -> PreTrainedModel:
    """The weights come with sharding. Buffers that no file holds, such as RoPE's frequencies, do not."""
    model = load_model(name, dtype, device="meta")
    with init_empty_weights(include_buffers=False):
        twin = build_model(deepcopy(model.config), dtype=dtype)
    for place, buffer in twin.named_non_persistent_buffers(remove_duplicate=False):
        owner, _, attribute = place.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer)
    return model
