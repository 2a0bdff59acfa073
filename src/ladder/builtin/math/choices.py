"""Reads the letters of a multiple-choice problem."""

import re

_LAYOUT = r"(?:\\(?:text[a-z]*|math[a-z]+|boxed)\s*\{|\\[ ,(\[]|[\s$*~])*"
_CHOICE = re.compile(
    rf"""{_LAYOUT} (?:(?i:option|choice)\s{_LAYOUT})?
    (?: \(\s*(?:\\text[a-z]*\{{)?([A-H])\}}?\s*\) | ([A-H])\}}?(?:\)|[.:](?=\s))
      | (?:([A-H])|\(([a-h])\))(?=(?:[\s$*.}}]|\\[)\]])*\Z) )""",
    re.VERBOSE,
)
_OPTION = re.compile(
    r"(?:\\(?:text[a-z]*|math[a-z]+)\s*\{\s*)?"
    r"(?:\(([A-H])\)|(?<![^\s{$])([A-H])[.):](?=[\s}]))(?:[\s~]|\\ )*\}?"
)
_BRACE = re.compile(r"\\.|[{}]")
_EDGE = re.compile(r"\A(?:[\s$*~.:,]*[\s$*~]|\\[ ,)\]])+|(?:[\s$*~.,;]|\\q?quad|\\[ ,)\]\\])+\Z")


def split_choice(text: str) -> tuple[str | None, str]:
    r"""Return the letter and the value in `\textbf{(C) } 12`. A text with no letter is all value."""
    choice = _CHOICE.match(text)
    if not choice:
        return None, text
    letter = choice[1] or choice[2] or choice[3] or choice[4]
    return letter.upper(), _trimmed(text[choice.end() :])


def options(problem: str) -> dict[str, str]:
    """Return the value of each letter, if the problem ends in a list of options."""
    marks: list[re.Match[str]] = []
    for mark in _OPTION.finditer(problem):
        position = ord(mark[1] or mark[2]) - ord("A")
        if position == 0:
            marks = []
        if position == len(marks):
            marks.append(mark)
    if len(marks) < 2:
        return {}
    values = {}
    ends = [mark.start() for mark in marks[1:]] + [len(problem)]
    for mark, end in zip(marks, ends, strict=True):
        values[mark[1] or mark[2]] = _trimmed(problem[mark.end() : end].strip().partition("\n")[0])
    return values


def _trimmed(text: str) -> str:
    """Drop the layout at both ends, and the braces that close what was opened before."""
    depth = 0
    characters = list(text)
    for brace in _BRACE.finditer(text):
        if brace[0] == "}" and not depth:
            characters[brace.start()] = " "
        else:
            depth += (brace[0] == "{") - (brace[0] == "}")
    return _EDGE.sub("", "".join(characters))
