"""A function with its power, subscript and arguments, as in `sin^2 x` and `log_2(x)`."""

from ladder.builtin.integration.expression import ONE, Call, Expression, Symbol, call
from ladder.builtin.integration.notation import handbook
from ladder.builtin.integration.notation.brackets import Brackets
from ladder.builtin.integration.notation.names import INVERSES, apply, apply_with_subscript
from ladder.builtin.integration.notation.operators import CLOSERS, FENCES, multiplied
from ladder.errors import UnreadableError

_MINUS_ONE = call("Neg", ONE)


class Calls(Brackets):
    def _function(self, name: str) -> Expression:
        if self.kind == "^" and self._is_next("^", "{", "("):
            return self._derived_function(name)
        below, power = self._scripts() if self.kind in ("_", "^") else (None, None)
        if power == _MINUS_ONE and name in INVERSES:
            name, power = INVERSES[name], None
        if name == "Integral":
            self.has_working = True
        if below is None:
            node = apply(name, self._arguments(name))
        else:
            node = apply_with_subscript(name, below, () if name == "harmonic" else self._arguments(name))
        return node if power is None else call("Pow", node, power)

    def _derived_function(self, name: str) -> Expression:
        if name != "polygamma":
            raise UnreadableError(f"{name}^{{(n)}} may be a derivative or a power")
        self.take()
        return apply(name, (self._script(), *self._arguments(name)))

    def _arguments(self, name: str) -> tuple[Expression, ...]:
        if self.kind in ("{", "number") and name == "binomial":
            return self._digit_or_script(), self._digit_or_script()
        if self.kind in CLOSERS:
            opener = self.kind
            args, _ = self._brackets()
            if name.startswith("Elliptic") and opener != "[":
                self.doubts.append(handbook.ELLIPTIC_NAMES)
            match args:
                case base, u if name == "log" and opener == "[":  # Mathematica's order
                    return u, base
                case (u,) if opener == "\\{" and name != "exp" and handbook.needs_no_brackets(u):
                    self.doubts.append(handbook.BRACES)
                case (Call("Tuple", items),) if name != "Piecewise":  # \max{\left(a, b\right)}
                    return items
            return args
        if self.kind in FENCES:
            return (self._signed(),)
        if name in ("sqrt", "cbrt", "fourthroot"):
            return (self._script(),)
        # Without brackets the argument is a coefficient and one more factor: sin 2πx cos x, but ln x (1 + x).
        factors = [self._signed()]
        while _is_coefficient(factors[-1]) and self.kind in ("symbol", "constant", "(", r"\sqrt"):
            factors.append(self._signed())
        return (multiplied(factors),)


def _is_coefficient(node: Expression) -> bool:
    if isinstance(node, Call):
        return node.name in ("Neg", "Mul", "Div", "sqrt") and all(map(_is_coefficient, node.args))
    return not isinstance(node, Symbol) or node.name in ("k", "n")
