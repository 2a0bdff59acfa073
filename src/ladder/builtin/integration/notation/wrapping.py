"""Take off what surrounds the mathematics: Markdown, LaTeX layout, a box, a lead-in, a label, a remark.

Whatever is not recognised stays, and the grammar then refuses it.
"""

import re

from ladder.builtin.integration.notation.names import function_named
from ladder.errors import UnreadableError

MOST_CHARACTERS = 10_000

# Most text is a formula and nothing else, which one pattern can tell.
_PLAIN = re.compile(
    r"(?!\*)(?:[-+*/^()A-Za-z0-9]++| [-+] )++(?<!\*)|integrate\((?:[-+*/^()A-Za-z0-9]++| [-+] |, )++(?<=\))"
)
_SEPARATE_SPANS = re.compile(r"[^\s$`=]\s?(?:\$\s+\$|`\s+`|\\\)\s*\\\(|\\\]\s*\\\[)\s?[^\s$`=]")
_CODE_FENCE = re.compile(r"```(?:python|py|sympy|latex|tex|math|plaintext|text|markdown)?|[`✅✓✔]")
_ESCAPED_TWICE = re.compile(r"\\\\(?=[A-Za-z]{2})")
_TEXT = re.compile(r"\\(?:text(?:rm|it|bf|sf|normal)?|mbox)\s*\{([^{}]*)\}")
_LAYOUT = re.compile(
    r"\\(?:begin|end)\{(?:align(?:ed)?|equation|gather|split)\*?\}|(?:\\\\\s*)?&(?=\s*(?:=|\\approx))"
)
_GAP = r"(?:[\s$]|\\[()\[\],; ]|\\q?quad)"

# A lead-in is made of these words alone, so that none can negate the answer, change it or leave work undone.
_PLAIN_WORDS = """
    the an my our this that it its we here then finally thus therefore hence so final answer ans result
    solution value integral antiderivative primitive indefinite definite exact general closed form expression
    simplified required desired given correct of by in after using with integration parts substitution
    simplifying simplification is equals equal evaluates simplifies to get have obtain find gives yields
    approximately about here's that's it's for following below above as be can written expressed
    latex sympy python format notation terms function problem question evaluated computed calculated
    evaluating integrating computing combining substituting back applying putting together all everything
    overall complete full simplest numerical now sure certainly okay ok conclusion summary
    becomes solved solving follows obtained found resulting power chain rule fundamental theorem calculus"""
