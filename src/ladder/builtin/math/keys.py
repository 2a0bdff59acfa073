r"""Finds the key in an official answer, which may be a solution that ends in `#### 18` or `\boxed{18}`."""

import re

from ladder.grading.boxes import MATHS_IN_LETTERS, Span, find_boxes, is_argument, unboxed

# Some sets repeat the key in a sentence below. Any other `####` is a Markdown heading.
_KEY_LINE = re.compile(r"####[ \t]*([^\s#][^\n]*)(?:\s*\nThe answer is[^\n]*)?\Z")
_CALCULATOR_NOTE = re.compile(r"<<[^<>\n]*>>")
_BOX_WITHOUT_BRACES = re.compile(r"\\(?:boxed|fbox)\s+([^\s${}]+)(?=\$)")
_WORD = re.compile(r"(?<![\\A-Za-z])[^\W\d_]{2,}")

# A list of texts, as JSON or Python spells it. One of numbers, `[1, 2]`, is an interval or a vector.
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*["]""")
_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})\s*(?:,\s*)?)+\]")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([\\'\"/])|n(?![a-z]))")

_EDGE_OF_A_FORMULA = re.compile(
    r"(?P<sign>(?<!\\)\$|\\[()\[\]]|[=&]|\\(?:approx|equiv|implies|to|[A-Za-z]*arrow|q?quad|displaystyle)\b)"
    rf"|\\\\|[\n:]|[.,;](?!\d)(?<!\\.)|\\(?:text|end)\w*|(?<![\\A-Za-z])(?!(?:{MATHS_IN_LETTERS})\b)[A-Za-z]{{2,}}"
)
_OPERATOR_LAST = re.compile(r"(?:(?:[-+/^]|\\cdot|\\times) *(?:\\\$)?|\d)\Z")
_NAME_LAST = re.compile(r"(?:\$|\\[(\[]|[a-z,] |\A)\s*([A-Za-z](?:_\w)?)\s*=\s*\Z")
_JOINS_PARTS = re.compile(r"\b(?:and|or)\b|[,;]|\A(?:[\s$]|\\[()\[\] ]|\\q?quad)*\Z")
_MOVES_ON = re.compile(
    r"[.?!][\s$]|\b(?:so|then|thus|hence|therefore|but|not|which|answer|giv(?:es|ing)|finally)\b|arrow|implies"
)

_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
# As AIME pads its answers. Zeros before more digits, or before only 0 and 1, may be part of a string.
_PADDED = re.compile(r"(?![01]+\Z)0\d\d?")


def read_key(text: str) -> tuple[str, str | None]:
    """Return the key, and the working that leads to it if the text has any."""
    text = text.strip()
    if _LIST.fullmatch(text):
        return _read_list(text)
    braced = _BOX_WITHOUT_BRACES.sub(r"\\boxed{\1}", text)
    boxes = find_boxes(braced)
    key_line = _KEY_LINE.search(text)
    is_heading = key_line and boxes and (_WORD.match(key_line[1].lstrip("*")) or find_boxes(key_line[1]))
    if key_line and not is_heading:
        key = key_line[1].strip()
        if _GROUPED.fullmatch(key):
            key = key.replace(",", "")
        working = _CALCULATOR_NOTE.sub("", text[: key_line.start()]).strip()
        return _plain(key), working or None

    if not boxes:
        return _plain(text), None
    parts = _last_parts(braced, boxes)
    around = braced[: parts[0].start] + " " + braced[parts[-1].end :]
    has_working = bool(_WORD.search(around)) or "=" in around
    if not has_working and around.strip("$\\()[]. \n"):
        return text, None  # The box is part of a formula, as in `\boxed{90}\%`.
    return _plain(_joined(braced, parts)), text if has_working else None


def _read_list(text: str) -> tuple[str, str | None]:
    """One item is the key. Several are its parts, and an answer needs them all."""
    items = [_ESCAPE.sub(_unescaped, quoted[1:-1]).strip() for quoted in _QUOTED.findall(text)]
    keys = [read_key(re.sub(r"\A\$+([^$]+)\$+\Z", r"\1", item)) for item in items]
    return keys[0] if len(keys) == 1 else (", ".join(key for key, _ in keys if key), None)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2] or "\n"


def _last_parts(text: str, boxes: list[Span]) -> list[Span]:
    """Return the last box, and those that its sentence lists with it, each with its whole formula."""
    parts = [_whole_formula(text, boxes[-1])]
    for box in reversed(boxes[:-1]):
        if box.start >= parts[0].start:
            continue
        between = text[box.end : parts[0].start]
        if _MOVES_ON.search(between) or not _JOINS_PARTS.search(between):
            break
        parts.insert(0, _whole_formula(text, box))
    return parts


def _whole_formula(text: str, box: Span) -> Span:
    r"""Widen a box that is only an operand, as in `-\boxed{5}` or `\frac{\boxed{1}}{2}`."""
    edges = list(_EDGE_OF_A_FORMULA.finditer(text, 0, box.start))
    start = edges[-1].end() if edges else 0
    before = text[start : box.start]
    is_dash = before.strip() == "-" and before.endswith(" ") and not (edges and edges[-1]["sign"])
    is_choice = box.text.startswith(("\\text", "\\math"))  # as in `12\boxed{\text{(B)}}`
    if is_dash or is_choice or not (_OPERATOR_LAST.search(before) or is_argument(text, box)):
        return box
    edge = _EDGE_OF_A_FORMULA.search(text, box.end)
    end = edge.start() if edge else len(text)
    return Span(unboxed(text[start:end]).strip(), start, end)


def _joined(text: str, parts: list[Span]) -> str:
    """Several parts keep their names, if all have one, so that `x = 2, y = 3` is not `3, 2`."""
    values = [part.text.removesuffix(".") if text[part.end - 1] == "." else part.text for part in parts]
    names = [_NAME_LAST.search(text, 0, part.start) for part in parts]
    named = [f"{name[1]} = {value}" for name, value in zip(names, values, strict=True) if name]
    return ", ".join(dict.fromkeys(named if len(named) == len(parts) > 1 else values))


def _plain(key: str) -> str:
    """Write a number as a model would, so that the key does not stand out among its answers."""
    if whole := _WHOLE_FLOAT.fullmatch(key):
        return whole[1]
    return str(int(key)) if _PADDED.fullmatch(key) else key
