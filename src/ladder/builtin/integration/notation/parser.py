"""The grammar, by recursive descent.

    sides     = relation (("=" | "≈") relation)*
    relation  = sum (("<" | "<=" | ">" | ">=") sum)* (("&" | "|") relation)?
    sum       = product (("+" | "-") product | an evaluation bar)*
    product   = signed (("*" | "/") signed | power)*
    signed    = ("+" | "-") signed | power
    power     = atom ("!" | "!!")? ("^" signed)?
    atom      = number | symbol | constant | brackets | function | a LaTeX form

It is written out because bars, `sin 2x cos x` and `\\frac12` all depend on context that an LR table lacks.
Its rules call one another and share one cursor, so `Parser` inherits them, from a class for each kind.
"""

from ladder.builtin.integration.expression import Constant, Expression, Number, Symbol, call
from ladder.builtin.integration.notation.calls import Calls
from ladder.builtin.integration.notation.latex_forms import LatexForms
from ladder.builtin.integration.notation.operators import CLOSERS, DIFFERENTIAL, FENCES, LATEX_FORMS


def parse(text: str) -> Expression:
    """Return the tree of one expression as it stands: every letter is a `Symbol`, even `e`."""
    parser = Parser(text)
    expression = parser.relation()
    parser.expect("end")
    return expression


class Parser(Calls, LatexForms):
    def _atom(self) -> Expression:
        kind = self.kind
        if kind == "symbol":
            return Symbol(self.take())
        if kind == "number":
            return Number(self.take())
        if kind == "function":
            return self._function(self.take())
        if kind in CLOSERS:
            return self._bracketed()
        if kind == "constant":
            return Constant(self.take())
        if kind == "differential":
            self.differentials.append(self.take())
            return DIFFERENTIAL
        if kind in FENCES:
            closer, name = FENCES[kind]
            self.take()
            outer, self._in_bars = self._in_bars, kind == "|"
            inside = self._sum()
            self._in_bars = outer
            self.expect(closer)
            return call(name, inside)
        if kind in LATEX_FORMS:
            return self._latex_form()
        raise self._unexpected(" where a value should be")
