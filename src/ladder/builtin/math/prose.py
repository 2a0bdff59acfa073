"""Takes the words out of an answer, and refuses those that would change or hedge it.

Words after a value become its unit, and words between two values a comma. So a sentence with two numbers is
a list, which no single key matches.
"""

import re
from collections.abc import Collection, Sequence

from ladder.builtin.math.tokens import VALUE_ENDS, Token
from ladder.builtin.math.units import LABEL, read_labels, read_units, unit_of
from ladder.errors import UnreadableError

_NUMBER_NAMES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"""
_NUMBER_WORDS = dict(zip(_NUMBER_NAMES.split(), [*range(20), *range(20, 100, 10)], strict=True))

HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|alternatively|otherwise|unless|unsure|either|neither|except"
    r"|is wrong|is incorrect)\b",
    re.IGNORECASE,
)
_CHANGES_NEXT = re.compile(
    r"(?:\b(?:not|never|cannot|\w+n't)(?: be| equal| to| exactly| quite)*"
    r"|\b(?:than|least|most|over|under|above|below|beyond|exceeds|nearly|almost|up to|twice|half|double"
    r"|triple|plus|times|minus|negative|root|squared?|cubed?|log|no|but|between"
    r"|divisible by)"
    r"|\b(?:half|third|quarter|root|square|cube|multiple|factor|divisor|power|reciprocal|inverse|negative"
    r"|opposite|log|logarithm|sine|cosine|tangent|factorial)s? of)\Z"
)
_CHANGES_LAST = re.compile(
    r"(?:squared|cubed|factorial|halves|thirds|(?:half|third|quarter)\Z"
    r"|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand|million)ths?\b(?! grade)"
    r"|plus|minus|doubled|tripled|halved|below zero|at (?:least|most)|is not|isn't|to the power|grand"
    r"|lakhs?|crores?|quadrillion)\b"
    r"|.*\b(?:and|or) (?:a half|a third|a quarter|more|less|fewer|so|up|above|below|higher|lower|greater|over"
    r"|some\w*|any\w*|other|another)\b"
)
_GIVES_CONTEXT = re.compile(
    "in|after|for|over|of|the|per|on|with|all|each|every|from|these|those|his|her|their|at|by|during"
)
_OPERATORS = frozenset({"+", "-", "*", "/", "^", "±", "∓", "cup", "setminus"})
_RELATIONS = frozenset({"=", "≈", "<", ">", "<=", ">=", "!=", "in"})
_CLOSERS = frozenset({")", "]", "}", "\\}", "&", "\\\\", "end", "rangle"})
_MOST_WORDS_AFTER_A_KEY = 4


def formula_of_answer(
    tokens: Sequence[Token], variables: Collection[str], given: Collection[str], *, keeps_labels: bool
) -> list[Token]:
    """Return the answer without its words. `variables` are the key's, and `given` the problem's numbers."""
    tokens = _with_numbers_spelled_out(_with_letters_as_words(_without_asides(tokens), variables))
    return _without_words(_with_context_as_words(tokens, given), is_key=False, keeps_labels=keeps_labels)


def formula_of_key(tokens: Sequence[Token]) -> list[Token]:
    """Return the key with its units and labels as tokens. One with other words, `all odd n`, is refused."""
    return _without_words(_with_numbers_spelled_out(tokens), is_key=True, keeps_labels=True)


def _kind(tokens: Sequence[Token], position: int) -> str:
    return tokens[position].kind if 0 <= position < len(tokens) else ""


def _without_asides(tokens: Sequence[Token]) -> list[Token]:
    """Drop brackets that begin with a word, as in `18 (in dollars)`."""
    kept: list[Token] = []
    are_asides: list[bool] = []
    for position, token in enumerate(tokens):
        is_dropped = False
        if token.kind in ("(", "["):
            is_dropped = token.kind == "(" and _kind(tokens, position + 1) in ("word", "≈")
            are_asides.append(is_dropped)
        elif token.kind in (")", "]") and are_asides:
            is_dropped = are_asides.pop()
        if not is_dropped:
            kept.append(token)
    return kept


def _with_letters_as_words(tokens: Sequence[Token], variables: Collection[str]) -> list[Token]:
    """Make words of the letters in `$18 a day`, `3 T-shirts` and `the value of x is 5`."""
    changed = list(tokens)
    for position, token in enumerate(tokens):
        if token.kind != "symbol":
            continue
        is_prefix = _kind(tokens, position + 1) == "-" and _kind(tokens, position + 2) == "word"
        if is_prefix and token.spaced and not variables and not tokens[position + 2].spaced:
            changed[position] = Token("word", token.text, token.spaced)
        if _kind(tokens, position + 1) != "word":
            continue
        is_alone = _kind(tokens, position - 1) in ("", "word", ",", ".")
        is_article = token.text == "a" and token.spaced
        is_subject = is_alone and tokens[position + 1].text == "is"
        is_stray = token.text not in variables and len(token.text) == 1 and (is_alone or is_article)
        if is_subject or is_stray:
            changed[position] = Token("word", token.text, token.spaced)
    return changed


def _with_numbers_spelled_out(tokens: Sequence[Token]) -> list[Token]:
    """Read `twenty-five`. Beside digits it counts only in a list, as `each one costs 5` has one number."""
    has_digits = any(token.kind == "number" for token in tokens)
    changed: list[Token] = []
    for position, token in enumerate(tokens):
        value = _NUMBER_WORDS.get(token.text.lower()) if token.kind == "word" else None
        around = {other.text or other.kind for other in tokens[max(0, position - 1) : position + 2]}
        if value is None or (has_digits and not around & {"and", "or", ","}):
            changed.append(token)
            continue
        tens = len(changed) - (2 if _kind(changed, len(changed) - 1) == "-" else 1)
        if value < 10 and _kind(changed, tens) == "number" and re.fullmatch("[2-9]0", changed[tens].text):
            value += int(changed[tens].text)
            del changed[tens:]
        changed.append(Token("number", str(value), spaced=True))
    return changed


def _with_context_as_words(tokens: Sequence[Token], given: Collection[str]) -> list[Token]:
    """Make a word of the 5 in `He has 18 after 5 days`, if the problem has it and another number is left."""
    changed = list(tokens)
    for position, token in enumerate(tokens[1:], start=1):
        is_introduced = _GIVES_CONTEXT.fullmatch(tokens[position - 1].text.lower())
        stands_alone = _kind(tokens, position + 1) in ("word", ",", ".", "")
        if token.kind == "number" and token.text in given and is_introduced and stands_alone:
            changed[position] = Token("word", token.text, token.spaced)
    return changed if any(token.kind == "number" for token in changed) else list(tokens)


def _without_words(tokens: Sequence[Token], *, is_key: bool, keeps_labels: bool) -> list[Token]:
    kept: list[Token] = []
    position = 0
    while position < len(tokens):
        words, end = _phrase(tokens, position)
        if not words:
            _append(kept, Token(",") if tokens[position].kind == "." else tokens[position])
            position += 1
            continue
        follows_value = _kind(kept, len(kept) - 1) in VALUE_ENDS | {"exponent"}
        if is_key:
            _check_words_of_key(words, follows_value, _kind(tokens, end))
        if not follows_value and _kind(tokens, end) in ("=", ":", "≈"):
            words, end = [*words, "is"], end + 1  # The words are a label, as in `Area = 12`.
        for token in _in_place_of(words, follows_value, tokens[end : end + 2], keeps_labels):
            _append(kept, token)
        position = end
    return kept[:-1] if kept and kept[-1].kind == "," else kept


def _append(kept: list[Token], token: Token) -> None:
    """Keep one comma between two values, and none before the first."""
    if token.kind != "," or (kept and kept[-1].kind != ","):
        kept.append(token)
    elif kept and token.text:
        kept[-1] = token


def _phrase(tokens: Sequence[Token], start: int) -> tuple[list[str], int]:
    """Return the words that begin there, with the marks of `km/h` and `cm^2`, and where they end."""
    words: list[str] = []
    position = start
    while position < len(tokens):
        token, following = tokens[position], _kind(tokens, position + 1)
        power = _power(tokens, position) if words and words[-1] not in "°%" else None
        is_hyphen = token.kind == "-" and not token.spaced and position > 0
        if token.kind == "word":
            words.append(token.text)
        elif power:
            words.append(power[0])
            position = power[1]
        elif following == "word" and (token.kind == "/" or (words and token.kind == "*")):
            words.append(token.kind)
        elif (not (is_hyphen and following == "word") and not (words and token.kind in ("!", "'", "&"))) or (
            token.kind == "&" and following != "word"
        ):
            break
        position += 1
    return words, position


def _power(tokens: Sequence[Token], start: int) -> tuple[str, int] | None:
    """Return a unit's power, such as `^-1`, and the position of its last token."""
    texts = [token.text or token.kind for token in tokens[start : start + 5]]
    for length in (2, 3, 4, 5):
        if power := re.fullmatch(r"\^(?:(-?\d)|\{(-?\d)\})", "".join(texts[:length])):
            return f"^{power[1] or power[2]}", start + length - 1
    return None


