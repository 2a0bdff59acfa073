"""Gives one spelling to what Unicode, Markdown and LaTeX write in several ways."""

import re
import unicodedata

_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi
psi omega Gamma Delta Theta Lambda Phi Omega"""
GREEK = dict(zip("αβγδεζηθκλμνξπρστφχψωΓΔΘΛΦΩ", _GREEK_NAMES.split(), strict=True))
_COMMANDS = GREEK | {
    **{"√": "sqrt", "∛": "sqrt[3]", "∞": "infty", "∪": "cup", "∈": "in", "∅": "emptyset", "∠": "angle"},
    **{"≤": "le", "⩽": "le", "≥": "ge", "⩾": "ge", "≠": "ne", "≈": "approx", "±": "pm", "∓": "mp"},
    **{"⌊": "lfloor", "⌋": "rfloor", "⌈": "lceil", "⌉": "rceil", "⟨": "langle", "⟩": "rangle"},
    **{"×": "times", "·": "cdot", "⋅": "cdot", "÷": "div", "ℝ": "mathbb{R}", "¢": "text{cents}"},
}
_CHARACTERS = str.maketrans(
    {character: f"\\{command} " for character, command in _COMMANDS.items()}
    | {"−": "-", "–": "-", "⁄": "/", "’": "'", "º": "°"}
    | dict.fromkeys('`"“”€£¥₹✅\u200b', " ")
)
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ]+")
_LOWERED = re.compile("[₀-₉]+")
_ONE_CHARACTER_FRACTION = re.compile("[¼-¾⅐-⅞]")
_SIZE = re.compile(
    r"\\(?:left|right)\.|\\(?:left|right|middle|[bB]igg?[lr]?|(?:display|text)style|[Ll]arge|bf|rm)(?![A-Za-z])"
)
_GROUP_SEPARATOR = re.compile(r"\{,\}|,\\!\s*|\\[,; ]| ")
_GROUPED = re.compile(rf"(?<![\d_^.])[1-9]\d{{0,2}}(?:(?:{_GROUP_SEPARATOR.pattern})\d{{3}})+(?!\d)")
_DOLLARS = re.compile(r"\\\$\s*(-?\d*\.?\d+(?:,\d{3})*(?:\.\d+)?)(?![\d,.]*[/\\]\s*(?:\d|d?frac))")
_GAP = r"(?:[\s~]|\\[,; ])"
_UPRIGHT = r"\\(?:text|mathrm)\{[\s~]*"


def _prefixed_ohm(prefix: str) -> str:
    ohm = r"\s*\\Omega\b"
    return rf"{_UPRIGHT}{prefix}(?:\s*\}}{ohm}|{ohm}\s*\}})|(?<=\d){_GAP}+{prefix}{ohm}(?!\s*[\^_])"


def _solar(letter: str) -> str:
    """The sun's measures are units where they end a value, and variables inside a formula."""
    sun = r"_(?:\\odot|\{\\odot\})"
    name = rf"(?:{letter}{sun}|{_UPRIGHT}{letter}(?:\}}{sun}|{sun}\}}))"
    return rf"(?<=[\d}}]){_GAP}*{name}(?=[\s$.]*\Z)"


_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<![\w)}*])(\*\*|__|\*)(?=[^\s*])([^*\n]+)\1(?![\w(*])", r" \2 "),  # emphasis, and no power
        (r"\*\*", "^"),
        (r"\A#+ ", ""),
        (r"\^\s*(?:\\circ|\{\s*\\circ\s*\})|\\(?:text)?degree\b", "°"),
        (r"(?<=\d)\^\{?\\(?:text|mathrm)\{(st|nd|rd|th)\}\}?", r"\1"),
        (r"(?i)\b([ap])\.m\b\.?", r"\1m"),
        (r"\b(?:i\.e|e\.g)\.", " "),
        (r"(?<=[)\]])\s*U\s*(?=[(\[])", r"\\cup "),
        (r"\b(sq|cu|ft|lbs?|oz|Mrs?|Ms|Dr)\.", r"\1"),
        (r"(?<=\d)(?: x (?=\$?\d)|x(?=10\^))", r"\\times "),
        (r"\\mu\s*(\\(?:text|mathrm)\{)[\s~]*", r"\1micro"),
        (r"\\AA\b|\\mathring\s*\{\s*(?:A|\\(?:text|mathrm)\{A\})\s*\}", r"\\text{ Å}"),
        (_prefixed_ohm("k"), r"\\text{ kiloohm}"),
        (_prefixed_ohm("M"), r"\\text{ megaohm}"),
        (_solar("M"), r"\\text{ solarmass}"),
        (_solar("L"), r"\\text{ solarluminosity}"),
        (_solar("R"), r"\\text{ solarradius}"),
        (r"\+/-", r"\\pm "),
        (r"\b(?:np|math)\.(?=[a-z])", ""),
        (r"(?i)\b(?:all|any) real(?: numbers?|s)\b", r"\\mathbb{R}"),
    )
)


def respell(text: str) -> str:
    text = _RAISED.sub(r"^{\g<0>}", text)
    text = _LOWERED.sub(r"_{\g<0>}", text)
    text = _ONE_CHARACTER_FRACTION.sub(_as_latex_fraction, text)
    # Normalizing would make letters of `ℝ` and `º`, and it makes a new minus sign of `⁻`.
    text = unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).translate(_CHARACTERS)
    text = _SIZE.sub(" ", text)
    text = _GROUPED.sub(lambda digits: _GROUP_SEPARATOR.sub("", digits[0]), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def with_dollars_named(text: str) -> str:
    """Write `$5` as `5 dollars`. Signs that come in pairs may be LaTeX's, and are left."""
    if text.count("$") == 1 and "\\$" not in text:
        text = text.replace("$", "\\$")
    return _DOLLARS.sub(r"\1\\text{ dollars}", text)


def _as_latex_fraction(character: re.Match[str]) -> str:
    numerator, denominator = unicodedata.normalize("NFKC", character[0]).split("⁄")
    return f"\\frac{{{numerator}}}{{{denominator}}}"
