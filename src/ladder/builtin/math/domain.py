"""Mathematics with an answer key, as a domain."""

import re
from fractions import Fraction

from ladder.builtin.math.keys import read_key
from ladder.builtin.math.prompts import PROMPTS
from ladder.domain import Domain, Verdict

_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:/[1-9]\d*)?")


class Math(Domain):
    """Compares an answer with the problem's key."""

    prompts = PROMPTS

    def read_answer(self, text: str) -> tuple[str, str | None]:
        return read_key(text)

    def verify(self, problem: str, answer: str, *, reference: str) -> Verdict:  # type: ignore[override]
        key, _ = read_key(reference)
        if answer.split() in (key.split(), reference.split()) or _number(answer) == _number(key) is not None:
            return Verdict("correct", "it equals the key")
        return Verdict("wrong", "it differs from the key")


def _number(text: str) -> Fraction | None:
    numbers = _NUMBER.findall(text.replace("$", ""))
    if len(numbers) != 1:
        return None
    numerator, _, denominator = numbers[0].replace(",", "").partition("/")
    return Fraction(numerator) / int(denominator or 1)
