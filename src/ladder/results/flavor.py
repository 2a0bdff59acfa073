"""Packages a model in MLflow's transformers flavor, which loads without ladder."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from ladder.config import Config
from ladder.grading.solver import solving_template
from ladder.prompts import fill
from ladder.sampling.models import load_tokenizer

REQUIREMENTS = ("torch", "transformers", "accelerate")
# Stands for the problem while braces are escaped. A system prompt may hold `{problem}` as plain text.
PLACE = "\0"


def save_flavor(config: Config, weights: Path, out: Path) -> None:
    """As a pyfunc, the model takes problems, and answers greedily from the prompt that it was trained on."""
    from mlflow.models import infer_signature
    from mlflow.transformers import save_model

    from ladder.sampling.codec import line_end_tokens
    from ladder.sampling.templates import apply_template

    tokenizer: Any = load_tokenizer(str(weights))
    prompt = fill(solving_template(config), problem=PLACE)
    decoding = {"do_sample": False, "repetition_penalty": 1.0, "max_new_tokens": config.prompt.max_new_tokens}
    if config.prompt.style == "chat":
        prompt = apply_template(tokenizer, prompt, config.prompt.chat, tokenize=False)
        extras: dict[str, Any] = {"add_special_tokens": False}
    else:
        extras = {"eos_token_id": sorted(line_end_tokens(tokenizer) | {tokenizer.eos_token_id})}
    save_model(
        str(weights),
        str(out),
        task="text-generation",
        prompt_template=prompt.replace("{", "{{").replace("}", "}}").replace(PLACE, "{prompt}"),
        model_config=decoding | extras,
        signature=infer_signature(["problem"], ["completion"]),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS],
    )
