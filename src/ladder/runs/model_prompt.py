"""The prompt that a model was trained with, and its use by a config that leaves the prompt open."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ladder.config import Config
from ladder.config.admission import check_settings
from ladder.config.sections import PromptConfig
from ladder.data import Problem
from ladder.domain import DEFAULT_DOMAIN
from ladder.errors import LadderError
from ladder.grading.prompting import solving_template
from ladder.prompts import Chat
from ladder.runs.location import config_of_model, read_stored
from ladder.runs.plan import Plan, plan
from ladder.runs.provenance import public_name, started_with
from ladder.sampling.generation_config import GENERATION_CONFIG, LINE_ENDS
from ladder.storage import hub
from ladder.storage.fetch import is_on_hub, model_file, pinned

log = logging.getLogger(__name__)


def trained_prompt(model: str, settings: dict[str, Any]) -> PromptConfig:
    """Return the prompt in the settings of a pinned model, with the text of a default if that was stored."""
    prompt = Config.validated({"model": model, "prompt": settings.get("prompt") or {}}).prompt
    start = None if prompt.solve else started_with(model)
    return prompt.model_copy(update={"solve": start.prompt}) if start else prompt


def prompt_from_model(config: Config) -> dict[str, Any]:
    """Return, by dotted key, what a trained model's own prompt adds to the config's."""
    if is_on_hub(config.model) and config.sampler.backend == "openai":  # The name is the server's own.
        return {}
    model = pinned(config.model, config.revision)
    stored = config_of_model(model)
    if not stored:
        return {}
    settings, added = read_stored(stored), {}
    # The prompt of one domain does not suit the problems of another.
    if public_name(settings.get("domain", DEFAULT_DOMAIN)) == public_name(config.domain):
        added = _added(config, trained_prompt(model, settings))
    _refuse_chat_by_vllm(config.replace(added), model)
    return added


def _added(config: Config, own: PromptConfig) -> dict[str, Any]:
    """Return the keys of `own` that the config leaves open, or none if it chooses another style or text."""
    prompt, given = config.prompt, config.prompt.model_fields_set
    text = _text(config, own)
    default = _text(config, own.model_copy(update={"solve": None}))
    if _chooses_other_style(prompt, own) or ("solve" in given and (prompt.solve or default) != text):
        log.warning("%s gets the config's prompt, and was trained with another.", config.model)
        return {}
    added = {}
    for key in PromptConfig.model_fields:
        if key not in given:
            added[f"prompt.{key}"] = getattr(own, key)
    if text == default:
        added.pop("prompt.solve", None)
    return added


def plan_with_models_prompt(
    config: Config, stored: Plan | None, given: Mapping[str, Sequence[Problem]]
) -> Plan:
    """Make the plan. It keeps what the model's prompt adds, so a run resumes without asking the model."""
    if stored and _resumes(config, stored.config):
        return plan(config, stored, given, stored.from_model)
    check_settings(config)
    return plan(config, stored, given, prompt_from_model(config))


def _resumes(config: Config, before: Config) -> bool:
    """Whether all is as before that decides if the model's prompt applies."""
    is_other_text = "solve" in config.prompt.model_fields_set and config.prompt.solve != before.prompt.solve
    # A checker's file may move, or become a module.
    is_other_domain = config.domain.rpartition(":")[2] != before.domain.rpartition(":")[2]
    if is_other_text or is_other_domain or _chooses_other_style(config.prompt, before.prompt):
        return False
    names = (before.model, hub.split_revision(before.model)[0])
    return config.model in names or pinned(config.model, config.revision) in names


def _chooses_other_style(prompt: PromptConfig, other: PromptConfig) -> bool:
    chooses_style = "style" in prompt.model_fields_set or prompt.chat != Chat()
    return chooses_style and prompt.style != other.style


def _text(config: Config, prompt: PromptConfig) -> str:
    return prompt.solve or solving_template(config.model_copy(update={"prompt": prompt}))


def _refuse_chat_by_vllm(config: Config, model: str) -> None:
    """vLLM takes its end tokens from the model's own file, whatever ladder asks for."""
    uses_vllm = "vllm" in (config.sampler.backend, config.train.rollouts.backend)
    writer = config.variants.writer
    has_chat = config.prompt.style == "chat" or (writer.style == "chat" and not writer.model)
    path = model_file(model, GENERATION_CONFIG) if uses_vllm and has_chat else None
    if path and json.loads(path.read_bytes()).get(LINE_ENDS):
        raise LadderError(
            f"{config.model} was exported for the `completion` style, so vLLM would end each chat reply "
            f"after one line. Give its run's folder, or in its {GENERATION_CONFIG} delete {LINE_ENDS}, and "
            "those tokens from eos_token_id."
        )