_WORD = rf"(?:{'|'.join(_PLAIN_WORDS.split())})\b(?!')"
_HEDGES = (
    "or not cannot never either alternatively maybe perhaps possibly might could wrong incorrect false except"
)
_HEDGE = rf"(?:n't|\b(?:{'|'.join(_HEDGES.split())})\b)"
_LEAD_IN = re.compile(
    rf"""(?:\\(?:therefore|Rightarrow|implies)\b|[∴⇒→]|>\s|\#+\s)
      | (?:{_WORD}[\s,]{{1,3}}){{0,8}}(?:integral|antiderivative)\ (?:of\ |(?=[$∫]|\\[(i]))
        (?:(?!{_HEDGE}|\b(?:it|but|then|so)\b)[^\n:]){{1,300}}?\ (?:is|equals|evaluates\ to)\b:?
      | (?:\*\*)?(?:{_WORD}[ ,]{{1,3}}){{0,16}}
        (?: {_WORD}(?:\*\*)?\ ?(?:[:=\n]|[.!](?=\s))
          | (?:is|equals|to|by|as|get|have|obtain|gives|yields|becomes|approximately|about
              |thus|therefore|hence|so)\b,?
        )(?:\*\*(?=\s))?""",
    re.VERBOSE | re.IGNORECASE,
)
_INSTRUCTION = re.compile(
    rf"""\A\s*(?:\*\*)?(?:(?:problem|question|exercise)(?:\ [0-9]{{1,4}})?[:.](?:\*\*)?\s+)?
        (?:please\ |us(?:e|ing)\ (?:{_WORD},?\ ){{1,6}})?
        (?:evaluate|compute|find|calculate|determine|solve|simplify|work\ out|what\ is|integrate(?!\ *[(\[]))
        (?:\ (?:{_WORD}|improper\b|and\b|simplify\b|exactly\b)(?!\())*[:.]?(?:\*\*)?(?=[\s$\\])
      | (?:=\s?\??|\?)(?=[\s$]{{0,4}}\Z)""",
    re.VERBOSE | re.IGNORECASE,
)
_SIGN_OF_AN_INTEGRAL = re.compile(r"integra|antiderivative|primitive|\\int|∫|\bd[a-z]\b", re.IGNORECASE)
_VARIABLE_IN_WORDS = re.compile(r",? with respect to \$?(\\[a-z]{2,8}|[A-Za-z])\b\$?(?=[.\s]{0,4}\Z)")
_BOUNDS_IN_WORDS = re.compile(r", ?([A-Za-z])\) from (\S{1,40}) to (\S{1,40}?)\.?\Z")
_LABEL = re.compile(
    r"(?:\\[(\[]\s*)?(?![eG]\s*(?:≈|\\approx))[A-Za-z](?:_\w)?(?:\s*(?:\\left)?\(\s*\\?[^\W\d]+\s*(?:\\right)?\))?"
    r"\s*(?::?=|≈|\\approx)"
)
# A remark on the domain may go, since the formula is tested on the whole domain whatever the remark says.
_REMARK = re.compile(
    rf"""(?:,{_GAP}{{0,8}}|\\q?quad{_GAP}{{0,8}}|(?=[(wfCcKk]))\(?
    (?: (?:where|with){_GAP}{{1,8}}[A-Za-z]{_GAP}{{1,8}}
        (?:(?:is|an?|the|any|some|real|arbitrary|integration)\ ){{1,4}}constant(?:\ of\ integration)?
      | where{_GAP}{{1,8}}G{_GAP}{{1,8}}is\ (?:the\ )?Catalan(?:'s)?\ constant
      | (?:where\ )?[CcKk]\ ?(?:\\in|∈)\ ?(?:\\mathbb\{{R\}}|ℝ|R)
    )\)?(?=(?:{_GAP}|\.){{0,6}}\Z)
    | (?:,|\\q?quad|\bfor\b|\ \()(?:{_GAP}|\bfor\b|\(){{0,8}}\|?[A-Za-z]\|?\ ?
      (?:≠|!=|[<>]=?|[≤≥]|\\(?:ne|le|ge)q?\b)\ ?(?:-|±|\\pm\ ?)?[0-9]{{1,9}}\)?(?=(?:{_GAP}|\.){{0,6}}\Z)""",
    re.VERBOSE,
)
_SIGN_OF_A_REMARK = re.compile(r"constant|[Rℝ≠<>≤≥]|!=|\\[nlg]e")
_CONSTANT_APART = re.compile(r"(?:\(\+ ?C\)|\+ an? (?:arbitrary )?constant)\Z")
_BOLD_BEFORE_CONSTANT = re.compile(r"\*\*(.+)\*\*(?= ?\+ ?C\Z)")
_APPROXIMATION = re.compile(r" \((?:≈|\\approx|approximately|approx\.?|about|=) ?(-?[0-9.]{1,40})\)\Z")
_UNENDING = re.compile(r"(\.[0-9]{1,1000}) ?(?:\.\.\.|…|\\[lc]?dots)\Z")

