"""Finds and loads a model: a name on the hub, a folder of weights, or a folder with a LoRA adapter."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder.errors import LadderError

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

ADAPTER_CONFIG = "adapter_config.json"


def adapter_base(model: str) -> str | None:
    """Return the model that an adapter was trained on, or None if `model` is no adapter folder."""
    path = Path(model) / ADAPTER_CONFIG
    return str(json.loads(path.read_bytes())["base_model_name_or_path"]) if path.is_file() else None


def check_model(model: str) -> None:
    """Raise a `LadderError` unless the model can be found. Only its config is downloaded."""
    from huggingface_hub import errors, hf_hub_download

    if base := adapter_base(model):
        check_model(base)
    elif Path(model).is_dir():
        if not (Path(model) / "config.json").is_file():
            raise LadderError(
                f"The folder {model} holds no model: it has no config.json or {ADAPTER_CONFIG}."
            )
    else:
        try:
            hf_hub_download(model, "config.json")
        except errors.HFValidationError:
            raise LadderError(f"The model {model!r} is neither a folder nor a name on the hub.") from None
        except (OSError, errors.EntryNotFoundError):
            raise LadderError(
                f"The model {model!r} is not a folder, and the Hugging Face hub did not supply it. Check the "
                "name and the network. A gated or private model needs HF_TOKEN in the environment."
            ) from None


def load_tokenizer(model: str) -> "PreTrainedTokenizerBase":
    from transformers import AutoTokenizer

    try:
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(model)
    except (OSError, ValueError) as error:
        raise LadderError(f"Cannot load the tokenizer of {model}: {_first_line(error)}") from None
    return tokenizer


def load_model(model: str, dtype: "torch.dtype", *, merge: bool = True) -> "PreTrainedModel":
    """Load a causal language model on the CPU. An adapter is merged into its base, or else laid over it."""
    from safetensors import SafetensorError
    from transformers import AutoModelForCausalLM
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        if base := adapter_base(model):
            from peft import PeftModel

            adapted: Any = PeftModel.from_pretrained(load_model(base, dtype), model, torch_device="cpu")
            loaded: PreTrainedModel = adapted.merge_and_unload() if merge else adapted.get_base_model()
        else:
            loaded = AutoModelForCausalLM.from_pretrained(model, dtype=dtype)
    except (OSError, ValueError, SafetensorError) as error:
        raise LadderError(f"Cannot load {model} as a causal language model: {_first_line(error)}") from None
    return loaded


def save_merged(adapter: str, out: Path) -> None:
    """Write an adapter and its base as one plain model."""
    import torch

    load_model(adapter, torch.float32).save_pretrained(out)
    load_tokenizer(adapter).save_pretrained(out)


def allow_any_input_shape() -> None:
    """On an H100 or B200, attention defaults to cuDNN, which builds and keeps a graph for each new shape."""
    import torch

    torch.backends.cuda.enable_cudnn_sdp(False)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
