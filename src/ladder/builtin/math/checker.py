"""Grades an answer against the key: as a choice, as words, or as a formula."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from ladder.builtin.math.choices import options, split_choice
from ladder.builtin.math.comparison import Comparison
from ladder.builtin.math.keys import read_key
from ladder.builtin.math.parser import parse
from ladder.builtin.math.prose import HEDGE, formula_of_answer, formula_of_key
from ladder.builtin.math.question import Question
from ladder.builtin.math.spelling import respell
from ladder.builtin.math.tokens import Token, tokenize
from ladder.builtin.math.units import LABEL
from ladder.domain import Verdict
from ladder.errors import UnreadableError

LONGEST = 4000
_CORRECT = Verdict("correct", "it equals the key")
_WRONG = Verdict("wrong", "it differs from the key")

_ANNOUNCEMENT = re.compile(r"\b(?:answer|option|choice)(?: is\b:?|\**:)(?:\*\*(?=\s))?", re.IGNORECASE)
_DOUBT = re.compile(rf"{HEDGE.pattern}|\b(?:or|nor|not|\w+n't)\b", re.IGNORECASE)
_TEXT_COMMAND = re.compile(r"\\(?:text[a-z]*|math[a-z]+|mbox|boxed)\b|\\[ ,()\[\]]|[{}$~]")
_WORDS = re.compile(r"[^\W\d_]+(?:[-' ]+[^\W\d_]+)*")
_ANOTHER_LETTER = re.compile(r"\b(?:[A-H]+|[b-h]|[bcdfgh]+)\b|\ba\)")
_YES_OR_NO = re.compile(r"(yes|no)[,.] ((?:it|there|they|he|she|this|that|we|you)\b[a-z' ]*)")
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|\w+n't)\b")
_ASKS_FOR_SEVERAL = r"all\b|values|solutions|roots|commas?\b"
_SYNONYMS = {
    **dict.fromkeys(["no solution", "no solutions", "no real solution", "no real solutions"], "none"),
    **{"empty set": "none", "dne": "does not exist"},
}


def check(problem: str, answer: str, reference: str) -> Verdict:
    key, _ = read_key(reference)
    if _spaced_alike(answer) in (_spaced_alike(key), _spaced_alike(reference)):
        return _CORRECT
    if max(len(answer), len(key)) > LONGEST:
        return Verdict("wrong", f"it is not the key's text, and one of them has over {LONGEST:,} characters")
    return _check_choice(Question(problem), _conclusion(answer), key)


def _spaced_alike(text: str) -> list[str]:
    return text.replace("-", " - ").replace("+", " + ").split()


def _conclusion(answer: str) -> str:
    """Return the box or the "The answer is ..." that some working ends in, unless it is in doubt."""
    announcements = list(_ANNOUNCEMENT.finditer(answer))
    if len(announcements) == 1 and not _DOUBT.search(answer[: announcements[0].start()]):
        answer = answer[announcements[0].end() :].strip()
    boxed, working = read_key(answer)
    has_one_box = answer.count("\\boxed") == 1 and re.search(r"\}(?:[\s$.*]|\\[)\]])*\Z", answer)
    if working and has_one_box and not _DOUBT.search(answer):
        before, _, after = answer.partition("\\boxed")
        is_all_of_it = after.strip("$.*\\)] \n")[1:-1].strip() == boxed
        if is_all_of_it and re.search(r"(?:\bis|\bare|[=:.])(?:[\s$*]|\\[(\[$])*\Z", before):
            return boxed
    return answer


def _check_choice(question: Question, answer: str, key: str) -> Verdict:
    """A letter stands for its option. An answer that gives both a letter and a value needs both right."""
    key_letter, key_value = split_choice(key)
    letter, value = split_choice(answer.upper() if key_letter and len(answer) == 1 else answer)
    if not (letter or key_letter):
        return _check_value(question, answer, key)
    listed = options(question.text)
    wanted = key_value or listed.get(key_letter or "")
    if letter and key_letter:
        if letter != key_letter:
            return _WRONG
        if value and wanted:
            return _check_value(question, value, wanted)
        return _WRONG if _DOUBT.search(value) or _ANOTHER_LETTER.search(value) else _CORRECT
    if key_letter:
        verdict = _check_value(question, answer, wanted) if wanted else _WRONG
        # The letter may also be a variable, as in `U = E`. In `A cat` it is not.
        return verdict if verdict or "=" not in answer else _check_value(question, answer, key_letter)
    values = [text for text in (value, listed.get(letter or "")) if text] or [answer]
    return _CORRECT if all(_check_value(question, text, key) for text in values) else _WRONG


def _check_value(question: Question, answer: str, key: str) -> Verdict:
    key_words = _words(key)
    if key_words and len(key_words) > 1 and _says(answer, key_words):
        return _CORRECT
    if key_words and len(key_words) > 1 and re.fullmatch("[A-Z]+", _bare(key)):
        return _WRONG  # `BAC` is an order or a name, and no product.
    verdict = _check_formula(question, answer, key, thousands=True)
    # `30,150` may also be two numbers.
    if not verdict and re.search(r"\d,[1-9]\d\d", key + " " + answer) and question.says(_ASKS_FOR_SEVERAL):
        has_several = "," in key and not re.search(r",0\d", key)
        return (has_several and _check_formula(question, answer, key, thousands=False)) or verdict
    return verdict


def _check_formula(question: Question, answer: str, key: str, *, thousands: bool) -> Verdict:
    cut = partial(tokenize, stated=question.variables, thousands=thousands)
    key_tokens, as_written = cut(key), cut(answer)
    if key_tokens and _spelling(as_written) == _spelling(key_tokens):
        return _CORRECT
    try:
        key_formula = formula_of_key(key_tokens)
        wanted = parse(key_formula)
    except UnreadableError:
        return Verdict("wrong", "it differs from the key, which is no formula and is compared as text")

    heading, key_heading = _heading(as_written), _heading(key_tokens)
    if heading and key_heading and not (heading <= key_heading or key_heading <= heading):
        return _WRONG

    letters = {token.text for token in key_tokens if token.kind == "symbol"}
    has_labels = any(token.kind == "unit" and LABEL in token.text for token in key_formula)
    comparison = Comparison(question)
    try:
        formula = formula_of_answer(cut(answer, letters), letters, question.numbers, keeps_labels=has_labels)
        if comparison.matches(parse(formula), wanted):
            return _CORRECT
    except UnreadableError as error:
        return Verdict("wrong", f"it cannot be read as one answer: {error}")
    if comparison.found_unevaluated:
        return Verdict("wrong", "it has the key's value, but is not worked out")
    return _WRONG


def _heading(tokens: Sequence[Token]) -> set[str]:
    """Return the words that name the value in `Net profit = 5`."""
    words = [token.text.lower() for token in takewhile(lambda token: token.kind == "word", tokens)]
    is_heading = len(tokens) > len(words) and tokens[len(words)].kind in ("=", ":")
    return set(words) - {"the", "final", "answer", "result", "total"} if is_heading else set()


def _spelling(tokens: Sequence[Token]) -> list[str]:
    """Return the tokens without what does not show: braces around a single one, and a closing stop."""
    spelled: list[str] = []
    for token in tokens:
        if token.kind == "," or (token.kind, token.text) == ("word", "and"):
            spelled.extend([] if spelled[-1:] == [","] else [","])
        elif token.kind == "word":
            spelled.extend(token.text.lower())
        elif token.kind == "}" and spelled[-2:-1] == ["{"]:
            del spelled[-2]
        else:
            spelled.append(token.text or token.kind)
    return spelled[:-1] if spelled[-1:] == ["."] else spelled


def _bare(text: str) -> str:
    return " ".join(_TEXT_COMMAND.sub(" ", respell(text)).split()).strip(".! ")


def _words(text: str) -> str | None:
    """Return a text that is only words, in lower case and without an article."""
    bare = _bare(text)
    if bare in ("\\emptyset", "\\varnothing"):
        return "none"
    if not _WORDS.fullmatch(bare) or re.fullmatch(r"\w(?: \w)+", bare):
        return None
    words = re.sub(r"\A(?:an?|the) ", "", bare.lower().replace("-", " ") if len(bare) > 5 else bare.lower())
    return _SYNONYMS.get(words, words)


def _says(answer: str, key_words: str) -> bool:
    """Whether the answer is those words, or one clause that ends in `is` and them."""
    if reply := _YES_OR_NO.fullmatch(_bare(answer).lower()):
        word, clause = reply.groups()
        is_hedged = HEDGE.search(clause) or re.search(r"\b(?:or|but|yes)\b", clause)
        return word == key_words and bool(_NEGATION.search(clause)) == (word == "no") and not is_hedged
    words = _words(answer)
    if words is None:
        return False
    subject, *rest = re.split(r" (?:is|are) ", words)
    if words == key_words or len(rest) != 1:
        return words == key_words
    return _words(rest[0]) == key_words and not _DOUBT.search(subject)
