"""The `generation_config.json` of an export, with which transformers and vLLM answer as ladder does."""

import json
from pathlib import Path
from typing import Any

from ladder.prompts import Style

GENERATION_CONFIG = "generation_config.json"
# Lists those of the end tokens that an export has only for its `completion` prompt.
LINE_ENDS = "line_end_token_id"


def write_greedy_config(folder: Path, tokenizer: Any, style: Style, max_new_tokens: int) -> None:
    """Replace the settings that the model has inherited. Only its special tokens stay."""
    from transformers import AutoConfig, GenerationConfig

    if (folder / GENERATION_CONFIG).exists():
        inherited = GenerationConfig.from_pretrained(folder)
    else:
        inherited = GenerationConfig.from_model_config(AutoConfig.from_pretrained(folder))
    forget_line_ends(inherited)
    ends = _token_list(inherited.eos_token_id) + _token_list(tokenizer.eos_token_id)
    line_ends = _line_ends(tokenizer) if style == "completion" else []
    settings = {
        # A temperature of 0 would make vLLM greedy too, but transformers could not save the model again.
        "do_sample": False,
        "max_new_tokens": max_new_tokens,
        "bos_token_id": inherited.bos_token_id,
        "pad_token_id": inherited.pad_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
        "eos_token_id": list(dict.fromkeys(ends + line_ends)) or None,
        LINE_ENDS: [token for token in line_ends if token not in ends] or None,
    }
    given = {name: value for name, value in settings.items() if value is not None}
    (folder / GENERATION_CONFIG).write_text(json.dumps(given, indent=2) + "\n")


def forget_line_ends(generation: Any) -> None:
    """Give a loaded export its own end tokens back, as ladder may ask it in either style."""
    line_ends = vars(generation).pop(LINE_ENDS, None)
    if line_ends:
        ends = [token for token in _token_list(generation.eos_token_id) if token not in line_ends]
        generation.eos_token_id = ends or None


def _line_ends(tokenizer: Any) -> list[int]:
    r"""Return the tokens that begin with a line break.

    vLLM leaves the text of a stop token out, so one such as `)\n` would cost the answer its last bracket.
    """
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    return [token for token, text in enumerate(texts) if text.startswith("\n")]


def _token_list(tokens: int | list[int] | None) -> list[int]:
    return [tokens] if isinstance(tokens, int) else list(tokens or ())
