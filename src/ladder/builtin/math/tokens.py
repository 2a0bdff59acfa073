"""Cuts text into tokens, and tells words from products of letters."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction

from ladder.builtin.math.spelling import GREEK, respell, with_dollars_named
from ladder.builtin.math.units import unit_of
from ladder.builtin.math.values import FUNCTIONS
from ladder.grading.boxes import closing_brace

VALUE_ENDS = frozenset({"number", "symbol", "unit", ")", "]", "}", "\\}", "!", "|", "rfloor", "rceil", "end"})
"""The kinds of token that a value may end with."""

_TOKEN = re.compile(
    r"""(?P<space>    \s+ | \\?\$ | ~ | \\[,;:!\s()\[\]] | \\q?quad | \\[hv]space\{[^{}]*\} )
      | (?P<prose>    \\(?:text(?:bf|it|rm|normal|sf|tt)?|mbox|mathrm|operatorname|emph) \s* \{ )
      | (?P<font>     \\(?:boxed|fbox|framebox|math(?:bf|it|sf)|boldsymbol|bm|underline) \s* \{ )
      | (?P<begin>    \\begin\{ (?: (?:[pb]|small)?matrix\} | array\}\s*\{[lcr\s]*\} ) )
      | (?P<end>      \\end\{ (?: (?:[pb]|small)?matrix | array ) \} )
      | (?P<reals>    \\mathbb\s*(?:\{R\}|R) )
      | (?P<based>    (?P<digits>\d[\dA-F]*) _ (?:\{\s*\(?(?P<base>\d+)\)?\s*\}|(?P<bare_base>\d+)) )
      | (?P<repeating> (?P<head>\d*\.\d*) \\(?:overline|bar) \s* (?:\{(?P<period>\d+)\}|(?P<digit>\d)) )
      | (?P<number>   \d+(?:,\d+)*(?:\.\d+)? | (?<![A-Za-z.])\.\d+ )
      | (?P<accented> \\(?:overline|bar|vec|overrightarrow|hat|tilde|d?dot) \s* \{\s*\\?[A-Za-z]+\s*\} )
      | (?P<command>  \\[A-Za-z]+ )
      | (?P<letters>  [A-Za-zÀ-ÿ]+ (?:'(?:s|t|re|ll|ve|d|m)\b)? )
      | (?P<mark>     \\\\(?:\[\d+[a-z]{2}\])? | \\. | [<>=]= | \.{2,} | . )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_EXPONENT = re.compile(r"[eE]([-+]?\d+)")
_SUBSCRIPT = re.compile(r"'*(?:_\s*(?:\{(?:[^{}]|\{[^{}]*\})*\}|\\[A-Za-z]+|\w))?'*")
_SUBSCRIPT_LAYOUT = re.compile(r"\\(?:text|mathrm)|[\s{}\\]")

_MARKS = {
    **{"cdot": "*", "times": "*", "ast": "*", "div": "/", "pm": "±", "mp": "∓", "approx": "≈", "==": "="},
    **{"le": "<=", "leq": "<=", "leqslant": "<=", "ge": ">=", "geq": ">=", "geqslant": ">=", "lt": "<"},
    **{"gt": ">", "ne": "!=", "neq": "!=", "mid": "|", "vert": "|", "lvert": "|", "rvert": "|", ";": ","},
    **{"dfrac": "frac", "tfrac": "frac", "cfrac": "frac", "nicefrac": "frac", "dbinom": "binom"},
    **{"varnothing": "emptyset", "backslash": "setminus", "lbrace": "\\{", "rbrace": "\\}", "lbrack": "["},
    **{"rbrack": "]", "\\%": "%", "tbinom": "binom", "colon": ":", "lor": ",", "vee": ","},
}
_NAMES = {name: name for name in (*GREEK.values(), "hbar", "ell")} | {
    **{"infty": "infinity", "infinity": "infinity", "inf": "infinity", "oo": "infinity"},
    **{"varphi": "phi", "varepsilon": "epsilon", "vartheta": "theta"},
}
_FUNCTION_NAMES = {name: name for name in FUNCTIONS} | {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_ALSO_WORDS = frozenset({"min", "max", "sec", "log", "floor", "root", "abs"})
_SHORT_WORD = re.compile(
    "am|an|as|at|be|by|do|go|he|if|in|is|it|me|mrs?|ms|dr|my|no|of|on|or|so|to|up|us|we|sq|st|nd|rd|th"
    "|cry|dry|fly|fry|gym|sky|try|why|tvs?|cds?|dvds?"
)
_VOWEL = re.compile("[aeiou]")
_NAME = re.compile("(?=.*[AEIOUaeiouy])[A-Z][a-z]+")
_END_OF_AN_ITEM = re.compile(r"\s*(?:[,;.]|\Z)|\s+[A-Za-z]{2}")
_AFTER_MICRO = re.compile(r"(?:\s|\\[,!])*([msgLFCATHJVW])(?=[\s$}]*(?:[,./]|\^\{?-?[23]\}?[\s$}]*\Z|\Z))")
_ALSO_PRODUCTS = frozenset({"mg", "pc", "pa", "au"})


@dataclass(frozen=True)
class Token:
    """`kind` is number, exponent, symbol, function, word or unit, or else the mark or command itself."""

    kind: str
    text: str = ""
    spaced: bool = False
    """Whether a space comes before it."""


def tokenize(
    text: str,
    variables: Collection[str] | None = None,
    *,
    stated: Collection[str] = (),
    thousands: bool = True,
) -> list[Token]:
    """Return the tokens of a key, or those of an answer if the key's `variables` are given.

    They decide whether `2 mg` is a product, as do the variables `stated` in the problem. Without `thousands`,
    `30,150` is two numbers.
    """
    return _Tokenizer(with_dollars_named(respell(text)), variables, stated, thousands).run()


class _Tokenizer:
    def __init__(
        self, text: str, variables: Collection[str] | None, stated: Collection[str], thousands: bool
    ) -> None:
        self._text = text
        self._variables = variables
        self._known = {*stated, *(variables or ())}
        self._thousands = thousands
        self._tokens: list[Token] = []
        self._position = 0
        self._spaced = True
        self._open_brackets = 0
        self._prose_until = 0
        self._hidden_braces: set[int | None] = set()

    def run(self) -> list[Token]:
        while match := _TOKEN.match(self._text, self._position):
            self._position = match.end()
            if match.start() not in self._hidden_braces:
                self._read(match)
        return self._tokens

    def _add(self, kind: str, text: str = "") -> None:
        self._tokens.append(Token(kind, text, self._spaced))
        self._spaced = False

    def _read(self, match: re.Match[str]) -> None:
        group, text = match.lastgroup or "", match[0]
        if group == "space":
            self._spaced = True
        elif group in ("prose", "font"):
            closing = closing_brace(self._text, self._position)
            self._hidden_braces.add(closing)
            if group == "prose":
                self._prose_until = max(self._prose_until, closing or 0)
        elif group == "based":
            self._add("number" if match["digits"].isdigit() else "symbol", match["digits"])
            self._add("unit", f"base{match['base'] or match['bare_base']}")
        elif group == "repeating":
            self._add("number", str(_repeating(match["head"], match["period"] or match["digit"])))
        elif group == "number":
            self._number(text)
        elif group == "accented":
            self._symbol(_SUBSCRIPT_LAYOUT.sub("", text))
        elif group == "command":
            self._command(text[1:])
        elif group == "letters":
            self._letters(text)
        elif group == "mark":
            self._mark(text)
        else:
            self._add(group)

    def _number(self, text: str) -> None:
        # In brackets a comma separates, as in the interval `(12,102)`.
        if self._thousands and self._open_brackets <= 0 and _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        for position, digits in enumerate(text.split(",")):
            if position:
                self._add(",")
            self._add("number", digits)
        exponent = _EXPONENT.match(self._text, self._position)
        if exponent and "e" not in (self._variables or ()):
            self._position = exponent.end()
            self._add("exponent", exponent[1])

    def _mark(self, text: str) -> None:
        kind = "\\\\" if text.startswith("\\\\") else _MARKS.get(text, text)
        self._open_brackets += (kind in ("(", "[", "\\{", "langle")) - (kind in (")", "]", "\\}", "rangle"))
        if kind in ("°", "%"):
            self._add("word", kind)
        else:
            self._add(kind)

    def _command(self, name: str) -> None:
        if name in _FUNCTION_NAMES:
            self._add("function", _FUNCTION_NAMES[name])
        elif name == "Omega" and self._may_be_unit(name):
            self._add("word", "ohm")
        elif name == "mu" and self._may_be_unit(name) and (unit := self._ahead(_AFTER_MICRO)):
            self._position = unit.end()
            self._add("word", f"micro{unit[1]}")
        elif name in _NAMES:
            self._symbol(_NAMES[name])
        elif name in ("angle", "triangle", "therefore"):
            self._add("word", name)
        else:
            self._mark(name)

    def _ahead(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self._position)

    def _may_be_unit(self, greek: str) -> bool:
        r"""A key sets a unit apart from its number, so `2\Omega` is a product there."""
        follows_number = bool(self._tokens) and self._tokens[-1].kind in ("number", "exponent", "}")
        is_apart = self._spaced or self._variables is not None or self._position <= self._prose_until
        is_factor = re.match(r"\s*[\^_(A-Za-z]", self._text[self._position :]) and greek != "mu"
        return follows_number and is_apart and greek not in self._known and not is_factor

    def _symbol(self, name: str) -> None:
        subscript = _SUBSCRIPT.match(self._text, self._position)
        assert subscript, "the pattern also matches nothing"
        self._position = subscript.end()
        self._add("symbol", name + _SUBSCRIPT_LAYOUT.sub("", subscript[0]))

    def _letters(self, run: str) -> None:
        has_argument = re.match(r"[(_]" if run != "log" else r"[(_]| ?\d", self._text[self._position :])
        if run == "sqrt":
            self._add("sqrt")
        elif run in _FUNCTION_NAMES and (has_argument or run not in _ALSO_WORDS):
            self._add("function", _FUNCTION_NAMES[run])
        elif run in _NAMES or run.lower() in ("pi", "infinity"):
            self._symbol(_NAMES.get(run) or run.lower())
        elif self._is_word(run):
            is_called = self._text.startswith("(", self._position) and self._position > self._prose_until
            self._add(f"{run}(" if is_called else "word", run)  # No rule takes an unknown function.
        else:
            for letter in run[:-1]:
                self._add("symbol", letter)
            self._symbol(run[-1])

    def _is_word(self, run: str) -> bool:
        before = self._tokens[-1].kind if self._tokens else ""
        follows_value = before in VALUE_ENDS or before == "exponent"
        is_unit = unit_of(run) is not None and (follows_value or before in ("word", "/", "*"))
        if self._position <= self._prose_until:
            return len(run) > 1 or is_unit
        if run in ("and", "or"):
            return True
        is_stated = set(run) <= self._known
        if is_stated and follows_value and (not self._spaced or len(run) == 1 or run in _ALSO_PRODUCTS):
            return False
        is_pronounceable = bool(_VOWEL.search(run.lower()))
        is_apart = self._spaced or not follows_value
        if self._variables is None:
            if before in ("", ",", "word") and self._ahead(_END_OF_AN_ITEM) and _looks_like_a_word(run):
                return not is_stated or run.lower() in ("yes", "no")
            if is_unit and len(run) > 1 and before in ("number", "word", "/"):
                return self._spaced or run != "mg"
            return is_apart and is_pronounceable and len(run) > 3 and before not in ("{", "^")
        if set(run) <= set(self._variables) and not (before == "word" and _SHORT_WORD.fullmatch(run)):
            return False
        if len(run) == 1:
            return is_unit and (is_apart or run in "mghL")
        if is_unit or _SHORT_WORD.fullmatch(run.lower()):
            return True
        return (is_pronounceable and len(run) > (2 if is_apart else 3)) or (
            run.isupper() and not follows_value
        )


def _looks_like_a_word(run: str) -> bool:
    """Tell `no`, `odd` and `Tom` from `xy`, and from `abc`, whose letters are in order."""
    if _SHORT_WORD.fullmatch(run.lower()) or _NAME.fullmatch(run):
        return True
    return len(run) > 2 and run.islower() and bool(_VOWEL.search(run)) and list(run) != sorted(set(run))


def _repeating(head: str, period: str) -> Fraction:
    places = len(head.partition(".")[2])
    return Fraction(head + "0") + Fraction(int(period), 10**places * (10 ** len(period) - 1))
