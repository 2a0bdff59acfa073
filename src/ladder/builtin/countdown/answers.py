"""Reads an answer into a tree. It is only ever parsed, and its length is bounded before anything else.

`**`, `//`, a decimal, a leading minus, `7(2)` and a list of steps are unreadable, and so wrong.
"""

import re
from collections import deque

from ladder.builtin.countdown.expression import Expression, Operation, numbers_in
from ladder.errors import UnreadableError
from ladder.grading.boxes import unboxed

MAX_CHARACTERS = 400
MAX_DEPTH = 20

_SPELLINGS = {
    "*": r"\\times|\\cdot|[×xX·⋅∗]",
    "/": r"\\div|[÷∕]",
    "-": r"[−–]",
    " ": r"\\left|\\right|\\[,;! ]|\\[()\[\]]|[$`]",
}
_TOKEN = re.compile(r"[0-9]+|\\[dt]?frac|\S")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_WHOLE = re.compile(r"[0-9]+")


def read_answer(text: str) -> tuple[Expression, list[Expression]]:
    """Return the expression, and what it is claimed to equal, as in `3*(4+5) = 3*9 = 27`.

    Working only ever merges numbers, so the expression is the first side with the most of them.
    """
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"it is longer than {MAX_CHARACTERS} characters")
    text = unboxed(text)
    for plain, spelling in _SPELLINGS.items():
        text = re.sub(spelling, plain, text)
    sides = [_side(side) for side in text.strip().removesuffix(".").split("=")]
    expression = max(sides, key=lambda side: len(numbers_in(side)))
    sides.remove(expression)
    return expression, sides


def _side(text: str) -> Expression:
    tokens = deque([*_TOKEN.findall(text), ""])
    expression = _sum(tokens, depth=0)
    _expect(tokens, "", "an operator")
    return expression


def _sum(tokens: deque[str], depth: int) -> Expression:
    expression = _product(tokens, depth)
    while tokens[0] in ("+", "-"):
        expression = Operation(tokens.popleft(), expression, _product(tokens, depth))
    return expression


def _product(tokens: deque[str], depth: int) -> Expression:
    expression = _operand(tokens, depth)
    while tokens[0] in ("*", "/"):
        expression = Operation(tokens.popleft(), expression, _operand(tokens, depth))
    return expression


def _operand(tokens: deque[str], depth: int) -> Expression:
    if depth > MAX_DEPTH:
        raise UnreadableError(f"its brackets are nested more than {MAX_DEPTH} deep")
    token = tokens.popleft()
    if _WHOLE.fullmatch(token):
        return int(token)
    if token.endswith("frac"):
        return Operation("/", _operand(tokens, depth + 1), _operand(tokens, depth + 1))
    if token not in _CLOSING:
        raise _unexpected(token, "a number")
    expression = _sum(tokens, depth + 1)
    _expect(tokens, _CLOSING[token], repr(_CLOSING[token]))
    return expression


def _expect(tokens: deque[str], wanted: str, name: str) -> None:
    if (token := tokens.popleft()) != wanted:
        raise _unexpected(token, name)


def _unexpected(token: str, wanted: str) -> UnreadableError:
    return UnreadableError(f"expected {wanted}, but found {ascii(token[:20]) if token else 'the end'}")
