"""Loads a model and its tokenizer whole, or says why it cannot be, before any work is spent on it."""

import logging
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any, Literal

from ladder.errors import LadderError, first_line
from ladder.sampling.adapters import adapter_base, apply_adapter, merge_adapter, refuse_missing
from ladder.sampling.architecture import auto_class, is_dequantized
from ladder.sampling.generation_config import forget_line_ends
from ladder.storage import hub
from ladder.storage.disk import explaining_full_disk
from ladder.storage.fetch import (
    REGISTRY,
    is_on_hub,
    local_model,
    pinned,
)
from ladder.storage.files import follow_umask
from ladder.storage.hub import ADAPTER_CONFIG, MODEL_CONFIG
from ladder.storage.mirror import complete
from ladder.storage.s3 import Prefix, is_s3

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

Dtype = Literal["float32", "bfloat16", "float16"]

TOKENIZER_FILES = ("tokenizer*", "vocab*", "*.model", "tekken.json")
# These decide which other settings of a generation config have an effect.
_GENERATION_MODES = ("do_sample", "num_beams", "use_cache", "return_dict_in_generate")

log = logging.getLogger(__name__)


def load_tokenizer(model: str) -> "PreTrainedTokenizerBase":
    """An adapter that has no tokenizer of its own has its base's."""
    from transformers import AutoTokenizer

    local = local_model(model)
    if Path(local).is_dir() and not any(any(Path(local).glob(pattern)) for pattern in TOKENIZER_FILES):
        if base := adapter_base(local):
            return load_tokenizer(base)
        # transformers may make up a tokenizer with no vocabulary.
        raise LadderError(
            f"{model} has no tokenizer files. Copy them from the model that it was trained from."
        )
    with _explained(f"the tokenizer of {model}"):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(local)
    return tokenizer


def load_model(
    model: str, dtype: "torch.dtype", *, merge: bool = True, device: str = "cpu", text_only: bool = False
) -> "PreTrainedModel":
    """Load a causal language model. An adapter is merged into its base, or else applied as it is.

    On the device `meta` the weights are matched to the model, and take no memory. A checkpoint with a vision
    tower is loaded whole, unless it is `text_only` or its adapter was made for the text model alone.
    """
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    local = local_model(model)
    with _explained(f"{model} as a causal language model"):
        if not (base := adapter_base(local)):
            return _load_weights(model, local, dtype, device, text_only)
        base_model = load_model(base, dtype, device=device, text_only=adapts_text_model(Path(local)))
        adapted = apply_adapter(base_model, Path(local), name=model)
        loaded: PreTrainedModel = merge_adapter(adapted) if merge else adapted.get_base_model()
    loaded.eval()
    return loaded


def adapts_text_model(adapter: Path) -> bool:
    """Whether the adapter's weights are named as in a text model, and not as in one with a vision tower."""
    from peft import load_peft_weights

    if not any(adapter.glob("adapter_model.*")):
        return False
    names = load_peft_weights(str(adapter), device="cpu")
    return any(name.startswith("base_model.model.model.layers.") for name in names)


def save_merged(model: str, out: Path, dtype: Dtype | None = None) -> None:
    """Write one plain model. Without a `dtype`, plain weights are copied, and an adapter gives float32."""
    local = local_model(model)
    with explaining_full_disk(out):
        if Path(local).is_dir() and not adapter_base(local) and not dtype:
            shutil.copytree(local, out, dirs_exist_ok=True)
        else:
            _in_dtype(local, dtype or "float32").save_pretrained(out)
            load_tokenizer(local).save_pretrained(out)
        follow_umask(out)


def allow_any_input_shape() -> None:
    """On an H100 or B200, attention defaults to cuDNN, which builds and keeps a graph for each new shape."""
    import torch

    torch.backends.cuda.enable_cudnn_sdp(False)


def check_model(model: str, *, by_vllm: bool = False) -> None:
    """Raise a `LadderError` unless the model can be found and, if it is in a folder, loads whole.

    Of any other only the config is downloaded, since the machine that checks may not be the one that loads.
    Plain weights that only vLLM will load are left to it: it knows formats that transformers does not.
    """
    model = pinned(model)
    find_model(model)
    if Path(model).is_dir() and (adapter_base(model) or not by_vllm):
        _try_loading(model)


