"""An engine beside training, in this process, holds the model that trains: for each family, and in full."""

import json
import os
import sys
from dataclasses import replace
from importlib import import_module
from statistics import linear_regression
from unittest.mock import MagicMock

import pytest
import torch
from peft import LoraConfig, get_peft_model

from ladder.config import load_config
from ladder.curriculum.groups import Group, Rollout
from ladder.errors import LadderError
from ladder.sampling import vllm_training, vllm_weights
from ladder.sampling.decoding import SamplingRequest
from ladder.sampling.models import load_model, load_tokenizer
from ladder.sampling.sampler import Request
from ladder.sampling.vllm_training import Colocated, shut_down_engines
from ladder.trainer.adapter import prepare_for_training
from ladder.trainer.grpo import GRPOPolicy
from ladder.trainer.policy import Batch
from ladder.trainer.schedule import learning_rates
from pipelines.servers import LOOPBACK, free_ports
from tests.fixtures.families import FAMILIES, TEXT, Family, save_family
from tests.vllm.conftest import ROUNDING

# vLLM has dropped the first Mamba, and kept the second.
MAMBA_2 = TEXT | {"state_size": 16, "num_heads": 4, "head_dim": 32, "n_groups": 1, "chunk_size": 16}
IN_VLLM = FAMILIES | {"Mamba": Family("Mamba2ForCausalLM", MAMBA_2, "")}
# The plugin has no kernels for recurrent layers, so these are loaded and not run.
RECURRENT = ("Qwen3.5", "Mamba")
# The others have experts, fused projections that vLLM passes over, or a class without LoRA.
TAKE_THE_ADAPTER = ("Llama", "Qwen2.5", "Qwen3", "Qwen3.5", "Gemma 3", "Mistral")
# Shorter than the sliding windows, which the plugin ignores, and than LongRoPE's switch.
CONTEXT = 16
REQUESTS = [SamplingRequest((5, 6, 7, start), frozenset(), 3, 0.8, seed=start) for start in range(8, 12)]


@pytest.fixture(scope="module", autouse=True)
def _no_images():
    """vLLM's classes import their image processors, which import torchvision, and never use it here."""
    import_module("vllm")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("", ".transforms", ".transforms.v2", ".transforms.v2.functional"):
            patch.setitem(sys.modules, f"torchvision{name}", MagicMock())
        for name in ("qwen3_5", "gemma3_mm"):
            import_module(f"vllm.model_executor.models.{name}")


