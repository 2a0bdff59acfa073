"""Recognises keys, tokens and passwords, by their name or by their form."""

import re
from collections.abc import Mapping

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
