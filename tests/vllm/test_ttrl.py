import torch
from peft import LoraConfig, get_peft_model

from ladder.config import load_config
from ladder.sampling.models import load_model
from tests.trainer.ttrl.searching import FIVE, search
from tests.trainer.ttrl.watch import digest

BRIEF = [
    "ttrl={variants: 2, depth: 1, steps: 1, samples: 0}",
    "variants.rule_share=0.5",
    "variants.writer.max_new_tokens=2",
    "prompt.max_new_tokens=3",
    "train.group_size=4",
    "train.gpus=1",
]


def test_sharded_ranks_keep_their_engines_for_five_problems_and_roll_back_exactly(
    digits_config, vllm_config, tmp_path, events
):
    sharded = ["train.gpus=2", "train.fsdp=true", "train.lora=null", "train.activation_checkpointing=true"]
    # The decay changes the weights even where a step's few rewards are equal.
    config = load_config(vllm_config, [*BRIEF, *sharded, "train.kl=0.1", "train.weight_decay=20"])
    first = digest(load_model(config.model, torch.float32))
    events.clear()
    alone = search(config, tmp_path / "one", FIVE[-1:])
    assert alone["44"]["error"] is None
    counts, attempts = (len(events("load")), len(events("engine"))), best_of_n(tmp_path / "one")
    events.clear()

    results = search(config, tmp_path / "five", FIVE)

    assert (len(events("load")), len(events("engine"))) == counts == (2, 2)
    assert events("starts from") == [first] * 10
    assert first not in events("ends with")
    # What the steps leave of the budget is sampled from the trained weights, and all else from the first.
    for rank in range(2):
        sampled = zip(events("samples with", rank), events("engine samples with", rank), strict=True)
        for weights, engine in sampled:
            assert (engine in events("engine")) == (weights == first)
        assert events("samples with", rank)[-1] == first
    assert (results["44"], best_of_n(tmp_path / "five")) == (alone["44"], attempts)


def test_a_trained_adapter_is_merged_as_bfloat16_for_an_engine_that_sleeps(
    digits_config, vllm_config, tmp_path, events
):
    base = load_model(load_config(vllm_config, BRIEF).model, torch.float32)
    adapted = get_peft_model(base, LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(adapter := tmp_path / "adapter")
    config = load_config(vllm_config, [*BRIEF, f"model={adapter}", "train.rollouts.sleep=true"])

    results = search(config, tmp_path, FIVE[:2])

    assert [bool(result["best_of_n"]) for result in results.values()] == [True] * 2
    assert events("starts from") == [digest(load_model(str(adapter), torch.bfloat16))] * 2
    assert len(events("engine")) == 1
    assert not list(tmp_path.glob("ttrl/base/.merged-*"))


def best_of_n(out):
    [path] = out.glob("ttrl/base/44-*/best_of_n.jsonl")
    return path.read_text()
