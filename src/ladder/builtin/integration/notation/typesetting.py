"""Write a tree as MathML, which browsers typeset with no script and no download."""

from collections.abc import Iterable
from html import escape

from ladder.builtin.integration.expression import Call, Constant, Expression, Integral, Number, Symbol

CONSTANTS = {"pi": "π", "E": "e", "I": "i", "oo": "∞", "EulerGamma": "γ", "Catalan": "G", "GoldenRatio": "φ"}
INFIXES = {"<": "<", "<=": "≤", ">": ">", ">=": "≥", "Eq": "=", "Ne": "≠", "And": "∧", "Or": "∨"}
FENCES = {"Abs": "||", "floor": "⌊⌋", "ceiling": "⌈⌉", "Tuple": "()"}
SERIES = {"Sum": "∑", "Product": "∏"}
NAMES = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "gamma": "Γ"}
NAMES |= dict.fromkeys(("zeta", "HurwitzZeta"), "ζ")

_THIN_SPACE = '<mspace width="0.17em"></mspace>'
_LOOSE = ("Add", "Neg", *SERIES, "Piecewise", "And", "Or")


def mathml(*forms: Expression | Integral) -> str:
    """Return one `<math>` element. Several forms are joined by equals signs."""
    return f'<math displaystyle="true">{_operator("=").join(map(_node, forms))}</math>'


def _node(node: Expression | Integral) -> str:
    """Always one element, as the children of a fraction or a power must be."""
    match node:
        case Number(text):
            return _tag("mn", escape(text))
        case Constant("True"):
            return _tag("mtext", "otherwise")
        case Constant(name) | Symbol(name):
            return _tag("mi", escape(CONSTANTS.get(name, name) if isinstance(node, Constant) else name))
        case Integral(integrand, variable, bounds):
            sign = _tag("msubsup", _operator("∫"), *map(_node, bounds)) if bounds else _operator("∫")
            differential = _tag("mi", "d") + _tag("mi", escape(variable))
            return _tag("mrow", sign, _bound(integrand, ("Add",)), _THIN_SPACE, differential)
    return _call(node)


def _call(node: Call) -> str:
    match node.name, node.args:
        case "Add", (first, *rest):
            return _tag("mrow", _node(first), *map(_term, rest))
        case "Neg", (inner,):
            return _tag("mrow", _operator("−"), _bound(inner))
        case "Mul", (first, *rest):
            opening = _node(first) if _is(first, "Neg") else _bound(first)
            return _tag("mrow", opening, *(_times(factor) + _bound(factor) for factor in rest))
        case "Div", (Call("Neg", (top,)), bottom):
            return _tag("mrow", _operator("−"), _tag("mfrac", _node(top), _node(bottom)))
        case "Div", (top, bottom):
            return _tag("mfrac", _node(top), _node(bottom))
        case "Pow", (base, power):
            return _tag("msup", _bound(base, (*_LOOSE, "Mul", "Div", "Pow", "exp")), _node(power))
        case "exp", (power,):
            return _tag("msup", _tag("mi", "e"), _node(power))
        case "sqrt", (inner,):
            return _tag("msqrt", _node(inner))
        case name, (term, index, first, last) if name in SERIES:
            below = _tag("mrow", _node(index), _operator("="), _node(first))
            return _tag("mrow", _tag("munderover", _operator(SERIES[name]), below, _node(last)), _bound(term))
        case "Piecewise", parts:
            cells = [_tag("mtd", _node(part)) for part in parts]
            rows = (_tag("mtr", *cells[at : at + 2]) for at in range(0, len(cells), 2))
            return _tag("mrow", _operator("{"), _tag("mtable", *rows))
        case name, parts if name in INFIXES:
            return _tag("mrow", _operator(INFIXES[name]).join(_bound(part, ("And", "Or")) for part in parts))
        case name, parts if name in FENCES:
            return _fenced(map(_node, parts), FENCES[name])
    return _tag("mrow", _tag("mi", escape(NAMES.get(node.name, node.name))), _fenced(map(_node, node.args)))


def _term(node: Expression) -> str:
    return _signed("−", magnitude) if (magnitude := _negated(node)) else _signed("+", node)


def _signed(sign: str, node: Expression) -> str:
    return _operator(sign) + (_fenced([_node(node)]) if _negated(node) else _bound(node, ("Add",)))


def _negated(node: Expression) -> Expression | None:
    """Return what follows the minus sign, if the node is written with one in front."""
    if _is(node, "Neg") and isinstance(node, Call):
        return node.args[0]
    if _is(node, "Mul", "Div") and isinstance(node, Call) and (first := _negated(node.args[0])):
        return Call(node.name, (first, *node.args[1:]))
    return None


def _times(factor: Expression) -> str:
    """Side by side, `2*3` would read as 23, and `2*(1/3)` as a mixed number."""
    while _is(factor, "Pow", "Mul") and isinstance(factor, Call):
        factor = factor.args[0]
    return _operator("⋅") if isinstance(factor, Number) or _is(factor, "Div") else _THIN_SPACE


def _bound(node: Expression, loose: tuple[str, ...] = _LOOSE) -> str:
    is_loose = _is(node, *loose) or ("Neg" in loose and _negated(node))
    return _fenced([_node(node)]) if is_loose else _node(node)


def _is(node: Expression, *names: str) -> bool:
    return isinstance(node, Call) and node.name in names


def _fenced(items: Iterable[str], fences: str = "()") -> str:
    return _tag("mrow", _operator(fences[0]), _operator(",").join(items), _operator(fences[1]))


def _operator(sign: str) -> str:
    return _tag("mo", escape(sign))


def _tag(name: str, *children: str) -> str:
    return f"<{name}>{''.join(children)}</{name}>"
