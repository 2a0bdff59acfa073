"""The grammar, by recursive descent.

list      = relation ("," relation)*
relation  = union (("=" | "≈" | "<" | "<=" | ">" | ">=" | "!=" | "in") union)*
union     = ratio ("∪" ratio)* | reals "minus" set
ratio     = sum (":" sum)*
sum       = term (("+" | "-" | "±" | "∓") term)*
term      = signed (("*" | "/") signed | power)*
power     = atom "!"? ("^" signed)? unit?
atom      = number | symbol | function | fraction | root | brackets | set | matrix
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

from ladder.builtin.math.tokens import Token
from ladder.builtin.math.tree import REALS, Node, call, negative, number, product, quotient, symbol
from ladder.errors import UnreadableError

DEEPEST = 40
_SIGNS = ("+", "-", "±", "∓")
_RELATIONS = ("=", "≈", "<", "<=", ">", ">=", "!=", "in")
_FENCES = {"|": ("|", "abs"), "lfloor": ("rfloor", "floor"), "lceil": ("rceil", "ceil")}
_FACTOR_STARTS = frozenset({"symbol", "function", "frac", "binom", "sqrt", "(", "[", "{", "begin", *_FENCES})


def parse(tokens: Sequence[Token]) -> Node:
    """Return the tree of a formula that has no words, or raise `UnreadableError`."""
    parser = _Parser(tokens)
    items = parser.items()
    parser.expect("")
    is_a_choice = any(token.text == "or" for token in tokens)
    return items[0] if len(items) == 1 else Node("list", items, "or" if is_a_choice else "")


class _Parser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = list(tokens)
        self._position = 0
        self._depth = 0
        self._in_bars = False
        self._in_function = False
        self._units: list[str] = []

    def _peek(self, ahead: int = 0) -> Token:
        position = self._position + ahead
        return self._tokens[position] if position < len(self._tokens) else Token("")

    def _take(self) -> Token:
        self._position += 1
        return self._peek(-1)

    def _accept(self, *kinds: str) -> str | None:
        return self._take().kind if self._peek().kind in kinds else None

    def _comes(self, *kinds: str) -> bool:
        return all(self._peek(ahead).kind == kind for ahead, kind in enumerate(kinds))

    def expect(self, *kinds: str) -> str:
        if self._peek().kind not in kinds:
            raise self._unexpected()
        return self._take().kind

    def _unexpected(self) -> UnreadableError:
        found = self._peek().text or self._peek().kind
        return UnreadableError(f"it has an unexpected {found[:20]!r}" if found else "a value is missing")

    def _series(self, rule: Callable[[], Node], separator: str) -> tuple[Node, ...]:
        nodes = [rule()]
        while self._accept(separator):
            nodes.append(rule())
        return tuple(nodes)

    def items(self) -> tuple[Node, ...]:
        return self._series(self._relation, ",")

    def _relation(self) -> Node:
        self._accept("=", "≈")
        sides, signs = [self._union()], []
        while sign := self._accept(*_RELATIONS):
            signs.append(sign)
            sides.append(self._union())
        return Node("relation", tuple(sides), " ".join(signs)) if signs else sides[0]

    def _union(self) -> Node:
        if self._comes("reals", "setminus") or self._comes("reals", "-"):
            self._position += 2
            return Node("relation", (symbol(""), self._atom()), "!=")
        parts = self._series(self._ratio, "cup")
        return parts[0] if len(parts) == 1 else Node("union", parts)

    def _ratio(self) -> Node:
        """A unit belongs to all of this, wherever in it the unit stands."""
        outer, self._units = self._units, []
        parts = self._series(self._sum, ":")
        node = parts[0] if len(parts) == 1 else Node("ratio", parts)
        units, self._units = self._units, outer
        return Node("unit", (node,), " ".join(dict.fromkeys(units))) if units else node

    def _sum(self) -> Node:
        terms = [self._term()]
        while sign := self._accept(*_SIGNS):
            terms.append(_with_sign(sign, self._term()))
        return terms[0] if len(terms) == 1 else Node("sum", tuple(terms))

    def _term(self) -> Node:
        factors = [self._signed()]
        may_be_a_function = self._comes("(")
        while True:
            if self._accept("*"):
                factors.append(self._signed())
            elif self._accept("/"):
                factors.append(Node("inverse", (self._signed(),)))
            elif self._starts_factor():
                factors.append(self._power())
            else:
                break
        *scalars, last = factors
        if scalars and last.text in ("row", "column"):
            return _scaled(product(*scalars), last)
        return Node("product", tuple(factors), "f(x)" if may_be_a_function else "") if scalars else last

    def _starts_factor(self) -> bool:
        kind = self._peek().kind
        if kind == "number":  # `2 3` is two numbers, and `2^{n} 3` a product.
            return self._peek(-1).kind in ("}", ")", "!")
        return kind in _FACTOR_STARTS and not (kind == "|" and self._in_bars)

    def _nested(self, rule: Callable[[], Node]) -> Node:
        self._depth += 1
        if self._depth > DEEPEST:
            raise UnreadableError(f"it has over {DEEPEST} levels of nesting")
        node = rule()
        self._depth -= 1
        return node

    def _signed(self) -> Node:
        sign = self._accept(*_SIGNS)
        return _with_sign(sign, self._nested(self._signed)) if sign else self._power()

    def _power(self) -> Node:
        node = self._nested(self._atom)
        if self._accept("!"):
            node = call("factorial", node)
        if self._accept("^"):
            node = Node("power", (node, self._nested(self._signed)))
        if self._peek().kind == "unit":
            unit = self._take().text
            if self._in_function and unit == "degree":
                return quotient(product(node, symbol("pi")), number(180))
            self._units.append(unit)
        return node

    def _atom(self) -> Node:
        token = self._take()
        match token.kind:
            case "number":
                return self._number(token.text)
            case "symbol":
                return symbol(token.text)
            case "function":
                return self._function(token.text)
            case "frac":
                return quotient(self._argument(), self._argument())
            case "binom":
                return call("binom", self._argument(), self._argument())
            case "sqrt":
                return self._root()
            case "(" | "[" | "langle":
                return self._brackets(token.kind)
            case "{":
                return self._braces()
            case "\\{":
                return self._set()
            case "begin":
                return self._matrix()
            case "reals":
                return REALS
            case "emptyset":
                return Node("set")
            case "|" | "lfloor" | "lceil":
                return self._fenced(token.kind)
        self._position -= 1
        raise self._unexpected()

    def _number(self, digits: str) -> Node:
        if self._peek().kind == "exponent":
            exponent = int(self._take().text)
            power = number(exponent) if exponent >= 0 else negative(number(-exponent))
            return product(number(digits), Node("power", (number(10), power)))
        is_exponent = self._peek(-2).kind == "^" and self._position > 1
        fraction = self._proper_fraction() if digits.isdigit() and not is_exponent else None
        return number(int(digits) + fraction if fraction else digits)

    def _proper_fraction(self) -> Fraction | None:
        r"""Take the fraction of a mixed number, `4 1/2` or `4\frac12`, if one comes next."""
        start, tokens = self._position, list(self._tokens)
        texts = ["", ""]
        if self._comes("number", "/", "number"):
            texts = [self._peek().text, self._peek(2).text]
            self._position += 3
        elif self._accept("frac"):
            texts = [self._digits(), self._digits()]
        if all(text.isdigit() for text in texts) and 0 < int(texts[0]) < int(texts[1]):
            return Fraction(int(texts[0]), int(texts[1]))
        self._position, self._tokens = start, tokens
        return None

    def _digits(self) -> str:
        """Take a command's argument if it is only a number."""
        if self._comes("{", "number", "}") or self._comes("number"):
            return self._argument().text
        return ""

    def _argument(self) -> Node:
        r"""Without braces, an argument is one digit, as in `\frac12`."""
        token = self._peek()
        if token.kind != "number":
            return self._nested(self._atom)
        if len(token.text) > 1 and token.text.isdigit():
            self._tokens[self._position] = Token("number", token.text[1:])
            return number(token.text[0])
        return number(self._take().text)

    def _root(self) -> Node:
        index = number(2)
        if self._accept("["):
            index = self._sum()
            self.expect("]")
        radicand = number(self._take().text) if self._comes("number") else self._nested(self._atom)
        return call("root", radicand, index)

    def _function(self, name: str) -> Node:
        base = self._subscript() if name == "log" and self._accept("_") else None
        exponent = self._nested(self._signed) if self._accept("^") else None
        if exponent == negative(number(1)) and name in ("sin", "cos", "tan", "cot"):
            name, exponent = f"arc{name}", None
        outer, self._in_function = self._in_function, True
        if self._accept("("):
            arguments = self._series(self._sum, ",")
            self.expect(")")
        else:
            factors = [self._signed()]
            while self._peek().kind in ("symbol", "sqrt"):
                factors.append(self._power())
            arguments = (product(*factors) if len(factors) > 1 else factors[0],)
        self._in_function = outer
        node = call("ln" if name == "log" else name, *arguments)
        if base:
            node = quotient(node, call("ln", base))
        return Node("power", (node, exponent)) if exponent else node

    def _subscript(self) -> Node:
        return number(self._take().text) if self._comes("number") else self._nested(self._atom)

    def _inside(self) -> tuple[Node, ...]:
        """Read the items between brackets. The unit of a single one passes to the formula around it."""
        outer, self._in_bars = self._in_bars, False
        items = self.items()
        self._in_bars = outer
        if len(items) == 1 and items[0].kind == "unit":
            self._units.append(items[0].text)
            return items[0].parts
        return items

    def _brackets(self, opener: str) -> Node:
        items = self._inside()
        closer = self.expect("rangle") if opener == "langle" else self.expect(")", "]")
        brackets = "()" if opener == "langle" else opener + closer
        if len(items) > 1:
            return Node("tuple", items, brackets)
        if brackets not in ("()", "[]"):
            raise UnreadableError("its brackets do not match")
        return items[0]

    def _braces(self) -> Node:
        if self._accept("}"):
            return Node("set")
        items = self._inside()
        if self._accept("choose") and len(items) == 1:
            items = (call("binom", items[0], self._sum()),)
        elif self._accept("over") and len(items) == 1:
            items = (quotient(items[0], self._sum()),)
        self.expect("}")
        return items[0] if len(items) == 1 else Node("set", items)

    def _set(self) -> Node:
        if self._accept("\\}"):
            return Node("set")
        for head in (("symbol",), ("symbol", "in", "reals")):
            if self._comes(*head, "|") or self._comes(*head, ":"):
                self._position += len(head) + 1
                conditions = self.items()
                self.expect("\\}")
                return Node("union", conditions)
        items = self.items()
        self.expect("\\}")
        return Node("set", items)

    def _matrix(self) -> Node:
        rows = []
        while not self._accept("end"):
            rows.append(self._series(self._sum, "&"))
            if not self._comes("end"):
                self.expect("\\\\")
        if len(rows) == 1:
            return Node("tuple", rows[0], "row")
        entries = [row[0] if len(row) == 1 else Node("tuple", row, "row") for row in rows]
        return Node("tuple", tuple(entries), "column")

    def _fenced(self, opener: str) -> Node:
        closer, name = _FENCES[opener]
        outer, self._in_bars = self._in_bars, opener == "|"
        inside = self._sum()
        self._in_bars = outer
        self.expect(closer)
        return call(name, inside)


def _with_sign(sign: str, node: Node) -> Node:
    if sign == "+":
        return node
    return negative(node) if sign == "-" else Node(sign, (node,))


def _scaled(factor: Node, node: Node) -> Node:
    if node.kind != "tuple":
        return product(factor, node)
    return Node("tuple", tuple(_scaled(factor, part) for part in node.parts), node.text)
