"""Tells an answer that has the key's value but leaves the work undone, as `2^{10}` for "Compute 2^10"."""

import math

from ladder.builtin.math.question import Question
from ladder.builtin.math.tree import Node, as_fraction, factors, number, shape, variables, without_sign
from ladder.builtin.math.values import are_equal

ASKS_FOR_A_FORM = (
    r"express\b|convert|write\b|rewrite|simplif|reduce|as an? (?:\w+ )?(?:fraction|decimal|number)"
)
_ARITHMETIC = frozenset({"number", "sum", "product", "negative", "inverse"})
_LARGEST_ROOT_TRIED = 1000


def is_unevaluated(answer: Node, key: Node, question: Question) -> bool:
    """The two are known to be equal in value, and to differ in shape."""
    if not variables(answer) <= variables(key):
        return True
    is_plain = _work(answer) == 0 and _is_numeral(answer)
    if _work(key) == 0 and _is_numeral(key) and _is_calculation(answer, key, question):
        return True
    if is_plain and not question.says(ASKS_FOR_A_FORM) and _power_of_ten(answer) is None:
        return False  # The problem may well mention 0.5 and have the key 1/2.

    # If the problem states the value in another form, then the form is what it asks for.
    stated = [found for found in question.expressions if shape(found) != shape(key) and are_equal(found, key)]
    if shape(answer) in map(shape, stated):
        return True
    if all(_is_numeral(found) and _work(found) == 0 for found in stated):
        return False
    if _bracketed_factors(key) and question.says("factor"):
        return _bracketed_factors(answer) < _bracketed_factors(key)
    return _work(answer) > _work(key)


def _is_calculation(answer: Node, key: Node, question: Question) -> bool:
    """Whether it is plain arithmetic, or made only of the problem's numbers. `2^{10} - 1` may be neither."""
    if _work(answer) == 0:
        return False
    numbers = {shape(part) for part in answer.walk() if part.kind == "number"}
    is_from_problem = numbers <= {shape(number(digits)) for digits in question.numbers}
    if _is_numeral(answer):  # A fraction need not be in lowest terms, but `36/2` is a division.
        return is_from_problem and without_sign(key).text.isdigit()
    return is_from_problem or all(part.kind in _ARITHMETIC for part in answer.walk())


def _is_numeral(node: Node) -> bool:
    """Whether it is a number, a fraction of two, or one in scientific notation."""
    node = without_sign(node)
    parts = as_fraction(node) or (node,)
    return all(without_sign(part).kind == "number" for part in parts) or _power_of_ten(node) is not None


def _power_of_ten(node: Node) -> Node | None:
    r"""Return the exponent of `10^3` or of `4.5 \times 10^3`."""
    *mantissa, power = factors(node)
    if [part.kind for part in mantissa] not in ([], ["number"]) or power.kind != "power":
        return None
    base, exponent = power.parts
    return exponent if base == number(10) and without_sign(exponent).text.isdigit() else None


def _work(node: Node) -> int:
    """Count the operations in it. A sign, a coefficient and a denominator that is a number are none."""
    node = without_sign(node)
    if _is_numeral(node):
        return int(_can_be_reduced(node))
    if node.kind == "product":
        parts = factors(node)
        numbers = [part for part in parts if part.kind == "number" and part.text != "1"]
        denominators = [part for part in parts if part.kind == "inverse" and part.parts[0].kind == "number"]
        others = [part for part in parts if part.kind != "number" and part not in denominators]
        brackets = sum(part.kind == "sum" for part in others) if len(others) > 1 else 0
        return len(numbers[1:]) + len(denominators[1:]) + brackets + sum(map(_work, others))
    own = len(node.parts) - 1 if node.kind == "sum" else int(bool(node.parts))
    hides_a_division = node.kind == "power" and shape(node.parts[1]).startswith("-")
    return own + hides_a_division + _has_square_factor(node) + sum(map(_work, node.parts))


def _can_be_reduced(numeral: Node) -> bool:
    fraction = as_fraction(numeral)
    if fraction is None:
        return False
    above, below = (without_sign(part).text for part in fraction)
    return not (above.isdigit() and below.isdigit()) or math.gcd(int(above), int(below)) > 1


def _has_square_factor(node: Node) -> bool:
    if node.text != "root" or node.parts[1:] != (number(2),) or not node.parts[0].text.isdigit():
        return False
    radicand = int(node.parts[0].text)
    return any(radicand % root**2 == 0 for root in range(2, _LARGEST_ROOT_TRIED))


def _bracketed_factors(node: Node) -> int:
    """Count the factors of an expression that has a sum among them. A sum alone has none."""
    parts = [part for part in factors(node) if part.kind != "inverse"]
    count = 0
    for part in parts:
        is_power = part.kind == "power" and part.parts[0].kind == "sum" and part.parts[1].text.isdigit()
        count += int(part.parts[1].text) if is_power else 1
    has_sum = any(found.kind == "sum" for found in node.walk())
    return count if has_sum and count > 1 else 0
