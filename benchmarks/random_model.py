"""Writes a model with random weights and one token a byte, so that nothing has to be downloaded."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

BYTES = ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
SIZES = ("hidden", "intermediate", "layers", "heads", "shared", "vocabulary")
SHAPES = {
    "Llama-3.2-3B": ("llama", (3072, 8192, 28, 24, 8, 128256)),
    "SmolLM3-3B": ("smollm3", (2048, 11008, 36, 16, 4, 128256)),
    "Qwen2.5-1.5B": ("qwen2", (1536, 8960, 28, 12, 2, 151936)),
    "Qwen2.5-0.5B": ("qwen2", (896, 4864, 24, 14, 2, 151936)),
    # With only bytes to choose from, random weights sometimes end a line, which earns a reward.
    "four layers of Llama-3.2-3B": ("llama", (3072, 8192, 4, 24, 8, None)),
}


def shaped_like(name, folder, **other_sizes):
    kind, sizes = SHAPES[name]
    return random_model(folder, kind, **dict(zip(SIZES, sizes, strict=True)) | other_sizes)


def random_model(folder, kind="llama", *, hidden, intermediate, layers, heads, shared, vocabulary=None):
    """`shared` is the number of key-value heads. The tokenizer has no text for words beyond the bytes."""
    core = Tokenizer(models.BPE({token: index for index, token in enumerate(BYTES)}, merges=[]))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>", pad_token="</s>")
    tokenizer.save_pretrained(folder)
    shape = AutoConfig.for_model(
        kind,
        vocab_size=vocabulary or len(BYTES),
        hidden_size=hidden,
        intermediate_size=intermediate,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=shared,
        max_position_embeddings=16384,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=0,
        pad_token_id=0,
    )
    torch.manual_seed(0)
    # A CPU takes minutes to draw billions of numbers.
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16).save_pretrained(folder)
    return folder