def _check_words_of_key(words: Sequence[str], follows_value: bool, following: str) -> None:
    is_separator = words[-1] in ("and", "or")
    is_label = following in ("=", ":")
    says_more = words[0] in ("is", "are") or not {"and", "or", "all", "if", "for"}.isdisjoint(words[:-1])
    is_unit = follows_value and len(words) <= _MOST_WORDS_AFTER_A_KEY and not says_more
    if follows_value and following not in {"", ",", "."} | _OPERATORS | _RELATIONS | _CLOSERS:
        is_unit = is_unit and (is_separator or bool(read_units(words[-1:])))
    if not (is_unit or is_label or (is_separator and len(words) == 1)):
        raise UnreadableError(f"it has the words {' '.join(words)!r}")


def _in_place_of(
    words: Sequence[str], follows_value: bool, rest: Sequence[Token], keeps_labels: bool
) -> list[Token]:
    """Return the tokens that stand for these words. `rest` has the two that follow them."""
    phrase, following = " ".join(words).lower(), _kind(rest, 0)
    ends_clause = following in {"", ",", "."} | _CLOSERS
    is_sign = following == "-" and (not follows_value or words[-1] in ("and", "or", "is"))
    starts_value = is_sign or not (ends_clause or following in _OPERATORS | _RELATIONS | {":"})
    starts_value = starts_value or (following == "±" and not follows_value)
    is_negated = starts_value and words[-1].lower() in ("negative", "minus") and not follows_value
    if is_negated:
        phrase = phrase.rpartition(" ")[0]

    changes_next = starts_value and _CHANGES_NEXT.search(phrase)
    changes_last = follows_value and (_CHANGES_LAST.match(phrase) or ("or" in words and ends_clause))
    # What is subtracted from, as in `abc - 2`, is no word.
    is_operand = not follows_value and (following in _OPERATORS - {"-", "±"} or _is_subtraction(rest))
    is_divisor = follows_value and words[0] == "/" and not unit_of(words[1])
    if (
        HEDGE.search(phrase)
        or changes_next
        or changes_last
        or is_divisor
        or (is_operand and words[-1] != "is")
    ):
        raise UnreadableError(f"the words {phrase!r} qualify it")

    tokens = []
    labels = [LABEL + label for label in read_labels(words)] if keeps_labels else []
    units = " ".join([read_units(words), *labels]).strip()
    if units and follows_value:
        tokens.append(Token("unit", units))
    if follows_value and starts_value:
        is_equation = words[0] in ("is", "equals")
        tokens.append(Token("=") if is_equation else Token(",", "or" if "or" in words else ""))
    elif starts_value and "or" in words:
        tokens.append(Token(",", "or"))
    return [*tokens, Token("-")] if is_negated else tokens


def _is_subtraction(rest: Sequence[Token]) -> bool:
    return len(rest) == 2 and rest[0].kind == "-" and rest[0].spaced == rest[1].spaced
