"""Fits the default token limits to a run's models."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ladder.config import Config
from ladder.config.sections import SamplerConfig
from ladder.curriculum.sources.writer_requests import writer_request
from ladder.prompts import Chat
from ladder.sampling.models import find_model
from ladder.sampling.outline import Outline, reasons
from ladder.storage.fetch import pinned

REASONING_TOKENS = 8192
PROMPT_TOKENS = 1024


def with_token_limits(config: Config) -> Config:
    """Give a policy or a writer that reasons room to finish, unless the config sets its `max_new_tokens`."""
    prompt, writer = config.prompt, config.variants.writer
    changes = {}
    if prompt.style == "chat" and "max_new_tokens" not in prompt.model_fields_set:
        limit = _limit_for_reasoning(config.model, config.sampler, prompt.chat)
        if limit > prompt.max_new_tokens:
            changes["prompt.max_new_tokens"] = limit

    writes_in_a_chat = config.variants.rule_share < 1 and (writer.style or prompt.style) == "chat"
    if writes_in_a_chat and "max_new_tokens" not in writer.model_fields_set:
        chat = writer_request(config, "", "chat", temperature=0, seed=0).chat
        limit = _limit_for_reasoning(writer.model or config.model, writer.sampler or config.sampler, chat)
        if limit > writer.max_new_tokens:
            changes["variants.writer.max_new_tokens"] = limit
    return config.replace(changes) if changes else config


def _limit_for_reasoning(model: str, sampler: SamplerConfig, chat: Chat) -> int:
    """Return 0 for a model that does not reason, is on a server, or cannot be had."""
    if sampler.backend == "openai":
        return 0
    with TemporaryDirectory() as scratch:
        try:
            find_model(pinned(model))
            outline = Outline.fetch(model, Path(scratch))
        except Exception:  # each store's client has its own; the check of the models reports it
            return 0
        if not reasons(outline.chat_template(), chat):
            return 0
        context = outline.context(sampler)
    return min(REASONING_TOKENS, context - PROMPT_TOKENS) if context else REASONING_TOKENS
