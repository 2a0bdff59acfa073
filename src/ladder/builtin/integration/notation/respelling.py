"""Rewrite Unicode, LaTeX layout and other systems' names into the fewer spellings that the tokens know."""

import re
import unicodedata
from collections.abc import Callable

GREEK = {"θ": "theta", "φ": "phi", "ψ": "psi", "α": "alpha", "τ": "tau", "ω": "omega", "ρ": "rho"}
FONTS = "operatorname mathrm mathit mathbf mathsf mathcal mathnormal mathop boldsymbol bm"

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱˣᵗᵘʸᶻᐟ]+")
_RAISED_TWICE = re.compile("(?<=[ⁿⁱˣᵗᵘʸᶻ])[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SUBSCRIPTS = re.compile("[₀-₉₊₋]+")
_VULGAR_FRACTION = re.compile("[¼-¾⅐-⅞]")
_UNICODE = str.maketrans(
    {
        **dict.fromkeys("−–—‐‑", "-"),
        **dict.fromkeys("×·⋅∙∗•", "*"),
        **dict.fromkeys("÷⁄∕ᐟ", "/"),
        **dict.fromkeys("\u200b\u2061\u2062\ufeff", " "),
        **{"π": " pi ", "∞": " oo ", "γ": r"\gamma ", "Γ": " gamma ", "ζ": " zeta ", "Ψ": " psi "},
        **{letter: f" {name} " for letter, name in GREEK.items()},
        **{"√": r"\sqrt ", "∛": " cbrt ", "∜": " fourthroot ", "∫": r"\int ", "∣": "|", "′": "'", "∂": "d"},
        **dict.fromkeys("∑Σ", r"\sum "),
        **dict.fromkeys("∏Π", r"\prod "),
    }
)

_QUOTED_FRACTION = r"""\((["']?)(-?[0-9]+(?:/[0-9]+)?)\1\)"""
_GAP = r"\s{0,9}+"
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){0,99}+\}"
_OPENING = rf"{_GAP}(?:\\left{_GAP})?\("
_BOUNDS_AHEAD = rf"(?={_GAP}(?:\^{_GAP}(?:{_GROUP}|\\?[A-Za-z0-9]{{1,9}}){_GAP})?_)"
_DIGIT = r"_\{?([0-9])\}?"
_ORDER = r"(?:\^\{?([1-9])\}?)?"
_BY = rf"d{_GAP}(\\[a-z]{{2,8}}|[A-Za-z](?![A-Za-z]))"
_ROW = r"((?:[^&\\]|\\(?!\\|begin|end)){1,200}?)"

_POWER_OF_A_FUNCTION = r"\\(?:(?:sin|cos|tan|cot|sec|csc)h?|ln|log)\^[2-9]"
_UPPER_BOUND = r"\\int_(?:[0-9]|\{[^{}]{1,20}\})\^[1-9]"


def _spaced(*parts: str) -> str:
    return _GAP.join(parts)


def _stacked(outer: str, inner: str) -> str:
    """A sign such as an integral's, with one bound set under it and one over it."""
    return _spaced(
        rf"\\{outer}set",
        f"({_GROUP})",
        r"\{",
        rf"\\{inner}set",
        f"({_GROUP})",
        r"\{",
        r"(\\[a-z]+)",
        r"\}",
        r"\}",
    )


def _derivative(match: re.Match[str]) -> str:
    order, variable, order_below = match.groups()
    return rf"\derivative {variable} " * int(order or 1) if order == order_below else match[0]


