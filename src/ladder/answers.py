"""Find the final answer in a model's completion."""

import re

from ladder.prompts import Style

_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"\b(?:or|alternatively|maybe|perhaps|possibly)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2,}")
_FEWEST_WORDS_OF_A_CORRECTION = 2
_MOST_WORDS_OF_A_HEDGE = 8


def extract_answer(completion: str, *, style: Style = "chat", truncated: bool = False) -> str | None:
    """Return the final answer, or None if the completion is cut off, gives none, or hedges between two.

    In chat style it is the last `<answer>` tag after any reasoning block. In completion style it is the
    first line, which is whole once a newline follows it, whatever is cut off later.
    """
    if style == "completion":
        line, newline, _ = completion.partition("\n")
        return None if truncated and not newline else line.strip() or None
    if truncated:
        return None
    reply = _after_reasoning(completion)
    spans = _answer_spans(reply)
    if not spans:
        return None
    answer, start, _ = spans[-1]
    for earlier, earlier_start, end in reversed(spans[:-1]):
        if not earlier.strip(". …"):  # The tags are being talked about, not used.
            continue
        if earlier.split() != answer.split():
            return None if _is_hedge(reply[end:start]) else answer or None
        start = earlier_start
    return answer or None


def is_well_formed(completion: str, *, style: Style = "chat", truncated: bool = False) -> bool:
    """Whether the completion gives an answer, and in chat style just one tag after its reasoning."""
    if extract_answer(completion, style=style, truncated=truncated) is None:
        return False
    return style == "completion" or len(_TAG.findall(_after_reasoning(completion))) == 2


def _after_reasoning(completion: str) -> str:
    # Only the closing tag is looked for, since the chat template may have written the opening one.
    reply = completion.rpartition("</think>")[2]
    return "" if "<think>" in reply else reply


def _answer_spans(reply: str) -> list[tuple[str, int, int]]:
    """Each tag's text, start and end. There are none if the last tag was left open."""
    spans = []
    opening = None
    for tag in _TAG.finditer(reply):
        if not tag[1]:
            opening = tag
        elif opening:
            spans.append((reply[opening.end() : tag.start()].strip(), opening.start(), tag.end()))
            opening = None
    return [] if opening else spans


def _is_hedge(between: str) -> bool:
    """Whether the text between two different answers offers both, where a correction would replace one."""
    words = len(_WORD.findall(between))
    return words < _FEWEST_WORDS_OF_A_CORRECTION or (
        words <= _MOST_WORDS_OF_A_HEDGE and _ALTERNATIVE.search(between) is not None
    )
