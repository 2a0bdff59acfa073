"""Tells a model's reasoning, where an answer is only a draft, from the reply that follows it."""

import re
from collections.abc import Mapping
from typing import Any

OPENING, CLOSING = "<think>", "</think>"

_MARKS = {
    OPENING: CLOSING,
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<seed:think>": "</seed:think>",
    "[think]": "[/think]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|start_thinking|>": "<|end_thinking|>",  # Command
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",  # gpt-oss
}
_MARK = re.compile("|".join(map(re.escape, [*_MARKS, *_MARKS.values()])), re.IGNORECASE | re.ASCII)
_OPENING_AT_THE_END = re.compile(rf"(?:{'|'.join(map(re.escape, _MARKS))})\s*\Z", re.IGNORECASE | re.ASCII)
# Each is the name of a message's field in some APIs, and the type of a part of its content in others.
_REASONING = ("reasoning_content", "reasoning", "thinking")


def after_reasoning(text: str) -> str | None:
    """Return what follows the last of the reasoning, or None if the text ends inside it.

    A closing mark needs no opening one, which a chat template may have written.
    """
    start, awaited = 0, None
    for found in _MARK.finditer(text):
        mark = found[0].lower()
        if mark in _MARKS:
            awaited = awaited or _MARKS[mark]
        elif awaited in (None, mark):
            start, awaited = found.end(), None
    return None if awaited else text[start:]


def opened_by(prompt: str) -> str:
    """Return the mark with which a prompt begins the model's reasoning, or else the empty string.

    It belongs in front of the completion, which would pass for a reply if its reasoning never ended.
    """
    found = _OPENING_AT_THE_END.search(prompt)
    return found[0] if found else ""


def closed_by(prompt: str) -> bool:
    """Whether a prompt ends the model's reasoning for it."""
    return prompt.rstrip().lower().endswith(tuple(_MARKS.values()))


def has_a_mark(text: str) -> bool:
    return _MARK.search(text) is not None


def as_reasoning(reply: str, template: str, *, is_whole: bool) -> str:
    """Put a reply's working, or the beginning of one, between the marks that a chat template uses."""
    if has_a_mark(reply):
        return reply
    opening = next((mark for mark in _MARKS if mark in template.lower()), OPENING)
    closing = _MARKS[opening]
    if opening.upper() in template:
        opening, closing = opening.upper(), closing.upper()
    working, tag, answer = reply.rpartition("<answer>")
    if tag:
        return f"{opening}\n{working}{closing}\n{tag}{answer}"
    return f"{opening}\n{reply}\n{closing}\n{reply.splitlines()[-1]}" if is_whole else f"{opening}\n{reply}"


def began_in_reasoning(text: str) -> bool:
    """Whether the text closes reasoning that it did not open."""
    first = _MARK.search(text)
    return first is not None and first[0].lower() not in _MARKS


def message_text(message: Mapping[str, Any]) -> str:
    """Return the text that the model wrote, from an assistant's message as servers and trainers pass it.

    Reasoning that was sent apart goes back between marks. It is left open if no reply follows it.
    """
    content = message.get("content")
    parts = content if isinstance(content, list) else [content]
    reply = _text([part for part in parts if not _is_reasoning(part)])
    # Some servers send the same reasoning under two names.
    sources = [*map(message.get, _REASONING), [part for part in parts if _is_reasoning(part)]]
    reasoning = next(filter(str.strip, map(_text, sources)), None)
    if reasoning is None:
        return reply
    return f"{OPENING}{reasoning}{CLOSING}{reply}" if reply.strip() else f"{OPENING}{reasoning}"


def _is_reasoning(part: object) -> bool:
    return isinstance(part, Mapping) and part.get("type") in _REASONING


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, Mapping):
        return _text([content.get(key) for key in ("text", *_REASONING)])
    return content if isinstance(content, str) else ""
