"""What the problem's own text says about how its answer is to be read."""

import re
from contextlib import suppress
from functools import cached_property

from ladder.builtin.math.parser import parse
from ladder.builtin.math.prose import formula_of_key
from ladder.builtin.math.tokens import tokenize
from ladder.builtin.math.tree import Node, without_unit
from ladder.errors import UnreadableError

_DRAWING = re.compile(r"\[asy\].*?\[/asy\]", re.DOTALL)
_FORMULA = re.compile(r"\$\$?((?:\\.|[^$\\])+)\$|\\\[(.+?)\\\]|\\\((.+?)\\\)", re.DOTALL)
_PROSE = re.compile(r"(?<![\\A-Za-z])(?!sqrt|sin\b|cos\b|tan\b|log\b|ln\b|pi\b)[A-Za-z]{2,}|[$?\n]|[.:,]\s")
_NUMBER = re.compile(r"\d{1,99}(?:,\d{3}){0,33}(?:\.\d{1,99})?")
_LONGEST_FORMULA = 500
_MOST_FORMULAS = 200


class Question:
    def __init__(self, problem: str) -> None:
        self.text = _DRAWING.sub(" ", problem)

    def says(self, pattern: str) -> bool:
        return re.search(rf"\b(?:{pattern})", self.text, re.IGNORECASE) is not None

    @cached_property
    def numbers(self) -> frozenset[str]:
        found = _NUMBER.findall(self.text)
        return frozenset(digits.replace(",", "") for digits in found)

    @cached_property
    def formulas(self) -> list[Node]:
        """Those that the grammar can read, between LaTeX's delimiters or between words."""
        texts = ["".join(groups) for groups in _FORMULA.findall(self.text)] + _PROSE.split(self.text)
        distinct = dict.fromkeys(text.strip(" =?.,\n") for text in texts if len(text) <= _LONGEST_FORMULA)
        formulas: list[Node] = []
        for text in list(distinct)[:_MOST_FORMULAS]:
            with suppress(UnreadableError):
                formulas.append(parse(formula_of_key(tokenize(text))))
        return formulas

    @cached_property
    def expressions(self) -> list[Node]:
        """The formulas, with equations and lists taken apart."""
        expressions: list[Node] = []
        for formula in self.formulas:
            parts = formula.parts if formula.kind in ("relation", "list") else (formula,)
            expressions.extend(map(without_unit, parts))
        return expressions
