"""A domain that a model with random weights sometimes solves: write a line with at least N digits."""

from typing import ClassVar

from ladder.domain import Fingerprint, Prompts, Rewrite, Verdict


class Digits:
    prompts = Prompts(*["{problem}:"] * 5)
    personas = transformations = ()
    problem_sets: ClassVar = {}
    protocols = ("exact",)

    def read(self, text):
        return text.strip()

    def verify(self, problem, answer, *, reference, protocol, seed):
        """An official answer overrules the count, as it overrules quadrature for a definite integral."""
        if reference is not None:
            return Verdict("correct" if reference in (answer, "anything") else "wrong")
        return Verdict("correct" if sum(c in "0123456789" for c in answer) >= int(problem or 1) else "wrong")

    def fingerprint(self, problem):
        return Fingerprint(identity=problem, family=problem)

    def is_related(self, variant, parent):
        return True

    def is_solvable(self, problem):
        return True

    def rewrite(self, problem):
        return [Rewrite("fewer", str(count)) for count in range(1, min(int(problem), 4))]
