"""Writes a model as plain weights, with its prompt, its settings for sampling and its card.

`ladder export` and MLflow's registry both get their folder from here.
"""

import logging
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import yaml

from ladder.config.loading import flatten, load_config, read_settings
from ladder.config.sections import PromptConfig
from ladder.errors import LadderError
from ladder.grading.prompting import solving_template
from ladder.process.secrets import find_secret
from ladder.results.arms import LADDER
from ladder.results.flavor import PromptFile
from ladder.results.ladder_pyfunc import PROMPT
from ladder.runs.contamination import TRAINED_ON, seen_by
from ladder.runs.layout import CONFIG, RunFolder
from ladder.runs.location import config_of_model, open_folder, run_of, stored_config, trained_model
from ladder.runs.model import fetch_model
from ladder.runs.model_card import CARD, model_card
from ladder.runs.model_prompt import trained_prompt
from ladder.runs.model_results import current_training, provenance_of
from ladder.runs.provenance import PROVENANCE, STARTED_WITH, Provenance, public_name
from ladder.runs.trust import recall
from ladder.sampling.adapters import adapter_base
from ladder.sampling.architecture import auto_class
from ladder.sampling.generation_config import write_greedy_config
from ladder.sampling.models import Dtype, check_model, load_tokenizer, save_merged
from ladder.sampling.templates import apply_template, fix_date, opening
from ladder.storage.destination import Destination
from ladder.storage.fetch import is_on_hub, local_model, model_file, pinned
from ladder.storage.files import copy, read_record, remove, write_record, write_text

# These name the run's own files, servers, machines and base model. `ladder solve` needs none of them.
LEFT_BEHIND = (
    *("revision", "data", "sampler", "controls", "tracking", "verifier.workers"),
    *("variants.writer.model", "variants.writer.sampler", "variants.library.source"),
    *("train.gpus", "train.nodes", "train.cpu_processes", "train.fsdp", "train.rollouts"),
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Source:
    """A model, and all that goes with it into an export."""

    model: str
    """Its pinned name."""
    weights: str
    """Where to load it from."""
    config: str | None
    """Where its config is. A model that ladder has not trained has none."""
    run: RunFolder | None
    """The run in whose folder it stands."""


def export(source: str, out: str, dtype: Dtype | None = None) -> None:
    """Write one folder of weights and tokenizer, with any adapter merged in."""
    # A run of format 1 may share its folder with the model that it started from.
    trained = trained_model(source) if stored_config(source) else None
    model = trained or pinned(source)
    check_model(model)
    destination = Destination(out)

    location = run_of(model)
    with open_folder(location, writing=False) if location else nullcontext() as run:
        # The run's config has the limits with which its current model was scored.
        is_current = run and current_training(run, model)
        config = stored_config(str(location)) if is_current else config_of_model(model)
        with destination.writing() as folder:
            _write(_Source(model, model, config, run), folder, dtype, name=destination.name)


def export_trained(run: RunFolder, folder: Path, *, name: str) -> None:
    """Export the model of a run that is open."""
    weights = fetch_model(run, LADDER)
    run.flush()
    model = pinned(run.locate(run.training(LADDER).model))
    _write(_Source(model, str(weights), str(run.config), run), folder, None, name=name)


def portable_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return a model's settings without those that are `LEFT_BEHIND`, secrets, or the folders of its code."""
    settings = deepcopy(settings)
    for key in LEFT_BEHIND:
        _drop(settings, key)
    options = settings.get("domain_options") or {}
    for option in [key for key, value in options.items() if find_secret(key, value)]:
        del options[option]  # A run of format 1 may have stored one.
    if "domain" in settings:
        settings["domain"] = public_name(str(settings["domain"]))
    rewards = (settings.get("train") or {}).get("rewards") or {}
    if functions := rewards.get("functions"):
        rewards["functions"] = {public_name(source): weight for source, weight in functions.items()}
    return settings


def _write(source: _Source, folder: Path, dtype: Dtype | None, *, name: str) -> None:
    """The config is not validated, which would need its domain to be installed here."""
    settings = read_settings(source.config) if source.config else None
    if not dtype and _is_for_vllm(settings or {}) and adapter_base(source.weights):
        dtype = _dtype_of(source.weights)
    save_merged(source.weights, folder, dtype)
    _write_trained_on(source.model, source.config, folder / TRAINED_ON)
    if not settings:
        return
    remove(folder / STARTED_WITH)
    prompt = _prompt_as_text(source, settings)
    settings = portable_settings(settings) | {"model": name, "prompt": prompt.model_dump(mode="json")}
    write_text(folder / CONFIG, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))

    tokenizer = load_tokenizer(str(folder))
    if fix_date(tokenizer):
        tokenizer.save_pretrained(folder)
    write_greedy_config(folder, tokenizer, prompt.style, prompt.max_new_tokens)
    prompt_file = _prompt_file(prompt, tokenizer)
    if prompt_file:
        write_record(folder / PROMPT, prompt_file)

    provenance = _provenance(source, dtype)
    write_record(folder / PROVENANCE, provenance)
    write_text(folder / CARD, model_card(name, provenance, prompt_file, loader=_loader(folder)))


