"""Free-form settings that ladder passes on, to a domain, a chat template or a server."""

import json
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from ladder.process.secrets import holds_a_secret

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
