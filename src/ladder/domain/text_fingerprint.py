"""The two keys of the default fingerprint, which knows a problem only as text.

A false duplicate loses a problem, and a missed leak spoils a score. So `text_identity` ignores only what
cannot change a problem, and `text_family` also ignores what probably does not.
"""

import re
import unicodedata

_TOKEN = re.compile(r"\w+|\S")
_WORD = re.compile(r"[^\W\d]{2}")
_SUPERSCRIPTS = re.compile(r"[⁰¹²³⁴-⁹⁺⁻ⁿ]+")
# Fillers and variation selectors, which are as invisible as Unicode's format characters.
_BLANK = re.compile(r"[\u034f\u115f\u1160\u2800\u3164\ufe00-\ufe0f\uffa0\x00-\x08\x0e-\x1b\x7f]")
_PLAIN_MARKS = str.maketrans("‘’“”„«»−–—‐。", '\'\'"""""----.', "$")

_LABEL = r"(?:\d{1,4}(?:\.\d{1,3}){0,3}[a-h]?|[a-h]|[ivx]{1,4})"
_LIST_MARKER = re.compile(
    rf"""(?: (?:problem|question|exercise|task|q) \s? \#? (?: {_LABEL} (?:[.:)](?!\d)|\s) | : )
           | {_LABEL} \.? \)
           | {_LABEL} \. (?!\d)
           | [(\[] {_LABEL} [)\]] (?!\s*[-+*/^=])
           | (?: {_LABEL}: | [-+] ) \s+ (?=[^\W\d]+\s[^\W\d])  # before a formula, these are part of it
         )""",
    re.VERBOSE,
)
_MARKS_AWARDED = re.compile(r"[(\[]\d{1,3} ?(?:marks?|points?|pts?)[)\]]\Z")
_FACTORIAL = re.compile(r"[\w)]!")
_OPENING = " \"'`*#•◦▪‣●·¿¡"
_CLOSING = " \"'`*.?!:;,"


def text_identity(problem: str) -> str:
    """Ignore case, spacing, invisible characters and a closing `.` or `?`."""
    return _spaced(_normalized(problem).rstrip(".? "))


def text_family(problem: str) -> str:
    """Also ignore a list's marker, quotes, emphasis, dollar signs and any closing mark."""
    text = _normalized(problem).translate(_PLAIN_MARKS).lstrip(_OPENING)
    if marker := _LIST_MARKER.match(text):
        text = text[marker.end() :].lstrip(_OPENING)
    text = _MARKS_AWARDED.sub("", text.rstrip(_CLOSING.replace("!", "")))
    is_factorial = _FACTORIAL.search(text[-2:]) and not _WORD.search(text)
    if not is_factorial:
        text = text.rstrip(_CLOSING)
    return _spaced(text) or text_identity(problem)


def _normalized(text: str) -> str:
    if not text.isascii():
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    # Normalizing alone would make 22 of 2².
    text = _SUPERSCRIPTS.sub(r"^\g<0>", _BLANK.sub("", text))
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _spaced(text: str) -> str:
    return " ".join(_TOKEN.findall(text))
