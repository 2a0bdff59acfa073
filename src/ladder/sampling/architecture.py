"""What a model's config says of its architecture: its class, its context, and where its RoPE changes."""

from collections.abc import Mapping
from typing import Any

# Families name their limit differently.
CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "context_length")
# On a CPU, a model up to this size keeps its weights twice: see `packed_weights.py`.
MOST_PACKED_PARAMETERS = 500_000_000


def auto_class(config: Any) -> Any:
    """Return the auto class that loads the whole checkpoint, with its vision tower if it has one.

    `AutoModelForCausalLM` takes only the text model out of some, under other names than vLLM knows.
    """
    from transformers import (
        MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
        AutoModelForCausalLM,
        AutoModelForImageTextToText,
    )

    has_text_model = "text_config" in config.sub_configs and not config.is_encoder_decoder
    if has_text_model and type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return AutoModelForImageTextToText
    return AutoModelForCausalLM


def build_model(config: Any, **options: Any) -> Any:
    """Return a model with random weights, of the class that loading would give."""
    return auto_class(config).from_config(config, trust_remote_code=False, **options)


def quantization(config: Any) -> str | None:
    """Return the method with which the checkpoint's weights are quantized, if they are."""
    settings = getattr(config, "quantization_config", None)
    return str(settings.get("quant_method", "bitsandbytes")) if settings else None


def is_dequantized(config: Any) -> bool:
    """Whether loading turns quantized weights into plain ones, as gpt-oss's must be for a gradient."""
    return quantization(config) in ("mxfp4", "fp8")


def context_of(settings: Mapping[str, Any]) -> int | None:
    """Return the most tokens that the model with this config.json reads, if it has a limit."""
    text_settings = settings.get("text_config") or settings
    limits = [text_settings.get(key) for key in CONTEXT_KEYS]
    return min((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


def rope_switch(config: Any) -> int | None:
    """Return the length beyond which LongRoPE gives all of a batch's positions other frequencies."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    # Some models have these settings for each type of layer.
    for settings in (rope, *rope.values()):
        if isinstance(settings, dict) and settings.get("rope_type") == "longrope":
            return int(settings["original_max_position_embeddings"])
    return None
