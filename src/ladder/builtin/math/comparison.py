"""Matches the tree of an answer with that of the key."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from ladder.builtin.math import sets
from ladder.builtin.math.question import Question
from ladder.builtin.math.tree import (
    CONSTANTS,
    Node,
    as_fraction,
    negative,
    number,
    product,
    quotient,
    replaced,
    shape,
    symbol,
    variables,
    without_sign,
    without_unit,
)
from ladder.builtin.math.unevaluated import ASKS_FOR_A_FORM, is_unevaluated
from ladder.builtin.math.units import (
    FACTORS,
    measure_alike,
    names_what_is_counted,
    split_factor,
    split_labels,
)
from ladder.builtin.math.values import are_equal, are_proportional, estimate

_ASKS_FOR_AN_ORDER = (
    r"in (?:\w+ ){0,2}order(?! to| for)|respectively|ordered (?:pair|triple|list|\w*tuple)|sort\b|arrange the"
    r"|(?:least|smallest|greatest|largest) to\b"
)
_ALLOWS_ANY_ORDER = r"in (?:any|either) order|(?:all|every)\b.*\bordered"
_ASKS_FOR_ROUNDING = (
    r"round(?:ed|ing| (?:it|your|the|to|up|down|off))\b|nearest|closest|approximate|estimate|significant"
)
# These change what a number says, so the problem has to call for them.
_CALLED_FOR_BY = {"cent": r"cents?\b|penn(?:y|ies)|\d+ ?¢", "less": "less|fewer|difference"}
# A float that was printed in full, such as 0.3333333333333333 or 0.30000000000000004.
_PRINTED_FLOAT = re.compile(r"\d{1,6}\.\d{10,}")
_DIGITS_OF_A_FLOAT = range(15, 18)
_VECTORS = frozenset({"row", "column"})


class Comparison:
    """Compares answers to one question. `found_unevaluated` says why one with the right value failed."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self.found_unevaluated = False

    def matches(self, answer: Node, key: Node) -> bool:
        if sets.is_range(answer) or sets.is_range(key):
            return self._same_range(answer, key)

        found, wanted = sets.items(answer), sets.items(key)
        if key.kind == "list" and self._is_one_value(key.parts):
            wanted = wanted[-1:]
        if len(wanted) == 1 and len(found) > 1:
            is_sequence = answer.kind == "list" and answer.text != "or"
            # One value may be said twice, as in `1/2 or 0.5`.
            is_restated = answer.kind == "list" and all(self._item(item, wanted[0]) for item in found)
            return is_restated or (is_sequence and self._as_coordinates(found, wanted[0]))
        is_ordered = self._is_ordered(key, wanted)
        if len(found) == 1 and len(wanted) > 1:
            point = _value(found[0])
            return is_ordered and point.kind == "tuple" and self._in_order(point.parts, wanted)
        are_named = all(_name(item) for item in (*found, *wanted))
        if is_ordered and not are_named:
            return self._in_order(found, wanted)
        return self._in_any_order(found, wanted)

    def _is_one_value(self, parts: Sequence[Node]) -> bool:
        """Whether a key spells one value in several ways. `2, 2` is a double root."""
        if len(set(parts)) < len(parts) or any(map(_name, parts)):
            return False
        values = [part for part in parts if part.kind != "unit" and len(sets.items(part)) == 1]
        return len(values) == len(parts) and all(_have_one_value(value, parts[0]) for value in values)

    def _same_range(self, answer: Node, key: Node) -> bool:
        found, wanted = sets.pieces(answer), sets.pieces(key)
        if answer.kind == key.kind == "relation":
            names, key_names = variables(answer), variables(key)
            if len(key_names) > 1:
                return self._same_relation(answer, key)
            if names != key_names and "" not in names | key_names:
                return False
        return found is not None and wanted is not None and self._in_any_order(found, wanted)

    def _is_ordered(self, key: Node, wanted: Sequence[Node]) -> bool:
        """A bare list has no order, unless the problem asks for one or its items have different names."""
        if key.kind != "list" or any(_value(item).kind == "tuple" for item in wanted):
            return False
        if len({_name(item) for item in wanted} - {None}) > 1:
            return True
        return self._question.says(_ASKS_FOR_AN_ORDER) and not self._question.says(_ALLOWS_ANY_ORDER)

    def _in_order(self, found: Sequence[Node], wanted: Sequence[Node]) -> bool:
        return len(found) == len(wanted) and all(map(self._item, found, wanted))

    def _in_any_order(self, found: Sequence[Node], wanted: Sequence[Node]) -> bool:
        if len(found) != len(wanted):
            return False
        left = list(found)
        for item in wanted:
            match = next((candidate for candidate in left if self._item(candidate, item)), None)
            if match is None:
                return False
            left.remove(match)
        return True

    def _as_coordinates(self, found: Sequence[Node], key: Node) -> bool:
        """Whether `1, 2` or `y = 2, x = 1` is the point `(1, 2)`."""
        point = _value(key)
        if point.kind != "tuple" or point.text not in ("()", *_VECTORS) or self._question.says("interval"):
            return False
        names = [_name(item) for item in found]
        if len(set(names)) == len(names) and None not in names:
            order = sorted(map(str, names))
            for formula in (*key.parts[:1], *self._question.expressions):
                if formula.kind == "tuple" and sorted(part.text for part in formula.parts) == sorted(order):
                    order = [part.text for part in formula.parts]
            found = [found[names.index(name)] for name in order]
        elif len(set(names)) > 1 or (names[0] and len({item.parts[0] for item in found}) == 1):
            return False  # `x = 1 or x = 2` is two solutions.
        return self._in_order(found, point.parts)

    def _item(self, answer: Node, key: Node) -> bool:
        if answer.kind == key.kind == "relation":
            answer = _with_argument_of(key, answer)
            if self._same_relation(answer, key):
                return True
            if not _names_agree(answer, key):
                return False
        has_decimals = any(part.kind == "number" and "." in part.text for part in key.walk())
        found = self._results(answer, is_key=False, may_round=has_decimals)
        wanted = self._results(key, is_key=True, may_round=True)
        return any(self._quantity(result, value) for result in found for value in wanted)

    def _same_relation(self, answer: Node, key: Node) -> bool:
        """Whether two equations, or two inequalities, say the same."""
        if shape(answer) == shape(key):
            return True
        if shape(answer) in map(shape, self._question.formulas):
            return False  # The problem's own equation.
        answer, key = sets.ascending(answer), sets.ascending(key)
        if answer.text != key.text:
            return False
        if len(key.parts) > 2:
            return self._in_order(answer.parts, key.parts)
        is_solved = _name(key) is not None and not variables(key.parts[1])
        if is_solved:
            return key.text == "=" and self._in_order(answer.parts[::-1], key.parts)
        if _name(key) and _name(key) == _name(answer):
            return False  # Their values are compared, which also sees work that is left.
        found, wanted = (Node("sum", (node.parts[0], negative(node.parts[1]))) for node in (answer, key))
        return are_proportional(found, wanted, positively=key.text not in ("=", "!="))

    def _results(self, node: Node, *, is_key: bool, may_round: bool) -> list[Node]:
        r"""Return what `x = 2 \cdot 9 = 18` comes to.

        `\pi ≈ 3.14` gives the exact value, and also the rounded one if it `may_round` or the problem says to.
        """
        if node.kind != "relation":
            return [node]
        signs, sides = node.text.split(), list(node.parts)
        if not set(signs) <= {"=", "≈"}:
            return []
        if self._is_label(sides[0], is_key=is_key):
            signs, sides = signs[1:], sides[1:]
        while len(sides) > 1 and variables(sides[0]) and not variables(sides[-1]) and len(node.parts) > 2:
            signs, sides = signs[1:], sides[1:]  # A formula that is then filled in.

        for sign, left, right in zip(signs, sides, sides[1:], strict=False):
            if not ((is_key or _is_rounding(right, left)) if sign == "≈" else _have_one_value(left, right)):
                return []
        if "≈" not in signs:
            return sides
        is_exact = signs[-1] == "≈" and without_sign(without_unit(sides[-2])).kind != "number"
        exact = sides[-2:-1] if is_exact else []
        if may_round or self._question.says(_ASKS_FOR_ROUNDING) or _have_one_value(sides[0], sides[-1]):
            return [*exact, sides[-1]]
        return exact

    def _is_label(self, node: Node, *, is_key: bool) -> bool:
        """Whether it names what is asked for. `2x = 6` is unsolved, and a key `x + y = 6` is a line."""
        if _is_name(node):
            return True
        has_numbers = any(part.kind == "number" for part in node.walk())
        if len(variables(node)) > 1 and not has_numbers and not is_key:
            equations = [formula for formula in self._question.formulas if formula.kind == "relation"]
            return all(shape(node) != shape(equation.parts[0]) for equation in equations)
        return bool(variables(node)) and shape(node) in map(shape, self._question.formulas)

    def _quantity(self, answer: Node, key: Node) -> bool:
        """Either may leave its unit out. Units are not converted, but for percentages and the like."""
        labels, unit = split_labels(answer.text if answer.kind == "unit" else "")
        key_labels, key_unit = split_labels(key.text if key.kind == "unit" else "")
        (factor, units), (key_factor, key_units) = split_factor(unit), split_factor(key_unit)
        if key_labels and not self._labels_agree(labels, key_labels):
            return False
        if units and not key_units and not self._fits_the_question(units[0]):
            return False
        found, wanted = without_unit(answer), without_unit(key)
        if ("degree" in units) != ("degree" in key_units) and self._is_same_angle(found, wanted, units):
            return True
        if not _units_agree(units, key_units):
            return False
        if units and units[0].startswith("base") and not key_units and units != ["base10"]:
            return self._question.says(r"base|binary|octal|hexadecimal") and self._same(found, wanted)
        if factor == key_factor:
            return self._same(found, wanted)

        only = None if factor and key_factor else factor or key_factor
        if only and self._question.says(
            rf"(?:what|in|as an?|nearest|how many) (?:is the )?(?:whole )?{only}"
        ):
            return self._same(found, wanted)
        # The key 50 may be a percentage, and 0.5 a share. The key 5 is not 500%.
        size = abs(estimate(wanted) or 0)
        if only == "percent" and size >= 1 and self._same(found, wanted):
            return True
        if only == factor == "percent" and size > 1:
            return False
        if self._question.says(ASKS_FOR_A_FORM) and shape(answer) in map(shape, self._question.formulas):
            return False
        return _have_one_value(answer, key)

    def _labels_agree(self, labels: Sequence[str], key_labels: Sequence[str]) -> bool:
        """What is counted may be left out. Any other word, as in `5 east`, is part of the key."""
        found, wanted = ([label.removesuffix("s") for label in side] for side in (labels, key_labels))
        is_asked_for = self._question.says(rf"(?:how many|number of) {' '.join(wanted)}")
        if is_asked_for or names_what_is_counted(key_labels):
            return set(found) <= set(wanted) or set(wanted) <= set(found)
        return found == wanted

    def _fits_the_question(self, unit: str) -> bool:
        """A key with no unit is in the one that the problem asks for."""
        asked = [other for other in self._question.asked_units if measure_alike(unit, other)]
        if asked:
            return unit.partition("^")[0] in asked
        return unit not in _CALLED_FOR_BY or self._question.says(_CALLED_FOR_BY[unit])

    def _is_same_angle(self, answer: Node, key: Node, units: Sequence[str]) -> bool:
        degrees, radians = (answer, key) if "degree" in units else (key, answer)
        if symbol("pi") not in radians.walk() or self._question.says("degree|radian"):
            return False
        return are_equal(quotient(product(degrees, symbol("pi")), number(180)), radians)

    def _same(self, answer: Node, key: Node) -> bool:
        if self._is_bit_string(key):
            return answer == key
        if shape(answer) == shape(key):
            return True
        kinds = {answer.kind, key.kind}
        if kinds == {"tuple"}:
            return _brackets_agree(answer, key) and self._in_order(answer.parts, key.parts)
        if kinds == {"set"}:
            return self._in_any_order(sets.items(answer), sets.items(key))
        if "ratio" in kinds:
            # Term by term, since 2:30 may be a time, and is then not 1:15.
            found, wanted = (
                node.parts if node.kind == "ratio" else as_fraction(node) for node in (answer, key)
            )
            return found is not None and wanted is not None and self._in_order(found, wanted)
        if not (are_equal(answer, key) or _is_float_of(key, answer)):
            return False
        if is_unevaluated(answer, key, self._question):
            self.found_unevaluated = True
            return False
        return True

    def _is_bit_string(self, key: Node) -> bool:
        """Contests pad an answer to three digits, so `011` is eleven unless the problem speaks of bits."""
        if key.kind != "number" or not re.fullmatch("0[01]+", key.text):
            return False
        return len(key.text) > 3 or self._question.says(r"bits?\b|binary|string")


