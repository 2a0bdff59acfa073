"""Leaves the bottom of a model untrained, so that the backward pass ends above it."""

import torch
from transformers import PreTrainedModel

from ladder.errors import LadderError


def freeze(model: PreTrainedModel, count: int) -> None:
    """Freeze all but the layers above the lowest `count`."""
    total = model.config.get_text_config().num_hidden_layers
    if count >= total:
        raise LadderError(
            f"train.frozen_layers is {count}, which leaves none of the model's {total} to train."
        )
    stacks = (
        m for m in model.get_decoder().modules() if isinstance(m, torch.nn.ModuleList) and len(m) == total
    )
    if (layers := next(stacks, None)) is None:
        raise LadderError(f"Cannot find the layers of {type(model).__name__}. Set train.frozen_layers=null.")
    model.requires_grad_(False)
    layers[count:].requires_grad_(True)
