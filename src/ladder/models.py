"""Finds and loads a model: weights or a LoRA adapter, on the hub, in a folder, in S3 or in the registry."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder.errors import LadderError
from ladder.remote.fetch import REGISTRY, local_model, pinned, s3_files
from ladder.remote.mirror import complete
from ladder.remote.s3 import Prefix, is_s3

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

MODEL_CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"


def adapter_base(model: str) -> str | None:
    """Return the model that an adapter was trained on, or None if `model` is no adapter folder."""
    if is_s3(model):
        paths = s3_files(f"{Prefix(model)}/{ADAPTER_CONFIG}", pattern=False)
    else:
        paths = [path for path in [Path(model) / ADAPTER_CONFIG] if path.is_file()]
    return str(json.loads(paths[0].read_bytes())["base_model_name_or_path"]) if paths else None


def check_model(model: str) -> None:
    """Raise a `LadderError` unless the model can be found. Only its config is downloaded."""
    from huggingface_hub import errors, hf_hub_download

    if base := adapter_base(model):
        check_model(base)
    elif model.startswith(REGISTRY):
        pinned(model)
    elif is_s3(model) or Path(model).is_dir():
        names = complete(Prefix(model).list()) if is_s3(model) else [p.name for p in Path(model).iterdir()]
        if MODEL_CONFIG not in names:
            raise LadderError(
                f"The folder {model} holds no model: it has no config.json or {ADAPTER_CONFIG}."
            )
    else:
        try:
            hf_hub_download(model, MODEL_CONFIG)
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
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(local_model(model))
    except (OSError, ValueError) as error:
        raise LadderError(f"Cannot load the tokenizer of {model}: {_first_line(error)}") from None
    return tokenizer


def load_model(model: str, dtype: "torch.dtype", *, merge: bool = True) -> "PreTrainedModel":
    """Load a causal language model on the CPU. An adapter is merged into its base, or else laid over it."""
    from safetensors import SafetensorError
    from transformers import AutoModelForCausalLM
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    local = local_model(model)
    try:
        if base := adapter_base(local):
            from peft import PeftModel

            adapted: Any = PeftModel.from_pretrained(load_model(base, dtype), local, torch_device="cpu")
            loaded: PreTrainedModel = adapted.merge_and_unload() if merge else adapted.get_base_model()
        else:
            loaded = AutoModelForCausalLM.from_pretrained(local, dtype=dtype)
    except (OSError, ValueError, SafetensorError) as error:
        raise LadderError(f"Cannot load {model} as a causal language model: {_first_line(error)}") from None
    return loaded


def save_merged(model: str, out: Path) -> None:
    """Write one plain model. Only an adapter, which is merged into its base, has to be loaded for that."""
    local = local_model(model)
    if Path(local).is_dir() and not adapter_base(local):
        shutil.copytree(local, out, dirs_exist_ok=True)
        return

    import torch

    load_model(local, torch.float32).save_pretrained(out)
    load_tokenizer(local).save_pretrained(out)


def allow_any_input_shape() -> None:
    """On an H100 or B200, attention defaults to cuDNN, which builds and keeps a graph for each new shape."""
    import torch

    torch.backends.cuda.enable_cudnn_sdp(False)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
