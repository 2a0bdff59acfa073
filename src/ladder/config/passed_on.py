"""Free-form settings that ladder passes on, to a chat template or a server."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

# Every stored config has passed these two, and must go on doing so. New work meets `secrets.py` as well.
_SECRET_NAME = re.compile(
    r"(api|access|private|subscription)[-_]?key|secret|passw(or)?d|authorization|credential|^(key|auth)$"
    r"|(^|access|api|auth|bearer|hf|refresh|session)[-_]?token$",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"\b(sk-[\w-]{8}|hf_\w{20}|Bearer [\w.~+/-]{8})|://[^/\s]+@")

# These decide what is rendered, and in what form, rather than being variables of the template.
_RENDERING = (
    *("add_generation_prompt", "chat_template", "continue_final_message", "conversation", "max_length"),
    *("messages", "padding", "return_dict", "return_tensors", "tokenize", "truncation"),
)
# Ladder sends these, or relies on their absence.
_OWN_FIELDS = ("model", "messages", "prompt", "max_tokens", "max_completion_tokens", "n", "stop", "stream")
# These vary from request to request, but some servers refuse them.
_REMOVABLE_FIELDS = ("temperature", "seed")


def _json_without_secrets(value: object) -> object:
    """A config is stored and logged, so a secret is refused. No error repeats a value."""
    if not isinstance(value, dict):
        raise ValueError("give names and values, such as {name: value}")
    try:
        plain = json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("give only values that JSON has; put a date in quotes") from None
    if holds_a_secret(plain):
        raise ValueError(
            "this looks like a secret, and a config is stored and logged; keep it in an environment "
            "variable, which a domain's code can read and a sampler's `key_variable` can name"
        )
    return plain


def holds_a_secret(value: object) -> bool:
    entries = _entries("", value)
    return any(_SECRET_NAME.search(name) or _SECRET_VALUE.search(f"{name} {text}") for name, text in entries)


def _entries(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield every name at any depth, with its value if that is text."""
    yield name, value if isinstance(value, str) else ""
    if isinstance(value, dict):
        for entry in value.items():
            yield from _entries(*entry)
    elif isinstance(value, list):
        for item in value:
            yield from _entries(name, item)


def _only_variables(arguments: dict[str, Any]) -> dict[str, Any]:
    for name in _RENDERING:
        if name in arguments:
            raise ValueError(f"ladder sets {name!r} itself; give only variables of the template")
    return arguments


def _only_extras(fields: dict[str, Any]) -> dict[str, Any]:
    if "chat_template_kwargs" in fields:
        raise ValueError("set chat_template_kwargs under `prompt` or `variants.writer`, for every backend")
    for name, value in fields.items():
        if name in _OWN_FIELDS:
            hint = "; `token_limit_field` chooses its name" if name.endswith("tokens") else ""
            raise ValueError(f"ladder sets {name!r} itself{hint}")
        if name in _REMOVABLE_FIELDS and value is not None:
            raise ValueError(f"ladder sets {name!r} itself; give only null, which leaves it out")
    return fields


_Json = Annotated[dict[str, Any], BeforeValidator(_json_without_secrets)]
DomainOptions = _Json
TemplateKwargs = Annotated[_Json, AfterValidator(_only_variables)]
ExtraBody = Annotated[_Json, AfterValidator(_only_extras)]
