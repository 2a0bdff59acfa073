"""The grammar's operators, from relations down to powers."""

from abc import ABC, abstractmethod

from ladder.builtin.integration.expression import ONE, RELATIONS, TRUE, Call, Expression, Number, call
from ladder.builtin.integration.notation import handbook
from ladder.builtin.integration.notation.cursor import Cursor
from ladder.builtin.integration.notation.names import apply
from ladder.errors import UnreadableError

MOST_DEPTH = 60

CLOSERS = {"(": ")", "[": "]", "{": "}", "\\{": "\\}"}
FENCES = {"|": ("|", "Abs"), r"\lvert": (r"\rvert", "Abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceiling")}
LATEX_FORMS = {r"\frac", r"\sqrt", r"\int", r"\sum", r"\prod", r"\begin{cases}", r"\derivative", r"\pFq"}
STARTS_A_FACTOR = {"number", "symbol", "constant", "function", *CLOSERS, *FENCES, *LATEX_FORMS}
_CONDITIONS = {*RELATIONS, "And", "Or"}

DIFFERENTIAL = Number("1")
"""Stands for `dx` in `dx/x`, and is told from other ones by identity."""


class Operators(Cursor, ABC):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.letters = {token.text for token in self._tokens if token.kind == "symbol"}
        if not self.letters.isdisjoint(handbook.LETTERS):
            self._tokens = list(handbook.with_functions(self._tokens))
            self.kind = self._tokens[0].kind
        self.differentials: list[str] = []
        """The letters after each `d` that no integral sign has claimed."""
        self.doubts: list[str] = []
        """What was given the likelier of two readings, each as a reason for refusing it."""
        self.has_working = False
        """Whether an integral, or a value between two bounds, stands anywhere in the text."""
        self._depth = 0
        self._in_bars = False

    def relation(self) -> Expression:
        node = left = self._sum()
        while self.kind in RELATIONS:
            kind, _ = self.kind, self.take()
            comparison = call(kind, left, right := self._sum())
            node, left = comparison if node is left else call("And", node, comparison), right
        while self.kind in ("&", "|") and is_condition(node):
            node = call("And" if self.take() == "&" else "Or", node, self._sum())
        return node

    def _sum(self, *, until_differential: bool = False) -> Expression:
        terms = [self._product()]
        evaluated = 0
        while True:
            if self.kind == r"\between":  # The bar takes all the terms since the last one.
                terms[evaluated:] = [self._between(_added(terms[evaluated:]))]
                evaluated = len(terms)
            if self.kind not in ("+", "-") or (until_differential and self.differentials):
                return _added(terms)
            terms.append(call("Neg", self._product()) if self.take() == "-" else self._product())

    def _product(self) -> Expression:
        factors = [self._signed()]
        while True:
            kind = self.kind
            if kind == "*":
                self.take()
                factors.append(self._signed())
            elif kind == "/":
                self.take()
                factors = [call("Div", multiplied(factors), self._signed())]
            elif kind == "differential":
                self.differentials.append(self.take())
            elif kind in STARTS_A_FACTOR and not self._ends_product(factors[-1]):
                factors.append(self._signed())
                if kind == r"\frac" and handbook.is_mixed_number(*factors[-2:]):
                    self.doubts.append(handbook.MIXED_NUMBER)
            elif len(factors) == 1 and factors[0] is not DIFFERENTIAL:
                return factors[0]
            else:
                return multiplied([factor for factor in factors if factor is not DIFFERENTIAL] or [ONE])

    def _ends_product(self, last: Expression) -> bool:
        if self.kind == "number":  # Neither `1 000` nor `x2` is a product, but `x 2^x` is.
            after_atom = self._tokens[self._at - 1].kind in ("number", "symbol")
            return after_atom and self._tokens[self._at + 1].kind != "^"
        return self.kind == "|" and (self._in_bars or is_condition(last))

    def _signed(self) -> Expression:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise too_deep()
        if self.kind == "-":
            self.take()
            node: Expression = call("Neg", self._signed())
        elif self.kind == "+":
            self.take()
            node = self._signed()
        else:
            node = self._atom()
            if self.kind in ("!", "!!"):
                node = apply("factorial" if self.take() == "!" else "factorial2", (node,))
            if self.kind == "^":
                self.take()
                node = call("Pow", node, self._signed())
        self._depth -= 1
        return node

    @abstractmethod
    def _atom(self) -> Expression: ...

    @abstractmethod
    def _between(self, antiderivative: Expression) -> Expression: ...


def too_deep() -> UnreadableError:
    return UnreadableError(f"it is nested more than {MOST_DEPTH} deep")


def is_condition(node: Expression) -> bool:
    return node.name in _CONDITIONS if isinstance(node, Call) else node == TRUE


def _added(terms: list[Expression]) -> Expression:
    return terms[0] if len(terms) == 1 else Call("Add", tuple(terms))


def multiplied(factors: list[Expression]) -> Expression:
    return factors[0] if len(factors) == 1 else Call("Mul", tuple(factors))
