import shutil
from itertools import chain, groupby

import pytest
import torch
from peft import LoraConfig, get_peft_model

from ladder.config import load_config
from ladder.sampling.models import load_model
from tests.trainer.ttrl.searching import FIVE, search, stored
from tests.trainer.ttrl.watch import FAULT, digest

pytestmark = pytest.mark.slow

BRIEF = ["prompt.max_new_tokens=16", "ttrl.steps=2", "train.rewards.format=1"]
WRITING = ["variants.rule_share=0.5", "variants.writer.max_new_tokens=2", "variants.growth=adaptive"]
TWO_RANKS = ["train.cpu_processes=2"]
FULL = ["train.lora=null", "train.kl=0.1"]


@pytest.mark.parametrize(
    ("overrides", "loads"),
    [
        (["train.lora.whiten=true", "train.hindsight={}", "train.activation_checkpointing=true"], 1),
        ([*FULL, "train.frozen_layers=1", "train.updates_per_step=2"], 2),
        ([*FULL, *TWO_RANKS], 4),
    ],
    ids=["adapter", "full weights", "two ranks"],
)
def test_five_problems_load_as_much_as_one_and_each_starts_from_the_same_bits(
    digits_config, tmp_path, events, overrides, loads
):
    config = load_config(digits_config, [*BRIEF, *WRITING, *overrides])
    ranks, first = config.train.processes, digest(load_model(config.model, torch.float32))
    events.clear()
    alone = search(config, tmp_path / "one", FIVE[-1:])
    assert len(events("load")) == loads
    [end] = events("ends with", 0)
    events.clear()

    results = search(config, tmp_path / "five", FIVE)

    assert len(events("load")) == loads
    assert events("starts from") == [first] * 5 * ranks
    ends = events("ends with", 0)
    # What the steps leave of the budget is sampled from the trained weights, and all else from the first.
    in_turn = [first, *chain.from_iterable((trained, first) for trained in ends)]
    for rank in range(ranks):
        assert [weights for weights, _ in groupby(events("samples with", rank))] == in_turn
    assert len({first, *ends}) == 6
    assert (ends[-1], events("ends with", ranks - 1)) == (end, ends)
    assert results["44"] == alone["44"]
    assert results["44"]["ttrl"]["writing_tokens"] > 0 < results["44"]["best_of_n"]["attempts"]
    for kind in ("tried", "sampled"):
        shares = [{seed for call in events(kind, rank) for seed in call} for rank in range(ranks)]
        assert all(shares)
        assert sum(map(len, shares)) == len(set().union(*shares))
    assert sum(map(len, events("tried"))) == 5 * (1 + config.ttrl.samples)


def test_a_trained_adapter_is_merged_for_the_reference_and_its_files_stay(digits_config, tmp_path, events):
    base = load_config(digits_config).model
    adapted = get_peft_model(load_model(base, torch.float32), LoraConfig(init_lora_weights=False))
    adapted.save_pretrained(adapter := tmp_path / "adapter")
    files = {path: path.read_bytes() for path in adapter.iterdir()}

    search(load_config(digits_config, [*BRIEF, *FULL, f"model={adapter}"]), tmp_path, ["40"])

    assert events("starts from") == [digest(adapted.merge_and_unload())]
    assert stored(tmp_path, "training.json")["40"]["steps"][0]["metrics"]["kl"] == pytest.approx(0, abs=1e-9)
    assert {path: path.read_bytes() for path in adapter.iterdir()} == files


def test_a_writer_of_its_own_is_loaded_once(digits_config, tiny_model, tmp_path, events):
    writer = shutil.copytree(tiny_model, tmp_path / "writer")
    overrides = [*BRIEF, *WRITING, "ttrl.steps=1", f"variants.writer.model={writer}"]

    results = search(load_config(digits_config, overrides), tmp_path, FIVE[:2])

    assert [result["ttrl"]["writing_tokens"] > 0 for result in results.values()] == [True] * 2
    assert len(events("load")) == 2


@pytest.mark.parametrize(
    ("overrides", "fault", "cause"),
    [
        ([], "memory", "Out of memory while training."),
        (TWO_RANKS, "a broken kernel", "RuntimeError: a broken kernel"),
        (TWO_RANKS, "kill", "process 1 ended with exit code -9, as when the machine runs out of memory."),
    ],
    ids=["out of memory", "an exception in a rank", "a dead rank"],
)
def test_a_failure_costs_one_problem(
    digits_config, tmp_path, events, monkeypatch, capfd, overrides, fault, cause
):
    config = load_config(digits_config, [*BRIEF, "ttrl.steps=1", *overrides])
    monkeypatch.setenv(FAULT, f"40 {fault}")

    results = search(config, tmp_path, ["40", "41"])

    assert cause in results["40"]["error"]
    assert (results["41"]["error"], results["41"]["ttrl"]["steps"]) == (None, 1)
    # The problem that failed was tried twice.
    first = digest(load_model(config.model, torch.float32))
    assert events("starts from", 0) == [first] * 3
    assert (
        set(events("samples with")) - {events("ends with", 0)[1]} == {first} == {events("samples with")[-1]}
    )
    traces = [path.read_text() for path in tmp_path.glob("ttrl/base/*/traceback.txt")]
    assert ["in _fail" in trace for trace in traces] == [True] * (fault == "a broken kernel")
    assert "Traceback" not in capfd.readouterr().err
