"""What the problem's own text says about how its answer is to be read."""

import re
from contextlib import suppress
from functools import cached_property

from ladder.builtin.math.parser import parse
from ladder.builtin.math.prose import formula_of_key
from ladder.builtin.math.tokens import tokenize
from ladder.builtin.math.tree import Node, without_unit
from ladder.builtin.math.units import unit_of
from ladder.errors import UnreadableError

_DRAWING = re.compile(r"\[asy\].*?\[/asy\]", re.DOTALL)
_FORMULA = re.compile(r"\$\$?((?:\\.|[^$\\])+)\$|\\\[(.+?)\\\]|\\\((.+?)\\\)", re.DOTALL)
_PROSE = re.compile(r"(?<![\\A-Za-z])(?!sqrt|sin\b|cos\b|tan\b|log\b|ln\b|pi\b)[A-Za-z]{2,}|[$?\n]|[.:,]\s")
_NUMBER = re.compile(r"\d{1,99}(?:,\d{3}){0,33}(?:\.\d{1,99})?")
# Two prices, as in `$5 for each and $6`, have no formula between them.
_TWO_WORDS = re.compile(r"(?<![\\A-Za-z{])(?<!\{ )[a-z]{2,} [a-z]{2,}")
# A letter is a unit in `5 m`, `m/s` and `in m`, and a variable in `a mass m` and `3m + 1`.
_VARIABLE = re.compile(
    r"(?<![\w'’/\\.°-])(?<![\d$] )(?<!\bin )(?<!many )[A-Za-z](?![\w'’/.-]\w|\w)"
    r"|(?<=\d)[A-Za-z](?= ?[+=]| - )"
)
_ASKED_UNIT = re.compile(
    r"\b(?:how many|number of|in|nearest)(?: (?:more|fewer|total|whole|square|cubic))* (\w+)", re.IGNORECASE
)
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
    def variables(self) -> frozenset[str]:
        """The letters that it uses as variables, and which are therefore no units in an answer."""
        found = set(_VARIABLE.findall(_FORMULA.sub("0", self.text)))
        for groups in _FORMULA.findall(self.text)[:_MOST_FORMULAS]:
            formula = "".join(groups)
            if len(formula) <= _LONGEST_FORMULA and not _TWO_WORDS.search(formula):
                found.update(token.text for token in tokenize(formula) if token.kind == "symbol")
        return frozenset(found)

    @cached_property
    def asked_units(self) -> frozenset[str]:
        """Those of `how many minutes` or `in dollars`, in its question or else in its last sentence."""
        sentences = re.split(r"(?<=[.?!])\s+", self.text.strip())
        first = next((at for at, sentence in enumerate(sentences) if "?" in sentence), -1)
        words = _ASKED_UNIT.findall(" ".join(sentences[first:]))
        return frozenset(filter(None, map(unit_of, words)))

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
