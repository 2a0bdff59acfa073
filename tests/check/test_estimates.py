from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from ladder.check.disk import checkpoint_bytes, model_bytes
from ladder.check.memory import GIB
from ladder.config import load_config
from ladder.data import Variant
from ladder.storage.files import write_records
from ladder.trainer.checkpoints import Checkpoints
from ladder.trainer.job import Job, work


def peak(found, resource):
    return max((need for need in found.needs if need.resource == resource), key=lambda need: need.size)


def part(need, name):
    return sum(part.size for part in need.parts if part.name == name)


def rollouts(found):
    return {work.name: work.rollouts for work in found.work}


@pytest.mark.parametrize(
    "settings",
    [
        ["train.lora=null"],
        ["train.lora=null", "train.frozen_layers=1"],
        ["train.lora={rank: 16, whiten: true}", "train.frozen_layers=1"],
        ["train.lora={rank: 16, target_modules: [q_proj]}"],
    ],
    ids=" ".join,
)
def test_a_real_checkpoint_holds_what_was_estimated(tiny_config, forecast, tmp_path, settings):
    settings = [*settings, "train.steps=1", "train.kl=0", "prompt.max_new_tokens=2"]
    config, store = load_config(tiny_config, settings), Checkpoints(tmp_path / "checkpoints", keep=2)
    files = {name: tmp_path / name for name in ("variants", "held_out", "checkpoints")}
    write_records(files["variants"], [Variant(id="a", problem="integrate(x, x)", root="a", status="kept")])
    write_records(files["held_out"], [])
    work(Job(config=config, **files))
    [weights] = store.newest().glob("*.safetensors")
    states = torch.load(store.newest() / "optimizer.pt")["state"].values()
    moments = sum(state["exp_avg"].nbytes + state["exp_avg_sq"].nbytes for state in states)

    scope = forecast(*settings).scope

    saved = sum(weight.nbytes for weight in load_file(weights).values())
    assert model_bytes(scope.policy.shape, scope.trained) == saved
    assert checkpoint_bytes(scope.policy.shape, scope.trained) == saved + moments


def test_ddps_buckets_are_counted_on_two_gpus_and_not_on_one(forecast, sized):
    plain = [f"model={sized['3B']}", "train.fsdp=false"]
    one, two = (forecast(*plain, f"train.gpus={gpus}", source="llama-3b") for gpus in (1, 2))

    floors = [peak(found, "GPU memory").floor * (1 - 0.4) for found in (one, two)]

    assert floors[1] - floors[0] == pytest.approx(4 * one.scope.trained.parameters)


def test_sharded_training_holds_eighteen_bytes_a_parameter_beside_vllms_share(forecast, sized):
    found = forecast(f"model={sized['3B']}", source="llama-3b")
    need, parameters = peak(found, "GPU memory"), found.scope.policy.shape.parameters

    assert parameters == 3_212_749_824
    assert need.floor == pytest.approx(18 * parameters / 4 / (1 - 0.4))
    assert part(peak(found, "host memory"), "gathering a checkpoint") == 8 * parameters


@pytest.mark.parametrize(("preset", "model"), [("llama-3b", "3B"), ("mit-bee", "7B")])
def test_the_papers_presets_fit_the_charts_training_pod(forecast, sized, preset, model):
    values = yaml.safe_load((Path(__file__).parents[2] / "charts/ladder/values.yaml").read_text())
    limit = int(values["tasks"]["training"]["resources"]["limits"]["memory"].removesuffix("Gi")) * GIB
    data = ["data.train=undergraduate-train", "data.test=undergraduate-test"]

    found = forecast(f"model={sized[model]}", *data, source=preset)

    assert peak(found, "host memory").size < limit
    assert peak(found, "GPU memory").size < 80e9


def test_test_time_rl_keeps_one_copy_of_the_weights_on_the_host(forecast, sized):
    found = forecast(f"model={sized['3B']}", "ttrl.enabled=true", source="llama-3b")
    needs = [need for need in found.needs if (need.resource, need.stage) == ("host memory", "test-time RL")]
    parameters = found.scope.policy.shape.parameters

    assert max(part(need, "the weights to go back to") for need in needs) == 4 * parameters
    assert max(need.floor for need in needs) == 4 * parameters


def test_more_nodes_divide_the_shards_but_not_what_the_first_process_gathers(forecast, sized):
    one, two = (forecast(f"model={sized['3B']}", f"train.nodes={n}", source="llama-3b") for n in (1, 2))

    assert part(peak(two, "GPU memory"), "weights") == part(peak(one, "GPU memory"), "weights") / 2
    assert peak(two, "host memory").size == peak(one, "host memory").size


def test_a_sleeping_vllm_has_to_fit_beside_the_weights_and_adam_alone(forecast, sized):
    found = forecast(f"model={sized['3B']}", "train.rollouts.sleep=true", source="llama-3b")
    update, rollouts = (n for n in found.needs if (n.resource, n.stage) == ("GPU memory", "training"))
    parameters = found.scope.policy.shape.parameters

    assert update.floor == pytest.approx(18 * parameters / 4)
    assert rollouts.floor == pytest.approx(14 * parameters / 4 / (1 - 0.4))
    assert part(update, "activations") > part(rollouts, "activations") == 0


