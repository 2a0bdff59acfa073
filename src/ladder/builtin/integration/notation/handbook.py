"""The letters by which handbooks name functions, and the notations on which they disagree."""

from collections.abc import Iterator, Sequence

from ladder.builtin.integration.expression import Call, Expression, Number, Symbol, walk
from ladder.builtin.integration.notation.tokens import Token
from ladder.errors import UnreadableError

_WITH_AN_ORDER = {"J": "besselj", "Y": "bessely", "I": "besseli", "K": "besselk", "psi": "polygamma"}
_WITHOUT = {"psi": "digamma", "B": "beta", "W": "LambertW"}
_ELLIPTIC = ("E", "K")
LETTERS = {*_WITH_AN_ORDER, *_WITHOUT, *_ELLIPTIC, "G", "H"}

BRACES = r"\{...\} may be the fractional part or a bracket: write frac(...) or round brackets"
SQUARE_BRACKETS = "[...] may be the floor or a bracket: write floor(...) or round brackets"
MIXED_NUMBER = "a whole number before a fraction may be added to it or multiply it: write + or *"
ELLIPTIC_NAMES = "in Maple an elliptic integral takes the modulus: write Mathematica's square brackets"


def with_functions(tokens: Sequence[Token]) -> Iterator[Token]:
    """Turn the letters that name functions into functions, as in J_0(x). A variable stays what it is."""
    places = [at for at, token in enumerate(tokens) if token.kind == "symbol" and token.text in LETTERS]
    following = {at: _opening(tokens[at + 1 : at + 6]) for at in places}
    variables = {tokens[at].text for at in places if not following[at]}
    variables |= {token.text for token in tokens if token.kind == "differential"}
    for at, token in enumerate(tokens):
        letter, opening = token.text, following.get(at)
        if opening == "order" and (letter in _WITH_AN_ORDER or letter == "H"):
            yield Token("function", _WITH_AN_ORDER.get(letter, "harmonic"))
        elif opening == "arguments" and letter in _ELLIPTIC and (letter == "E" or letter not in variables):
            raise UnreadableError(
                f"{letter}(...) is an elliptic integral of the modulus in some books, and of its square in "
                f"others: write elliptic_{letter.lower()}(m), or {letter}*(...) for a product"
            )
        elif opening == "arguments" and letter == "G" and letter not in variables:
            raise UnreadableError(
                "G(...) may be a function or a multiple of Catalan's constant: write G*(...)"
            )
        elif opening == "arguments" and letter in _WITHOUT and letter not in variables:
            yield Token("function", _WITHOUT[letter])
        elif opening == "derivative" and letter == "psi" and letter not in variables:
            yield Token("function", "polygamma")
        else:
            yield token


def _opening(tokens: Sequence[Token]) -> str | None:
    match [token.kind for token in tokens]:
        case ["_", *_]:
            return "order"
        case ["^", "{", "(", *_]:
            return "derivative"
        case ["(" | "[", *_] | ["{", "(", *_] | ["^", "number", "(", *_] | ["^", "{", "number", "}", "("]:
            return "arguments"
    return None


def needs_no_brackets(node: Expression) -> bool:
    """Whether it is one term with at most one letter, so that brackets around it must mean something."""
    parts = list(walk(node))
    has_sum = any(isinstance(part, Call) and part.name in ("Add", "Tuple") for part in parts)
    return not has_sum and sum(isinstance(part, Symbol) and part.name != "e" for part in parts) <= 1


def is_mixed_number(whole: Expression, fraction: Expression) -> bool:
    match whole, fraction:
        case Number(), Call("Div", (Number() as top, Number() as bottom)):
            return top.value < bottom.value
    return False
