"""Makes hints: easier forms of a root that keep its answer, and so need no new key.

`hint_draws.py` decides when one is drawn.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from random import Random

from ladder.curriculum.proposals import child_of
from ladder.data import HINTS, Hint, Variant

# How much of a reply its hints give, as nearly as its steps allow.
REPLY_SHARES = (0.25, 0.5, 0.75, 1.0)
MIN_SHARE = 0.1
MASK_SHARES = (1 / 3, 2 / 3)
CHOICES, CHOICES_SHARE = 4, 0.75
# A longer answer, such as a program, is neither masked nor offered as a choice.
MAX_ANSWER_CHARACTERS = 80
MAX_CHANCE = 1 / 3

_LINE_END = re.compile(r"(?<=\S)[ \t\r]*\n+")
_SENTENCE_END = re.compile(r"[.;!?](?= )")
_WORD_END = re.compile(r"\S(?= )")
_FINAL_ANSWER_MARK = re.compile(r"\\boxed|\\fbox|####|<answer>", re.IGNORECASE)
_TOKEN = re.compile(
    r"""  (?<=frac)\d | (?<=frac\d)\d                                # as in \frac12
        | \d{1,3} (?: (?:,|,\\!|\{,\}|\\,) \d{3} )+ (?!\d) (?:\.\d+)?  # with a mark between thousands
        | \d*\.\d+ | \d+ | \\[A-Za-z]+ | [^\W\d]+ | [^\s{}$]""",
    re.VERBOSE,
)
_LAYOUT = frozenset((r"\left", r"\right", r"\text", r"\mathrm", r"\frac", r"\dfrac", r"\tfrac", "/", "\\"))
_DIGIT = re.compile(r"\d")
_LETTER_OR_COMMAND = re.compile(r"\\[A-Za-z]+|([^\W\d_])")


def hinted(root: Variant, hint: Hint) -> Variant:
    """Return the variant that poses the root with that hint."""
    return child_of(root, root.problem, writer=HINTS, effect="easier", columns=root.columns, hint=hint)


def first_steps(reply: str, answer: str, key: str = "", *, is_own: bool = False) -> list[Hint]:
    """Return beginnings of a right reply, the shortest first. None contains its `answer`, or the `key`."""
    # The steps of a program, or of a reply that is nothing but its answer, are parts of that answer.
    is_stepwise = "\n" in answer or reply.lstrip().startswith("<answer>")
    mark = None if is_stepwise else _FINAL_ANSWER_MARK.search(reply)
    steps = (reply if is_stepwise else reply.partition("<answer>")[0]).rstrip()
    limit = min(_where_answer_shows(reply, text) for text in {answer, key})
    limit = min(limit, mark.start()) if mark else limit

    ends = {match.end() for match in _LINE_END.finditer(steps)}
    if len(ends) < 2:
        ends |= {match.end() for match in _SENTENCE_END.finditer(steps)}
    ends = ends or {match.end() for match in _WORD_END.finditer(steps)}
    allowed = sorted(end for end in ends if MIN_SHARE * len(steps) <= end <= limit)
    if not allowed:
        return []
    chosen = {min(allowed, key=lambda end: abs(end / len(steps) - share)) for share in REPLY_SHARES}
    return [
        Hint(kind="rollout" if is_own else "solution", text=reply[:end], share=round(end / len(steps), 3))
        for end in sorted(chosen)
    ]


def masked_answers(keys: Mapping[str, str]) -> dict[str, list[Hint]]:
    """Return, for each root's id, hints that show only the start of its key.

    The other keys tell how easy the rest is to guess. Where all are `yes` or `no`, `y__` hides nothing.
    """
    masks = {root: dict(_masks(key)) for root, key in keys.items()}
    with_mask = Counter(mask for own in masks.values() for mask in own)
    with_key = Counter(keys.values())
    hints: dict[str, list[Hint]] = {root: [] for root in keys}
    for root, own in masks.items():
        for mask, (share, blind_chance) in own.items():
            chance = (with_key[keys[root]] - 1 + blind_chance) / with_mask[mask]
            if chance <= MAX_CHANCE:
                text = f"The answer is {mask}, where each _ hides one character."
                hints[root].append(
                    Hint(kind="masked", text=text, share=share, chance=max(chance, blind_chance))
                )
    return hints


def choices(key: str, wrong_answers: Sequence[str], random: Random) -> list[Hint]:
    """Return a hint that names the key among wrong answers, if there are enough of those to hide it."""
    by_value = {_essence(key): key}
    for answer in filter(_is_short, wrong_answers):
        by_value.setdefault(_essence(answer), answer)
    options = list(by_value.values())[:CHOICES]
    if not _is_short(key) or 1 / len(options) > MAX_CHANCE:
        return []
    random.shuffle(options)
    text = f"The answer is one of these: {' | '.join(options)}"
    return [Hint(kind="choices", text=text, share=CHOICES_SHARE, chance=1 / len(options))]


def _where_answer_shows(reply: str, answer: str) -> int:
    """Return how long a beginning of the reply may be without containing the whole answer."""
    written = list(_tokens(reply))
    tokens = [token for token, _ in written]
    wanted = _essence(answer)
    places = [len(reply)]
    for spelling in (wanted, *_as_decimal(answer)):
        for start, token in enumerate(tokens):
            if spelling and token == spelling[0] and tuple(tokens[start : start + len(spelling)]) == spelling:
                places.append(written[start + len(spelling) - 1][1])
    # The items of a list are often found one by one.
    numbers = [token for token in wanted if isinstance(token, Decimal)]
    if "," in wanted and numbers and _is_short(answer) and set(numbers) <= set(tokens):
        places.append(written[max(map(tokens.index, numbers))][1])
    return min(places)


def _essence(answer: str) -> tuple[str | Decimal, ...]:
    """Return an answer's tokens, or its one number, which working often has without the sign or the unit."""
    tokens = tuple(token for token, _ in _tokens(answer))
    numbers = tuple(token for token in tokens if isinstance(token, Decimal))
    return numbers if len(numbers) == 1 and _is_short(answer) else tokens


def _as_decimal(answer: str) -> Iterator[tuple[Decimal]]:
    """Yield the value of a plain fraction."""
    match [token for token in _essence(answer) if token != "-"]:
        case [Decimal() as above, Decimal() as below] if below and ("/" in answer or "frac" in answer):
            yield (above / below,)


def _tokens(text: str) -> Iterator[tuple[str | Decimal, int]]:
    """Yield each token with its position, so that `1,000.00` equals `1000`, and a LaTeX fraction `1/2`."""
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[-1].isdecimal():
            yield Decimal(re.sub(r"[^\d.]", "", token)), match.start()
        elif token not in _LAYOUT:
            yield token.lower(), match.start()


def _masks(key: str) -> Iterator[tuple[str, tuple[float, float]]]:
    """Yield the key with its last digits, or else letters, hidden: how much shows, and a guess's chance."""
    if not _is_short(key) or "_" in key:
        return
    places, alphabet = [match.start() for match in _DIGIT.finditer(key)], 10
    if not places:
        places, alphabet = [match.start() for match in _LETTER_OR_COMMAND.finditer(key) if match[1]], 26
    for share in MASK_SHARES:
        shown = round(share * len(places))
        if 0 < shown < len(places):
            hidden = set(places[shown:])
            mask = "".join("_" if at in hidden else character for at, character in enumerate(key))
            yield mask, (round(shown / len(places), 3), alphabet ** -len(hidden))


def _is_short(answer: str) -> bool:
    return len(answer) <= MAX_ANSWER_CHARACTERS and "\n" not in answer
