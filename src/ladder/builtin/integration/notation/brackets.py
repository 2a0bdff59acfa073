"""Brackets, subscripts and superscripts, and the evaluation bar that is made of them."""

from ladder.builtin.integration.expression import Call, Expression, Number, Symbol, call, is_whole
from ladder.builtin.integration.notation import handbook
from ladder.builtin.integration.notation.operators import CLOSERS, MOST_DEPTH, Operators, too_deep
from ladder.builtin.integration.notation.tokens import Token
from ladder.errors import UnreadableError

_BEFORE_A_GROUP = ("^", "_", r"\sqrt")


class Brackets(Operators):
    def _brackets(self) -> tuple[tuple[Expression, ...], bool]:
        closer = CLOSERS[self.kind]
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

    def _enclosed(self) -> Expression:
        """What stands in the brackets, whatever their kind may mean."""
        items, has_comma = self._brackets()
        return Call("Tuple", items) if has_comma or not items else items[0]

    def _bracketed(self) -> Expression:
        opener, start = self.kind, self._at
        if opener == "\\{" and start and self._tokens[start - 1].kind in _BEFORE_A_GROUP:
            self.doubts.append(handbook.BRACES)  # Markdown escapes LaTeX's own braces: x^\{2\}.
            return self._enclosed()
        inside = self._enclosed()
        if opener == "[" and self.kind == r"\between":
            return self._between(inside)
        if opener == "[" and handbook.needs_no_brackets(inside) and not is_whole(inside):
            if self.kind != "^" or isinstance(inside, Symbol):
                self.doubts.append(handbook.SQUARE_BRACKETS)
        elif opener == "\\{":
            if handbook.needs_no_brackets(inside):
                return call("frac", inside)
            # Braces are the third kind of bracket, after round and square ones.
            if all(token.kind != "[" for token in self._tokens[start : self._at]):
                self.doubts.append(handbook.BRACES)
        return inside

    def _between(self, antiderivative: Expression) -> Expression:
        self.take()
        lower, upper = self._scripts()
        if lower is None or upper is None:
            raise UnreadableError("an evaluation bar has only one bound")
        self.has_working = True
        return call("Between", antiderivative, lower, upper)

    def _scripts(self) -> tuple[Expression | None, Expression | None]:
        """A subscript and a superscript, in either order."""
        below = self._bound() if self.accept("_") else None
        above = self._bound() if self.accept("^") else None
        return self._bound() if below is None and self.accept("_") else below, above

    def _bound(self) -> Expression:
        """A script, which may name the variable: `{x=0}`."""
        if self._is_next("{", "symbol", "="):
            del self._tokens[self._at + 1 : self._at + 3]
        return self._script()

    def _script(self) -> Expression:
        """One atom, which leaves any power after it to the whole form."""
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise too_deep()
        self.accept("+")
        node = call("Neg", self._script()) if self.accept("-") else self._atom()
        self._depth -= 1
        return node

    def _digit_or_script(self) -> Expression:
        text = self._tokens[self._at].text
        if self.kind == "number" and len(text) > 1 and text.isdigit():
            self._tokens[self._at] = Token("number", text[1:])
            return Number(text[0])
        if self.kind == "\\{":
            self.doubts.append(handbook.BRACES)
            return self._enclosed()
        return self._script()
