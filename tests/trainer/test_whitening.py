import random

import peft
import torch

from ladder.config.train import TrainConfig
from ladder.sampling.models import load_model
from ladder.trainer.adapter import whiten
from ladder.trainer.arguments import lora_arguments
from ladder.trainer.packing import score_pack

CPU = torch.device("cpu")


def test_a_whitened_adapter_reads_unrelated_directions_of_one_size_and_changes_no_output(tiny_model):
    train = TrainConfig(lora={"rank": 24, "whiten": True}, frozen_layers=1)
    model = peft.get_peft_model(load_model(str(tiny_model), torch.float32), lora_arguments(train))
    draw = random.Random(0)
    sequences = [tuple(draw.choices(range(1, 40), k=12)) for _ in range(20)]
    before = torch.cat(score_pack(model, sequences, [4] * 20, CPU, 1.0))

    with torch.autocast("cpu", torch.bfloat16):  # as on a GPU
        whiten(model, sequences, CPU)

    read = []
    down = model.get_base_model().model.layers[1].mlp.up_proj.lora_A.default
    down.register_forward_hook(lambda _, __, output: read.append(output[0]))
    assert torch.cat(score_pack(model, sequences, [4] * 20, CPU, 1.0)).equal(before)
    moments = read[0].T @ read[0]
    assert torch.allclose(moments / moments[0, 0], torch.eye(24), atol=0.1)
