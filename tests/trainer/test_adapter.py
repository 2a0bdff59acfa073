import torch
from peft import LoraConfig, get_peft_model

from ladder.sampling.models import load_model
from ladder.trainer.adapter import merged_adapter, reset_adapter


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
