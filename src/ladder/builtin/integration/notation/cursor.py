"""A place in a text's tokens."""

from ladder.builtin.integration.notation.tokens import tokenize
from ladder.errors import UnreadableError


class Cursor:
    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._at = 0
        self.kind = self._tokens[0].kind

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

    def _is_next(self, *kinds: str) -> bool:
        return tuple(token.kind for token in self._tokens[self._at : self._at + len(kinds)]) == kinds

    def _unexpected(self, detail: str) -> UnreadableError:
        found = "it ends" if self.kind == "end" else f"{self._tokens[self._at].text[:30]!r} stands"
        return UnreadableError(found + (detail or " after a complete expression"))
