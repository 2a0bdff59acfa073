"""Cut plain, Unicode and LaTeX mathematics into one set of tokens."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from ladder.errors import UnreadableError
from ladder.integration.notation.names import CONSTANTS, INVERSES, function_named

MOST_DIGITS = 1000
"""Of a number as written, and of its decimal exponent's value."""


class Token(NamedTuple):
    kind: str
    """`number`, `symbol`, `constant`, `function`, `differential`, `end`, or an operator's usual spelling."""
    text: str


END = Token("end", "the end")

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱˣᵗᵘʸᶻᐟ]+")
_RAISED_TWICE = re.compile("(?<=[ⁿⁱˣᵗᵘʸᶻ])[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SUBSCRIPTS = re.compile("[₀-₉₊₋]+")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_GREEK = {"θ": "theta", "φ": "phi", "ψ": "psi", "α": "alpha", "τ": "tau", "ω": "omega", "ρ": "rho"}
_UNICODE = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑", "-"),
        **dict.fromkeys("×·⋅∙∗•", "*"),
        **dict.fromkeys("÷⁄∕ᐟ", "/"),
        **dict.fromkeys("\u200b\u2061\u2062\ufeff", " "),
        **{"π": " pi ", "∞": " oo ", "γ": r"\gamma ", "Γ": " gamma ", "ζ": " zeta "},
        **{letter: f" {name} " for letter, name in _GREEK.items()},
        **{"√": r"\sqrt ", "∛": " cbrt ", "∜": " fourthroot ", "∫": r"\int ", "∣": "|"},
        **dict.fromkeys("∑Σ", r"\sum "),
        **dict.fromkeys("∏Π", r"\prod "),
    }
)
_FONTS = "operatorname mathrm mathit mathbf mathsf mathcal mathnormal mathop boldsymbol bm"
_QUOTED_FRACTION = r"""\((["']?)(-?[0-9]+(?:/[0-9]+)?)\1\)"""
# Each is a sign that is quick to look for, a pattern that needs it, and the same in plainer notation.
_RESPELLINGS = [
    (sign, re.compile(pattern), plainer)
    for sign, pattern, plainer in (
        ("\\", rf"\\(?:{'|'.join(_FONTS.split())})\*?\s*\{{([^{{}}]*)\}}", r" \1 "),
        ("\\", r"\\(?:(?:text)?color|hspace|phantom)\{[^{}]*\}|(?<=\\\\)\[[0-9.]+(?:pt|ex|em|mm)\]", " "),
        ("\\*", r"\\\*", "*"),
        ("dcases", r"\{dcases\}", "{cases}"),
        ("array", r"\\left\\\{\s*\\begin\{array\}\{[lcr]+\}", r"\\begin{cases}"),
        ("array", r"\\end\{array\}\s*\\right\.?", r"\\end{cases}"),
        ("{,}", r"(?<=[0-9])\{,\}(?=[0-9]{3}(?![0-9]))", ""),
        ("arc ", r"arc +(?=\\?(?:sin|cos|tan|cot|sec|csc))\\?", "arc"),
        ("_", r"\bE *_(?:1|\{1\})(?=\s*(?:\(|\\left\())", "E1"),
        ("'", r"\bC'(?!')", "C"),
        ("S(", rf"\b(?:s[a-z]{{1,4}}\.)?S{_QUOTED_FRACTION}", r"(\2)"),
        ("Rational(", rf"\b(?:s[a-z]{{1,4}}\.)?Rational{_QUOTED_FRACTION}", r"(\2)"),
        ("S.", r"\bS\.Half\b", "(1/2)"),
        ("S.", r"\bS\.One\b", "(1)"),
    )
]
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
    "{": r"\{ \lbrace",
    "}": r"\} \rbrace",
    "|": r"\vert \mid \|",
    "⟨": r"\lvert",
    "⟩": r"\rvert",
    "⌊": r"\lfloor",
    "⌋": r"\rfloor",
    "⌈": r"\lceil",
    "⌉": r"\rceil",
    "<": r"\lt",
    ">": r"\gt",
    "<=": r"≤ \le \leq \leqslant",
    ">=": r"≥ \ge \geq \geqslant",
    "≈": r"\approx \simeq",
    r"\frac": r"\dfrac \tfrac \cfrac \nicefrac \sfrac",
}
_SIGNS = r"+ - ( ) [ ] , _ ! !! = & \\ \over \choose \sqrt \int \sum \prod \begin{cases} \end{cases}"
_OPERATORS = {
    **{sign: sign for sign in _SIGNS.split()},
    **{other: sign for sign, others in _SPELLINGS.items() for other in (sign, *others.split())},
}
_SPACES = r"\, \; \: \! \quad \qquad ~"
_MARKUP = r"\left \right \displaystyle \textstyle \limits \boxed \fbox \rm $ \( \) \[ \] if for"
_LAYOUT = {
    *("", "\\ ", *_SPACES.split(), *_MARKUP.split()),
    *(rf"\{font}" for font in _FONTS.split()),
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
    if not text.isascii():
        text = _plain(text)
    for sign, pattern, plainer in _RESPELLINGS:
        if sign in text:
            text = pattern.sub(plainer, text)
    tokens = [token for piece in _TOKEN.findall(text.strip()) for token in _classify(piece)]
    if ("symbol", "d") in tokens:
        tokens = _with_differentials(tokens)
    return [*tokens, END]


def _plain(text: str) -> str:
    # Compatibility folding would turn x² into x2, so raised and lowered characters are marked first.
    text = _SUPERSCRIPTS.sub(r"^{\g<0>}", text)
    text = _RAISED_TWICE.sub(r"^{\g<0>}", text)
    text = _SUBSCRIPTS.sub(r"_{\g<0>}", text)
    text = _VULGAR_FRACTION.sub(r"(\g<0>)", text)
    return unicodedata.normalize("NFKC", text).translate(_UNICODE)


@lru_cache(maxsize=1024)
def _classify(piece: str) -> tuple[Token, ...]:
    if piece in _OPERATORS:
        return (Token(_OPERATORS[piece], piece),)
    if piece in _LAYOUT:
        return ()
    if re.match(r"\.?[0-9]", piece):
        return (Token("number", _checked_number(piece)),)
    if piece.endswith(("|", r"\vert")) and len(piece) > 2:
        return (Token("⟨" if re.match(r"\\left|\\[bB]igg?l", piece) else "⟩", "|"),)
    if piece == r"\gamma":
        return (Token("constant", "EulerGamma"),)
    word = piece.removeprefix("\\")
    if re.fullmatch(r"[Cc]_?\{?[0-9]\}?|[Cc]onst(?:ant)?", word):
        return (Token("symbol", "C"),)
    if word in CONSTANTS:
        return (Token("constant", CONSTANTS[word]),)
    if name := function_named(word):
        return (Token("function", name),)
    if (letter := word.removeprefix("var")) in _GREEK.values():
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