# Each of these is read so only when it is the whole answer. Elsewhere it is a list, or a product.
_GROUPED_DIGITS = re.compile(r"-?[1-9][0-9]{0,2}(?:(?:,|\\,)[0-9]{3})+(?:\.[0-9]+)?")
_MIXED_NUMBER = re.compile(
    r"(-?)([0-9]+)\s*([¼-¾⅐-⅞]|\\[dt]?frac\s*(?:[0-9]{2}|\{[0-9]+\}\{[0-9]+\})|(?<= )[0-9]+/[0-9]+)"
)

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_PROSE = re.compile(r"(?:[\s.,:;$*#`]|\\[()\[\]]|[A-Za-z']{2,}+|I (?=[a-z]{2}))*+")
_CHANGES_THE_BOX = re.compile(
    rf"""{_HEDGE}|\b(?:minus|negative|plus|times|over|divided|multiplied|twice|half|double|squared?|cubed?|root
    |reciprocal|derivative|pi)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def bare_problem(text: str) -> str:
    """The same as `bare_answer`, and an instruction goes too. In an answer it would be work left undone."""
    if _PLAIN.fullmatch(_within_length(text)):
        return text
    bare = _INSTRUCTION.sub("", _TEXT.sub(r" \1 ", text))
    if _INSTRUCTION.match(text) and not _SIGN_OF_AN_INTEGRAL.search(text):
        raise UnreadableError("its instruction does not ask for an integral")
    if bare.count("integrate(") == 1:
        bare = _BOUNDS_IN_WORDS.sub(r", (\1, \2, \3))", bare)
    return bare_answer(_VARIABLE_IN_WORDS.sub(r" d\1", bare))


def bare_answer(text: str) -> str:
    """Return the mathematics alone, or raise `UnreadableError` if there is none, or two pieces of it."""
    if _PLAIN.fullmatch(_within_length(text)):
        return text
    if "\\" in text:
        if "\\\\" in text and "\\" not in _ESCAPED_TWICE.sub("", text):
            text = _ESCAPED_TWICE.sub(r"\\", text)
        text = _LAYOUT.sub(" ", _TEXT.sub(r" \1 ", text))
    text = _without_remark(text.replace("’", "'").strip())
    if "box" in text:
        text = _without_remark(_sole_box(text).strip())
    if _SEPARATE_SPANS.search(text):
        raise UnreadableError("it holds two separate formulas")
    text = _without_marks(_CODE_FENCE.sub(" ", text))
    while lead_in := _LEAD_IN.match(text):
        text = _without_marks(text[lead_in.end() :])
    if label := _LABEL.match(text):
        text = _without_marks(text[label.end() :])
    if not text:
        raise UnreadableError("it is empty")
    return _with_plain_ending(text)


def _within_length(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise UnreadableError(f"it is longer than {MOST_CHARACTERS:,} characters")
    return text


def _without_remark(text: str) -> str:
    if not _SIGN_OF_A_REMARK.search(text) or not (remark := _REMARK.search(text)):
        return text
    # `Piecewise((x, x > 0))` and `cases` end in a condition too, but there it belongs to the formula.
    before = text[: remark.start()]
    return (
        before + text[remark.end() :] if before.count("(") <= before.count(")") + ("\\(" in before) else text
    )


def _without_marks(text: str) -> str:
    """Take off Markdown emphasis, quotes, the delimiters of display mathematics and a sentence's end."""
    while True:
        bare = text.strip().strip("$").removesuffix("\\]").removesuffix("\\)").rstrip(",;。").rstrip("\\")
        bare = bare if bare.endswith("..") else bare.removesuffix(".")
        if len(bare) > 1 and bare[0] == bare[-1] and bare[0] in "*_\"'":
            bare = bare[1:-1]
        if bare == text:
            return text
        text = bare


def _with_plain_ending(text: str) -> str:
    """Spell out the ways of writing a constant, or a number, that the grammar would read otherwise."""
    if bold := _BOLD_BEFORE_CONSTANT.match(text):
        text = bold[1]
    text = _APPROXIMATION.sub(r" ≈ \1", _UNENDING.sub(r"\1", _CONSTANT_APART.sub("+ C", text)))
    if _GROUPED_DIGITS.fullmatch(text):
        return re.sub(r"[,\\]", "", text)
    mixed = _MIXED_NUMBER.fullmatch(text)
    return mixed.expand(r"\1(\2 + \3)") if mixed else text


def _sole_box(text: str) -> str:
    """Return what is boxed, if every box holds the same and only words stand around them."""
    boxed, around, end = set(), [], 0
    while box := _BOX.search(text, end):
        around.append(text[end : box.start()])
        end, depth = box.end(), 1
        while depth and end < len(text):
            depth += (text[end] == "{") - (text[end] == "}")
            end += 1
        if depth:
            return text
        boxed.add(text[box.end() : end - 1].strip())
    if len(boxed) > 1:
        raise UnreadableError("it boxes two different answers")
    return boxed.pop() if boxed and _is_prose(" ".join([*around, text[end:]])) else text


def _is_prose(text: str) -> bool:
    """Whether the text is words that leave the meaning of a box alone."""
    if not _PROSE.fullmatch(text) or _CHANGES_THE_BOX.search(text):
        return False
    return all(
        function_named(word) in (None, "Integral", "Sum", "Product", "Rational") for word in text.split()
    )
