r"""Finds the key in an official answer, which may be a solution that ends in `#### 18` or `\boxed{18}`."""

import re

# Some sets repeat the key in a sentence below. Any other `####` is a Markdown heading.
_KEY_LINE = re.compile(r"####[ \t]*([^\s#][^\n]*)(?:\s*\nThe answer is[^\n]*)?\Z")
_CALCULATOR_NOTE = re.compile(r"<<[^<>\n]*>>")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*(?:\{|(?<=\s)([^\s${}]+)(?=\$))")
_BRACE = re.compile(r"\\.|[{}]")
_WORD = re.compile(r"(?<![\\A-Za-z])[^\W\d_]{2,}")
_BETWEEN_PARTS = re.compile(r"(?:[\s$,;]|\\[()\[\],; ]|\\q?quad|\\text\{\s*and\s*\}|and)*")

_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
# As AIME pads its answers. Zeros before more digits, or before only 0 and 1, may be part of a string.
_PADDED = re.compile(r"(?![01]+\Z)0\d\d?")


def read_key(text: str) -> tuple[str, str | None]:
    """Return the key, and the working that leads to it if the text has any."""
    text = text.strip()
    key_line = _KEY_LINE.search(text)
    if key_line and not _BOX.search(key_line[1]):
        key = key_line[1].strip()
        if _GROUPED.fullmatch(key):
            key = key.replace(",", "")
        working = _CALCULATOR_NOTE.sub("", text[: key_line.start()]).strip()
        return _plain(key), working or None

    boxes = _last_boxes(text)
    if not boxes:
        return _plain(text), None
    around = text[: boxes[0][1]] + " " + text[boxes[-1][2] :]
    has_working = bool(_WORD.search(around)) or "=" in around
    if not has_working and around.strip("$\\()[]. \n"):
        return text, None  # The box is part of a formula, as in `\boxed{90}^\circ`.
    key = ", ".join(dict.fromkeys(content for content, _, _ in boxes))
    return _plain(key), text if has_working else None


def closing_brace(text: str, start: int) -> int | None:
    """Return the position of the brace that closes the group whose content begins at `start`."""
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def _last_boxes(text: str) -> list[tuple[str, int, int]]:
    r"""Return the last box's content, start and end. `\boxed{2} and \boxed{3}` are both part of the key."""
    boxes: list[tuple[str, int, int]] = []
    end = 0
    while box := _BOX.search(text, end):
        if boxes and not _BETWEEN_PARTS.fullmatch(text, end, box.start()):
            boxes = []
        if box[1]:
            content, end = box[1], box.end()
        else:
            closing = closing_brace(text, box.end())
            if closing is None:
                return []
            content, end = text[box.end() : closing], closing + 1
        boxes.append((content.strip(), box.start(), end))
    return boxes


def _plain(key: str) -> str:
    """Write a number as a model would, so that the key does not stand out among its answers."""
    if whole := _WHOLE_FLOAT.fullmatch(key):
        return whole[1]
    return str(int(key)) if _PADDED.fullmatch(key) else key
