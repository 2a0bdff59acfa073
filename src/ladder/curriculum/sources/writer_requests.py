"""Samples the writer model, and takes lists out of its replies. Their text is cut up, never interpreted."""

import logging
import re
from collections.abc import Sequence

from ladder.config import Config
from ladder.prompts import Chat, Style
from ladder.sampling.reasoning import after_reasoning
from ladder.sampling.sampler import Completion, Request, Sampler

CHAT_MIN_P = 0.05
# The share of a batch that one cause may spoil without a warning.
FEW_LOST = 0.1

_LIST_MARK = re.compile(r"\s*(?:\d{1,3}[.):]|[-*•])\s+")

log = logging.getLogger(__name__)


def writer_request(
    config: Config, prompt: str, style: Style, *, temperature: float, seed: int, count: int = 1
) -> Request:
    return Request(
        prompt=prompt,
        style=style,
        max_new_tokens=config.variants.writer.max_new_tokens,
        count=count,
        temperature=temperature,
        seed=seed,
        chat=_chat(config),
        min_p=_min_p(config, style),
    )


def sample_writer(sampler: Sampler, requests: Sequence[Request]) -> list[list[Completion]]:
    """Sample the writer, and name the likely cause if many of its replies are cut off."""
    groups = sampler.sample(requests)
    in_reasoning = in_noise = 0
    for request, group in zip(requests, groups, strict=True):
        for reply in group:
            if reply.truncated and after_reasoning(reply.text) is None:
                in_reasoning += 1
            elif reply.truncated and request.style == "chat":
                in_noise += request.temperature > 1 and not request.min_p
    replies = sum(map(len, groups))
    if in_reasoning > FEW_LOST * replies:
        log.warning(
            "%d of the writer's %d replies were cut off while it was still reasoning, and gave nothing. "
            "Raise variants.writer.max_new_tokens, or turn its reasoning off: for SmolLM3 and Qwen3, set "
            "variants.writer.chat_template_kwargs={enable_thinking: false}.",
            in_reasoning,
            replies,
        )
    if in_noise > FEW_LOST * replies:
        log.warning(
            "%d of the writer's %d replies ran to their limit at a temperature above 1, where a model may "
            "write noise. Set variants.writer.min_p=%g, or lower variants.temperatures.",
            in_noise,
            replies,
            CHAT_MIN_P,
        )
    return groups


def list_items(reply: Completion, tag: str) -> list[str]:
    """Return what stands between `<tag>` tags, or failing that the items of a list, or else every line.

    Reasoning is skipped, and so is an item that the token limit cut short. The plain lines of a reply that
    was cut off are no list: they may be reasoning whose marks a server dropped.
    """
    text = after_reasoning(reply.text) or ""
    if f"<{tag}>" in text:
        pieces = (piece.partition(f"</{tag}>") for piece in text.split(f"<{tag}>")[1:])
        items = [item for item, closed, _ in pieces if closed]
    else:
        lines = text.split("\n")[: -1 if reply.truncated else None]
        items = [_LIST_MARK.sub("", line, count=1) for line in lines if _LIST_MARK.match(line)]
        if not (items or reply.truncated):
            items = lines
    return [item.strip() for item in items if item.strip()]


def _chat(config: Config) -> Chat:
    """Variables belong to one model's template, so only the policy inherits those under `prompt`."""
    writer = config.variants.writer
    variables = writer.chat_template_kwargs
    if variables is None and writer.model is None:
        variables = config.prompt.chat_template_kwargs
    return Chat(writer.system, variables or {})


def _min_p(config: Config, style: Style) -> float:
    """One stray token can turn the rest of a list into noise, while in `completion` it costs one line."""
    writer = config.variants.writer
    if writer.min_p is not None:
        return writer.min_p
    return CHAT_MIN_P if style == "chat" else 0.0
