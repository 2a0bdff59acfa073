"""Keeps a second copy of a small model's weights, in the layout that oneDNN multiplies fastest on a CPU.

Sampling multiplies a few rows at a time, and a plain product lays the whole weight out anew for each. In
float32 it also goes through MKL, which leaves half of an AMD processor idle. The operators are those that
`torch.compile` calls for frozen weights, without its minutes of compiling.
"""

from functools import partial
from typing import Any

import torch
from torch.nn.functional import linear
from transformers import PreTrainedConfig, PreTrainedModel

from ladder.sampling.architecture import MOST_PACKED_PARAMETERS

# A narrower model's products take less time than a call to oneDNN does.
LEAST_WIDTH = 256
USUAL_ROWS = 48


def suits_onednn(architecture: PreTrainedConfig) -> bool:
    width: int = getattr(architecture.get_text_config(), "hidden_size", 0)
    return width >= LEAST_WIDTH and torch.backends.cpu.get_cpu_capability() == "AVX512"


def pack_weights(model: PreTrainedModel) -> None:
    """Have the frozen linear layers use such a copy wherever no gradient is taken."""
    if not suits_onednn(model.config) or model.num_parameters() > MOST_PACKED_PARAMETERS:
        return
    layers: list[Any] = [layer for layer in model.modules() if type(layer) is torch.nn.Linear]
    for layer in layers:
        if not layer.weight.requires_grad:
            layer.packed_version = None
            layer.forward = partial(_output, layer)


def add_output(layer: Any, rows: torch.Tensor, addend: torch.Tensor) -> torch.Tensor:
    """Return a linear layer's output plus `addend`, rounded once. It may overwrite `addend`."""
    if torch.is_grad_enabled() or not hasattr(layer, "packed_version"):
        return (addend if layer.bias is None else addend + layer.bias).addmm_(rows, layer.weight.T)
    total: torch.Tensor = torch.ops.mkldnn._linear_pointwise.binary(
        rows, addend, _packed(layer), layer.bias, "add"
    )
    return total


def _output(layer: Any, inputs: torch.Tensor) -> torch.Tensor:
    if torch.is_grad_enabled():
        return linear(inputs, layer.weight, layer.bias)
    output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs, _packed(layer), layer.bias, "none", [], ""
    )
    return output


def _packed(layer: Any) -> Any:
    """Even a frozen weight can change: RWKV scales its own in place."""
    if layer.packed_version != layer.weight._version:
        layer.packed_weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, USUAL_ROWS)
        layer.packed_version = layer.weight._version
    return layer.packed_weight
