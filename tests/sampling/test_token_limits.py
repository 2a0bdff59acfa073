import json
import subprocess
import sys

import pytest

from ladder.config import load_config
from ladder.runs.token_limits import with_token_limits

PLAIN = "{% for message in messages %}{{ message.content }}{% endfor %}<assistant>"
OPENS = PLAIN + "{% if enable_thinking is not false %}<think>\n{% endif %}"
# As Qwen3's and SmolLM3's: the model opens its reasoning, unless the template writes an empty one.
LEAVES_IT = (
    "{% generation %}" + PLAIN + "{% endgeneration %}"
    "{% if enable_thinking is false or '/no_think' in messages[0].content %}"
    "<think>\n\n</think>\n\n{% endif %}"
)
OFF = "prompt.chat_template_kwargs={enable_thinking: false}"


@pytest.fixture
def model(tmp_path):
    def make(template, context=32768):
        (folder := tmp_path / "model").mkdir()
        (folder / "config.json").write_text(json.dumps({"max_position_embeddings": context}))
        (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
        return folder

    return make


def limits(model, *overrides):
    config = with_token_limits(load_config({"model": str(model)}, overrides))
    return config.prompt.max_new_tokens, config.variants.writer.max_new_tokens


@pytest.mark.parametrize(
    ("template", "overrides", "expected"),
    [
        (PLAIN, [], (1024, 2048)),
        (OPENS, [], (8192, 8192)),
        (LEAVES_IT, [], (8192, 8192)),
        (OPENS, [OFF], (1024, 2048)),
        (PLAIN + "{# </think> #}", [OFF], (8192, 8192)),
        (LEAVES_IT, [OFF], (1024, 2048)),
        (LEAVES_IT, ["prompt.system=/no_think"], (1024, 8192)),
        (OPENS, ["prompt.max_new_tokens=1024"], (1024, 8192)),
        (OPENS, ["variants.writer.max_new_tokens=2048"], (8192, 2048)),
        (OPENS, ["prompt.style=completion"], (1024, 2048)),
        (OPENS, ["sampler={backend: vllm, context: 4096}"], (3072, 3072)),
        (OPENS, ["sampler={backend: openai, url: 'http://localhost/v1'}"], (1024, 2048)),
    ],
)
def test_a_model_that_reasons_gets_room_unless_the_user_sets_a_limit(model, template, overrides, expected):
    assert limits(model(template), *overrides) == expected


@pytest.mark.parametrize(("context", "expected"), [(4096, (3072, 3072)), (2048, (1024, 2048))])
def test_the_room_is_within_the_models_context(model, context, expected):
    assert limits(model(OPENS, context)) == expected


def test_a_preset_with_another_model_gives_it_room(model):
    config = with_token_limits(load_config("llama-3b", [f"model={model(OPENS)}"]))

    assert config.prompt.max_new_tokens == 7168


def test_an_adapter_reasons_as_its_base_on_the_hub(model, hub, tmp_path):
    hub.push("own/base", model(OPENS))
    (adapter := tmp_path / "adapter").mkdir()
    (adapter / "adapter_config.json").write_text('{"base_model_name_or_path": "own/base"}')

    assert limits(adapter) == (8192, 8192)


def test_a_model_that_cannot_be_had_keeps_the_defaults(hub):
    assert limits("own/missing") == (1024, 2048)


@pytest.mark.cold
def test_neither_torch_nor_transformers_is_loaded(model):
    program = f"""
import sys
from ladder.config import load_config
from ladder.runs.token_limits import with_token_limits

assert with_token_limits(load_config({{"model": {str(model(OPENS))!r}}})).prompt.max_new_tokens == 8192
assert not {{"torch", "transformers", "mlflow"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
