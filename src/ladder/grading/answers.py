r"""Decides what a completion's final answer is, for runs and for the rewards of other trainers.

In chat style it is the last `<answer>` tag after the reasoning, or where there is no tag the last `\boxed{}`,
or else the last block of code. A checker gets it without the tag, the box and the fence.
A hedge offers two answers, and has no final one. A correction replaces one with the other.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from ladder.domain import Domain, LoadedDomain
from ladder.domain.base import overrides
from ladder.grading.boxes import MATHS_IN_LETTERS, Span, find_boxes, has_open_box, is_argument, unboxed
from ladder.grading.code_answers import (
    candidates,
    ends_in_a_fence,
    fences,
    is_code,
    next_tag_in_code,
    outside_strings,
    trimmed,
    without_code,
)
from ladder.prompts import Style
from ladder.sampling.reasoning import after_reasoning

_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)

_WORD = re.compile(r"[^\W\d_]{2,}")
_LAYOUT = re.compile(r"\\(?:q?quad|text)\b")
_GAP = rf"(?:[\s$*,(){{}}]|\\[()\[\],; ]|{_LAYOUT.pattern})*"
_ALTERNATIVE = re.compile(r"\b(?:or|alternatively|maybe|perhaps|possibly)\b", re.IGNORECASE)
_RESTATEMENT = re.compile(r"\b(?:in|as|equivalently|approximately|about|simply)\b", re.IGNORECASE)
_ALTERNATIVE_NEXT = re.compile(
    rf"{_GAP}(?:(?:[.–—]{_GAP})?or\b|-+{_GAP}{_ALTERNATIVE.pattern})(?!{_GAP}{_RESTATEMENT.pattern})",
    re.IGNORECASE,
)
# `x or`, `not`, a factor or a sign. A dash that begins its line is a list marker.
_QUALIFIER_LAST = re.compile(rf"(?:\bor|\bnot|n't){_GAP}\Z|(?:\d\}}?|[+/^]|\\cdot|\\times|\S *-) *\Z|-\Z")
_LABEL_AND_DASH = re.compile(r"\b(?:answer|result|solution|antiderivative)\** -+ \Z", re.IGNORECASE)

# Inside a tag, these tell a box that is the whole answer from one that is a part of it.
_DELIMITER = r"(?:[\s$]|\*\*|\\[()\[\]]|\\displaystyle)"
_ONLY_DELIMITERS = re.compile(rf"{_DELIMITER}*+")
_WORD_OF_A_SENTENCE = re.compile(rf"(?<![\\\w])(?!(?:{MATHS_IN_LETTERS})\b)[^\W\d_]{{2,}}+(?!\()")
_OPERATION = rf"{MATHS_IN_LETTERS}|minus|negative|plus|times|over|twice|half|double|squared|cubed|root"
_OPERATION += "|(?:square|cube)(?= of)|divided|multiplied|reciprocal|derivative"
_OPERATION_BEFORE = re.compile(rf"\b(?:{_OPERATION})(?: of| by)?{_DELIMITER}*\Z", re.IGNORECASE)
_OPERATION_AFTER = re.compile(
    rf"{_DELIMITER}*+\\?(?:{_OPERATION})\b|[ \t]*+(?:[\d(!]|\*(?!\*)|\\d?frac)|[a-z]\b", re.IGNORECASE
)
_FORMULA_BEFORE = re.compile(r"(?:\w|[)*]|\b[b-z] +)\Z(?<!\*\*)")

_FEWEST_WORDS_OF_A_CORRECTION = 2
_MOST_WORDS_OF_A_HEDGE = 8
_LONGEST_QUALIFIER = 40


def final_answer(
    domain: Domain,
    completion: str,
    *,
    style: Style = "chat",
    truncated: bool = False,
    accept_boxed: bool = True,
) -> str | None:
    """Let the domain find the answer if it can. It is shown neither reasoning nor what was cut off."""
    if not overrides(domain, "extract_answer"):
        return extract_answer(completion, style=style, truncated=truncated, accept_boxed=accept_boxed)
    if style == "completion":
        reply = extract_answer(completion, style=style, truncated=truncated)
    else:
        reply = None if truncated else after_reasoning(completion)
    answer = domain.extract_answer(reply) if reply else None
    return None if answer is None else str(answer) or None


def extract_answer(
    completion: str, *, style: Style = "chat", truncated: bool = False, accept_boxed: bool = True
) -> str | None:
    """Return the final answer, or None if the completion is cut off, gives none, or hedges.

    In completion style it is the first line, which is whole once a newline follows it, whatever is cut off
    later.
    """
    if style == "completion":
        line, newline, _ = completion.partition("\n")
        return None if truncated and not newline else _bare(line)
    reply = after_reasoning(completion)
    if truncated or reply is None:
        return None
    tags = _tags(reply)
    if tags is None:
        return None
    boxes = find_boxes(without_code(reply)) if accept_boxed else []
    if any(tag.is_used for tag in tags):
        answer = None if _is_one_of_two(reply, tags[-1], boxes) else _last_unless_hedged(reply, tags)
        return _bare(answer) if answer else None
    if boxes:
        return _boxed_answer(reply, boxes)
    is_unfinished = ends_in_a_fence(reply) or has_open_box(without_code(reply))
    return _fenced_answer(reply) if accept_boxed and not is_unfinished else None


def given_answer(domain: LoadedDomain, answer: str) -> str:
    """Return an answer that came without a reply, as a checker would get it from between tags."""
    is_as_written = domain.checker.reads_completions or overrides(domain, "extract_answer")
    if is_as_written or (is_code(answer) and not fences(answer)):
        return answer
    has_marks = fences(answer) or find_boxes(answer)
    return (_bare(answer) if has_marks else None) or answer


def is_well_formed(completion: str, *, style: Style = "chat", truncated: bool = False) -> bool:
    """Whether the completion gives an answer, and in chat style just one tag after its reasoning."""
    if extract_answer(completion, style=style, truncated=truncated, accept_boxed=False) is None:
        return False
    return style == "completion" or len(_tag_marks(after_reasoning(completion) or "")) == 2


def _tag_marks(reply: str) -> list[re.Match[str]]:
    """Return the opening and closing tags, without those that are part of some code."""
    text, marks = without_code(reply), []
    mark = _TAG.search(text)
    while mark:
        marks.append(mark)
        following = _TAG.search(text, mark.end())
        if following and not mark[1] and is_code(text[mark.end() : following.start()]):
            following = _TAG.search(text, next_tag_in_code(text, mark.end()))
        mark = following
    return marks


def _tags(reply: str) -> list[Span] | None:
    """Return None if the last tag was left open."""
    spans = []
    opening = None
    for tag in _tag_marks(reply):
        if not tag[1]:
            opening = tag
        elif opening:
            spans.append(Span(trimmed(reply[opening.end() : tag.start()]), opening.start(), tag.end()))
            opening = None
    return None if opening else spans


def _bare(answer: str) -> str | None:
    """Take the fence or the box off an answer. Return None if it is empty, or offers two."""
    blocks = fences(answer)
    # Code may hold a fence of its own, as in a docstring.
    if blocks and not is_code(answer[: blocks[0].start]) and not find_boxes(without_code(answer)):
        return _fenced_answer(answer)
    text = without_code(answer)
    # Code can have a box only in a string or a comment.
    boxes = [] if is_code(text) and not find_boxes(outside_strings(text)) else find_boxes(text)
    if not boxes:
        return trimmed(answer) or None
    boxed = _boxed_answer(answer, boxes)
    if boxed and _stands_alone(answer, boxes):
        return boxed
    for one, other in pairwise(boxes):
        between = answer[one.end : other.start]
        if _ONLY_DELIMITERS.fullmatch(between) or _offers_a_choice(between):
            return None
    return unboxed(answer).strip() or None


def _stands_alone(answer: str, boxes: Sequence[Span]) -> bool:
    """Whether the last box is the whole answer: around the boxes are only delimiters, or sentences."""
    before, after = answer[: boxes[-1].start], answer[boxes[-1].end :]
    nearby = before[-_LONGEST_QUALIFIER:]
    if _OPERATION_BEFORE.search(nearby) or _FORMULA_BEFORE.search(nearby) or _OPERATION_AFTER.match(after):
        return False
    return bool(_WORD_OF_A_SENTENCE.search(before) or _ONLY_DELIMITERS.fullmatch(answer, 0, boxes[0].start))


def _boxed_answer(reply: str, boxes: Sequence[Span]) -> str | None:
    return None if _is_qualified(reply, boxes[-1]) else _last_unless_hedged(reply, boxes)


def _fenced_answer(reply: str) -> str | None:
    blocks = candidates(fences(reply))
    spans = [Span(trimmed(f"\n{block.text}"), block.start, block.end) for block in blocks]
    return _last_unless_hedged(reply, spans) if spans else None


def _last_unless_hedged(reply: str, spans: Sequence[Span]) -> str | None:
    answer, start, _ = spans[-1]
    for earlier in reversed([span for span in spans[:-1] if span.is_used]):
        if earlier.text.split() != answer.split():
            between = reply[earlier.end : start]
            is_hedge = _words(between) < _FEWEST_WORDS_OF_A_CORRECTION or _offers_a_choice(between)
            return None if is_hedge else answer or None
        start = earlier.start
    return answer or None


def _is_one_of_two(reply: str, tag: Span, boxes: Sequence[Span]) -> bool:
    """A box beside a tag mostly shows the same answer in LaTeX, so only words can make the two a hedge."""
    before = [reply[box.end : tag.start] for box in boxes if box.end <= tag.start and box.text != tag.text]
    after = [reply[tag.end : box.start] for box in boxes if box.start >= tag.end and box.text != tag.text]
    return any(_offers_a_choice(gap) and not _RESTATEMENT.search(gap) for gap in before[-1:] + after[:1])


def _is_qualified(reply: str, box: Span) -> bool:
    """A box stands in a sentence or a formula, which may deny it, change it or offer something else."""
    if is_argument(reply, box):
        return True
    start = max(0, box.start - _LONGEST_QUALIFIER)
    before = _QUALIFIER_LAST.search(reply, start, box.start)
    is_labelled = _LABEL_AND_DASH.search(reply, start, box.start)
    return bool((before and not is_labelled) or _ALTERNATIVE_NEXT.match(reply, box.end))


def _offers_a_choice(text: str) -> bool:
    return _words(text) <= _MOST_WORDS_OF_A_HEDGE and _ALTERNATIVE.search(text) is not None


def _words(text: str) -> int:
    return len(_WORD.findall(_LAYOUT.sub(" ", text)))