@pytest.fixture(autouse=True)
def _as_a_rank():
    before = dict(os.environ)
    os.environ |= {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": LOOPBACK}
    os.environ["MASTER_PORT"] = str(*free_ports(1))
    yield
    shut_down_engines()
    os.environ.clear()
    os.environ |= before


def settings(**train):
    return load_config(
        {"model": "-", "train": {"rollouts": {"backend": "vllm", "sleep": True}, **train}}
    ).train


def start(model, train):
    return Colocated(train, model, context=CONTEXT, seed=0)


def with_trained_adapter(model, lora):
    adapted = get_peft_model(model, lora)
    for name, weight in adapted.named_parameters():
        if "lora_B" in name or "lora_embedding" in name:
            weight.data.normal_(0, 0.05)
    return adapted


def gap(engine, model):
    """The mean distance between the two's log-probabilities of what the engine samples."""
    gaps = []
    for request, reply in zip(REQUESTS, engine.sample(REQUESTS), strict=True):
        logits = model(input_ids=torch.tensor([[*request.prompt, *reply.tokens]])).logits
        scores = (logits[0, len(request.prompt) - 1 : -1] / request.temperature).log_softmax(-1)
        gaps.append(scores[range(len(reply.tokens)), reply.tokens] - torch.tensor(reply.logprobs))
    return torch.cat(gaps).abs().mean().item()


def weights_in(engine):
    [weights] = engine.llm.apply_model(lambda model: dict(model.named_parameters()))
    return {name.replace(".base_layer", ""): weight.detach() for name, weight in weights.items()}


def weights_from_files(model, folder, tokenizer_of):
    """What vLLM's own class holds when it has loaded the model as transformers saves it."""
    model.save_pretrained(folder)
    # transformers saves the class that it has loaded, which may be the text model alone.
    (folder / "config.json").write_bytes((tokenizer_of / "config.json").read_bytes())
    load_tokenizer(str(tokenizer_of)).save_pretrained(folder)
    model.name_or_path = str(folder)
    awake = load_config({"model": "-"}).train
    weights = weights_in(start(model, awake))
    shut_down_engines()
    return weights


def awake_and_synced(model, train):
    engine = start(
        model, train.model_copy(update={"rollouts": train.rollouts.model_copy(update={"sleep": False})})
    )
    engine.sample([])
    return engine


@pytest.mark.parametrize("family", IN_VLLM)
def test_all_weights_arrive_in_vllms_own_class_as_if_it_had_loaded_them(family, tmp_path):
    folder = save_family(IN_VLLM[family], tmp_path / "base")
    model = load_model(str(folder), torch.float32)
    for weight in model.parameters():
        weight.data += 0.03 * torch.randn_like(weight)

    engine = awake_and_synced(model, settings())

    if family not in RECURRENT:
        assert gap(engine, model) < ROUNDING
    synced = weights_in(engine)
    shut_down_engines()
    torch.testing.assert_close(synced, weights_from_files(model, tmp_path / "saved", folder), atol=0, rtol=0)


@pytest.mark.parametrize("family", IN_VLLM)
def test_the_default_adapter_arrives_whole_as_itself_or_merged(family, tmp_path):
    folder, train = save_family(IN_VLLM[family], tmp_path / "base"), settings(lora={"rank": 4, "alpha": 8})
    model = load_model(str(folder), torch.bfloat16).float()
    model = with_trained_adapter(model, prepare_for_training(model, train))

    engine = awake_and_synced(model, train)

    assert engine.takes_adapter == (family in TAKE_THE_ADAPTER)
    if family not in RECURRENT:
        assert gap(engine, model) < ROUNDING
        with model.disable_adapter():
            assert gap(engine, model) > 3 * ROUNDING
    if not engine.takes_adapter:
        synced = weights_in(engine)
        shut_down_engines()
        merged = weights_from_files(model.merge_and_unload(), tmp_path / "saved", folder)
        torch.testing.assert_close(synced, merged, atol=1e-6, rtol=2**-7)


@pytest.mark.parametrize(
    ("family", "lora"),
    [
        pytest.param("Llama", {"target_modules": ["q_proj"]}, id="taken as it is"),
        pytest.param("Llama", {"target_modules": ["q_proj", "lm_head"]}, id="on the head"),
        pytest.param("Qwen2.5", {"target_modules": ["lm_head"]}, id="on a tied head"),
        pytest.param("Qwen2.5", {"target_modules": ["embed_tokens"]}, id="on tied embeddings"),
        pytest.param(
            "Llama", {"target_modules": ["q_proj"], "modules_to_save": ["norm"]}, id="a whole layer"
        ),
        pytest.param("Phi-3", {"target_modules": ["qkv_proj", "o_proj"]}, id="passed over by vLLM"),
        pytest.param("Qwen3-MoE", {"target_parameters": ["gate_up_proj", "down_proj"]}, id="on experts"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_an_engine_that_sleeps_follows_each_change_of_an_adapter(family, lora, tmp_path):
    base = load_model(str(save_family(family, tmp_path)), torch.float32)
    model = with_trained_adapter(base, LoraConfig(r=4, lora_alpha=8, **lora))
    engine = start(model, settings(lora={}))
    assert gap(engine, model) < ROUNDING

    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    if engine.takes_adapter:
        assert gap(engine, model) > ROUNDING
    engine.sync_weights()

    assert max(gap(engine, model), gap(engine, model)) < ROUNDING


def test_a_reply_ends_at_its_first_stop_token_however_many_there_are(tmp_path):
    """A real vocabulary has more tokens that end a line than vLLM takes."""
    model = load_model(str(save_family("Llama", tmp_path)), torch.float32)
    engine, unstopped = start(model, settings()), [replace(one, max_new_tokens=8) for one in REQUESTS]
    wholes = engine.sample(unstopped)
    stops = frozenset(range(model.config.vocab_size)) - {whole.tokens[0] for whole in wholes}

    replies = engine.sample([replace(one, stop_tokens=stops) for one in unstopped])

    assert any(reply.tokens[-1] > sorted(stops)[vllm_training.MAX_STOP_TOKENS] for reply in replies)
    for reply, whole in zip(replies, wholes, strict=True):
        length = 1 + next(at for at, token in enumerate(whole.tokens) if token in stops)
        assert (reply.tokens, len(reply.logprobs)) == (whole.tokens[:length], length)


def test_a_quantized_checkpoints_engine_takes_the_plain_weights_that_train(tmp_path):
    model = load_model(str(save_family("gpt-oss", tmp_path)), torch.float32)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(
        json.dumps(config | {"quantization_config": {"quant_method": "mxfp4"}})
    )

    assert gap(start(model, settings()), model) < ROUNDING


def test_tied_weights_follow_training_when_the_checkpoint_has_both_as_fsdps_has(tmp_path):
    model = load_model(str(save_family("Qwen2.5", tmp_path)), torch.float32)
    model.save_pretrained(
        tmp_path, state_dict={name: own.clone() for name, own in model.state_dict().items()}
    )
    engine = start(model, settings())

    model.lm_head.weight.data += 0.05 * torch.randn_like(model.lm_head.weight)

    assert gap(engine, model) < ROUNDING


def test_an_architecture_that_vllm_has_dropped_is_refused_with_the_other_backend(tmp_path):
    model = load_model(str(save_family("Mamba", tmp_path)), torch.float32)

    with pytest.raises(LadderError, match=r"^vLLM could not start.*train\.rollouts\.backend=transformers"):
        start(model, settings())


def test_no_engine_compiles_flashinfers_sampler(tiny_model):
    from vllm import envs

    start(load_model(str(tiny_model), torch.float32), settings())

    assert envs.VLLM_USE_FLASHINFER_SAMPLER is False


def scores_in_vllm(engine, sequences):
    from vllm import SamplingParams

    engine.sample([])
    prompts = [{"prompt_token_ids": tokens} for tokens in sequences.tolist()]
    parameters = SamplingParams(max_tokens=1, prompt_logprobs=0, detokenize=False)
    results = engine.llm.generate(prompts, parameters, use_tqdm=False, lora_request=engine.adapter)
    rows = [zip(result.prompt_token_ids[1:], result.prompt_logprobs[1:], strict=True) for result in results]
    return torch.tensor([[top[token].logprob for token, top in row] for row in rows])


@torch.no_grad()
def scores_in_training(model, sequences):
    return model(input_ids=sequences).logits[:, :-1].log_softmax(-1).gather(2, sequences[:, 1:, None])[..., 0]


def five_steps(policy):
    """Reward the rollouts that start with an even token, and return them all."""
    train, sequences = policy.config.train, []

    def loop():
        for step in range(1, 6):
            request = Request("x =", "completion", 6, count=train.group_size, temperature=train.temperature)
            groups = []
            for samples in policy.sample([replace(request, seed=2 * step + place) for place in range(2)]):
                rollouts = [
                    Rollout(
                        None,
                        1 - one.tokens[0] % 2,
                        prompt=one.prompt,
                        completion=one.tokens,
                        logprobs=one.logprobs,
                    )
                    for one in samples
                ]
                groups.append(Group(None, tuple(rollouts)))
                sequences.extend(one.prompt + one.tokens for one in samples if len(one.tokens) == 6)
            yield from policy.update(Batch(groups, (), learning_rates(train, step)))

    policy.fit(loop())
    return torch.tensor(sequences[-48:])


def test_five_steps_of_single_gpu_arrive_in_bfloat16_where_plain_merging_hides_them(tmp_path, monkeypatch):
    """The trainer is in float32 here, so its change is exact.

    As a trained model does, this one has weights near 0.02, and activations with a common direction.
    """
    folder = save_family(
        "Llama", tmp_path / "base", hidden_size=256, intermediate_size=512, initializer_range=0.02
    )
    base = load_model(str(folder), torch.float32)
    base.model.embed_tokens.weight.data += 0.06 * torch.randn(256)
    base.to(torch.bfloat16).save_pretrained(folder)
    small = ["train.problems_per_step=2", "train.hindsight=null", "train.rollouts.sleep=false"]
    small += ["prompt.max_new_tokens=6", "train.bf16=false"]
    config = load_config("single-gpu", [f"model={folder}", *small])
    policy = GRPOPolicy(config, tmp_path / "scratch", spare_tokens=CONTEXT)
    sequences = five_steps(policy)
    trained = load_model(str(policy.save()), torch.float32)
    change = scores_in_training(trained, sequences)
    change -= scores_in_training(load_model(str(folder), torch.float32), sequences)

    def slope(after):
        return linear_regression(
            change[:, -6:].flatten().tolist(), (after - before)[:, -6:].flatten().tolist()
        ).slope

    policy.sample([])
    assert policy.engine.takes_adapter
    assert policy.engine.llm.model_config.dtype == torch.bfloat16
    as_adapter = scores_in_vllm(policy.engine, sequences)
    shut_down_engines()
    monkeypatch.setattr(vllm_training, "lora_options", lambda *_: {})
    engine = start(policy.model, config.train)
    merged = scores_in_vllm(engine, sequences)
    monkeypatch.setattr(vllm_weights, "round_stochastically", lambda exact, dtype, name: exact.to(dtype))
    engine.sync_weights()
    to_nearest = scores_in_vllm(engine, sequences)
    engine.llm.collective_rpc("reload_weights")
    before = scores_in_vllm(engine, sequences)

    slopes = {"adapter": slope(as_adapter), "merged": slope(merged), "to nearest": slope(to_nearest)}
    print(slopes)
    assert slopes["adapter"] >= 0.95
    assert slopes["merged"] == pytest.approx(1, abs=0.05)
    assert slopes["to nearest"] < 0.9
