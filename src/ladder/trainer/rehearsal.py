"""Sets a model up for training without its weights, to find the settings that do not fit it."""

from typing import Any

import torch
from peft import get_peft_model
from transformers import AutoModelForCausalLM, PreTrainedConfig

from ladder.config.train import TrainConfig
from ladder.errors import LadderError, first_line
from ladder.trainer.arguments import check_targets, lora_arguments
from ladder.trainer.freezing import freeze


def rehearse(architecture: PreTrainedConfig, train: TrainConfig) -> Any:
    """Return the model as training would freeze and adapt it. It takes no memory."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(architecture, trust_remote_code=False)
        check_targets(model, train)
        if train.frozen_layers is not None:
            freeze(model, train.frozen_layers)
        adapter = lora_arguments(train)
        try:
            return get_peft_model(model, adapter) if adapter else model
        except ValueError as error:
            raise LadderError(f"train.lora does not fit the model: {first_line(error)}") from None
