"""Reads chat messages in a cell: OpenAI's `role` and `content`, or ShareGPT's `from` and `value`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ladder.data.cells import cell_text, decoded
from ladder.errors import UnreadableError

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "bot": "assistant",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_ATTACHMENTS = ("images", "image", "audio", "tool_calls", "function_call")
_STARTS_LIKE_MESSAGES = re.compile(r"""\s*\[\s*\{\s*(["'])(?:role|content|from|value)\1\s*:""")
_NAMES_A_SPEAKER = re.compile(
    rf"""(["'])(?:role|from)\1\s*:\s*(["'])(?:{"|".join(_ROLES)})\2""", re.IGNORECASE
)

Message = Mapping[str, object]


@dataclass(frozen=True)
class Conversation:
    system: str
    problem: str
    """The user's message. Earlier turns stand before it, as a transcript."""
    reply: str
    """The assistant's message at the end, if there is one."""


def read_conversation(value: object) -> Conversation | None:
    """Return None for a cell that holds no messages. Raise `UnreadableError` if some are not text."""
    messages = _messages(value)
    if messages is None:
        return None
    turns = [_turn(message) for message in messages]
    system: list[str] = []
    reply: list[str] = []
    while turns and turns[0][0] == "system":
        system.append(turns.pop(0)[1].strip())
    # An empty message at the end only marks whose turn it is.
    while turns and (turns[-1][0] == "assistant" or not turns[-1][1].strip()):
        reply.insert(0, turns.pop()[1])
    if all(role == "user" for role, _ in turns):
        shown = [text for _, text in turns]
    elif turns[-1][0] == "user":
        shown = [f"{role.capitalize()}: {text}" for role, text in turns]
    else:
        raise UnreadableError("a system message follows the user's last one. Move it to the start")
    return Conversation(_joined(system), _joined(shown), _joined(reply))


def are_content_parts(value: object) -> bool:
    """Whether it is the content of one message, as in `[{"type": "text", "text": "..."}]`."""
    return (
        isinstance(value, list)
        and all(isinstance(part, dict) and "type" in part for part in value)
        and any("text" in part for part in value)
    )


def content_text(content: object) -> str:
    """Return the text of a message, whose content is a text or a list of parts."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list | dict):
        return cell_text(content)
    texts = []
    for part in content if isinstance(content, list) else [content]:
        if not isinstance(part, dict):
            texts.append(content_text(part))
            continue
        # Parquet gives every part all the fields that any has, and leaves the others empty.
        filled = [name for name, field in part.items() if field is not None]
        kind = part.get("type") or next((name for name in filled if name != "text"), "text")
        if kind not in _TEXT_PARTS:
            raise UnreadableError(f"a message has a part of the type {kind!a:.40}, and only text is read")
        texts.append(content_text(part.get("text")))
    return "\n".join(texts)


def _messages(value: object) -> Sequence[Message] | None:
    if isinstance(value, str):
        if not (value.lstrip().startswith("[") and _NAMES_A_SPEAKER.search(value)):
            return None
        text, value = value, decoded(value)
        # As text, the messages would show the model its own answer.
        if isinstance(value, str) and _STARTS_LIKE_MESSAGES.match(text):
            raise UnreadableError(
                "it holds chat messages, but not as valid JSON, which has double quotes. Save the file as "
                "JSON Lines or Parquet"
            )
    items: list[Any] = value if isinstance(value, list) else [value]
    have_speakers = all(isinstance(item, dict) and ("role" in item or "from" in item) for item in items)
    return items if have_speakers and any("content" in item or "value" in item for item in items) else None


def _turn(message: Message) -> tuple[str, str]:
    """Return the role and the text."""
    speaker = cell_text(message.get("role") or message.get("from"))
    if speaker.lower() not in _ROLES:
        raise UnreadableError(
            f"a message has the role {speaker[:40]!a}, and only system, user and assistant are read"
        )
    for name in _ATTACHMENTS:
        if message.get(name):
            raise UnreadableError(f"a message has {name!r}, and only text is read")
    if "content" not in message and "value" not in message:
        raise UnreadableError("a message has no 'content'")
    content = message.get("content")
    return _ROLES[speaker.lower()], content_text(message.get("value") if content is None else content)


def _joined(texts: Sequence[str]) -> str:
    return "\n\n".join(text for text in texts if text.strip())
