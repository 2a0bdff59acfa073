import shutil

import pytest
from transformers import AutoConfig

from ladder.check.estimate import estimate
from ladder.check.machine import Machine
from ladder.check.work import Scope
from ladder.config import load_config
from ladder.runs.plan import plan
from ladder.runs.stages import every_stage

# Hidden size, intermediate size, layers, heads, key-value heads and vocabulary, of models of the Llama kind.
SIZES = {
    "135M": (576, 1536, 30, 9, 3, 49152),
    "1.7B": (2048, 8192, 24, 32, 32, 49152),
    "3B": (3072, 8192, 28, 24, 8, 128256),
    "7B": (3584, 18944, 28, 28, 4, 152064),
}


@pytest.fixture(scope="session")
def sized(tiny_model, tmp_path_factory):
    """Folders with the config of a real model and the tiny one's tokenizer, and no weights at all."""
    folders = {}
    for name, (hidden, intermediate, layers, heads, shared, vocabulary) in SIZES.items():
        folders[name] = tmp_path_factory.mktemp("sized") / name
        shutil.copytree(tiny_model, folders[name], ignore=shutil.ignore_patterns("*.safetensors"))
        shape = AutoConfig.from_pretrained(
            tiny_model,
            hidden_size=hidden,
            intermediate_size=intermediate,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            num_key_value_heads=shared,
            head_dim=hidden // heads,
            vocab_size=vocabulary,
            tie_word_embeddings=name != "7B",
            max_position_embeddings=131072,
        )
        shape.dtype = "bfloat16"
        shape.save_pretrained(folders[name])
    return folders


@pytest.fixture
def forecast(tiny_config):
    def make(*overrides, source=tiny_config, seeds=1, **limits):
        config = load_config(source, [str(override) for override in overrides])
        return estimate(Scope(plan(config), every_stage(config), seeds=seeds), Machine(**limits))

    return make
