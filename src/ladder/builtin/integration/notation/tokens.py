"""Cut plain, Unicode and LaTeX mathematics into one set of tokens."""

import re
from functools import lru_cache
from typing import NamedTuple

from ladder.builtin.integration.notation.names import CONSTANTS, INVERSES, TWO_MEANINGS, function_named
from ladder.builtin.integration.notation.respelling import FONTS, GREEK, respelled
from ladder.errors import UnreadableError

MOST_DIGITS = 1000
"""Of a number as written, and of its decimal exponent's value."""


class Token(NamedTuple):
    kind: str
    """`number`, `symbol`, `constant`, `function`, `differential`, `end`, or an operator's usual spelling."""
    text: str


END = Token("end", "the end")

_TOKEN = re.compile(
    r"""
    \s*(?:
      (?:sympy|sp|sym|smp|numpy|np|[Mm]ath|cmath|mpmath|mp|scipy|special|torch|jnp)\.(?=[A-Za-z])
    | ( # In 2e-2 the e is Euler's number. In 1e-2, 2e-2*x and 1234e-2 it is an exponent.
        (?:[2-9]|[1-9][0-9]{1,2})(?=e[-+][1-9](?![0-9*]))
      | (?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
      | (?:log(?:2|10|1p)|expm1|factorial2|a(?:rc)?tan2|E1|Li2)(?=\s*(?:\(|\\left\())
      | exp_polar|real_root|euler_gamma|elliptic_[kfe]
      | [Cc]_?(?:[0-9]|\{[0-9]\})
      | [A-Za-z]+
      | \\(?:left|right|[bB]igg?[lr])\s*(?:\\?\||\\vert\b)
      | \\(?:left|right|[bB]igg?[lr]?)\s*\.(?![0-9]) | \\(?:left|right)\.
      | \\(?:begin|end)\{cases\}
      | \\[A-Za-z]+ | \\. | \*\* | !! | [<>]= | \S
      )
    )""",
    re.VERBOSE | re.DOTALL,
)
_SPELLINGS = {
    "^": "**",
    "*": r"\cdot \times \ast",
    "/": r"\div",
    "\\{": r"\lbrace",
    "\\}": r"\rbrace",
    "[": r"\lbrack",
    "]": r"\rbrack",
    "|": r"\vert \mid \|",
    "⌊": r"\lfloor",
    "⌋": r"\rfloor",
    "⌈": r"\lceil",
    "⌉": r"\rceil",
    "<": r"\lt",
    ">": r"\gt",
    "<=": r"≤ \le \leq \leqslant",
    ">=": r"≥ \ge \geq \geqslant",
    "≈": r"\approx \simeq",
    "if": "for when",
    r"\int": r"\intop \smallint",
    r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
}
_SIGNS = r"""+ - ( ) { } , ; _ ! !! = & \\ \over \choose \sqrt \sum \prod \begin{cases} \end{cases}
    \lvert \rvert \between \derivative \pFq"""
_OPERATORS = {
    **{sign: sign for sign in _SIGNS.split()},
    **{other: sign for sign, others in _SPELLINGS.items() for other in (sign, *others.split())},
}
_SPACES = r"\, \; \: \! \> \quad \qquad \thinspace \enspace \space \mathstrut \strut ~"
_MARKUP = r"""\left \right \middle \limits \nolimits \boxed \fbox \rm \bf \it \sf $ \( \) \[ \]
    \displaystyle \textstyle \scriptstyle \scriptscriptstyle
    \tiny \scriptsize \footnotesize \small \normalsize \large \Large \LARGE \huge \Huge"""
_LAYOUT = {
    *("", "\\ ", *_SPACES.split(), *_MARKUP.split()),
    *(rf"\{font}" for font in FONTS.split()),
    *(rf"\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")),
}
_JOINABLE = [
    *(prefix + name for name in INVERSES for prefix in ("", "a", "arc")),
    *("sqrt", "exp", "log", "ln", "erf", "abs", "pi", "theta", "phi", "alpha", "tau", "omega"),
]
_RUN_TOGETHER = re.compile("|".join([*sorted(_JOINABLE, key=len, reverse=True), "."]))
_TOO_MANY_LETTERS = re.compile(r"(?!.d.\b)(?!d.\b)[^ ]{3}|\b(?:or|is|to|of|in|no|so|it|we|be)\b")


def tokenize(text: str) -> list[Token]:
    """Return the tokens, and `END`."""
    tokens = [token for piece in _TOKEN.findall(respelled(text).strip()) for token in _classify(piece)]
    if ("symbol", "d") in tokens:
        tokens = _with_differentials(tokens)
    return [*tokens, END]


@lru_cache(maxsize=1024)
def _classify(piece: str) -> tuple[Token, ...]:
    if piece in _OPERATORS:
        return (Token(_OPERATORS[piece], piece),)
    if piece in _LAYOUT or (piece.startswith("\\") and piece.endswith(".") and len(piece) > 2):
        return ()
    if re.match(r"\.?[0-9]", piece):
        return (Token("number", _checked_number(piece)),)
    if piece.endswith(("|", r"\vert")) and len(piece) > 2:
        return (Token(r"\lvert" if re.match(r"\\left|\\[bB]igg?l", piece) else r"\rvert", "|"),)
    if piece == r"\gamma":
        return (Token("constant", "EulerGamma"),)
    word = piece.removeprefix("\\")
    if re.fullmatch(r"[Cc]_?\{?[0-9]\}?|[Cc]onst(?:ant)?", word):
        return (Token("symbol", "C"),)
    if word in TWO_MEANINGS:
        raise UnreadableError(f"{word} means different functions in different books: {TWO_MEANINGS[word]}")
    if word in CONSTANTS:
        return (Token("constant", CONSTANTS[word]),)
    if name := function_named(word):
        return (Token("function", name),)
    if (letter := word.removeprefix("var")) in GREEK.values():
        return (Token("symbol", letter),)
    if len(piece) == 1 and piece.isalpha():
        return (Token("symbol", piece),)
    if piece.isalpha():
        parts = _RUN_TOGETHER.findall(piece)  # xsinx, xe, dx
        if not _TOO_MANY_LETTERS.search("".join(part if len(part) == 1 else " " for part in parts)):
            return tuple(token for part in parts for token in _classify(part))
    raise UnreadableError(f"{piece[:30]!r} is not a known {'name' if len(piece) > 1 else 'sign'}")


def _checked_number(text: str) -> str:
    digits, _, exponent = text.lower().partition("e")
    if len(text) > MOST_DIGITS or abs(int(exponent or 0)) > MOST_DIGITS:
        raise UnreadableError(f"a number has more than {MOST_DIGITS} digits")
    digits = digits.removesuffix(".").lstrip("0")
    if not digits[:1].isdigit():
        digits = f"0{digits}"
    return f"{digits}e{exponent}" if exponent else digits


def _with_differentials(tokens: list[Token]) -> list[Token]:
    """Join `d` and the letter after it."""
    joined: list[Token] = []
    for token in tokens:
        if token.kind == "symbol" and joined[-1:] == [("symbol", "d")]:
            joined[-1] = Token("differential", token.text)
        else:
            joined.append(token)
    return joined
