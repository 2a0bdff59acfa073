"""The grammar, by recursive descent.

    sides     = relation (("=" | "≈") relation)*
    relation  = sum (("<" | "<=" | ">" | ">=") sum)* (("&" | "|") relation)?
    sum       = product (("+" | "-") product)*
    product   = signed (("*" | "/") signed | power)*
    signed    = ("+" | "-") signed | power
    power     = atom ("!" | "!!")? ("^" signed)?
    atom      = number | symbol | constant | brackets | function | a LaTeX form

It is written out because bars, `sin 2x cos x` and `\\frac12` all depend on context that an LR table lacks.
"""

from ladder.errors import UnreadableError
from ladder.integration.expression import (
    ONE,
    RELATIONS,
    TRUE,
    TWO,
    Call,
    Constant,
    Expression,
    Number,
    Symbol,
    call,
)
from ladder.integration.notation.names import INVERSES, apply
from ladder.integration.notation.tokens import Token, tokenize

MOST_DEPTH = 60

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FENCES = {"|": ("|", "Abs"), "⟨": ("⟩", "Abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceiling")}
_LATEX_FORMS = {r"\frac", r"\sqrt", r"\int", r"\sum", r"\prod", r"\begin{cases}"}
_STARTS_A_FACTOR = {"number", "symbol", "constant", "function", *_CLOSERS, *_FENCES, *_LATEX_FORMS}
_CONDITIONS = {*RELATIONS, "And", "Or"}
_MINUS_ONE = call("Neg", ONE)


def parse(text: str) -> Expression:
    """Return the tree of one expression as it stands: every letter is a `Symbol`, even `e`."""
    parser = Parser(text)
    expression = parser.relation()
    parser.expect("end")
    return expression


