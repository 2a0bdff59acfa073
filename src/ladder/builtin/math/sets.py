"""Puts the ways of writing several values into one: lists and `±` as items, and inequalities as intervals."""

import itertools
from collections.abc import Iterator

from ladder.builtin.math.tree import INFINITY, Node, negative, variables
from ladder.builtin.math.values import estimate
from ladder.errors import UnreadableError

_MOST_SIGNS = 4
_REVERSED = {">": "<", ">=": "<="}


def items(node: Node) -> list[Node]:
    """Return the members of a list or a set, or else the node, with each `±` written out."""
    if node.kind == "relation" and node.text in ("=", "in") and node.parts[1].kind == "set":
        name, values = node.parts
        return [Node("relation", (name, value), "=") for value in items(values)]
    members = node.parts if node.kind in ("list", "set") else (node,)
    return [written for member in members for written in _with_each_sign(member)]


def _with_each_sign(node: Node) -> list[Node]:
    """Several `±` are independent, unless a `∓` ties them together."""
    kinds = [part.kind for part in node.walk() if part.kind in ("±", "∓")]
    if len(kinds) > _MOST_SIGNS:
        raise UnreadableError(f"it has over {_MOST_SIGNS} signs ±")
    if "∓" in kinds:
        return [_with_signs(node, itertools.repeat(is_upper)) for is_upper in (True, False)]
    return [_with_signs(node, iter(signs)) for signs in itertools.product((True, False), repeat=len(kinds))]


def _with_signs(node: Node, are_upper: Iterator[bool]) -> Node:
    parts = tuple(_with_signs(part, are_upper) for part in node.parts)
    if node.kind not in ("±", "∓"):
        return Node(node.kind, parts, node.text)
    return parts[0] if next(are_upper) == (node.kind == "±") else negative(parts[0])


def ascending(relation: Node) -> Node:
    """Turn `a > b` into `b < a`."""
    signs = relation.text.split()
    if not all(sign in _REVERSED for sign in signs):
        return relation
    return Node("relation", relation.parts[::-1], " ".join(_REVERSED[sign] for sign in reversed(signs)))


def is_range(node: Node) -> bool:
    """Whether it is written as a union or as a condition, and so cannot be a point or a list of values."""
    if node.kind == "list":
        return any(map(is_range, node.parts))
    if node.kind == "relation":
        return not set(node.text.split()) <= {"=", "≈"} and pieces(node) is not None
    return node.kind == "union"


def pieces(node: Node) -> list[Node] | None:
    """Return the intervals and the single values that make up a set of numbers, if it is one."""
    if node.kind == "relation":
        return _pieces_of_condition(ascending(node))
    if node.kind not in ("union", "list"):
        return items(node)
    found: list[Node] = []
    for part in node.parts:
        more = pieces(part)
        if more is None:
            return None
        found += more
    are_conditions = node.text != "or" and all(part.kind == "relation" for part in node.parts)
    return (are_conditions and _between(found)) or found


def _between(parts: list[Node]) -> list[Node] | None:
    """Read `x > 1 and x < 3` as one interval. As a union it would be every number."""
    if len(parts) != 2 or any(part.kind != "tuple" or len(part.parts) != 2 for part in parts):
        return None
    above, below = parts if parts[0].parts[1] == INFINITY else parts[::-1]
    if above.parts[1] != INFINITY or below.parts[0] != negative(INFINITY):
        return None
    low, high = estimate(above.parts[0]), estimate(below.parts[1])
    if low is None or high is None or low >= high:
        return None
    return [Node("tuple", (above.parts[0], below.parts[1]), above.text[0] + below.text[1])]


def _pieces_of_condition(condition: Node) -> list[Node] | None:
    signs, sides = condition.text.split(), condition.parts
    names = [position for position, side in enumerate(sides) if side.kind == "symbol" and variables(side)]
    if signs in (["in"], ["="]) and sides[0].kind == "symbol":
        return pieces(sides[1])
    if signs == ["!="] and names == [0]:
        return _all_but(items(sides[1]))
    if not set(signs) <= {"<", "<="}:
        return None
    if len(sides) == 3 and 1 in names and len(names) < 3:
        return [_interval(sides[0], signs[0], signs[1], sides[2])]
    if len(sides) == 2 and names == [0]:
        return [_interval(negative(INFINITY), "<", signs[0], sides[1])]
    if len(sides) == 2 and names == [1]:
        return [_interval(sides[0], signs[0], "<", INFINITY)]
    return None


def _interval(low: Node, after_low: str, before_high: str, high: Node) -> Node:
    return Node(
        "tuple", (low, high), ("(" if after_low == "<" else "[") + (")" if before_high == "<" else "]")
    )


def _all_but(excluded: list[Node]) -> list[Node]:
    ends = [negative(INFINITY), *sorted(excluded, key=lambda node: estimate(node) or 0), INFINITY]
    return [_interval(low, "<", "<", high) for low, high in itertools.pairwise(ends)]
