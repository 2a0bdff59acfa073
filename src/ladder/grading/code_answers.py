"""Finds the code in a reply, whose indentation matters and in which a tag or a box is only text."""

import re
from typing import NamedTuple

_OPENING = re.compile(
    r"(?:^(?P<indent>[ \t]*+)|(?<=<answer>) *+)(?P<marks>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#.-]*+)"
    r"[^`\n]*\n",
    re.MULTILINE | re.IGNORECASE,
)
_NOT_PROGRAMMING = re.compile(r"|te?xt|plaintext|output|(?:la)?tex|math|markdown|md|xml|html", re.IGNORECASE)
_DEFINITION = r"(?:async |pub |export )?(?:def|fn|func|function) \w+ *[(<]|class \w+ *[:({]|#include\b"
_DEFINES = re.compile(rf"^[ \t]*(?:{_DEFINITION})", re.MULTILINE)
_STATEMENT = re.compile(
    rf"""^[ \t]*(?:{_DEFINITION}|import \w|from \S+ import |(?:return|yield|raise|assert|pass|lambda)\b"""
    r"""|print\w*\(|(?:for|while|if|with) .*: *$|[\w.]+ (?:[-+*/]=|= [rfb]?["'])|self\.)"""
    r"""|[a-z_\])]\.[a-z_]{2,}\(|\) *[{;] *$""",
    re.MULTILINE,
)
_STRING = "|".join(rf"{quote * 3}.*?{quote * 3}|{quote}(?:\\.|[^{quote}\\\n])*+{quote}" for quote in "'\"")
# A comment may mention a pair of tags, and ends at a closing tag that stands alone.
_COMMENT = r"(?:#|// )(?:<answer>[^\n]{0,200}?</answer>|(?!</answer>)[^\n])*+"
_IN_CODE = re.compile(rf"{_STRING}|{_COMMENT}|(?P<tag></?answer>)", re.DOTALL | re.IGNORECASE)
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t\r]*\n)+")


class Fence(NamedTuple):
    """A fenced block of Markdown, and where it stands in the reply."""

    text: str
    start: int
    end: int
    is_code: bool


def is_code(text: str) -> bool:
    """Whether the text has a statement of a common programming language."""
    return _STATEMENT.search(text) is not None


def trimmed(text: str) -> str:
    """Remove the space around an answer, but keep the indentation of code and of several lines."""
    lines = _LEADING_BLANK_LINES.sub("", text.rstrip())
    is_padded = re.match(r" \S", text)  # as in `<answer> text </answer>`
    return lines if ("\n" in lines or is_code(lines)) and not is_padded else lines.lstrip()


def fences(text: str) -> list[Fence]:
    """Return the fenced blocks, up to the first that is never closed."""
    found, end = [], 0
    while opening := _OPENING.search(text, end):
        marks = rf"{opening['marks']}[`~]*+"
        on_its_own_line = rf"^[ \t]*+{marks}[ \t\r]*+$"
        at_the_end = rf"(?<![`~]){marks}(?=\s*+(?:</answer>|\Z))"
        pattern = re.compile(f"{on_its_own_line}|{at_the_end}", re.MULTILINE | re.IGNORECASE)
        closing = pattern.search(text, opening.end())
        if not closing:
            break
        end = closing.end()
        # A block in a list is indented as a whole.
        lines = text[opening.end() : closing.start()].split("\n")
        body = "\n".join(line.removeprefix(opening["indent"] or "") for line in lines)
        is_program = not _NOT_PROGRAMMING.fullmatch(opening["language"]) or is_code(body)
        holds_the_tags = body.lstrip().lower().startswith("<answer>")
        found.append(Fence(body, opening.start(), end, is_program and not holds_the_tags))
    return found


def ends_in_a_fence(text: str) -> bool:
    """Whether a fenced block was opened and never closed."""
    closed = fences(text)
    return _OPENING.search(text, closed[-1].end if closed else 0) is not None


def outside_strings(code: str) -> str:
    """Return the code without its strings and comments."""
    return _IN_CODE.sub(" ", code)


def candidates(blocks: list[Fence]) -> list[Fence]:
    """Return the blocks that may be the answer. A definition is often followed by its use and its output."""
    defining = [block for block in blocks if _DEFINES.search(block.text)]
    return defining or [block for block in blocks if block.is_code] or blocks


def without_code(text: str) -> str:
    """Blank out the fenced code, and leave all else in its place."""
    for block in fences(text):
        if block.is_code:
            text = text[: block.start] + "`" * (block.end - block.start) + text[block.end :]
    return text


def next_tag_in_code(text: str, start: int) -> int:
    """Return the position of the next answer tag that is in no string or comment, or else the text's end."""
    for token in _IN_CODE.finditer(text, start):
        if token["tag"]:
            return token.start()
    return len(text)