# Each is a sign that is quick to look for, a pattern that needs it, and the same in plainer notation.
_RULES: tuple[tuple[str, str, str | Callable[[re.Match[str]], str]], ...] = (
    ("\\", rf"\\(?:{'|'.join(FONTS.split())})\*?\s*\{{([^{{}}]*)\}}", r" \1 "),
    ("\\", r"\\(?:(?:text)?color|hspace|v?phantom)\{[^{}]*\}|(?<=\\\\)\[[0-9.]+(?:pt|ex|em|mm)\]", " "),
    ("int", _spaced(r"\\mathop", r"(?=\\int)"), ""),
    ("int", _spaced(r"(?<![}a-z])\{", r"\\int", r"\}(?=[_^])"), r"\\int"),
    ("\\*", r"\\\*", "*"),
    ("dcases", r"\{dcases\}", "{cases}"),
    ("array", r"\\left\\\{\s*\\begin\{array\}\{[lcr]+\}", r"\\begin{cases}"),
    ("array", r"\\end\{array\}\s*\\right(?:\.|(?![\s)]*\)))", r"\\end{cases}"),
    ("pmatrix", r"\\begin\{pmatrix\}", r"(\\begin{matrix}"),
    ("pmatrix", r"\\end\{pmatrix\}", r"\\end{matrix})"),
    (
        "\\begin",
        rf"\({_GAP}\\begin\{{(?:matrix|array\}}\{{[lcr])\}}{_ROW}\\\\{_ROW}(?:\\\\{_GAP})?\\end\{{[a-z]+\}}",
        r"(\1 \\choose \2",
    ),
    ("set", _stacked("under", "over"), r"\3_\1^\2"),
    ("set", _stacked("over", "under"), r"\3_\2^\1"),
    ("\\", r"\\(?:partial|dd)(?![A-Za-z])", " d "),
    ("frac", _spaced(r"\\[dt]?frac", r"\{", "d", _ORDER, r"\}", r"\{", _BY, _ORDER, r"\}"), _derivative),
    ("/d", rf"\bd{_ORDER}/{_BY}{_ORDER}", _derivative),
    ("_", rf"(?:\||\\r?vert|\\mid){_BOUNDS_AHEAD}", r" \\between "),
    ("]", rf"\]{_BOUNDS_AHEAD}", r"] \\between "),
    # Without braces LaTeX raises one digit: \sin^22x is the square of sin 2x.
    ("^", rf"(?:{_POWER_OF_A_FUNCTION}|{_UPPER_BOUND})(?=[1-9]\\?[a-z])", r"\g<0> "),
    ("{,}", r"(?<=[0-9])\{,\}(?=[0-9]{3}(?![0-9]))", ""),
    ("arc ", r"arc +(?=\\?(?:sin|cos|tan|cot|sec|csc))\\?", "arc"),
    ("_", rf"\bE *_(?:1|\{{1\}})(?={_OPENING})", "E1"),
    ("_", rf"(?:\{{{_GAP}\}}{_GAP})?(\{{)?{_DIGIT}{_GAP}F{_GAP}{_DIGIT}(?(1){_GAP}\}})", r" \\pFq \2 \3 "),
    ("F", r"(?:\b[Hh]ypergeometric|(?<![\w.^]))([0-9])F([0-9])(?![0-9])", r" \\pFq \1 \2 "),
    ("hyp", r"(?:\b[a-z]{2,7}\.){0,2}\bhyp([0-9])f([0-9])", r" \\pFq \1 \2 "),
    ("_", rf"(?<![A-Za-z])([ABDKk])_(?:[0-9]|\{{[0-9]\}})(?={_GAP}\Z)", r"\1"),
    ("J", rf"(?<![A-Za-z])J([01])(?={_OPENING})", r"J_\1"),
    ("prime", r"\^(?:\\prime|\{(?:\\prime ?){1,3}\})", lambda marks: "'" * marks[0].count("prime")),
    ("\\", r"\\Psi\b", r"\\psi"),
    ("'", rf"psi{_GAP}('{{1,3}})", lambda primes: f"psi_{len(primes[1])}"),
    ("'", r"\bC'(?!')", "C"),
    ("S(", rf"\b(?:s[a-z]{{1,4}}\.)?S{_QUOTED_FRACTION}", r"(\2)"),
    ("Rational(", rf"\b(?:s[a-z]{{1,4}}\.)?Rational{_QUOTED_FRACTION}", r"(\2)"),
    ("S.", r"\bS\.Half\b", "(1/2)"),
    ("S.", r"\bS\.One\b", "(1)"),
    # A bar before the last argument is the sign that it is the parameter m, and not the modulus.
    ("\\mid", r"\\middle\s?\||\\mid\b", "|"),
    ("|", rf"(?<![A-Za-z])([EF]){_OPENING}([^|]{{1,200}})\|", lambda f: f" elliptic_{f[1].lower()}({f[2]},"),
)
_RESPELLINGS = [(sign, re.compile(pattern), plainer) for sign, pattern, plainer in _RULES]
# SymPy's notation, which is most text, has none of these.
_SIGN_OF_ANY = re.compile(r"[\\_|'{FJS]|/d|arc |hyp|Rational")


def respelled(text: str) -> str:
    if not text.isascii():
        text = _in_ascii(text)
    if _SIGN_OF_ANY.search(text):
        for sign, pattern, plainer in _RESPELLINGS:
            if sign in text:
                text = pattern.sub(plainer, text)
    return text


def _in_ascii(text: str) -> str:
    # Compatibility folding would turn x² into x2, so raised and lowered characters are marked first.
    text = _SUPERSCRIPTS.sub(r"^{\g<0>}", text)
    text = _RAISED_TWICE.sub(r"^{\g<0>}", text)
    text = _SUBSCRIPTS.sub(r"_{\g<0>}", text)
    text = _VULGAR_FRACTION.sub(r"(\g<0>)", text)
    return unicodedata.normalize("NFKC", text).translate(_UNICODE)