class Parser:
    def __init__(self, text: str) -> None:
        self.differentials: list[str] = []
        """The letters after each `d` that no integral sign has claimed."""
        self._tokens = tokenize(text)
        self._at = 0
        self.kind = self._tokens[0].kind
        self._depth = 0
        self._in_bars = False

    def take(self) -> str:
        token = self._tokens[self._at]
        if token.kind != "end":
            self._at += 1
            self.kind = self._tokens[self._at].kind
        return token.text

    def accept(self, kind: str) -> bool:
        return self.kind == kind and bool(self.take())

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            raise self._unexpected("" if kind == "end" else f" where {kind!r} should be")
        return self.take()

    def _unexpected(self, detail: str) -> UnreadableError:
        found = "it ends" if self.kind == "end" else f"{self._tokens[self._at].text[:30]!r} stands"
        return UnreadableError(found + (detail or " after a complete expression"))

    def relation(self) -> Expression:
        node = left = self._sum()
        while self.kind in RELATIONS:
            kind, _ = self.kind, self.take()
            comparison = call(kind, left, right := self._sum())
            node, left = comparison if node is left else call("And", node, comparison), right
        while self.kind in ("&", "|") and is_condition(node):
            node = call("And" if self.take() == "&" else "Or", node, self._sum())
        return node

    def _sum(self) -> Expression:
        terms = [self._product()]
        while self.kind in ("+", "-"):
            terms.append(call("Neg", self._product()) if self.take() == "-" else self._product())
        return terms[0] if len(terms) == 1 else Call("Add", tuple(terms))

    def _product(self) -> Expression:
        factors = [self._signed()]
        while True:
            kind = self.kind
            if kind == "*":
                self.take()
                factors.append(self._signed())
            elif kind == "/":
                self.take()
                factors = [call("Div", _multiplied(factors), self._signed())]
            elif kind == "differential":
                self.differentials.append(self.take())
            elif kind in _STARTS_A_FACTOR and not self._ends_product(factors[-1]):
                factors.append(self._signed())
            elif len(factors) == 1 and factors[0] is not _DIFFERENTIAL:
                return factors[0]
            else:
                return _multiplied([factor for factor in factors if factor is not _DIFFERENTIAL] or [ONE])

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

    def _atom(self) -> Expression:
        kind = self.kind
        if kind == "symbol":
            return Symbol(self.take())
        if kind == "number":
            return Number(self.take())
        if kind == "function":
            return self._function(self.take())
        if kind in _CLOSERS:
            items, has_comma = self._brackets()
            return Call("Tuple", items) if has_comma or not items else items[0]
        if kind == "constant":
            return Constant(self.take())
        if kind == "differential":
            self.differentials.append(self.take())
            return _DIFFERENTIAL
        if kind in _FENCES:
            closer, name = _FENCES[kind]
            self.take()
            outer, self._in_bars = self._in_bars, kind == "|"
            inside = self._sum()
            self._in_bars = outer
            self.expect(closer)
            return call(name, inside)
        if kind in _LATEX_FORMS:
            return self._latex_form()
        raise self._unexpected(" where a value should be")

    def _brackets(self) -> tuple[tuple[Expression, ...], bool]:
        closer = _CLOSERS[self.kind]
        self.take()
        outer, self._in_bars = self._in_bars, False
        items, has_comma = [], False
        while self.kind != closer:
            items.append(self.relation())
            if self.accept(r"\over"):
                items.append(call("Div", items.pop(), self._sum()))
            elif self.accept(r"\choose"):
                items.append(call("binomial", items.pop(), self._sum()))
            if not self.accept(","):
                break
            has_comma = True
        self._in_bars = outer
        self.expect(closer)
        return tuple(items), has_comma

    def _function(self, name: str) -> Expression:
        below, power = self._scripts() if self.kind in ("_", "^") else (None, None)
        if power == _MINUS_ONE and name in INVERSES:
            name, power = INVERSES[name], None
        args = self._arguments(name)
        if below is None:
            node = apply(name, args)
        elif name == "log":
            node = apply("log", (*args, below))
        elif name in ("Li", "li"):
            node = apply("polylog", (below, *args))
        else:
            raise UnreadableError(f"{name} takes no subscript")
        return node if power is None else call("Pow", node, power)

    def _arguments(self, name: str) -> tuple[Expression, ...]:
        if self.kind in ("{", "number") and name == "binomial":
            return self._digit_or_script(), self._digit_or_script()
        if self.kind in _CLOSERS:
            args, _ = self._brackets()
            match args:
                case (Call("Tuple", items),) if name != "Piecewise":  # \max{\left(a, b\right)}
                    return items
            return args
        if self.kind in _FENCES:
            return (self._signed(),)
        if name in ("sqrt", "cbrt", "fourthroot"):
            return (self._script(),)
        # Without brackets the argument is a coefficient and one more factor: sin 2πx cos x, but ln x (1 + x).
        factors = [self._signed()]
        while _is_coefficient(factors[-1]) and self.kind in ("symbol", "constant", "(", r"\sqrt"):
            factors.append(self._signed())
        return (_multiplied(factors),)

    def _scripts(self) -> tuple[Expression | None, Expression | None]:
        """A subscript and a superscript, in either order."""
        below = self._script() if self.accept("_") else None
        above = self._script() if self.accept("^") else None
        return self._script() if below is None and self.accept("_") else below, above

    def _script(self) -> Expression:
        """One atom, which leaves any power after it to the whole form."""
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise too_deep()
        self.accept("+")
        node = call("Neg", self._script()) if self.accept("-") else self._atom()
        self._depth -= 1
        return node

    def _latex_form(self) -> Expression:
        kind, _ = self.kind, self.take()
        if kind == r"\frac":
            return call("Div", self._digit_or_script(), self._digit_or_script())
        if kind == r"\sqrt":
            degree = self._script() if self.kind == "[" else TWO
            return call("sqrt", self._script()) if degree == TWO else apply("root", (self._script(), degree))
        if kind == r"\int":
            return self._integral()
        if kind == r"\begin{cases}":
            return self._cases()
        for opener in ("_", "{"):
            self.expect(opener)
        index, _ = Symbol(self.expect("symbol")), self.expect("=")
        first, _, _ = self._sum(), self.expect("}"), self.expect("^")
        last = self._script()
        return call("Sum" if kind == r"\sum" else "Product", self._product(), index, first, last)

    def _digit_or_script(self) -> Expression:
        text = self._tokens[self._at].text
        if self.kind == "number" and len(text) > 1 and text.isdigit():
            self._tokens[self._at] = Token("number", text[1:])
            return Number(text[0])
        return self._script()

    def _integral(self) -> Expression:
        lower, upper = self._scripts()
        integrand = self._sum()
        if len(self.differentials) != 1:
            raise UnreadableError("an integral sign needs one differential, such as dx")
        variable = Symbol(self.differentials.pop())
        if lower is None and upper is None:
            return call("Integral", integrand, variable)
        if lower is None or upper is None:
            raise UnreadableError("the integral has only one bound")
        return call("Integral", integrand, variable, lower, upper)

    def _cases(self) -> Expression:
        parts: list[Expression] = []
        while not parts or (self.accept("\\\\") and self.kind != r"\end{cases}"):
            parts.append(self._sum())
            self.accept(",")
            self.expect("&")
            parts.append(self.relation())
            self.accept(",")
        self.expect(r"\end{cases}")
        return Call("Piecewise", tuple(parts))


_DIFFERENTIAL = Number("1")
"""Stands for `dx` in `dx/x`, and is told from other ones by identity."""


def too_deep() -> UnreadableError:
    return UnreadableError(f"it is nested more than {MOST_DEPTH} deep")


def is_condition(node: Expression) -> bool:
    return node.name in _CONDITIONS if isinstance(node, Call) else node == TRUE


def _is_coefficient(node: Expression) -> bool:
    if isinstance(node, Call):
        return node.name in ("Neg", "Mul", "Div", "sqrt") and all(map(_is_coefficient, node.args))
    return not isinstance(node, Symbol) or node.name in ("k", "n")


def _multiplied(factors: list[Expression]) -> Expression:
    return factors[0] if len(factors) == 1 else Call("Mul", tuple(factors))
