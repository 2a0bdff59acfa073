r"""Finds the `\boxed{}` answers in a text, and takes the boxes off."""

import re
from typing import NamedTuple

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]")
_DEGREES = re.compile(r" *\^ *(?:\\circ\b|\{ *\\circ *\})")
MATHS_IN_LETTERS = r"(?:a|arc)?(?:sin|cos|tan|cot|sec|csc)h?|ln|log|exp|sqrt|abs|erf|pi"
# These bind to a box beside them. `\Omega`, and `\mu` before a letter, are units.
_BINDING_COMMAND = (
    rf"\\(?:{MATHS_IN_LETTERS}|[dtc]?frac|[dt]?binom|div|pm|mp|alpha|beta|gamma|delta|(?:var)?(?:epsilon|phi)"
    r"|theta|lambda|rho|sigma|tau|omega|hbar|mu(?!\s*[\\A-Za-z]))(?![A-Za-z])"
)
_FACTOR = rf"(?: |\\[,;! ])*(?:{_BINDING_COMMAND}|[√π×·÷±])|[(\d]|[A-Za-z]\b| +[b-z](?:[$^]|\\[)\]])"
# What continues the formula that a box is part of, as in `\boxed{x^2} + C`, up to the formula's end.
_REST_OF_A_FORMULA = re.compile(
    rf"(?: *(?:[-+/^]|\\cdot|\\times)|(?={_FACTOR}))(?:(?!\\[)\]\\]|\\end|\\boxed|[.,]\s)[^$<\n])+"
)
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_TAKES_BRACES = rf"\\[dtc]?(?:frac|binom)\s*(?:{_GROUP}|\w)?|\\sqrt\s*(?:\[\w+\])?|\^"
_OPEN_ARGUMENT = re.compile(
    rf"(?:(?:{_TAKES_BRACES})\s*\{{(?:[^{{}}$]|{_GROUP})*|{_BINDING_COMMAND} *(?:(?:\\left)?\( *)?)\Z"
)
_LONGEST_ARGUMENT = 200
# A word of a sentence. Two letters are more often a product.
_PROSE = re.compile(
    rf"(?:\b(?:I|a) |\\text\w*\s*\{{\s*)?(?<![\\\w])(?!(?:{MATHS_IN_LETTERS}|const|constant)\b)"
    r"(?:[^\W\d_]{3,}|a[nst]|i[fnst]|o[fnr]|[dnst]o|[bw]e|[bm]y|I'\w+|i\.e|e\.g)\b(?!\()",
    re.IGNORECASE,
)
_ATOM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]|\\[A-Za-z]+")
_BINDS_BEFORE = re.compile(rf"(?:[-/^*×·\d)}}]|\\cdot|\\times|\\div|\b(?:{MATHS_IN_LETTERS})) *\Z|\w\Z")
_BINDS_AFTER = re.compile(
    rf" *(?:[/^*×·(]|\\(?!q?quad|text|right|end)[A-Za-z]|(?:{MATHS_IN_LETTERS}|[b-z])\b)|\w"
)
_NEIGHBOURHOOD = 12
# Each takes a pass over the text, and a model may repeat itself to its last token.
_MOST_BOXES = 100


class Span(NamedTuple):
    """A tag, a box or a block of code: what it holds, and where it stands in the reply."""

    text: str
    start: int
    end: int

    @property
    def is_used(self) -> bool:
        """An empty tag or box, as in `<answer>...</answer>`, only mentions the format."""
        return bool(self.text.strip(". …"))


def find_boxes(reply: str) -> list[Span]:
    """There are none if one was left open. A box that begins a longer formula stands for all of it."""
    spans, end = [], 0
    while box := _BOX.search(reply, end):
        closing = closing_brace(reply, box.end())
        if closing is None:
            return []
        degrees = _DEGREES.match(reply, closing + 1)
        end = degrees.end() if degrees else closing + 1
        rest = _rest_of_the_formula(reply, end)
        end += len(rest)
        text = reply[box.start() : end] if rest else reply[box.end() : closing]
        spans.append(Span(unboxed(text).strip(), box.start(), end))
    return [span for span in spans if span.is_used]


def has_open_box(text: str) -> bool:
    return _BOX.search(unboxed(text)) is not None


def is_argument(text: str, box: Span) -> bool:
    r"""Whether a command acts on the box, as in `\frac{\boxed{1}}{2}` or `\sin\boxed{2}`."""
    return _OPEN_ARGUMENT.search(text, max(0, box.start - _LONGEST_ARGUMENT), box.start) is not None


def unboxed(text: str) -> str:
    r"""Replace each box by what it holds, in brackets where it is an operand, as in `\boxed{x + 1}^2`."""
    position = 0
    for _ in range(_MOST_BOXES):
        box = _BOX.search(text, position)
        closing = closing_brace(text, box.end()) if box else None
        if box is None or closing is None:
            break
        position = box.start()
        before, inside, after = text[:position], text[box.end() : closing].strip(), text[closing + 1 :]
        left, right = before[-_NEIGHBOURHOOD:], after[:_NEIGHBOURHOOD]
        is_operand = _BINDS_BEFORE.search(left) or _BINDS_AFTER.match(right)
        would_merge = re.search(r"\w *\Z", left) or re.match(r"\w", right)
        if is_operand and (would_merge or not _ATOM.fullmatch(inside)):
            inside = f"({inside})"
        text = before + inside + after
    return text


def _rest_of_the_formula(reply: str, start: int) -> str:
    """Return what continues a formula there, up to where a sentence begins."""
    found = _REST_OF_A_FORMULA.match(reply, start)
    rest = found[0] if found else ""
    prose = _PROSE.search(rest)
    if not prose:
        return rest if rest.strip(" -") else ""
    formula = rest[: prose.start()].rstrip(" ,;:(*_\\-–—")
    # Only a dash leads into a sentence. After any other operator, a word is an operand.
    return rest if formula.endswith(("+", "/", "^", "{", "\\cdot", "\\times")) else formula


def closing_brace(text: str, start: int) -> int | None:
    """Return the position of the brace that closes the group whose content begins at `start`."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None
