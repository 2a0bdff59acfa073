"""Free-form settings that ladder passes on, to a chat template or a server.

Recognises keys, tokens and passwords, by their name or by their form.
"""

import json
import re
from collections.abc import Iterator, Mapping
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


HIDDEN = "***"

_SECRET_WORDS = re.compile(
    "apikey|auth|authorization|bearer|cookie|credential|credentials|jwt|passphrase|passwd|password|pat|"
    "pwd|secret"
)
# These are secrets unless the word before them says otherwise.
_AMBIGUOUS_WORDS = re.compile("keys?|tokens?")
_HARMLESS_BEFORE = re.compile(
    "answer|answers|cache|column|content|data|dict|field|foreign|gold|group|id|ignore|index|input|json|"
    "label|lookup|message|messages|metadata|metric|name|output|primary|problem|prompt|question|reference|"
    "required|response|result|reward|row|score|solution|sort|split|target|task|text|value|begin|blank|bos|"
    "cls|end|eos|eot|extra|first|image|last|mask|max|min|new|next|num|pad|padding|per|reasoning|sep|"
    "separator|special|start|stop|think|thinking|unk"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Such as the special tokens `<|im_end|>` and `[PAD]`, or a count in quotes.
_HARMLESS_VALUE = re.compile(r"<.*>|\[.*\]|\W*|\d{1,7}|true|false", re.IGNORECASE)

_SECRET_FORMS = (
    r"(?<![\w-])sk-(?=[\w-]*\d)(?:\w+-){0,2}\w{20}[\w-]*",  # OpenAI, Anthropic and many more
    r"\b(?:hf|gh[oprsu]|github_pat|gsk)_\w{30,}",  # Hugging Face, GitHub, Groq
    r"\b(?:glpat-|xox[abprs]-|AIza)[\w-]{20,}",  # GitLab, Slack, Google
    r"\bA[KS]IA[A-Z0-9]{16}\b",  # AWS
    r"\beyJ[\w-]{8,}\.eyJ[\w.-]+",  # a JSON web token
    r"\bBearer (?=\S*\d)[\w.~+/-]{16,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    r"(?<=://)(?:[^/\s]+|[^/\s:]+:(?!\d+/)\S+)(?=@)",  # a URL's user and password
    # A URL's query, a flag or a connection string.
    r"(?i:(?:[?&]|(?<!\S)--)(?:[\w-]*(?:key|token|secret|password|signature|credential)|sig|auth)=[^\s&]+)",
    r"(?i:\b(?:password|pwd|api[-_]?key|accountkey)=[^\s;]+)",
)
_SECRET_FORM = re.compile("|".join(_SECRET_FORMS))


def find_secret(key: str, value: object) -> str | None:
    """Return the dotted key of the first secret in a setting, at any depth."""
    if _SECRET_FORM.search(key):
        return hide_secrets(key)
    if isinstance(value, str):
        has_secret_name = _names_a_secret(key.rpartition(".")[2]) and not _HARMLESS_VALUE.fullmatch(value)
        return key if has_secret_name or _SECRET_FORM.search(value) else None
    entries = []
    if isinstance(value, Mapping):
        entries = [(f"{key}.{name}", item) for name, item in value.items()]
    elif isinstance(value, list | tuple):
        entries = [(key, item) for item in value]
    for name, item in entries:
        if found := find_secret(name, item):
            return found
    return None


def hide_secrets(text: str) -> str:
    return _SECRET_FORM.sub(HIDDEN, text)


def _names_a_secret(name: str) -> bool:
    """The last word decides, so `judge_key` names one and `judge_key_file` does not."""
    *_, before, last = ["", "", *(word.lower() for word in _WORD.findall(name))]
    if _AMBIGUOUS_WORDS.fullmatch(last):
        return not _HARMLESS_BEFORE.fullmatch(before)
    return bool(_SECRET_WORDS.fullmatch(last))
