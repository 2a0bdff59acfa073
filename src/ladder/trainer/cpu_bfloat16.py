"""Trains an adapter in bfloat16 on a processor that multiplies it natively, several times as fast."""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear
from torch.nn.functional import linear
from transformers import PreTrainedConfig

from ladder.sampling.packed_weights import add_output, suits_onednn


def gains_from_bfloat16(architecture: PreTrainedConfig) -> bool:
    """A processor without such instructions emulates them, which is slower than float32."""
    return suits_onednn(architecture) and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def fuse_adapter(model: torch.nn.Module) -> None:
    """Have each adapted layer add its adapter's output inside the product with its weight."""
    layers: list[Any] = [layer for layer in model.modules() if isinstance(layer, Linear)]
    for layer in layers:
        if type(layer.base_layer) is torch.nn.Linear:
            layer.forward = partial(_adapted_output, layer)


def _adapted_output(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    """The sum is rounded once. PEFT adds to a rounded output, which loses most of a young adapter's."""
    if layer.disable_adapters:
        plain: torch.Tensor = layer.base_layer(inputs)
        return plain
    [name] = layer.active_adapters
    rows = inputs.reshape(-1, layer.in_features)
    down, up = layer.lora_A[name].weight.to(rows.dtype), layer.lora_B[name].weight.to(rows.dtype)
    change = linear(linear(rows, down) * layer.scaling[name], up)
    return add_output(layer.base_layer, rows, change).view(*inputs.shape[:-1], -1)