def _is_name(node: Node) -> bool:
    """Whether it is like `x`, `AB`, `f(2)`, `f^{-1}(x)` or `(x, y)`."""
    if node.kind == "symbol":
        return node.text not in ("pi", "infinity")
    if node.kind == "tuple":
        return all(part.kind == "symbol" for part in node.parts)
    if node.kind != "product":
        return False
    if node.text != "f(x)" or len(node.parts) != 2:
        return all(part.kind == "symbol" and part.text.isupper() for part in node.parts)
    function, argument = node.parts
    if function.kind == "power" and function.parts[1] == negative(number(1)):
        function = function.parts[0]
    is_simple = without_sign(argument).kind in ("symbol", "number", "tuple", "relation")
    return function.kind == "symbol" and is_simple


def _name(node: Node) -> str | None:
    """Return the `x` of `x = 5`. Numbered solutions, `x_1` and `x_2`, have one name."""
    if node.kind != "relation" or node.text.split()[0] not in ("=", "≈") or not _is_name(node.parts[0]):
        return None
    names = [part.text for part in node.parts[0].walk() if part.kind in ("symbol", "number")]
    return re.sub(r"_[\d,]+\Z", "", " ".join(names))


def _with_argument_of(key: Node, answer: Node) -> Node:
    """Write `f(n) = 2n` as `f(x) = 2x`, if the key defines `f(x)`."""
    heads = [node.parts[0] for node in (answer, key)]
    if not all(head.text == "f(x)" and _is_name(head) and head.parts[1].kind == "symbol" for head in heads):
        return answer
    old, new = (head.parts[1] for head in heads)
    are_bound = all(node.text == "=" for node in (answer, key)) and {old.text, new.text}.isdisjoint(CONSTANTS)
    return replaced(answer, old, new) if are_bound and new not in answer.walk() else answer


