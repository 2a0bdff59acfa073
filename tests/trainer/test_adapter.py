import random

import peft
import pytest
import torch
from peft import LoraConfig, get_peft_model

from ladder.config.train import TrainConfig
from ladder.errors import LadderError
from ladder.sampling.models import load_model
from ladder.trainer.adapter import freeze, merged_adapter, prepare_for_training, reset_adapter, whiten
from ladder.trainer.packing import score_pack


def test_a_merged_adapter_gives_the_same_logits_and_leaves_every_weight_untouched(tiny_model):
    tokens = torch.tensor([[3, 1, 4, 1, 5]])
    base = load_model(str(tiny_model), torch.float32)
    plain = base(tokens).logits
    model = get_peft_model(base, LoraConfig(target_modules="all-linear", init_lora_weights=False))
    adapted = model(tokens).logits
    before = {name: weight.clone() for name, weight in model.state_dict().items()}

    with merged_adapter(model), torch.no_grad():
        assert not any("lora" in name for name, _ in model.named_modules())
        merged = model(tokens).logits

    assert not torch.allclose(adapted, plain, atol=1e-2)
    assert torch.allclose(merged, adapted, atol=1e-4)
    assert model.state_dict().keys() == before.keys()
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())


def test_a_reset_adapter_has_the_weights_of_a_new_one(tiny_model):
    def adapted(seed, **settings):
        base = load_model(str(tiny_model), torch.float32)
        torch.manual_seed(seed)
        return get_peft_model(base, LoraConfig(target_modules="all-linear", **settings))

    used = adapted(1, init_lora_weights=False)

    reset_adapter(used, seed=2)

    torch.testing.assert_close(used.state_dict(), adapted(2).state_dict(), atol=0, rtol=0)


def test_a_whitened_adapter_reads_unrelated_directions_of_one_size_and_changes_no_output(tiny_model):
    train = TrainConfig(lora={"rank": 24, "whiten": True}, frozen_layers=1)
    model, cpu = load_model(str(tiny_model), torch.float32), torch.device("cpu")
    model = peft.get_peft_model(model, prepare_for_training(model, train))
    draw = random.Random(0)
    sequences = [tuple(draw.choices(range(1, 40), k=12)) for _ in range(20)]
    before = torch.cat(score_pack(model, sequences, [4] * 20, cpu, 1.0))

    with torch.autocast("cpu", torch.bfloat16):  # as on a GPU
        whiten(model, sequences, cpu)

    read = []
    down = model.get_base_model().model.layers[1].mlp.up_proj.lora_A.default
    down.register_forward_hook(lambda _, __, output: read.append(output[0]))
    assert torch.cat(score_pack(model, sequences, [4] * 20, cpu, 1.0)).equal(before)
    moments = read[0].T @ read[0]
    assert torch.allclose(moments / moments[0, 0], torch.eye(24), atol=0.1)


def test_freezing_leaves_only_the_upper_layers_to_train(tiny_model):
    model = load_model(str(tiny_model), torch.float32)

    freeze(model, 1)

    assert {name[:14] for name, p in model.named_parameters() if p.requires_grad} == {"model.layers.1"}
    with pytest.raises(LadderError, match="leaves none of the model's 2"):
        freeze(model, 2)