def _prompt_as_text(source: _Source, settings: dict[str, Any]) -> PromptConfig:
    """For a checkpoint or a model of an earlier release, only the domain has a default's text."""
    prompt = trained_prompt(source.model, settings)
    if prompt.solve:
        return prompt
    try:
        config = load_config(settings)
        if not is_on_hub(source.model):
            recall(config, source.model)
        return prompt.model_copy(update={"solve": solving_template(config)})
    except LadderError as error:
        log.warning(
            "The export lacks the text of its prompt, which is the domain's. `ladder report RUN` takes the "
            "domain, and remembers it for the next export. %s",
            error,
        )
        return prompt


def _prompt_file(prompt: PromptConfig, tokenizer: Any) -> PromptFile | None:
    if not prompt.solve:
        return None
    is_chat = prompt.style == "chat"
    tokens = apply_template(tokenizer, prompt.solve, prompt.chat, tokenize=True) if is_chat else ()
    return PromptFile(
        style=prompt.style,
        template=prompt.solve,
        system=prompt.system,
        chat_template_kwargs=prompt.chat_template_kwargs or {},
        opening=opening(tokenizer, tokens) if is_chat else "",
        stop=() if is_chat else ("\n",),
        max_new_tokens=prompt.max_new_tokens,
    )


def _provenance(source: _Source, dtype: Dtype | None) -> Provenance:
    own = model_file(source.model, PROVENANCE)
    provenance = read_record(own, Provenance) if own else provenance_of(source.model, source.run)
    if not provenance.evaluation or dtype in (None, "float32"):
        return provenance
    if dtype == _dtype_of(source.weights) and not adapter_base(source.weights):
        return provenance
    evaluation = provenance.evaluation.model_copy(update={"rounded_to": dtype})
    return provenance.model_copy(update={"evaluation": evaluation})


def _loader(folder: Path) -> str:
    from transformers import AutoConfig

    return str(auto_class(AutoConfig.from_pretrained(folder)).__name__)


def _is_for_vllm(settings: dict[str, Any]) -> bool:
    """Whether vLLM sampled from the model in its run. Otherwise the exact merge, in float32, is the default.

    vLLM would round float32 to the nearest 16 bits, and much of an adapter away with them.
    """
    keys = flatten(settings)
    return "vllm" in (keys.get("sampler.backend"), keys.get("train.rollouts.backend"))


def _dtype_of(model: str) -> Dtype | None:
    """Return the type of the model's weights, or for an adapter of those under it."""
    from transformers import AutoConfig

    while base := adapter_base(model):
        model = base
    name: Any = str(AutoConfig.from_pretrained(local_model(model)).dtype).removeprefix("torch.")
    return name if name in get_args(Dtype) else None


def _write_trained_on(model: str, config: str | None, out: Path) -> None:
    """A checkpoint and a model of format 1 have no such file, and making it takes their run's domain."""
    if own := model_file(model, TRAINED_ON):
        copy(own, out)
    elif config and run_of(model):
        try:
            stored = load_config(config)
            recall(stored, model)
            write_record(out, seen_by(stored, model))
        except LadderError as error:
            log.warning("The export does not say what the model was trained on. %s", error)


def _drop(settings: Any, key: str) -> None:
    if not isinstance(settings, dict):
        return
    section, _, rest = key.partition(".")
    if rest:
        _drop(settings.get(section), rest)
    else:
        settings.pop(section, None)
