"""Mathematics with an answer key, as a domain."""

import re

from ladder.builtin.math.checker import check
from ladder.builtin.math.keys import read_key
from ladder.builtin.math.prompts import PROMPTS
from ladder.builtin.math.spelling import respell
from ladder.domain import Domain, Fingerprint, Verdict
from ladder.domain.text_fingerprint import text_family, text_identity

_LAYOUT = re.compile(r"\\\\|\\[,;:! ()\[\]$]|\\q?quad|[$~]")
_SIZED_FRACTION = re.compile(r"\\[dt](frac|binom)")
_BRACED_CHARACTER = re.compile(r"(?<=[\^_])\{\s*(\w)\s*\}")


class Math(Domain):
    """Compares an answer with the problem's key, which is required."""

    prompts = PROMPTS

    def read_answer(self, text: str) -> tuple[str, str | None]:
        return read_key(text)

    def verify(self, problem: str, answer: str, *, reference: str) -> Verdict:  # type: ignore[override]
        return check(problem, answer, reference)

    def fingerprint(self, problem: str) -> Fingerprint | None:
        """The family also ignores LaTeX's layout, in which sets differ that copy one problem.

        Other numbers make another problem, with another key.
        """
        identity = text_identity(problem)
        plain = _LAYOUT.sub(" ", respell(problem))
        plain = _BRACED_CHARACTER.sub(r"\1", _SIZED_FRACTION.sub(r"\\\1", plain))
        return Fingerprint(identity, text_family(plain)) if identity else None