def _names_agree(answer: Node, key: Node) -> bool:
    """`y` and `f(x)` both name a function's value."""
    names = {_name(answer), _name(key)}
    return names == {"y", "f x"} or (
        len(names) == 1 and (None not in names or answer.parts[0] == key.parts[0])
    )


def _value(node: Node) -> Node:
    return node.parts[-1] if _name(node) else node


def _in_full(node: Node) -> Node:
    factor, _ = split_factor(node.text if node.kind == "unit" else "")
    return product(without_unit(node), number(FACTORS[factor])) if factor else without_unit(node)


def _have_one_value(first: Node, second: Node) -> bool:
    return shape(first) == shape(second) or are_equal(_in_full(first), _in_full(second))


def _is_rounding(rounded: Node, exact: Node) -> bool:
    digits = without_sign(without_unit(rounded))
    near, value = estimate(_in_full(rounded)), estimate(_in_full(exact))
    if near is None or value is None:
        return False
    if digits.kind != "number" or not near:
        return math.isclose(near, value, rel_tol=0.01)
    last_place = abs(near) / Fraction(digits.text) * 10.0 ** -len(digits.text.partition(".")[2])
    # A half rounds up. The margin is for the error of floats.
    excess = (abs(value) - abs(near)) / last_place + 1e-9
    return near * value > 0 and -0.5 <= excess < 0.5


def _is_float_of(key: Node, answer: Node) -> bool:
    digits = without_sign(key).text
    if (
        not _PRINTED_FLOAT.fullmatch(digits)
        or len(digits.replace(".", "").lstrip("0")) not in _DIGITS_OF_A_FLOAT
    ):
        return False
    found, wanted = estimate(answer), estimate(key)
    return found is not None and wanted is not None and math.isclose(found, wanted, rel_tol=1e-14)


def _units_agree(first: Sequence[str], second: Sequence[str]) -> bool:
    """`dollars per day` agrees with `dollars`."""
    return all(one == other for one, other in zip(first, second, strict=False))


def _brackets_agree(answer: Node, key: Node) -> bool:
    """A vector may be written in either bracket. A pair may be an interval, so its brackets count."""
    brackets = {answer.text, key.text}
    if len(brackets) == 1:
        return True
    if brackets == {"()", "[]"}:
        return len(key.parts) > 2
    return bool(brackets & _VECTORS) and bool(brackets & {"()", "[]"})