def test_each_engine_that_samples_takes_host_memory(forecast, sized):
    def libraries(*settings, gpus):
        found = forecast(f"model={sized['3B']}", *settings, source="llama-3b", gpus=gpus)
        [need] = (n for n in found.needs if (n.resource, n.stage) == ("host memory", "sampling"))
        return part(need, "libraries")

    assert libraries(gpus=8) > libraries(gpus=4) == libraries("sampler.engines=4", gpus=8)


def test_the_prompts_of_the_users_own_variants_are_measured(forecast, tmp_path):
    long = " + ".join(f"x**{power}" for power in range(2, 40))
    (tmp_path / "variants.txt").write_text(long)

    plain, given = forecast(), forecast(f"data.variants={tmp_path / 'variants.txt'}")

    assert given.scope.policy.prompts.longest > len(long) > plain.scope.policy.prompts.longest


@pytest.mark.parametrize(
    "saving",
    [
        "train.kl=0",
        "train.lora={}",
        "train.frozen_layers=14",
        "train.activation_checkpointing=true",
        "train.tokens_per_pass=2048",
        "train.fsdp=true",
        "train.rollouts.sleep=true",
        "train.rollouts.url=http://127.0.0.1:1",
    ],
)
def test_each_remedy_saves_gpu_memory(forecast, sized, saving):
    plain = [f"model={sized['3B']}", "train.fsdp=false", "train.activation_checkpointing=false"]
    before, after = (
        peak(forecast(*plain, *more, source="llama-3b"), "GPU memory") for more in ([], [saving])
    )

    assert after.size < 0.95 * before.size


@pytest.mark.parametrize(
    ("limits", "text", "is_fatal"),
    [
        ({"gpus": 2}, "needs 4 GPU(s), and the machine has 2", True),
        ({"gpu_memory": 16 * GIB}, "of GPU memory, and the machine has 16 GiB", True),
        ({"gpu_memory": 32 * GIB}, "Set train.rollouts.gpu_memory between", False),
        ({"memory": 32 * GIB}, "of host memory", False),
        ({"memory": 20 * GIB}, "of host memory", True),
        ({"disk": 100 * GIB}, "of disk", False),
        ({"disk": 20 * GIB}, "of disk", True),
        ({"has_vllm": False}, "gpu extra", True),
    ],
)
def test_only_what_cannot_fit_whatever_the_model_writes_is_fatal(forecast, sized, limits, text, is_fatal):
    [concern] = forecast(f"model={sized['3B']}", source="llama-3b", **limits).concerns

    assert text in concern.text
    assert concern.is_fatal == is_fatal


def test_disk_counts_the_checkpoints_that_stay_the_best_one_and_each_arm(forecast, tiny_config):
    def checkpoints(*settings, seeds=1):
        found = forecast("train.steps=100", *settings, seeds=seeds)
        one = checkpoint_bytes(found.scope.policy.shape, found.scope.trained)
        return part(peak(found, "disk"), "checkpoints") / one

    assert checkpoints() == 3
    assert checkpoints("controls.roots_only=true", seeds=2) == 6
    assert checkpoints("data.validation=demo-tune") == 4
    assert checkpoints("controls.roots_only=true", "train.keep_after_training=true", seeds=2) == 9
    assert checkpoints("train.steps=5", "train.checkpoint_minutes=null") == 1


def test_writing_probing_and_test_time_rl_are_counted_from_their_budgets(forecast):
    variants = "variants={per_root: 25, depth: 2, per_prompt: 10, growth: probed, writer: {style: chat}}"
    ttrl = "ttrl={enabled: true, variants: 10, depth: 1, steps: 5, every: 2, samples: 1}"
    found = forecast(variants, ttrl, "variants.library.source=shipped", "train.hindsight={}", seeds=3)
    tokens = {work.name: work.tokens for work in found.work}

    assert rollouts(found)["writing"] == 3 * 2 * (2 + 2 + 3 * 3)
    assert rollouts(found)["probing"] == 3 * 2 * (26 + 3 * 25) * 8
    config = found.scope.config
    replies = (11 + 3 * 10) * 8 + 5 * 16 + 3 * 2
    budget = 4 * config.variants.writer.max_new_tokens + replies * config.prompt.max_new_tokens
    assert tokens["best-of-n"] == tokens["test-time RL"] == 3 * 2 * budget


@pytest.mark.parametrize(("share", "engines"), [(0.4, 2), (0.85, 1)], ids=["side by side", "in turns"])
def test_a_writer_and_a_probed_policy_count_together_only_if_they_can_share(forecast, sized, share, engines):
    settings = [f"model={sized['3B']}", f"variants.writer.model={sized['135M']}", "variants.growth=probed"]

    found = forecast(*settings, f"sampler.gpu_memory={share}", source="llama-3b")

    [need] = (n for n in found.needs if (n.resource, n.stage) == ("GPU memory", "writing"))
    assert len(need.engines) == engines
    assert found.concerns == []


def test_an_adapter_on_a_cpu_may_hold_the_logits_of_the_whole_vocabulary(forecast, sized):
    plain = [f"model={sized['3B']}", "train.gpus=0", "train.lora={}", "train.activation_checkpointing=true"]
    plain += ["sampler.batch_size=1", "prompt.max_new_tokens=1024"]
    half, single = (peak(forecast(*plain, f"train.bf16={it}"), "host memory") for it in ("true", "false"))

    assert part(half, "activations") > 1.5 * part(single, "activations") > 0
