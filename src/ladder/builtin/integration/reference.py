"""What a definite integral's official answer is good for.

Problem sets hold rounded values, empty cells and notes among their answers. None of these may overrule an
integral that can be computed.
"""

from functools import lru_cache

from flint import ctx

from ladder.builtin.integration.expression import Expression, Integral, Number, walk
from ladder.builtin.integration.notation import read_answer
from ladder.builtin.integration.numerics.evaluation import evaluate_constant
from ladder.builtin.integration.undecided import UndecidedError
from ladder.errors import UnreadableError

_PRECISION = 2048


@lru_cache(maxsize=1024)
def read_reference(text: str, integral: Integral) -> Expression | None:
    """Return the most exact form of an official answer, or None unless it states a real number."""
    try:
        reference = min(read_answer(text, integral), key=has_decimals)
        with ctx.workprec(_PRECISION):
            value = evaluate_constant(reference, "complex")
    except (UnreadableError, UndecidedError):
        return None
    return reference if value.is_finite() and value.imag.contains(0) else None


def has_decimals(reference: Expression) -> bool:
    """Whether it may have been rounded. Nothing tells the exact 0.25 from the rounded 0.33."""
    return any(isinstance(node, Number) and not node.text.isdigit() for node in walk(reference))
