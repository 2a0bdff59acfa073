"""A column that `data.columns` makes of several, as with `{Body} {Question}`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ladder.data.cells import MISSING, find, listed_columns, plain_name, written_text
from ladder.data.messages import are_content_parts, content_text, read_conversation
from ladder.errors import UnreadableError
from ladder.prompts import latex_arguments

_BRACES = re.compile(r"\{([^{}\\\s](?:[^{}\\]*[^{}\\\s])?)\}")
_LIKE_A_NAME = re.compile(r"[^\W\d][\w .\[\]-]*")


@dataclass(frozen=True)
class _Field:
    start: int
    end: int
    path: str
    is_required: bool
    """Otherwise it may be LaTeX, as in `x^{n}`, and stays as typed unless a column has that name."""


class Template:
    r"""Text with columns' names in braces. Those of a LaTeX command, as in `\boxed{answer}`, are text."""

    def __init__(self, text: str) -> None:
        self.text = text
        certain, possible = latex_arguments(text, only_certain=True), latex_arguments(text)
        self._fields = []
        for match in _BRACES.finditer(text):
            if match.start() not in certain:
                is_required = match.start() not in possible and bool(_LIKE_A_NAME.fullmatch(match[1]))
                self._fields.append(_Field(*match.span(), plain_name(match[1]), is_required))
        self.paths = [field.path for field in self._fields]
        self.required = [field.path for field in self._fields if field.is_required]

    def fill(self, record: Mapping[str, object]) -> str:
        """Return the text with a row's cells in it, or "" if they are all empty."""
        pieces, cells, position = [], [], 0
        for field in self._fields:
            value = find(record, field.path)
            if value is not MISSING:
                cells.append(_text(value, field.path))
                pieces += [self.text[position : field.start], cells[-1]]
                position = field.end
            elif field.is_required:
                raise UnreadableError(self.lacks(field.path, record))
        return "".join([*pieces, self.text[position:]]) if any(map(str.strip, cells)) else ""

    def lacks(self, path: str, record: Mapping[str, object]) -> str:
        """Say that the row has no column for that name in braces."""
        typed = next(
            self.text[field.start + 1 : field.end - 1] for field in self._fields if field.path == path
        )
        return (
            f"no column {typed!r}, which data.columns has in {self.text!r}. Found: {listed_columns(record)}. "
            f"If the braces are text, write {{ {typed} }}"
        )


def _text(value: object, path: str) -> str:
    conversation = read_conversation(value)
    if conversation is None:
        return content_text(value) if are_content_parts(value) else written_text(value)
    texts = [text for text in (conversation.system, conversation.problem, conversation.reply) if text]
    if len(texts) > 1:
        raise UnreadableError(
            f"{{{path}}} in data.columns holds messages of several roles. Name one, as in {{{path}.0}}"
        )
    return "".join(texts)
