"""LaTeX's forms with a syntax of their own: fractions, roots, integrals, sums, cases and derivatives."""

from ladder.builtin.integration.expression import TWO, Call, Expression, Number, Symbol, call
from ladder.builtin.integration.notation import handbook
from ladder.builtin.integration.notation.brackets import Brackets
from ladder.builtin.integration.notation.names import apply
from ladder.builtin.integration.notation.operators import CLOSERS, STARTS_A_FACTOR
from ladder.errors import UnreadableError


class LatexForms(Brackets):
    def _latex_form(self) -> Expression:
        kind, _ = self.kind, self.take()
        if kind == r"\frac":
            return call("Div", self._digit_or_script(), self._digit_or_script())
        if kind == r"\sqrt":
            degree = self._enclosed() if self.kind == "[" else TWO
            return call("sqrt", self._script()) if degree == TWO else apply("root", (self._script(), degree))
        if kind == r"\int":
            return self._integral()
        if kind == r"\begin{cases}":
            return self._cases()
        if kind == r"\derivative":
            return self._derivative()
        if kind == r"\pFq":
            return self._hypergeometric()
        for opener in ("_", "{"):
            self.expect(opener)
        index, _ = Symbol(self.expect("symbol")), self.expect("=")
        first, _, _ = self._sum(), self.expect("}"), self.expect("^")
        last = self._script()
        return call("Sum" if kind == r"\sum" else "Product", self._product(), index, first, last)

    def _derivative(self) -> Expression:
        variable = Symbol(self.expect("symbol"))
        known = len(self.doubts)
        operand = self._signed()
        self.doubts[known:] = [doubt for doubt in self.doubts[known:] if doubt != handbook.SQUARE_BRACKETS]
        if self.kind in ("*", "/") or (self.kind in STARTS_A_FACTOR and not self._ends_product(operand)):
            raise UnreadableError("it is unclear how far the derivative reaches: put brackets after it")
        return call("Derivative", operand, variable)

    def _hypergeometric(self) -> Expression:
        """`2F1(a, b; c; z)`, whose two digits count the upper and the lower parameters."""
        uppers, lowers = (int(Number(self.expect("number")).value) for _ in "pq")
        if self.kind not in CLOSERS:
            raise self._unexpected(" where '(' should be")
        closer, _ = CLOSERS[self.kind], self.take()
        rows: list[list[Expression]] = [[]]
        while not self.accept(closer):
            if self.accept(";"):
                rows.append([])
            elif not self.accept(","):
                rows[-1].append(self._sum())
        items, counts = [item for row in rows for item in row], list(map(len, rows))
        if counts not in (
            [uppers, lowers, 1],
            [uppers + lowers + 1],
            [uppers, lowers + 1],
            [uppers + lowers, 1],
        ):
            raise UnreadableError(f"the arguments do not fit {uppers}F{lowers}")
        return call("hyper", call("Tuple", *items[:uppers]), call("Tuple", *items[uppers:-1]), items[-1])

    def _integral(self) -> Expression:
        lower, upper = self._scripts()
        integrand = self._sum(until_differential=True)
        self.has_working = True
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
            self.accept("if")
            parts.append(self.relation())
            self.accept(",")
        self.expect(r"\end{cases}")
        return Call("Piecewise", tuple(parts))
