"""Loads a model whole, or says why it cannot be."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any, Literal

from ladder.errors import LadderError, first_line
from ladder.models import adapters
from ladder.models.adapters import adapter_base
from ladder.models.keys import refuse_missing
from ladder.storage.disk import explaining_full_disk
from ladder.storage.fetch import local_model
from ladder.storage.files import follow_umask

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

Dtype = Literal["float32", "bfloat16", "float16"]

TOKENIZER_FILES = ("tokenizer*", "vocab*", "*.model", "tekken.json")
# These decide which other settings of a generation config have an effect.
GENERATION_MODES = ("do_sample", "num_beams", "use_cache", "return_dict_in_generate")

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
    model: str, dtype: "torch.dtype", *, merge: bool = True, device: str = "cpu"
) -> "PreTrainedModel":
    """Load a causal language model. An adapter is merged into its base, or else laid over it.

    On the device `meta` the weights are matched to the model, and take no memory.
    """
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    local = local_model(model)
    with _explained(f"{model} as a causal language model"):
        if not (base := adapter_base(local)):
            return _load_weights(model, local, dtype, device)
        adapted = adapters.lay_over(load_model(base, dtype, device=device), Path(local), name=model)
        loaded: PreTrainedModel = adapters.merge(adapted) if merge else adapted.get_base_model()
    loaded.eval()
    return loaded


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


def _in_dtype(model: str, dtype: Dtype) -> "PreTrainedModel":
    """An adapter is merged in float32, so that its small updates are rounded only once."""
    import torch

    wanted = getattr(torch, dtype)
    loaded: Any = load_model(model, torch.float32 if adapter_base(model) else wanted)
    converted: PreTrainedModel = loaded.to(wanted) if adapter_base(model) else loaded
    if dtype == "float16" and any(weight.isinf().any() for weight in converted.parameters()):
        raise LadderError(f"{model} has weights that are too large for float16. Use --dtype bfloat16.")
    return converted


def allow_any_input_shape() -> None:
    """On an H100 or B200, attention defaults to cuDNN, which builds and keeps a graph for each new shape."""
    import torch

    torch.backends.cuda.enable_cudnn_sdp(False)


def _load_weights(model: str, local: str, dtype: "torch.dtype", device: str) -> "PreTrainedModel":
    from transformers import AutoModelForCausalLM

    result: Any = AutoModelForCausalLM.from_pretrained(
        local,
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
    _drop_idle_settings(loaded.generation_config)
    plain: PreTrainedModel = loaded
    return plain


def _drop_idle_settings(generation: Any) -> None:
    """transformers loads settings that have no effect, as a temperature without sampling, but saves none."""
    if _is_valid(generation):
        return
    modes = {name: getattr(generation, name) for name in GENERATION_MODES}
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
