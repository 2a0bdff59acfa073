"""Models and adapters as other tools save them either load whole or are refused."""

import json
from functools import partial

import pytest
import torch
from peft import PromptTuningConfig
from transformers import AutoModelForCausalLM, AutoTokenizer

from ladder.errors import LadderError
from ladder.sampling.models import check_model, load_model, load_tokenizer, save_merged

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")

load = partial(load_model, dtype=torch.float32)
checked_or_loaded = pytest.mark.parametrize("use", [check_model, load], ids=["checked", "loaded"])


def renamed(old, new):
    return lambda weights: {key.replace(old, new, 1): weight for key, weight in weights.items()}


def without(part):
    return lambda weights: {key: weight for key, weight in weights.items() if part not in key}


@checked_or_loaded
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (renamed("", "_orig_mod."), r"lacks 21 of its weights.*keys start with '_orig_mod\.'"),
        (renamed("", "module."), r"keys start with 'module\.'"),
        (
            renamed("mlp.", "mlp._checkpoint_wrapped_module."),
            "lacks 6 .*_checkpoint_wrapped_module.* instead",
        ),
        (without("lm_head"), r"lacks 1 of its weights, such as 'lm_head\.weight'"),
        (lambda weights: weights | {"model.norm.weight": torch.ones(3)}, r"shape \[3\].*says \[32\]"),
    ],
    ids=["compiled", "parallel", "wrapped", "headless", "misshapen"],
)
def test_a_checkpoint_that_would_be_partly_random_is_refused(checkpoint, use, edit, cause):
    with pytest.raises(LadderError, match=cause):
        use(checkpoint().edit_weights(edit).name)


@checked_or_loaded
@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (renamed("", "_orig_mod."), r"lacks 8 of its weights.*keys start with '_orig_mod\.'"),
        (renamed("base_model.model.", "base_model.model._orig_mod."), "lacks 8 .*_orig_mod.* instead"),
        (without("layers.1"), "lacks 4 of its weights"),
        (
            lambda weights: weights | {"base_model.model.gone.lora_A.weight": torch.ones(2)},
            "no place in its base",
        ),
        (lambda weights: {key: weight[:, :1].clone() for key, weight in weights.items()}, "size mismatch"),
    ],
    ids=["compiled", "compiled base", "partial", "larger base", "other base"],
)
def test_an_adapter_that_would_load_in_part_is_refused(adapter, use, edit, cause):
    with pytest.raises(LadderError, match=cause):
        use(adapter().edit_weights(edit).name)


def test_spare_weights_are_named_and_do_no_harm(checkpoint, caplog):
    saved = checkpoint().edit_weights(lambda weights: weights | {"v_head.weight": torch.ones(2)})

    check_model(saved.name)

    assert saved.is_same_as(load(saved.name))
    assert caplog.text.count("are not used, such as 'v_head.weight'") == 1


@pytest.mark.parametrize("tied", [False, True], ids=["", "tied"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dora": True},
        {"target_modules": ["q_proj", "lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens"]},
        {"trainable_token_indices": [1, 3]},
        {"added": ["<a>", "<b>"]},
        {"added": ["<a>"], "modules_to_save": ["embed_tokens", "lm_head"]},
        {"added": ["<a>"], "target_modules": ["embed_tokens", "lm_head"]},
        {"added": ["<a>"], "trainable_token_indices": [1, 257]},
    ],
    ids=str,
)
def test_an_adapter_gives_the_outputs_that_it_was_saved_with(checkpoint, adapter, tmp_path, options, tied):
    saved = adapter(checkpoint(tie_word_embeddings=tied).path, **options)

    check_model(saved.name)
    save_merged(saved.name, tmp_path / "merged")

    merged = load(saved.name)
    assert saved.is_same_as(merged)
    assert all(weight.requires_grad for weight in merged.parameters())
    assert saved.is_same_as(load(saved.name, merge=False))
    assert saved.is_same_as(AutoModelForCausalLM.from_pretrained(tmp_path / "merged"))
    assert len(AutoTokenizer.from_pretrained(tmp_path / "merged")) == 257 + len(options.get("added", ()))


def test_an_adapter_without_tokenizer_files_has_its_bases(adapter, tiny_model):
    own, base = load_tokenizer(adapter().name), load_tokenizer(str(tiny_model))

    assert (own.get_vocab(), own.chat_template) == (base.get_vocab(), base.chat_template)


def test_added_tokens_without_their_embeddings_are_refused(adapter):
    with pytest.raises(LadderError, match=r"258 tokens.*embeddings for 257.*save_embedding_layers=True"):
        check_model(adapter(added=["<a>"], embeddings=False).name)


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        (None, "names no base"),
        (
            "/another/machine/llama",
            "neither a folder nor a name on the hub. It is the base that .*adapter names",
        ),
        ("{own}", "is its own base"),
    ],
)
def test_a_base_that_cannot_be_had_is_named(adapter, base, cause):
    saved = adapter()
    saved.edit("adapter_config.json", base_model_name_or_path=base and base.format(own=saved.name))

    with pytest.raises(LadderError, match=cause):
        check_model(saved.name)


def test_a_learned_prompt_is_refused(tiny_model, tmp_path):
    settings = PromptTuningConfig(task_type="CAUSAL_LM", base_model_name_or_path=str(tiny_model))
    settings.save_pretrained(tmp_path)

    with pytest.raises(LadderError, match="is a learned prompt"):
        check_model(str(tmp_path))


@pytest.mark.parametrize(
    ("kind", "pattern", "kept", "cause"),
    [
        ("checkpoint", "tokenizer*", None, "has no tokenizer files"),
        ("checkpoint", "*.safetensors", None, "no file named model.safetensors"),
        ("checkpoint", "*.safetensors", 5_000, "Cannot load"),
        ("checkpoint", "config.json", 20, "not a valid JSON"),
        ("adapter", "*.safetensors", None, "has no adapter_model.safetensors"),
        ("adapter", "*.safetensors", 1_500, "Cannot load"),
        ("adapter", "adapter_config.json", 20, "not a JSON object"),
    ],
)
def test_a_file_that_is_missing_or_cut_off_is_found_before_any_work(request, kind, pattern, kept, cause):
    saved = request.getfixturevalue(kind)()
    for file in saved.path.glob(pattern):
        file.write_bytes(file.read_bytes()[:kept]) if kept else file.unlink()

    with pytest.raises(LadderError, match=cause):
        check_model(saved.name)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"do_sample": False, "temperature": 0.6, "top_p": 0.9}, {}),
        ({"temperature": 0.6, "length_penalty": 2.0, "pad_token_id": -1}, {}),
        ({"do_sample": True, "temperature": 0.6, "length_penalty": 2.0}, {"temperature": 0.6}),
    ],
)
def test_a_generation_config_that_contradicts_itself_can_be_saved(checkpoint, tmp_path, settings, kept):
    model = load(checkpoint().edit("generation_config.json", repetition_penalty=1.1, **settings).name)
    model.generation_config.eos_token_id = [0, 7]

    model.save_pretrained(tmp_path / "saved")

    saved = json.loads((tmp_path / "saved/generation_config.json").read_text())
    assert {key: saved[key] for key in settings.keys() & saved.keys() - {"do_sample"}} == kept
    assert saved["repetition_penalty"] == 1.1
