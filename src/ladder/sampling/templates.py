"""Puts a prompt through a model's chat template."""

import logging
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any

from jinja2 import TemplateError

from ladder.errors import LadderError
from ladder.prompts import Chat
from ladder.sampling.reasoning import opened_by
from ladder.sampling.sampler import Request

# Enough for the longest mark of reasoning at a token a byte.
_TOKENS_OF_AN_OPENING = 48
# Some templates show the model today's date, which would change seeded results overnight. Llama 3.1's
# always shows this one.
DATE = datetime(2024, 7, 26)
_DATE_MACRO = "{% macro strftime_now(format) %}"

log = logging.getLogger(__name__)


def encode_prompt(tokenizer: Any, request: Request) -> tuple[int, ...]:
    if request.style == "completion":
        return tuple(tokenizer.encode(request.prompt))
    return tuple(apply_template(tokenizer, request.prompt, request.chat, tokenize=True))


def apply_template(tokenizer: Any, prompt: str, chat: Chat, *, tokenize: bool) -> Any:
    """Return the tokens, or else the text, up to where the model's reply begins."""
    if not tokenizer.chat_template:
        raise LadderError(
            f"{tokenizer.name_or_path} has no chat template. Use an instruction-tuned model, or set the "
            "prompts' style to completion."
        )
    _warn_of_unused(tokenizer, prompt, chat)
    return _render(tokenizer, prompt, chat, tokenize=tokenize)


def opening(tokenizer: Any, prompt: Sequence[int]) -> str:
    """Return the mark with which the chat template opened the model's reasoning, if it did."""
    return opened_by(tokenizer.decode(list(prompt[-_TOKENS_OF_AN_OPENING:])))


def fix_date(tokenizer: Any) -> bool:
    """Put the date that ladder shows into the chat template itself. Return whether that changed it."""
    before = tokenizer.chat_template
    if isinstance(before, dict):
        tokenizer.chat_template = {name: _with_fixed_date(template) for name, template in before.items()}
    elif before:
        tokenizer.chat_template = _with_fixed_date(before)
    return bool(tokenizer.chat_template != before)


def _render(tokenizer: Any, prompt: str, chat: Chat, *, tokenize: bool = False) -> Any:
    try:
        return tokenizer.apply_chat_template(
            chat.messages(prompt),
            chat_template=_with_fixed_date(
                tokenizer.get_chat_template(tools=chat.template_kwargs.get("tools"))
            ),
            add_generation_prompt=True,
            tokenize=tokenize,
            return_dict=False,
            **chat.template_kwargs,
        )
    except TemplateError as error:
        raise LadderError(
            f"The chat template of {tokenizer.name_or_path} refused the prompt: {str(error).rstrip('.')}. "
            "Check `system` and `chat_template_kwargs`, under `prompt` and `variants.writer`."
        ) from None


@cache
def _with_fixed_date(template: str) -> str:
    """Make `strftime_now` give `DATE`. A template cannot be passed a function, so it gets a macro."""
    if "strftime_now" not in template or template.startswith(_DATE_MACRO):
        return template
    codes = [f"%{unpadded}{letter}" for letter in "aAbBcCdDeFGHIjmMpRSTuUVwWxXyY" for unpadded in ("", "-")]
    filters = "".join(f" | replace({code!r}, {DATE.strftime(code)!r})" for code in codes)
    return _DATE_MACRO + "{{ format" + filters + " }}{% endmacro %}\n" + template


def _warn_of_unused(tokenizer: Any, prompt: str, chat: Chat) -> None:
    """A template passes over what it does not know, without a word."""
    for name in chat.template_kwargs:
        if name not in str(tokenizer.chat_template):
            _warn_once(tokenizer.name_or_path, f"the variable {name!r} of chat_template_kwargs")
    if chat.system:
        shown = _render(tokenizer, prompt, chat)
        without = Chat(None, chat.template_kwargs)
        if chat.system.strip() not in shown and shown == _render(tokenizer, prompt, without):
            _warn_once(tokenizer.name_or_path, "the system prompt")


@cache
def _warn_once(model: str, setting: str) -> None:
    log.warning("The chat template of %s makes no use of %s.", model, setting)