def find_model(model: str, above: tuple[str, ...] = ()) -> None:
    """Read no weights. `above` are the adapters that led here."""
    if model in above:
        raise LadderError(f"{model} is its own base. Correct base_model_name_or_path in {ADAPTER_CONFIG}.")
    if base := adapter_base(model):
        try:
            find_model(pinned(base), (*above, model))
        except LadderError as error:
            raise type(error)(f"{error} It is the base that {model} names in {ADAPTER_CONFIG}.") from None
    elif is_on_hub(model):
        hub.find_config(model)
    elif not model.startswith(REGISTRY):
        names = complete(Prefix(model).list()) if is_s3(model) else [p.name for p in Path(model).iterdir()]
        if MODEL_CONFIG not in names:
            raise LadderError(
                f"The folder {model} holds no model: it has no {MODEL_CONFIG} or {ADAPTER_CONFIG}, and is "
                "not a run that has finished training."
            )


def _in_dtype(model: str, dtype: Dtype) -> "PreTrainedModel":
    import torch

    converted = load_model(model, getattr(torch, dtype))
    if dtype == "float16" and any(weight.isinf().any() for weight in converted.parameters()):
        raise LadderError(f"{model} has weights that are too large for float16. Use --dtype bfloat16.")
    return converted


def _load_weights(
    model: str, local: str, dtype: "torch.dtype", device: str, text_only: bool
) -> "PreTrainedModel":
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(local)
    if is_dequantized(config):
        config.quantization_config["dequantize"] = True
    loader = AutoModelForCausalLM if text_only else auto_class(config)
    result: Any = loader.from_pretrained(
        local,
        config=config,
        dtype=dtype,
        device_map=None if device == "cpu" else device,
        # Otherwise the error points to a report that is not shown.
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )
    loaded, keys = result
    if device == "meta":
        # Files may hold both of two tied weights, as FSDP's do. With no values to compare, they stay apart.
        loaded.tie_weights()
    unused = keys["unexpected_keys"]
    refuse_missing(model, keys["missing_keys"], unused)
    for key, saved, wanted in sorted(keys["mismatched_keys"]):
        raise LadderError(
            f"{model} has {key!r} in the shape {list(saved)}, and its config says {list(wanted)}. "
            "Use the config.json that was saved with these weights."
        )
    # Such as a value head. It is said when the model is checked, and not at every load.
    if unused and device == "meta":
        log.warning("%d of the weights in %s are not used, such as %r.", len(unused), model, min(unused))
    forget_line_ends(loaded.generation_config)
    _drop_unused_settings(loaded.generation_config)
    plain: PreTrainedModel = loaded
    return plain


def _drop_unused_settings(generation: Any) -> None:
    """transformers loads settings that have no effect, as a temperature without sampling, but saves none."""
    if _is_valid(generation):
        return
    modes = {name: getattr(generation, name) for name in _GENERATION_MODES}
    for name in generation.to_diff_dict():
        alone = type(generation)()
        vars(alone).update(modes | {name: getattr(generation, name)})
        if not _is_valid(alone):
            setattr(generation, name, None)


def _is_valid(generation: Any) -> bool:
    try:
        generation.validate(strict=True)
    except ValueError:
        return False
    return True


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """The libraries have no error of their own for files that they cannot use."""
    from safetensors import SafetensorError

    try:
        yield
    except KeyError as error:
        raise LadderError(f"Cannot load {what}: {error} is missing or unknown.") from None
    except (
        OSError,
        ValueError,
        TypeError,
        RuntimeError,
        ImportError,
        UnpicklingError,
        SafetensorError,
    ) as error:
        raise LadderError(f"Cannot load {what}: {first_line(error)}") from None


def _try_loading(model: str) -> None:
    import torch

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*meta parameter")
        rows = load_model(model, torch.float32, device="meta").config.get_text_config().vocab_size
    tokens = len(load_tokenizer(model))
    # Some published tokenizers have a token that the model never sees, so only added ones count.
    if (base := adapter_base(model)) and tokens > max(rows, len(load_tokenizer(base))):
        raise LadderError(
            f"The tokenizer of {model} has {tokens} tokens, and its base has embeddings for {rows}. Save "
            "the adapter with save_embedding_layers=True."
        )
