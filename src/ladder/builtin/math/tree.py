"""The tree of an answer, and what can be told from its form alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

CONSTANTS = frozenset({"pi", "e", "i", "infinity"})


@dataclass(frozen=True)
class Node:
    """One part of an answer. `text` has what its kind needs.

    number    its digits, or `9/5` for a mixed number or a repeating decimal
    symbol    its name, which may be one of `CONSTANTS`
    call      the function's name
    product   `f(x)` if its second factor is in brackets, so that it may also be a function's value
    list      `or` if that word joins its items
    unit      the units of its one part, as in `meter second`
    tuple     its brackets, as in `(]`, or else `row` or `column`. It may be a point, an interval or a vector
    relation  the signs between its parts, as in `< <=`

    The other kinds are sum, negative, inverse, power, ±, ∓, ratio, set and union.
    """

    kind: str
    parts: tuple["Node", ...] = ()
    text: str = ""

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()


def number(value: object) -> Node:
    return Node("number", text=str(value))


def symbol(name: str) -> Node:
    return Node("symbol", text=name)


def negative(node: Node) -> Node:
    return Node("negative", (node,))


def product(*factors: Node) -> Node:
    return Node("product", factors)


def quotient(numerator: Node, denominator: Node) -> Node:
    return product(numerator, Node("inverse", (denominator,)))


def call(name: str, *arguments: Node) -> Node:
    return Node("call", arguments, name)


INFINITY = symbol("infinity")
REALS = Node("tuple", (negative(INFINITY), INFINITY), "()")


def variables(node: Node) -> set[str]:
    return {part.text for part in node.walk() if part.kind == "symbol"} - CONSTANTS


def replaced(node: Node, old: Node, new: Node) -> Node:
    if node == old:
        return new
    return Node(node.kind, tuple(replaced(part, old, new) for part in node.parts), node.text)


def without_unit(node: Node) -> Node:
    return node.parts[0] if node.kind == "unit" else node


def without_sign(node: Node) -> Node:
    return without_sign(node.parts[0]) if node.kind == "negative" else node


def as_fraction(node: Node) -> tuple[Node, Node] | None:
    """Return the numerator and the denominator of `a/b`."""
    if node.kind == "product" and len(node.parts) == 2 and node.parts[1].kind == "inverse":
        return node.parts[0], node.parts[1].parts[0]
    return None


def factors(node: Node) -> list[Node]:
    """Return the factors of a product, however it is nested, without their signs."""
    node = without_sign(node)
    if node.kind != "product":
        return [node]
    return [factor for part in node.parts for factor in factors(part)]


def shape(node: Node) -> str:
    """Return a text that trees share if they differ only in the order of terms and factors, or in zeros."""
    if node.kind == "number":
        return str(Fraction(node.text))
    if node.kind in ("product", "negative"):
        sign = "-" if _is_negated(node) else ""
        return sign + "*".join(sorted(shape(factor) for factor in factors(node)))
    parts = [shape(part) for part in node.parts]
    if node.kind == "sum":
        parts.sort()
    return f"{node.kind} {node.text}({', '.join(parts)})"


def _is_negated(node: Node) -> bool:
    if node.kind == "negative":
        return not _is_negated(node.parts[0])
    return node.kind == "product" and sum(map(_is_negated, node.parts)) % 2 == 1
