"""Write a tree in SymPy notation, with the spacing and the few brackets that a person would use."""

from enum import IntEnum

from ladder.builtin.integration.expression import Call, Expression, Integral, Number


class _Binding(IntEnum):
    RELATION = 0
    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


def show(node: Expression | Integral) -> str:
    if not isinstance(node, Integral):
        return _written(node)[0]
    if node.bounds is None:
        return f"integrate({show(node.integrand)}, {node.variable})"
    return f"integrate({show(node.integrand)}, ({node.variable}, {_listed(node.bounds)}))"


def _written(node: Expression) -> tuple[str, _Binding]:
    """The text, and how tightly it holds together."""
    if not isinstance(node, Call):
        return node.text if isinstance(node, Number) else node.name, _Binding.ATOM
    match node.name, node.args:
        case "Add", (first, *rest):
            return show(first) + "".join(map(_term, rest)), _Binding.SUM
        case "Mul", (first, *rest):
            factors = [_bound(first, _Binding.PRODUCT), *(_unsigned(f, _Binding.PRODUCT) for f in rest)]
            return "*".join(factors), _Binding.PRODUCT
        case "Div", (top, bottom):
            return f"{_bound(top, _Binding.PRODUCT)}/{_bound(bottom, _Binding.POWER)}", _Binding.PRODUCT
        case "Neg", (inner,):
            return f"-{_unsigned(inner, _Binding.PRODUCT)}", min(_Binding.SIGN, _strength(inner))
        case "Pow", (base, power):
            return f"{_bound(base, _Binding.ATOM)}**{_bound(power, _Binding.ATOM)}", _Binding.POWER
        case "<" | "<=" | ">" | ">=", (left, right):
            return f"{show(left)} {node.name} {show(right)}", _Binding.RELATION
        case "Sum" | "Product", (term, *limits):
            inside = f"{show(term)}, ({_listed(tuple(limits))})"
        case "Piecewise", parts:
            inside = ", ".join(f"({_listed(parts[at : at + 2])})" for at in range(0, len(parts), 2))
        case "HurwitzZeta", args:
            return f"zeta({_listed(args)})", _Binding.ATOM
        case "Tuple", items:
            return f"({_listed(items)}{',' * (len(items) == 1)})", _Binding.ATOM
        case _:
            inside = _listed(node.args)
    return f"{node.name}({inside})", _Binding.ATOM


def _strength(negated: Expression) -> _Binding:
    return _Binding.PRODUCT if isinstance(negated, Call) and negated.name in ("Mul", "Div") else _Binding.SIGN


def _term(node: Expression) -> str:
    if isinstance(node, Call) and node.name == "Neg":
        return f" - {_unsigned(node.args[0], _Binding.PRODUCT)}"
    text = show(node)
    return f" - {text[1:]}" if text.startswith("-") else f" + {text}"


def _bound(node: Expression, needed: _Binding) -> str:
    text, binding = _written(node)
    return text if binding >= needed else f"({text})"


def _unsigned(node: Expression, needed: _Binding) -> str:
    text = _bound(node, needed)
    return f"({text})" if text.startswith("-") else text


def _listed(nodes: tuple[Expression, ...]) -> str:
    return ", ".join(map(show, nodes))
