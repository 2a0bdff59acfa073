r"""Decides what a completion's final answer is, for runs and for the rewards of other trainers.

In chat style it is the last `<answer>` tag after the reasoning, or where there is no tag the last `\boxed{}`.
A hedge offers two answers, and has no final one. A correction replaces one with the other.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ladder.domain import Domain
from ladder.domain.base import overrides
from ladder.prompts import Style
from ladder.sampling.reasoning import after_reasoning

_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BRACE = re.compile(r"\\.|[{}]")
# What continues the formula that a box is part of, as in `\boxed{x^2} + C`, up to the formula's end.
_REST_OF_A_FORMULA = re.compile(r" *(?:[-+/^]|\\cdot|\\times)(?:(?!\\[)\]\\]|\\end|\\boxed|[.,]\s)[^$<\n])+")

_WORD = re.compile(r"[^\W\d_]{2,}")
_LAYOUT = re.compile(r"\\(?:q?quad|text)\b")
_GAP = rf"(?:[\s$*,(){{}}]|\\[()\[\],; ]|{_LAYOUT.pattern})*"
_ALTERNATIVE = re.compile(r"\b(?:or|alternatively|maybe|perhaps|possibly)\b", re.IGNORECASE)
_RESTATEMENT = re.compile(r"\b(?:in|as|equivalently|approximately|about|simply)\b", re.IGNORECASE)
_ALTERNATIVE_NEXT = re.compile(rf"{_GAP}(?:\.{_GAP})?or\b(?!{_GAP}{_RESTATEMENT.pattern})", re.IGNORECASE)
# `x or`, `not`, a factor or a sign. A dash that begins its line is a list marker.
_QUALIFIER_LAST = re.compile(rf"(?:\bor|\bnot|n't){_GAP}\Z|(?:\d\}}?|[+/^]|\\cdot|\\times|\S *-) *\Z|-\Z")

_FEWEST_WORDS_OF_A_CORRECTION = 2
_MOST_WORDS_OF_A_HEDGE = 8
_LONGEST_QUALIFIER = 40


class _Span(NamedTuple):
    """A tag or a box: what it holds, and where it stands in the reply."""

    text: str
    start: int
    end: int

    @property
    def is_used(self) -> bool:
        """An empty tag or box, as in `<answer>...</answer>`, only mentions the format."""
        return bool(self.text.strip(". …"))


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
        return None if truncated and not newline else line.strip() or None
    reply = after_reasoning(completion)
    if truncated or reply is None:
        return None
    tags = _tags(reply)
    if tags is None:
        return None
    boxes = _boxes(reply) if accept_boxed else []
    if any(tag.is_used for tag in tags):
        return None if _is_one_of_two(reply, tags[-1], boxes) else _last_unless_hedged(reply, tags)
    return None if not boxes or _is_qualified(reply, boxes[-1]) else _last_unless_hedged(reply, boxes)


def is_well_formed(completion: str, *, style: Style = "chat", truncated: bool = False) -> bool:
    """Whether the completion gives an answer, and in chat style just one tag after its reasoning."""
    if extract_answer(completion, style=style, truncated=truncated, accept_boxed=False) is None:
        return False
    return style == "completion" or len(_TAG.findall(after_reasoning(completion) or "")) == 2


def _tags(reply: str) -> list[_Span] | None:
    """Return None if the last tag was left open."""
    spans = []
    opening = None
    for tag in _TAG.finditer(reply):
        if not tag[1]:
            opening = tag
        elif opening:
            spans.append(_Span(reply[opening.end() : tag.start()].strip(), opening.start(), tag.end()))
            opening = None
    return None if opening else spans


def _boxes(reply: str) -> list[_Span]:
    """There are none if one was left open. A box that begins a longer formula stands for all of it."""
    spans, end = [], 0
    while box := _BOX.search(reply, end):
        if (closing := _closing_brace(reply, box.end())) is None:
            return []
        rest = _REST_OF_A_FORMULA.match(reply, closing + 1)
        end = rest.end() if rest else closing + 1
        text = reply[box.start() : end] if rest else reply[box.end() : closing]
        spans.append(_Span(text.strip(), box.start(), end))
    return [span for span in spans if span.is_used]


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def _last_unless_hedged(reply: str, spans: Sequence[_Span]) -> str | None:
    answer, start, _ = spans[-1]
    for earlier in reversed([span for span in spans[:-1] if span.is_used]):
        if earlier.text.split() != answer.split():
            between = reply[earlier.end : start]
            is_hedge = _words(between) < _FEWEST_WORDS_OF_A_CORRECTION or _offers_a_choice(between)
            return None if is_hedge else answer or None
        start = earlier.start
    return answer or None


def _is_one_of_two(reply: str, tag: _Span, boxes: Sequence[_Span]) -> bool:
    """A box beside a tag mostly shows the same answer in LaTeX, so only words can make the two a hedge."""
    before = [reply[box.end : tag.start] for box in boxes if box.end <= tag.start and box.text != tag.text]
    after = [reply[tag.end : box.start] for box in boxes if box.start >= tag.end and box.text != tag.text]
    return any(_offers_a_choice(gap) and not _RESTATEMENT.search(gap) for gap in before[-1:] + after[:1])


def _is_qualified(reply: str, box: _Span) -> bool:
    """A box stands in a sentence or a formula, which may deny it, change it or offer something else."""
    before = _QUALIFIER_LAST.search(reply, max(0, box.start - _LONGEST_QUALIFIER), box.start)
    return bool(before or _ALTERNATIVE_NEXT.match(reply, box.end))


def _offers_a_choice(text: str) -> bool:
    return _words(text) <= _MOST_WORDS_OF_A_HEDGE and _ALTERNATIVE.search(text) is not None


def _words(text: str) -> int:
    return len(_WORD.findall(_LAYOUT.sub(" ", text)))
